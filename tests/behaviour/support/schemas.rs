//! Short ways to write Avro and JSON Schema contracts, and to look at records.

use kafka_contracts::{Contract, Format, Serialized};
use serde_json::{Value as Json, json};

use super::Topic;

pub fn avro(schema: Json) -> Contract {
    Contract::new(Format::Avro, schema.to_string())
}

/// An Avro record type, from an object of field types. A name that ends in `!` is tagged `PII`.
pub fn record(name: &str, fields: Json) -> Json {
    let field = |(name, kind): (&String, &Json)| match name.strip_suffix('!') {
        Some(name) => pii(json!({"name": name, "type": kind})),
        None => json!({"name": name, "type": kind}),
    };
    let fields: Vec<_> = fields.as_object().unwrap().iter().map(field).collect();
    json!({"type": "record", "name": name, "fields": fields})
}

pub fn json_schema(schema: Json) -> Contract {
    Contract::new(Format::Json, schema.to_string())
}

/// A JSON Schema of an object.
pub fn object(properties: Json) -> Json {
    json!({"type": "object", "properties": properties})
}

pub fn pii(mut schema: Json) -> Json {
    schema["confluent:tags"] = json!(["PII"]);
    schema
}

/// A string tagged `PII`, in Avro or JSON Schema.
pub fn secret() -> Json {
    pii(json!({"type": "string"}))
}

/// What follows the magic byte and the id.
pub fn payload(record: &Serialized) -> &[u8] {
    &record.bytes().unwrap()[5..]
}

/// `payload` under the id of the first contract that a registry is given.
pub fn framed(payload: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 0, 1], payload].concat()
}

/// The topic twice: with the fast paths, and without.
pub fn on_both_paths(contract: &Contract) -> [Topic; 2] {
    ["true", "false"]
        .map(|on| Topic::with(contract.clone(), |it| it.property("fast.paths.enable", on)))
}
