//! Registry clients and the embedded registry of `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

mod admin;
#[cfg(feature = "http")]
mod http;
mod property_names;

pub use admin::{Compatibility, CompatibilityPolicy, Deletion, RegistryAdmin, RegistryConfig};
#[cfg(feature = "http")]
pub use http::{HttpRegistry, HttpRegistryBuilder, OAuthClient};
#[doc(hidden)]
pub use property_names::PROPERTY_NAMES;
