//! Exact decimals. The 38-digit results are those of Python's `decimal` module.

use serde_json::json;

use crate::{
    assert_failures, assert_results,
    support::{Trial, record},
};

/// `decimals.<function>` of each row's operands is the number beside them.
#[track_caller]
fn assert_decimals(rows: &[(&str, &[&str], &str)]) {
    for (function, operands, expected) in rows {
        let operands: Vec<_> = operands.iter().map(|text| format!("decimal('{text}')")).collect();
        let expr = format!("string(decimals.{function}({}))", operands.join(", "));
        assert_results(&[(&expr, &format!("'{expected}'"))]);
    }
}

#[test]
fn decimals_convert_without_loss() {
    assert_results(&[
        ("decimal(-9223372036854775808)", "-9223372036854775808n"),
        ("decimal(18446744073709551615u)", "18446744073709551615n"),
        ("[decimal(0.1), decimal('-.50'), decimal('+1.5e3')]", "[0.1n, -0.50n, 1500n]"),
        (r"[decimal(b'\x04\xd2', 2), decimal(b'\xfb\x2e', 2)]", "[12.34n, -12.34n]"),
        ("string(decimal('1e-10'))", "'0.0000000001'"),
        ("double(decimal('12.50'))", "12.5"),
    ]);
    let message = record(json!({"price": 19.99}));
    Trial::transform("decimals.mul(decimal(message.price), decimal(3))").gives(&message, "59.97n");
}

#[test]
fn sums_and_products_are_exact() {
    assert_decimals(&[
        ("add", &["0.1", "0.20"], "0.30"),
        ("add", &["1e40", "0.1"], "10000000000000000000000000000000000000000.1"),
        ("sub", &["1", "1.25"], "-0.25"),
        ("mul", &["1.10", "-2.5"], "-2.750"),
        ("mod", &["-7.5", "2"], "-1.5"),
        ("neg", &["1.0"], "-1.0"),
        ("abs", &["-128"], "128"),
    ]);
}

#[test]
fn quotients_and_roots_have_38_digits_unless_exact() {
    assert_decimals(&[
        ("div", &["2", "3"], "0.66666666666666666666666666666666666667"),
        ("div", &["-200", "3"], "-66.666666666666666666666666666666666667"),
        ("div", &["1.00", "8"], "0.125"),
        ("div", &["100", "0.1"], "1000"),
        ("div", &["0", "7"], "0"),
        ("sqrt", &["2"], "1.4142135623730950488016887242096980786"),
        ("sqrt", &["0.1"], "0.31622776601683793319988935444327185337"),
        ("sqrt", &["1.44"], "1.2"),
    ]);
}

#[test]
fn rounding_is_half_up() {
    assert_decimals(&[
        ("round", &["2.5"], "3"),
        ("round", &["-2.5"], "-3"),
        ("trunc", &["-2.9"], "-2"),
        ("floor", &["-2.1"], "-3"),
        ("ceil", &["0.001"], "1"),
    ]);
    assert_results(&[
        ("decimals.round(decimal('1.005'), 2)", "1.01n"),
        ("decimals.round(decimal('1250'), -2)", "1300n"),
        ("decimals.trunc(decimal('1.009'), 2)", "1.00n"),
    ]);
}

#[test]
fn comparisons_ignore_scale() {
    assert_decimals(&[
        ("eq", &["1.0", "1.000"], "true"),
        ("eq", &["1e60", "1e-60"], "false"),
        ("lt", &["-2", "-1.5"], "true"),
        ("lt", &["1.0", "1"], "false"),
        ("le", &["1.0", "1"], "true"),
        ("gt", &["1e60", "0.5"], "true"),
        ("ge", &["0.99", "1"], "false"),
        ("greatest", &["9.99", "10"], "10"),
        ("least", &["9.99", "10"], "9.99"),
        ("sign", &["-0.01"], "-1"),
        ("sign", &["0.00"], "0"),
    ]);
}

#[test]
fn what_has_no_decimal_is_an_error() {
    assert_failures(&[
        ("decimal('')", "does not convert"),
        ("decimal('1.2.3')", "does not convert"),
        ("decimal('1_0')", "does not convert"),
        ("decimal(0.0 / 0.0)", "does not convert"),
        ("decimal(b'a')", "not defined for (bytes)"),
        ("decimals.add(decimal(1), 1)", "not defined"),
        ("decimals.div(decimal(1), decimal('0.0'))", "division by zero"),
        ("decimals.mod(decimal(1), decimal(0))", "division by zero"),
        ("decimals.sqrt(decimal(-1))", "negative"),
    ]);
}

#[test]
fn a_decimal_becomes_an_integer_only_if_it_is_whole() {
    crate::assert_results(&[
        ("int(decimals.mul(decimal('19.99'), decimal(100)))", "1999"),
        ("uint(decimal('1.8446744073709551615e19'))", "18446744073709551615u"),
        ("decimal('1.00') == 1 && decimal('0.1') < 0.2", "true"),
    ]);
    crate::assert_failures(&[
        ("int(decimal('19.99'))", "lose digits"),
        ("int(decimal('1e19'))", "out of range"),
        ("uint(decimal(-1))", "out of range"),
    ]);
}

#[test]
fn long_numbers_keep_every_digit_or_fail() {
    use kafka_contracts_serdes::Value;
    let numbers = [
        ("a", "100000000000000000001"),
        ("b", "100000000000000000000"),
        ("c", "9007199254740993.5"),
    ];
    let message = Value::Map(
        numbers.map(|(name, digits)| (name.into(), Value::Number(digits.into()))).into(),
    );
    for (expr, expected) in [
        (
            "[message.a == message.b, message.a > message.b, message.a in [message.b]]",
            "[false, true, false]",
        ),
        (
            "[message.a > 1e20, message.b == 1e20, message.c > 9007199254740993]",
            "[true, true, true]",
        ),
        ("9007199254740993 > 9007199254740992.0", "true"),
        ("[string(message.a), int(message.c)]", "['100000000000000000001', 9007199254740993]"),
    ] {
        crate::Trial::transform(expr).gives(&message, expected);
    }
    let error = crate::Trial::transform("message.a - message.b").error(&message);
    assert!(error.message().contains("lose digits"), "{error}");
}
