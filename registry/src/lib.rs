//! Registry clients and the embedded registry of `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

mod admin;
#[cfg(feature = "embedded")]
#[doc(hidden)]
pub mod compatibility;
#[cfg(feature = "embedded")]
mod embedded;
#[cfg(feature = "http")]
mod http;
mod property_names;
#[cfg(feature = "server")]
mod server;

pub use admin::{Compatibility, CompatibilityPolicy, Deletion, RegistryAdmin, RegistryConfig};
#[cfg(feature = "embedded")]
pub use embedded::EmbeddedRegistry;
#[cfg(feature = "embedded")]
#[doc(hidden)]
pub use embedded::{
    inheritance::inherit,
    rule_check::check as check_rule_set,
    text::{normalized_schema, resolved_schema},
};
#[cfg(feature = "http")]
pub use http::{HttpRegistry, HttpRegistryBuilder, OAuthClient};
#[cfg(feature = "http")]
#[doc(hidden)]
pub use http::{JsonService, ReadRefusal};
#[doc(hidden)]
pub use property_names::PROPERTY_NAMES;
#[cfg(feature = "server")]
pub use server::{Fault, ReceivedRequest, RegistryServer};
