//! Field and payload encryption for `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate.

mod cipher;
mod kms;

#[doc(hidden)]
pub use cipher::{open, seal};
pub use kms::{Kms, KmsKey};
