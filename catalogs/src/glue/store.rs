//! A Glue registry as the serializers see it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use aws_sdk_glue::{
    operation::get_schema_version::GetSchemaVersionOutput as Stored,
    types::{DataFormat, SchemaVersionStatus as Status},
};
use kafka_contracts_registry::normalized_schema;
use kafka_contracts_serdes::{
    Contract, ContractVersion, Error, ErrorKind, Format, Result, SchemaId, Subject, Version,
    internal::{Framing, support::runtime},
};

use super::{
    api::{Api, incomplete_reply},
    definition::{definition, unmarked},
    framing::{GlueCompression, GlueFraming},
};
use crate::{
    Export, Published,
    contracts::{SchemaStore, check_embedding, if_found, marker::needs_rules},
    export::topic_of,
    published::Run,
};

pub struct Store {
    pub api: Api,
    pub compression: GlueCompression,
    /// How long a version may stay pending.
    pub pending_timeout: Duration,
}

impl Store {
    pub async fn publish(&self, export: &Export, run: Run) -> Result<Published> {
        let name = Subject::from(export.name.as_deref().unwrap_or(topic_of(export.file.subject())));
        let definition = definition(export)?;
        // A contract that has begun to encrypt needs a version that says so.
        let found = if_found(self.find(&name, &definition).await)?
            .filter(|it| needs_rules(&it.contract.schema) || !needs_rules(&definition.schema));
        let changed = found.is_none();
        if changed {
            check_embedding(self, &name, export).await?;
        }
        let is_superseded = match &found {
            Some(found) => self.version(&name, Version::Latest).await?.version > found.version,
            None => false,
        };
        let stored = match found {
            None if run == Run::Real => Some(self.add_new(&name, &definition).await?),
            found => found,
        };
        let mut location = format!("{}/{name}", self.api.registry);
        location.extend(stored.and_then(|it| it.version).map(|it| format!(" version {it}")));
        Ok(Published { location, changed, is_superseded, unenforced: export.rules()? })
    }

    async fn add_new(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion> {
        let conflict = |message| Error::new(ErrorKind::Conflict, message);
        let id = match if_found(self.version(subject, Version::Latest).await)? {
            Some(latest) if latest.contract.format != definition.format => {
                let (has, given) = (latest.contract.format, definition.format);
                return Err(conflict(format!(
                    "`{subject}` is {has} in Glue, and cannot be {given}"
                )));
            }
            Some(_) => self.api.register(subject, definition).await?,
            None => match self.api.create(subject, definition).await {
                // Another writer created it first.
                Err(error) if error.kind() == ErrorKind::Conflict => {
                    self.api.register(subject, definition).await?
                }
                created => created?,
            },
        };
        let stored = self.settled(self.api.by_id(id).await?).await?.ok_or_else(|| {
            conflict(format!("Glue finds the schema incompatible with those of `{subject}`"))
        })?;
        if !self.is_same(&stored.contract, definition)? {
            let number = stored.version.unwrap_or_default();
            return Err(conflict(format!(
                "the schema does not read back as it was sent: Glue takes it for version {number} \
                 of `{subject}`, which differs"
            )));
        }
        Ok(stored)
    }

    /// Waits for the verdict of Glue's compatibility check. `None` is a version that failed it.
    async fn settled(&self, mut stored: Stored) -> Result<Option<ContractVersion>> {
        let (started, mut pause) = (Instant::now(), Duration::from_millis(50));
        while stored.status == Some(Status::Pending) {
            let id = stored.schema_version_id.ok_or_else(incomplete_reply)?;
            let left = self.pending_timeout.saturating_sub(started.elapsed());
            if left.is_zero() {
                let message = format!("Glue is still checking the schema version {id}");
                return Err(Error::new(ErrorKind::Registry, message).retriable());
            }
            runtime::sleep(pause.min(left)).await?;
            pause = (pause * 2).min(Duration::from_secs(3));
            stored = self.api.by_id(id).await?;
        }
        if stored.status == Some(Status::Failure) {
            return Ok(None);
        }
        contract_version(stored).ok_or_else(incomplete_reply).map(Some)
    }

    fn is_same(&self, stored: &Contract, definition: &Contract) -> Result<bool> {
        Ok(stored.format == definition.format
            && self.fingerprint(stored).ok() == Some(self.fingerprint(definition)?))
    }
}

#[async_trait]
impl SchemaStore for Store {
    const NAME: &str = "Glue";

    fn definition(&self, export: &Export) -> Result<Contract> {
        definition(export)
    }

    fn fingerprint(&self, definition: &Contract) -> Result<String> {
        normalized_schema(&unmarked(definition), &Vec::new())
    }

    fn canonical_name(&self, subject: &Subject) -> String {
        topic_of(subject).to_owned()
    }

    fn framing(&self) -> Arc<dyn Framing> {
        Arc::new(GlueFraming(self.compression))
    }

    async fn by_id(&self, id: &SchemaId) -> Result<ContractVersion> {
        let SchemaId::Guid(id) = id else {
            return Err(Error::new(ErrorKind::NotFound, "Glue knows schema versions by UUIDs"));
        };
        self.settled(self.api.by_id(id.to_string()).await?).await?.ok_or_else(|| refused(id))
    }

    async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion> {
        let mut stored = self.api.by_number(subject, version).await?;
        // A version that is being checked, has failed or is being deleted must not stop writers.
        if version == Version::Latest && stored.status != Some(Status::Available) {
            if let Some(id) = self.api.highest_available(subject).await? {
                stored = self.api.by_id(id).await?;
            } else if stored.status == Some(Status::Deleting) {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("`{subject}` is being deleted"),
                ));
            }
        }
        self.settled(stored).await?.ok_or_else(|| refused(format!("{version} of `{subject}`")))
    }

    async fn find(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion> {
        if let Some(id) = if_found(self.api.id_of(subject, definition).await)?
            && let Some(found) = self.settled(self.api.by_id(id).await?).await?
            && !found.deleted
            && found.contract.format == definition.format
        {
            return Ok(found);
        }
        // Glue finds a definition by its text, and a change of layout deserves no new version.
        let latest = self.version(subject, Version::Latest).await?;
        self.is_same(&latest.contract, definition)?.then_some(latest).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("no version of `{subject}` has this schema"))
        })
    }

    async fn add(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion> {
        match if_found(self.find(subject, definition).await)? {
            Some(found) => Ok(found),
            None => self.add_new(subject, definition).await,
        }
    }

    async fn is_void(&self, subject: &Subject, number: u32) -> Result<bool> {
        let stored = if_found(self.api.by_number(subject, number.into()).await)?;
        Ok(stored.is_some_and(|stored| stored.status == Some(Status::Failure)))
    }
}

fn refused(version: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::NotFound, format!("version {version} failed Glue's compatibility check"))
}

fn contract_version(stored: Stored) -> Option<ContractVersion> {
    let format = match stored.data_format? {
        DataFormat::Avro => Format::Avro,
        DataFormat::Json => Format::Json,
        DataFormat::Protobuf => Format::Protobuf,
        _ => return None,
    };
    let mut version = ContractVersion::from(Contract::new(format, stored.schema_definition?));
    // The ARN ends in `schema/REGISTRY/NAME`.
    version.subject = Some(stored.schema_arn?.rsplit('/').next()?.into());
    version.version = Some(stored.version_number?.try_into().ok()?);
    version.guid = Some(stored.schema_version_id?.parse().ok()?);
    version.deleted = stored.status == Some(Status::Deleting);
    Some(version)
}
