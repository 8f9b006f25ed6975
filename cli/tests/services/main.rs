//! Our command line beside Confluent's Python and JavaScript clients, Vault and moto.
//!
//! Needs `scripts/services start`, and the variables of `scripts/services env`.

mod support;

mod cases;
#[cfg(feature = "kafka")]
mod kafka;
mod kms;
mod registration;
