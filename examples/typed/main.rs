//! Types that are generated from a contract file: `cargo run --example typed`.

use kafka_contracts::{
    Contract, Format,
    kms::LocalKms,
    registry::EmbeddedRegistry,
    typed::{Decimal, JsonValue},
};

// An example cannot have a build script, so `kafka-contracts generate` wrote this module. A crate
// with the `build.rs` beside it has `include!(concat!(env!("OUT_DIR"), "/contracts.rs"));` instead.
include!("contracts.rs");

const CONTRACT: &str = include_str!("orders.json");
const SCHEMA: &str = include_str!("order.avsc");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!(
        "orders.json\n{CONTRACT}\norder.avsc\n{SCHEMA}\nbuild.rs\n{}",
        include_str!("build.rs")
    );

    // A service would call `kafka_contracts::connect(url)`, and its registry would hold the contract.
    let (registry, mut contract) = (EmbeddedRegistry::new(), Contract::new(Format::Avro, SCHEMA));
    contract.rule_set = serde_json::from_value(CONTRACT.parse::<JsonValue>()?["ruleSet"].take())?;
    registry.add("orders-value", contract)?;
    let contracts =
        kafka_contracts::builder().registry(registry).kms(LocalKms::new("demo secret")).build()?;
    let serializer = contracts.serializer("orders");
    serializer.warm_up_for_blocking::<Order>()?;

    let order = Order {
        order_id: "ord-1001".into(),
        card_number: "4111111111111111".into(),
        total: Decimal::new(18_698, 2),
        status: Status::Paid,
    };
    let record = serializer.serialize_blocking(&order)?;
    println!("on the wire: {}", record.bytes().unwrap_or_default().escape_ascii());

    let back = contracts.deserializer("orders").deserialize_blocking::<Order>(&record)?;
    println!("coming back: {back:?}");
    assert_eq!(back, Some(order));
    Ok(())
}
