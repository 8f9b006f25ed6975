//! What the serializers ask for.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use kafka_contracts_serdes::{
    Contract, ContractVersion, Deleted, Error, ErrorKind, KeyStore, RecordPart, Registry, Result,
    SchemaId, Subject, Version,
};
use serde::Deserialize;

use crate::{
    RegistryAdmin,
    http::{HttpRegistry, call::Call},
};

#[async_trait]
impl Registry for HttpRegistry {
    async fn by_id(&self, id: &SchemaId, subject: Option<&Subject>) -> Result<ContractVersion> {
        match id {
            SchemaId::Number(number) => {
                let call = Call::get("by_id", &["schemas", "ids", &number.to_string()])?
                    .query_if_some("subject", subject.map(Subject::as_str));
                let mut found = self.contract(call).await?;
                found.id = Some(*number);
                Ok(found)
            }
            SchemaId::Guid(guid) => {
                let call = Call::get("by_id", &["schemas", "guids", &guid.to_string()])?;
                let mut found = self.contract(call).await?;
                found.guid = Some(*guid);
                Ok(found)
            }
            _ => Err(Error::new(ErrorKind::Unsupported, "this registry has only ids and GUIDs")),
        }
    }

    async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion> {
        let path = ["subjects", subject.as_str(), "versions", &version.to_string()];
        let call = Call::get("version", &path)?.flag("deleted", version != Version::Latest);
        self.contract(call).await
    }

    async fn latest_with_metadata(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        let find = async |deleted| {
            let mut call =
                Call::get("latest_with_metadata", &["subjects", subject.as_str(), "metadata"])?;
            for (key, value) in properties {
                call = call.query("key", key).query("value", value);
            }
            self.contract(call.deleted(deleted)).await
        };
        match find(Deleted::Exclude).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut found = find(Deleted::Include).await?;
                found.deleted = true;
                Ok(found)
            }
            found => found,
        }
    }

    async fn look_up(
        &self,
        subject: &Subject,
        contract: &Contract,
        deleted: Deleted,
    ) -> Result<ContractVersion> {
        let call = self.post_contract("look_up", &["subjects", subject.as_str()], contract)?;
        let mut found = self.contract(call.deleted(deleted)).await?;
        // Apicurio leaves out `schemaType` here, which would mean Avro.
        found.contract.format = contract.format;
        Ok(found)
    }

    async fn register(&self, subject: &Subject, contract: &Contract) -> Result<ContractVersion> {
        let path = ["subjects", subject.as_str(), "versions"];
        let call = self.post_contract("register", &path, contract)?;
        // An answer of just an id is not filled in from the request: the registry may have
        // dropped the rules.
        let mut stored = self.complete(call, "id", |stored| stored.id.is_some()).await?;
        stored.subject.get_or_insert_with(|| subject.clone());
        Ok(stored)
    }

    async fn associated_subject(
        &self,
        cluster_id: Option<&str>,
        topic: &str,
        part: RecordPart,
    ) -> Result<Option<Subject>> {
        #[derive(Deserialize)]
        struct Association {
            subject: Subject,
        }

        let path = ["associations", "resources", cluster_id.unwrap_or("-"), topic];
        let call = (Call::get("associated_subject", &path)?.query("resourceType", "topic"))
            .query("associationType", part.as_str());
        let lacks_the_call = |code| matches!(code, 404 | 405 | 501);
        let mut associations: Vec<Association> = match self.transport.send(call).await {
            Err(e) if e.kind() == ErrorKind::NotFound || e.code().is_some_and(lacks_the_call) => {
                Vec::new()
            }
            other => other?,
        };
        if associations.len() > 1 {
            let message = format!(
                "several subjects are associated with the topic `{topic}`; set \
                 `subject.name.strategy.kafka.cluster.id`"
            );
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        Ok(associations.pop().map(|association| association.subject))
    }

    /// Registries that drop rule sets lack the DEK API. The few others that lack it need the setting.
    async fn keeps_rules(&self) -> Result<bool> {
        if let Some(stated) = self.keeps_rules {
            return Ok(stated);
        }
        match self.kek_names().await {
            Err(error) if error.is_retriable() => Err(error),
            Err(error) => Ok(!matches!(error.code(), Some(404 | 405 | 501))),
            Ok(_) => Ok(true),
        }
    }

    async fn compatibility_group(&self, subject: &Subject) -> Result<Option<String>> {
        Ok(self.config(Some(subject)).await?.compatibility_group)
    }

    fn key_store(&self) -> Option<Arc<dyn KeyStore>> {
        Some(Arc::new(self.clone()))
    }
}

impl HttpRegistry {
    pub(super) fn post_contract(
        &self,
        operation: &'static str,
        path: &[&str],
        contract: &Contract,
    ) -> Result<Call> {
        let sensitive = contract.metadata.iter().flat_map(|metadata| &metadata.sensitive);
        let secrets = sensitive.filter_map(|name| contract.property(name)).map(str::to_owned);
        let call = Call::post(operation, path, contract)?.flag("normalize", self.normalize);
        let optional_member = (contract.rule_set.as_ref().map(|_| "ruleSet"))
            .or(contract.metadata.as_ref().map(|_| "metadata"));
        Ok(Call { optional_member, ..call.withholding(secrets) })
    }

    async fn contract(&self, call: Call) -> Result<ContractVersion> {
        self.complete(call, "schema", |found| !found.contract.schema.is_empty()).await
    }

    /// Every member of a version is optional, so any JSON object would pass for one.
    async fn complete(
        &self,
        call: Call,
        member: &str,
        has_member: fn(&ContractVersion) -> bool,
    ) -> Result<ContractVersion> {
        let lacking = format!("{call}: the registry's reply has no `{member}`");
        let found = self.transport.send(call).await?;
        if has_member(&found) { Ok(found) } else { Err(Error::new(ErrorKind::Registry, lacking)) }
    }
}
