//! What the loopback tests and the service tests share.

// Each test target uses a part of this.
#![allow(dead_code)]

pub mod server;

use kafka_contracts::{
    Builder, Contracts, PlainJson, Result, Rule, RuleMode, kms::LocalKms, registry::Registry,
};
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_catalogs::{Document, Endpoint, Export};
use kafka_contracts_serdes::{Contract, Error, ErrorKind, Format, Properties};
use serde_json::{Value as Json, json};

pub const TOKEN: &str = "5f0c1f0e-the-secret-token";

/// Two retries, with waits too short to notice.
pub fn quick() -> Properties {
    Properties::from_iter([("max.retries", "2"), ("retries.wait.ms", "1")])
}

pub fn endpoint(url: &str) -> Endpoint {
    Endpoint::new().url(url).token(TOKEN).properties(&quick())
}

pub fn file(format: Format, schema: impl ToString) -> ContractFile {
    ContractFile::new("orders-value", Contract::new(format, schema.to_string()))
}

pub fn export(format: Format, schema: impl ToString) -> Export {
    Export::new(file(format, schema))
}

/// The Avro record `shop.Order`.
pub fn order(fields: Json) -> String {
    json!({"type": "record", "name": "Order", "namespace": "shop", "fields": fields}).to_string()
}

/// An order with an `id` and these optional strings.
pub fn order_with(optional: &[&str]) -> Export {
    let optional = optional.iter().map(|it| json!({"name": it, "type": "string", "default": ""}));
    let fields = [json!({"name": "id", "type": "long"})].into_iter().chain(optional);
    export(Format::Avro, order(fields.collect()))
}

pub fn parsed(document: &Document) -> Json {
    serde_json::from_str(&document.to_string()).unwrap()
}

pub fn client(registry: impl Registry) -> Builder {
    kafka_contracts::builder().registry(registry).kms(LocalKms::new("a secret for tests"))
}

pub fn write(contracts: &Contracts, topic: &str, value: &Json) -> Result<Vec<u8>> {
    let record = contracts.serializer(topic).serialize_blocking(&PlainJson(value.to_string()))?;
    Ok(record.into_bytes().unwrap())
}

pub fn read(contracts: &Contracts, topic: &str, record: &[u8]) -> Result<Json> {
    let text: Option<PlainJson> = contracts.deserializer(topic).deserialize_blocking(record)?;
    Ok(serde_json::from_str(&text.unwrap().0).unwrap())
}

pub const SSN: &str = "078-05-1120";

pub fn person() -> Json {
    json!({"id": 7, "ssn": SSN})
}

/// A contract for [`person`] that wants a positive `id` and encrypts `ssn`.
pub fn person_contract(format: Format) -> Contract {
    let schema = match format {
        Format::Avro => order(json!([
            {"name": "id", "type": "int"},
            {"name": "ssn", "type": "string", "confluent:tags": ["PII"]},
        ])),
        Format::Json => json!({"type": "object", "properties": {
            "id": {"type": "integer"},
            "ssn": {"type": "string", "confluent:tags": ["PII"]},
        }})
        .to_string(),
        _ => "syntax = \"proto3\"; package shop; message Order { int32 id = 1; string ssn = 2; }"
            .into(),
    };
    let encrypt = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key");
    let contract = Contract::new(format, schema)
        .with_rule(Rule::condition("positive", "CEL", RuleMode::Write).with_expr("message.id > 0"))
        .with_rule(encrypt);
    if format == Format::Protobuf { contract.with_tag("**.ssn", "PII") } else { contract }
}

pub fn shows(record: &[u8], text: &str) -> bool {
    record.windows(text.len()).any(|window| window == text.as_bytes())
}

#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else { panic!("expected {kind:?}: {words}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
    assert!(!format!("{error:?}").contains(TOKEN));
    error
}
