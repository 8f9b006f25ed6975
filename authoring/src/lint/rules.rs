//! Rules that a registry would refuse, that do not compile, or that can never act.

use std::collections::{BTreeSet, HashSet};

use kafka_contracts_registry::check_rule_set;
use kafka_contracts_rules_cel::{CelExecutor, undeclared_names};
use kafka_contracts_serdes::{
    Direction, EnableAt, Phase, Properties, Rule, RuleKind, RuleMode, RuleSet,
    internal::{
        MessageType, RuleContextExt,
        coverage::SlipKind,
        shape::{Kind, NodeId, Test},
        support::did_you_mean,
    },
    rules::{Executor, RuleContext},
};

use super::{
    Findings, Review,
    Severity::{Error, Warning},
};
use crate::{
    listing::{ListedRule, roots},
    wording::listed,
};

const TYPES: [&str; 7] =
    ["CEL", "CEL_FIELD", "JSONATA", "ENCRYPT", "ENCRYPT_PAYLOAD", "SEAL", "PSEUDONYMIZE"];
const ACTIONS: [&str; 3] = ["NONE", "ERROR", "DLQ"];

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    let mut names = HashSet::new();
    for entry in review.rules.iter() {
        if !names.insert(&entry.rule.name) {
            findings.about((entry, "name"), Error, "rule", "another rule has the same name");
        }
        check_form(review, entry, findings);
        check_actions(review, entry, findings);
        check_expression(entry, findings);
        check_lists(entry, findings);
        if entry.is_field_rule() && entry.phase == Phase::Domain {
            check_selection(review, entry, findings);
        }
    }
    let place = review.file.contract.rule_set.as_ref().and_then(|rule_set| rule_set.enable_at);
    if !matches!(place, None | Some(EnableAt::All | EnableAt::Client)) {
        let line = review.file.line_of(&["ruleSet", "enableAt"]);
        findings.warning("idle-rule", line, "with this `enableAt`, no rule runs in a client");
    }
    check_inline_rules(review, findings);
}

fn check_form(review: &Review<'_>, entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let rule = entry.rule;
    let mut alone = RuleSet::default();
    match entry.phase {
        Phase::Migration => alone.migration_rules.push(rule.clone()),
        _ => alone.domain_rules.push(rule.clone()),
    }
    if let Err(error) = check_rule_set(&alone) {
        let problem = error.message().split_once("`: ").map_or(error.message(), |(_, it)| it);
        findings.about((entry, "name"), Error, "rule", problem);
    }
    let rule_type = rule.rule_type.to_uppercase();
    let lists = match rule_type.as_str() {
        "ENCRYPT_PAYLOAD" => (entry.phase != Phase::Encoding).then_some("`encodingRules`"),
        "ENCRYPT" | "CEL_FIELD" | "SEAL" | "PSEUDONYMIZE" => {
            (entry.phase != Phase::Domain).then_some("`domainRules`")
        }
        "CEL" | "JSONATA" => {
            (entry.phase == Phase::Encoding).then_some("`domainRules` or `migrationRules`")
        }
        _ => return unknown(entry, ("type", "rule type"), &rule_type, &TYPES, findings),
    };
    if let Some(lists) = lists.filter(|_| !review.has_slip(entry, &SlipKind::Rule)) {
        let message = format!("a rule of type {rule_type} belongs in {lists}");
        findings.about((entry, "type"), Error, "rule", message);
    }
    if rule_type.starts_with("CEL") && rule.kind == RuleKind::Transform && entry.omits("kind") {
        let message = "without a `kind` it is a TRANSFORM, whose result replaces the value; \
            a check needs `kind: CONDITION`";
        findings.about((entry, "name"), Warning, "implied-kind", message);
    }
    if matches!(&*rule_type, "CEL" | "JSONATA") && !rule.tags.is_empty() {
        let message = format!("{rule_type} sees the whole message and ignores `tags`");
        findings.about((entry, "tags"), Warning, "unused-tag", message);
    }
}

/// A name that is not built in: a slip if it is a letter or two from one that is.
fn unknown(
    entry: &ListedRule<'_>,
    (key, what): (&str, &str),
    name: &str,
    known: &[&str],
    findings: &mut Findings<'_>,
) {
    let is_close = |known: &&&str| strsim::damerau_levenshtein(name, known) <= 1 + known.len() / 7;
    match known.iter().find(is_close) {
        Some(meant) => {
            let message = format!("there is no {what} `{name}`; did you mean `{meant}`?");
            findings.about((entry, key), Error, "rule", message)
        }
        None => {
            let message = format!("the {what} `{name}` is not built in; every client must add it");
            findings.about((entry, key), Warning, "custom", message)
        }
    };
}

fn check_actions(review: &Review<'_>, entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let rule = entry.rule;
    let has_topic = rule.params.contains_key("dlq.topic")
        || review.file.contract.property("dlq.topic").is_some();
    for (key, actions) in [("onSuccess", &rule.on_success), ("onFailure", &rule.on_failure)] {
        let actions = actions.iter().flat_map(|actions| actions.split(','));
        for action in actions.map(|it| it.trim().to_uppercase()).collect::<BTreeSet<_>>() {
            if action == "DLQ" && !has_topic {
                let message = "DLQ has no `dlq.topic` here, so every client must set one";
                findings.about((entry, key), Warning, "dead-letter-topic", message);
            } else if !action.is_empty() && !ACTIONS.contains(&action.as_str()) {
                unknown(entry, (key, "action"), &action, &ACTIONS, findings);
            }
        }
    }
}

