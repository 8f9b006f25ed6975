//! JSON under a JSON Schema that refers to another: `cargo run --example json_schema`.

use kafka_contracts::{
    Contract, Format, Reference, Rule, RuleMode, kms::LocalKms, registry::EmbeddedRegistry,
};
use serde::Deserialize;
use serde_json::json;

/// The tag on the type covers every value in it, wherever it is used.
const ADDRESS: &str = r#"{"type": "object", "confluent:tags": ["PII"], "properties": {
    "street": {"type": "string"},
    "postcode": {"type": "string", "pattern": "^[0-9]{5}$"}}}"#;

const SHIPMENT: &str = r#"{"title": "Shipment", "type": "object", "required": ["id", "to"],
    "properties": {"id": {"type": "integer"}, "to": {"$ref": "address.json"}}}"#;

#[derive(Deserialize)]
struct Shipment {
    id: u64,
    to: Address,
}

#[derive(Deserialize)]
struct Address {
    street: String,
}

fn main() -> kafka_contracts::Result<()> {
    let encrypt_pii = Rule::transform("encryptPii", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "shipments-kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "shipments");
    let shipment = Contract::new(Format::Json, SHIPMENT)
        .with_reference(Reference::new("address.json", "address", 1))
        .with_rule(encrypt_pii);
    let registry = EmbeddedRegistry::new();
    registry.add("address", Contract::new(Format::Json, ADDRESS))?;
    registry.add("shipments-value", shipment)?;
    let contracts =
        kafka_contracts::builder().registry(registry).kms(LocalKms::new("demo secret")).build()?;
    let (writer, reader) = (contracts.serializer("shipments"), contracts.deserializer("shipments"));

    // The schema does not declare `carrier`, and the record keeps it.
    let mut value =
        json!({"id": 7, "to": {"street": "1 Main Street", "postcode": "12345"}, "carrier": "post"});
    let record = writer.serialize_blocking(&value)?;
    println!("on the wire:  {}", String::from_utf8_lossy(&record.bytes().unwrap_or_default()[5..]));

    if let Some(Shipment { id, to }) = reader.deserialize_blocking(&record)? {
        println!("as a struct:  shipment {id} goes to {}", to.street);
    }
    assert_eq!(reader.deserialize_blocking(&record)?, Some(value.clone()));

    // Validation sees the plaintext, and its error does not show it.
    value["to"]["postcode"] = json!("none");
    let refusal = writer.serialize_blocking(&value).expect_err("the schema refuses it");
    println!("a bad record: {refusal}");
    Ok(())
}
