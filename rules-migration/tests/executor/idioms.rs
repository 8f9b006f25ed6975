//! The expressions that run natively, against the engine.

use kafka_contracts_serdes::{Format, Value};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{Setup, schema, text, upgrade, value};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "long name"];
const CONSTANTS: [&str; 12] = [
    "null",
    "true",
    "'x'",
    "0",
    "-1",
    "2.5",
    "9007199254740993",
    "[]",
    "[1]",
    "[[1], [2, 3], []]",
    "{}",
    "{'string': 'x', 'n': [null]}",
];
const VALUES: [&str; 14] = [
    "null",
    "false",
    "0",
    r#""""#,
    r#""text""#,
    "9223372036854775807",
    r##""#1.50""##,
    "[]",
    "[1]",
    "[[1]]",
    "[[1, 2], [], null]",
    "{}",
    r#"{"a": [{}]}"#,
    r#"[{"a": 1}]"#,
];

fn is_native(setup: &Setup<'_>, source: &str) -> bool {
    setup.compile(&upgrade(source)).unwrap().as_reshape().is_some()
}

#[test]
fn the_usual_spellings_run_natively() {
    let sources = [
        "$merge([$sift($, function($v, $k) {$k != 'total_cents'}), {'amount_cents': $.total_cents}])",
        "$merge([$sift($, function($v, $k) {$k != 'totalCents'}), {'amountCents': $.totalCents}])",
        "$merge([$sift($, function($v, $k) {$k != 'size'}), {'height': $.size}])",
        "$merge([$, {'currency': 'EUR'}])",
        "{'id': id, 'height': size, 'unit': {'string': 'cm'}}",
        "$ ~> |$|{'height': size}, ['size']|",
    ];
    for source in sources {
        assert!(is_native(&Setup::default(), source), "{source}");
        assert!(!is_native(&Setup { fast_paths: false, ..Setup::default() }, source), "{source}");
    }
}

#[test]
fn a_bare_sift_runs_natively_only_if_it_surely_keeps_a_field() {
    let box_type =
        schema(Format::Protobuf, r#"syntax = "proto3"; message Box { int32 a = 1; int32 b = 2; }"#);
    let (typed, one) = (Setup::typed(&box_type), "$sift($, function($v, $k) {$k != 'a'})");
    assert!(is_native(&typed, one));
    assert!(!is_native(&Setup::default(), one));
    assert!(!is_native(&typed, "$sift($, function($v, $k) {$k != 'a' and $k != 'b'})"));
}

#[test]
fn native_and_engine_results_agree() {
    let mut random = StdRng::seed_from_u64(8);
    let (native, engine) = (Setup::default(), Setup { fast_paths: false, ..Setup::default() });
    let mut recognised = 0;
    for _ in 0..400 {
        let source = expression(&mut random);
        if !is_native(&native, &source) {
            continue;
        }
        recognised += 1;
        for _ in 0..5 {
            let members = NAMES.iter().filter_map(|name| {
                let member = ((*name).to_owned(), value(pick(&mut random, &VALUES)));
                random.random_bool(0.7).then_some(member)
            });
            let message = Value::Map(members.collect());
            let [native, engine] = [&native, &engine].map(|setup| {
                let result = setup.transform(&source, &message);
                result.map(|it| it.as_ref().map(text)).map_err(|error| error.to_string())
            });
            assert_eq!(native, engine, "{source} on {}", text(&message));
        }
    }
    assert!(recognised > 200, "only {recognised} were recognised");
}

/// An idiom, or a near miss that must be left to the engine.
fn expression(random: &mut StdRng) -> String {
    let (x, y) = (pick(random, &NAMES), pick(random, &NAMES));
    let tests = [
        format!("$k != '{x}'"),
        format!("'{x}' != $k and ($k != '{y}')"),
        format!("$not($k in ['{x}', '{y}'])"),
        format!("$not($k = '{x}' or $k = '{y}')"),
        format!("$k != '{x}' or $k != '{y}'"),
        format!("$v != '{x}'"),
    ];
    let test = format!("function($v, $k) {{{}}}", tests.choose(random).unwrap());
    let (first, second) = (object(random), object(random));
    match random.random_range(0..8) {
        0 => first,
        1 => format!("$merge([$, {first}])"),
        2 => format!("$merge([$sift($, {test}), {first}])"),
        3 => format!("[$$ ~> $sift({test}), {first}, {second}] ~> $merge()"),
        4 => format!("($merge([{first}, {second}]))"),
        5 => format!("$ ~> |$|{first}, ['{x}', '{y}']|"),
        6 => format!("$ ~> |$|{first}|"),
        _ => format!("$merge([{first}, $sift({test})])"),
    }
}

fn object(random: &mut StdRng) -> String {
    let members = (0..random.random_range(0..3)).map(|_| {
        let (key, from) = (pick(random, &NAMES), pick(random, &NAMES));
        match random.random_range(0..10) {
            0..3 => format!("'{key}': {}", pick(random, &CONSTANTS)),
            3 => format!("'{key}': `{from}`{}", pick(random, &["[]", "[0]", ".a"])),
            _ => format!("'{key}': {}`{from}`", pick(random, &["", "$.", "$$."])),
        }
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}

fn pick(random: &mut StdRng, choices: &[&'static str]) -> &'static str {
    choices.choose(random).unwrap()
}
