//! The macros, and the string, math and time functions.

use std::time::SystemTime;

use serde_json::json;

use crate::{
    assert_failures, assert_results,
    support::{Trial, record},
};

#[test]
fn macros_run_over_lists_and_map_keys() {
    let order = record(json!({"counts": [1, 2, 3], "stock": {"a": 1, "b": 0}, "note": null}));
    for (expr, expected) in [
        ("[has(message.note), has(message.other), has(message.stock.b)]", "[true, false, true]"),
        ("[message.counts.all(n, n > 0), message.counts.all(n, n > 1)]", "[true, false]"),
        ("[message.counts.exists(n, n > 2), message.counts.exists(n, n > 3)]", "[true, false]"),
        ("[1, 2].map(least, message.counts.exists_one(n, n > least))", "[false, true]"),
        ("message.counts.map(n, n != 2, n * 10)", "[10, 30]"),
        ("message.stock.filter(key, message.stock[key] > 0)", "['a']"),
        ("message.counts.map(n, message.counts.filter(n, n > 2)[0] + n)", "[4, 5, 6]"),
        ("cel.bind(last, message.counts[2], last * last)", "9"),
    ] {
        Trial::transform(expr).gives(&order, expected);
    }
}

#[test]
fn a_decisive_term_wins_over_an_error() {
    assert_results(&[
        ("1 / 0 > 0 || true", "true"),
        ("1 / 0 > 0 && false", "false"),
        ("[0, 1].exists(n, 1 / n == 1)", "true"),
        ("[0, 2].all(n, 1 / n == 1)", "false"),
    ]);
    assert_failures(&[
        ("1 / 0 > 0 || false", "division by zero"),
        ("[0, 1].all(n, 1 / n == 1)", "division by zero"),
        ("[1, 0].exists_one(n, 1 / n == 1)", "division by zero"),
    ]);
}

#[test]
fn numbers_compare_across_types_and_never_wrap() {
    assert_results(&[
        ("[1 < 1.5, 2u > 1, -1 < 0u, 1.0 == 1, 1u in [1.0]]", "[true, true, true, true, true]"),
        ("9007199254740993 > 9007199254740992u", "true"),
        ("[0.0 / 0.0 < 1, 0.0 / 0.0 >= 1.0, 0.0 / 0.0 != 1.0]", "[false, false, true]"),
    ]);
    assert_failures(&[
        ("9223372036854775807 + 1", "out of range"),
        ("0u - 1u", "out of range"),
        ("int(1e19)", "out of range"),
        ("1 + 1.0", "`+` is not defined for (int, double)"),
    ]);
}

#[test]
fn string_positions_count_code_points() {
    assert_results(&[
        ("size('añ😀')", "3"),
        ("['añ😀'.charAt(2), 'añ😀'.charAt(3)]", "['😀', '']"),
        ("['ñaña'.indexOf('a'), 'ñaña'.indexOf('a', 2), 'ñaña'.indexOf('x')]", "[1, 3, -1]"),
        ("['ñaña'.lastIndexOf('ñ'), 'ñaña'.lastIndexOf('ñ', 1)]", "[2, 0]"),
        ("['añ😀b'.substring(1, 3), 'añ😀b'.substring(4)]", "['ñ😀', '']"),
        ("'añ😀'.reverse()", "'😀ña'"),
    ]);
    assert_failures(&[
        ("'añ'.charAt(3)", "out of bounds"),
        ("'añ'.substring(2, 1)", "out of bounds"),
        ("'añ'.indexOf('a', -1)", "out of bounds"),
    ]);
}

