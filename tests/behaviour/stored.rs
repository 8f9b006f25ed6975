//! Records, dead letters and wrapped keys that earlier versions wrote, from `tests/stored`.
//!
//! The files there are never rewritten. `NEW_FIXTURE=FILE` saves what this version writes.

use std::path::Path;

use base64_simd::STANDARD;
use kafka_contracts::{
    Contract, Header, IdLocation, Incoming, Rule, RuleMode,
    dlq::{DeadLetter, MemorySink},
    registry::EmbeddedRegistry,
};
use kafka_contracts_serdes::internal::EmbeddedRules;
use serde_json::{Value as Json, json};

use crate::support::{builder, condition, encrypt, people, person, read_json, with_kek};

#[test]
fn every_stored_fixture_opens() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored");
    let files: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .filter(|it| it.is_file())
        .collect();
    assert!(!files.is_empty());
    for file in files {
        open(&serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap());
    }
}

#[tokio::test]
async fn what_this_version_writes_opens() {
    let fixture = write().await;
    open(&fixture);
    if let Some(file) = std::env::var_os("NEW_FIXTURE") {
        std::fs::write(file, format!("{fixture:#}\n")).unwrap();
    }
}

fn open(fixture: &Json) {
    let registry = EmbeddedRegistry::new();
    registry.import(&fixture["registry"].to_string()).unwrap();
    let contracts = builder(&registry).build().unwrap();
    let bytes = |text: &Json| STANDARD.decode_to_vec(text.as_str().unwrap()).unwrap();
    for record in fixture["records"].as_array().unwrap() {
        let headers = record["headers"].as_object().unwrap().iter();
        let headers: Vec<_> =
            headers.map(|(name, value)| Header::new(name, bytes(value))).collect();
        let (value, topic) = (bytes(&record["value"]), record["topic"].as_str().unwrap());
        let mut letter = DeadLetter::new("");
        letter.headers = headers.clone();
        let opened = match letter.header(DeadLetter::PAYLOAD) {
            Some("redacted") => serde_json::from_slice(&value).unwrap(),
            _ => {
                let incoming = Incoming::from(&value).with_headers(&headers);
                read_json(&contracts.deserializer(topic), incoming).unwrap()
            }
        };
        assert_eq!(opened, record["opens as"], "{topic}");
        assert_eq!(letter.header(DeadLetter::RULE), record["failed rule"].as_str());
    }
}

async fn write() -> Json {
    let (registry, letters) = (EmbeddedRegistry::new(), MemorySink::new());
    let contracts = builder(&registry).dead_letter_sink(letters.clone()).build().unwrap();
    let payload = with_kek(Rule::transform("encrypt", "ENCRYPT_PAYLOAD", RuleMode::WriteRead));
    let kinds = [
        ("aes256-gcm", "redacted", encrypt()),
        ("aes128-gcm", "encrypted", encrypt().with_param("encrypt.dek.algorithm", "AES128_GCM")),
        ("aes256-siv", "encrypted", encrypt().with_param("encrypt.dek.algorithm", "AES256_SIV")),
        ("rotating", "encrypted", encrypt().with_param("encrypt.dek.expiry.days", "30")),
        ("payload", "encrypted", payload),
        ("embedded", "encrypted", encrypt()),
    ];
    let (mut schemas, mut records) = (Vec::new(), Vec::new());
    for (contract, (kind, letter_payload, rule)) in
        people().iter().flat_map(|it| kinds.iter().map(move |kind| (it, kind)))
    {
        let topic = format!("{}-{kind}", contract.format).to_lowercase();
        let positive = (condition("positive", "message.id > 0").with_on_failure("DLQ"))
            .with_param("dlq.topic", "dead")
            .with_param("dlq.payload", *letter_payload);
        let mut contract = contract.clone().with_rule(positive).with_rule(rule.clone());
        if *kind == "embedded" {
            let schema = EmbeddedRules::of(&contract).embed_in(&contract).unwrap();
            contract = Contract::new(contract.format, schema);
        }
        schemas.push(registry.add(format!("{topic}-value"), contract).unwrap());
        let mut keep =
            |value: Option<&[u8]>, headers: &[Header], opens_as: Json, failed: Option<&str>| {
                let base64 = |bytes: Option<&[u8]>| STANDARD.encode_to_string(bytes.unwrap());
                let headers: Json =
                    headers.iter().map(|it| (it.name(), base64(it.value()))).collect();
                records.push(json!({"topic": topic, "value": base64(value), "headers": headers,
                                "opens as": opens_as, "failed rule": failed}));
            };
        for location in [IdLocation::Prefix, IdLocation::Header] {
            let serializer = contracts.serializer(&topic).with_id_location(location);
            let record = serializer.serialize(&person()).await.unwrap();
            keep(record.bytes(), record.header().cloned().as_slice(), person(), None);
        }
        let mut bad = person();
        bad["id"] = json!(-1);
        contracts.serializer(&topic).serialize(&bad).await.unwrap_err();
        let letter = letters.take().pop().unwrap();
        if *letter_payload == "redacted" {
            bad["ssn"] = json!("<REDACTED>");
        }
        keep(letter.value.as_deref(), &letter.headers, bad, Some("positive"));
    }
    let keyring = builder(&registry).build_keyring().unwrap();
    let (keks, deks) = (keyring.keks().await.unwrap(), keyring.deks("kek", None).await.unwrap());
    json!({"registry": {"schemas": schemas, "keks": keks, "deks": deks}, "records": records})
}
