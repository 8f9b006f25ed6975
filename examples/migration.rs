//! Two breaking changes with no cutover: `cargo run --example migration`.
//!
//! Version 2 renames a field, and version 3 nests it with a currency. Producers and consumers of
//! all three share one topic, and each consumer sees only its own type.

use std::fmt::Debug;

use kafka_contracts::{
    Contract, Contracts, Format, Result, Rule, RuleMode, Selection, Serialized,
    registry::{EmbeddedRegistry, RegistryConfig},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[derive(Debug, Serialize, Deserialize)]
struct OrderV1 {
    id: i64,
    total: i64,
}

#[derive(Debug, Serialize, Deserialize)]
struct OrderV2 {
    id: i64,
    total_cents: i64,
}

#[derive(Debug, Serialize, Deserialize)]
struct OrderV3 {
    id: i64,
    price: Money,
}

#[derive(Debug, Serialize, Deserialize)]
struct Money {
    cents: i64,
    currency: String,
}

/// The metadata property that names a compatibility group.
const GROUP: &str = "application.major.version";

fn main() -> Result<()> {
    // The registry compares only versions of one group, so a new group may break the schema.
    let registry = EmbeddedRegistry::new();
    registry.configure(&RegistryConfig::new().with_compatibility_group(GROUP))?;
    for contract in versions() {
        registry.add("orders-value", contract)?;
    }
    let contracts = kafka_contracts::builder().registry(registry).build()?;

    let producer =
        |major| contracts.serializer("orders").with_selection(Selection::group(GROUP, major));
    let price = |cents, currency: &str| Money { cents, currency: currency.into() };
    let topic = [
        // This id does not fit a JavaScript number, and it arrives with every digit.
        producer("1").serialize_blocking(&OrderV1 { id: 9_007_199_254_740_993, total: 1_250 })?,
        producer("2").serialize_blocking(&OrderV2 { id: 2, total_cents: 990 })?,
        producer("3").serialize_blocking(&OrderV3 { id: 3, price: price(4_500, "EUR") })?,
        producer("3").serialize_blocking(&OrderV3 { id: 4, price: price(700, "USD") })?,
    ];

    consume::<OrderV1>(&contracts, "1", &topic);
    consume::<OrderV2>(&contracts, "2", &topic);
    consume::<OrderV3>(&contracts, "3", &topic);
    Ok(())
}

/// A version's rules describe the step between it and the version before, in both directions.
fn versions() -> [Contract; 3] {
    let order = |major, field: &str| {
        let schema = format!(
            r#"{{"type": "record", "name": "Order", "fields": [{{"name": "id", "type": "long"}}, {field}]}}"#
        );
        Contract::new(Format::Avro, schema).with_property(GROUP, major)
    };
    let rule = |name, mode, expr| Rule::transform(name, "JSONATA", mode).with_expr(expr);

    let first = order("1", r#"{"name": "total", "type": "long"}"#);

    let second = order("2", r#"{"name": "total_cents", "type": "long"}"#)
        .with_rule(rule("toCents", RuleMode::Upgrade, "{'id': id, 'total_cents': total}"))
        .with_rule(rule("fromCents", RuleMode::Downgrade, "{'id': id, 'total': total_cents}"));

    let price = r#"{"name": "price", "type": {"type": "record", "name": "Money", "fields": [
        {"name": "cents", "type": "long"}, {"name": "currency", "type": "string"}]}}"#;
    let to_price = "{'id': id, 'price': {'cents': total_cents, 'currency': 'EUR'}}";
    let only_euros = Rule::condition("onlyEuros", "JSONATA", RuleMode::Downgrade)
        .with_expr("price.currency = 'EUR'")
        .with_doc("older consumers know only euros");
    // A downgrade runs its rules from the last to the first.
    let third = order("3", price)
        .with_rule(rule("toPrice", RuleMode::Upgrade, to_price))
        .with_rule(rule("fromPrice", RuleMode::Downgrade, "{'id': id, 'total_cents': price.cents}"))
        .with_rule(only_euros);

    [first, second, third]
}

fn consume<T: DeserializeOwned + Debug>(contracts: &Contracts, major: &str, topic: &[Serialized]) {
    println!("a consumer of version {major} reads");
    let consumer = contracts.deserializer("orders").with_selection(Selection::group(GROUP, major));
    for record in topic {
        match consumer.deserialize_blocking::<T>(record) {
            Ok(Some(order)) => println!("  {order:?}"),
            Ok(None) => println!("  a tombstone"),
            Err(error) => println!("  an error: {error}"),
        }
    }
}
