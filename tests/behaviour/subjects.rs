//! How a topic's records find their subject.

use kafka_contracts::{
    Contract, ErrorKind, Format, FromProtobuf, PlainJson, Protobuf, RecordPart, Reference, Result,
    SubjectStrategy, registry::EmbeddedRegistry,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{
    self, SSN, SUBJECT, TOPIC, Topic, encrypt, people, person,
    protobuf::proto3,
    read_json,
    schemas::{avro, json_schema, object, record, secret},
    shows,
};

#[test]
fn each_strategy_finds_its_subject_on_both_sides() {
    for contract in people() {
        let name = if contract.format == Format::Json { "Person" } else { "test.Person" };
        for (strategy, class, subject) in [
            (SubjectStrategy::Topic, "TopicNameStrategy", SUBJECT.to_owned()),
            (SubjectStrategy::Record, "RecordNameStrategy", name.to_owned()),
            (SubjectStrategy::TopicRecord, "TopicRecordNameStrategy", format!("orders-{name}")),
            (SubjectStrategy::Associated, "AssociatedNameStrategy", "linked".to_owned()),
        ] {
            let registry = EmbeddedRegistry::new();
            registry.add("linked", contract.clone().with_rule(encrypt())).unwrap();
            registry.add(&*subject, contract.clone().with_rule(encrypt())).unwrap();
            registry.associate(TOPIC, RecordPart::Value, "linked").unwrap();
            let class = format!("io.confluent.kafka.serializers.subject.{class}");
            let reader = support::builder(&registry).property("value.subject.name.strategy", class);
            let writer = support::builder(&registry).build().unwrap().serializer(TOPIC);
            let writer = writer.with_subject_strategy(strategy).with_record_name(name);

            // The key belongs to the subject, so only a reader that finds the same one decrypts.
            let record = writer.serialize_blocking(&person()).unwrap();
            let reader = reader.build().unwrap().deserializer(TOPIC);
            assert_eq!(
                (shows(&record, SSN), read_json(&reader, &record).unwrap()),
                (false, person())
            );
            let other = reader.with_subject_strategy(SubjectStrategy::Fixed("other".into()));
            assert!(read_json(&other, &record).is_err());
        }
    }
}

#[test]
fn a_record_based_strategy_takes_the_name_from_the_program_s_schema_or_asks_for_one() {
    let [contract, ..] = people();
    let topic = Topic::new(contract.clone());
    topic.registry.add("test.Person", contract.clone().with_rule(encrypt())).unwrap();
    let nameless = topic.serializer.with_subject_strategy(SubjectStrategy::Record);
    assert!(
        nameless.serialize_blocking(&person()).unwrap_err().message().contains("with_record_name")
    );
    assert!(!shows(&nameless.with_schema(contract).serialize_blocking(&person()).unwrap(), SSN));
}

#[test]
fn a_topic_without_an_association_falls_back_as_configured() {
    let [contract, ..] = people();
    let with = |fallback| {
        Topic::with(contract.clone(), |it| {
            it.property("subject.name.strategy.fallback.type", fallback)
        })
    };
    assert_eq!(with("TOPIC").round_trip(&person()).unwrap(), person());
    assert!(
        with("none").write(&person()).unwrap_err().message().contains("no subject is associated")
    );
}

#[test]
fn keys_have_a_subject_of_their_own() {
    let topic = Topic::new(avro(json!("int")));
    topic.registry.add("orders-key", avro(json!("string"))).unwrap();
    let key = topic.serializer.for_keys().serialize_blocking("a").unwrap();
    assert_eq!(key.bytes().unwrap(), b"\0\0\0\0\x02\x02a");
    assert_eq!(topic.deserializer.for_keys().deserialize_blocking(&key).unwrap(), Some("a"));
}

#[test]
fn one_id_means_another_contract_in_each_context_and_references_stay_in_theirs() {
    let registry = EmbeddedRegistry::new();
    for (context, kind) in [("", "int"), (":.eu:", "string")] {
        registry.add(format!("{context}part"), avro(record("Part", json!({"n": kind})))).unwrap();
        let root = avro(record("R", json!({"part": "Part"})))
            .with_reference(Reference::new("Part", "part", 1));
        registry.add(format!("{context}{SUBJECT}"), root).unwrap();
    }
    let contracts = support::builder(&registry).build().unwrap();
    let european = support::builder(&registry).property("context.name", ".eu").build().unwrap();
    let (number, text) = (json!({"part": {"n": 1}}), json!({"part": {"n": "a"}}));
    let here = contracts.serializer(TOPIC).serialize_blocking(&number).unwrap();
    let there = european.serializer(TOPIC).serialize_blocking(&text).unwrap();
    assert_eq!(here.bytes().unwrap()[..5], there.bytes().unwrap()[..5]);
    assert_eq!(read_json(&contracts.deserializer(TOPIC), &here).unwrap(), number);
    for strategy in [SubjectStrategy::Topic, SubjectStrategy::Record] {
        let reader =
            contracts.deserializer(TOPIC).with_context("eu").with_subject_strategy(strategy);
        assert_eq!(read_json(&reader, &there).unwrap(), text);
    }
    let error = contracts.serializer(TOPIC).with_context("a:b").serialize_blocking(&number);
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn one_reader_takes_several_event_types_of_any_format_into_an_enum() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Event {
        Opened { ssn: String },
        Changed { ssn: String },
        Closed { ssn: String },
    }
    let mut closed = object(json!({"ssn": secret()}));
    closed["title"] = json!("Closed");
    let kinds: [(_, Contract, _); 3] = [
        (
            "test.Opened",
            avro(record("test.Opened", json!({"ssn!": "string"}))),
            Event::Opened { ssn: SSN.into() },
        ),
        (
            "test.Changed",
            proto3("message Changed { string ssn = 1 [PII]; }"),
            Event::Changed { ssn: SSN.into() },
        ),
        ("Closed", json_schema(closed), Event::Closed { ssn: SSN.into() }),
    ];
    let registry = EmbeddedRegistry::new();
    let client =
        support::builder(&registry).property("value.subject.name.strategy", "topic_record");
    let contracts = client.build().unwrap();
    let reader = contracts.deserializer(TOPIC);
    for (name, contract, event) in kinds {
        registry.add(format!("orders-{name}"), contract.with_rule(encrypt())).unwrap();
        let record =
            contracts.serializer(TOPIC).with_record_name(name).serialize_blocking(&event).unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(reader.deserialize_blocking(&record).unwrap(), Some(event));
    }
}

#[test]
fn the_messages_of_one_protobuf_file_are_read_into_an_enum() {
    #[derive(Debug, PartialEq)]
    enum Event {
        Opened(String),
        Closed(u32),
    }
    impl FromProtobuf for Event {
        fn from_protobuf(full_name: &str, payload: &[u8]) -> Result<Self> {
            match full_name {
                "test.Opened" => FromProtobuf::from_protobuf(full_name, payload).map(Self::Opened),
                _ => FromProtobuf::from_protobuf(full_name, payload).map(Self::Closed),
            }
        }
    }
    let contract =
        proto3("message Opened { string ssn = 1 [PII]; } message Closed { uint32 code = 1; }");
    let topic = Topic::new(contract.with_rule(encrypt()));
    let events = [
        ("Opened", r#"{"ssn": "a"}"#, Event::Opened("a".into())),
        ("Closed", r#"{"code": 3}"#, Event::Closed(3)),
    ];
    for (name, text, event) in events {
        let record = topic
            .serializer
            .clone()
            .with_record_name(name)
            .serialize_blocking(&PlainJson(text))
            .unwrap();
        let Protobuf::<Event>(read) =
            topic.deserializer.deserialize_blocking(&record).unwrap().unwrap();
        assert_eq!(read, event);
    }
}
