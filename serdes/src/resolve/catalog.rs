//! One registry with its caches.

use std::{collections::BTreeMap, hash::Hash, sync::Arc, time::Duration};

use super::{
    Freshness, LocalSchema,
    lost_rules::is_plain,
    references::Referent,
    watch::{Watch, Watched},
};
use crate::{
    ContractVersion, Deleted, Error, ErrorKind, Framing, RecordPart, Registry, Result, SchemaId,
    Selection, Subject, Version,
    engine::Wiring,
    schema::Loaded,
    support::{CachePolicy, Loader},
};

pub(crate) struct Catalog {
    pub registry: Arc<dyn Registry>,
    /// `None` is Confluent's.
    pub framing: Option<Arc<dyn Framing>>,
    pub wiring: Arc<Wiring>,
    by_id: Loader<(SchemaId, Option<Subject>), Arc<Loaded>>,
    by_number: Loader<(Subject, u32), Arc<Loaded>>,
    /// Versions as the registry holds them.
    stored: Loader<(Subject, u32), Arc<ContractVersion>>,
    pub(super) watches: Loader<Watched, Arc<Watch>>,
    pub(super) by_content: Loader<(Subject, Arc<LocalSchema>, bool), Arc<Loaded>>,
    /// The version of a subject that a contract is, by the contract's serial.
    pub(super) numbers: Loader<(Subject, u64), u32>,
    /// How many versions a reader is known to reach with no migration rule on the way, by the
    /// reader's serial and whether they are older.
    pub(super) unmigrated: Loader<(Subject, u64, bool), u32>,
    /// By cluster, topic and part.
    pub(super) associations: Loader<(Option<String>, Arc<str>, RecordPart), Option<Subject>>,
    /// The subjects named after a topic that exist beside its association.
    pub(super) rivals: Loader<Subject, ()>,
    pub(super) group_properties: Loader<Subject, Option<String>>,
    pub(super) keeps_rules: Loader<(), bool>,
}

/// The contract that a [`Selection`] stands for now.
pub(crate) struct Selected {
    pub loaded: Arc<Loaded>,
    pub freshness: Freshness,
}

impl Catalog {
    pub fn new(registry: Arc<dyn Registry>, wiring: Arc<Wiring>) -> Self {
        Self {
            framing: registry.framing(),
            by_id: wiring.cache("contract_by_id", None),
            by_number: wiring.cache("contract_by_version", None),
            stored: wiring.cache("reference", None),
            watches: wiring.cache("latest_contract", None),
            by_content: wiring.cache("contract_by_content", None),
            numbers: wiring.cache("version_number", None),
            unmigrated: wiring.cache("unmigrated_versions", None),
            associations: wiring.cache("association", wiring.settings.association_expiry),
            rivals: wiring.cache("association", wiring.settings.association_expiry),
            group_properties: wiring.cache("compatibility_group", wiring.settings.refresh),
            keeps_rules: wiring.cache("keeps_rules", None),
            registry,
            wiring,
        }
    }

    pub async fn select(
        self: &Arc<Self>,
        subject: &Subject,
        selection: &Selection,
        local: Option<&Arc<LocalSchema>>,
    ) -> Result<Selected> {
        let loaded = match selection {
            Selection::Latest => return self.latest(subject, &BTreeMap::new()).await,
            Selection::LatestWithMetadata(pairs) => return self.latest(subject, pairs).await,
            Selection::Version(number) => self.by_number(subject, *number).await?,
            Selection::Id(id) => self.by_id(id, Some(subject)).await?,
            Selection::LookUp | Selection::AutoRegister => {
                let local = local.ok_or_else(|| {
                    let message = "looking up or registering needs a schema: give it `with_schema`";
                    Error::new(ErrorKind::Config, message)
                })?;
                let registers = *selection == Selection::AutoRegister;
                return self.by_content(subject, local, registers).await;
            }
        };
        Ok(Selected { loaded, freshness: Freshness::FOR_GOOD })
    }

    pub async fn by_id(
        self: &Arc<Self>,
        id: &SchemaId,
        subject: Option<&Subject>,
    ) -> Result<Arc<Loaded>> {
        let key = (id.clone(), subject.cloned());
        let (this, (id, subject)) = (Arc::clone(self), key.clone());
        let load = move || async move {
            let mut version = this.registry.by_id(&id, subject.as_ref()).await?;
            match id {
                SchemaId::Number(number) => version.id = Some(number),
                SchemaId::Guid(guid) => version.guid = Some(guid),
                SchemaId::Uri(_) => {}
            }
            this.load(version, subject.as_ref()).await
        };
        self.by_id.get(key, load).await
    }

