//! Where Confluent's clients would do something else with the same contract.

use kafka_contracts_serdes::{
    Direction, EnableAt, Format, Phase, RuleKind,
    internal::{coverage::Place, shape::Kind},
    rules::FieldType,
};

use super::{Findings, Review, Severity::Warning};
use crate::{
    listing::{ListedField, ListedRule},
    wording::{has_word, listed},
};

const CODE: &str = "portability";

/// What an expression may use that only Java's client has beside this one.
const JAVA_ONLY: [&str; 6] =
    ["math.", "decimals.", "decimal(", "timestamp.of(", "variants.", "variant("];
const NOT_IN_PYTHON: [&str; 10] = [
    ".charAt(",
    ".indexOf(",
    ".lastIndexOf(",
    ".join(",
    ".lowerAscii(",
    ".upperAscii(",
    ".replace(",
    ".split(",
    ".substring(",
    ".trim(",
];

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    let (file, contract) = (review.file, &review.file.contract);
    for entry in review.rules.iter().filter(|entry| !entry.rule.disabled) {
        let mut warn = |key: &str, message: String| {
            findings.about((entry, key), Warning, CODE, message);
        };
        if ["SEAL", "PSEUDONYMIZE"].iter().any(|it| entry.rule.has_type(it)) {
            warn("type", "Confluent's clients lack this rule type, so they cannot write, and read past a SEAL only under `onFailure: ERROR,NONE`".into());
            continue;
        }
        check_settings(review, entry, &mut warn);
        check_expression(review, entry, &mut warn);
        check_fields(review, entry, &mut warn);
    }
    for inherited in
        review.rules.coverage.rules().iter().enumerate().filter(|(_, it)| it.is_inherited())
    {
        let fields = listed(
            review
                .places
                .iter()
                .filter(|it| review.rules.selects(inherited.0, it))
                .map(|it| &it.path),
        );
        if !fields.is_empty() {
            let message = format!(
                "Confluent's clients run no rule of a reference, so they write {fields} in clear; add `{}` here too",
                inherited.1.rule.name
            );
            findings.warning(CODE, file.line_of(&["references"]), message);
        }
    }
    if contract.rule_set.as_ref().is_some_and(|it| it.enable_at == Some(EnableAt::Client)) {
        let message = "Java skips these rules unless its `execution.environment` is CLIENT";
        findings.warning(CODE, file.line_of(&["ruleSet", "enableAt"]), message);
    }
    let patterns = contract.metadata.iter().flat_map(|metadata| metadata.tags.keys());
    for pattern in patterns.filter(|pattern| pattern.contains(['[', ']'])) {
        let message =
            format!("Java reads the brackets in `{pattern}` as a character class; use `*`");
        findings.warning(CODE, file.line_of(&["metadata", "tags", pattern]), message);
    }
    let on_types = review.schema.shape.nodes.iter().flat_map(|node| &node.checks);
    let on_fields = review.places.iter().filter_map(|it| it.field).flat_map(|it| &it.checks);
    if on_types.chain(on_fields).any(|it| it.constraint.is_none()) {
        let message = "of Confluent's clients only Java runs inline rules, and only if told to";
        findings.warning(CODE, file.schema_line(), message);
    }
}

fn check_settings(
    review: &Review<'_>,
    entry: &ListedRule<'_>,
    warn: &mut impl FnMut(&str, String),
) {
    let rule = entry.rule;
    if rule.on_failure.as_ref().is_some_and(|actions| has_word(&actions.to_uppercase(), "DLQ")) {
        warn("onFailure", "Python and Go have no DLQ action; they fail and send nothing".into());
    }
    if let Some(twin) = entry.disabled_twin() {
        let twin = &twin.name;
        warn("name", format!("Confluent's clients skip it: the disabled rule `{twin}` shadows it"));
    }
    let shared = "encrypt.dek.subject";
    let is_set =
        rule.params.contains_key(shared) || review.file.contract.property(shared).is_some();
    if is_set && rule.rule_type.to_uppercase().starts_with("ENCRYPT") {
        warn("params", format!("Confluent's clients ignore `{shared}`, and cannot decrypt"));
    }
}

