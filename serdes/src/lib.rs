//! The contract model, framing, codecs and rule engine of `kafka-contracts`.
//!
//! Depend on `kafka-contracts`, which re-exports the public part of this crate. The rest is shared
//! between the project's crates and may change in any release.

#![allow(dead_code, unused_imports)]

pub mod config;
mod error;
mod formats;
pub mod framing;
mod model;
mod record;
pub mod rules;
pub mod schema;
pub mod service_levels;
pub mod support;

pub use async_trait::async_trait;
pub use config::{Limits, Properties};
pub use error::{Error, ErrorKind, Result};
pub use formats::protobuf::{imports_of, is_builtin_import};
pub use framing::Header;
pub use model::*;
pub use record::{Data, FieldKey, Value, ValueRef};
