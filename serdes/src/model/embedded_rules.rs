//! The rules and metadata of a contract, in the form that a schema's text can hold.

use serde::{Deserialize, Serialize};

use super::{Contract, Metadata, Reference, RuleSet};

/// What stands inside the schema of a version that was published with `--embed-rules`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct EmbeddedRules {
    /// The contract's metadata.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    /// The contract's rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule_set: Option<RuleSet>,
    /// The subject's `compatibilityGroup`, which a registry without metadata has no use for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compatibility_group: Option<String>,
    /// A copy of the contract's references. Apicurio tells versions apart by their text alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// The schema as it was written, where the registry holds a translation of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SchemaSource>,
}

/// A schema with all that it refers to. Glue and Iglu have no references, and take only some
/// drafts of JSON Schema, so what they hold lacks tags and the rules of referenced contracts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchemaSource {
    /// The schema's text.
    pub schema: String,
    /// Everything that it refers to by reference name, with dependencies before their dependants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<(String, Contract)>,
}

/// Where the rules of a version were found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Embedding {
    /// What its schema held.
    pub rules: EmbeddedRules,
    /// The contract as the registry has it, by which the registry finds it again.
    pub stored: Contract,
}
