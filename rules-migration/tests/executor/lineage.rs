//! What the executor tells of a rule without running it.

use kafka_contracts_rules_migration::JsonataExecutor;
use kafka_contracts_serdes::{
    Contract, Direction, Format, Properties, Rule, RuleMode, Subject, Value,
    internal::{
        RuleContextExt,
        lineage::{Flow, Kept, Lineage, Step},
    },
    rules::{Executor, RuleContext},
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{Setup, upgrade, value};

#[test]
fn a_transform_lists_where_each_value_goes() {
    for (source, expected, read) in [
        ("$", "$ > $", ""),
        ("{'a': a, 'b': {'c': $.b.c}}", "$.a > $.a, $.b.c > $.b.c", ""),
        ("$merge([$, {'ssn': '***'}])", "$ -ssn > $", ""),
        ("$merge([$, {'x': a}])", "$ -x > $, $.a > $.x, $.x >? $.x", ""),
        ("$sift($, function($v, $k) {$k != 'a' and $k != 'b'})", "$ -a -b > $", ""),
        ("$ ~> $sift(function($v, $k) {$not($k in ['a'])})", "$ -a > $", ""),
        ("$sift(function($v, $k) {$k in ['a', 'b']})", "$.a > $.a, $.b > $.b", ""),
        ("$ ~> |$|{'n': 1}, ['a']|", "$ -a -n > $", ""),
        ("$ ~> |c|{}, 'ssn'|", "$ -c > $, $.c[] -ssn > $.c[]", ""),
        ("{'x': items.{'s': sku}}", "$.items[].sku > $.x[].s", ""),
        ("{'x': items[n > 0].sku}", "$.items.sku >? $.x", "$.items[].n"),
        ("{'x': $map(items, function($i) {{'s': $i.sku}})}", "$.items[].sku > $.x[].s", ""),
        ("($f := function($c) {$c.ssn}; $c := c; {'x': $f($c)})", "$.c.ssn > $.x", ""),
        ("{'x': k = 1 ? a : b}", "$.a >? $.x, $.b >? $.x", "$.k"),
        ("{'x': $exists(a), 'n': $count(b) + $length(c)}", "", "$.c"),
        ("{'x': $substring(a, 3)}", "$.a ~? $.x", "$.a"),
        ("{'x': a.$substring(0, 3)}", "$.a[] ~? $.x[]", "$.a[]"),
        ("{'x': $string($)}", "$ ~ $.x", "$"),
        ("{a: b}", "$.a ~? $#, $.b >? $.*", "$.a"),
        ("{'x': $keys(m)}", "$.m[]# > $.x[]", ""),
        ("{'x': items.%.ssn}", "$[].ssn > $.x[]", ""),
        ("$zip(c) ~> |$|{}, 'ssn'|", "$.c[] >? $[][], $.c[] -ssn >? $[][]", ""),
        ("($f := function() {$.a}; {'x': c.$f()})", "$.a > $.x[]", ""),
        ("($f := $string; {'x': c.$f()})", "$.c[] ~ $.x[]", "$.c[]"),
        ("$eval(a)", "$ ~? $", "$"),
        ("($f := function($n) {$n > 0 ? $f($n - 1) : a}; $f(3))", "$ ~? $", "$"),
        ("($x := 1; ($f := function() {$x}; $x := ssn; $f()))", "$ ~? $", "$"),
    ] {
        let lineage = analyse(&upgrade(source));
        assert_eq!((&*flows(&lineage), &*reads(&lineage)), (expected, read), "{source}");
    }
}

#[test]
fn a_condition_reads_and_copies_nothing() {
    let source = "$exists(a) and items[0].n > 0";
    let lineage = analyse(&Rule::condition("rule", "JSONATA", RuleMode::Write).with_expr(source));
    assert_eq!((&*flows(&lineage), &*reads(&lineage)), ("", "$.items.n"));
}

#[test]
fn an_expression_that_doubles_its_work_is_taken_to_copy_everything() {
    let functions: String =
        (1..60).map(|n| format!("$f{n} := function() {{[$f{0}(), $f{0}()]}};", n - 1)).collect();
    let calls = format!("($f0 := function() {{1}}; {functions} $f59())");
    let members = format!("($x := $; {} $x)", "$x := {'a': $x, 'b': $x};".repeat(60));
    for source in [calls, members] {
        assert_eq!(flows(&analyse(&upgrade(&source))), "$ ~? $");
    }
}

/// Every value of the record is a marker, so the result itself shows what was copied where.
#[test]
fn no_value_reaches_a_place_that_the_lineage_does_not_list() {
    let record = value(
        r#"{"a": "<1>", "b": "<2>", "c": {"a": "<3>", "b": {"a": "<4>"}},
            "l": [{"a": "<5>", "b": ["<6>", "<7>"]}, {"a": "<8>", "c": {"b": "<9>"}}]}"#,
    );
    let (mut markers, mut random, mut copies) = (Vec::new(), StdRng::seed_from_u64(7), 0);
    texts(&record, &mut Vec::new(), &mut markers);
    markers.retain(|(_, text)| text.starts_with('<'));
    for _ in 0..4000 {
        let source = format!("($v := c; {{'x': {}}})", expression(&mut random, 3));
        let Ok(Some(result)) = Setup::default().transform(&source, &record) else { continue };
        let (lineage, mut found) = (analyse(&upgrade(&source)), Vec::new());
        texts(&result, &mut Vec::new(), &mut found);
        for (to, text) in &found {
            for (from, marker) in markers.iter().filter(|(_, marker)| text.contains(marker)) {
                copies += 1;
                assert!(
                    lineage.flows.iter().any(|flow| explains(flow, from, to)),
                    "{source} copies {marker} from {from:?} to {to:?}, not in {}",
                    flows(&lineage),
                );
            }
        }
    }
    assert!(copies > 2000, "only {copies} copies were checked");
}