    pub async fn by_number(
        self: &Arc<Self>,
        subject: &Subject,
        number: u32,
    ) -> Result<Arc<Loaded>> {
        let (this, owned) = (Arc::clone(self), subject.clone());
        let load = move || async move {
            let version = this.registry.version(&owned, Version::Number(number)).await?;
            this.load_version_of(&owned, version).await
        };
        self.by_number.get((subject.clone(), number), load).await
    }

    /// One version as the registry holds it, not parsed.
    pub(super) async fn stored(
        &self,
        subject: &Subject,
        number: u32,
    ) -> Result<Arc<ContractVersion>> {
        let (registry, owned) = (Arc::clone(&self.registry), subject.clone());
        let load =
            move || async move { registry.version(&owned, number.into()).await.map(Arc::new) };
        self.stored.get((subject.clone(), number), load).await
    }

    /// The same contract with its numeric id, which an answer by GUID leaves out.
    pub async fn with_id(
        self: &Arc<Self>,
        subject: &Subject,
        loaded: Arc<Loaded>,
    ) -> Result<Arc<Loaded>> {
        if loaded.version.id.is_some() {
            return Ok(loaded);
        }
        self.by_number(subject, self.number_of(subject, &loaded).await?).await
    }

    /// Which version of `subject` a contract is.
    pub(super) async fn number_of(&self, subject: &Subject, loaded: &Arc<Loaded>) -> Result<u32> {
        let ContractVersion { subject: found_in, version, contract, .. } = &loaded.version;
        let is_here = found_in.as_ref().is_some_and(|it| it.unqualified() == subject.unqualified());
        let declared = || contract.property("confluent:version")?.trim().parse().ok();
        if let Some(number) = version.filter(|_| is_here).or_else(declared) {
            return Ok(number);
        }
        let (registry, owned, wanted) =
            (Arc::clone(&self.registry), subject.clone(), Arc::clone(loaded));
        let load = move || async move {
            let stored =
                wanted.version.embedding.as_ref().map_or(wanted.contract(), |it| &it.stored);
            let found = registry.look_up(&owned, stored, Deleted::Include).await?;
            let unnumbered = || Error::new(ErrorKind::Registry, "the answer has no version number");
            found.version.ok_or_else(unnumbered)
        };
        self.numbers.get((subject.clone(), loaded.serial), load).await
    }

    /// Also keeps it under its ids, so that reading its records takes no further request.
    pub(super) async fn load_version_of(
        &self,
        subject: &Subject,
        version: ContractVersion,
    ) -> Result<Arc<Loaded>> {
        let ids = [version.id.map(SchemaId::Number), version.guid.map(SchemaId::Guid)];
        let loaded = self.load(version, Some(subject)).await?;
        // The id of a deleted version may be a live one's too.
        for id in ids.into_iter().flatten().filter(|_| !loaded.version.deleted) {
            self.by_id.insert((id, Some(subject.clone())), Arc::clone(&loaded));
        }
        Ok(loaded)
    }

    /// Fetches the references of `version`, and parses it.
    pub async fn load(
        &self,
        version: ContractVersion,
        subject: Option<&Subject>,
    ) -> Result<Arc<Loaded>> {
        let version = version.with_embedded_rules()?;
        let subject = version.subject.as_ref().or(subject);
        let (plain_referents, references) =
            match version.embedding.as_ref().and_then(|it| it.rules.source.as_ref()) {
                Some(source) => (Vec::new(), source.dependencies.clone()),
                None => {
                    let all = self.referents(&version.contract, subject).await?;
                    let plain = all.iter().filter(|it| is_plain(&it.version));
                    let plain =
                        plain.filter_map(|it| Some((it.subject().clone(), it.version.version?)));
                    (plain.collect(), all.into_iter().map(Referent::named).collect())
                }
            };
        let limits = self.wiring.settings.limits;
        let loaded = off_thread(move || Loaded::parse(version, &references, &limits)).await?;
        Ok(Arc::new(Loaded { plain_referents, ..loaded }))
    }
}

impl Wiring {
    pub fn cache<K, V>(&self, name: &'static str, expiry: Option<Duration>) -> Loader<K, V>
    where
        K: Hash + Eq + Clone + Send + Sync + 'static,
        V: Clone + Send + Sync + 'static,
    {
        let (capacity, refusal_expiry) =
            (self.settings.cache_capacity, self.settings.missing_expiry);
        Loader::new(name, CachePolicy { capacity, expiry, refusal_expiry })
    }
}

/// Runs parsing or compiling where it holds up no request. Call it on the background runtime.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let failed = |_| Error::new(ErrorKind::InvalidContract, "the contract cannot be compiled");
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}
