//! A key for each person, from its store to the thread that seals.
//!
//! One DEK under each KEK hashes the ids and wraps the keys. A key in the cache is used for
//! `cache.expiry.secs` and no longer, even in an outage, so that running clients follow an erasure.

mod batches;
mod store;

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Instant,
};

pub(crate) use batches::LARGEST_BATCH;
use batches::{Batches, Lookup};
use kafka_contracts_serdes::{
    Algorithm, Error, ErrorKind, Result, internal::ErrorExt, rules::Halt,
};
use quick_cache::sync::Cache;
pub use store::{MemoryPersonKeyStore, PersonHash, PersonKey, PersonKeyStore};
use zeroize::Zeroizing;

use crate::{
    cipher::{Cipher, failure, fill_from_os},
    keys::{Key, Line, Want},
};

/// The subject under which that DEK is stored.
pub(crate) const DEK_SUBJECT: &str = "__persons";
/// A record starts again after its key is loaded, and must still find it then.
const SMALLEST_CACHE: usize = 1_000;

pub(crate) struct Persons {
    store: Option<Arc<dyn PersonKeyStore>>,
    cache: Cache<(Name, Algorithm), Arc<Unwrapped>>,
    /// Counts the changes by this client, so that a load which began before one is not cached.
    changes: AtomicU64,
    upkeep: Mutex<Upkeep>,
}

struct Upkeep {
    /// A forked child cannot wait for its parent's batches.
    process: u32,
    batches: Arc<Batches>,
    next_sweep: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Person {
    pub hash: PersonHash,
    pub algorithm: Algorithm,
}

/// What the cache knows a person by. A write looks up a short id itself, which spares it the hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Hash(PersonHash),
    Id(u8, [u8; 40]),
}

pub(crate) struct Unwrapped {
    pub hash: PersonHash,
    pub generation: u32,
    /// `None` while the person is forgotten.
    pub cipher: Option<Cipher>,
    /// The entry has a marker, which stands for every generation that has no key.
    pub was_forgotten: bool,
    kek_name: String,
    until: Instant,
}

/// What a record needs.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Write,
    Generation(u32),
}

impl Persons {
    pub fn new(store: Option<Arc<dyn PersonKeyStore>>, capacity: usize) -> Self {
        let upkeep = Upkeep { process: 0, batches: Arc::default(), next_sweep: Instant::now() };
        let cache = Cache::new(if store.is_some() { capacity.max(SMALLEST_CACHE) } else { 1 });
        Self { store, cache, changes: AtomicU64::new(0), upkeep: upkeep.into() }
    }

    pub fn store(&self) -> Result<&dyn PersonKeyStore> {
        self.store.as_deref().ok_or_else(|| {
            let message = "a key for each person needs a store: set `key.store.url` or `person.key.store.url`";
            Error::new(ErrorKind::Config, message)
        })
    }

    #[inline]
    pub fn for_writing(
        self: &Arc<Self>,
        line: &Arc<Line>,
        id: &str,
        algorithm: Algorithm,
    ) -> Result<Arc<Unwrapped>, Halt> {
        let hashed = || {
            line.held()
                .for_reading(1)
                .map(|dek| hash(dek, id))
                .ok_or_else(|| line.halt_for(Want::Version(1)))
        };
        let mut padded = [0; 40];
        let name = match padded.get_mut(..id.len()).map(|it| it.copy_from_slice(id.as_bytes())) {
            Some(()) => Name::Id(id.len() as u8, padded),
            None => Name::Hash(hashed()?),
        };
        match self.cached(line, (name, algorithm)).filter(|it| it.cipher.is_some()) {
            Some(key) => Ok(key),
            None => {
                Err(self.halt_for(line, (name, Person { hash: hashed()?, algorithm }), Need::Write))
            }
        }
    }

    /// The person's entry, if it is at `generation` or later.
    #[inline]
    pub fn for_reading(
        self: &Arc<Self>,
        line: &Arc<Line>,
        person: Person,
        generation: u32,
    ) -> Result<Arc<Unwrapped>, Halt> {
        let name = Name::Hash(person.hash);
        let cached =
            self.cached(line, (name, person.algorithm)).filter(|it| it.generation >= generation);
        cached.ok_or_else(|| self.halt_for(line, (name, person), Need::Generation(generation)))
    }

    /// Drops what the cache has of persons whose entries this client has changed.
    pub fn evict(&self, hashes: &[PersonHash]) {
        self.changes.fetch_add(1, SeqCst);
        let hashes: HashSet<_> = hashes.iter().collect();
        self.cache.retain(|_, it| !hashes.contains(&it.hash));
    }

