//! Faults that other clients have had in finding tagged values, and in leaving the others alone.

use kafka_contracts::{ErrorKind, Protobuf, Rule, RuleMode, Selection};
use prost::Message;
use serde_json::json;

use super::{assert_hidden, assert_refused};
use crate::support::{
    SSN, SUBJECT, Topic, encrypt,
    protobuf::proto3,
    schemas::{avro, json_schema, object, payload, pii, record, secret},
    shows,
};

fn shout() -> Rule {
    Rule::transform("shout", "CEL_FIELD", RuleMode::Write).with_tag("PII").with_expr("value + '!'")
}

#[test]
fn every_use_of_a_named_avro_type_is_encrypted() {
    let name = record("Name", json!({"text!": "string", "note": "string"}));
    let pair = record("Pair", json!({"first": name, "second": "Name"}));
    let name = json!({"text": "SECRET", "note": "public"});
    let value = json!({"first": name, "second": name});
    let contract = avro(record("R", json!({"a": pair, "b": "Pair", "c": ["null", "Pair"]})));
    assert_hidden(contract, json!({"a": value, "b": value, "c": value}));
}

#[test]
fn a_record_declared_inside_an_array_or_a_map_is_encrypted_in_every_element() {
    let item = |name| record(name, json!({"text!": "string", "note": "string"}));
    let fields = json!({"list": {"type": "array", "items": item("A")}, "map": {"type": "map", "values": item("B")}});
    let one = json!({"text": "SECRET", "note": "public"});
    assert_hidden(
        avro(record("R", fields)),
        json!({"list": vec![&one; 200], "map": {"x": one, "y": one}}),
    );
}

#[test]
fn a_transformed_map_or_list_keeps_its_keys_and_order() {
    let fields = json!({"map!": {"type": "map", "values": "string"}, "list!": {"type": "array", "items": "string"}});
    let topic = Topic::new(avro(record("R", fields)).with_rule(shout()));
    let back = topic.round_trip(&json!({"map": {"z": "a", "b": "c"}, "list": ["y", "x"]})).unwrap();
    assert_eq!(back.to_string(), r#"{"map":{"z":"a!","b":"c!"},"list":["y!","x!"]}"#);
}

#[test]
fn a_json_reference_is_followed_to_the_definition_that_matches() {
    let definitions = json!({
        "card": {"properties": {"number": secret()}, "required": ["number"]},
        "voucher": {"properties": {"code": {"type": "string"}}, "required": ["code"]},
    });
    let [card, voucher] =
        ["card", "voucher"].map(|name| json!({"$ref": format!("#/definitions/{name}")}));
    let mut schema = object(json!({"card": card, "either": {"oneOf": [voucher, card]}}));
    schema["definitions"] = definitions;
    for either in [json!({"number": "SECRET"}), json!({"code": "public"})] {
        assert_hidden(
            json_schema(schema.clone()),
            json!({"card": {"number": "SECRET"}, "either": either}),
        );
    }
}

#[test]
fn a_nullable_json_property_is_encrypted_and_null_or_absent_stays_so() {
    for value in [json!({"a": "SECRET"}), json!({"a": null}), json!({})] {
        assert_hidden(
            json_schema(object(json!({"a": pii(json!({"type": ["string", "null"]}))}))),
            value,
        );
    }
}

#[test]
fn an_undeclared_json_property_is_kept_under_encryption() {
    let value = json!({"ssn": "SECRET", "extra": {"list": ["public", 1.5, null]}});
    assert_hidden(json_schema(object(json!({"ssn": secret()}))), value);
}

#[test]
fn a_pattern_reaches_through_json_arrays_in_either_spelling() {
    let schema = object(json!({"items": {"items": object(json!({"sku": {"type": "string"}}))}}));
    for pattern in ["$.items*.sku", "$.items.sku", "**.sku", "$.items[?].sku", "$.items"] {
        let value = json!({"items": [{"sku": "SECRET"}, {"sku": "SECRET"}], "other": "public"});
        assert_hidden(json_schema(schema.clone()).with_tag(pattern, "PII"), value);
    }
}

/// What a producer compiled in: no tags, an old name for field 2, and a field of its own.
#[derive(Clone, PartialEq, Message)]
struct Person {
    #[prost(string, tag = "2")]
    social: String,
    #[prost(string, tag = "9")]
    extra: String,
}

#[test]
fn the_registered_schema_gives_protobuf_fields_their_tags_and_names_by_number() {
    let by_metadata =
        proto3("message Person { string ssn = 2; }").with_tag("test.Person.ssn", "PII");
    for contract in [proto3("message Person { string ssn = 2 [PII]; }"), by_metadata] {
        let named = Rule::condition("named", "CEL_FIELD", RuleMode::Write)
            .with_expr("name == 'ssn' && fullName == 'test.Person.ssn' && message.ssn == value");
        let topic = Topic::new(contract.with_rule(named).with_rule(encrypt()));
        let person = Person { social: SSN.into(), extra: String::new() };
        let record = topic.serializer.serialize_blocking(&Protobuf(&person)).unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(
            topic.deserializer.deserialize_blocking(&record).unwrap(),
            Some(Protobuf(person))
        );
    }
}

#[test]
fn an_unknown_field_of_a_tagged_protobuf_message_is_refused() {
    let contract =
        proto3("message Person { option (confluent.message_meta).tags = 'PII'; string ssn = 2; }");
    let topic = Topic::new(contract.with_rule(encrypt()));
    let person = Person { social: SSN.into(), extra: SSN.into() };
    let error = topic.serializer.serialize_blocking(&Protobuf(&person)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Encryption);
}

#[test]
fn a_value_shaped_like_the_earlier_version_takes_the_tags_of_the_registered_one() {
    #[derive(serde::Serialize)]
    struct Earlier {
        ssn: &'static str,
    }
    let topic = Topic::new(avro(record("R", json!({"ssn": "string"}))));
    let mut later = record("R", json!({"added": "string", "ssn!": "string"}));
    later["fields"][0]["default"] = json!("usual");
    topic.registry.add(SUBJECT, avro(later).with_rule(encrypt())).unwrap();
    let record = topic.serializer.serialize_blocking(&Earlier { ssn: SSN }).unwrap();
    assert!(!shows(&record, SSN));
    assert_eq!(topic.read(&record).unwrap(), json!({"added": "usual", "ssn": SSN}));
}

#[test]
fn the_default_of_a_tagged_field_that_the_writer_lacked_is_not_decrypted() {
    let topic = Topic::new(avro(record("R", json!({"ssn!": "string"}))).with_rule(encrypt()));
    let old = topic.write(&json!({"ssn": SSN})).unwrap();
    let mut later = record("R", json!({"added!": "string", "ssn!": "string"}));
    later["fields"][0]["default"] = json!("usual");
    topic.registry.add(SUBJECT, avro(later)).unwrap();
    let reader = topic.deserializer.with_selection(Selection::Version(2));
    let value = crate::support::read_json(&reader, &old).unwrap();
    assert_eq!(value, json!({"added": "usual", "ssn": SSN}));
}

#[test]
fn a_transform_keeps_the_oneof_member_the_unset_fields_and_the_map_keys() {
    let contract = proto3(
        "message R {
          oneof contact { string email = 1 [PII]; string phone = 2 [PII]; }
          optional string nickname = 3 [PII]; Inner inner = 4; map<string, string> notes = 5 [PII];
        }
        message Inner { string text = 1 [PII]; }",
    );
    let topic = Topic::new(contract.with_rule(shout()));
    let back = topic.round_trip(&json!({"email": "a", "notes": {"key": "b"}})).unwrap();
    assert_eq!(back, json!({"email": "a!", "notes": {"key": "b!"}}));
}

