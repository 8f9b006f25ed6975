//! What the behaviour tests share: a topic with its contract, and the usual rules.

pub mod protobuf;
pub mod schemas;
pub mod stored;

use kafka_contracts::{
    Builder, Contract, Contracts, Deserializer, Format, Incoming, PlainJson, Result, Rule,
    RuleMode, Serialized, Serializer, kms::LocalKms, registry::EmbeddedRegistry,
};
use serde_json::Value as Json;

pub const TOPIC: &str = "orders";
pub const SUBJECT: &str = "orders-value";

/// A client of `registry` with a local KMS. CI runs the tests a second time with `FAST_PATHS=false`.
pub fn builder(registry: &EmbeddedRegistry) -> Builder {
    let fast_paths = std::env::var("FAST_PATHS").unwrap_or("true".into());
    let builder = kafka_contracts::builder().property("fast.paths.enable", fast_paths);
    builder.registry(registry.clone()).kms(LocalKms::new("a secret for tests"))
}

/// Encrypts the fields tagged `PII`.
pub fn encrypt() -> Rule {
    with_kek(Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead).with_tag("PII"))
}

pub fn with_kek(rule: Rule) -> Rule {
    rule.with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key")
}

pub fn condition(name: &str, expr: &str) -> Rule {
    Rule::condition(name, "CEL", RuleMode::Write).with_expr(expr)
}

/// A record of `id` (a 32-bit integer), `ssn` (tagged `PII`) and `note`, in each format.
pub fn people() -> [Contract; 3] {
    let avro = r#"{"type": "record", "name": "Person", "namespace": "test", "fields": [
        {"name": "id", "type": "int"},
        {"name": "ssn", "type": "string", "confluent:tags": ["PII"]},
        {"name": "note", "type": "string"}]}"#;
    let protobuf = r#"syntax = "proto3"; package test; import "confluent/meta.proto";
        message Person { int32 id = 1; string ssn = 2 [(confluent.field_meta).tags = "PII"]; string note = 3; }"#;
    let json = r#"{"title": "Person", "type": "object", "properties": {
        "id": {"type": "integer"},
        "ssn": {"type": "string", "confluent:tags": ["PII"]},
        "note": {"type": "string"}}}"#;
    [(Format::Avro, avro), (Format::Protobuf, protobuf), (Format::Json, json)]
        .map(|(format, schema)| Contract::new(format, schema))
}

pub const SSN: &str = "078-05-1120";

pub fn person() -> Json {
    serde_json::json!({"id": 7, "ssn": SSN, "note": "hello"})
}

/// [`TOPIC`] with one contract, and a client of it.
pub struct Topic {
    pub registry: EmbeddedRegistry,
    pub contracts: Contracts,
    pub serializer: Serializer,
    pub deserializer: Deserializer,
}

impl Topic {
    pub fn new(contract: Contract) -> Self {
        Self::with(contract, |builder| builder)
    }

    pub fn with(contract: Contract, set_up: impl FnOnce(Builder) -> Builder) -> Self {
        let registry = EmbeddedRegistry::new();
        registry.add(SUBJECT, contract).unwrap();
        let contracts = set_up(builder(&registry)).build().unwrap();
        let (serializer, deserializer) =
            (contracts.serializer(TOPIC), contracts.deserializer(TOPIC));
        Self { registry, contracts, serializer, deserializer }
    }

    pub fn write(&self, value: &Json) -> Result<Serialized> {
        self.serializer.serialize_blocking(&PlainJson(value.to_string()))
    }

    pub fn read<'a>(&self, record: impl Into<Incoming<'a>>) -> Result<Json> {
        read_json(&self.deserializer, record)
    }

    pub fn round_trip(&self, value: &Json) -> Result<Json> {
        self.read(&self.write(value)?)
    }
}

pub fn read_json<'a>(deserializer: &Deserializer, record: impl Into<Incoming<'a>>) -> Result<Json> {
    let text: Option<PlainJson> = deserializer.deserialize_blocking(record)?;
    Ok(text.map_or(Json::Null, |text| serde_json::from_str(&text.0).unwrap()))
}

/// Whether `text` is among the record's bytes.
pub fn shows(record: &Serialized, text: &str) -> bool {
    record.bytes().unwrap_or_default().windows(text.len()).any(|window| window == text.as_bytes())
}
