use kafka_contracts::{Contract, ErrorKind, Format, PlainJson, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::assert_refused_by;
use crate::support::{
    SSN, Topic, condition, encrypt,
    protobuf::proto3,
    schemas::{avro, framed, json_schema, object, on_both_paths, record, secret},
    shows,
    stored::write_under,
};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Link {
    ssn: String,
    next: Option<Box<Link>>,
}

fn links(count: usize) -> Link {
    let link = |next| Link { ssn: SSN.into(), next };
    (1..count).fold(link(None), |next, _| link(Some(Box::new(next))))
}

fn linked_lists() -> [Contract; 3] {
    [
        avro(record("Link", json!({"ssn!": "string", "next": ["null", "Link"]}))),
        proto3("message Link { string ssn = 1 [PII]; Link next = 2; }"),
        json_schema(object(
            json!({"ssn": secret(), "next": {"oneOf": [{"type": "null"}, {"$ref": "#"}]}}),
        )),
    ]
}

/// The stack that Rust and Tokio give a thread.
fn on_a_usual_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_record_may_nest_128_levels_and_not_one_more() {
    on_a_usual_stack(|| {
        for bare in linked_lists() {
            let ruled = bare
                .clone()
                .with_rule(condition("same", "message == message"))
                .with_rule(encrypt());
            for (contract, is_clear) in [(&bare, true), (&ruled, false)] {
                for Topic { serializer, deserializer, .. } in on_both_paths(contract) {
                    let record = serializer.serialize_blocking(&links(128)).unwrap();
                    assert_eq!(shows(&record, SSN), is_clear);
                    let text: PlainJson =
                        deserializer.deserialize_blocking(&record).unwrap().unwrap();
                    let record = serializer.serialize_blocking(&text).unwrap();
                    let value: Value = deserializer.deserialize_blocking(&record).unwrap().unwrap();
                    let record = serializer.serialize_blocking(&value).unwrap();
                    assert_eq!(
                        deserializer.deserialize_blocking(&record).unwrap(),
                        Some(links(128))
                    );
                    assert_refused_by("limits.depth", serializer.serialize_blocking(&links(129)));
                }
            }
            let deeper = Topic::with(bare.clone(), |it| it.property("limits.depth", "129"));
            let record = deeper.serializer.serialize_blocking(&links(129)).unwrap();
            for topic in on_both_paths(&bare) {
                assert_refused_by(
                    "limits.depth",
                    topic.deserializer.deserialize_blocking::<Link>(&record),
                );
            }
        }
    });
}

#[test]
fn bytes_that_only_nest_are_refused() {
    on_a_usual_stack(|| {
        let [in_avro, in_protobuf, in_json] = linked_lists();
        let groups = [vec![0], vec![0x1b; 1 << 20]].concat();
        for (contract, bytes) in [
            (in_avro, [0, 2].repeat(1 << 20)),
            (in_protobuf, groups),
            (in_json, vec![b'['; 1 << 20]),
        ] {
            for topic in on_both_paths(&contract) {
                let error =
                    topic.deserializer.deserialize_blocking::<Json>(&framed(&bytes)).unwrap_err();
                assert!(error.message().contains("nest"), "{error}");
            }
        }
    });
}

#[test]
fn a_schema_may_nest_as_deep_as_a_record_and_not_without_end() {
    on_a_usual_stack(|| {
        for (format, open, middle, close) in [
            (
                Format::Avro,
                r#"{"type": "record", "name": "R#", "fields": [{"name": "a", "default": null, "type": ["null", "#,
                r#""int""#,
                "]}]}",
            ),
            (Format::Protobuf, "message M# {", "", "}"),
            (Format::Json, r#"{"properties": {"a": "#, "true", "}}"),
        ] {
            let write = |levels: usize| {
                let opening: String =
                    (0..levels).map(|at| open.replace('#', &at.to_string())).collect();
                write_under(
                    Contract::new(format, opening + middle + &close.repeat(levels)),
                    &json!({}),
                )
            };
            // As with `protoc`, message declarations stop at 31 levels.
            write(if format == Format::Protobuf { 31 } else { 128 }).unwrap();
            assert_refused_by("limits.depth", write(20_000));
        }
    });
}

#[test]
fn a_long_chain_of_subschemas_at_every_level_does_not_overflow_the_stack() {
    on_a_usual_stack(|| {
        let mut definitions =
            json!({"d30": object(json!({"ssn": secret(), "next": {"$ref": "#"}}))});
        for at in 0..30 {
            let next = json!({"$ref": format!("#/definitions/d{}", at + 1)});
            definitions[format!("d{at}")] = json!({"anyOf": [{"type": "null"}, next]});
        }
        let schema = json!({"$ref": "#/definitions/d0", "definitions": definitions});
        let topic = Topic::new(json_schema(schema));
        topic.serializer.serialize_blocking(&links(128)).unwrap();
        let invalid = (0..127).fold(json!({"ssn": 1}), |next, _| json!({"next": next}));
        assert_eq!(topic.write(&invalid).unwrap_err().kind(), ErrorKind::InvalidValue);
    });
}

/// Trying both branches at each of 60 levels would never end.
#[test]
fn nested_look_alike_branches_do_not_take_exponential_time() {
    let branch = |name: &str| {
        object(json!({"next": {"$ref": "#"}, "ssn": secret(), "tag": {"const": name}}))
    };
    let in_json = json_schema(json!({"oneOf": [{"type": "null"}, branch("a"), branch("b")]}));
    let second = record("B", json!({"next": ["null", "A", "B"], "tag": "string"}));
    let in_avro = avro(record("A", json!({"next": ["null", "A", second], "tag": "string"})));
    let nest = |end: Json| (0..60).fold(end, |next, _| json!({"next": next, "tag": "b"}));
    let (valid, invalid) = (nest(json!(null)), nest(json!(1)));
    for contract in [in_avro, in_json.clone()] {
        let topic = Topic::new(contract.with_rule(encrypt()));
        assert_eq!(topic.round_trip(&valid).unwrap(), valid);
        assert!(topic.write(&invalid).is_err());
    }
    let reader = Topic::new(in_json.with_rule(encrypt()));
    assert_eq!(reader.read(&framed(invalid.to_string().as_bytes())).unwrap(), invalid);
}
