//! Encryption that cannot work, and personal data that has none.

use std::collections::BTreeMap;

use kafka_contracts_rules_encryption::{PROPERTY_NAMES, RuleParameters};
use kafka_contracts_serdes::{
    Direction, ErrorKind, Format, Phase, RuleKind, RuleMode,
    internal::{Parts, coverage::Mask, support::did_you_mean},
    rules::FieldType,
};

use super::{
    Findings, Review,
    Severity::{Error, Warning},
};
use crate::{
    listing::{ListedField, ListedRule, action_in, is_encryption, type_name},
    personal::is_personal_tag,
    trial::Sandbox,
    wording::listed,
};

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    for entry in review.rules.iter().filter(|it| is_encryption(it.rule) && !it.rule.disabled) {
        check_parameters(review, entry, findings);
        if entry.rule.has_type("SEAL") {
            check_record_key(review, entry, findings);
            check_sealing(review, entry, findings);
            continue;
        }
        for place in review.places.iter().filter(|place| entry.selects(place)) {
            check_field(review, entry, place, findings);
        }
        check_tags_out_of_reach(review, entry, findings);
        check_record_key(review, entry, findings);
        if entry.rule.mode == RuleMode::Write && !has_read_twin(review, entry) {
            let message = "in mode WRITE nothing decrypts on read; use WRITEREAD";
            findings.about((entry, "mode"), Warning, "one-way-encryption", message);
        }
        if entry.runs_in(Direction::Write) && action_in(entry.rule, Direction::Write) == "NONE" {
            let message = "with NONE on write, a value that cannot be encrypted is sent in clear";
            findings.about((entry, "onFailure"), Warning, "tolerated-failure", message);
        }
    }
    check_order(review, findings);
    check_personal_fields(review, findings);
}

fn check_parameters(review: &Review<'_>, entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let mut is_reported = false;
    let known = || RuleParameters::NAMES.iter().chain(PROPERTY_NAMES).copied();
    for name in entry.rule.params.keys().filter(|name| !known().any(|known| known == *name)) {
        if !name.starts_with("dlq.") {
            let message = format!("unknown parameter `{name}`{}", did_you_mean(name, known()));
            let severity = if name.starts_with("encrypt.") { Error } else { Warning };
            is_reported |= severity == Error;
            findings.about((entry, "params"), severity, "parameter", message).line =
                entry.line_of(&["params", name]);
        }
    }
    let contract = &review.file.contract;
    let names =
        if is_reported { Ok(()) } else { RuleParameters::check_names(entry.rule, contract) };
    if let Err(error) = RuleParameters::of(entry.rule, contract).and(names) {
        findings.about((entry, "params"), Error, "parameter", error.message());
    }
}

fn check_record_key(review: &Review<'_>, entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let acts = !entry.is_field_rule() || review.places.iter().any(|place| entry.selects(place));
    if review.file.subject.as_str().ends_with("-key")
        && acts
        && entry.runs_in(Direction::Write)
        && let Ok(parameters) = RuleParameters::of(entry.rule, &review.file.contract)
        && let Err(error) = parameters.check_record_key()
    {
        findings.about((entry, "params"), Error, "parameter", error.message());
    }
}

/// Asks the engine whether a write could seal the rule's fields.
fn check_sealing(review: &Review<'_>, entry: &ListedRule<'_>, findings: &mut Findings<'_>) {
    let (file, name) = (review.file, &entry.rule.name);
    let warm_up = || {
        let mut sandbox = Sandbox::new(&file.subject)?;
        let staged = sandbox.stage(file, None, |rule| rule.disabled |= rule.name != *name)?;
        staged.serializer(&sandbox.client(Parts::default())?).warm_up_blocking()
    };
    let has_parameters = RuleParameters::check_names(entry.rule, &file.contract)
        .and(RuleParameters::of(entry.rule, &file.contract))
        .is_ok();
    if has_parameters
        && let Err(error) = warm_up()
        && error.kind() == ErrorKind::InvalidRule
        && error.rule() == Some(name)
    {
        findings.about((entry, "tags"), Error, "unencryptable", error.message());
    }
}

