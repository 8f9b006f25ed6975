//! A registry that is kept on disk.

use std::{fs, path::Path};

use kafka_contracts_registry::EmbeddedRegistry;
use kafka_contracts_serdes::ErrorKind;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    api::{Api, With, json_schema, proto3, record, reference, rule},
    keys::{KEKS, kek, material},
};

const FILE: &str = "registry.redb";
/// Written by `fill` in release 0.1.0, with what that release answered. Never write them again.
const FORMAT_1: &[u8] = include_bytes!("data-folders/format-1/registry.redb");
const FORMAT_1_ANSWERS: &str = include_str!("data-folders/format-1/answers.json");

const VIEWS: &[&str] = &[
    "/schemas?deleted=true",
    "/config",
    "/config/orders",
    "/mode/:.eu:frozen",
    "/associations/resources/-/orders",
    "/dek-registry/v1/keks?deleted=true",
    "/dek-registry/v1/keks/k",
    "/dek-registry/v1/keks/k/deks/orders/versions/1?deleted=true",
    "/dek-registry/v1/keks/k/deks/orders/versions/2",
    "/dek-registry/v1/keks/k/deks/orders?algorithm=AES256_SIV",
];

fn open(dir: &Path) -> Api {
    Api::of(EmbeddedRegistry::open(dir).unwrap())
}

/// Stores every kind of row, and removes some.
fn fill(api: &Api) {
    let metadata = json!({ "tags": { "R.a": ["PII"] }, "properties": { "major": "1" }, "sensitive": ["major"] });
    api.register(
        "orders",
        &record(&["a"]).with("metadata", metadata).with_rules([rule("r", "true")]),
    )
    .unwrap();
    api.register("orders", &record(&["b"])).unwrap();
    api.delete("/subjects/orders/versions/1").unwrap();
    api.register("part", &proto3("message Part {}")).unwrap();
    let whole = proto3("import 'part.proto'; message Whole { Part part = 1; }");
    api.register("whole", &whole.with("references", [reference("part.proto", "part", 1)])).unwrap();
    api.register(":.eu:frozen", &json_schema(json!({ "type": "string" }))).unwrap();
    api.register("gone", &record(&["c"])).unwrap();
    api.delete("/subjects/gone").unwrap();
    api.delete("/subjects/gone?permanent=true").unwrap();

    api.put("/config", &json!({ "compatibilityGroup": "major" })).unwrap();
    api.put("/config/orders", &json!({ "compatibility": "FULL", "validateRules": true })).unwrap();
    api.put("/mode/:.eu:frozen", &json!({ "mode": "READONLY" })).unwrap();
    api.post(
        "/associations",
        &json!({ "resourceName": "orders", "associations": [{ "subject": "orders" }] }),
    )
    .unwrap();

    api.post(KEKS, &kek("k").with("kmsProps", json!({ "a": "b" }))).unwrap();
    let deks = format!("{KEKS}/k/deks/orders");
    api.post(&deks, &material("first")).unwrap();
    api.post(&deks, &material("second").with("version", 2)).unwrap();
    api.post(&deks, &material("siv").with("algorithm", "AES256_SIV")).unwrap();
    api.delete(&format!("{deks}/versions/1")).unwrap();
}

fn answers(api: &Api) -> Value {
    VIEWS.iter().map(|path| (*path, api.get(path).unwrap())).collect()
}

/// Id 5 was deleted for good, and must not come to mean something else.
fn assert_goes_on(api: &Api) {
    assert_eq!(api.register("orders", &record(&["b"])), Ok((2, 2)));
    assert_eq!(api.register("orders", &record(&["d"])), Ok((6, 3)));
    assert_eq!(api.register("part", &proto3("message Part {}")), Ok((3, 1)));
    assert_eq!(api.delete("/subjects/part"), Err(42206));
}

#[test]
fn everything_is_there_after_a_restart() {
    let dir = TempDir::new().unwrap();
    let folder = dir.path().join("not/yet");
    let api = open(&folder);
    fill(&api);
    let before = answers(&api);
    drop(api);
    let api = open(&folder);
    assert_eq!(answers(&api), before);
    assert_goes_on(&api);
}

#[test]
fn a_folder_of_format_1_opens() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join(FILE), FORMAT_1).unwrap();
    let api = open(dir.path());
    assert_eq!(answers(&api), serde_json::from_str::<Value>(FORMAT_1_ANSWERS).unwrap());
    assert_goes_on(&api);
}

#[test]
fn a_folder_of_a_later_format_is_refused() {
    let dir = TempDir::new().unwrap();
    drop(open(dir.path()));
    let database = redb::Database::open(dir.path().join(FILE)).unwrap();
    let transaction = database.begin_write().unwrap();
    let meta = redb::TableDefinition::<&str, u64>::new("meta");
    transaction.open_table(meta).unwrap().insert("format", 999).unwrap();
    transaction.commit().unwrap();
    drop(database);
    let error = EmbeddedRegistry::open(dir.path()).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("999"), "{error}");
}

#[test]
fn a_folder_serves_one_registry_at_a_time() {
    let dir = TempDir::new().unwrap();
    let _first = open(dir.path());
    let error = EmbeddedRegistry::open(dir.path()).unwrap_err();
    assert!(error.message().contains("another registry is using it"), "{error}");
}

#[test]
fn a_damaged_file_is_an_error_and_is_not_replaced() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join(FILE);
    fill(&open(dir.path()));
    let whole = fs::read(&path).unwrap();
    let mut altered = whole.clone();
    let wrapped = material("second")["encryptedKeyMaterial"].as_str().unwrap().to_owned();
    let places =
        whole.windows(wrapped.len()).enumerate().filter(|(_, bytes)| *bytes == wrapped.as_bytes());
    places.for_each(|(at, _)| altered[at] ^= 1);
    for damaged in [
        Vec::new(),
        b"not a database".to_vec(),
        whole[..whole.len() / 2].to_vec(),
        whole[..600].to_vec(),
        altered,
    ] {
        fs::write(&path, &damaged).unwrap();
        assert_eq!(EmbeddedRegistry::open(dir.path()).unwrap_err().kind(), ErrorKind::Io);
        assert_eq!(fs::read(&path).unwrap().len(), damaged.len());
    }
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_file() {
    use std::os::unix::fs::PermissionsExt;
    let dir = TempDir::new().unwrap();
    drop(open(dir.path()));
    assert_eq!(fs::metadata(dir.path().join(FILE)).unwrap().permissions().mode() & 0o077, 0);
}
