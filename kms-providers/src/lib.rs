//! Key management services for `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

mod common;
mod configured;
mod local;

pub use configured::{PROPERTY_NAMES, from_properties};
pub use local::LocalKms;
