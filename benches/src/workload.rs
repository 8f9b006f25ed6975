//! The standard workload of `benches/workload`: one order, three formats, five scenarios.

use kafka_contracts::{
    Contract, Contracts, Format,
    kms::LocalKms,
    registry::{Compatibility, EmbeddedRegistry, RegistryConfig},
};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub const SECRET: &str = "a secret for benchmarks";
pub const FORMATS: [Format; 3] = [Format::Avro, Format::Protobuf, Format::Json];

#[derive(Clone, Copy, PartialEq)]
pub enum Scenario {
    Plain,
    Validate,
    Encrypt,
    Full,
    Migrate,
}

impl Scenario {
    pub const ALL: [Self; 5] =
        [Self::Plain, Self::Validate, Self::Encrypt, Self::Full, Self::Migrate];

    pub fn name(self) -> &'static str {
        ["plain", "validate", "encrypt", "full", "migrate"][self as usize]
    }

    pub fn encrypts(self) -> bool {
        matches!(self, Self::Encrypt | Self::Full)
    }

    /// Registers its contract, or for `migrate` both versions, and gives the topic.
    pub fn register(self, format: Format, registry: &EmbeddedRegistry) -> String {
        let topic = format!("{}-{}", format_name(format), self.name());
        let subject = format!("{topic}-value");
        let mut config = RegistryConfig::default();
        config.compatibility = Some(Compatibility::None);
        registry.configure(&config).unwrap();
        let mut contract = Contract::new(format, schema(format, 1));
        let mut rules = self.name();
        if self == Self::Migrate {
            registry.add(subject.as_str(), contract).unwrap();
            contract = Contract::new(format, schema(format, 2));
            rules = if format == Format::Protobuf { "migrate-protobuf" } else { rules };
        }
        let mut all: Json =
            serde_json::from_str(include_str!("../workload/rule-sets.json")).unwrap();
        if self != Self::Plain {
            contract.rule_set = serde_json::from_value(all[rules].take()).unwrap();
        }
        registry.add(subject, contract).unwrap();
        topic
    }

    /// The order as a reader gets it.
    pub fn expected(self) -> Json {
        let mut order = order_json();
        match self {
            Self::Full => {
                order["note"] = format!("web: {}", order["note"].as_str().unwrap()).into()
            }
            Self::Migrate => {
                let total = order.as_object_mut().unwrap().remove("total_cents").unwrap();
                order["amount_cents"] = total;
            }
            _ => {}
        }
        order
    }
}

pub fn format_name(format: Format) -> String {
    format.to_string().to_lowercase()
}

pub fn client(registry: &EmbeddedRegistry) -> Contracts {
    // Validation is on for every side, in both directions.
    let builder = kafka_contracts::builder().property("json.fail.invalid.schema", "true");
    builder.registry(registry.clone()).kms(LocalKms::new(SECRET)).build().unwrap()
}

pub fn schema(format: Format, version: u32) -> &'static str {
    match (format, version) {
        (Format::Avro, 1) => include_str!("../workload/order-v1.avsc"),
        (Format::Avro, _) => include_str!("../workload/order-v2.avsc"),
        (Format::Protobuf, 1) => include_str!("../workload/order-v1.proto"),
        (Format::Protobuf, _) => include_str!("../workload/order-v2.proto"),
        (_, 1) => include_str!("../workload/order-v1.schema.json"),
        _ => include_str!("../workload/order-v2.schema.json"),
    }
}

pub fn order_json() -> Json {
    serde_json::from_str(include_str!("../workload/order.json")).unwrap()
}

/// The order as a serde struct and as a prost message, in one version.
macro_rules! version {
    ($module:ident, $cents:ident, $number:literal) => {
        pub mod $module {
            use super::*;

            #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
            pub struct Order {
                pub order_id: String,
                pub created_at: i64,
                pub status: Status,
                pub customer: Customer,
                pub card_number: String,
                pub items: Vec<Item>,
                pub $cents: i64,
                pub currency: String,
                pub note: String,
            }

            pub mod proto {
                use super::*;

                #[derive(Clone, PartialEq, prost::Message, Deserialize)]
                pub struct Order {
                    #[prost(string, tag = "1")]
                    pub order_id: String,
                    #[prost(int64, tag = "2")]
                    pub created_at: i64,
                    #[prost(int32, tag = "3")]
                    #[serde(deserialize_with = "status_number")]
                    pub status: i32,
                    #[prost(message, optional, tag = "4")]
                    pub customer: Option<Customer>,
                    #[prost(string, tag = "5")]
                    pub card_number: String,
                    #[prost(message, repeated, tag = "6")]
                    pub items: Vec<Item>,
                    #[prost(int64, tag = $number)]
                    pub $cents: i64,
                    #[prost(string, tag = "8")]
                    pub currency: String,
                    #[prost(string, tag = "9")]
                    pub note: String,
                }
            }
        }
    };
}
version!(v1, total_cents, "7");
version!(v2, amount_cents, "10");

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    New,
    Paid,
    Shipped,
}

fn status_number<'de, D: serde::Deserializer<'de>>(symbol: D) -> Result<i32, D::Error> {
    Status::deserialize(symbol).map(|status| status as i32)
}

#[derive(Clone, PartialEq, prost::Message, Serialize, Deserialize)]
pub struct Customer {
    #[prost(int64, tag = "1")]
    pub id: i64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub email: String,
    #[prost(string, optional, tag = "4")]
    pub phone: Option<String>,
    #[prost(string, tag = "5")]
    pub country: String,
}

#[derive(Clone, PartialEq, prost::Message, Serialize, Deserialize)]
pub struct Item {
    #[prost(string, tag = "1")]
    pub sku: String,
    #[prost(int32, tag = "2")]
    pub quantity: i32,
    #[prost(int64, tag = "3")]
    pub price_cents: i64,
}

/// The order of a scenario as one of the Rust types above.
pub fn typed<T: serde::de::DeserializeOwned>(order: Json) -> T {
    serde_json::from_value(order).unwrap()
}

/// The values of the three fields that are tagged `PII`.
pub fn secrets() -> [String; 3] {
    let order: v1::Order = typed(order_json());
    [order.customer.name, order.customer.email, order.card_number]
}
