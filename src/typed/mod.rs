//! What the types of `kafka-contracts generate` are made of, so that a program needs no other crate.

mod avro;
mod json;
mod protobuf;

pub use bigdecimal::BigDecimal;
pub use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
pub use rust_decimal::Decimal;
pub use serde_json::Value as JsonValue;
pub use uuid::Uuid;

/// What only generated code names.
#[doc(hidden)]
pub mod support {
    use std::fmt;

    pub use kafka_contracts_serdes::internal::asks_for_contract;
    pub use serde;
    pub use serde_with::{As, Bytes, DisplayFromStr, Same};

    pub use super::{
        avro::{Days, Ticks},
        json::Present,
        protobuf::{Message, deserialize_enum, only_one, serialize_enum},
    };

    /// Stands for a protected value in `Debug` output.
    pub struct Redacted;

    impl fmt::Debug for Redacted {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("<REDACTED>")
        }
    }

    /// Tells the library the contract of a type that is written. `record` is its Protobuf message.
    #[inline(always)]
    pub fn tell_serializer<S: serde::Serializer>(
        serializer: S,
        contract: &'static str,
        record: &'static str,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit_variant(contract, 0, record)
    }

    /// The same for a type that is read.
    #[inline(always)]
    pub fn tell_deserializer<'de, D: serde::Deserializer<'de>>(
        deserializer: D,
        contract: &'static str,
        record: &'static [&'static str],
    ) -> D::Error {
        let answer = deserializer.deserialize_enum(contract, record, serde::de::IgnoredAny);
        answer
            .err()
            .unwrap_or_else(|| serde::de::Error::custom("the type was only asked for its contract"))
    }
}
