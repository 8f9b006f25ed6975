//! `tags.reach=java`: only the places that Confluent's Java client finds.

use kafka_contracts::{Contract, ErrorKind, TagReach};
use serde_json::json;

use super::assert_hidden_in;
use crate::support::{
    Topic, encrypt,
    protobuf::proto3,
    schemas::{avro, json_schema, object, pii, record, secret},
};

fn as_java(contract: Contract) -> Topic {
    Topic::with(contract.with_rule(encrypt()), |it| it.tag_reach(TagReach::Java))
}

#[test]
fn an_avro_tag_counts_on_a_field_and_on_its_plain_children() {
    let deeper = record("Deeper", json!({"text": "string"}));
    let child = record(
        "Child",
        json!({"plain": "string", "optional": ["null", "string"], "deeper": deeper}),
    );
    let fields = json!({"list!": {"type": "array", "items": "string"}, "on_type": secret(), "child!": child});
    let child = json!({"plain": "SECRET", "optional": "public", "deeper": {"text": "public"}});
    let value = json!({"list": ["SECRET"], "on_type": "public", "child": child});
    assert_hidden_in(&as_java(avro(record("R", fields))), value);
}

#[test]
fn a_json_tag_counts_only_on_a_declared_property() {
    let inner = object(json!({"b": secret()}));
    let child = object(json!({"plain": {"type": "string"}, "list": {"items": {"type": "string"}}}));
    for (schema, value) in [
        (secret(), json!("SECRET")),
        (pii(json!({"type": ["null", "string"]})), json!("SECRET")),
        (pii(json!({"type": "array", "items": {"type": "string"}})), json!(["SECRET"])),
        (json!({"type": "array", "items": inner}), json!([{"b": "SECRET"}])),
        (json!({"oneOf": [{"type": "null"}, inner]}), json!({"b": "SECRET"})),
        (pii(child), json!({"plain": "SECRET", "list": ["public"], "undeclared": "public"})),
        (pii(json!({})), json!("public")),
        (json!({"type": "array", "items": secret()}), json!(["public"])),
        (json!({"$ref": "#/definitions/secret"}), json!("public")),
        (json!({"oneOf": [{"type": "null"}, secret()]}), json!("public")),
        (json!({"additionalProperties": inner}), json!({"x": {"b": "public"}})),
        (json!({"patternProperties": {"x": secret()}}), json!({"x": "public"})),
        (json!({"items": [inner]}), json!([{"b": "public"}])),
        (json!({"if": true, "then": inner}), json!({"b": "public"})),
    ] {
        let mut schema = object(json!({"a": schema}));
        schema["definitions"] = json!({"secret": secret()});
        assert_hidden_in(&as_java(json_schema(schema)), json!({"a": value}));
    }
}

#[test]
fn a_protobuf_tag_on_a_message_type_is_ignored_and_one_on_a_map_is_refused() {
    let topic = as_java(proto3(
        "message R { string ssn = 1 [PII]; Inner inner = 2; map<string, string> notes = 3 [PII]; }
        message Inner { option (confluent.message_meta).tags = 'PII'; string text = 1; }",
    ));
    assert_hidden_in(&topic, json!({"ssn": "SECRET", "inner": {"text": "public"}}));
    let error = topic.write(&json!({"notes": {"a": "SECRET"}})).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Encryption, Some("notes")));
}