#[test]
fn an_empty_proto3_string_is_encrypted_as_other_clients_expect() {
    let topic = Topic::new(proto3("message R { string ssn = 1 [PII]; }").with_rule(encrypt()));
    let record = topic.write(&json!({})).unwrap();
    assert_eq!(payload(&record)[..3], [0, 0x0a, 40]);
    assert_eq!(topic.read(&record).unwrap(), json!({}));
}

#[test]
fn a_rule_on_another_field_leaves_a_union_as_it_would_be_without_one() {
    let color = json!({"type": "enum", "name": "Color", "symbols": ["RED"]});
    let contract = avro(record("R", json!({"either": [color, "string"], "text!": "string"})));
    let (bare, ruled) = (Topic::new(contract.clone()), Topic::new(contract.with_rule(shout())));
    for either in ["RED", "mauve"] {
        let expected = bare.write(&json!({"either": either, "text": "a!"})).unwrap();
        assert_eq!(ruled.write(&json!({"either": either, "text": "a"})).unwrap(), expected);
    }
}

#[test]
fn a_decimal_in_bytes_is_encrypted_as_bytes_and_one_in_a_fixed_is_refused() {
    let mut decimal =
        json!({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2});
    let topic = Topic::new(avro(record("R", json!({"pay!": decimal}))).with_rule(encrypt()));
    let written = topic.write(&json!({"pay": "-1234.50"})).unwrap();
    // A length, then the nonce, three bytes of digits and the tag.
    assert_eq!(payload(&written).len(), 1 + 12 + 3 + 16);
    assert_eq!(topic.read(&written).unwrap(), json!({"pay": "-1234.50"}));

    (decimal["type"], decimal["name"], decimal["size"]) = (json!("fixed"), json!("Pay"), json!(4));
    let error =
        assert_refused(avro(record("R", json!({"pay!": decimal}))), json!({"pay": "1.00"}), "pay");
    assert!(error.message().contains("fixed"));
}
