//! Sealed records of format version 1, from `tests/stored/sealed-1`, which is never rewritten.

use aes_gcm::{
    Aes256Gcm, KeyInit,
    aead::{Aead, Payload},
};
use aes_siv::siv::Aes256Siv;
use base64_simd::STANDARD;
use hkdf::Hkdf;
use kafka_contracts::{
    Contracts, PlainJson,
    kms::{Kms, KmsKey, LocalKms, MemoryPersonKeyStore, PersonKey, PersonKeyStore},
    registry::EmbeddedRegistry,
};
use serde_json::{Value as Json, json};
use sha2::Sha256;

use crate::support::{builder, read_json};

fn fixture() -> Json {
    include_str!("../stored/sealed-1/records.json").parse().unwrap()
}

fn registry() -> EmbeddedRegistry {
    let registry = EmbeddedRegistry::new();
    registry.import(&fixture()["registry"].to_string()).unwrap();
    registry
}

fn bytes(text: &Json) -> Vec<u8> {
    STANDARD.decode_to_vec(text.as_str().unwrap()).unwrap()
}

fn list(value: &Json) -> impl Iterator<Item = &Json> {
    value.as_array().unwrap().iter()
}

fn assert_all_open(client: &Contracts) {
    for record in list(&fixture()["records"]) {
        let (topic, wire) = (record["topic"].as_str().unwrap(), bytes(&record["wire"]));
        let read = client.deserializer(topic).read_blocking::<PlainJson>(&wire).unwrap().unwrap();
        let mut value: Json = read.value().0.parse().unwrap();
        value.as_object_mut().unwrap().retain(|_, it| !it.is_null());
        if topic == "pseudonyms" {
            let again = client
                .serializer(topic)
                .serialize_blocking(&json!({"id": record["person"]}))
                .unwrap();
            assert_eq!(again.bytes(), Some(&wire[..]));
        } else if record["person"] == "gone" {
            assert_eq!((read.erased_fields().len(), &value["salary"]), (4, &Json::Null));
        } else {
            let visits = json!([{"card": "a"}, {"card": "b"}]);
            assert_eq!(
                value,
                json!({"id": "kept", "salary": -3, "contacts": {"k": "v"}, "visits": visits})
            );
        }
    }
}

#[tokio::test]
async fn the_records_open() {
    let store = MemoryPersonKeyStore::new();
    for stored in list(&fixture()["persons"]) {
        let (person, wrapped) =
            (bytes(&stored["hash"]).try_into().unwrap(), bytes(&stored["wrapped"]));
        let forgotten_at_ms = wrapped.is_empty().then_some(1);
        let key = PersonKey { person, generation: 1, dek_version: 1, wrapped, forgotten_at_ms };
        store.add_person_keys("kek", &[key]).await.unwrap();
    }
    assert_all_open(&builder(&registry()).person_key_store(store).build().unwrap());
}

#[cfg(feature = "sqlite")]
#[test]
fn the_key_store_opens() {
    let folder = tempfile::tempdir().unwrap();
    let (path, registry) = (folder.path().join("keys.db"), EmbeddedRegistry::new());
    std::fs::write(&path, include_bytes!("../stored/sealed-1/keys.db")).unwrap();
    registry.import(&json!({"schemas": fixture()["registry"]["schemas"]}).to_string()).unwrap();
    assert_all_open(
        &builder(&registry)
            .property("key.store.url", format!("sqlite:{}", path.display()))
            .build()
            .unwrap(),
    );
}

/// Follows `docs/erasure.md` with the cipher crates alone.
#[tokio::test]
async fn the_bytes_are_as_the_manual_says() {
    fn derive<const N: usize>(key: &[u8], info: &str) -> [u8; N] {
        let mut derived = [0; N];
        Hkdf::<Sha256>::new(None, key).expand(info.as_bytes(), &mut derived).unwrap();
        derived
    }
    let fixture = fixture();
    let dek = list(&fixture["registry"]["deks"]).find(|it| it["subject"] == "__persons").unwrap();
    let dek = LocalKms::new("a secret for tests")
        .unwrap(&KmsKey::new("key"), &bytes(&dek["encryptedKeyMaterial"]))
        .await
        .unwrap();
    let hash: [u8; 16] = derive(dek.expose(), "person:kept");
    let wrapped =
        bytes(&list(&fixture["persons"]).find(|it| bytes(&it["hash"]) == hash).unwrap()["wrapped"]);
    let owner = [&hash[..], &[0, 0, 0, 1]].concat();
    let secret =
        Aes256Siv::new_from_slice(&dek.expose()[2..]).unwrap().decrypt([owner], &wrapped).unwrap();
    let cipher = Aes256Gcm::new(&derive::<32>(&secret, "AES256_GCM").into());

    let keyless =
        builder(&registry()).property("rule.executors._SEAL_.disabled", "true").build().unwrap();
    for (topic, names, values) in [
        ("avro", "salary;contacts;", &b"\x08\x01a\x08\x01b\x0e\x01\x04\x05\x0d\x01\x08\x01k\x08\x01v"[..]),
        ("protobuf", "salary;contacts;", b"\x08\x01a\x08\x01b\x04\x05\x0d\x01\x08\x01k\x08\x01v"),
        ("json", "contacts;salary;", b"\x0c{\"card\":\"a\"}\x0c{\"card\":\"b\"}\x22{\"salary\":-3,\"contacts\":{\"k\":\"v\"}}"),
    ] {
        let record = list(&fixture["records"]).find(|it| it["topic"] == topic && it["person"] == "kept").unwrap();
        let sealed = bytes(&read_json(&keyless.deserializer(topic), &bytes(&record["wire"])).unwrap()["sealed"]);
        let (header, rest) = sealed.split_at(22);
        assert_eq!(header, [&[1, 1, 0, 0, 0, 1], &hash[..]].concat());
        let aad = [format!("visits{{{{card;}}{{card;}}}}{names}\0{topic}-value\0").as_bytes(), header].concat();
        let (nonce, msg) = rest.split_first_chunk::<12>().unwrap();
        assert_eq!(cipher.decrypt(nonce.into(), Payload { msg, aad: &aad }).unwrap(), values, "{topic}");
    }
}
