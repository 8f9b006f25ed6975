//! A caller may drop its future at any await.

use std::{
    pin::pin,
    task::{Context, Waker},
    time::Duration,
};

use kafka_contracts::{
    kms::LocalKms,
    registry::{Fault, RegistryServer},
};
use serde_json::Value as Json;

use crate::support::{SUBJECT, TOPIC, encrypt, people, person};

/// Polls until the server has had `requests` requests, and drops the future. True if it ended first.
fn abandon(call: impl Future, server: &RegistryServer, requests: usize) -> bool {
    let mut call = pin!(call);
    server.clear_requests();
    while call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
        if server.request_count() >= requests {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    true
}

#[test]
fn a_call_dropped_during_any_request_leaves_no_stuck_load() {
    let [avro, ..] = people();
    let mut drops = 0;
    for requests in 0.. {
        let server = RegistryServer::start().unwrap();
        server.registry().add(SUBJECT, avro.clone().with_rule(encrypt())).unwrap();
        server.inject(Fault::delay(Duration::from_millis(3)).always());
        let client = || {
            let builder = kafka_contracts::builder().property("schema.registry.url", server.url());
            builder.kms(LocalKms::new("secret")).build().unwrap()
        };
        let (serializer, mut buffer) = (client().serializer(TOPIC), b"earlier".to_vec());
        let wrote = abandon(serializer.serialize_into(&person(), &mut buffer), &server, requests);
        assert!(wrote || buffer == b"earlier");
        let record = serializer.serialize_blocking(&person()).unwrap();

        let deserializer = client().deserializer(TOPIC);
        let read = abandon(deserializer.deserialize::<Json>(&record), &server, requests);
        assert_eq!(deserializer.deserialize_blocking(&record).unwrap(), Some(person()));
        if wrote && read {
            break;
        }
        drops += 1;
    }
    assert!(drops >= 6, "a first write asks for a subject, a contract, a KEK and a DEK");
}
