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
