//! Fetches, creates and rotates the keys of a line.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use kafka_contracts_serdes::{
    Dek, DekId, Deleted, Error, Kek, Result, Version,
    internal::{
        ErrorExt,
        support::{CachePolicy, Loader},
    },
    rules::Halt,
};
use moka::{policy::EvictionPolicy, sync::Cache};

use super::{
    Key, Line, count,
    key::{SAFE_USES, now_ms},
    source::{describe, no_such_dek},
};
use crate::cipher::failure;

/// How many versions other writers might add while a refusal is remembered.
const PLAUSIBLE_NEW_VERSIONS: u32 = 16;

/// The key that a record needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Want {
    /// The one to write with.
    Current,
    /// One to read with.
    Version(u32),
}

/// The loads that are under way or were lately refused, for all lines of a keyring.
#[derive(Clone)]
pub struct Loads {
    shared: Loader<(u64, Want), ()>,
    refusal_expiry: Duration,
    serials: Arc<AtomicU64>,
    /// The uses of each version, which outlast an idle key and a change of its rule.
    uses: Cache<(DekId, u32), Arc<AtomicU64>>,
}

impl Loads {
    pub fn new(refusal_expiry: Duration) -> Self {
        // A load leaves its key in the line, so there is no value to keep here.
        let policy = CachePolicy { capacity: 10_000, expiry: Some(Duration::ZERO), refusal_expiry };
        let uses = Cache::builder().max_capacity(100_000).eviction_policy(EvictionPolicy::lru());
        let shared = Loader::new("dek", policy);
        Self { shared, refusal_expiry, serials: Arc::default(), uses: uses.build() }
    }

    pub fn uses_of(&self, id: &DekId, version: u32) -> Arc<AtomicU64> {
        self.uses.get_with((id.clone(), version), Arc::default)
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Relaxed)
    }
}

impl Line {
    /// What a rule answers when the line lacks the key.
    #[cold]
    pub fn halt_for(self: &Arc<Self>, want: Want) -> Halt {
        // Nothing is looked up yet: the engine drops this unpolled for a field that nobody reads.
        let line = Arc::clone(self);
        Halt::wait_for(async move { Box::pin(line.load(want)).await })
    }

    /// Puts the key into the line. Concurrent calls share one load.
    pub async fn load(self: Arc<Self>, want: Want) -> Result<()> {
        let line = Arc::clone(&self);
        let load = || async move {
            match want {
                Want::Current => line.load_current().await,
                Want::Version(version) => line.load_version(version).await,
            }
        };
        let loaded = match self.known_refusal(want) {
            Some(error) => Err(error),
            None => self.loads.shared.get((self.serial, want), load).await,
        };
        loaded.map_err(|error| self.policy.sensitive.redact_error(error))
    }

    /// Loads the key, and gives it.
    pub async fn key(self: &Arc<Self>, want: Want) -> Result<Arc<Key>> {
        let find = || match want {
            Want::Current => self.snapshot().current.clone(),
            Want::Version(version) => self.snapshot().version(version).cloned(),
        };
        if find().is_none() {
            Arc::clone(self).load(want).await?;
        }
        find()
            .inspect(|key| key.touch())
            .ok_or_else(|| failure("the key was dropped while it was loaded").retriable())
    }

    /// Loads the key that new records are written with. Before the first record there is none.
    pub async fn load_for_reading(self: Arc<Self>) -> Result<()> {
        let newest = self.source.dek(&self.policy.id, self.policy.newest(), Deleted::Include).await;
        match newest.map_err(|error| self.policy.sensitive.redact_error(error))? {
            Some(dek) => self.load(Want::Version(dek.version)).await,
            None => Ok(()),
        }
    }

    /// The key to write with, after `newest` is replaced if it is due.
    pub(super) async fn rotate_if_due(&self, kek: &Kek, newest: Dek) -> Result<Arc<Key>> {
        let time_left = match self.snapshot().version(newest.version) {
            Some(key) => key.time_left(&self.policy),
            None => newest.created_at_ms.and_then(|created| self.policy.time_left(created)),
        };
        let is_used_up = self.policy.rotates() && self.is_used_up(newest.version);
        if time_left != Some(Duration::ZERO) && !is_used_up {
            return self.unwrap(kek, newest).await;
        }
        let id = &self.policy.id;
        let added = match self.source.mint(kek, id, &self.policy.settings.alternates).await {
            Ok(wrapped) => self.source.add(id, Some(newest.version), wrapped.as_deref()).await,
            Err(outage) if outage.is_retriable() => Err(outage),
            Err(refusal) => return Err(refusal),
        };
        match added {
            Ok(next) => self.unwrap_new(kek, next).await,
            Err(error) => {
                count("rotation_failed");
                if is_used_up {
                    return Err(
                        error.context("the key has encrypted 2^32 values, and must be replaced")
                    );
                }
                let event = "a key is due for rotation, and stays in use until it can be replaced";
                self.policy.warn(event, Some(&error));
                self.unwrap(kek, newest).await
            }
        }
    }

