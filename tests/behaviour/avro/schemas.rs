//! References, and resolution from the writer's schema to the reader's.

use kafka_contracts::{ErrorKind, Reference, Result, Selection, registry::EmbeddedRegistry};
use serde_json::{Value as Json, json};

use crate::support::{
    self, SUBJECT, TOPIC, Topic, encrypt, read_json,
    schemas::{avro, record},
    shows,
};

fn resolved(writer: Json, reader: Json, value: Json) -> Result<Json> {
    let topic = Topic::new(avro(writer));
    read_json(&topic.deserializer.clone().with_schema(avro(reader)), &topic.write(&value)?)
}

#[test]
fn a_type_that_two_references_share_is_defined_once_and_keeps_its_tags() {
    let registry = EmbeddedRegistry::new();
    registry.add("d", avro(record("x.D", json!({"ssn!": "string"})))).unwrap();
    for name in ["B", "C"] {
        let user = avro(record(&format!("x.{name}"), json!({"d": "D"})));
        registry.add(name, user.with_reference(Reference::new("x.D", "d", 1))).unwrap();
    }
    let root = avro(record("A", json!({"b": "x.B", "c": ["null", "x.C"]})))
        .with_reference(Reference::new("x.B", "B", 1))
        .with_reference(Reference::new("x.C", "C", 1));
    registry.add(SUBJECT, root.with_rule(encrypt())).unwrap();
    let contracts = support::builder(&registry).build().unwrap();
    let value = json!({"b": {"d": {"ssn": "SECRET"}}, "c": {"d": {"ssn": "SECRET"}}});
    let record = contracts.serializer(TOPIC).serialize_blocking(&value).unwrap();
    assert!(!shows(&record, "SECRET"));
    assert_eq!(read_json(&contracts.deserializer(TOPIC), &record).unwrap(), value);
}

#[test]
fn a_top_level_union_may_hold_a_record_that_uses_a_type_twice() {
    let outer = record("Outer", json!({"a": record("Inner", json!({"n": "int"})), "b": "Inner"}));
    let value = json!({"a": {"n": 1}, "b": {"n": 2}});
    assert_eq!(Topic::new(avro(json!(["string", outer]))).round_trip(&value).unwrap(), value);
}

#[test]
fn fields_resolve_by_name_then_alias_then_default() {
    let writer = record(
        "R",
        json!({"dropped": {"type": "map", "values": ["null", "R"]}, "old": "int", "kept": "string"}),
    );
    let reader = json!({"type": "record", "name": "R", "fields": [
        {"name": "kept", "type": "bytes"},
        {"name": "new", "type": ["null", "double"], "aliases": ["old"]},
        {"name": "raw", "type": "bytes", "default": "\u{ff}"},
        {"name": "inner", "type": record("Inner", json!({"n": "long"})), "default": {"n": 1}},
    ]});
    let value =
        json!({"dropped": {"a": {"dropped": {}, "old": 0, "kept": ""}}, "old": 3, "kept": "a"});
    let expected = json!({"kept": "YQ==", "new": 3.0, "raw": "/w==", "inner": {"n": 1}});
    assert_eq!(resolved(writer, reader, value).unwrap(), expected);
}

#[test]
fn a_symbol_or_branch_that_the_reader_lacks_fails_only_the_records_that_have_it() {
    let symbols = |symbols: Json| json!({"type": "enum", "name": "E", "symbols": symbols});
    let (writer, mut reader) = (symbols(json!(["A", "B"])), symbols(json!(["C", "B"])));
    assert_eq!(resolved(writer.clone(), reader.clone(), json!("B")).unwrap(), "B");
    assert!(resolved(writer.clone(), reader.clone(), json!("A")).is_err());
    reader["default"] = json!("C");
    assert_eq!(resolved(writer, reader, json!("A")).unwrap(), "C");

    assert_eq!(resolved(json!(["int", "string"]), json!("long"), json!(1)).unwrap(), 1);
    assert!(resolved(json!(["int", "string"]), json!("long"), json!("a")).is_err());
}

#[test]
fn what_would_change_a_value_is_refused_with_its_place() {
    let time = |name: &str| json!({"type": "long", "logicalType": name});
    for (written, wanted) in
        [(json!("long"), json!("int")), (time("timestamp-millis"), time("timestamp-micros"))]
    {
        let [writer, reader] = [written, wanted].map(|kind| record("R", json!({"a": kind})));
        let error = resolved(writer, reader, json!({"a": 1})).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::InvalidValue, Some("a")));
    }
    let error = resolved(record("R", json!({})), record("R", json!({"a": "int"})), json!({}));
    assert!(error.unwrap_err().message().contains("`a`"));
}

#[test]
fn a_long_is_not_narrowed_on_its_way_to_the_latest_version() {
    let topic = Topic::new(avro(record("R", json!({"at": "long", "old": "int"}))));
    let written = topic.write(&json!({"at": 1_766_640_000_000i64, "old": 1})).unwrap();
    topic.registry.add(SUBJECT, avro(record("R", json!({"at": "long"})))).unwrap();
    let contracts = support::builder(&topic.registry).build().unwrap();
    let reader = contracts.deserializer(TOPIC).with_selection(Selection::Latest);
    assert_eq!(read_json(&reader, &written).unwrap(), json!({"at": 1_766_640_000_000i64}));
}
