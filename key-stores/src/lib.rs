//! Key stores in SQLite and PostgreSQL for `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, and set `key.store.url`.

mod database;
mod failure;
mod keys;
mod persons;
mod tables;

pub use database::SqlKeyStore;