    #[inline]
    fn cached(&self, line: &Line, key: (Name, Algorithm)) -> Option<Arc<Unwrapped>> {
        self.cache
            .get(&key)
            .filter(|it| it.kek_name == line.policy.id.kek_name && Instant::now() < it.until)
    }

    #[cold]
    fn halt_for(self: &Arc<Self>, line: &Arc<Line>, person: (Name, Person), need: Need) -> Halt {
        let (persons, line) = (Arc::clone(self), Arc::clone(line));
        Halt::wait_for(async move {
            let loaded = persons.load(&line, person, need).await;
            loaded.map_err(|error| line.policy.sensitive.redact_error(error))
        })
    }

    async fn load(
        &self,
        line: &Arc<Line>,
        (name, person): (Name, Person),
        need: Need,
    ) -> Result<()> {
        let (store, kek_name) = (self.store()?, line.policy.id.kek_name.clone());
        let creates_under =
            if need == Need::Write { Some(line.key(Want::Current).await?) } else { None };
        let (changes, until) =
            (self.changes.load(SeqCst), Instant::now() + line.policy.settings.cache_expiry);
        let lookup = Lookup { kek_name: kek_name.clone(), person: person.hash, creates_under };
        let entry = self.tend(until).get(store, lookup).await;
        let entry =
            entry.map_err(|error| error.context("cannot get the person's key"))?.filter(|it| {
                let is_late_enough =
                    !matches!(need, Need::Generation(needed) if needed > it.generation);
                is_late_enough && (!it.wrapped.is_empty() || it.forgotten_at_ms.is_some())
            });
        let entry = entry.ok_or_else(|| {
            let message = "the key store has neither the person's key nor a marker of its erasure: it is the wrong store, or has lost keys";
            Error::new(ErrorKind::NotFound, message)
        })?;
        let cipher = match (entry.wrapped.is_empty(), need) {
            (true, Need::Write) => return Err(forgotten()),
            (true, _) => None,
            (false, _) => Some(unwrap(
                &*line.key(Want::Version(entry.dek_version)).await?,
                &entry,
                person.algorithm,
            )?),
        };
        let (generation, was_forgotten) = (entry.generation, entry.forgotten_at_ms.is_some());
        self.cache.insert(
            (name, person.algorithm),
            Arc::new(Unwrapped {
                hash: person.hash,
                generation,
                cipher,
                was_forgotten,
                kek_name,
                until,
            }),
        );
        if self.changes.load(SeqCst) != changes {
            self.cache.remove(&(name, person.algorithm));
        }
        Ok(())
    }

    /// Drops the expired keys if that is due, and gives the batches of this process.
    fn tend(&self, next_sweep: Instant) -> Arc<Batches> {
        let (mut upkeep, now) =
            (self.upkeep.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if upkeep.process != std::process::id() {
            (upkeep.process, upkeep.batches) = (std::process::id(), Arc::default());
        }
        if upkeep.next_sweep <= now {
            upkeep.next_sweep = next_sweep;
            self.cache.retain(|_, it| now < it.until);
        }
        Arc::clone(&upkeep.batches)
    }
}

/// `dek` is the first version of the persons' DEK.
#[inline]
pub(crate) fn hash(dek: &Key, id: &str) -> PersonHash {
    dek.hash(b"person:", id.as_bytes())
}

/// A new random key, wrapped by `dek`.
pub(crate) fn mint(dek: &Key, person: PersonHash, generation: u32) -> Result<PersonKey> {
    let (mut secret, mut wrapped) = (Zeroizing::new([0; 32]), Vec::new());
    fill_from_os(&mut *secret)?;
    dek.cipher.seal(&owner(person, generation), &*secret, &mut wrapped)?;
    Ok(PersonKey { person, generation, dek_version: dek.version, wrapped, forgotten_at_ms: None })
}

fn unwrap(dek: &Key, key: &PersonKey, algorithm: Algorithm) -> Result<Cipher> {
    let mut secret = Zeroizing::new(Vec::new());
    let opened = dek.cipher.open(&owner(key.person, key.generation), &key.wrapped, &mut secret);
    opened.map_err(|_| {
        failure("the person's key was altered, or wrapped by another data encryption key")
    })?;
    Cipher::derived(algorithm, &secret)
}

/// The associated data of a wrapped key.
fn owner(person: PersonHash, generation: u32) -> Vec<u8> {
    [&person[..], &generation.to_be_bytes()].concat()
}

#[cold]
pub(crate) fn forgotten() -> Error {
    Error::new(
        ErrorKind::Violation,
        "the record's person was forgotten; `kafka-contracts keys readmit` allows writes again",
    )
}