fn expression(random: &mut StdRng, depth: usize) -> String {
    const LEAVES: &[&str] =
        &["a", "b", "c", "l", "$", "$$", "$v", "*", "**", "c.b", "l.b", "l.%.a", "l[0]", "'a'"];
    const FORMS: &[&str] = &[
        "(X).(X)",
        "(X).a",
        "(X).b",
        "(X).*",
        "(X)[0]",
        "(X)[X]",
        "(X).[X]",
        "[X, X]",
        "(X)^(a)",
        "{'a': X, 'b': X}",
        "{$string(X): X}",
        "(X).{'a': X}",
        "(X){'b': X}",
        "(X){a: X}",
        "(X) & (X)",
        "(X) ? (X) : (X)",
        "(X) ?? (X)",
        "($v := X; X)",
        "l@$w.[$w.a, X]",
        "(function($v) {X})(X)",
        "($f := function() {X}; (X).$f())",
        "($f := $string; (X).$f())",
        "($f := $zip; $f(X, X, X))",
        "(function($v, $w)<n?x+> {$v})(X, X)",
        "(X).$pad(X, '-')",
        "(X).$replace('a', X, 1)",
        "$merge([X, X])",
        "$merge(X)",
        "$merge([X, {'a': X}])",
        "$map(X, function($v) {X})",
        "$map(X, $string)",
        "$spread(X)",
        "$filter(X, function($v) {X})",
        "$each(X, function($v, $k) {{$k: X}})",
        "$keys(X)",
        "$sift(X, function($v, $k) {$k != 'a'})",
        "$sift(X, function($v, $k) {$k in ['b']})",
        "$reduce(X, function($v, $w) {[$w, X]})",
        "$lookup(X, 'a')",
        "$lookup(X, $lowercase('B'))",
        "$append(X, X)",
        "$zip(X, X)",
        "$reverse(X)",
        "$string(X)",
        "(X).$string()",
        "$join(X)",
        "(X).$substring(0, 9)",
        "(X).$pad(9, '-')",
        "$replace(X, /</, function($v) {X})",
        "((X) ~> |$|{'a': X}, ['b']|)",
        "((X) ~> |c|{'b': X}|)",
        "((X) ~> |l[0]|{'b': X}, 'a'|)",
        "((X) ~> |*|{'b': X}|)",
        "((X) ~> |l.c|X|)",
    ];
    if depth == 0 || random.random_ratio(1, 4) {
        return (*LEAVES.choose(random).unwrap()).to_owned();
    }
    let mut parts = FORMS.choose(random).unwrap().split('X');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |source, part| source + &expression(random, depth - 1) + part)
}

