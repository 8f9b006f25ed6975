//! Field and payload encryption for `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

mod cipher;
mod config;
mod keyring;
mod keys;
mod kms;
mod persons;
mod plaintext;
mod pseudonym;
mod rule;
mod seal;

#[doc(hidden)]
pub use cipher::{GCM_BACKEND, open, seal};
pub use config::PROPERTY_NAMES;
#[doc(hidden)]
pub use config::RuleParameters;
pub use keyring::Keyring;
#[doc(hidden)]
pub use keyring::Stores;
pub use kms::{Kms, KmsKey};
pub use persons::{MemoryPersonKeyStore, PersonHash, PersonKey, PersonKeyStore};
