//! The calls themselves: buffers, tombstones, blocking and async callers.

use kafka_contracts::{ErrorKind, PlainJson, registry::EmbeddedRegistry};
use serde_json::json;

use crate::support::{self, SSN, SUBJECT, TOPIC, Topic, condition, encrypt, people, person, shows};

#[test]
fn rules_run_with_no_setting() {
    for contract in people() {
        let topic = Topic::new(contract.with_rule(encrypt()));
        let record = topic.write(&person()).unwrap();
        assert!(!shows(&record, SSN) && shows(&record, "hello"));
        assert_eq!(topic.round_trip(&person()).unwrap(), person());
    }
}

#[test]
fn a_failed_write_leaves_the_buffer_as_it_was_and_the_serializer_usable() {
    for contract in people() {
        let topic = Topic::new(contract.with_rule(condition("positive", "message.id > 0")));
        let mut buffer = b"earlier".to_vec();
        for (bad, kind) in [
            (json!({"id": -1, "ssn": SSN, "note": ""}), ErrorKind::Violation),
            (json!({"id": 1, "ssn": [SSN], "note": ""}), ErrorKind::InvalidValue),
        ] {
            let bad = PlainJson(bad.to_string());
            let error = topic.serializer.serialize_into_blocking(&bad, &mut buffer).unwrap_err();
            assert_eq!((error.kind(), &buffer[..]), (kind, &b"earlier"[..]));
            assert!(!format!("{error:?}").contains(SSN));
        }
        topic.serializer.serialize_into_blocking(&person(), &mut buffer).unwrap();
        assert_eq!(topic.read(&buffer[7..]).unwrap(), person());
    }
}

#[test]
fn a_tombstone_is_null_both_ways_and_needs_no_contract() {
    let contracts = support::builder(&EmbeddedRegistry::new()).build().unwrap();
    let record = contracts.serializer(TOPIC).serialize_blocking(&None::<i64>).unwrap();
    assert_eq!((record.bytes(), record.header()), (None, None));
    assert_eq!(contracts.deserializer(TOPIC).deserialize_blocking::<i64>(&record).unwrap(), None);
}

#[test]
fn a_serializer_made_before_its_contract_finds_it_later() {
    let [avro, ..] = people();
    let topic = Topic::with(avro.clone(), |it| it.property("missing.version.cache.ttl.sec", "0"));
    let serializer = topic.contracts.serializer("later");
    assert_eq!(serializer.serialize_blocking(&person()).unwrap_err().kind(), ErrorKind::NotFound);
    topic.registry.add(SUBJECT.replace(TOPIC, "later"), avro).unwrap();
    assert!(shows(&serializer.serialize_blocking(&person()).unwrap(), SSN));
}

#[tokio::test]
async fn blocking_and_async_calls_work_inside_a_single_threaded_runtime() {
    let [avro, ..] = people();
    let topic = Topic::new(avro.with_rule(encrypt()));
    let record = topic.serializer.serialize_blocking(&person()).unwrap();
    let task = tokio::spawn(async move {
        let again = topic.serializer.serialize(&person()).await.unwrap();
        let first: Option<serde_json::Value> =
            topic.deserializer.deserialize(&record).await.unwrap();
        (first, topic.deserializer.deserialize_blocking(&again).unwrap())
    });
    assert_eq!(task.await.unwrap(), (Some(person()), Some(person())));
}

#[test]
fn a_key_that_a_tagged_schema_has_twice_stops_writes_and_not_reads() {
    use kafka_contracts::{Contract, ErrorKind, Format, registry::EmbeddedRegistry};

    use crate::support::{SUBJECT, TOPIC, read_json, schemas::framed, stored::Unchecked};

    let json = r#"{"properties": {"a": {"confluent:tags": ["PII"]}, "a": {}}}"#;
    let avro = r#"{"type": "record", "name": "R", "fields": [
        {"name": "a", "type": "int", "confluent:tags": ["PII"], "confluent:tags": []}]}"#;
    for (format, schema, stored) in
        [(Format::Json, json, &br#"{"a":1}"#[..]), (Format::Avro, avro, &[2])]
    {
        let contract = Contract::new(format, schema);
        assert!(EmbeddedRegistry::new().add(SUBJECT, contract.clone()).is_err());
        let contracts = Unchecked::new(contract).client().build().unwrap();
        let value = serde_json::json!({"a": 1});
        let error = contracts.serializer(TOPIC).serialize_blocking(&value).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContract);
        assert_eq!(read_json(&contracts.deserializer(TOPIC), &framed(stored)).unwrap(), value);
    }
}
