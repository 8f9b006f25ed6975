//! A client's keys, and the operations that manage them.

mod copy;
mod erasure;

use std::{
    fmt,
    sync::{Arc, atomic::Ordering},
};

use kafka_contracts_serdes::{
    Algorithm, Dek, DekId, Deleted, Error, ErrorKind, Kek, KeyStore, Properties, Result, Subject,
    Version,
    internal::{PropertiesExt, support::runtime},
};
use moka::{policy::EvictionPolicy, sync::Cache};

use crate::{
    Kms, PersonKeyStore,
    config::{FIELDS, PAYLOAD, Settings},
    keys::{Line, Loads, Policy, Providers, Source, no_such_dek},
    persons::Persons,
};

/// The encryption keys of a client: where they are stored, what wraps them, and those in use.
/// Clones share them.
///
/// Its futures need no particular runtime. No method returns an unwrapped key.
#[derive(Clone)]
pub struct Keyring(Arc<State>);

struct State {
    source: Arc<Source>,
    /// Lets rules share keys, and keys outlast the rules of a replaced contract.
    lines: Cache<Policy, Arc<Line>>,
    loads: Loads,
    persons: Arc<Persons>,
    settings: Settings,
}

/// Where keys are kept.
#[derive(Default)]
pub struct Stores {
    /// For KEKs and DEKs, instead of the registry.
    pub keys: Option<Arc<dyn KeyStore>>,
    /// The registry's own.
    pub registry: Option<Arc<dyn KeyStore>>,
    /// For the keys of persons.
    pub persons: Option<Arc<dyn PersonKeyStore>>,
}

impl Keyring {
    /// A keyring with no key loaded yet. Of two providers for one KMS type, the later is used.
    ///
    /// A missing store or provider is an error only once a rule needs it.
    pub fn new(
        store: Option<Arc<dyn KeyStore>>,
        providers: Vec<Arc<dyn Kms>>,
        properties: &Properties,
    ) -> Result<Self> {
        Self::with_stores(Stores { keys: store, ..Stores::default() }, providers, properties)
    }

    /// As [`new`](Self::new), with every kind of store.
    #[doc(hidden)]
    pub fn with_stores(
        Stores { keys, registry, persons }: Stores,
        providers: Vec<Arc<dyn Kms>>,
        properties: &Properties,
    ) -> Result<Self> {
        let (store, registry) = if keys.is_some() { (keys, registry) } else { (registry, None) };
        Settings::parse(&properties.for_executor("_default_", PAYLOAD))?;
        let settings = Settings::parse(&properties.for_executor("_ENCRYPT_", FIELDS))?;
        let lines = Cache::builder().max_capacity(settings.cache_size);
        Ok(Self(Arc::new(State {
            source: Arc::new(Source { store, registry, providers: Providers::new(providers) }),
            lines: lines.eviction_policy(EvictionPolicy::lru()).build(),
            loads: Loads::new(settings.refusal_expiry),
            persons: Arc::new(Persons::new(persons, settings.person_cache_size)),
            settings,
        })))
    }

    /// The live key encryption keys, by name.
    pub async fn keks(&self) -> Result<Vec<Kek>> {
        let source = Arc::clone(&self.0.source);
        runtime::spawn(async move {
            let mut names = source.store()?.kek_names().await?;
            names.sort();
            let mut keks = Vec::new();
            for name in names {
                keks.push(source.kek(&name, None, Deleted::Exclude).await?);
            }
            Ok(keks)
        })
        .await
    }

    /// The live data encryption keys under a KEK, of one subject or of all, by subject, algorithm
    /// and version.
    pub async fn deks(&self, kek_name: &str, subject: Option<&Subject>) -> Result<Vec<Dek>> {
        let (source, kek_name) = (Arc::clone(&self.0.source), kek_name.to_owned());
        let subject = subject.cloned();
        runtime::spawn(async move {
            let mut subjects = match subject {
                Some(subject) => vec![subject],
                None => source.store()?.dek_subjects(&kek_name).await?,
            };
            subjects.sort();
            subjects.dedup();
            let mut deks = Vec::new();
            for subject in subjects {
                for &algorithm in Algorithm::ALL {
                    let id = DekId::new(&kek_name, &subject, algorithm);
                    deks.extend(live_versions(&source, &id).await?.into_iter().map(wrapped_only));
                }
            }
            Ok(deks)
        })
        .await
    }

