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
mod framing;
mod model;
mod record;
mod resolve;
pub mod rules;
pub mod schema;
pub mod service_levels;
pub mod shape;
pub mod support;

pub use async_trait::async_trait;
pub use client::*;
pub use config::{IdLocation, Properties, Selection, SubjectStrategy, TagReach};
pub use error::{Error, ErrorKind, Result};
pub use formats::findings::Problem;
pub use framing::id_header;
pub use model::*;
pub use record::{Data, FieldKey, ValueRef};
pub use resolve::MAJOR_VERSION_PROPERTIES;
