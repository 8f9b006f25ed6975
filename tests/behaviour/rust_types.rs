//! A Rust type that does not match the contract is the program's fault, and says where.

use std::collections::HashMap;

use chrono::{DateTime, Utc, serde as ts};
use kafka_contracts::{Contract, Error, ErrorKind};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};

use crate::support::{
    SUBJECT, Topic, people, person,
    protobuf::proto3,
    schemas::{avro, json_schema, object, record},
};

fn read<T: DeserializeOwned>(topic: &Topic, value: &Json) -> Result<T, Error> {
    topic.deserializer.deserialize_blocking(&topic.write(value).unwrap()).map(Option::unwrap)
}

#[track_caller]
fn assert_mismatch<T>(result: Result<T, Error>, path: &str, says: &str) {
    let error = result.err().expect("the type must be refused");
    assert_eq!(error.kind(), ErrorKind::TypeMismatch, "{error}");
    assert!(error.path().unwrap().ends_with(path) && error.message().contains(says), "{error}");
}

#[derive(Deserialize)]
#[allow(dead_code)]
struct Misspelt {
    ntoe: Option<String>,
}

#[test]
#[allow(dead_code)]
fn a_misspelt_or_mistyped_field_is_named_in_every_format() {
    #[derive(Deserialize)]
    struct Required {
        ntoe: String,
    }
    #[derive(Deserialize)]
    struct Flattened {
        #[serde(flatten)]
        inner: Required,
    }
    #[derive(Deserialize)]
    struct Mistyped {
        note: i64,
    }
    for topic in people().map(Topic::new) {
        for _ in 0..2 {
            assert_mismatch(read::<Misspelt>(&topic, &person()), "ntoe", "did you mean `note`");
        }
        assert_mismatch(read::<Required>(&topic, &person()), "ntoe", "did you mean `note`");
        assert_mismatch(read::<Flattened>(&topic, &person()), "ntoe", "did you mean `note`");
        assert_mismatch(read::<Mistyped>(&topic, &person()), "note", "expected i64");
    }
}

#[test]
#[allow(dead_code)]
fn a_nested_struct_is_checked_before_any_record_holds_one() {
    #[derive(Deserialize)]
    struct Outer {
        next: Option<Box<Outer>>,
        lines: Vec<HashMap<String, Misspelt>>,
    }
    let line = record("Line", json!({"note": "string"}));
    let lines = json!({"type": "array", "items": {"type": "map", "values": line}});
    let topic =
        Topic::new(avro(record("Outer", json!({"next": ["null", "Outer"], "lines": lines}))));
    assert_mismatch(read::<Outer>(&topic, &json!({"next": null, "lines": []})), "ntoe", "`note`");
}

#[test]
fn a_struct_may_leave_fields_out_and_have_aliases() {
    #[derive(Deserialize)]
    struct Partial {
        #[serde(alias = "note", alias = "remark")]
        comment: String,
    }
    for topic in people().map(Topic::new) {
        assert_eq!(read::<Partial>(&topic, &person()).unwrap().comment, "hello");
    }
}

#[test]
fn an_optional_field_may_be_another_versions_or_one_that_an_open_object_allows() {
    #[derive(Deserialize)]
    struct Newer {
        id: i32,
        city: Option<String>,
    }
    let city = json!({"name": "city", "type": ["null", "string"], "default": null});
    let fields = json!([{"name": "id", "type": "int"}, city]);
    let closed = |properties| {
        json_schema(
            json!({"type": "object", "properties": properties, "additionalProperties": false}),
        )
    };
    let histories: [[Contract; 2]; 3] = [
        [
            record("R", json!({"id": "int"})),
            json!({"type": "record", "name": "R", "fields": fields}),
        ]
        .map(avro),
        ["", "string city = 2;"].map(|it| proto3(&format!("message R {{ int32 id = 1; {it} }}"))),
        [json!({"id": {}}), json!({"id": {}, "city": {}})].map(closed),
    ];
    for [old, new] in histories {
        assert_mismatch(read::<Newer>(&Topic::new(old.clone()), &json!({"id": 7})), "city", "");
        let topic = Topic::new(old);
        let record = topic.write(&json!({"id": 7})).unwrap();
        topic.registry.add(SUBJECT, new).unwrap();
        let reader =
            crate::support::builder(&topic.registry).build().unwrap().deserializer("orders");
        let value: Newer = reader.deserialize_blocking(&record).unwrap().unwrap();
        assert_eq!((value.id, value.city), (7, None));
    }
    let open = Topic::new(json_schema(object(json!({"id": {"type": "integer"}}))));
    assert_eq!(
        read::<Newer>(&open, &json!({"id": 7, "city": "Lyon"})).unwrap().city.unwrap(),
        "Lyon"
    );
}

