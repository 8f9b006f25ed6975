//! Which key a record gets.

use kafka_contracts::{
    ErrorKind, Version, async_trait,
    kms::{Dek, Kek, KeyStore},
    registry::Deleted,
};
use serde_json::json;

use super::*;

#[test]
fn one_client_tells_keys_apart_by_algorithm_and_by_kek() {
    let other_kek = (encrypt().with_param("encrypt.kek.name", "other"))
        .with_param("encrypt.kms.key.id", "other");
    let algorithm = |name| encrypt().with_param("encrypt.dek.algorithm", name);
    let site = Site::new(avro_person(encrypt()));
    let contracts = site.client().build().unwrap();
    let mut records = vec![write(&contracts.serializer(TOPIC)).unwrap()];
    for rule in [algorithm("AES128_GCM"), algorithm("AES256_SIV"), other_kek] {
        let added = site.server.registry().add(SUBJECT, avro_person(rule)).unwrap();
        let selection = kafka_contracts::Selection::Version(added.version.unwrap());
        records.push(write(&contracts.serializer(TOPIC).with_selection(selection)).unwrap());
    }
    assert_eq!(site.kms.state().wraps, ["key", "key", "key", "other"]);
    site.assert_readable(&records);
}

#[test]
fn one_kek_name_in_two_contexts_is_two_keys() {
    let site = Site::new(avro_person(encrypt()));
    let in_europe = avro_person(encrypt().with_param("encrypt.kms.key.id", "europe"));
    site.server.registry().add(format!(":.eu:{SUBJECT}"), in_europe).unwrap();
    let store = KeysByContext::default();
    let client = || site.client().key_store(store.clone()).build().unwrap();

    let (writer, reader) = (client(), client());
    let at_home = write(&writer.serializer(TOPIC)).unwrap();
    let abroad = write(&writer.serializer(TOPIC).with_context("eu")).unwrap();
    assert_eq!(site.kms.state().wraps, ["key", "europe"]);
    let [home, europe] =
        [reader.deserializer(TOPIC), reader.deserializer(TOPIC).with_context("eu")];
    assert_eq!(read_json(&home, &at_home).unwrap(), person());
    assert_eq!(read_json(&europe, &abroad).unwrap(), person());
}

#[test]
fn subjects_that_share_a_key_can_be_joined_and_their_ciphertext_copied() {
    let own = encrypt().with_param("encrypt.dek.algorithm", "AES256_SIV");
    let shared = own.clone().with_param("encrypt.dek.subject", "people");
    let mut only_decrypting = shared.clone();
    only_decrypting.mode = RuleMode::Read;
    let [avro, protobuf, json] = people();
    let site = Site::new(avro.clone().with_rule(shared.clone()));
    for (subject, contract) in [
        ("payments-value", protobuf.with_rule(shared)),
        ("joined-value", json.with_rule(only_decrypting)),
        ("apart-value", avro.with_rule(own)),
    ] {
        site.server.registry().add(subject, contract).unwrap();
    }
    let write_to = |topic| write(&site.client().build().unwrap().serializer(topic)).unwrap();
    let joiner = || site.client().property("encrypt.nonshared.kek.passthrough", "true");
    let [order, payment, apart] = [TOPIC, "payments", "apart"]
        .map(|topic| json_of(&read(joiner(), topic, &write_to(topic)).unwrap())["ssn"].take());
    assert!(order == payment && order != apart && order != SSN);

    let copy = |ssn| {
        let value = PlainJson(json!({"id": 7, "ssn": ssn, "note": "hello"}).to_string());
        let copier = joiner().property("rule.executors._ENCRYPT_.disabled", "true");
        let record = copier.build().unwrap().serializer("joined").serialize_blocking(&value);
        read(site.client(), "joined", &record.unwrap())
    };
    assert_eq!(json_of(&copy(order).unwrap()), person());
    assert_eq!(copy(apart).unwrap_err().kind(), ErrorKind::Encryption);
}

/// Keeps the keys of each context apart, which the development registry does not.
#[derive(Clone, Default)]
struct KeysByContext([EmbeddedRegistry; 2]);

impl KeysByContext {
    fn of(&self, context: Option<&str>) -> &EmbeddedRegistry {
        &self.0[usize::from(context.is_some())]
    }
}

#[async_trait]
impl KeyStore for KeysByContext {
    async fn kek(&self, name: &str, context: Option<&str>, deleted: Deleted) -> Result<Kek> {
        self.of(context).kek(name, context, deleted).await
    }

    async fn create_kek(&self, kek: &Kek, context: Option<&str>) -> Result<Kek> {
        self.of(context).create_kek(kek, context).await
    }

    async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek> {
        self.of(id.subject.context()).dek(id, version, deleted).await
    }

    async fn create_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        self.of(id.subject.context()).create_dek(id, version, wrapped).await
    }
}
