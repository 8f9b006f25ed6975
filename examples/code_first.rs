//! A contract that starts from a struct: `cargo run --example code_first --features authoring`.

use apache_avro::AvroSchema;
use kafka_contracts::{
    Contract, Format, Rule, RuleMode,
    authoring::{ContractFile, Publisher},
    kms::LocalKms,
    registry::EmbeddedRegistry,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An order in the shop.
#[derive(Debug, PartialEq, Serialize, Deserialize, AvroSchema, JsonSchema)]
#[avro(namespace = "shop")]
struct Order {
    order_id: String,
    #[schemars(extend("confluent:tags" = ["PII"]))]
    card_number: String,
    total_cents: i64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let encrypt_pii = Rule::transform("encryptPii", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "orders-kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "orders");
    let json = Contract::new(Format::Json, serde_json::to_string(&schemars::schema_for!(Order))?);
    // Avro's derive has no attribute for tags, so the contract names the field.
    let avro = Contract::new(Format::Avro, serde_json::to_string(&Order::get_schema())?)
        .with_tag("shop.Order.card_number", "PII");
    let topics = [("json-orders", json), ("avro-orders", avro)];

    // `ContractFile::save` would write each for review, and `kafka-contracts publish` take it from there.
    let files = topics.clone().map(|(topic, contract)| {
        ContractFile::new(format!("{topic}-value"), contract.with_rule(encrypt_pii.clone()))
    });
    let registry = EmbeddedRegistry::new();
    Publisher::new(&registry).publish(&files).await?;

    let contracts =
        kafka_contracts::builder().registry(registry).kms(LocalKms::new("demo secret")).build()?;
    let order = Order {
        order_id: "ord-1001".into(),
        card_number: "4111111111111111".into(),
        total_cents: 18_698,
    };
    for (topic, _) in topics {
        let serializer = contracts.serializer(topic);
        serializer.warm_up_for::<Order>().await?;
        let record = serializer.serialize(&order).await?;
        let on_wire = record.bytes().unwrap_or_default().escape_ascii().to_string();
        println!("{topic}: {on_wire}");
        assert!(!on_wire.contains(&order.card_number));
        let back = contracts.deserializer(topic).deserialize::<Order>(&record).await?;
        assert_eq!(back.as_ref(), Some(&order));
    }
    Ok(())
}