fn check_field(
    review: &Review<'_>,
    entry: &ListedRule<'_>,
    place: &ListedField<'_>,
    findings: &mut Findings<'_>,
) {
    let covered =
        place.values.iter().filter(|(it, _)| review.rules.coverage.covers(entry.number, it));
    let (text, other): (Vec<_>, Vec<_>) =
        covered.partition(|(_, it)| matches!(it, FieldType::String | FieldType::Bytes));
    let (path, found) = (&place.path, type_name(&review.schema.shape, place.node));
    // An Avro or Protobuf branch is there to be written. JSON Schemas often admit more than they mean.
    let holds_fields = || {
        review
            .schema
            .shape
            .branches(&place.node)
            .iter()
            .any(|&it| review.schema.shape.record(it).is_some())
    };
    let (severity, code, message) = if other.is_empty() {
        return;
    } else if place.full_name.starts_with("google.protobuf.Value.") {
        (Warning, "partly-encryptable", format!("a write fails if `{path}` is set"))
    } else if review.schema.shape.format != Format::Json || text.is_empty() && !holds_fields() {
        (
            Error,
            "unencryptable",
            format!(
                "`{path}` is `{found}`, and only strings and bytes can be encrypted; `SEAL` takes any type"
            ),
        )
    } else if place.is_open {
        (
            Warning,
            "partly-encryptable",
            format!("`{path}` may hold anything, and a write fails unless it holds strings"),
        )
    } else {
        (
            Warning,
            "partly-encryptable",
            format!("`{path}` is `{found}`, and a write fails unless it holds strings or bytes"),
        )
    };
    findings.about((entry, "tags"), severity, code, message).field = Some(path.clone());
}

fn check_tags_out_of_reach(
    review: &Review<'_>,
    entry: &ListedRule<'_>,
    findings: &mut Findings<'_>,
) {
    let coverage = &review.rules.coverage;
    for field in &review.places {
        let out_of_reach =
            field.places.iter().find_map(|place| match coverage.tags_out_of_reach(place) {
                (on_names, _) if entry.covered().wants(&on_names) => {
                    Some("the names of its members")
                }
                (_, inside)
                    if entry.covered().wants(&inside) && !coverage.covers(entry.number, place) =>
                {
                    Some("a part of its text")
                }
                _ => None,
            });
        if let Some(what) = out_of_reach {
            let message =
                format!("`{}` has the tag on {what}, which cannot be encrypted", field.path);
            findings.about((entry, "tags"), Error, "unencryptable", message).field =
                Some(field.path.clone());
        }
    }
}

fn has_read_twin(review: &Review<'_>, entry: &ListedRule<'_>) -> bool {
    (review.rules.running(Direction::Read).iter()).any(|other| {
        other.rule.has_type(&entry.rule.rule_type) && other.rule.tags == entry.rule.tags
    })
}

/// Confluent's clients keep to the order of the list, so a rule after the encryption sees ciphertext.
fn check_order(review: &Review<'_>, findings: &mut Findings<'_>) {
    let mut sealed: Vec<&ListedField<'_>> = Vec::new();
    let runs = |it: &&ListedRule<'_>| it.runs_in(Direction::Write) || it.runs_in(Direction::Read);
    for entry in review.rules.iter().filter(|it| it.phase == Phase::Domain).filter(runs) {
        if entry.rule.has_type("SEAL") {
            continue;
        }
        if entry.covered().encrypts() {
            sealed.extend(review.places.iter().filter(|place| entry.selects(place)));
            continue;
        }
        let seen = sealed.iter().filter(|place| entry.selects(place) || entry.names(place));
        let seen = listed(seen.map(|place| &place.path));
        if !seen.is_empty() {
            let verb = if entry.rule.kind == RuleKind::Condition { "judges" } else { "works on" };
            let message = format!(
                "in Confluent's clients it {verb} the ciphertext of {seen}; put it before the encryption"
            );
            findings.about((entry, "name"), Warning, "after-encryption", message);
        }
    }
}

fn check_personal_fields(review: &Review<'_>, findings: &mut Findings<'_>) {
    let coverage = &review.rules.coverage;
    let is_clear = |(place, _): &(_, _)| {
        coverage.shield(place).is_some_and(|it| {
            !(it.is_encrypted || it.is_in_encrypted_payload) && it.on_write == Mask::None
        })
    };
    let mut by_tag: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for place in
        review.places.iter().filter(|place| place.is_leaf() && place.values.iter().all(is_clear))
    {
        if let Some(tag) = place.tags.iter().find(|tag| is_personal_tag(tag)) {
            by_tag.entry(tag).or_default().push(&place.path);
        }
    }
    for (tag, mut paths) in by_tag {
        let code = "unencrypted-personal-data";
        paths.retain(|path| !findings.is_allowed(code, path));
        if paths.is_empty() {
            continue;
        }
        let mut patterns = review.file.contract.metadata.iter().flat_map(|metadata| &metadata.tags);
        let line = match patterns.find(|(_, tags)| tags.contains(tag)) {
            Some((pattern, _)) => review.file.line_of(&["metadata", "tags", pattern]),
            None => review.file.schema_line(),
        };
        let message = format!("no rule encrypts what is tagged `{tag}`: {}", listed(paths));
        findings.warning(code, line, message);
    }
}
