//! An Iglu repository as the serializers see it.

use std::sync::Arc;

use async_trait::async_trait;
use kafka_contracts_authoring::ContractFile;
use kafka_contracts_serdes::{
    Contract, ContractVersion, Error, ErrorKind, Format, Phase, Result, SchemaId, Subject, Version,
    internal::Framing,
};

use super::{
    document::{self, fingerprint},
    framing::{SelfDescribing, URI_PROPERTY},
    key::{Family, Key, SchemaVer},
    repository::Repository,
};
use crate::{
    Document, Export, Published,
    contracts::{SchemaStore, check_embedding, if_found, marker::KEYWORD},
    export::topic_of,
    published::Run,
};

pub struct Store {
    pub repository: Repository,
    pub vendor: String,
}

impl Store {
    pub async fn publish(&self, export: &Export, run: Run) -> Result<(Key, Published)> {
        let family = document::family(export, &self.vendor)?;
        if export.embeds_rules {
            check_rules_can_run(export.file.contract())?;
        }
        let all = self.repository.versions(&family).await?;
        let Document { json, unenforced } = document::body(export)?;
        let wanted = fingerprint(&json.to_string())?;
        let mut found = self.key_of(&family, &all, &wanted).await?;
        // A contract that has begun to encrypt needs a version that says so.
        if let Some(key) = found.as_ref().filter(|_| json.get(KEYWORD).is_some())
            && !self.repository.read(key).await?.contains(KEYWORD)
        {
            found = None;
        }
        let (key, changed) = match found {
            Some(key) => (key, false),
            None => {
                check_embedding(self, &family.to_string().into(), export).await?;
                (self.add_after(export, family, all.last(), &wanted, run).await?, true)
            }
        };
        let is_superseded = all.last().is_some_and(|latest| *latest > key.version);
        Ok((
            key.clone(),
            Published { location: key.to_string(), changed, is_superseded, unenforced },
        ))
    }

    /// The highest of `all` whose fingerprint is `wanted`.
    async fn key_of(
        &self,
        family: &Family,
        all: &[SchemaVer],
        wanted: &str,
    ) -> Result<Option<Key>> {
        for &version in all.iter().rev() {
            let key = Key { family: family.clone(), version };
            if fingerprint(&self.repository.read(&key).await?).is_ok_and(|found| found == wanted) {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    async fn add_after(
        &self,
        export: &Export,
        family: Family,
        latest: Option<&SchemaVer>,
        wanted: &str,
        run: Run,
    ) -> Result<Key> {
        let previous = match latest {
            Some(&version) => Some(self.repository.read(&Key { family, version }).await?),
            None => None,
        };
        let (key, document) = document::document(export, &self.vendor, previous.as_deref())?;
        if let Some(latest) = latest.filter(|latest| **latest >= key.version) {
            let message = format!("the `self` of version {latest} of {} names another", key.family);
            return Err(Error::new(ErrorKind::Registry, message));
        }
        if run == Run::Dry {
            return Ok(key);
        }
        // A conflict may be with this very request, if its first reply was lost.
        let conflict = match self.repository.write(&key, &document.json).await {
            Err(error) if error.kind() == ErrorKind::Conflict => Some(error),
            other => other.map(|()| None)?,
        };
        let kept = if_found(self.key_of(&key.family, &[key.version], wanted).await)?;
        kept.flatten().ok_or_else(|| {
            let message = format!("{key} does not read back as it was sent");
            conflict.unwrap_or_else(|| Error::new(ErrorKind::Registry, message))
        })
    }

    fn family(&self, subject: &Subject) -> Result<Family> {
        Family::of_subject(subject.as_str(), &self.vendor)
    }

    /// Versions are numbered by their position among `all`.
    async fn load(&self, key: Key, all: &[SchemaVer]) -> Result<ContractVersion> {
        let text = self.repository.read(&key).await?;
        let contract =
            Contract::new(Format::Json, text).with_property(URI_PROPERTY, key.to_string());
        let mut found = ContractVersion::from(contract);
        let position = all.iter().position(|version| *version == key.version);
        found.version = position.and_then(|position| u32::try_from(position + 1).ok());
        let is_own = key.family.vendor == self.vendor;
        found.subject = Some(if is_own { key.family.name } else { key.family.to_string() }.into());
        Ok(found)
    }

    async fn load_listed(&self, key: Key) -> Result<ContractVersion> {
        let all = self.repository.versions(&key.family).await?;
        self.load(key, &all).await
    }
}

#[async_trait]
impl SchemaStore for Store {
    const NAME: &str = "Iglu";

    fn definition(&self, export: &Export) -> Result<Contract> {
        check_rules_can_run(export.file.contract())?;
        Ok(Contract::new(Format::Json, document::body(export)?.json.to_string()))
    }

    fn fingerprint(&self, definition: &Contract) -> Result<String> {
        fingerprint(&definition.schema)
    }

    fn canonical_name(&self, subject: &Subject) -> String {
        let name = topic_of(subject);
        Family::of_subject(name, &self.vendor).map_or_else(|_| name.into(), |it| it.to_string())
    }

    fn framing(&self) -> Arc<dyn Framing> {
        Arc::new(SelfDescribing)
    }

    async fn by_id(&self, id: &SchemaId) -> Result<ContractVersion> {
        let key = Key::parse(&id.to_string())
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "Iglu knows schemas by `iglu:` URIs"))?;
        self.load_listed(key).await
    }

    async fn version(&self, subject: &Subject, version: Version) -> Result<ContractVersion> {
        let family = self.family(subject)?;
        let all = self.repository.versions(&family).await?;
        let found = match version {
            Version::Latest => all.last(),
            Version::Number(number) => (number as usize).checked_sub(1).and_then(|at| all.get(at)),
        };
        let Some(&version) = found else {
            let message = format!("Iglu has no version {version} of {family} that may be read");
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        self.load(Key { family, version }, &all).await
    }

    async fn find(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion> {
        let (family, wanted) = (self.family(subject)?, self.fingerprint(definition)?);
        let all = self.repository.versions(&family).await?;
        let key = self.key_of(&family, &all, &wanted).await?.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("no version of {family} has this schema"))
        })?;
        self.load(key, &all).await
    }

    async fn add(&self, subject: &Subject, definition: &Contract) -> Result<ContractVersion> {
        // An export drops one `-value`.
        let file = ContractFile::new(format!("{subject}-value"), definition.clone());
        self.load_listed(self.publish(&Export::new(file), Run::Real).await?.0).await
    }
}

fn check_rules_can_run(contract: &Contract) -> Result<()> {
    let has = |phase| contract.rules(phase).iter().any(|rule| !rule.disabled);
    let obstacle = if contract.format != Format::Json {
        "self-describing JSON needs a contract whose `schemaType` is JSON"
    } else if has(Phase::Encoding) {
        "encoding rules cannot be used with Iglu: a record's `data` must stay JSON"
    } else if has(Phase::Migration) {
        "migration rules cannot be used with Iglu, whose versions do not form one line"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Unsupported, obstacle))
}
