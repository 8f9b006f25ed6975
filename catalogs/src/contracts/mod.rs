//! Whole contracts out of a registry that keeps only schemas, and the files that have the rest.

mod files;
pub mod marker;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use files::Files;
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_serdes::{
    Contract, ContractVersion, Error, ErrorKind, RecordPart, Result, SchemaId, Subject, Version,
    internal::Framing,
};

/// A registry with no place for rules, tags or references.
#[async_trait]
pub trait SchemaStore: Send + Sync + 'static {
    const NAME: &str;

    /// The schema of `file` as the store takes it.
    fn definition(&self, file: &ContractFile) -> Result<Contract>;

    /// A text that is equal for two spellings of one definition.
    fn fingerprint(&self, definition: &Contract) -> Result<String>;

    /// A name that is equal for two subjects that mean one schema.
    fn canonical_name(&self, subject: &Subject) -> String;

    fn framing(&self) -> Arc<dyn Framing>;

    async fn by_id(&self, id: &SchemaId) -> Result<ContractVersion>;

    async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion>;

    async fn find(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion>;

    async fn add(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion>;

    async fn is_void(&self, _subject: &Subject, _number: u32) -> Result<bool> {
        Ok(false)
    }
}

/// With any file given, only the versions that a file describes are served. Guessing the rules of
/// another could write a tagged field in clear, or hand out its ciphertext as its value.
pub struct Contracts<S> {
    pub store: S,
    files: Files,
}

impl<S: SchemaStore> Contracts<S> {
    pub fn new(store: S, files: &[ContractFile]) -> Result<Self> {
        let files = Files::new(&store, files)?;
        Ok(Self { store, files })
    }

    pub async fn by_id(&self, id: &SchemaId) -> Result<ContractVersion> {
        self.complete(self.store.by_id(id).await?)
    }

    pub async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion> {
        if let Some(reference) = self.files.reference(subject) {
            return Ok(reference);
        }
        match version {
            Version::Latest => self.latest(subject, &BTreeMap::new()).await,
            Version::Number(_) => self.complete(self.store.version(subject, version).await?),
        }
    }

    /// The highest version that a file with these `properties` describes. So a program keeps
    /// working when another publishes a version that it has no file for yet.
    pub async fn latest(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        if self.files.is_empty() && properties.is_empty() {
            return self.complete(self.store.version(subject, Version::Latest).await?);
        }
        let is_wanted = |contract: &Contract| {
            properties.iter().all(|(name, value)| contract.property(name) == Some(value))
        };
        let files = self.files.of(&self.store, subject)?;
        if !files.iter().any(|file| is_wanted(&file.contract)) {
            let message = format!("no contract file of `{subject}` has the wanted metadata");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let latest = self.store.version(subject, Version::Latest).await?;
        let mut earlier = (1..latest.version.unwrap_or(1)).rev();
        let mut candidate = Some(latest);
        loop {
            let described = candidate.and_then(|stored| self.complete(stored).ok());
            if let Some(found) = described.filter(|it| !it.deleted && is_wanted(&it.contract)) {
                return Ok(found);
            }
            let number = earlier.next().ok_or_else(|| {
                let message = format!(
                    "no version of `{subject}` in {} has the schema of its contract file; \
                     publish the file",
                    S::NAME
                );
                Error::new(ErrorKind::NotFound, message)
            })?;
            candidate = if_found(self.store.version(subject, number.into()).await)?;
        }
    }

    pub async fn look_up(&self, subject: &Subject, contract: &Contract) -> Result<ContractVersion> {
        self.complete(self.store.find(subject, &self.definition(subject, contract)?).await?)
    }

    pub async fn register(
        &self,
        subject: &Subject,
        contract: &Contract,
    ) -> Result<ContractVersion> {
        self.complete(self.store.add(subject, &self.definition(subject, contract)?).await?)
    }

    /// What the store is to hold for `contract`, if nothing is lost that way.
    fn definition(&self, subject: &Subject, contract: &Contract) -> Result<Contract> {
        let alone = || self.store.definition(&ContractFile::new(subject, contract.clone()));
        let files =
            if self.files.is_empty() { &[] } else { self.files.of(&self.store, subject)? };
        let fingerprint = alone().and_then(|it| self.store.fingerprint(&it)).ok();
        let file = files.iter().find(|file| {
            file.contract.schema == contract.schema
                || Some(&file.fingerprint) == fingerprint.as_ref()
        });
        let kept = file.map(|file| &file.contract);
        let keeps_rules = contract.rule_set.as_ref().is_none_or(|rules| {
            rules.iter().eq(kept.iter().flat_map(|kept| &kept.rule_set).flat_map(|it| it.iter()))
        });
        let keeps_tags = contract.metadata.as_ref().is_none_or(|given| {
            let kept = kept.and_then(|kept| kept.metadata.as_ref());
            given.tags.is_empty() || kept.is_some_and(|kept| kept.tags == given.tags)
        });
        match file {
            Some(file) if keeps_rules && keeps_tags => Ok(file.definition.clone()),
            None if files.is_empty() && keeps_rules && keeps_tags => {
                let definition = alone()?;
                Self::check_needs_no_file(subject, &definition).map(|()| definition)
            }
            _ => Err(Error::new(
                ErrorKind::InvalidContract,
                format!(
                    "{} keeps only schemas, and no contract file of `{subject}` has this schema \
                     with these rules and tags",
                    S::NAME
                ),
            )),
        }
    }

    fn check_needs_no_file(subject: &Subject, definition: &Contract) -> Result<()> {
        if !marker::needs_rules(&definition.schema) {
            return Ok(());
        }
        let message = format!(
            "the schema of `{subject}` has encrypted or tagged fields, and {} keeps no rules: give \
             the contract file",
            S::NAME
        );
        Err(Error::new(ErrorKind::Config, message))
    }

    /// A stored version with the contract of the file that describes it.
    fn complete(&self, mut stored: ContractVersion) -> Result<ContractVersion> {
        if self.files.is_empty() {
            let subject = stored.subject.clone().unwrap_or_else(|| "".into());
            return Self::check_needs_no_file(&subject, &stored.contract).map(|()| stored);
        }
        let subject = stored.subject.clone().unwrap_or_else(|| "".into());
        let fingerprint = self.store.fingerprint(&stored.contract)?;
        let files = self.files.of(&self.store, &subject)?;
        let file = files.iter().find(|file| file.fingerprint == fingerprint).ok_or_else(|| {
            let message = format!(
                "no contract file has the schema of version {} of `{subject}` in {}, so its rules \
                 are unknown",
                stored.version.unwrap_or_default(),
                S::NAME
            );
            Error::new(ErrorKind::InvalidContract, message)
        })?;
        let from_store = std::mem::replace(&mut stored.contract, file.contract.clone());
        for (name, value) in from_store.metadata.into_iter().flat_map(|it| it.properties) {
            stored.contract = stored.contract.with_property(name, value);
        }
        Ok(stored)
    }
}

/// A subject without its context and `-value`: Glue and Iglu name a schema after the topic alone.
pub fn topic_of(subject: &Subject) -> &str {
    let name = subject.unqualified();
    name.strip_suffix("-value").unwrap_or(name)
}

pub fn subject_of(topic: &str, part: RecordPart) -> Subject {
    match part {
        RecordPart::Value => topic.into(),
        RecordPart::Key => format!("{topic}-key").into(),
    }
}

pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Makes a [`Registry`](kafka_contracts_serdes::Registry) of a type whose `.0` is [`Contracts`].
macro_rules! impl_registry {
    ($registry:ty) => {
        const _: () = {
            use std::{collections::BTreeMap, sync::Arc};

            use kafka_contracts_serdes::{internal::Framing, *};

            #[async_trait]
            impl Registry for $registry {
                async fn by_id(
                    &self,
                    id: &SchemaId,
                    _: Option<&Subject>,
                ) -> Result<ContractVersion> {
                    self.0.by_id(id).await
                }

                async fn version(&self, of: &Subject, version: Version) -> Result<ContractVersion> {
                    self.0.version(of, version).await
                }

                async fn latest_with_metadata(
                    &self,
                    subject: &Subject,
                    properties: &BTreeMap<String, String>,
                ) -> Result<ContractVersion> {
                    self.0.latest(subject, properties).await
                }

                async fn look_up(
                    &self,
                    subject: &Subject,
                    contract: &Contract,
                    _: Deleted,
                ) -> Result<ContractVersion> {
                    self.0.look_up(subject, contract).await
                }

                async fn register(
                    &self,
                    under: &Subject,
                    it: &Contract,
                ) -> Result<ContractVersion> {
                    self.0.register(under, it).await
                }

                async fn is_void(&self, subject: &Subject, number: u32) -> Result<bool> {
                    $crate::contracts::SchemaStore::is_void(&self.0.store, subject, number).await
                }

                fn framing(&self) -> Option<Arc<dyn Framing>> {
                    Some($crate::contracts::SchemaStore::framing(&self.0.store))
                }
            }
        };
    };
}
pub(crate) use impl_registry;
