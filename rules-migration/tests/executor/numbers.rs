//! A number is moved or computed exactly, or the rule fails.

use bigdecimal::BigDecimal;
use kafka_contracts_serdes::{ErrorKind, Value};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::{Setup, error, result};

const MOVES: &[&str] = &[
    "n",
    "$lookup($, 'n')",
    "{'a': {'b': [n]}}.a.b[0]",
    "$merge([$, {'m': n}]).m",
    "$sift($, function($v, $k) {$k = 'n'}).n",
    "($x := n; $x)",
    "$map([n], function($v) {$v})",
    "$filter([n], function($v) {$exists($v)})",
    "$reduce([1, n], function($a, $b) {$b})",
    "$each($, function($v) {$v})",
    "$reverse($append([n], [1]))[1]",
    "$zip([n], [1])[0][0]",
    "$spread($).n",
    "$distinct([n, n])[0]",
    "$sort([n, n])[1]",
    "$max([n, n])",
    "($ ~> |$|{'m': n}, 'n'|).m",
    "n ? n : 0",
    "missing ?? n",
    "*",
    "$eval('n')",
];

#[test]
fn a_moved_number_keeps_every_digit() {
    let numbers = [
        "9007199254740992",
        "9007199254740993",
        "-9007199254740993",
        "9223372036854775807",
        "-9223372036854775808",
        "18446744073709551615",
        "123456789012345678901234567890",
        "0.1000000000000000055511151231257827",
        "12345678901234567.89",
        "1.50",
        "1e400",
    ];
    for digits in numbers {
        let is_integer = digits.parse::<i64>().is_ok() || digits.parse::<u64>().is_ok();
        let number = if is_integer { digits.to_owned() } else { format!("\"#{digits}\"") };
        for source in MOVES {
            let moved = result(source, &format!(r#"{{"n": {number}}}"#));
            assert_eq!(moved.map_err(|e| e.to_string()).as_deref(), Ok(digits), "{source}");
        }
    }
}

#[test]
fn moved_bytes_and_doubles_keep_their_bits() {
    let bytes = Value::Bytes((0..=255).collect());
    let doubles = [-0.0, 3.0, 1e300, f64::MIN_POSITIVE, f64::INFINITY, f64::NAN].map(Value::Double);
    let setup = Setup { fast_paths: false, ..Setup::default() };
    for value in doubles.into_iter().chain([bytes]) {
        let message = Value::Map(vec![("n".into(), value.clone())]);
        match (setup.transform("$merge([$, {'m': n}]).m", &message).unwrap().unwrap(), value) {
            (Value::Double(moved), Value::Double(it)) => assert_eq!(moved.to_bits(), it.to_bits()),
            (moved, value) => assert_eq!(moved, value),
        }
    }
}

#[test]
fn long_numbers_are_compared_printed_and_computed_exactly() {
    let message = r##"{"a": 9007199254740993, "b": 9007199254740992, "s": "9223372036854775807",
        "d": "#12345678901234567.89", "f": "#12345678901234.56"}"##;
    let cases = [
        ("a = b", "false"),
        ("a > b", "true"),
        ("a in [b]", "false"),
        ("a = 9007199254740993", "true"),
        ("9007199254740993", "9007199254740993"),
        ("-9007199254740993", "-9007199254740993"),
        ("b + 1", "9007199254740993"),
        ("a - b", "1"),
        ("a % 10", "3"),
        ("a / 100", "90071992547409.93"),
        ("d * 100", "1234567890123456789"),
        ("94906267 * 94906267", "9007199515875289"),
        ("$sum([a, b])", "18014398509481985"),
        ("$sort([a, b])", "[9007199254740992,9007199254740993]"),
        ("[{'k': a}, {'k': b}]^(k).k", "[9007199254740992,9007199254740993]"),
        ("$count($distinct([a, b]))", "2"),
        ("$floor(d)", "12345678901234567"),
        ("$round(d, 1)", "12345678901234567.9"),
        ("$power(3, 39)", "4052555153018976267"),
        ("$number(s)", "9223372036854775807"),
        ("$string(a)", r#""9007199254740993""#),
        ("$string(b)", r#""9007199254740992""#),
        ("$string({'a': [a, d]})", r#""{\"a\":[9007199254740993,12345678901234567.89]}""#),
        ("$string(f)", r#""12345678901234.56""#),
        ("$formatNumber(a, '#,##0.00')", r#""9,007,199,254,740,993.00""#),
        ("1e22 + 0.2 = 1e22", "true"),
        ("'id-' & a", r#""id-9007199254740993""#),
    ];
    for (source, expected) in cases {
        let found = result(source, message).map_err(|error| error.to_string());
        assert_eq!(found.as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn what_cannot_be_exact_is_an_error() {
    let sources = [
        "a / 7",
        "$sqrt(a)",
        "$formatInteger(a, '0')",
        "$formatBase(a, 16)",
        "$parseInteger('9007199254740993', '0')",
        "$number('0x20000000000001')",
    ];
    for source in sources {
        let error = error(source, r#"{"a": 9007199254740993}"#);
        assert_eq!(error.kind(), ErrorKind::RuleFailed, "{source}");
        assert!(error.message().contains("exact"), "{source}: {error}");
    }
}

#[test]
fn integer_arithmetic_agrees_with_i128() {
    let mut random = StdRng::seed_from_u64(4);
    for _ in 0..300 {
        let [a, b] = [(); 2].map(|()| random.random::<i64>() >> random.random_range(0..48));
        let (message, a, b) = (format!(r#"{{"a": {a}, "b": {b}}}"#), i128::from(a), i128::from(b));
        let found = result("[a + b, a - b, a * b, a % b, -a, $abs(a), $max([a, b])]", &message);
        let found = found.unwrap_or_else(|error| panic!("{message}: {error}"));
        let found = found.trim_matches(['[', ']']).split(',').map(|it| it.parse().unwrap());
        let expected = [a + b, a - b, a * b, a % b, -a, a.abs(), a.max(b)].map(BigDecimal::from);
        assert_eq!(found.collect::<Vec<BigDecimal>>(), expected, "{message}");
    }
}
