//! Generated files and messages, against `prost-reflect`.

use kafka_contracts::{Protobuf, Value};
use prost::Message;
use prost_reflect::{DynamicMessage, ReflectMessage};

use super::with_a_rule;
use crate::{
    generated::{
        Dice,
        protobuf::{generate, plain},
        seeds,
    },
    support::{
        protobuf::Payload,
        schemas::{framed, on_both_paths, payload},
    },
};

/// Fields 100,000 and 100,001: a varint, and a group that holds a string.
const UNKNOWN: &[u8] = b"\x80\xea\x30\x07\x8b\xea\x30\x0a\x01a\x8c\xea\x30";

#[test]
fn each_reads_what_the_other_writes() {
    for seed in seeds(30) {
        let made = generate(Dice::new(seed));
        let contract = made.case.contract;
        let [fast, general] = on_both_paths(&contract);
        let [ruled, _] = on_both_paths(&with_a_rule(contract.clone()));
        for topic in [fast, general, ruled] {
            let serializer = topic.serializer.clone().with_record_name("made.M0");
            for message in &made.messages {
                let (expected, descriptor) = (plain(message), message.descriptor());
                let context = format!("seed {seed}: {}\n{expected}", contract.schema);
                let theirs = framed(&[&[0], &message.encode_to_vec()[..]].concat());
                assert_eq!(topic.read(&theirs).unwrap(), expected, "{context}");
                let dynamic: Value =
                    topic.deserializer.deserialize_blocking(&theirs).unwrap().unwrap();
                for ours in [
                    topic.write(&expected),
                    serializer.serialize_blocking(&dynamic),
                    serializer.serialize_blocking(&Protobuf(message)),
                ] {
                    let ours =
                        DynamicMessage::decode(descriptor.clone(), &payload(&ours.unwrap())[1..]);
                    assert_eq!(plain(&ours.unwrap()), expected, "{context}");
                }
            }
        }
    }
}

#[test]
fn both_merge_concatenated_messages_alike_and_keep_unknown_fields() {
    for seed in seeds(30) {
        let made = generate(Dice::new(seed));
        for topic in on_both_paths(&with_a_rule(made.case.contract.clone())) {
            for parts in made.messages.windows(3) {
                let [first, second, third] = [0, 1, 2].map(|at| parts[at].encode_to_vec());
                let bytes = [&first[..], UNKNOWN, &second, &third].concat();
                let decode =
                    |bytes: &[u8]| DynamicMessage::decode(parts[0].descriptor(), bytes).unwrap();
                let (expected, record) = (decode(&bytes), framed(&[&[0], &bytes[..]].concat()));
                let context = format!("seed {seed}: {}", made.case.contract.schema);
                let Protobuf(Payload(name, ours)) =
                    topic.deserializer.deserialize_blocking(&record).unwrap().unwrap();
                assert_eq!(
                    (&*name, plain(&decode(&ours))),
                    ("made.M0", plain(&expected)),
                    "{context}"
                );
                assert!(decode(&ours).unknown_fields().eq(expected.unknown_fields()), "{context}");
                assert_eq!(topic.read(&record).unwrap(), plain(&expected), "{context}");
            }
        }
    }
}

#[test]
fn well_known_types_are_written_as_prost_reflect_writes_them() {
    use prost::Message;
    let imports = ["any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers"];
    let imports = imports.map(|name| format!("import 'google/protobuf/{name}.proto';")).concat();
    let types =
        "Any Duration Empty FieldMask Struct Value ListValue Timestamp Int64Value BytesValue";
    let fields = types
        .split(' ')
        .zip(1..)
        .map(|(name, number)| format!("google.protobuf.{name} f{number} = {number};"));
    let text =
        format!("syntax = 'proto3'; {imports} message M {{ {} }}", fields.collect::<String>());
    let contract = kafka_contracts::Contract::new(kafka_contracts::Format::Protobuf, text);
    let schema = kafka_contracts_serdes::internal::schema::Schema::parse(
        &contract,
        &[],
        &Default::default(),
    );
    let descriptor = schema.unwrap().protobuf_file().unwrap().messages().next().unwrap();
    let topic = crate::support::Topic::new(contract);
    for json in [
        r#"{"f1": {"f2": "-1.5s", "@type": "example.com/M"}, "f3": {}, "f4": "a.fooBar,c", "f6": null}"#,
        r#"{"f1": {"@type": "x/google.protobuf.Duration", "value": "3s"}, "f9": 0, "f10": "-_8"}"#,
        r#"{"f5": {"a": [1.5, "b", true, null, {"c": {}}]}, "f6": "", "f7": [], "f9": "9007199254740993"}"#,
        r#"{"f8": "1969-12-31T23:59:59.25+02:00", "f6": 0, "f4": "", "f2": null}"#,
        r#"{"f8": "yesterday"}"#,
        r#"{"f2": "3"}"#,
        r#"{"f1": {"@type": "x/Unknown"}}"#,
        r#"{"f9": 1.5}"#,
    ] {
        let json: serde_json::Value = serde_json::from_str(json).unwrap();
        let expected = prost_reflect::DynamicMessage::deserialize(descriptor.clone(), &json).ok();
        let written = topic.write(&json).ok().and_then(|it| it.into_bytes());
        assert_eq!(
            written.map(|it| it[6..].to_vec()),
            expected.map(|it| it.encode_to_vec()),
            "{json}"
        );
    }
}

#[test]
fn json_that_would_read_back_as_another_value_is_refused() {
    let imports = ["any", "field_mask", "struct", "timestamp"];
    let imports = imports.map(|name| format!("import 'google/protobuf/{name}.proto';")).concat();
    let text = format!(
        "syntax = 'proto2'; {imports} message M {{
            optional google.protobuf.Any any = 1; optional google.protobuf.FieldMask mask = 2;
            optional google.protobuf.Value value = 3; optional google.protobuf.Timestamp at = 4;
            optional Size size = 5; enum Size {{ SMALL = 1; LARGE = 2; }} }}"
    );
    let contract = kafka_contracts::Contract::new(kafka_contracts::Format::Protobuf, text);
    let topic = crate::support::Topic::new(contract);
    let write = |json| topic.write(&serde_json::from_str::<serde_json::Value>(json).unwrap());
    for (json, cause) in [
        (r#"{"any": {"@type": "x/google.protobuf.Timestamp"}}"#, "needs a `value`"),
        (r#"{"mask": "foo_bar"}"#, "lowerCamelCase"),
        (r#"{"value": 9007199254740993}"#, "does not fit"),
        (r#"{"at": "2024-02-29T10:11:60Z"}"#, "leap second"),
        (r#"{"at": "2024-02-29T10:00:00.1234567891Z"}"#, "nanoseconds"),
        (r#"{"size": 9}"#, "not a value of the field's enum"),
    ] {
        let error = write(json).unwrap_err().to_string();
        assert!(error.contains(cause), "{json}: {error}");
    }
    assert_eq!(write(r#"{"size": "2"}"#).unwrap().into_bytes().unwrap()[6..], [0x28, 2]);
}
