//! The names and numbers by which a registry knows a contract.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

/// The name of a line of contract versions, such as `orders-value`, or `:.eu:orders-value` in
/// the context `.eu`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Subject(String);

impl Subject {
    /// The whole name, with its context if it has one.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The context with its leading dot, unless it is the default one.
    pub fn context(&self) -> Option<&str> {
        self.split().map(|(context, _)| context).filter(|context| *context != ".")
    }

    /// The name without its context.
    pub fn unqualified(&self) -> &str {
        self.split().map_or(&self.0, |(_, name)| name)
    }

    /// This subject in `context`, unless it names a context itself.
    #[must_use]
    pub fn in_context(&self, context: Option<&str>) -> Self {
        match context.map(|context| context.trim_start_matches('.')) {
            Some(context) if !context.is_empty() && self.split().is_none() => {
                Self(format!(":.{context}:{}", self.0))
            }
            _ => self.clone(),
        }
    }

    fn split(&self) -> Option<(&str, &str)> {
        let rest = self.0.strip_prefix(':').filter(|rest| rest.starts_with('.'))?;
        Some(rest.split_once(':').unwrap_or((rest, "")))
    }
}

impl From<&str> for Subject {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl From<String> for Subject {
    fn from(name: String) -> Self {
        Self(name)
    }
}

impl From<&Subject> for Subject {
    fn from(subject: &Subject) -> Self {
        subject.clone()
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a record carries to name the contract that wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SchemaId {
    /// Confluent's id, unique within a context.
    Number(u32),
    /// Confluent's GUID, or a Glue schema version id.
    Guid(Guid),
    /// A name such as Iglu's `iglu:org.example/order/jsonschema/1-0-0`.
    Uri(Arc<str>),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(id) => id.fmt(f),
            Self::Guid(guid) => guid.fmt(f),
            Self::Uri(uri) => uri.fmt(f),
        }
    }
}

/// A UUID that names a contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Guid(uuid::Uuid);

impl Guid {
    /// From 16 bytes in the order of the textual form.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(uuid::Uuid::from_bytes(bytes))
    }

    /// The 16 bytes in the order of the textual form.
    pub fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }
}

impl FromStr for Guid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |_| Error::new(ErrorKind::Config, format!("`{text}` is not a GUID"));
        text.parse().map(Self).map_err(invalid)
    }
}

impl fmt::Display for Guid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One version of a subject or of a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Version {
    /// The highest one.
    Latest,
    /// This one. Numbers begin at 1.
    Number(u32),
}

impl From<u32> for Version {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Number(number) => number.fmt(f),
        }
    }
}

/// The half of a Kafka record that a contract governs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RecordPart {
    /// The record's key.
    Key,
    /// The record's value.
    Value,
}

impl RecordPart {
    /// `key` or `value`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Value => "value",
        }
    }
}
