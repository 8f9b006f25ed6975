//! Typed producers and consumers on your own [`rdkafka`] clients.
//!
//! | To | Use |
//! | --- | --- |
//! | write records under their contract | [`Producer`], [`Record`] |
//! | read them, alone or in a group | [`Consumer`], [`Consumed`] |
//! | send dead letters to Kafka | [`KafkaSink`] |
//! | send dead letters back | [`Replay`] |
//!
//! The clients stay yours: settings, contexts, subscriptions and transactions are rdkafka's.

// Without the feature the crate is empty, so that the workspace builds with no C toolchain.
#![cfg(feature = "rdkafka")]

mod config;
mod consumer;
mod dead_letters;
mod failure;
mod producer;
mod raw;
mod waiting;

pub use config::producer_config;
#[doc(hidden)]
pub use config::with_producer_defaults;
pub use consumer::{Consumed, Consumer};
pub use dead_letters::{KafkaSink, Replay, dead_letter};
#[doc(hidden)]
pub use failure::{is_passing, kafka_error};
pub use producer::{Delivery, Producer, Receipt, Record};
#[doc(hidden)]
pub use raw::RawRecord;
/// The version of `rdkafka` whose clients this module takes.
#[doc(no_inline)]
pub use rdkafka;
