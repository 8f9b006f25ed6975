//! The choices that a serializer or deserializer offers.

use std::collections::BTreeMap;

use crate::{SchemaId, Subject};

/// Which version of a subject's contract to write with, or to read records as.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Selection {
    /// The latest version, refreshed in the background: `use.latest.version`.
    Latest,
    /// The latest version with these metadata properties: `use.latest.with.metadata`.
    LatestWithMetadata(BTreeMap<String, String>),
    /// The version with this number.
    Version(u32),
    /// The contract with this id: `use.schema.id` or `use.schema.guid`.
    Id(SchemaId),
    /// The registered version that equals the schema given to `with_schema`.
    LookUp,
    /// As [`LookUp`](Self::LookUp), registering the schema if it is new: `auto.register.schemas`.
    AutoRegister,
}

impl Selection {
    /// The latest version whose metadata property `name` is `value`: a compatibility group.
    pub fn group(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self::LatestWithMetadata([(name.into(), value.into())].into())
    }
}

/// How a topic's records find their subject.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SubjectStrategy {
    /// The subject that the registry associates with the topic, else [`Topic`](Self::Topic).
    Associated,
    /// `<topic>-value` or `<topic>-key`.
    Topic,
    /// The record's name.
    Record,
    /// `<topic>-<record name>`.
    TopicRecord,
    /// This subject, whatever the topic.
    Fixed(Subject),
}

/// Where a written record names its contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IdLocation {
    /// The schema id leads the bytes.
    Prefix,
    /// The GUID is in the header `__value_schema_id` or `__key_schema_id`.
    Header,
}

/// Which values a tag covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TagReach {
    /// Every value under the tag, wherever the tag stands.
    Everywhere,
    /// Only the values that Confluent's Java client finds. The others stay in clear.
    Java,
}
