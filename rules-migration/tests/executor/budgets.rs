//! No expression can hang the process, fill its memory or overflow its stack.

use kafka_contracts_serdes::{ErrorKind, Value};

use crate::support::{Setup, error, result, upgrade, value};

/// `$big` has 2^40 leaves and takes 40 objects.
const SHARED_TREE: &str = "$big := $reduce([1..40], function($t, $i) {{'l': $t, 'r': $t}}, 1)";

#[test]
fn runaway_expressions_end_in_a_limit_error_within_a_memory_cap() {
    let alone = [
        "($f := function($n) {$f($n + 1)}; $f(0))",
        "($f := function($n) {1 + $f($n + 1)}; $f(0))",
        "(function($f) {$f($f)})(function($f) {$f($f)})",
        "($f := function($s) {$f($s & $s)}; $f('x'))",
        "($f := function($a) {$f($append($a, $a))}; $f([1]))",
        "($f := function($g) {$f(function() {$g()})}; $f($string))",
        "($f := function($a) {$f({'a': $a})}; $f(1))",
        "($f := function($a) {$f([[$a]])}; $f(1))",
        "($s := '$eval($s)'; $eval($s))",
        "$pad('', 2000000000)",
        "$pad('', -1e15, 'é')",
        "[1..2000000000]",
        "[1..9007199254740993]",
        "[1..100000].[1..100000]",
        "$count([1..3000].([1..3000].([1..3000].($ + 1))))",
        "$join([1..20000].('x'), $pad('', 1000000))",
        "($s := $pad('', 100000, 'x'); $replace($s, 'x', $s))",
        "($s := $pad('', 100000, 'x'); $replace($s, /x/, $s))",
        "$formatInteger(1e15, 'I')",
        "$fromMillis(0, '[Y,2000000000]')",
    ];
    let on_the_tree = ["$big", "$string($big)", "$big.**", "$big = $big", "$big ~> |$|{}|"];
    let on_the_tree = on_the_tree.map(|source| format!("({SHARED_TREE}; {source})"));
    for source in alone.into_iter().chain(on_the_tree.iter().map(String::as_str)) {
        let error = error(source, "{}");
        assert_eq!(error.kind(), ErrorKind::Limit, "{source}: {error}");
        assert!(error.message().contains("`limits."), "{source}: {error}");
        #[cfg(target_os = "linux")]
        assert!(peak_memory_mib() < 256, "{source} took {} MiB", peak_memory_mib());
    }
}

#[cfg(target_os = "linux")]
fn peak_memory_mib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024
}

#[test]
fn each_bound_is_a_setting() {
    let source = "($f := function($n) {$n = 0 ? 0 : 1 + $f($n - 1)}; $sum([1..100].$f(50)))";
    assert_eq!(result(source, "{}").unwrap(), "5000");
    let with =
        |key, value| Setup { settings: [(key, value)].into_iter().collect(), ..Setup::default() };
    let mut cheap = Setup::default();
    cheap.limits.expression_cost = 10_000;
    let setups =
        [(cheap, "limits.expression.cost"), (with("jsonata.max.depth", "20"), "jsonata.max.depth")];
    for (setup, setting) in setups {
        let error = setup.transform(source, &value("{}")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!(error.message().contains(setting), "{error}");
    }

    let mut hurried = with("jsonata.timeout.ms", "1");
    hurried.limits.expression_cost = u64::MAX;
    let error = hurried.transform("($f := function() {$f()}; $f())", &value("{}")).unwrap_err();
    assert!(error.message().contains("jsonata.timeout.ms"), "{error}");

    let error = with("jsonata.max.depth", "deep").compile(&upgrade("1")).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Config);
}

#[test]
fn a_large_record_brings_its_own_budget() {
    let item = |n| Value::Map(vec![("cents".into(), Value::Int(n))]);
    let message = Value::Map(vec![("items".into(), Value::List((0..5000).map(item).collect()))]);
    let mut setup = Setup::default();
    setup.limits.expression_cost = 1000;
    let sum = setup.transform("$sum(items.{'twice': cents * 2}.twice)", &message).unwrap();
    assert_eq!(sum, Some(Value::Int(4999 * 5000)));
    let quadratic = setup.transform("$count(items.($$.items.(cents + 1)))", &message);
    assert_eq!(quadratic.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn deep_evaluation_fits_a_small_stack() {
    let check = || {
        let recursion =
            |body: &str| format!("($f := function($n) {{$n = 0 ? 0 : {body}}}; $f(900))");
        assert_eq!(result(&recursion("1 + $f($n - 1)"), "{}").unwrap(), "900");
        let nested = "-(".repeat(100) + "$f($n - 1)" + &")".repeat(100);
        assert_eq!(error(&recursion(&nested), "{}").kind(), ErrorKind::Limit);
        let closures = "($wrap := function($f, $n) {$n = 0 ? $f : $wrap(function() {$f()}, $n - 1)}; \
            $wrap(function() {7}, 20000)())";
        assert_eq!(result(closures, "{}").unwrap(), "7");
    };
    std::thread::Builder::new().stack_size(64 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn deep_or_long_source_is_refused_on_a_small_stack() {
    let nested = |open: &str, close: &str| open.repeat(20_000) + "1" + &close.repeat(20_000);
    let sources = [
        nested("(", ")"),
        nested("[", "]"),
        nested("{'a':", "}"),
        nested("-", ""),
        nested("1+", ""),
        nested("$abs(", ")"),
        nested("a?", ""),
        "1 ".repeat(200_000),
    ];
    let check = move || {
        for source in sources {
            let error = error(&source, "{}");
            let is_refused = matches!(error.kind(), ErrorKind::InvalidRule | ErrorKind::Limit);
            assert!(is_refused, "{}: {error}", &source[..10]);
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}