#[test]
#[allow(dead_code)]
fn a_value_that_only_some_records_have_is_the_records_fault() {
    #[derive(Debug, Deserialize)]
    struct Narrow {
        n: u8,
    }
    let union = Topic::new(avro(record("R", json!({"n": ["null", "int", "string"]}))));
    let json = Topic::new(json_schema(object(json!({"n": {"type": "number"}}))));
    for (topic, value) in [
        (&union, json!({"n": 300})),
        (&union, json!({"n": null})),
        (&union, json!({"n": "x"})),
        (&json, json!({"n": 1.5})),
        (&json, json!({})),
    ] {
        assert_eq!(
            read::<Narrow>(topic, &value).unwrap_err().kind(),
            ErrorKind::InvalidValue,
            "{value}"
        );
    }
}

#[test]
fn an_adapter_for_another_time_unit_is_refused_both_ways() {
    #[derive(Serialize, Deserialize)]
    struct Seconds {
        #[serde(with = "ts::ts_seconds")]
        at: DateTime<Utc>,
    }
    #[derive(Serialize, Deserialize)]
    enum Event {
        R {
            #[serde(with = "ts::ts_microseconds_option")]
            at: Option<DateTime<Utc>>,
        },
    }
    #[derive(Serialize, Deserialize)]
    struct Millis {
        #[serde(with = "ts::ts_milliseconds")]
        at: DateTime<Utc>,
    }
    #[derive(Serialize)]
    struct Plain {
        at: i64,
    }
    let millis = json!({"type": "long", "logicalType": "timestamp-millis"});
    let topic = Topic::new(avro(record("R", json!({"at": ["null", millis]}))));
    let (at, stored) =
        (DateTime::from_timestamp(1_700_000_000, 0).unwrap(), json!({"at": 1_700_000_000_000_i64}));
    assert_mismatch(read::<Seconds>(&topic, &stored), "at", "takes seconds");
    assert_mismatch(read::<Event>(&topic, &stored), "at", "takes microseconds");
    assert_eq!(read::<Millis>(&topic, &stored).unwrap().at, at);

    let writer = &topic.serializer;
    assert_mismatch(writer.serialize_blocking(&Seconds { at }), "at", "give seconds");
    assert_mismatch(
        writer.serialize_blocking(&Event::R { at: Some(at) }),
        "at",
        "give microseconds",
    );
    assert_eq!(topic.read(&writer.serialize_blocking(&Millis { at }).unwrap()).unwrap(), stored);
    writer.serialize_blocking(&Plain { at: 1_700_000_000 }).unwrap();
}

#[test]
fn a_struct_that_is_written_names_its_misspelt_field() {
    #[derive(Serialize)]
    struct Flat {
        ntoe: &'static str,
    }
    #[derive(Serialize)]
    enum Event {
        R { ntoe: &'static str },
    }
    let writer = Topic::new(avro(record("R", json!({"note": "string"})))).serializer;
    assert_mismatch(writer.serialize_blocking(&Flat { ntoe: "" }), "ntoe", "`note`");
    assert_mismatch(writer.serialize_blocking(&Event::R { ntoe: "" }), "ntoe", "`note`");
}