fn check_expression(
    review: &Review<'_>,
    entry: &ListedRule<'_>,
    warn: &mut impl FnMut(&str, String),
) {
    let expression = entry.rule.expr.as_deref().unwrap_or_default();
    let is_avro = review.schema.shape.format == Format::Avro;
    if entry.rule.has_type("JSONATA") && is_avro {
        let is_wrapped = |place: &&ListedField<'_>| match &review.schema.shape[place.node].kind {
            Kind::Union(branches) => branches.iter().any(|&branch| {
                let label = review.schema.shape[branch].kind.label();
                expression.contains(&format!("{}.{label}", place.name()))
            }),
            _ => false,
        };
        let wrapped = listed(review.places.iter().filter(is_wrapped).map(|place| &place.path));
        if !wrapped.is_empty() {
            warn("expr", format!("Python gives JSONata the union {wrapped} without its wrapper"));
        }
    }
    if !entry.rule.rule_type.to_uppercase().starts_with("CEL") {
        return;
    }
    let used = |calls: &[&'static str]| {
        let used = calls.iter().filter(|call| expression.contains(**call));
        used.map(|call| call.trim_matches(['.', '('])).collect::<Vec<_>>()
    };
    let mut java_only = used(&JAVA_ONLY);
    java_only
        .extend((has_word(expression, "now") && !expression.contains(".now")).then_some("now"));
    if !java_only.is_empty() {
        warn("expr", format!("Python and Go lack {}", listed(java_only)));
    }
    if !used(&NOT_IN_PYTHON).is_empty() {
        warn("expr", format!("Python lacks {}", listed(used(&NOT_IN_PYTHON))));
    }
    let engine = "cel.regex.engine";
    let engine =
        entry.rule.params.get(engine).map(|it| &**it).or(review.file.contract.property(engine));
    if engine.is_none_or(|it| !it.eq_ignore_ascii_case("re2")) && has_loose_pattern(expression) {
        let message = match engine {
            None => "Java's `matches` must match the whole string, and here it searches",
            Some(_) => "Python and Go ignore `cel.regex.engine`, and their `matches` searches",
        };
        warn("expr", format!("{message}; anchor the pattern with `^` and `$`"));
    }
}

/// Whether a literal pattern of `matches` lacks an anchor.
fn has_loose_pattern(expression: &str) -> bool {
    expression.split("matches(").skip(1).any(|rest| {
        let rest = rest.trim_start().trim_start_matches(['r', 'R']);
        let Some(quote) = rest.chars().next().filter(|first| ['\'', '"'].contains(first)) else {
            return false;
        };
        let pattern = rest.trim_start_matches(quote).split(&format!("{quote})")).next();
        let pattern =
            pattern.unwrap_or_default().trim_end_matches(quote).trim_start_matches("(?i)");
        let starts = pattern.starts_with('^') || pattern.starts_with(".*");
        !(starts && (pattern.ends_with('$') || pattern.ends_with(".*")))
    })
}

fn check_fields(review: &Review<'_>, entry: &ListedRule<'_>, warn: &mut impl FnMut(&str, String)) {
    let (rule, format) = (entry.rule, review.schema.shape.format);
    let runs = entry.runs_in(Direction::Write) || entry.runs_in(Direction::Read);
    if !entry.is_field_rule() || entry.phase != Phase::Domain || !runs {
        return;
    }
    let candidates = review.candidates(entry);
    let mut about = |applies: &dyn Fn(&ListedField<'_>) -> bool, before: &str, after: &str| {
        let paths = listed(candidates.iter().filter(|it| applies(it)).map(|it| &it.path));
        if !paths.is_empty() {
            warn("tags", format!("{before} {paths}{after}"));
        }
    };
    let is_ignored = |place: &ListedField<'_>| {
        let is_found = |(it, _): &(Place, _)| {
            entry.covered().wants(&it.portable_tags)
                || !review.rules.coverage.covers(entry.number, it)
        };
        let in_protobuf_map =
            format == Format::Protobuf && place.values.iter().any(|(it, _)| it.is_map_value());
        let is_direct = if rule.tags.is_empty() {
            !in_protobuf_map && !place.is_open
        } else {
            place.values.iter().all(is_found)
        };
        entry.selects(place) && (!is_direct || place.field.is_none() || place.path.contains('*'))
    };
    let effect = if entry.covered().protection.is_some() { " in clear" } else { " alone" };
    let advice = "; they honour a tag only on a declared field that holds the value itself";
    about(&is_ignored, "Confluent's clients may leave", &format!("{effect}{advice}"));
    if entry.covered().encrypts() {
        let is_logical =
            |it: &ListedField<'_>| it.leaves.iter().any(|(_, logical)| logical.is_some());
        let is_converted = |place: &ListedField<'_>| entry.selects(place) && is_logical(place);
        about(&is_converted, "a client that converts logical types cannot decrypt", "");
    }
    if rule.kind == RuleKind::Condition {
        let in_collection = |it: &ListedField<'_>| entry.selects(it) && it.in_list;
        about(&in_collection, "Confluent's clients ignore a false result inside", "");
        let is_boolean =
            |it: &ListedField<'_>| it.leaves.iter().any(|it| it.0 == FieldType::Boolean);
        let bystanders = review.places.iter().filter(|it| is_boolean(it) && !entry.covers(it));
        let paths = listed(bystanders.map(|it| &it.path));
        if !paths.is_empty() {
            warn("tags", format!("Confluent's clients fail it whenever {paths} is false"));
        }
    }
}
