//! A schema with its references, metadata and rules.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Embedding, Guid, Phase, Rule, RuleSet, Subject, Version};
use crate::{Error, ErrorKind, Result};

/// A data contract. It serializes to the body that registers it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Contract {
    /// The language of `schema`.
    #[serde(rename = "schemaType", default, deserialize_with = "null_as_default")]
    pub format: Format,
    /// The schema's text. Protobuf also takes a `FileDescriptorProto` in base64.
    #[serde(default, deserialize_with = "null_as_default")]
    pub schema: String,
    /// The other schemas that it uses.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// Tags and properties. When registering, `None` inherits those of the previous version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    /// The rules. When registering, `None` inherits those of the previous version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule_set: Option<RuleSet>,
}

impl Contract {
    /// A contract that is only a schema.
    pub fn new(format: Format, schema: impl Into<String>) -> Self {
        let schema = schema.into();
        Self { format, schema, references: Vec::new(), metadata: None, rule_set: None }
    }

    /// Adds a rule to the end of the list that its mode and type belong in.
    #[must_use]
    pub fn with_rule(mut self, rule: Rule) -> Self {
        self.rule_set.get_or_insert_default().push(rule);
        self
    }

    /// Sets a metadata property.
    #[must_use]
    pub fn with_property(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.get_or_insert_default().properties.insert(name.into(), value.into());
        self
    }

    /// Tags the fields whose full name matches `pattern`, such as `**.ssn`.
    #[must_use]
    pub fn with_tag(mut self, pattern: impl Into<String>, tag: impl Into<String>) -> Self {
        let tags = &mut self.metadata.get_or_insert_default().tags;
        tags.entry(pattern.into()).or_default().insert(tag.into());
        self
    }

    /// Adds a reference to another schema.
    #[must_use]
    pub fn with_reference(mut self, reference: Reference) -> Self {
        self.references.push(reference);
        self
    }

    /// A metadata property.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.metadata.as_ref()?.properties.get(name).map(String::as_str)
    }

    /// The rules of one list, as declared.
    pub fn rules(&self, phase: Phase) -> &[Rule] {
        self.rule_set.as_ref().map_or(&[], |rule_set| rule_set.rules(phase))
    }

    /// Whether it has this migration rule already, so that the next version only inherits it. The
    /// rule's description may have been edited since.
    pub(crate) fn has_migration(&self, rule: &Rule) -> bool {
        self.rules(Phase::Migration).iter().any(|earlier| {
            !earlier.disabled && *rule == Rule { doc: rule.doc.clone(), ..earlier.clone() }
        })
    }

    /// Whether it has a rule in any of its lists.
    pub fn has_rules(&self) -> bool {
        self.rule_set.as_ref().is_some_and(|rules| rules.iter().next().is_some())
    }

    pub(crate) fn has_tags_or_rules(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| !metadata.tags.is_empty()) || self.has_rules()
    }

    /// The `owner` property, unless the metadata marks it as sensitive.
    pub fn owner(&self) -> Option<&str> {
        let sensitive = self.metadata.as_ref()?.sensitive.contains("owner");
        self.property("owner").filter(|_| !sensitive)
    }

    /// The state in the `lifecycle` property. A contract that states none is active.
    pub fn lifecycle(&self) -> Result<Lifecycle> {
        let Some(state) = self.property("lifecycle") else {
            return Ok(Lifecycle::Active);
        };
        Lifecycle::parse(state).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidContract,
                "the `lifecycle` property must be draft, active, deprecated or retired",
            )
        })
    }
}

/// A contract as a registry holds it. Registries leave out what the request already said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContractVersion {
    /// The subject that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// Its number within the subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// The id that the prefix of a record carries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<u32>,
    /// The id that a record's header, or Glue's prefix, carries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guid: Option<Guid>,
    /// The contract.
    #[serde(flatten)]
    pub contract: Contract,
    /// When it was registered, in milliseconds since 1970.
    #[serde(rename = "ts", default, skip_serializing_if = "Option::is_none")]
    pub registered_at_ms: Option<i64>,
    /// Whether it is soft-deleted.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_false")]
    pub deleted: bool,
    /// How the registry holds it, if its rules came out of its schema.
    #[doc(hidden)]
    #[serde(skip)]
    pub embedding: Option<Arc<Embedding>>,
}

impl From<Contract> for ContractVersion {
    fn from(contract: Contract) -> Self {
        Self {
            subject: None,
            version: None,
            id: None,
            guid: None,
            contract,
            registered_at_ms: None,
            deleted: false,
            embedding: None,
        }
    }
}

/// A schema language.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Format {
    /// Apache Avro.
    #[default]
    Avro,
    /// Protocol Buffers.
    Protobuf,
    /// JSON Schema.
    Json,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Avro => "AVRO",
            Self::Protobuf => "PROTOBUF",
            Self::Json => "JSON",
        })
    }
}

/// A schema that another one uses.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// The Avro full name, Protobuf import path or JSON Schema `$ref` URL.
    pub name: String,
    /// The subject that holds it.
    pub subject: Subject,
    /// Its version there; -1 stands for the latest.
    pub version: i32,
}

impl Reference {
    /// A reference called `name` to one version of `subject`.
    pub fn new(
        name: impl Into<String>,
        subject: impl Into<Subject>,
        version: impl Into<Version>,
    ) -> Self {
        let version = match version.into() {
            Version::Latest => -1,
            Version::Number(number) => i32::try_from(number).unwrap_or(i32::MAX),
        };
        Self { name: name.into(), subject: subject.into(), version }
    }
}

/// What a contract says beside its schema and rules.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metadata {
    /// Tags by field name pattern.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, BTreeSet<String>>,
    /// Owner, lifecycle, service levels and anything else.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, String>,
    /// The names of properties whose values are never printed.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "BTreeSet::is_empty")]
    pub sensitive: BTreeSet<String>,
}

impl fmt::Debug for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |name| !self.sensitive.contains(name);
        let properties: BTreeMap<_, _> = (self.properties.iter())
            .map(|(name, value)| (name, if shown(name) { value } else { "<REDACTED>" }))
            .collect();
        (f.debug_struct("Metadata"))
            .field("tags", &self.tags)
            .field("properties", &properties)
            .field("sensitive", &self.sensitive)
            .finish()
    }
}

/// Where a contract stands in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lifecycle {
    /// Not agreed yet. Writes are refused unless allowed.
    Draft,
    /// In force.
    Active,
    /// On its way out. Writes log a warning.
    Deprecated,
    /// No longer in force. Writes are refused unless allowed.
    Retired,
}

impl Lifecycle {
    /// The state as the `lifecycle` property spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Active => "active",
            Self::Deprecated => "deprecated",
            Self::Retired => "retired",
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        [Self::Draft, Self::Active, Self::Deprecated, Self::Retired]
            .into_iter()
            .find(|state| state.as_str().eq_ignore_ascii_case(text.trim()))
    }
}

/// Some registries and clients send `null` for a member that they mean to leave out.
pub(super) fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub(super) fn is_false(flag: &bool) -> bool {
    !flag
}

impl Format {
    /// The error for a contract in a format that this build leaves out.
    #[cold]
    pub(crate) fn disabled(self) -> crate::Error {
        let feature = match self {
            Self::Avro => "avro",
            Self::Protobuf => "protobuf",
            Self::Json => "json-schema",
        };
        let message =
            format!("the contract is {self}, which needs the crate's feature `{feature}`");
        crate::Error::new(crate::ErrorKind::Unsupported, message)
    }
}
