//! The embedded registry as serializers and tools see it.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use kafka_contracts_serdes::{
    Contract, ContractVersion, Deleted, KeyStore, RecordPart, Registry, Result, SchemaId, Subject,
    Version,
};

use super::{Code, EmbeddedRegistry};
use crate::{Deletion, RegistryAdmin, RegistryConfig};

#[async_trait]
impl Registry for EmbeddedRegistry {
    async fn by_id(&self, id: &SchemaId, subject: Option<&Subject>) -> Result<ContractVersion> {
        match id {
            SchemaId::Number(id) => self.read().by_id(*id, subject),
            SchemaId::Guid(guid) => self.read().by_guid(*guid),
            other => Err(Code::SchemaNotFound.error(format!("schema {other} not found"))),
        }
    }

    async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion> {
        self.read().version(subject, version, Deleted::Include)
    }

    async fn latest_with_metadata(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        let find = |deleted| self.read().latest_with_metadata(subject, properties, deleted);
        find(Deleted::Exclude).or_else(|_| find(Deleted::Include))
    }

    async fn look_up(
        &self,
        subject: &Subject,
        contract: &Contract,
        deleted: Deleted,
    ) -> Result<ContractVersion> {
        self.read().look_up(subject, contract, false, deleted)
    }

    async fn register(&self, subject: &Subject, contract: &Contract) -> Result<ContractVersion> {
        self.add(subject, contract.clone())
    }

    async fn associated_subject(
        &self,
        cluster_id: Option<&str>,
        topic: &str,
        part: RecordPart,
    ) -> Result<Option<Subject>> {
        self.read().associated_subject(cluster_id, topic, part)
    }

    async fn compatibility_group(&self, subject: &Subject) -> Result<Option<String>> {
        Ok(self.config(Some(subject)).await?.compatibility_group)
    }

    fn key_store(&self) -> Option<Arc<dyn KeyStore>> {
        Some(Arc::new(self.clone()))
    }
}

#[async_trait]
impl RegistryAdmin for EmbeddedRegistry {
    async fn subjects(&self, deleted: Deleted) -> Result<Vec<Subject>> {
        Ok(self.read().subject_names(deleted).cloned().collect())
    }

    async fn versions(&self, subject: &Subject, deleted: Deleted) -> Result<Vec<u32>> {
        self.read().version_numbers(subject, deleted)
    }

    async fn config(&self, subject: Option<&Subject>) -> Result<RegistryConfig> {
        Ok(self.read().config(subject.unwrap_or(&"".into())).main)
    }

    async fn set_config(&self, subject: Option<&Subject>, config: &RegistryConfig) -> Result<()> {
        self.configure_subject(subject.map_or("", Subject::as_str), config)
    }

    async fn incompatibilities(
        &self,
        subject: &Subject,
        contract: &Contract,
    ) -> Result<Vec<String>> {
        self.read().incompatibilities(subject, contract, None, false)
    }

    async fn delete_subject(&self, subject: &Subject, deletion: Deletion) -> Result<Vec<u32>> {
        self.write().delete_subject(subject, deletion)
    }

    async fn delete_version(
        &self,
        subject: &Subject,
        version: Version,
        deletion: Deletion,
    ) -> Result<u32> {
        self.write().delete_version(subject, version, deletion)
    }
}
