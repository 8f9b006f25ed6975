//! A value is kept as it is, or refused.

use kafka_contracts::{Contract, ErrorKind, Format, PlainJson, Rule, RuleMode, Selection};
use serde_json::json;

use crate::support::{
    SUBJECT, Topic, read_json,
    schemas::{avro, json_schema, payload, record},
};

fn protobuf(fields: &str) -> Contract {
    Contract::new(Format::Protobuf, format!("syntax = \"proto3\"; message M {{ {fields} }}"))
}

#[test]
fn protobuf_takes_each_number_exactly_or_refuses_it() {
    let topic = Topic::new(protobuf("int64 a = 1; uint64 b = 2; float c = 3;"));
    let round_trip =
        |text: &str| topic.read(&topic.serializer.serialize_blocking(&PlainJson(text))?);
    for (text, expected) in [
        (r#"{"a": 9007199254740993.0}"#, json!({"a": "9007199254740993"})),
        (r#"{"b": 1.234567890123456789e18}"#, json!({"b": "1234567890123456789"})),
        (r#"{"c": 3.4028235e+38}"#, json!({"c": 3.4028235e+38})),
    ] {
        assert_eq!(round_trip(text).unwrap(), expected);
    }
    for text in
        [r#"{"b": 18446744073709551616}"#, r#"{"a": -9223372036854775809}"#, r#"{"a": 1.5}"#]
    {
        assert_eq!(round_trip(text).unwrap_err().kind(), ErrorKind::InvalidValue, "{text}");
    }
}

#[test]
fn a_narrower_protobuf_reader_refuses_what_it_would_cut() {
    let topic = Topic::new(protobuf("repeated int64 a = 1; int32 b = 2;"));
    let records = [json!({"a": [1], "b": 2}), json!({"a": [1, 1_i64 << 40]}), json!({"b": -1})];
    let records = records.map(|value| topic.write(&value).unwrap());
    topic.registry.add(SUBJECT, protobuf("repeated int32 a = 1; uint32 b = 2;")).unwrap();
    let reader = topic.deserializer.with_selection(Selection::Version(2));
    assert_eq!(read_json(&reader, &records[0]).unwrap(), json!({"a": [1], "b": 2}));
    assert_eq!(read_json(&reader, &records[1]).unwrap_err().path(), Some("a[1]"));
    assert_eq!(read_json(&reader, &records[2]).unwrap_err().path(), Some("b"));
}

#[test]
fn a_decimal_that_a_transform_moves_to_another_scale_stays_the_same_number() {
    let decimal = |name, scale| json!({"name": name, "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": scale}});
    let schema =
        json!({"type": "record", "name": "R", "fields": [decimal("a", 2), decimal("b", 4)]});
    let write = |expr: &str| {
        let rule = Rule::transform("move", "CEL", RuleMode::Write).with_expr(expr);
        Topic::new(Contract::new(Format::Avro, schema.to_string()).with_rule(rule))
            .round_trip(&json!({"a": "1.25", "b": "2.0000"}))
    };
    assert_eq!(
        write("{'a': message.a, 'b': message.b}").unwrap(),
        json!({"a": "1.25", "b": "2.0000"})
    );
    assert_eq!(
        write("{'a': message.b, 'b': message.a}").unwrap(),
        json!({"a": "2.00", "b": "1.2500"})
    );
}

#[test]
fn text_that_is_not_quite_base64_takes_the_string_branch() {
    let topic = Topic::new(Contract::new(Format::Avro, r#"["bytes", "string"]"#));
    for text in ["ab cd", "abc", "YWJj"] {
        assert_eq!(topic.round_trip(&json!(text)).unwrap(), text);
    }
}

#[test]
fn a_negative_zero_is_written_and_read_with_its_sign() {
    let topic = Topic::new(protobuf(
        "double a = 1; float b = 2; repeated M c = 3; map<string, float> d = 4;",
    ));
    let write = |text: &str| topic.serializer.serialize_blocking(&PlainJson(text)).unwrap();
    assert_eq!(payload(&write(r#"{"a": -0.0, "b": 0.0}"#)), [0, 9, 0, 0, 0, 0, 0, 0, 0, 0x80]);
    for text in [r#"{"b":-0.0}"#, r#"{"c":[{},{"a":-0.0}]}"#, r#"{"d":{"k":-0.0}}"#] {
        let read: Option<PlainJson> =
            topic.deserializer.deserialize_blocking(&write(text)).unwrap();
        assert_eq!(read.unwrap().0, text);
    }
}

#[test]
fn a_fraction_counts_even_where_a_double_would_lose_it() {
    let passes = |schema, text: &str| {
        Topic::new(json_schema(schema)).serializer.serialize_blocking(&PlainJson(text)).is_ok()
    };
    for text in ["0.5", "9007199254740993.5", "1.0000000000000000001", "1e-400", "150e-2"] {
        assert!(!passes(json!({"type": "integer"}), text), "{text}");
        assert!(!passes(json!({"type": ["integer", "null"]}), text), "{text}");
    }
    for text in ["1.0", "1.5e1", "100e-2", "0e-400", "-0", "1e400"] {
        assert!(passes(json!({"type": "integer"}), text), "{text}");
    }
    assert!(!passes(json!({"maximum": 1}), "1.0000000000000000001"));
    assert!(passes(json!({"exclusiveMaximum": 1}), "0.99999999999999999999"));
}

#[test]
fn a_schema_with_a_meta_schemas_id_is_still_its_own() {
    for id in [
        "http://json-schema.org/draft-06/schema",
        "http://json-schema.org/draft-07/schema",
        "https://json-schema.org/draft/2020-12/schema",
    ] {
        let topic = Topic::new(json_schema(json!({
            "$id": id, "$schema": id, "required": ["a"], "definitions": {"n": {"type": "integer"}},
            "properties": {"a": {"$ref": "#/definitions/n"}, "b": {"$ref": format!("{id}#/definitions/n")}},
        })));
        topic.write(&json!({"a": 1, "b": 2, "type": 3})).unwrap();
        for value in [json!({}), json!({"a": "x"}), json!({"a": 1, "b": "x"})] {
            assert!(topic.write(&value).is_err(), "{id}: {value}");
        }
    }
}

#[test]
fn a_union_takes_the_record_that_has_exactly_the_values_fields() {
    let fields =
        json!([{"name": "id", "type": "int"}, {"name": "cents", "type": "int", "default": 0}]);
    let refund = json!({"type": "record", "name": "Refund", "fields": fields});
    let cancel = record("Cancel", json!({"id": "int"}));
    let nested = json!([record("A", json!({"x": refund})), record("B", json!({"x": cancel}))]);
    for (union, value) in
        [(json!([refund, cancel]), json!({"id": 1})), (nested, json!({"x": {"id": 1}}))]
    {
        assert_eq!(Topic::new(avro(union)).round_trip(&value).unwrap(), value);
    }
}

#[test]
fn a_record_name_chooses_the_branch_of_a_top_level_union() {
    #[derive(serde::Serialize)]
    enum Event {
        Opened { id: i32 },
    }
    let branches = ["e.Opened", "e.Closed"].map(|name| record(name, json!({"id": "int"})));
    let serializer = Topic::new(avro(json!(branches))).serializer;
    let named = |name: &str| serializer.clone().with_record_name(name);
    for name in ["e.Closed", "Closed"] {
        assert_eq!(payload(&named(name).serialize_blocking(&json!({"id": 1})).unwrap()), [2, 2]);
        assert!(named(name).serialize_blocking(&Event::Opened { id: 1 }).is_err());
    }
    let error = named("e.Clsoed").serialize_blocking(&json!({"id": 1})).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
}

#[test]
fn a_uuid_field_takes_only_uuids_and_can_still_be_encrypted() {
    #[derive(serde::Serialize)]
    struct Row {
        id: &'static str,
    }
    let schema = record("R", json!({"id!": {"type": "string", "logicalType": "uuid"}}));
    let topic = Topic::new(avro(schema).with_rule(crate::support::encrypt()));
    for id in ["not-a-uuid", "", "123e4567e89b12d3a456426614174000"] {
        assert_eq!(topic.write(&json!({"id": id})).unwrap_err().path(), Some("id"));
        assert_eq!(
            topic.serializer.serialize_blocking(&Row { id }).unwrap_err().path(),
            Some("id")
        );
    }
    let value = json!({"id": "123e4567-e89b-12d3-a456-426614174000"});
    assert_eq!(topic.round_trip(&value).unwrap(), value);
}
