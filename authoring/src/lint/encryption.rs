//! Encryption that cannot work, and personal data that has none.

use std::collections::BTreeMap;

use kafka_contracts_rules_encryption::{PROPERTY_NAMES, RuleParameters};
use kafka_contracts_serdes::{
    Direction, Phase, RuleKind, RuleMode, rules::FieldType, support::did_you_mean,
};

use super::{
    Findings, Review,
    Severity::{Error, Warning},
};
use crate::{
    coverage::{Place, Placed, action_in, is_encryption, type_name},
    personal::is_personal_tag,
    wording::listed,
};

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    for placed in review.rules.iter().filter(|it| is_encryption(it.rule) && !it.rule.disabled) {
        check_parameters(review, placed, findings);
        for place in review.places.iter().filter(|place| placed.selects(place)) {
            check_field(review, placed, place, findings);
        }
        if placed.rule.mode == RuleMode::Write && !has_read_twin(review, placed) {
            let message = "in mode WRITE nothing decrypts on read; use WRITEREAD";
            findings.about((placed, "mode"), Warning, "one-way-encryption", message);
        }
        if placed.runs_in(Direction::Write) && action_in(placed.rule, Direction::Write) == "NONE" {
            let message = "with NONE on write, a value that cannot be encrypted is sent in clear";
            findings.about((placed, "onFailure"), Warning, "tolerated-failure", message);
        }
    }
    check_order(review, findings);
    check_personal_fields(review, findings);
}

fn check_parameters(review: &Review<'_>, placed: &Placed<'_>, findings: &mut Findings<'_>) {
    let known = || RuleParameters::NAMES.iter().chain(PROPERTY_NAMES).copied();
    for name in placed.rule.params.keys().filter(|name| !known().any(|known| known == *name)) {
        if !name.starts_with("dlq.") {
            let message = format!("unknown parameter `{name}`{}", did_you_mean(name, known()));
            let severity = if name.starts_with("encrypt.") { Error } else { Warning };
            findings.about((placed, "params"), severity, "parameter", message).line =
                placed.line_of(&["params", name]);
        }
    }
    if let Err(error) = RuleParameters::of(placed.rule, &review.file.contract) {
        findings.about((placed, "params"), Error, "parameter", error.message());
    }
}

fn check_field(
    review: &Review<'_>,
    placed: &Placed<'_>,
    place: &Place<'_>,
    findings: &mut Findings<'_>,
) {
    let can_encrypt = |(leaf, _): &(_, _)| matches!(leaf, FieldType::String | FieldType::Bytes);
    let path = &place.path;
    let (severity, message) = if !place.leaves.iter().all(can_encrypt) {
        let found = type_name(&review.schema.shape, place.node);
        (Error, format!("`{path}` is `{found}`, and only strings and bytes can be encrypted"))
    } else if place.is_open {
        (Warning, format!("`{path}` may hold anything, and a write fails unless it holds strings"))
    } else {
        return;
    };
    findings.about((placed, "tags"), severity, "unencryptable", message).field = Some(path.clone());
}

fn has_read_twin(review: &Review<'_>, placed: &Placed<'_>) -> bool {
    (review.rules.running(Direction::Read).iter()).any(|other| {
        other.rule.has_type(&placed.rule.rule_type) && other.rule.tags == placed.rule.tags
    })
}

/// A rule that comes after an `ENCRYPT` rule in the list sees ciphertext in both directions.
fn check_order(review: &Review<'_>, findings: &mut Findings<'_>) {
    let mut sealed: Vec<&Place<'_>> = Vec::new();
    let runs = |it: &&Placed<'_>| it.runs_in(Direction::Write) || it.runs_in(Direction::Read);
    for placed in review.rules.iter().filter(|it| it.phase == Phase::Domain).filter(runs) {
        if placed.rule.has_type("ENCRYPT") {
            sealed.extend(review.places.iter().filter(|place| placed.selects(place)));
            continue;
        }
        let seen = sealed.iter().filter(|place| placed.selects(place) || placed.names(place));
        let seen = listed(seen.map(|place| &place.path));
        if !seen.is_empty() {
            let verb = if placed.rule.kind == RuleKind::Condition { "judges" } else { "works on" };
            let message =
                format!("it {verb} the ciphertext of {seen}; put it before the encryption");
            findings.about((placed, "name"), Warning, "after-encryption", message);
        }
    }
}

fn check_personal_fields(review: &Review<'_>, findings: &mut Findings<'_>) {
    let is_clear = |place| review.rules.protection(place, Direction::Write).is_empty();
    if !is_clear(None) {
        return;
    }
    let mut by_tag: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for place in review.places.iter().filter(|place| place.is_leaf() && is_clear(Some(place))) {
        if let Some(tag) = place.tags.iter().find(|tag| is_personal_tag(tag)) {
            by_tag.entry(tag).or_default().push(&place.path);
        }
    }
    for (tag, paths) in by_tag {
        let mut patterns = review.file.contract.metadata.iter().flat_map(|metadata| &metadata.tags);
        let line = match patterns.find(|(_, tags)| tags.contains(tag)) {
            Some((pattern, _)) => review.file.line_of(&["metadata", "tags", pattern]),
            None => review.file.schema_line(),
        };
        let message = format!("no rule encrypts what is tagged `{tag}`: {}", listed(paths));
        findings.warning("unencrypted-personal-data", line, message);
    }
}
