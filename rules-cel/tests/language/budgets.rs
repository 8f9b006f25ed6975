//! A runaway expression ends in a limit error, within a memory cap.

use kafka_contracts_serdes::{
    ErrorKind, Limits, Value,
    internal::{HaltExt, ValueExt},
    rules::CompiledRule,
};
use serde_json::json;

use crate::support::{Trial, record};

const BUDGET: u64 = 100_000;
/// A step pays for 16 bytes, and the arena grows by doubling.
const MOST_BYTES_PER_STEP: u64 = 48;

/// `step` applied to `seed` so many times, with the last result as `x` in `end`.
fn repeated(seed: &str, step: &str, times: usize, end: &str) -> String {
    let steps = format!("cel.bind(x, {step}, ").repeat(times);
    format!("cel.bind(x, {seed}, {steps}{end}{})", ")".repeat(times))
}

#[track_caller]
fn assert_over_budget(expr: &str, budget: u64) {
    let message = record(json!({"list": Vec::from_iter(0..100), "text": "ab".repeat(5_000)}));
    for fast_paths in [true, false] {
        let rule = Trial::transform(expr).budget(budget).compile(fast_paths);
        let CompiledRule::Message(rule) = rule.unwrap() else { panic!("a message rule") };
        let mut outcome = None;
        let memory = message.view(Limits::default(), |message| {
            allocation_counter::measure(|| outcome = Some(rule.apply(message)))
        });
        let memory = memory.unwrap();
        let error = outcome.unwrap().expect_err(expr).into_load().err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Limit, "{expr}: {error}");
        assert!(error.message().contains("limits.expression.cost"), "{expr}: {error}");
        assert!(memory.bytes_max < MOST_BYTES_PER_STEP * budget, "{expr}: {memory:?}");
    }
}

#[test]
fn nested_comprehensions_run_out_of_steps() {
    for (name, innermost) in
        [("all", "message != null"), ("exists", "message == null"), ("map", "message")]
    {
        for range in ["message.list", "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"] {
            let loops = format!("{range}.{name}(x, ").repeat(12);
            assert_over_budget(&format!("{loops}{innermost}{}", ")".repeat(12)), BUDGET);
        }
    }
}

#[test]
fn values_that_double_run_out_of_memory() {
    for (seed, step, end) in [
        ("'ab'", "x + x", "size(x)"),
        ("bytes(message.text)", "x + x", "size(x)"),
        ("message.list", "x + x", "size(x)"),
        ("message.text", "x.replace('', x)", "size(x)"),
        ("message.text", "[x, x].join(x)", "size(x)"),
        ("message.text", "'%s%x'.format([x, x])", "size(x)"),
        ("message.text", "strings.quote(x)", "size(x)"),
        ("decimal('99.9')", "decimals.mul(x, x)", "decimals.sign(x)"),
        // These share their halves, so only walking them is expensive.
        ("message.list", "[x, x]", "x"),
        ("message.list", "[x, x]", "x == x"),
        ("message.list", "{'a': x, 'b': x}", "'%s'.format([x])"),
    ] {
        assert_over_budget(&repeated(seed, step, 40, end), BUDGET);
    }
}

#[test]
fn the_default_budget_caps_memory_too() {
    let expr = repeated("message.text", "x + x", 40, "size(x)");
    assert_over_budget(&expr, Limits::default().expression_cost);
}

#[test]
fn scanning_and_huge_numbers_are_paid_for() {
    for work in [
        "message.text.contains('c')",
        "message.text.isUri()",
        "message.text.matches('c')",
        "message.text < message.text",
        "-1 in message.list",
        "'c'.matches('a' + string(y))",
    ] {
        assert_over_budget(
            &format!("message.list.exists(x, message.list.exists(y, {work}))"),
            BUDGET,
        );
    }
    for expr in [
        "string(decimal('1e2000000000'))",
        "decimals.add(decimal('1e-2000000000'), decimal(1))",
        "decimals.round(decimal(1), 2000000000)",
        "decimals.eq(decimal(b'a', 2000000000), decimal(1))",
        "message.text.matches('(a{1000}){1000}' + '')",
    ] {
        assert_over_budget(expr, 10 * BUDGET);
    }
}

#[test]
fn a_limit_is_not_an_error_that_cel_may_discard() {
    let runaway = repeated("message.text", "x + x", 40, "size(x) > 0");
    for expr in ["RUNAWAY || true", "RUNAWAY ; 1", "[1, 2].exists(n, n == 2 || RUNAWAY)"] {
        assert_over_budget(&expr.replace("RUNAWAY", &runaway), BUDGET);
    }
}

#[test]
fn each_record_has_a_budget_of_its_own() {
    let trial = Trial::condition("message.list.all(n, n >= 0)").budget(150);
    let Ok(CompiledRule::Message(rule)) = trial.compile(true) else { panic!("a message rule") };
    for (length, fits) in [(100, true), (100, true), (200, false), (100, true)] {
        let message = record(json!({"list": vec![1; length]}));
        assert_eq!(message.view(trial.limits, |view| rule.apply(view).is_ok()).unwrap(), fits);
    }
}

#[test]
fn looking_up_every_key_of_a_large_map_is_not_quadratic() {
    let message = Value::Map((0..10_000).map(|n| (format!("key{n}"), Value::Int(n))).collect());
    Trial::condition("message.all(key, key == 'key' + string(message[key]))")
        .budget(200_000)
        .gives(&message, "pass");
}

#[test]
fn a_result_that_is_nested_too_deeply_is_refused() {
    let expr = repeated("message", "[[[[[[[[[[[[[[[[x]]]]]]]]]]]]]]]]", 20, "x");
    let error = Trial::transform(&expr).error(&Value::Null);
    assert!(error.message().contains("limits.depth"), "{error}");
}
