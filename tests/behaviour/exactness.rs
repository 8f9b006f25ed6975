//! A value is kept as it is, or refused.

use kafka_contracts::{Contract, ErrorKind, Format, PlainJson, Rule, RuleMode, Selection};
use serde_json::json;

use crate::support::{SUBJECT, Topic, read_json};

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
fn a_transform_cannot_move_a_decimal_to_another_scale() {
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
    assert_eq!(write("{'a': message.a, 'b': message.a}").unwrap_err().rule(), Some("move"));
}

#[test]
fn text_that_is_not_quite_base64_takes_the_string_branch() {
    let topic = Topic::new(Contract::new(Format::Avro, r#"["bytes", "string"]"#));
    for text in ["ab cd", "abc", "YWJj"] {
        assert_eq!(topic.round_trip(&json!(text)).unwrap(), text);
    }
}
