//! Encryption keys from end to end: the real client, over HTTP to the development registry.

mod access;
mod fake_kms;
mod identity;
mod lifecycle;
mod stored;

use std::{
    thread,
    time::{Duration, Instant},
};

use fake_kms::FakeKms;
use kafka_contracts::{
    Builder, Contract, PlainJson, Received, Result, Rule, RuleMode, Serialized, Serializer,
    kms::{Algorithm, DekId},
    registry::{EmbeddedRegistry, RegistryServer},
};
use serde_json::Value as Json;

use crate::support::{SSN, SUBJECT, TOPIC, encrypt, people, person, read_json, shows, with_kek};

/// A registry and a KMS. Each client of them is as new as another process.
struct Site {
    server: RegistryServer,
    kms: FakeKms,
}

impl Site {
    fn new(contract: Contract) -> Self {
        Self::with_registry(contract, |_| EmbeddedRegistry::new())
    }

    fn with_registry(contract: Contract, make: impl FnOnce(FakeKms) -> EmbeddedRegistry) -> Self {
        let kms = FakeKms::default();
        let server = RegistryServer::serve(make(kms.clone())).unwrap();
        server.registry().add(SUBJECT, contract).unwrap();
        Self { server, kms }
    }

    fn client(&self) -> Builder {
        kafka_contracts::builder()
            .property("schema.registry.url", self.server.url())
            .kms(self.kms.clone())
    }

    fn producer(&self) -> Serializer {
        self.client().build().unwrap().serializer(TOPIC)
    }

    /// Checks that a new consumer reads each record as the usual person.
    #[track_caller]
    fn assert_readable<'a>(&self, records: impl IntoIterator<Item = &'a Serialized>) {
        let consumer = self.client().build().unwrap().deserializer(TOPIC);
        for record in records {
            assert!(!shows(record, SSN));
            assert_eq!(read_json(&consumer, record).unwrap(), person());
        }
    }

    /// The live versions under the usual KEK.
    fn versions(&self) -> Vec<u32> {
        let keyring = self.client().build_keyring().unwrap();
        block_on(keyring.deks("kek", None)).unwrap().iter().map(|dek| dek.version).collect()
    }

    /// How often a client tried to store a DEK.
    fn stores(&self) -> usize {
        let requests = self.server.requests().into_iter();
        requests.filter(|it| it.method == "POST" && it.path.contains("/deks")).count()
    }
}

fn usual_key() -> DekId {
    DekId::new("kek", SUBJECT, Algorithm::Aes256Gcm)
}

fn rotating() -> Rule {
    encrypt().with_param("encrypt.dek.expiry.days", "1")
}

fn encrypt_payload() -> Rule {
    with_kek(Rule::transform("seal", "ENCRYPT_PAYLOAD", RuleMode::WriteRead))
}

fn avro_person(rule: Rule) -> Contract {
    let [avro, ..] = people();
    avro.with_rule(rule)
}

fn write(producer: &Serializer) -> Result<Serialized> {
    producer.serialize_blocking(&PlainJson(person().to_string()))
}

fn read(client: Builder, topic: &str, record: &Serialized) -> Result<Received<PlainJson>> {
    client.build()?.deserializer(topic).read_blocking(record).map(Option::unwrap)
}

fn json_of(received: &Received<PlainJson>) -> Json {
    serde_json::from_str(&received.value().0).unwrap()
}

fn block_on<F: Future>(future: F) -> F::Output {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

#[track_caller]
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never came true");
        thread::sleep(Duration::from_millis(20));
    }
}
