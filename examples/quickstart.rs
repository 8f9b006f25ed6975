//! An order goes through its contract and back, with no server: `cargo run --example quickstart`.

use kafka_contracts::{
    Contract, Format, Rule, RuleMode, kms::LocalKms, registry::EmbeddedRegistry,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Order {
    order_id: String,
    email: String,
    card_number: String,
    total_cents: i64,
}

const SCHEMA: &str = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
    {"name": "order_id", "type": "string"},
    {"name": "email", "type": "string", "confluent:tags": ["PII"]},
    {"name": "card_number", "type": "string", "confluent:tags": ["PII"]},
    {"name": "total_cents", "type": "long"}]}"#;

fn main() -> kafka_contracts::Result<()> {
    let valid_email = Rule::condition("validEmail", "CEL", RuleMode::Write)
        .with_expr("message.email.isEmail()")
        .with_doc("an order needs a valid email address");
    let encrypt_pii = Rule::transform("encryptPii", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "orders-kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "orders");
    let contract =
        Contract::new(Format::Avro, SCHEMA).with_rule(valid_email).with_rule(encrypt_pii);

    // A service would call `kafka_contracts::connect(url)`, and its registry would hold the contract.
    let registry = EmbeddedRegistry::new();
    registry.add("orders-value", contract)?;
    let contracts =
        kafka_contracts::builder().registry(registry).kms(LocalKms::new("demo secret")).build()?;
    let (serializer, deserializer) =
        (contracts.serializer("orders"), contracts.deserializer("orders"));

    let order = Order {
        order_id: "ord-1001".into(),
        email: "alex@example.com".into(),
        card_number: "4111111111111111".into(),
        total_cents: 18_698,
    };
    println!("going in:    {order:?}");

    let record = serializer.serialize_blocking(&order)?;
    println!("on the wire: {}", record.bytes().unwrap_or_default().escape_ascii());

    if let Some(back) = deserializer.deserialize_blocking::<Order>(&record)? {
        println!("coming back: {back:?}");
        assert_eq!(back, order);
    }

    let bad = Order { email: "not an address".into(), ..order };
    let refusal = serializer.serialize_blocking(&bad).expect_err("the contract refuses it");
    println!("a bad order: {refusal}");
    Ok(())
}
