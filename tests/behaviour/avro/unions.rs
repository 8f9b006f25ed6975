use kafka_contracts::ErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::round_trip;
use crate::support::{
    Topic,
    schemas::{avro, payload, record},
};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Cat {
    name: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Dog {
    name: String,
}

fn look_alikes() -> Json {
    json!([
        record("zoo.Cat", json!({"name": "string"})),
        record("zoo.Dog", json!({"name": "string"}))
    ])
}

#[test]
fn of_two_records_with_the_same_fields_the_named_one_is_written_and_read() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum ByName {
        Dog(Dog),
        Cat { name: String },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum ByFullName {
        #[serde(rename = "zoo.Dog")]
        Loud(Cat),
    }
    let name = || "a".to_owned();
    assert_eq!(round_trip(&look_alikes(), &ByName::Dog(Dog { name: name() })), b"\x02\x02a");
    assert_eq!(round_trip(&look_alikes(), &ByName::Cat { name: name() }), b"\0\x02a");
    assert_eq!(round_trip(&look_alikes(), &ByFullName::Loud(Cat { name: name() })), b"\x02\x02a");
    assert_eq!(round_trip(&look_alikes(), &Dog { name: name() }), b"\x02\x02a");
}

#[test]
fn variants_that_name_no_branch_stand_for_the_branches_in_order() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Amount {
        Small(i32),
        Large(i64),
        Words(String),
    }
    let schema = json!({"type": "array", "items": ["null", "int", "long", "string"]});
    let all =
        vec![None, Some(Amount::Small(1)), Some(Amount::Large(1)), Some(Amount::Words("a".into()))];
    assert_eq!(round_trip(&schema, &all), b"\x08\0\x02\x02\x04\x02\x06\x02a\0");
}

#[test]
fn a_variant_called_null_is_the_null_branch() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Cell {
        Null,
        String(String),
        Long(i64),
    }
    let schema = json!({"type": "array", "items": ["null", "long", "string"]});
    let all = vec![Cell::Null, Cell::String("a".into()), Cell::Long(1)];
    assert_eq!(round_trip(&schema, &all), b"\x06\0\x04\x02a\x02\x02\0");
}

#[test]
fn an_enum_s_symbol_called_null_is_that_symbol() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum State {
        Null,
    }
    let state = json!({"type": "enum", "name": "State", "symbols": ["Null"]});
    let schema = json!({"type": "array", "items": ["null", state]});
    assert_eq!(round_trip(&schema, &vec![Some(State::Null), None]), [4, 2, 0, 0, 0]);
}

#[test]
fn an_untagged_enum_takes_the_branch_that_its_value_suits() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Any {
        Whole(i64),
        Fraction(f64),
        Text(String),
    }
    let schema = json!(["float", "double", "string", "int", "long"]);
    let values = [
        (Any::Fraction(0.5), 1),
        (Any::Text("a".into()), 2),
        (Any::Whole(1), 3),
        (Any::Whole(1 << 40), 4),
    ];
    for (value, branch) in values {
        assert_eq!(round_trip(&schema, &value)[0], 2 * branch);
    }
}

#[test]
fn plain_json_takes_the_first_branch_that_loses_nothing() {
    let topic = Topic::new(avro(json!(["float", "int", "long", "double"])));
    for (value, branch) in
        [(json!(0.5), 0), (json!(16_777_217), 1), (json!(i64::MAX), 2), (json!(0.123456789), 3)]
    {
        let record = topic.write(&value).unwrap();
        assert_eq!((payload(&record)[0], topic.read(&record).unwrap()), (2 * branch, value));
    }
}

#[test]
fn a_string_is_never_read_as_a_unit_variant_of_another_name() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Color {
        Red,
        Green,
    }
    let schema = json!([{"type": "enum", "name": "Known", "symbols": ["Red", "Green"]}, "string"]);
    assert_eq!(round_trip(&schema, &Color::Green), [0, 2]);
    let topic = Topic::new(avro(schema));
    let mauve = topic.write(&json!("mauve")).unwrap();
    let error = topic.deserializer.deserialize_blocking::<Color>(&mauve).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidValue);
}

#[test]
fn a_named_record_that_does_not_fit_is_not_traded_for_another() {
    let schema =
        json!([record("Cat", json!({"name": "string"})), record("Dog", json!({"name": "int"}))]);
    let error = Topic::new(avro(schema)).serializer.serialize_blocking(&Dog { name: "a".into() });
    assert_eq!(error.unwrap_err().path(), Some("name"));
}

#[test]
fn none_is_a_tombstone_even_where_the_schema_has_a_null_branch() {
    let topic = Topic::new(avro(json!(["null", record("Cat", json!({"name": "string"}))])));
    assert_eq!(topic.serializer.serialize_blocking(&None::<Cat>).unwrap().bytes(), None);
    let cat = topic.serializer.serialize_blocking(&Some(Cat { name: "a".into() })).unwrap();
    assert_eq!(payload(&cat), b"\x02\x02a");
}
