//! What a result means for the rule, and what a failure says.

use kafka_contracts_serdes::{ErrorKind, Rule, RuleMode, Value, rules::Outcome};

use crate::support::{Setup, error, result, text, upgrade, value};

#[test]
fn a_condition_is_true_or_false_or_an_error() {
    let setup = Setup::default();
    let judge = |source| {
        let rule = Rule::condition("rule", "JSONATA", RuleMode::Write).with_expr(source);
        setup.apply(&*setup.compile(&rule).unwrap(), &value(r#"{"n": 3}"#))
    };
    assert!(matches!(judge("n > 2"), Ok(Outcome::Pass)));
    assert!(matches!(judge("n > 3"), Ok(Outcome::Fail)));
    for source in ["missing > 0", "n", "0", "'false'", "null", "{'n': n}", "[true]"] {
        assert_eq!(judge(source).unwrap_err().kind(), ErrorKind::RuleFailed, "{source}");
    }
}

#[test]
fn a_transform_must_give_a_record() {
    for source in ["missing", "null", "function() {1}", "{'f': $string}", "1 / 0"] {
        assert_eq!(error(source, "{}").kind(), ErrorKind::RuleFailed, "{source}");
    }
}

#[test]
fn a_failure_gives_its_code_and_position_and_never_a_value() {
    let message = r#"{"s": "D4242: secret", "n": 4242424242424242424, "o": {"secret": 4242}}"#;
    let cases = [
        ("1 + s", "position 3: T2002"),
        ("-s", "position 1: D1002"),
        ("s < n", "position 3: T2009"),
        ("{'a': $number(s)}", "position 7: D3030"),
        ("$toMillis(s)", "D3110"),
        ("$error(s)", "D3137"),
        ("$assert(false, s)", "D3141"),
        ("$eval(s & '(')", "D3120"),
        ("$uppercase(o)", "T0410"),
        ("$sum([s])", "T0412"),
        ("{s: 1, s & '': 2}", "D1009"),
        ("{o: 1}", "T1003"),
        ("[o, o]^($)", "T2008"),
        ("$ ~> |o|$$.s|", "T2011"),
        ("$decodeUrl(s & '%FF')", "D3140"),
        ("$formatNumber(1, s & ';;')", "D3080"),
        ("($f := function($x)<n> {$x}; $f(s))", "T0410"),
        ("($f := s; $f())", "T1006"),
        ("n / 7", "exact"),
    ];
    for (source, expected) in cases {
        let error = error(source, message);
        let shown = format!("{error} {error:?}");
        assert_eq!(error.kind(), ErrorKind::RuleFailed, "{source}: {shown}");
        assert!(shown.contains(expected), "{source}: {shown}");
        assert!(!shown.contains("secret") && !shown.contains("4242"), "{source}: {shown}");
    }
}

/// A panic in the engine is caught, but the panic hook would print the value first.
#[test]
fn awkward_arguments_do_not_panic_the_engine() {
    // `s` is a string, `n` a number and `p` a picture.
    let calls = "substring(s,n,n) substringBefore(s,s) substringAfter(s,s) pad(s,n,s) trim(s) \
        split(s,s,n) replace(s,s,s,n) replace(s,/(.)(x)?/,s,n) match(s,/./,n) number(s) \
        base64decode(s) base64encode(s) decodeUrl(s) decodeUrlComponent(s) encodeUrl(s) \
        round(n,n) power(n,n) formatBase(n,n) formatNumber(n,p) formatNumber(n,p,{'zero-digit':s}) \
        formatInteger(n,p) parseInteger(s,p) fromMillis(n) fromMillis(n,p) fromMillis(n,p,s) \
        toMillis(s) toMillis(s,p)";
    let strings = value(
        r#"["", "é", "😀é😀", "$9$", "%é", "-", "+é100", "+9999", "-0530", "0", "12th", "MMXX", "one",
        "99999999999999999999", "2024-02-30", "2024-01-01T25:61:61.é", "0xé", "zzzzzzzzzzzzzzzzzz",
        "1 99999999999999999999", "1 +99999999999999999:99", "0 0"]"#,
    );
    let numbers =
        value("[0, 1, -1, 2, 36, -400, 0.5, 1e-300, 1e300, 4e9, -9007199254740991, 9e15]");
    let pictures = value(
        r#"["", "é", "0", ",", "0,,0", ";", "0;o", "w", "Ww;o", "I", "a", "0.0e0", "e", ".", "0%",
        "é0é.0é", "٠٠", "[", "[]", "[é]", "[Y]", "[Y,0-0]", "[Y,*-30]", "[Yw]", "[YI]", "[MNn,1-1]",
        "[Y]-[M]-[D]", "[Y][d]", "[X][W][w][x]", "[f,30]", "[H]:[m] [P]", "[Z]", "[z0é0]", "[FNn]",
        "[Ya]", "[Y0000000000000000000001]", "[Y] [H]", "[Y] [f]", "[Y] [Z]", "[Y] [d]"]"#,
    );
    let setup = Setup::default();
    let mut faults = std::collections::BTreeSet::new();
    for call in calls.split_whitespace() {
        let (name, arguments) = call.split_once('(').unwrap();
        let (mut source, mut kinds) = (format!("${name}("), Vec::new());
        for argument in arguments.split_inclusive([',', ':']) {
            let choices = [('s', &strings), ('n', &numbers), ('p', &pictures)];
            let Some((_, Value::List(choices))) =
                choices.iter().find(|it| argument.starts_with(it.0))
            else {
                source += argument;
                continue;
            };
            source += &format!("a{}{}", kinds.len(), &argument[1..]);
            kinds.push(choices);
        }
        let rule = setup.compile(&upgrade(&source)).unwrap();
        // Every pair, and an even sample of longer combinations.
        let combinations: usize = kinds.iter().map(|choices| choices.len()).product();
        for mut rest in (0..combinations).step_by([1, 1, 1, 11, 173][kinds.len()]) {
            let pick = |(at, choices): (_, &&Vec<Value>)| {
                let choice = choices[rest % choices.len()].clone();
                rest /= choices.len();
                (format!("a{at}"), choice)
            };
            let message = Value::Map(kinds.iter().enumerate().map(pick).collect());
            if setup
                .apply(&*rule, &message)
                .is_err_and(|it| it.message().contains("internal fault"))
            {
                faults.insert(format!("{source} on {}", text(&message)));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_record_cannot_pose_as_the_engines_own_data() {
    let message = r#"{"a":{"__tuple__":true,"@":1,"__lambda__":true,"__builtin__":true}}"#;
    assert_eq!(result("{'a': a}", message).unwrap(), message);
}

#[test]
fn the_transform_operator_leaves_equal_objects_elsewhere_alone() {
    let changed = result("$ ~> |a|{'n': 2}|", r#"{"a": {"n": 1}, "b": {"n": 1}}"#);
    assert_eq!(changed.unwrap(), r#"{"a":{"n":2},"b":{"n":1}}"#);
}
