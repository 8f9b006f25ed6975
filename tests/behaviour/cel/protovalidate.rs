//! The constraints of protovalidate in `.proto` text. Its conformance cases run with the services.

use kafka_contracts::{Contract, ErrorKind, Format};
use serde_json::{Value as Json, json};

use crate::support::{SSN, Topic, encrypt};

fn contract(body: &str) -> Contract {
    Contract::new(
        Format::Protobuf,
        format!("syntax = 'proto3'; import 'buf/validate/validate.proto'; {body}"),
    )
}

fn violations(topic: &Topic, value: Json) -> Vec<String> {
    let Err(error) = topic.write(&value) else { return Vec::new() };
    assert!(!format!("{error:?}").contains(SSN), "{error}");
    error
        .violations()
        .iter()
        .map(|it| format!("{} {}", it.path().unwrap_or("-"), it.rule().unwrap()))
        .collect()
}

#[test]
fn constraints_hold_on_write_and_their_errors_have_no_value() {
    let topic = Topic::new(contract(
        r#"message User {
            option (buf.validate.message).oneof = {fields: ["email", "phone"], required: true};
            int32 age = 1 [(buf.validate.field).int32 = {gte: -1, lt: 150}, (buf.validate.field).required = true];
            string email = 2 [(buf.validate.field).string.email = true];
            string phone = 3 [(buf.validate.field).cel = {id: "short", expression: "size(this) > 9 ? this + ' is long' : ''"}];
            map<string, float> scores = 4 [(buf.validate.field).map = {keys: {string: {max_len: 3}}, values: {float: {lte: 0.1}}}];
        }"#,
    ));
    assert_eq!(
        violations(
            &topic,
            json!({"age": 1, "email": "a@example.com", "phone": "", "scores": {"a": 0.1}})
        ),
        [""; 0]
    );
    assert_eq!(
        violations(&topic, json!({"age": 0, "email": ""})),
        ["- message.oneof", "age required"]
    );
    assert_eq!(
        violations(&topic, json!({"age": 150, "email": SSN, "phone": SSN, "scores": {SSN: 0}})),
        [
            "- message.oneof",
            "age int32.gte_lt",
            "email string.email",
            "phone short",
            "scores string.max_len"
        ]
    );
}

#[test]
fn a_constraint_sees_the_value_before_it_is_encrypted() {
    let user = contract("message User { string ssn = 1 [(buf.validate.field).string.len = 11]; }");
    let topic = Topic::new(user.with_tag("**.ssn", "PII").with_rule(encrypt()));
    assert_eq!(topic.round_trip(&json!({"ssn": SSN})).unwrap(), json!({"ssn": SSN}));
    assert_eq!(violations(&topic, json!({"ssn": "1"})), ["ssn string.len"]);
}

#[test]
fn a_schema_that_needs_repair_keeps_its_constraints() {
    let topic = Topic::new(contract(
        "message M { int32 n = 1 [(unknown) = 1, (buf.validate.field).int32.gt = 0]; }",
    ));
    assert_eq!(violations(&topic, json!({"n": 0})), ["n int32.gt"]);
}

#[test]
fn a_constraint_that_makes_no_sense_refuses_writes_and_not_reads() {
    for constraint in ["string.min_len = 1", "int32.greater = 1"] {
        let topic = Topic::new(contract(&format!(
            "message M {{ int32 n = 1 [(buf.validate.field).{constraint}]; }}"
        )));
        assert_eq!(topic.serializer.warm_up_blocking().unwrap_err().kind(), ErrorKind::InvalidRule);
        assert_eq!(violations(&topic, json!({"n": 1})), ["- buf.validate"]);
        assert_eq!(topic.read(&[0, 0, 0, 0, 1, 0, 8, 1][..]).unwrap(), json!({"n": 1}));
    }
}
