//! The contract model, framing, codecs and rule engine of `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the API of this crate.

// The code of a format is compiled in any case. Its feature adds the parser, and the crates for that.
#![cfg_attr(
    not(all(feature = "json-schema", feature = "protobuf")),
    allow(dead_code, unused_imports)
)]

mod client;
mod config;
mod coverage;
mod embedding;
mod engine;
mod error;
mod formats;
mod framing;
#[doc(hidden)]
pub mod internal;
mod model;
mod record;
mod resolve;
pub mod rules;
mod schema;
pub mod service_levels;
mod shape;
mod support;

pub use async_trait::async_trait;
pub use client::{
    Contracts, Decode, Deserializer, Encode, FromProtobuf, Incoming, Outgoing, PlainJson, Protobuf,
    Received, Serialized, Serializer, Written,
};
pub use config::{IdLocation, Properties, Selection, SubjectStrategy, TagReach};
pub use error::{Error, ErrorKind, Result};
pub use model::{
    Algorithm, Contract, ContractVersion, Dek, DekId, Deleted, Direction, EnableAt, Format, Guid,
    Header, Kek, KeyStore, Lifecycle, Limits, Metadata, Phase, RecordPart, Reference, Registry,
    Rule, RuleKind, RuleMode, RuleSet, SchemaId, Secret, Subject, Value, Version,
};
pub(crate) use model::{Framing, Logical, Provenance, TimeUnit};
pub(crate) use record::FieldKey;
pub use record::{Data, ValueRef};
