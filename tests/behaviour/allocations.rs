//! What a warm record asks of the allocator.

use allocation_counter::measure;
use kafka_contracts::{Format, Protobuf, Rule, RuleMode};
use serde::{Deserialize, Serialize};

use crate::support::{SSN, Topic, condition, encrypt, people};

#[derive(Clone, PartialEq, Serialize, Deserialize, prost::Message)]
struct Person {
    #[prost(int32, tag = "1")]
    id: i32,
    #[prost(string, tag = "2")]
    ssn: String,
    #[prost(string, tag = "3")]
    note: String,
}

#[test]
fn a_write_allocates_nothing_and_a_read_only_what_its_type_owns() {
    let mark = Rule::transform("mark", "CEL_FIELD", RuleMode::Write)
        .with_expr("name == 'note' ; value + '!'");
    let rules =
        [condition("check", "message.id > 0 && message.ssn.matches('^[0-9-]+$')"), mark, encrypt()];
    let person = Person { id: 7, ssn: SSN.into(), note: "hello".into() };
    for contract in people() {
        let is_protobuf = contract.format == Format::Protobuf;
        for rules in [&rules[..], &[]] {
            let topic = Topic::new(
                rules.iter().cloned().fold(contract.clone(), |it, rule| it.with_rule(rule)),
            );
            let mut record = Vec::new();
            let mut round_trip = || {
                record.clear();
                let write = measure(|| {
                    let written = match is_protobuf {
                        true => topic
                            .serializer
                            .serialize_into_blocking(&Protobuf(&person), &mut record),
                        false => topic.serializer.serialize_into_blocking(&person, &mut record),
                    };
                    written.unwrap();
                });
                let read = measure(|| {
                    let back = match is_protobuf {
                        true => topic
                            .deserializer
                            .deserialize_blocking(&record)
                            .map(|it| it.map(|Protobuf(it)| it)),
                        false => topic.deserializer.deserialize_blocking::<Person>(&record),
                    };
                    assert_eq!(back.unwrap().unwrap().ssn, SSN);
                });
                (write.count_total, read.count_total)
            };
            round_trip();
            round_trip();
            assert_eq!(round_trip(), (0, 2), "{}", contract.format);
        }
    }
}

#[test]
fn a_thread_gives_back_the_memory_of_a_large_record() {
    let [avro, ..] = people();
    let topic = Topic::new(avro.with_rule(encrypt()));
    let write = |size: usize| {
        let person = Person { id: 7, ssn: "x".repeat(size), note: String::new() };
        topic.serializer.serialize_blocking(&person).unwrap();
    };
    write(10);
    let held = measure(|| {
        write(1 << 20);
        (0..20).for_each(|_| write(10));
    });
    assert!(held.bytes_max > 1 << 20 && held.bytes_current < 1 << 12, "{held:?}");
}