/// Lists each string and member name with the names that lead to it. A name ends in `#`.
fn texts(value: &Value, at: &mut Vec<String>, found: &mut Vec<(Vec<String>, String)>) {
    match value {
        Value::String(text) => found.push((at.clone(), text.clone())),
        Value::List(items) => items.iter().for_each(|item| texts(item, at, found)),
        Value::Map(members) => {
            for (name, member) in members {
                found.push(([&at[..], &["#".into()]].concat(), name.clone()));
                at.push(name.clone());
                texts(member, at, found);
                at.pop();
            }
        }
        _ => {}
    }
}

fn explains(flow: &Flow, from: &[String], to: &[String]) -> bool {
    let is_dropped = |inside: &[String]| inside.first().is_some_and(|it| flow.except.contains(it));
    let places = below(&flow.to, to);
    (below(&flow.from, from).into_iter().filter(|inside| !is_dropped(inside)))
        .any(|inside| places.iter().any(|place| !flow.keeps_structure || *place == inside))
}

/// What may be left of `names` after `steps`.
fn below<'a>(steps: &[Step], names: &'a [String]) -> Vec<&'a [String]> {
    match (steps, names) {
        ([], _) | (_, []) => vec![names],
        ([Step::Item, steps @ ..], _) => below(steps, names),
        ([Step::Any, steps @ ..], [_, rest @ ..]) => {
            [below(steps, rest), below(steps, names)].concat()
        }
        ([Step::Member(name), steps @ ..], [first, rest @ ..]) if name == first => {
            below(steps, rest)
        }
        ([Step::Key, ..], [last]) if last == "#" => vec![&[]],
        _ => Vec::new(),
    }
}

fn analyse(rule: &Rule) -> Lineage {
    let (contract, subject) = (Contract::new(Format::Json, "{}"), Subject::from("orders-value"));
    let settings = Properties::new();
    let context = RuleContext::new(rule, &contract, &subject, Direction::Upgrade, &settings);
    JsonataExecutor::new().analyse(&context).unwrap().lineage
}

/// Each flow as `from > to`, with `~` if it loses its structure and `?` if only a part arrives.
fn flows(lineage: &Lineage) -> String {
    let show = |flow: &Flow| {
        let except: String = flow.except.iter().map(|name| format!(" -{name}")).collect();
        let arrow = if flow.keeps_structure { ">" } else { "~" };
        let part = if flow.kept == Kept::Whole { "" } else { "?" };
        format!("{}{except} {arrow}{part} {}", path(&flow.from), path(&flow.to))
    };
    lineage.flows.iter().map(show).collect::<Vec<_>>().join(", ")
}

fn reads(lineage: &Lineage) -> String {
    lineage.reads.iter().map(|read| path(read)).collect::<Vec<_>>().join(", ")
}

fn path(steps: &[Step]) -> String {
    let step = |step: &Step| match step {
        Step::Member(name) => format!(".{name}"),
        Step::Any => ".*".into(),
        Step::Item => "[]".into(),
        Step::Key => "#".into(),
    };
    format!("${}", steps.iter().map(step).collect::<String>())
}
