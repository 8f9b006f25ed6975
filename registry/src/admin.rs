//! What tools ask of a registry, beyond what the serializers need.

use std::{fmt, str::FromStr};

use async_trait::async_trait;
use kafka_contracts_serdes::{
    Contract, Deleted, Error, ErrorKind, Metadata, Registry, Result, RuleSet, Subject, Version,
    internal::support::did_you_mean,
};
use serde::{Deserialize, Serialize};

/// Lists, configures and deletes what a [`Registry`] holds.
#[async_trait]
pub trait RegistryAdmin: Registry {
    /// The subjects, in order.
    async fn subjects(&self, deleted: Deleted) -> Result<Vec<Subject>>;

    /// The version numbers of a subject, in order.
    async fn versions(&self, subject: &Subject, deleted: Deleted) -> Result<Vec<u32>>;

    /// The config in force for `subject`, be it its own or inherited; with `None`, the global one.
    async fn config(&self, subject: Option<&Subject>) -> Result<RegistryConfig>;

    /// Changes the members that `config` sets, for `subject` or globally, and keeps the others.
    async fn set_config(&self, subject: Option<&Subject>, config: &RegistryConfig) -> Result<()>;

    /// Why registering `contract` would break the subject's compatibility level, a message for each
    /// reason. It is empty if the contract is compatible, as any is with a subject that is new.
    async fn incompatibilities(
        &self,
        subject: &Subject,
        contract: &Contract,
    ) -> Result<Vec<String>>;

    /// Deletes every version of a subject, and returns their numbers.
    async fn delete_subject(&self, subject: &Subject, deletion: Deletion) -> Result<Vec<u32>>;

    /// Deletes one version, and returns its number.
    async fn delete_version(
        &self,
        subject: &Subject,
        version: Version,
        deletion: Deletion,
    ) -> Result<u32>;
}

/// How far a deletion goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Deletion {
    /// Hides the version. Records that carry its id can still be read.
    Soft,
    /// Removes a version that is already soft-deleted. Its records may become unreadable.
    Permanent,
}

/// The settings of a subject or of a whole registry. It serializes to the body of `PUT /config`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RegistryConfig {
    /// Which versions a new one must be compatible with, and in which direction.
    #[serde(alias = "compatibilityLevel", skip_serializing_if = "Option::is_none")]
    pub compatibility: Option<Compatibility>,
    /// A metadata property. Only versions that agree on its value are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compatibility_group: Option<String>,
    /// How strictly JSON Schemas are compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compatibility_policy: Option<CompatibilityPolicy>,
    /// Whether schemas are normalized before they are stored or looked up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub normalize: Option<bool>,
    /// Whether the names in the `confluent:reserved` property are refused as fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validate_fields: Option<bool>,
    /// Whether a new Avro schema's names are held to the specification. They are if it is unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validate_new_schemas: Option<bool>,
    /// Metadata that a new version has unless it says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_metadata: Option<Metadata>,
    /// Metadata that a new version has whatever it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_metadata: Option<Metadata>,
    /// Rules that a new version has unless it has its own of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_rule_set: Option<RuleSet>,
    /// Rules that a new version has in place of its own of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_rule_set: Option<RuleSet>,
}

impl RegistryConfig {
    /// A config that sets nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the compatibility level.
    #[must_use]
    pub fn with_compatibility(mut self, level: Compatibility) -> Self {
        self.compatibility = Some(level);
        self
    }

    /// Compares only versions that agree on the metadata property `name`.
    #[must_use]
    pub fn with_compatibility_group(mut self, name: impl Into<String>) -> Self {
        self.compatibility_group = Some(name.into());
        self
    }
}

/// What a new version must be able to do with the versions before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE", try_from = "String")]
#[non_exhaustive]
pub enum Compatibility {
    /// Nothing is checked.
    None,
    /// It reads the data of the latest version.
    #[default]
    Backward,
    /// It reads the data of every version.
    BackwardTransitive,
    /// The latest version reads its data.
    Forward,
    /// Every version reads its data.
    ForwardTransitive,
    /// Both ways, with the latest version.
    Full,
    /// Both ways, with every version.
    FullTransitive,
}

impl Compatibility {
    /// Every level.
    pub const ALL: &[Self] = &[
        Self::None,
        Self::Backward,
        Self::BackwardTransitive,
        Self::Forward,
        Self::ForwardTransitive,
        Self::Full,
        Self::FullTransitive,
    ];

    /// The name that the registry uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "NONE",
            Self::Backward => "BACKWARD",
            Self::BackwardTransitive => "BACKWARD_TRANSITIVE",
            Self::Forward => "FORWARD",
            Self::ForwardTransitive => "FORWARD_TRANSITIVE",
            Self::Full => "FULL",
            Self::FullTransitive => "FULL_TRANSITIVE",
        }
    }

    /// Whether the new version must read older data.
    pub fn is_backward(self) -> bool {
        !matches!(self, Self::None | Self::Forward | Self::ForwardTransitive)
    }

    /// Whether older versions must read the new one's data.
    pub fn is_forward(self) -> bool {
        !matches!(self, Self::None | Self::Backward | Self::BackwardTransitive)
    }

    /// Whether every earlier version counts, and not only the latest.
    pub fn is_transitive(self) -> bool {
        matches!(self, Self::BackwardTransitive | Self::ForwardTransitive | Self::FullTransitive)
    }
}

/// How strictly JSON Schemas are compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE", try_from = "String")]
#[non_exhaustive]
pub enum CompatibilityPolicy {
    /// A schema may only loosen.
    #[default]
    Strict,
    /// An optional property may also be added to an open object, or removed from a closed one.
    Lenient,
    /// Confluent's registry adds checks of its own. This library compares as for `Strict`.
    Logical,
}

impl CompatibilityPolicy {
    const ALL: &[Self] = &[Self::Strict, Self::Lenient, Self::Logical];

    /// The name that the registry uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Strict => "STRICT",
            Self::Lenient => "LENIENT",
            Self::Logical => "LOGICAL",
        }
    }
}

macro_rules! spelled_as_the_registry_does {
    ($type:ty, $what:literal) => {
        impl FromStr for $type {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                let spelled = name.trim().replace('-', "_");
                let mut all = Self::ALL.iter().copied();
                all.find(|known| known.as_str().eq_ignore_ascii_case(&spelled)).ok_or_else(|| {
                    let hint = did_you_mean(name, Self::ALL.iter().map(|known| known.as_str()));
                    Error::new(ErrorKind::Config, format!("`{name}` is not a {}{hint}", $what))
                })
            }
        }

        impl TryFrom<String> for $type {
            type Error = Error;

            fn try_from(name: String) -> Result<Self> {
                name.parse()
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

spelled_as_the_registry_does!(Compatibility, "compatibility level");
spelled_as_the_registry_does!(CompatibilityPolicy, "compatibility policy");
