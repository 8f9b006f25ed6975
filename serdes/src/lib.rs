//! The contract model, framing, codecs and rule engine of `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate. The rest is shared
//! between the project's crates and may change in any release.

mod client;
pub mod config;
pub mod coverage;
mod engine;
mod error;
mod formats;
pub mod framing;
mod model;
mod record;
mod resolve;
pub mod rules;
pub mod schema;
pub mod service_levels;
pub mod support;

pub use async_trait::async_trait;
pub use client::*;
pub use config::{IdLocation, Limits, Properties, Selection, SubjectStrategy, TagReach};
pub use error::{Error, ErrorKind, Result};
pub use formats::protobuf::{imports_of, is_builtin_import};
pub use framing::Header;
pub use model::*;
#[doc(hidden)]
pub use record::Provenance;
pub use record::{Data, FieldKey, Value, ValueRef};
pub use resolve::MAJOR_VERSION_PROPERTIES;
