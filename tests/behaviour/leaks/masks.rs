//! A mask is protection too, and side channels show only what is known to be harmless.

use kafka_contracts::{
    Contract, ErrorKind, Format, Result, Rule, RuleMode,
    dlq::{DeadLetterPayload, MemorySink},
    rules::*,
};
use serde_json::{Value as Json, json};

use crate::support::{SSN, Topic, condition, encrypt, people, person, shows};

fn transform(name: &str, expr: &str) -> Rule {
    Rule::transform(name, "CEL_FIELD", RuleMode::Write).with_tag("PII").with_expr(expr)
}

/// The kind and the text of the letter for a record that fails before any other rule.
fn letter(
    contract: Contract,
    rules: &[Rule],
    payload: &str,
    value: &Json,
) -> (DeadLetterPayload, String) {
    let refuse =
        condition("refuse", "false").with_on_failure("DLQ").with_param("dlq.topic", "dead");
    let contract = rules
        .iter()
        .cloned()
        .fold(contract.with_rule(refuse.with_param("dlq.payload", payload)), Contract::with_rule);
    let sink = MemorySink::new();
    Topic::with(contract, |it| it.dead_letter_sink(sink.clone()).executor(Reverse))
        .write(value)
        .unwrap_err();
    let letter = sink.take().remove(0);
    (
        letter.payload().unwrap(),
        String::from_utf8_lossy(letter.content().unwrap_or_default()).into(),
    )
}

/// A rule type of the user's own, which says that it encrypts.
struct Reverse;

impl Executor for Reverse {
    fn rule_type(&self) -> &str {
        "REVERSE"
    }

    fn protection(&self, _: &RuleContext<'_>) -> Option<Protection> {
        Some(Protection::EncryptsFields)
    }

    fn compile(&self, _: &RuleContext<'_>) -> Result<CompiledRule> {
        Ok(CompiledRule::Field(Box::new(Self)))
    }
}

impl FieldRule for Reverse {
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt> {
        output.text.extend(field.value().as_str().unwrap_or_default().chars().rev());
        Ok(FieldOutcome::Text)
    }
}

#[test]
fn a_rule_type_of_ones_own_gets_the_same_guarantees() {
    let reverse = |tag| Rule::transform("reverse", "REVERSE", RuleMode::WriteRead).with_tag(tag);
    for contract in people() {
        let topic = |rule| {
            Topic::with(
                contract
                    .clone()
                    .with_rule(rule)
                    .with_rule(condition("plain", "message.ssn.startsWith('078')")),
                |it| it.executor(Reverse),
            )
        };
        assert_eq!(topic(reverse("PII")).round_trip(&person()).unwrap(), person());
        assert_eq!(
            topic(reverse("pii")).write(&person()).unwrap_err().kind(),
            ErrorKind::InvalidContract
        );
        assert!(!letter(contract, &[reverse("PII")], "redacted", &person()).1.contains(SSN));
    }
}

#[test]
fn no_letter_holds_what_a_later_rule_would_have_masked() {
    let by_name =
        Rule::transform("mask", "CEL_FIELD", RuleMode::Write).with_expr("name == 'ssn' ; '***'");
    let whole = Rule::transform("mask", "CEL", RuleMode::Write)
        .with_expr("{'id': message.id, 'ssn': '', 'note': message.note}");
    for contract in people() {
        for mask in [
            transform("mask", "'***'"),
            transform("mask", "value.substring(7)"),
            by_name.clone(),
            whole.clone(),
        ] {
            for payload in ["redacted", "encrypted"] {
                let (_, text) =
                    letter(contract.clone(), std::slice::from_ref(&mask), payload, &person());
                assert!(!text.contains(SSN) && text.contains("hello"), "{text}");
            }
        }
        let (payload, text) =
            letter(contract, &[transform("tidy", "value.trim()")], "redacted", &person());
        assert!(payload == DeadLetterPayload::Json && text.contains(SSN));
    }
}

#[test]
fn a_mask_that_cannot_run_fails_the_write() {
    for contract in people() {
        let write = |rules: &[Rule]| {
            Topic::new(rules.iter().cloned().fold(contract.clone(), Contract::with_rule))
                .write(&person())
        };
        let shadowed =
            write(&[transform("tidy", "value.trim()"), transform("mask", "'***'")]).unwrap_err();
        assert_eq!((shadowed.kind(), shadowed.rule()), (ErrorKind::InvalidContract, Some("mask")));
        assert!(write(&[transform("mask", "'***").with_on_failure("NONE")]).is_err());
        assert!(!shows(
            &write(&[transform("mask", "'***'"), transform("again", "'***'")]).unwrap(),
            SSN
        ));
    }
}

#[test]
fn a_letter_has_no_misshapen_or_unknown_member_and_no_key_of_a_tagged_map() {
    let tagged = json!({"type": "string", "confluent:tags": ["PII"]});
    let schema = json!({"type": "object", "properties": {"note": {"type": "string"},
        "person": {"type": "object", "properties": {"ssn": tagged}},
        "contacts": {"additionalProperties": {"type": "string"}, "confluent:tags": ["PII"]}}});
    for mut value in [
        json!({"person": [{"ssn": SSN}]}),
        json!({"person": SSN}),
        json!({"person": {"SSN": SSN}}),
        json!({"person": {SSN: true}}),
        json!({"contacts": {SSN: "sister"}}),
    ] {
        value["note"] = json!("hello");
        for payload in ["redacted", "encrypted"] {
            let (kind, text) = letter(
                Contract::new(Format::Json, schema.to_string()),
                &[encrypt()],
                payload,
                &value,
            );
            assert!(
                kind == DeadLetterPayload::Redacted
                    && !text.contains(SSN)
                    && text.contains("hello"),
                "{text}"
            );
        }
    }
}

#[test]
fn an_error_shows_the_key_of_a_map_only_if_nothing_there_is_protected() {
    let map = |name, tags| json!({"name": name, "type": {"type": "map", "values": "string"}, "default": {}, "confluent:tags": tags});
    let schema = json!({"type": "record", "name": "R", "fields": [map("contacts", json!(["PII"])), map("labels", json!([]))]});
    let topic = Topic::new(Contract::new(Format::Avro, schema.to_string()).with_rule(encrypt()));
    assert_eq!(
        topic.write(&json!({"contacts": {SSN: 7}})).unwrap_err().path(),
        Some("contacts[*]")
    );
    assert_eq!(
        topic.write(&json!({"labels": {"colour": 7}})).unwrap_err().path(),
        Some(r#"labels["colour"]"#)
    );
    assert_eq!(topic.write(&json!({SSN: 7})).unwrap_err().path(), Some("*"));
}
