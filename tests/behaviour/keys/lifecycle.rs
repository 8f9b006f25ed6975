//! Creating, racing for and rotating keys.

use std::sync::Arc;

use futures_util::future::join_all;
use kafka_contracts::{ErrorKind, Format, registry::Fault};
use serde_json::json;
use tokio::sync::Barrier;

use super::*;

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn sixty_four_concurrent_first_writes_make_one_key_and_one_wrap_call() {
    for contract in people() {
        let site = Site::new(contract.with_rule(encrypt()));
        site.kms.state().latency = Duration::from_millis(50);
        let (contracts, value) = (site.client().build().unwrap(), PlainJson(person().to_string()));
        // Half on threads with a serializer each, and half as futures of one serializer.
        let records: Vec<_> = thread::scope(|scope| {
            let on_thread = |_| scope.spawn(|| write(&contracts.serializer(TOPIC)));
            let threads: Vec<_> = (0..32).map(on_thread).collect();
            let shared = contracts.serializer(TOPIC);
            let futures = block_on(join_all((0..32).map(|_| shared.serialize(&value))));
            let joined = threads.into_iter().map(|thread| thread.join().unwrap());
            joined.chain(futures).map(Result::unwrap).collect()
        });
        assert_eq!((site.kms.state().wraps.len(), site.stores()), (1, 1));
        assert_eq!(site.versions(), [1]);
        site.assert_readable(&records);
    }
}

#[test]
fn the_loser_of_a_race_to_create_or_rotate_uses_the_stored_key() {
    let site = Site::new(avro_person(rotating()));
    site.kms.state().meeting = Some(Arc::new(Barrier::new(2)));
    let mut records = Vec::new();
    for round in 1..=2 {
        thread::scope(|scope| {
            let racers = [(); 2].map(|()| scope.spawn(|| write(&site.producer()).unwrap()));
            records.extend(racers.map(|racer| racer.join().unwrap()));
        });
        assert_eq!((site.stores(), site.versions().len()), (2 * round, round));
        site.server.registry().age_dek(&usual_key(), DAY).unwrap();
    }
    site.assert_readable(&records);
}

#[test]
fn an_expired_key_is_replaced_once_and_every_record_names_its_own() {
    for rule in [rotating(), encrypt_payload().with_param("encrypt.dek.expiry.days", "1")] {
        for contract in people() {
            let site = Site::new(contract.with_rule(rule.clone()));
            let mut records = vec![write(&site.producer()).unwrap()];
            site.server.registry().age_dek(&usual_key(), DAY).unwrap();
            let producer = site.producer();
            records.extend((0..100).map(|_| write(&producer).unwrap()));
            assert_eq!((site.kms.state().wraps.len(), site.versions()), (2, vec![1, 2]));
            site.assert_readable(&records);
        }
    }
}

#[test]
fn no_record_is_written_under_a_key_that_the_registry_has_not_stored() {
    let site = Site::new(avro_person(encrypt()));
    let producer = site.client().property("max.retries", "0").build().unwrap().serializer(TOPIC);
    let storing = |fault: Fault| fault.on_method("POST").on_path("/dek-registry/v1/keks/kek/deks");

    site.server.inject(storing(Fault::status(503)));
    let error = write(&producer).unwrap_err();
    assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Registry, true));
    assert!(site.versions().is_empty());

    // This time it is stored, but the producer cannot know.
    site.server.inject(storing(Fault::lost_reply()));
    assert!(write(&producer).unwrap_err().is_retriable());
    site.assert_readable(&[write(&producer).unwrap()]);
    assert_eq!((site.stores(), site.versions()), (2, vec![1]));
}

#[test]
fn a_running_producer_moves_to_a_rotated_master_key_and_a_rewrap_moves_old_records() {
    let site = Site::new(avro_person(rotating()));
    let client = site.client().property("cache.expiry.secs", "1");
    let producer = client.build().unwrap().serializer(TOPIC);
    let old = write(&producer).unwrap();

    site.kms.state().newest = 1;
    site.assert_readable([&old]);
    let keyring = site.client().build_keyring().unwrap();
    block_on(keyring.rotate(&usual_key())).unwrap();

    site.kms.state().oldest = 1;
    let is_readable = |record: &Serialized| read(site.client(), TOPIC, record).is_ok();
    let new = eventually(|| Some(write(&producer).unwrap()).filter(is_readable));
    assert!(!is_readable(&old));

    site.kms.state().oldest = 0;
    block_on(keyring.rewrap(&usual_key())).unwrap();
    site.kms.state().oldest = 1;
    site.assert_readable([&old, &new]);
}

#[test]
fn while_the_key_is_slow_to_come_exactly_the_tagged_strings_are_encrypted() {
    let avro = r#"{"type": "record", "name": "List", "fields": [{"name": "rows", "type": {"type": "array",
        "items": {"type": "record", "name": "Row", "fields": [
            {"name": "hidden", "type": "string", "confluent:tags": ["PII"]},
            {"name": "open", "type": "string"}]}}}]}"#;
    let protobuf = r#"syntax = "proto3"; import "confluent/meta.proto";
        message List { repeated Row rows = 1; }
        message Row { string hidden = 1 [(confluent.field_meta).tags = "PII"]; string open = 2; }"#;
    let json = r#"{"type": "object", "properties": {"rows": {"type": "array", "items": {"properties": {
        "hidden": {"type": "string", "confluent:tags": ["PII"]}, "open": {"type": "string"}}}}}}"#;
    let row = |n| json!({"hidden": format!("hidden-{n}."), "open": format!("open-{n}.")});
    let list = json!({"rows": (0..100).map(row).collect::<Json>()});
    for (format, schema) in
        [(Format::Avro, avro), (Format::Protobuf, protobuf), (Format::Json, json)]
    {
        let site = Site::new(Contract::new(format, schema).with_rule(encrypt()));
        site.kms.state().latency = Duration::from_millis(50);
        let (producer, value) = (site.producer(), PlainJson(list.to_string()));
        let consumer = site.client().build().unwrap().deserializer(TOPIC);
        for record in block_on(join_all((0..8).map(|_| producer.serialize(&value)))) {
            let record = record.unwrap();
            assert!(!shows(&record, "hidden-"));
            assert!((0..100).all(|n| shows(&record, &format!("open-{n}."))));
            assert_eq!(read_json(&consumer, &record).unwrap(), list);
        }
    }
}
