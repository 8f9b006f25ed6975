//! Registry clients and the embedded registry of `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

mod admin;
mod property_names;

pub use admin::{Compatibility, CompatibilityPolicy, Deletion, RegistryAdmin, RegistryConfig};
#[doc(hidden)]
pub use property_names::PROPERTY_NAMES;
