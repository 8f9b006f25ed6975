//! `matches`, in CEL's dialect and in Java's.

use kafka_contracts_serdes::{ErrorKind, Value};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use crate::support::{Trial, record};

const ENGINE: &str = "cel.regex.engine";

/// Each row holds whether the pattern is a literal or comes from the record.
#[track_caller]
fn assert_matches(engine: &str, rows: &[(&str, &str, bool)]) {
    for (pattern, text, expected) in rows {
        let message = record(json!({"text": text, "pattern": pattern}));
        for pattern in [&format!("r'{pattern}'"), "message.pattern"] {
            let trial = Trial::transform(&format!("message.text.matches({pattern})"));
            let found = trial.param(ENGINE, engine).run(&message).map_err(|e| e.to_string());
            assert_eq!(found, Ok(expected.to_string()), "{pattern} on {text:?}");
        }
    }
}

#[test]
fn the_default_is_a_search() {
    Trial::condition("message.matches('b+') && matches(message, '^a')")
        .gives(&Value::String("abbc".into()), "pass");
    assert_matches(
        "re2",
        &[
            ("", "", true),
            ("^b", "ab", false),
            ("a$", "a\n", false),
            ("(?m)^b$", "a\nb\nc", true),
            ("(?i)straße", "STRAßE", true),
            ("^.$", "😀", true),
            (r"^\p{Greek}+$", "αβ", true),
            (r"^\Qa.b\E$", "axb", false),
            ("^[[:alpha:]&]+$", "a&b", true),
            ("a{,", "a{,", true),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^[\w-.]+$", "a,b", false),
            (r"^[\d-]+$", "1-2", true),
        ],
    );
}

#[test]
fn shorthand_classes_know_only_ascii() {
    for engine in ["re2", "pcre"] {
        assert_matches(
            engine,
            &[
                (r"\d", "٣", false),
                (r"\w", "é", false),
                (r"\W", "é", true),
                (r"\s", "\u{a0}", false),
                (r"é\ba", "éa", true),
                (r"[^\D]", "7", true),
            ],
        );
    }
}

#[test]
fn pcre_matches_the_whole_string_in_javas_syntax() {
    assert_matches(
        "pcre",
        &[
            ("b+", "abbc", false),
            ("a|ab", "ab", true),
            (r"(?=.*\d)(?!.*x).{4,}", "abc1", true),
            (r"(?=.*\d)(?!.*x).{4,}", "abx1", false),
            (r"(?=.*\d)(?!.*x).{4,}", "abcd", false),
            (r"(\w+)-\1", "ab-ab", true),
            (r"(\w+)-\1", "ab-ac", false),
            (r"(?<word>a+)-\k<word>", "aa-aa", true),
            (".*(?<!ab)c", "abc", false),
            (".*(?<=ab)c", "abc", true),
            ("a*+a", "aaa", false),
            ("(?>a|ab)c", "abc", false),
            (r"\p{Alpha}+", "é", false),
            ("[a-z&&[^b]]+", "abc", false),
            (r"[\w-.]+", "a-b.c", true),
            (r"(?=a)[\w-.]+", "a-b.c", true),
        ],
    );
}

#[test]
fn the_contract_chooses_the_engine_before_the_client() {
    let (text, mut trial) = (Value::String("abc".into()), Trial::condition("message.matches('b')"));
    trial.settings.set(ENGINE, "pcre");
    trial.gives(&text, "fail");
    trial.contract = trial.contract.with_property(ENGINE, "re2");
    trial.gives(&text, "pass");
    let trial = trial.param(ENGINE, "PCRE");
    trial.gives(&text, "fail");
    let error = trial.param(ENGINE, "perl").error(&text);
    assert_eq!(error.kind(), ErrorKind::InvalidRule);
    assert!(error.message().contains("re2 or pcre"), "{error}");
}

#[test]
fn a_search_is_linear_where_backtracking_explodes() {
    let text = Value::String("a".repeat(50_000) + "!");
    for engine in ["re2", "pcre"] {
        let trial = Trial::condition("message.matches('^(a+)+$')").param(ENGINE, engine);
        trial.budget(10_000).gives(&text, "fail");
    }
    let trial = Trial::condition("message.matches('(?=a)(a+)+')").param(ENGINE, "pcre");
    let error = trial.budget(100_000).error(&Value::String("a".repeat(60) + "!"));
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn a_look_ahead_pays_for_what_it_scans() {
    let trial = Trial::condition("message.matches('(?:(?=.*!).)*')").param(ENGINE, "pcre");
    let trial = trial.budget(100_000);
    trial.gives(&Value::String("a".repeat(80) + "!"), "pass");
    assert_eq!(trial.error(&Value::String("a".repeat(8000) + "!")).kind(), ErrorKind::Limit);
}

#[test]
fn backtracking_agrees_with_fancy_regex() {
    let mut random = StdRng::seed_from_u64(7);
    let mut matched = 0;
    for _ in 0..300 {
        // The empty look-ahead rules the automata out.
        let pattern = format!("(?=)(?:{})", random_pattern(&mut random, 3));
        let Ok(oracle) = fancy_regex::Regex::new(&format!("^{pattern}$")) else { continue };
        let texts: Vec<String> = (0..24)
            .map(|n| (0..n % 5).map(|_| *['a', 'b', 'é'].choose(&mut random).unwrap()).collect())
            .collect();
        let expected: Vec<_> = texts.iter().map(|text| oracle.is_match(text).unwrap()).collect();
        matched += expected.iter().filter(|&&is_match| is_match).count();
        let trial =
            Trial::transform(&format!("message.texts.map(text, text.matches(r'{pattern}'))"));
        trial
            .param(ENGINE, "pcre")
            .gives(&record(json!({"texts": texts})), &format!("{expected:?}"));
    }
    assert!(matched > 500, "only {matched} texts matched");
}

fn random_pattern(random: &mut StdRng, depth: usize) -> String {
    if depth == 0 {
        return (*["a", "b", "é", ".", "[ab]", "[^a]", ".*"].choose(random).unwrap()).into();
    }
    let [left, right] = [(); 2].map(|()| random_pattern(random, depth - 1));
    match random.random_range(0..8) {
        0 | 1 => format!("{left}{right}"),
        2 => format!("(?:{left}|{right})"),
        3 | 4 => format!("({left}){}", ["*", "+", "?", "{2}", "{1,2}?"].choose(random).unwrap()),
        5 => format!("(?{}{left}){right}", ["=", "!"].choose(random).unwrap()),
        6 => format!("{left}(?<{}a)", ["=", "!"].choose(random).unwrap()),
        _ => format!("(?>{left}){right}"),
    }
}
