//! No expression panics or overflows the stack.

use std::thread;

use kafka_contracts_serdes::{ErrorKind, Value};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use crate::support::{Trial, record};

/// Each is `before`, `middle` and `after`, of which the first and last are repeated.
const NESTINGS: [[&str; 3]; 11] = [
    ["(", "message.n", ")"],
    ["[", "message.n", "]"],
    ["{1: ", "message.n", "}"],
    ["int(", "message.n", ")"],
    ["[1].map(x, ", "message.n", ")"],
    ["!", "(message.n > 0)", ""],
    ["- ", "message.n", ""],
    ["message.n < 0 ? 0 : ", "1", ""],
    ["", "message.n", " + 1"],
    ["", "message.text", ".trim()"],
    ["", "[message.n]", ".map(x, x)"],
];

fn nested([before, middle, after]: [&str; 3], depth: usize) -> Trial {
    Trial::transform(&format!("{}{middle}{}", before.repeat(depth), after.repeat(depth)))
}

#[test]
fn deep_nesting_runs_or_is_refused_on_a_small_stack() {
    let work = || {
        let message = record(json!({"n": 1, "text": "a"}));
        for nesting in NESTINGS {
            nested(nesting, 30).run(&message).unwrap();
            for depth in [60, 124] {
                if let Err(error) = nested(nesting, depth).run(&message) {
                    assert_eq!(error.kind(), ErrorKind::InvalidRule, "{nesting:?}: {error}");
                }
            }
            for depth in [4_000, 200_000] {
                let error = nested(nesting, depth).compile(true).err().unwrap();
                assert_eq!(error.kind(), ErrorKind::InvalidRule, "{nesting:?}: {error}");
            }
        }
    };
    thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_long_flat_expression_is_not_deep() {
    let terms: Vec<_> = (0..500).map(|n| format!("message == {n}")).collect();
    Trial::condition(&terms.join(" || ")).gives(&Value::Int(499), "pass");
}

#[test]
fn text_that_is_not_cel_is_refused() {
    for expr in [
        "",
        ";",
        "1 +",
        "(",
        ")",
        "a.",
        ".",
        "[1,,]",
        "{1}",
        "? :",
        "'",
        "'''",
        r"'\",
        r"'\u12'",
        r"'\ud800'",
        r"'\U00110000'",
        r"b'\u1234'",
        "0x",
        "1e",
        "99999999999999999999",
        "1u.",
        "\0",
        "é",
        "`",
        "//",
        "message.?a",
        "[?1]",
        "a{b: 1}",
        "message.all(1, true)",
        "has()",
        "@in(1)",
    ] {
        let error = Trial::transform(expr).error(&Value::Null);
        assert_eq!(error.kind(), ErrorKind::InvalidRule, "{expr}: {error}");
    }
}

#[test]
fn damaged_expressions_run_or_are_refused() {
    const SOUND: &str =
        "message.a.all(x, x in [1u, 'é']) ? {'k': -1.5e3}['k'] : size(b'\\x00') // c\n + 1";
    let (mut random, letters) = (StdRng::seed_from_u64(11), Vec::from_iter(SOUND.chars()));
    let (message, mut ran) = (record(json!({"a": [1]})), 0);
    for _ in 0..400 {
        let mut damaged = letters.clone();
        for _ in 0..random.random_range(1..3) {
            let at = random.random_range(0..damaged.len());
            let replacement = letters.choose(&mut random).filter(|_| random.random());
            damaged.splice(at..=at, replacement.copied());
        }
        ran += usize::from(Trial::transform(&String::from_iter(damaged)).run(&message).is_ok());
    }
    assert!((20..380).contains(&ran), "{ran} ran");
}

#[test]
fn every_function_survives_extreme_arguments() {
    const VALUES: &str = r"[null, true, 0, -1, 2, 9223372036854775807, -9223372036854775808,
        18446744073709551615u, 0u, 0.0 / 0.0, -1.0 / 0.0, 1e308, '', 'é😀', '%.9', '%é', '1e9', '-', ':',
        '9999999999999999999999999999999999999h', b'', b'\x80', [], [[]], {}, int,
        timestamp('0001-01-01T00:00:00Z'), timestamp('9999-12-31T23:59:59.999999999Z'),
        duration('-315576000000s'), decimal('-0.5'), decimal('0e5'), decimal(b'', -3)]";
    const CALLS: &str = "a+b a-b a*b a/b a%b -a a[b] a<b a==b {a:b} (a)in(b) size(a) int(a) uint(a)
        double(a) bool(a) string(a) bytes(a) type(a) duration(a) timestamp(a) timestamp.of(a,b)
        base64.encode(a) base64.decode(a) strings.quote(a) a.contains(b) a.startsWith(b) a.matches(b)
        a.charAt(b) a.indexOf(a,b) a.lastIndexOf(a,b) a.substring(b) a.substring(1,b) a.trim()
        a.replace(b,a) a.replace('',a,b) a.split(b) a.split('',b) a.join(b) a.reverse() a.format([b])
        '%s%d%e%x'.format([a,b,b,b]) a.isEmail() a.isHostname() a.isUri() a.isUriRef() a.isUuid()
        a.getFullYear(b) a.getDayOfYear('+23:59') a.getDate('-23:59') a.getHours('Asia/Tokyo')
        a.getMilliseconds() a.getSeconds() math.greatest(a,b) math.least(a) math.abs(a) math.sign(a)
        math.round(a) math.sqrt(a) math.bitNot(a) math.bitShiftLeft(a,b) math.bitShiftRight(a,b)
        decimal(a) decimals.add(a,b) decimals.mul(a,b) decimals.div(a,b) decimals.mod(a,b)
        decimals.sqrt(a) decimals.sign(a) decimals.floor(a) decimals.lt(a,b)";
    for call in CALLS.split_whitespace() {
        // `|| true` discards each error, so every pair is tried.
        let expr = format!("cel.bind(v, {VALUES}, v.all(a, v.all(b, [{call}] == [] || true)))");
        Trial::condition(&expr).gives(&Value::Null, "pass");
    }
}
