//! Data encryption keys, from the registry and the KMS to the thread that encrypts.
//!
//! A rule holds a [`Line`]: the versions of one key that this process has unwrapped. Records read
//! it without a lock. `loading` fills it when a record finds no key, and `upkeep` rotates, checks
//! and drops keys in the background. Both reach the outside through a [`Source`].

mod key;
mod line;
mod loading;
mod source;
mod upkeep;
mod wrapping;

pub(crate) use key::{Key, now_ms};
pub(crate) use line::{Held, Line, Policy};
pub(crate) use loading::{Loads, Want};
pub(crate) use source::{Source, found, no_such_dek};
pub(crate) use wrapping::Providers;

fn count(event: &'static str) {
    metrics::counter!("kafka_contracts_dek_events_total", "event" => event).increment(1);
}
