//! One person is erased from two topics, and no record is touched: `cargo run --example erasure`.

use kafka_contracts::{
    Contract, Format, PlainJson, Rule, RuleMode,
    kms::{LocalKms, MemoryPersonKeyStore},
    registry::EmbeddedRegistry,
};

const CUSTOMER: &str = r#"{"type": "record", "name": "Customer", "fields": [
    {"name": "customer_id", "type": "long"},
    {"name": "born", "type": ["null", {"type": "int", "logicalType": "date"}], "confluent:tags": ["PII"]},
    {"name": "contacts", "type": {"type": "map", "values": "string"}, "confluent:tags": ["PII"]},
    {"name": "sealed", "type": ["null", "bytes"], "default": null}]}"#;

const ORDER: &str = r#"{"type": "object", "properties": {
    "customer_id": {"type": "integer"},
    "total_cents": {"type": "integer"},
    "address": {"type": "string", "confluent:tags": ["PII"]},
    "sealed": {"type": "string"}}}"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> kafka_contracts::Result<()> {
    let seal = Rule::transform("sealPii", "SEAL", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("seal.into", "sealed")
        .with_param("seal.person", "message.customer_id")
        .with_param("encrypt.kek.name", "people")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "people");
    let registry = EmbeddedRegistry::new();
    registry
        .add("customers-value", Contract::new(Format::Avro, CUSTOMER).with_rule(seal.clone()))?;
    registry.add("orders-value", Contract::new(Format::Json, ORDER).with_rule(seal))?;

    // A service would set `key.store.url` to `postgres://…` or `sqlite:PATH`.
    let persons = MemoryPersonKeyStore::new();
    let builder = || {
        let builder = kafka_contracts::builder().registry(registry.clone());
        builder.kms(LocalKms::new("demo secret")).person_key_store(persons.clone())
    };

    let values = [
        (
            "customers",
            r#"{"customer_id": 1, "born": 7305, "contacts": {"one@example.com": "home"}}"#,
        ),
        (
            "customers",
            r#"{"customer_id": 2, "born": 9131, "contacts": {"two@example.com": "work"}}"#,
        ),
        ("orders", r#"{"customer_id": 1, "total_cents": 1999, "address": "1 First Street"}"#),
        ("orders", r#"{"customer_id": 2, "total_cents": 450, "address": "2 Second Street"}"#),
    ];
    let (producer, mut records) = (builder().build()?, Vec::new());
    for (topic, value) in values {
        records.push((topic, producer.serializer(topic).serialize(&PlainJson(value)).await?));
    }

    builder().build_keyring()?.forget("people", ["1"]).await?;
    println!("customer 1 is forgotten");

    // A client that is running already would follow within `cache.expiry.secs`.
    let consumer = builder().build()?;
    for (topic, record) in &records {
        if let Some(read) = consumer.deserializer(topic).read::<PlainJson>(record).await? {
            println!("{topic}: {}, erased: {:?}", read.value().0, read.erased_fields());
            assert_eq!(read.erased_fields().is_empty(), read.value().0.contains(r#"id":2"#));
        }
    }
    let again = consumer.serializer("orders").serialize(&PlainJson(values[2].1)).await;
    println!("a new order of theirs: {}", again.expect_err("the person is forgotten"));
    Ok(())
}
