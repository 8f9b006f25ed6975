//! A `prost` message under a contract, with no server or `protoc`: `cargo run --example protobuf`.

use kafka_contracts::{
    Contract, Format, PlainJson, Protobuf, Rule, RuleMode, kms::LocalKms,
    registry::EmbeddedRegistry,
};

/// As `prost-build` generates it. It knows nothing of tags: they come from the registry.
#[derive(Clone, PartialEq, prost::Message)]
struct Payment {
    #[prost(string, tag = "1")]
    order_id: String,
    #[prost(string, tag = "2")]
    card_number: String,
    #[prost(int64, tag = "3")]
    cents: i64,
}

const SCHEMA: &str = r#"
syntax = "proto3";
package shop;
import "confluent/meta.proto";

message Payment {
  string order_id = 1;
  string card_number = 2 [(confluent.field_meta).tags = "PCI"];
  int64 cents = 3;
}"#;

fn main() -> kafka_contracts::Result<()> {
    let positive = Rule::condition("positive", "CEL", RuleMode::Write)
        .with_expr("message.cents > 0")
        .with_doc("a payment needs an amount");
    let encrypt_cards = Rule::transform("encryptCards", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PCI")
        .with_param("encrypt.kek.name", "payments-kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "payments");
    let registry = EmbeddedRegistry::new();
    let contract = Contract::new(Format::Protobuf, SCHEMA);
    registry.add("payments-value", contract.with_rule(positive).with_rule(encrypt_cards))?;
    let contracts =
        kafka_contracts::builder().registry(registry).kms(LocalKms::new("demo secret")).build()?;
    let (writer, reader) = (contracts.serializer("payments"), contracts.deserializer("payments"));

    let payment = Payment {
        order_id: "ord-1001".into(),
        card_number: "4111111111111111".into(),
        cents: 4_250,
    };
    let record = writer.serialize_blocking(&Protobuf(&payment))?;
    println!("on the wire:  {}", record.bytes().unwrap_or_default().escape_ascii());

    if let Some(Protobuf::<Payment>(back)) = reader.deserialize_blocking(&record)? {
        println!("as its type:  {back:?}");
        assert_eq!(back, payment);
    }
    // A tool that has no generated type reads the same record as JSON.
    if let Some(PlainJson::<String>(text)) = reader.deserialize_blocking(&record)? {
        println!("as JSON:      {text}");
    }

    let free = Payment { cents: 0, ..payment };
    let refusal = writer.serialize_blocking(&Protobuf(&free)).expect_err("the contract refuses it");
    println!("a bad record: {refusal}");
    Ok(())
}
