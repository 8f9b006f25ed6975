//! What the serializers ask of a registry.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;

use super::{Contract, ContractVersion, KeyStore, RecordPart, SchemaId, Subject, Version};
use crate::{Error, ErrorKind, Framing, Result};

/// A source of contracts. Implement it with [`macro@async_trait`].
///
/// The serializers cache the answers and share concurrent requests, so an implementation need not.
/// It reports a missing thing as [`ErrorKind::NotFound`] and an outage as [retriable](Error::retriable).
/// Calls run on the library's own Tokio runtime.
#[async_trait]
pub trait Registry: Send + Sync + 'static {
    /// The contract that a record names. `subject` gives the context of a numeric id.
    async fn by_id(&self, id: &SchemaId, subject: Option<&Subject>) -> Result<ContractVersion>;

    /// One version of a subject. A number finds a soft-deleted version too; the latest never does.
    async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion>;

    /// The highest version whose metadata has all of `properties`. A soft-deleted one counts only
    /// if no other has them.
    async fn latest_with_metadata(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        let _ = (subject, properties);
        Err(unsupported("find a version by its metadata"))
    }

    /// The version of `subject` whose content is `contract`.
    async fn look_up(
        &self,
        subject: &Subject,
        contract: &Contract,
        deleted: Deleted,
    ) -> Result<ContractVersion> {
        let _ = (subject, contract, deleted);
        Err(unsupported("find a version by its content"))
    }

    /// Adds `contract` to `subject`, or finds it there. The answer has at least an id.
    async fn register(&self, subject: &Subject, contract: &Contract) -> Result<ContractVersion> {
        let _ = (subject, contract);
        Err(unsupported("register a contract"))
    }

    /// The subject that the registry associates with a topic of the Kafka cluster `cluster_id`.
    async fn associated_subject(
        &self,
        cluster_id: Option<&str>,
        topic: &str,
        part: RecordPart,
    ) -> Result<Option<Subject>> {
        let _ = (cluster_id, topic, part);
        Ok(None)
    }

    /// The metadata property that sorts the versions of `subject` into compatibility groups.
    async fn compatibility_group(&self, subject: &Subject) -> Result<Option<String>> {
        let _ = subject;
        Ok(None)
    }

    /// Where this registry keeps encryption keys, if it does.
    fn key_store(&self) -> Option<Arc<dyn KeyStore>> {
        None
    }

    /// Whether it stores the rules that a contract is registered with, as far as can be told
    /// without registering one.
    async fn keeps_rules(&self) -> Result<bool> {
        Ok(true)
    }

    /// Whether a version number went to a schema that was then refused, as happens in Glue.
    async fn is_void(&self, subject: &Subject, number: u32) -> Result<bool> {
        let _ = (subject, number);
        Ok(false)
    }

    /// How its records name their contract, if not as Confluent's do.
    #[doc(hidden)]
    fn framing(&self) -> Option<Arc<dyn Framing>> {
        None
    }
}

/// Whether a look-up sees what is soft-deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Deleted {
    /// Only live entries.
    Exclude,
    /// Soft-deleted entries too.
    Include,
}

pub(super) fn unsupported(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("this registry cannot {what}"))
}
