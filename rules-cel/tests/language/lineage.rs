//! What the executors tell of a rule without running it.

use kafka_contracts_rules_cel::{CelExecutor, CelFieldExecutor};
use kafka_contracts_serdes::{
    internal::lineage::{Analysis, Flow, Kept, Lineage, Selects, Step},
    rules::{Executor, FieldSite, FieldType, Protection},
};

use crate::support::Trial;

#[test]
fn a_transform_lists_where_each_value_goes() {
    for (expr, expected, read) in [
        ("message", "$ > $", ""),
        ("{'a': message.a, 'b': {'c': message.b.c}}", "$.a > $.a, $.b.c > $.b.c", ""),
        ("{'x': message.items.map(i, {'s': i.sku})}", "$.items[].sku > $.x[].s", ""),
        ("message.items.filter(i, i.n > 0).map(i, i.sku)", "$.items[].sku >? $[]", "$.items[].n"),
        ("cel.bind(c, message.c, {'x': c['ssn']})", "$.c.ssn > $.x", ""),
        ("{'x': {'a': message.a, 'b': message.b}.a}", "$.a > $.x", ""),
        ("{'x': message.k == 1 ? message.a : ''}", "$.a >? $.x", "$.k"),
        ("{'x': has(message.a) ? size(message.b) : 0}", "", "$.b"),
        ("{'x': 'id ' + message.a}", "$.a ~ $.x", "$.a"),
        ("{'x': message.a.substring(0, 3)}", "$.a ~? $.x", "$.a"),
        ("{'x': '%s'.format([message.a])}", "$.a ~ $.x", "$.a"),
        ("{'x': message.a + [message.b]}", "$.a[] > $.x[], $.b > $.x[]", ""),
        ("{message.a: message.b}", "$.a ~ $#, $.b > $.*", "$.a"),
        ("{'x': message.m[message.k]}", "$.m.* >? $.x", "$.k"),
        ("message.m.map(k, k)", "$.m[] > $[], $.m# > $[]", ""),
        ("message.k > 0 ; {'x': message.a}", "$ >? $, $.a >? $.x", "$.k"),
    ] {
        let lineage = analyse(&Trial::transform(expr)).lineage;
        assert_eq!((&*flows(&lineage), &*reads(&lineage)), (expected, read), "{expr}");
    }
}

#[test]
fn a_condition_reads_and_copies_nothing() {
    let rule = Trial::condition("message.on ; has(message.a) && message.l.all(i, i.e.isEmail())");
    let lineage = analyse(&rule).lineage;
    assert_eq!((&*flows(&lineage), &*reads(&lineage)), ("", "$.l[].e, $.on"));
}

#[test]
fn an_expression_that_doubles_its_flows_is_taken_to_copy_everything() {
    let doubling = "cel.bind(x, {'a': x, 'b': x}, ".repeat(40);
    let expr = format!("cel.bind(x, message, {doubling}x{})", ")".repeat(40));
    let lineage = analyse(&Trial::transform(&expr)).lineage;
    assert_eq!((&*flows(&lineage), &*reads(&lineage)), ("$ ~? $", "$"));
}

#[test]
fn a_field_transform_is_a_mask_unless_it_keeps_the_whole_value() {
    let whole = [
        "value",
        "value.trim().lowerAscii()",
        "'<' + value + '>'",
        "value + message.suffix",
        "[name, value].join(' ')",
        "'%s: %s'.format([name, value])",
        "value * 100 - 1",
        "typeName == 'BOOLEAN' ? !value : value + value",
        "value == '' ? 'x' : value",
        "value != null ? value.upperAscii() : 'x'",
        "value == null || size(value) == 0 ? message.other : value",
        "value == '' ; 'x'",
        "name == 'a' && value.trim() == '' ; 'x'",
        "typeName == 'STRING' ; value.trim()",
    ];
    let part = [
        "value.substring(0, 3) + '***'",
        "value.replace('1', '*')",
        "value / 10 * 10",
        "value - value % 10",
        "value * 0",
        "'%.0f'.format([value])",
        "value.split('@').filter(part, part.contains('.')).join()",
        "message.secret ? '***' : value",
        "value == '' || message.secret ? '***' : value",
        "value == '' ? value : '***'",
    ];
    let nothing = ["'***'", "size(value)", "value != '' ; '***'", "message.other", "null"];
    for (exprs, kept) in [(&whole[..], Kept::Whole), (&part, Kept::Part), (&nothing, Kept::Nothing)]
    {
        for expr in exprs {
            let rule = Trial::transform(expr).on_fields();
            assert_eq!(analyse(&rule).lineage.own_value, kept, "{expr}");
            let expected = (kept != Kept::Whole).then_some(Protection::Masks);
            assert_eq!(protection(&rule), expected, "{expr}");
        }
    }
    assert_eq!(protection(&Trial::condition("value != ''").on_fields()), None);
    let mut broken = Trial::transform("value +").on_fields();
    broken.rule.tags.extend(["PII".to_owned()]);
    assert_eq!(protection(&broken), Some(Protection::Masks));
}

#[test]
fn a_field_rule_lists_the_other_fields_that_it_copies() {
    let lineage = analyse(&Trial::transform("value + ' ' + message.ssn").on_fields()).lineage;
    assert_eq!((&*flows(&lineage), &*reads(&lineage)), ("$.ssn ~ $", "$.ssn"));
}

#[test]
fn the_guard_and_the_type_tell_which_fields_a_rule_acts_on() {
    use {FieldType::*, Selects::*};
    for (expr, field_type, expected) in [
        ("'***'", String, Always),
        ("'***'", Enum, Always),
        ("value + '!'", Enum, Never),
        ("'***'", Null, Never),
        ("value == null ? '' : value", Null, Sometimes),
        ("name == 'ssn' ; '***'", String, Always),
        ("name == 'ssn' || message.hide ; '***'", String, Always),
        ("name == 'ssn' && message.hide ; '***'", String, Sometimes),
        ("value > 0 && name == 'age' ; 0", String, Never),
        ("name == 'age' ? 0 : value", String, Never),
        ("name > 0 ; '***'", String, Sometimes),
    ] {
        let mut site = FieldSite::default();
        (site.name, site.field_type) = (Some("ssn"), Some(field_type));
        let selector = analyse(&Trial::transform(expr).on_fields()).selector.unwrap();
        assert_eq!(selector(&site), expected, "{expr} on {field_type:?}");
    }
}

fn analyse(trial: &Trial) -> Analysis {
    let [fast, general] = [true, false].map(|fast_paths| {
        trial.with_context(fast_paths, |context| match trial.rule.has_type("CEL") {
            true => CelExecutor::new().analyse(context).unwrap(),
            false => CelFieldExecutor::new().analyse(context).unwrap(),
        })
    });
    assert_eq!(fast.lineage, general.lineage);
    fast
}

fn protection(trial: &Trial) -> Option<Protection> {
    trial.with_context(true, |context| CelFieldExecutor::new().protection(context))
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
