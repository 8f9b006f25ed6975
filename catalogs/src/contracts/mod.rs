//! Whole contracts out of a registry that keeps only schemas. The rest is embedded in them, or in
//! contract files.

mod files;
pub mod marker;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use files::Files;
use kafka_contracts_authoring::{ContractFile, check_successor};
use kafka_contracts_serdes::{
    Contract, ContractVersion, Error, ErrorKind, RecordPart, Result, SchemaId, Subject, Version,
    internal::{EmbeddedRules, Framing},
};

use crate::Export;

/// A registry with no place for rules, tags or references.
#[async_trait]
pub trait SchemaStore: Send + Sync + 'static {
    const NAME: &str;

    /// The schema of `export` as the store takes it.
    fn definition(&self, export: &Export) -> Result<Contract>;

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

/// With any file given, only the versions that a file describes or that embed their rules are
/// served. Guessing the rules of another could write a tagged field in clear, or hand out its ciphertext as its value.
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

    /// The highest version with these `properties` whose rules are known. So a program keeps
    /// working when another publishes a version that it has no file for yet.
    pub async fn latest(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        let is_wanted = |contract: &Contract| {
            properties.iter().all(|(name, value)| contract.property(name) == Some(value))
        };
        let latest = self.store.version(subject, Version::Latest).await?;
        let mut earlier = (1..latest.version.unwrap_or(1)).rev();
        let mut candidate = Some(latest);
        loop {
            if let Some(stored) = candidate.map(ContractVersion::with_embedded_rules).transpose()? {
                match self.complete(stored) {
                    Ok(found) if !found.deleted && is_wanted(&found.contract) => {
                        return self.check_source(subject, &found).map(|()| found);
                    }
                    Err(error) if self.files.is_empty() && properties.is_empty() => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
            let Some(number) = earlier.next() else { break };
            candidate = if_found(self.store.version(subject, number.into()).await)?;
        }
        let files =
            if self.files.is_empty() { &[] } else { self.files.of(&self.store, subject)? };
        let message = match files.iter().any(|file| is_wanted(&file.contract)) {
            true => format!(
                "no version of `{subject}` in {} has the schema of its contract file; publish the file",
                S::NAME
            ),
            false => format!(
                "no contract file or embedded rules of `{subject}` have the wanted metadata"
            ),
        };
        Err(Error::new(ErrorKind::NotFound, message))
    }

    /// Refuses a schema that was edited in the store, while its embedded original was left as it was.
    fn check_source(&self, subject: &Subject, version: &ContractVersion) -> Result<()> {
        let Some(embedding) = version.embedding.as_ref().filter(|it| it.rules.source.is_some())
        else {
            return Ok(());
        };
        let source = Export::new(ContractFile::of_version(subject, version.clone())?);
        let without_rules = |definition: &Contract| {
            let schema = EmbeddedRules::find_in(definition)?.map(|(_, schema)| schema);
            self.store.fingerprint(&Contract::new(definition.format, schema.unwrap_or_default()))
        };
        let translated = self.store.definition(&source.embed_rules(true))?;
        if without_rules(&translated)? == without_rules(&embedding.stored)? {
            return Ok(());
        }
        let message = format!(
            "the schema of `{subject}` in {} is not the one that its embedded rules are for; \
             publish the contract again with `--embed-rules`",
            S::NAME
        );
        Err(Error::new(ErrorKind::InvalidContract, message))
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
        if EmbeddedRules::find_in(contract)?.is_some() {
            let file = ContractFile::of_version(subject, contract.clone().into())?;
            return self.store.definition(&Export::new(file).embed_rules(true));
        }
        let alone =
            || self.store.definition(&Export::new(ContractFile::new(subject, contract.clone())));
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
             the contract file, or publish it with `--embed-rules`",
            S::NAME
        );
        Err(Error::new(ErrorKind::Config, message))
    }

    /// A stored version with the rules that it embeds, or else those of the file that describes it.
    fn complete(&self, stored: ContractVersion) -> Result<ContractVersion> {
        let mut stored = stored.with_embedded_rules()?;
        if stored.embedding.is_some() {
            return Ok(stored);
        }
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

/// Clients run embedded rules as they find them, so a new version gets the checks that a registry
/// with rules would give it. One without embedded rules may not follow one with them.
pub async fn check_embedding(
    store: &impl SchemaStore,
    subject: &Subject,
    export: &Export,
) -> Result<()> {
    let embeds = |contract: &Contract| EmbeddedRules::find_in(contract).map(|it| it.is_some());
    if embeds(export.file.contract())? {
        return Ok(());
    }
    let mut stored = if_found(store.version(subject, Version::Latest).await)?;
    if !export.embeds_rules {
        let message = "not published, as the latest version's embedded rules would be lost; publish with `--embed-rules`";
        return match &stored {
            Some(latest) if embeds(&latest.contract)? => {
                Err(Error::new(ErrorKind::Unsupported, message))
            }
            _ => Ok(()),
        };
    }
    let mut numbers = (1..stored.as_ref().and_then(|it| it.version).unwrap_or(1)).rev();
    while !stored.as_ref().map_or(Ok(false), |it| embeds(&it.contract))? {
        stored = match numbers.next() {
            Some(number) => if_found(store.version(subject, number.into()).await)?,
            None => return check_successor(&export.file, None),
        };
    }
    let earlier = stored.filter(|_| !export.allows_breaking).map(|mut it| {
        // The store's own note on a version is no part of its contract.
        it.contract.metadata = None;
        ContractFile::of_version(subject, it)
    });
    check_successor(&export.file, earlier.transpose()?.as_ref())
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
