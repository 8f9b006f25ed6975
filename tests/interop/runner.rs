//! Runs a case: a registry's contents, and records as a Confluent client wrote them.

use std::path::Path;

use base64_simd::STANDARD;
use kafka_contracts::{
    Contracts, Header, Incoming, PlainJson,
    kms::LocalKms,
    registry::{EmbeddedRegistry, RegistryServer},
};
use serde_json::Value as Json;

/// Runs every case in `folder` with the fast paths on and off, and gives their number.
pub fn run_all(folder: &Path) -> usize {
    let files = folder.read_dir().unwrap_or_else(|_| panic!("no cases in {}", folder.display()));
    let (mut count, mut failed) = (0, Vec::new());
    for path in files.map(|file| file.unwrap().path()) {
        let case: Json = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        for fast_paths in [true, false] {
            if std::panic::catch_unwind(|| run(&case, fast_paths)).is_err() {
                failed.push((path.file_stem().unwrap().to_owned(), fast_paths));
            }
        }
        count += 1;
    }
    assert!(failed.is_empty(), "failed, by case and fast paths: {failed:?}");
    count
}

fn run(case: &Json, fast_paths: bool) {
    let registry = EmbeddedRegistry::new();
    registry.import(&case["registry"].to_string()).unwrap();
    let server = RegistryServer::serve(registry).unwrap();
    let client = |side: &str| -> Contracts {
        let builder = kafka_contracts::builder()
            .property("schema.registry.url", server.url())
            .property("fast.paths.enable", fast_paths.to_string())
            .kms(LocalKms::new(case["secret"].as_str().unwrap_or("unused")));
        let settings = case[side]["config"].as_object().unwrap().iter();
        settings
            .fold(builder, |it, (key, value)| it.property(key, value.as_str().unwrap()))
            .build()
            .unwrap()
    };
    let topic = case["topic"].as_str().unwrap();
    let mut serializer = client("write").serializer(topic);
    if let Some(message) = case["message"].as_str() {
        serializer = serializer.with_record_name(message);
    }
    let deserializer = client("read").deserializer(topic);
    let is_protobuf = case["message"].is_string();
    let comparable = |value: Json| if is_protobuf { quote_numbers(value) } else { value };
    let read = |record: Incoming<'_>| -> Json {
        let value: Option<PlainJson> = deserializer.deserialize_blocking(record).unwrap();
        comparable(value.map_or(Json::Null, |text| serde_json::from_str(&text.0).unwrap()))
    };
    let bytes = |text: &Json| text.as_str().map(|text| STANDARD.decode_to_vec(text).unwrap());

    for record in case["records"].as_array().unwrap() {
        let written = serializer.serialize_blocking(&PlainJson(record["input"].to_string()));
        if let Some(rule) = record["writeError"].as_str() {
            assert_eq!(written.unwrap_err().rule(), Some(rule));
            continue;
        }
        let (written, theirs) = (written.unwrap(), bytes(&record["wire"]["value"]));
        let output = comparable(record["output"].clone());
        let headers: Vec<_> = (record["wire"]["headers"].as_object().into_iter().flatten())
            .map(|(name, value)| Header::new(name, bytes(value).unwrap()))
            .collect();
        assert_eq!(read(Incoming::new(theirs.as_deref()).with_headers(&headers)), output);
        assert_eq!(read((&written).into()), output);
        assert_eq!(written.header(), headers.first());
        if case["exactBytes"] == true {
            assert_eq!(written.bytes(), theirs.as_deref());
        }
        let on_wire = String::from_utf8_lossy(written.bytes().unwrap_or_default()).into_owned();
        for secret in case["neverOnWire"].as_array().into_iter().flatten() {
            assert!(!on_wire.contains(secret.as_str().unwrap()), "{secret} is on the wire");
        }
    }
}

/// Protobuf's JSON may spell a 64-bit integer either way.
fn quote_numbers(value: Json) -> Json {
    match value {
        Json::Number(number) => number.to_string().into(),
        Json::Array(items) => items.into_iter().map(quote_numbers).collect(),
        Json::Object(members) => members.into_iter().map(|(k, v)| (k, quote_numbers(v))).collect(),
        other => other,
    }
}