    /// Adds a version to a data encryption key, and returns it.
    ///
    /// This keyring writes with it at once, and other producers within `cache.expiry.secs`. That
    /// holds for rules with `encrypt.dek.expiry.days`: the others always use version 1.
    pub async fn rotate(&self, id: &DekId) -> Result<Dek> {
        let (state, id) = (Arc::clone(&self.0), id.clone());
        runtime::spawn(async move {
            let source = &state.source;
            let kek = source.kek(&id.kek_name, id.subject.context(), Deleted::Exclude).await?;
            let latest = source.dek(&id, Version::Latest, Deleted::Exclude).await?;
            let latest = latest.ok_or_else(|| no_such_dek(&id, Some(1)))?;
            // With the wrong local secret, say, this would add a key that no producer can unwrap.
            source.unwrap(&kek, &latest, &state.settings.alternates).await?;
            let wrapped = source.mint(&kek, &id, &state.settings.alternates).await?;
            let added = source.add(&id, Some(latest.version), wrapped.as_deref()).await?;
            for (_, line) in state.lines.iter().filter(|(policy, _)| policy.id == id) {
                line.forget_current();
            }
            Ok(wrapped_only(added))
        })
        .await
    }

    /// Wraps each live version of a data encryption key anew, and returns them.
    ///
    /// Call it after rotating the KEK's key in its KMS. Records stay as they are, since the keys
    /// themselves do not change. After a failure it is safe to call again.
    ///
    /// Confluent's registry dates a rewrapped key from that moment, which would put off its expiry.
    /// Where the store does so, the key is also [rotated](Self::rotate), and the new version is last.
    pub async fn rewrap(&self, id: &DekId) -> Result<Vec<Dek>> {
        let (mut versions, lost_age) = self.rewrap_versions(id).await?;
        if lost_age {
            versions.push(self.rotate(id).await?);
        }
        Ok(versions)
    }

    /// Rewraps without rotating, and says whether the store has reset the newest version's age.
    #[doc(hidden)]
    pub async fn rewrap_versions(&self, id: &DekId) -> Result<(Vec<Dek>, bool)> {
        let (state, id) = (Arc::clone(&self.0), id.clone());
        runtime::spawn(async move {
            let source = &state.source;
            let kek = source.kek(&id.kek_name, id.subject.context(), Deleted::Exclude).await?;
            let (mut rewrapped, mut lost_age) = (Vec::new(), false);
            for dek in live_versions(source, &id).await? {
                let wrapped = state.wrap_again(&kek, &dek).await?;
                let stored =
                    source.store()?.rewrap_dek(&id, dek.version, wrapped.as_deref()).await?;
                lost_age = stored.created_at_ms > dek.created_at_ms;
                rewrapped.push(wrapped_only(stored));
            }
            if rewrapped.is_empty() {
                Err(no_such_dek(&id, Some(1)))
            } else {
                Ok((rewrapped, lost_age))
            }
        })
        .await
    }

    /// Counts `uses` more encryptions under a version, so that a test can reach the limit.
    #[doc(hidden)]
    pub fn add_uses(&self, id: &DekId, version: u32, uses: u64) {
        self.0.loads.uses_of(id, version).fetch_add(uses, Ordering::Relaxed);
    }

    pub(crate) fn persons(&self) -> Arc<Persons> {
        Arc::clone(&self.0.persons)
    }

    pub(crate) fn line(&self, policy: Policy) -> Result<Arc<Line>> {
        let State { source, lines, loads, .. } = &*self.0;
        let new = || Line::new(policy.clone(), Arc::clone(source), loads.clone()).map(Arc::new);
        lines.try_get_with_by_ref(&policy, new).map_err(Arc::unwrap_or_clone)
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let providers: Vec<_> = self.0.source.providers.types().collect();
        f.debug_struct("Keyring").field("providers", &providers).finish_non_exhaustive()
    }
}

impl State {
    /// The result replaces the only copy of the key, so it is first shown to unwrap.
    async fn wrap_again(&self, kek: &Kek, dek: &Dek) -> Result<Option<Vec<u8>>> {
        if kek.shared {
            return Ok(None);
        }
        let (providers, alternates) = (&self.source.providers, &self.settings.alternates);
        let secret = self.source.unwrap(kek, dek, alternates).await?;
        let wrapped = providers.wrap(kek, alternates, &secret).await?;
        if providers.unwrap(kek, alternates, &wrapped).await?.expose() != secret.expose() {
            let message = "the KMS unwraps another key than it wrapped; the stored one was kept";
            return Err(Error::new(ErrorKind::Kms, message));
        }
        Ok(Some(wrapped))
    }
}

async fn live_versions(source: &Source, id: &DekId) -> Result<Vec<Dek>> {
    let mut versions = source.store()?.dek_versions(id).await?;
    versions.sort_unstable();
    let mut deks = Vec::new();
    for version in versions {
        deks.extend(source.dek(id, version.into(), Deleted::Exclude).await?);
    }
    Ok(deks)
}

fn wrapped_only(mut dek: Dek) -> Dek {
    dek.unwrapped = None;
    dek
}