fn check_expression(entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let severity = if entry.rule.disabled { Warning } else { Error };
    match &entry.compiled {
        Some(Err(error)) => {
            findings.about((entry, "expr"), severity, "compile", error.message());
        }
        Some(Ok(_)) if entry.rule.has_type("CEL") || entry.rule.has_type("CEL_FIELD") => {
            let expression = entry.rule.expr.as_deref().unwrap_or_default();
            let names = undeclared_names(&entry.context(&Properties::new()));
            for name in names.unwrap_or_default() {
                let severity = if tests_for(expression, &name.name) { Warning } else { severity };
                findings.about((entry, "expr"), severity, "undeclared-field", name.to_string());
            }
        }
        _ => {}
    }
}

/// Confluent's clients skip a `CEL` rule on a record that is a list.
fn check_lists(entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let is_checked = entry.rule.has_type("CEL") && !entry.rule.disabled;
    let Some(MessageType { shape, node, .. }) = entry.message.filter(|_| is_checked) else {
        return;
    };
    let kinds = || shape.branches(&node).iter().map(|&branch| &shape[branch].kind);
    if kinds().any(|kind| matches!(kind, Kind::Array(_))) {
        let message = "Confluent's clients skip it on a record that is an array";
        findings.about((entry, "type"), Warning, "portability", message);
    }
}

/// Whether an expression asks if a property is there, and so expects to go without it.
fn tests_for(expression: &str, name: &str) -> bool {
    let expression: String = expression.split_whitespace().collect();
    let mut tested = expression.split("has(").skip(1).filter_map(|rest| rest.split(')').next());
    tested.any(|path| path.rsplit('.').next() == Some(name))
        || ["'", "\""].iter().any(|quote| expression.contains(&format!("{quote}{name}{quote}in")))
}

fn check_selection(review: &Review<'_>, entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let severity = if entry.rule.disabled { Warning } else { Error };
    let leaves = || review.places.iter().filter(|place| place.is_leaf());
    // A path may also tag a member that the schema allows and does not name.
    let (coverage, mut present, mut covers_any) = (&review.rules.coverage, BTreeSet::new(), false);
    let mut absent: Vec<_> =
        entry.rule.tags.iter().filter(|it| !review.by_tag.contains_key(*it)).collect();
    for root in if absent.is_empty() { Vec::new() } else { roots(review.schema) } {
        // A search that is too wide has been reported as the schema's error.
        let _ = coverage.search(coverage.roots(root).unwrap_or_default(), |place| {
            if !coverage.value_types(place).is_empty() {
                present.extend(place.tags.iter().cloned());
                covers_any |= coverage.covers(entry.number, place);
            }
            Ok(false)
        });
    }
    absent.retain(|tag| !present.contains(*tag));

    if let Some(first) = absent.first().filter(|_| !review.has_slip(entry, &SlipKind::Tag)) {
        let advice = did_you_mean(first, present.iter().map(|tag| tag.as_str()));
        let message = format!("no field is tagged {}{advice}", listed(&absent));
        let severity = if covers_any { Warning } else { severity };
        findings.about((entry, "tags"), severity, "unmatched-tag", message);
    }
    let mut tagged = review.candidates(entry);
    tagged.retain(|place| place.is_leaf());
    let has_candidates =
        entry.rule.tags.is_empty() || tagged.iter().any(|place| entry.covers(place));
    if has_candidates
        && !tagged.iter().any(|place| entry.selects(place))
        && !review.has_slip(entry, &SlipKind::Guard)
    {
        let quoted = entry.rule.expr.iter().flat_map(|it| it.split(['\'', '"']).nth(1));
        let names = || leaves().flat_map(|place| [place.name(), &place.full_name]);
        let advice = quoted.filter(|word| !names().any(|name| name == *word));
        let advice: String = advice.map(|word| did_you_mean(word, names())).collect();
        let message = format!("it selects no field of the schema{advice}");
        findings.about((entry, "expr"), severity, "no-field", message);
    }
    let earlier = entry.covered().shadowed_by.map(|at| &review.rules.coverage.rules()[at].rule);
    if let Some(earlier) = earlier.filter(|_| !review.has_slip(entry, &SlipKind::Rule)) {
        let message = format!(
            "it never runs, because `{}` comes first with the same kind, mode, type and tags",
            earlier.name
        );
        findings.about((entry, "name"), Warning, "idle-rule", message);
    }
}

fn check_inline_rules(review: &Review<'_>, findings: &mut Findings<'_>) {
    let (file, shape, settings) = (review.file, &review.schema.shape, Properties::new());
    let mut checks = Vec::new();
    for (at, node) in shape.nodes.iter().enumerate() {
        let id = NodeId(at as u32);
        checks.extend(node.checks.iter().map(|check| (check, id, node.kind.label())));
        for field in shape.record(id).into_iter().flat_map(|record| &record.fields) {
            let this = shape.unless_null(field.node);
            checks.extend(field.checks.iter().map(|check| (check, this, field.name.as_str())));
        }
    }
    for (check, node, owner) in checks {
        let rule = match (check.to_rule(), &check.constraint) {
            (Some(rule), _) => rule,
            (None, None) => Rule::condition(check.name(), "CEL", RuleMode::Write),
            (None, Some(constraint)) => {
                if let (Test::Invalid, Some(why)) = (&constraint.test, &check.doc) {
                    findings.error(
                        "compile",
                        file.schema_line(),
                        format!("protovalidate on `{owner}`: {why}"),
                    );
                }
                continue;
            }
        };
        let node = shape.part_of(node, check.part());
        let mut context =
            RuleContext::new(&rule, &file.contract, &file.subject, Direction::Write, &settings);
        context.message_type = Some(MessageType { shape, node, json_form: false });
        if let Some(Err(error)) = CelExecutor::new().compile_inline(&context) {
            let message = format!("inline on `{owner}`: {}", error.message());
            findings.error("compile", file.schema_line(), message).rule = Some(rule.name.clone());
        }
    }
}
