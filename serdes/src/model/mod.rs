//! Contracts and their parts, in the registry's own shape.

mod contract;
mod identity;
mod keys;
mod registry;
mod rule;

pub use contract::{Contract, ContractVersion, Format, Lifecycle, Metadata, Reference};
pub use identity::{Guid, RecordPart, SchemaId, Subject, Version};
pub use keys::{Algorithm, Dek, DekId, Kek, KeyStore, Secret};
pub use registry::{Deleted, Registry};
pub use rule::{Direction, EnableAt, Phase, Rule, RuleKind, RuleMode, RuleSet};