    /// Asks for a version whether or not it is held. `None` means that it does not exist.
    pub(super) async fn fetch_version(&self, kek: &Kek, version: u32) -> Result<Option<Arc<Key>>> {
        match self.source.dek(&self.policy.id, version.into(), Deleted::Include).await? {
            Some(dek) => self.unwrap(kek, dek).await.map(Some),
            None => Ok(None),
        }
    }

    fn known_refusal(&self, want: Want) -> Option<Error> {
        if let (Want::Version(version), Some((until, ceiling))) = (want, self.snapshot().ceiling)
            && version > ceiling
            && Instant::now() < until
        {
            return Some(no_such_dek(&self.policy.id, None));
        }
        (want == Want::Current && !self.policy.rotates() && self.is_used_up(1)).then(|| {
            failure(&format!(
                "{} has encrypted 2^32 values, the most that is safe with AES-GCM: publish a version \
                 of the contract whose rule has `encrypt.dek.expiry.days`, so that it is replaced",
                describe(&self.policy.id)
            ))
        })
    }

    pub(super) fn uses_of(&self, version: u32) -> Arc<AtomicU64> {
        self.loads.uses_of(&self.policy.id, version)
    }

    fn is_used_up(&self, version: u32) -> bool {
        self.uses_of(version).load(Relaxed) >= SAFE_USES
    }

    async fn load_current(self: &Arc<Self>) -> Result<()> {
        if self.snapshot().for_writing().is_some() {
            return Ok(());
        }
        let (id, alternates) = (&self.policy.id, &self.policy.settings.alternates);
        let kek = self.source.kek_or_create(&self.policy).await?;
        let key = match self.source.dek(id, self.policy.newest(), Deleted::Exclude).await? {
            Some(newest) => self.rotate_if_due(&kek, newest).await?,
            None => {
                let wrapped = self.source.mint(&kek, id, alternates).await?;
                self.unwrap_new(&kek, self.source.add(id, None, wrapped.as_deref()).await?).await?
            }
        };
        key.touch();
        self.update(|held| {
            held.insert(&key);
            held.current = Some(Arc::clone(&key));
        });
        self.wake_upkeep.notify_one();
        Ok(())
    }

    async fn load_version(self: &Arc<Self>, version: u32) -> Result<()> {
        let held = self.snapshot();
        if held.passes_through || held.for_reading(version).is_some() {
            return Ok(());
        }
        let kek = self.source.kek_for(&self.policy, Deleted::Include).await;
        let key = match kek {
            Ok(kek) if self.policy.settings.passthrough && !kek.shared => {
                self.update(|held| held.passes_through = true);
                return Ok(());
            }
            Ok(kek) => self.fetch_version(&kek, version).await,
            Err(error) => Err(error),
        };
        let error = match key {
            Ok(Some(key)) => {
                self.update(|held| held.insert(&key));
                return Ok(());
            }
            Ok(None) => no_such_dek(&self.policy.id, Some(version)),
            Err(error) => error,
        };
        if self.policy.rotates() && !error.is_retriable() {
            self.learn_ceiling().await;
        }
        Err(error)
    }

    /// Damaged records name billions of versions, so remembering each refusal is not enough.
    async fn learn_ceiling(self: &Arc<Self>) {
        let asked = Instant::now();
        if self.snapshot().ceiling.is_some_and(|(until, _)| asked < until) {
            return;
        }
        if let Ok(latest) =
            self.source.dek(&self.policy.id, Version::Latest, Deleted::Include).await
        {
            let ceiling = latest.map_or(0, |dek| dek.version) + PLAUSIBLE_NEW_VERSIONS;
            self.update(|held| held.ceiling = Some((asked + self.loads.refusal_expiry, ceiling)));
        }
    }

    /// A registry whose clock is behind must not make each new key look expired.
    async fn unwrap_new(&self, kek: &Kek, mut dek: Dek) -> Result<Arc<Key>> {
        let expired = |created| self.policy.time_left(created) == Some(Duration::ZERO);
        dek.created_at_ms.take_if(|created| expired(*created));
        self.unwrap(kek, dek).await
    }

    /// The only maker of keys. It takes what the registry returned, so no record is ever written
    /// under a key that is not stored or that the KMS cannot unwrap.
    async fn unwrap(&self, kek: &Kek, dek: Dek) -> Result<Arc<Key>> {
        let secret = self.source.unwrap(kek, &dek, &self.policy.settings.alternates).await?;
        if let Some(held) = self.snapshot().version(dek.version).filter(|key| key.holds(&secret)) {
            return Ok(Arc::clone(held));
        }
        let created_at_ms = dek.created_at_ms.unwrap_or_else(now_ms);
        Key::new(&self.policy, dek.version, secret, created_at_ms, self.uses_of(dek.version))
            .map(Arc::new)
    }
}