#[test]
fn strings_are_rewritten() {
    assert_results(&[
        ("['ÄbC'.lowerAscii(), 'äbC'.upperAscii()]", "['Äbc', 'äBC']"),
        (r"' \t a b\u00a0\n'.trim()", "'a b'"),
        ("['aaa'.replace('a', 'bb', 2), 'añ'.replace('', '-')]", "['bbbba', '-a-ñ-']"),
        ("['a,b,'.split(','), 'a,b,c'.split(',', 2)]", "[['a', 'b', ''], ['a', 'b,c']]"),
        ("['añ'.split(''), 'a'.split(',', 0), ''.split(',')]", "[['a', 'ñ'], [], ['']]"),
        ("[['a', 'b'].join(), ['a', 'b'].join(', ')]", "['ab', 'a, b']"),
        ("'%s: %d%% of %.2f, %x'.format([[1, 'a'], 5, 2.0, 255])", "'[1, a]: 5% of 2.00, ff'"),
        (r#"strings.quote('a"\n')"#, r#"'"a\"\n"'"#),
        ("[base64.encode(b'hi'), base64.decode('aGk')]", "['aGk=', b'hi']"),
        ("[string(1.0), string(1e10), string(1.5e-4)]", "['1.0', '1.0E10', '1.5E-4']"),
    ]);
    assert_failures(&[
        ("[1].join()", "`join` is not defined"),
        ("'%d'.format(['a'])", "the format does not fit"),
        (r"string(b'\xff')", "does not convert"),
    ]);
}

#[test]
fn math_keeps_the_type_of_its_argument() {
    assert_results(&[
        ("[math.greatest(1, 2.5, 2u), math.least([3u, 7, 4.0]), math.least(4)]", "[2.5, 3u, 4]"),
        ("[math.abs(-2), math.abs(-2.5), math.sign(-7), math.sign(7u)]", "[2, 2.5, -1, 1u]"),
        ("[math.ceil(-1.5), math.floor(-1.5), math.trunc(-1.5)]", "[-1.0, -2.0, -1.0]"),
        ("[math.round(2.5), math.round(-2.5), math.sqrt(9)]", "[3.0, -3.0, 3.0]"),
        ("[math.isInf(1.0 / 0.0), math.isNaN(math.sqrt(-1))]", "[true, true]"),
        ("[math.isFinite(1.0), math.isFinite(0.0 / 0.0)]", "[true, false]"),
        ("[math.bitAnd(6, 3), math.bitOr(6u, 3u), math.bitXor(6, 3)]", "[2, 7u, 5]"),
        ("[math.bitNot(0), math.bitShiftLeft(1, 64), math.bitShiftRight(-1, 63)]", "[-1, 0, 1]"),
    ]);
    assert_failures(&[
        ("math.abs(-9223372036854775808)", "out of range"),
        ("math.greatest([])", "empty"),
        ("math.least(1, 'a')", "not defined"),
        ("math.bitShiftLeft(1, -1)", "negative"),
    ]);
}

#[test]
fn timestamps_come_from_text_and_from_counts() {
    assert_results(&[
        ("timestamp.of('2024-03-01T01:30:00+02:00')", "'2024-02-29T23:30:00Z'"),
        ("timestamp.of(timestamp(86400))", "'1970-01-02T00:00:00Z'"),
        ("timestamp.of(1, 'seconds')", "'1970-01-01T00:00:01Z'"),
        ("timestamp.of(-1, 'millis')", "'1969-12-31T23:59:59.999Z'"),
        ("timestamp.of(1, 'micros')", "'1970-01-01T00:00:00.000001Z'"),
        ("timestamp.of(1, 'nanos')", "'1970-01-01T00:00:00.000000001Z'"),
        ("timestamp(0) + duration('1h30m') - timestamp(60)", "'5340s'"),
        ("[duration('-1.5s'), duration('90m').getHours()]", "['-1.500s', 1]"),
        ("timestamp('2024-07-01T00:00:00Z').getHours('Europe/Berlin')", "2"),
        ("timestamp('2024-01-01T00:00:00Z').getFullYear('-00:30')", "2023"),
    ]);
    assert_failures(&[
        ("timestamp.of(1, 'days')", "the unit is not"),
        ("timestamp.of(1)", "not defined for (int)"),
        ("timestamp.of('yesterday')", "does not convert"),
        ("timestamp.of(9223372036854775807, 'seconds')", "out of range"),
        ("timestamp(0).getHours('Mars/Olympus')", "unknown time zone"),
    ]);
}

#[test]
fn now_is_the_clock_and_stands_still_within_an_evaluation() {
    let started = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let message = record(json!({"started": started, "turns": vec![0; 1000]}));
    let since = "now - timestamp(message.started)";
    Trial::condition(&format!("{since} >= duration('0s') && {since} < duration('1h')"))
        .gives(&message, "pass");
    Trial::condition("cel.bind(first, now, message.turns.all(turn, now == first))")
        .gives(&message, "pass");
}
