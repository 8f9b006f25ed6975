use kafka_contracts::{Contract, ErrorKind, Format, Protobuf, Reference};
use serde_json::json;

use super::assert_refused_by;
use crate::support::{
    Topic, condition, encrypt, people, person,
    protobuf::proto3,
    schemas::{avro, framed, json_schema, on_both_paths, record},
    stored::{Unchecked, write_under},
};

#[test]
fn a_record_may_have_32_mib_and_not_a_byte_more() {
    // Five bytes of framing, and four of length.
    let text = "a".repeat((32 << 20) - 9);
    let topic = Topic::new(avro(json!("string")));
    let mut bytes = topic.serializer.serialize_blocking(&text).unwrap().into_bytes().unwrap();
    assert!(topic.deserializer.deserialize_blocking::<&str>(&bytes).unwrap() == Some(&text));
    bytes.push(0);
    assert_refused_by(
        "limits.record.bytes",
        topic.deserializer.deserialize_blocking::<&str>(&bytes),
    );
    assert_refused_by("limits.record.bytes", topic.serializer.serialize_blocking(&(text + "a")));
}

#[test]
fn the_size_that_counts_is_the_one_on_the_wire() {
    for contract in people().into_iter().flat_map(|it| [it.clone(), it.with_rule(encrypt())]) {
        let size = Topic::new(contract.clone()).write(&person()).unwrap().bytes().unwrap().len();
        let with = |size: usize| {
            Topic::with(contract.clone(), |it| it.property("limits.record.bytes", size.to_string()))
        };
        assert_eq!(with(size).round_trip(&person()).unwrap(), person());
        assert_refused_by("limits.record.bytes", with(size - 1).write(&person()));
    }
    let small = Topic::with(proto3("message R { string a = 1; }"), |it| {
        it.property("limits.record.bytes", "10")
    });
    small.serializer.serialize_blocking(&Protobuf(&"ab".to_owned())).unwrap();
    assert_refused_by(
        "limits.record.bytes",
        small.serializer.serialize_blocking(&Protobuf(&"abc".to_owned())),
    );
}

#[test]
fn the_values_of_a_record_are_counted_in_both_directions() {
    let list = json!({"type": "array", "items": "int"});
    for contract in [
        avro(record("R", json!({"n": list}))),
        proto3("message R { repeated int32 n = 1; }"),
        json_schema(json!({})),
    ] {
        let topic = Topic::with(contract.clone(), |it| it.property("limits.record.values", "1000"));
        let [few, many] = [300, 1_001].map(|count| json!({"n": vec![1; count]}));
        assert_eq!(topic.round_trip(&few).unwrap(), few);
        assert_refused_by("limits.record.values", topic.write(&many));
        assert_refused_by(
            "limits.record.values",
            topic.read(&Topic::new(contract).write(&many).unwrap()),
        );
    }
}

#[test]
fn a_short_record_that_declares_gigabytes_allocates_next_to_nothing() {
    const HUGE: &[u8] = &[0xfe, 0xff, 0xff, 0xff, 0x0f];
    let array = |items| avro(json!({"type": "array", "items": items}));
    for (contract, lead, kind) in [
        (array(json!("int")), &[][..], ErrorKind::Malformed),
        (array(json!("null")), &[], ErrorKind::Limit),
        (array(record("Empty", json!({}))), &[], ErrorKind::Limit),
        (avro(json!({"type": "map", "values": "null"})), &[], ErrorKind::Malformed),
        (avro(json!("string")), &[], ErrorKind::Malformed),
        (proto3("message R { repeated int32 n = 1; }"), &[0, 0x0a], ErrorKind::Malformed),
    ] {
        for topic in on_both_paths(&contract) {
            let record = framed(&[lead, HUGE, &[2, 2]].concat());
            let read = || {
                topic
                    .deserializer
                    .deserialize_blocking::<serde_json::Value>(&record)
                    .unwrap_err()
                    .kind()
            };
            assert_eq!(read(), kind, "{}", contract.schema);
            let used = allocation_counter::measure(|| assert_eq!(read(), kind));
            assert!(used.bytes_total < 10_000, "{used:?}");
        }
    }
}

#[test]
fn a_schema_may_have_4_mib_and_not_a_byte_more() {
    for contract in people() {
        let padding = " ".repeat((4 << 20) - contract.schema.len());
        let padded = |more: &str| {
            Contract::new(contract.format, [&contract.schema, &*padding, more].concat())
        };
        write_under(padded(""), &person()).unwrap();
        assert_refused_by("limits.schema.bytes", write_under(padded(" "), &person()));
    }
}

#[test]
fn a_chain_may_have_64_references_and_not_one_more() {
    for format in [Format::Avro, Format::Protobuf, Format::Json] {
        let link = |at: usize, length: usize| {
            let (next, is_last) = (format!("L{}", at + 1), at == length);
            let contract = match (format, is_last) {
                (Format::Avro, true) => avro(record(&format!("L{at}"), json!({}))),
                (Format::Avro, false) => {
                    avro(record(&format!("L{at}"), json!({"next": ["null", next]})))
                }
                (Format::Protobuf, true) => proto3(&format!("message L{at} {{}}")),
                (Format::Protobuf, false) => {
                    proto3(&format!("import '{next}'; message L{at} {{ {next} next = 1; }}"))
                }
                (_, true) => json_schema(json!({})),
                (_, false) => json_schema(json!({"$ref": next})),
            };
            if is_last {
                contract
            } else {
                contract.with_reference(Reference::new(&next, &*next, 1))
            }
        };
        let write = |length| {
            let add = |registry: Unchecked, at| registry.with(&format!("L{at}"), link(at, length));
            (1..=length).fold(Unchecked::new(link(0, length)), add).write(&json!({"next": null}))
        };
        write(64).unwrap();
        assert_refused_by("limits.reference.depth", write(65));
    }
}

#[test]
fn an_expression_has_a_budget() {
    let contract = avro(record("R", json!({"n": {"type": "array", "items": "int"}})));
    let contract =
        contract.with_rule(condition("pairs", "message.n.all(a, message.n.all(b, a == b))"));
    let topic = Topic::with(contract, |it| it.property("limits.expression.cost", "10000"));
    topic.write(&json!({"n": vec![1; 10]})).unwrap();
    assert_refused_by("limits.expression.cost", topic.write(&json!({"n": vec![1; 200]})));
}
