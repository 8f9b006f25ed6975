//! Where the keys of persons are kept.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use kafka_contracts_serdes::Result;

/// The keyed hash of a person's id.
pub type PersonHash = [u8; 16];

/// A person's key, or the marker that it was destroyed.
#[derive(Clone, PartialEq, Eq)]
pub struct PersonKey {
    /// Whose it is.
    pub person: PersonHash,
    /// It starts at 1, and each readmission adds one.
    pub generation: u32,
    /// The version of the DEK that wraps it.
    pub dek_version: u32,
    /// The wrapped key. It is empty while the person is forgotten.
    pub wrapped: Vec<u8>,
    /// When the person was last forgotten, in milliseconds since 1970.
    pub forgotten_at_ms: Option<i64>,
}

/// A store with one [`PersonKey`] for each KEK and person. Implement it with [`macro@async_trait`].
///
/// Each change of a person's entry must be atomic, and durable when the call returns.
#[async_trait]
pub trait PersonKeyStore: Send + Sync + 'static {
    /// The entries of those of `persons` that have one.
    async fn person_keys(&self, kek_name: &str, persons: &[PersonHash]) -> Result<Vec<PersonKey>>;

    /// Whether any person has an entry under the KEK.
    async fn has_persons(&self, kek_name: &str) -> Result<bool>;

    /// Stores each key whose person has no entry, or is forgotten at the generation before the key's.
    /// It passes over the others, and keeps the date of a marker.
    async fn add_person_keys(&self, kek_name: &str, keys: &[PersonKey]) -> Result<()>;

    /// Destroys the persons' keys and dates their entries. A person who has no entry gets one, and
    /// one who is forgotten already keeps that date.
    async fn forget_persons(
        &self,
        kek_name: &str,
        persons: &[PersonHash],
        at_ms: i64,
    ) -> Result<()>;
}

/// A store for tests, which lasts as long as the process. Clones share their keys.
#[derive(Clone, Default)]
pub struct MemoryPersonKeyStore(Arc<Mutex<Entries>>);

type Entries = HashMap<(String, PersonHash), PersonKey>;

impl MemoryPersonKeyStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl PersonKeyStore for MemoryPersonKeyStore {
    async fn person_keys(&self, kek_name: &str, persons: &[PersonHash]) -> Result<Vec<PersonKey>> {
        let entries = self.entries();
        Ok(persons.iter().filter_map(|it| entries.get(&(kek_name.into(), *it)).cloned()).collect())
    }

    async fn has_persons(&self, kek_name: &str) -> Result<bool> {
        Ok(self.entries().keys().any(|(name, _)| name == kek_name))
    }

    async fn add_person_keys(&self, kek_name: &str, keys: &[PersonKey]) -> Result<()> {
        let mut entries = self.entries();
        for key in keys {
            let stored =
                entries.entry((kek_name.into(), key.person)).or_insert_with(|| key.clone());
            if stored.wrapped.is_empty() && stored.generation + 1 == key.generation {
                *stored = PersonKey { forgotten_at_ms: stored.forgotten_at_ms, ..key.clone() };
            }
        }
        Ok(())
    }

    async fn forget_persons(
        &self,
        kek_name: &str,
        persons: &[PersonHash],
        at_ms: i64,
    ) -> Result<()> {
        let mut entries = self.entries();
        for &person in persons {
            let marker = PersonKey {
                person,
                generation: 1,
                dek_version: 0,
                wrapped: Vec::new(),
                forgotten_at_ms: Some(at_ms),
            };
            let stored = entries.entry((kek_name.into(), person)).or_insert_with(|| marker.clone());
            if !stored.wrapped.is_empty() {
                *stored = PersonKey { generation: stored.generation, ..marker };
            }
        }
        Ok(())
    }
}

impl fmt::Debug for PersonKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("PersonKey").field("generation", &self.generation))
            .field("forgotten_at_ms", &self.forgotten_at_ms)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for MemoryPersonKeyStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryPersonKeyStore").finish_non_exhaustive()
    }
}
