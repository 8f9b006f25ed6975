//! Contracts and their parts in the registry's own shape, and the plain data that goes with them.

mod contract;
mod embedded_rules;
mod framing;
mod header;
mod identity;
mod keys;
mod limits;
mod logical;
mod registry;
mod rule;
mod value;

pub use contract::{Contract, ContractVersion, Format, Lifecycle, Metadata, Reference};
pub use embedded_rules::{EmbeddedRules, Embedding, SchemaSource};
pub use framing::{Framing, Unframed};
pub use header::Header;
pub use identity::{Guid, RecordPart, SchemaId, Subject, Version};
pub use keys::{Algorithm, Dek, DekId, Kek, KeyStore, Secret};
pub use limits::Limits;
pub use logical::{Logical, Provenance, TimeUnit};
pub use registry::{Deleted, Registry};
pub use rule::{Direction, EnableAt, Phase, Rule, RuleKind, RuleMode, RuleSet};
pub use value::Value;
