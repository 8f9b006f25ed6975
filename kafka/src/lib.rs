//! Typed producers and consumers on your own [`rdkafka`] clients.
//!
//! | To | Use |
//! | --- | --- |
//! | make clients with safe settings | [`producer_config`], [`consumer_config`] |
//! | write records under their contract | [`Producer`], [`Record`] |
//! | read them, alone or in a group | [`Consumer`], [`Consumed`] |
//! | send dead letters to Kafka | [`KafkaSink`] |
//! | send dead letters back | [`Replay`] |
//!
//! The clients stay yours: settings, contexts, subscriptions and transactions are rdkafka's.

// Without the feature the crate is empty, so that the workspace builds with no C toolchain.
#![cfg(feature = "rdkafka")]

mod cluster;
mod config;
mod consumer;
mod dead_letters;
mod failure;
mod headers;
mod producer;
mod raw;
mod waiting;

pub use config::{consumer_config, producer_config};
pub use consumer::{Consumed, Consumer};
pub use dead_letters::{KafkaSink, Replay, dead_letter};
pub use producer::{Delivery, Producer, Receipt, Record};
/// The version of `rdkafka` whose clients this module takes.
#[doc(no_inline)]
pub use rdkafka;

/// What the command line needs beyond the API. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        config::with_defaults,
        failure::{is_about_the_group, is_passing, kafka_error},
        raw::RawRecord,
    };
}

use internal::{RawRecord, is_passing, kafka_error, with_defaults};
