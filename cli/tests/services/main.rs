//! Our command line beside Confluent's clients, Apache Kafka, Vault and moto.
//!
//! Needs `scripts/services start`, and the variables of `scripts/services env`.

mod support;

mod cases;
mod free_registries;
mod kafka;
mod key_stores;
mod kms;
mod mcp;
mod protovalidate;
mod registration;
mod variants;
mod warehouse;
