//! CEL rules from a contract, on records of each format.

mod conditions;
mod fields;
mod inline;
mod protovalidate;
mod transforms;
mod types;

use kafka_contracts::{Contract, Format, Rule, RuleMode};
use serde_json::{Value as Json, json};

fn transform(expr: &str) -> Rule {
    Rule::transform("rebuild", "CEL", RuleMode::Write).with_expr(expr)
}

fn field_transform(expr: &str) -> Rule {
    Rule::transform("change", "CEL_FIELD", RuleMode::Write).with_expr(expr)
}

fn field_condition(expr: &str) -> Rule {
    Rule::condition("check", "CEL_FIELD", RuleMode::Write).with_expr(expr)
}

/// The Avro record `test.Row`.
fn avro_row(fields: Json) -> Contract {
    let schema = json!({"type": "record", "name": "Row", "namespace": "test", "fields": fields});
    Contract::new(Format::Avro, schema.to_string())
}

/// An order with an optional `mail`, tagged `labels`, and `items` whose `sku` is tagged.
fn orders() -> [Contract; 3] {
    let avro = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
        {"name": "id", "type": "int"},
        {"name": "paid", "type": "boolean"},
        {"name": "mail", "type": ["null", "string"], "default": null},
        {"name": "labels", "type": {"type": "array", "items": "string"}, "confluent:tags": ["TEXT"]},
        {"name": "items", "type": {"type": "array", "items": {
            "type": "record", "name": "Item", "fields": [
                {"name": "sku", "type": "string", "confluent:tags": ["TEXT"]},
                {"name": "count", "type": "int"}]}}}]}"#;
    let protobuf = r#"syntax = "proto3"; package shop; import "confluent/meta.proto";
        message Order {
            int32 id = 1; bool paid = 2; optional string mail = 3;
            repeated string labels = 4 [(confluent.field_meta).tags = "TEXT"];
            repeated Item items = 5;
        }
        message Item { string sku = 1 [(confluent.field_meta).tags = "TEXT"]; int32 count = 2; }"#;
    let json = r#"{"type": "object", "additionalProperties": false, "properties": {
        "id": {"type": "integer"},
        "paid": {"type": "boolean"},
        "mail": {"type": ["string", "null"]},
        "labels": {"type": "array", "items": {"type": "string"}, "confluent:tags": ["TEXT"]},
        "items": {"type": "array", "items": {"type": "object", "properties": {
            "sku": {"type": "string", "confluent:tags": ["TEXT"]},
            "count": {"type": "integer"}}}}}}"#;
    [(Format::Avro, avro), (Format::Protobuf, protobuf), (Format::Json, json)]
        .map(|(format, schema)| Contract::new(format, schema))
}

fn order() -> Json {
    order_with(json!({}))
}

fn order_with(changes: Json) -> Json {
    let order = json!({
        "id": 7, "paid": true, "mail": "ada@example.com", "labels": ["gift", "rush"],
        "items": [{"sku": "a", "count": 1}, {"sku": "b", "count": 2}],
    });
    changed(order, changes)
}

fn changed(mut record: Json, changes: Json) -> Json {
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    record
}
