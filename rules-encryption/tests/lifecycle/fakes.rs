//! A key store and a KMS in memory, which count calls and fail on request.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use kafka_contracts_rules_encryption::{Kms, KmsKey, open, seal};
use kafka_contracts_serdes::{
    Algorithm, Dek, DekId, Deleted, Error, ErrorKind, Kek, KeyStore, Result, Secret, Subject,
    Version, async_trait,
};

pub const DAY_MS: i64 = 86_400_000;

#[derive(Clone, Default)]
pub struct Services(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub keks: BTreeMap<(Option<String>, String), Kek>,
    pub deks: BTreeMap<(DekId, u32), Dek>,
    /// By the name of a call, or for the KMS by `call key-id`.
    pub faults: BTreeMap<String, Error>,
    pub calls: Vec<&'static str>,
    pub latency: Duration,
    pub clock_offset_ms: i64,
    /// As in Confluent's registry.
    pub rewrap_resets_age: bool,
    /// The KMS wraps with the newest generation of a key, and unwraps from the oldest on.
    pub newest_generation: u8,
    pub oldest_generation: u8,
}

impl Services {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn calls(&self, name: &str) -> usize {
        self.state().calls.iter().filter(|call| **call == name).count()
    }

    pub fn fail(&self, call: &str, error: Error) {
        self.state().faults.insert(call.to_owned(), error);
    }

    pub fn recover(&self) {
        self.state().faults.clear();
    }

    /// Makes every stored key this much older.
    pub fn age_keys(&self, by_ms: i64) {
        for dek in self.state().deks.values_mut() {
            dek.created_at_ms = dek.created_at_ms.map(|created| created - by_ms);
        }
    }

    pub fn versions(&self) -> Vec<u32> {
        self.state().deks.values().map(|dek| dek.version).collect()
    }

    async fn enter(&self, call: &'static str, key_id: &str) -> Result<MutexGuard<'_, State>> {
        let latency = self.state().latency;
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
        let mut state = self.state();
        state.calls.push(call);
        let fault = state.faults.get(call).or(state.faults.get(&format!("{call} {key_id}")));
        fault.cloned().map_or(Ok(state), Err)
    }
}

pub fn outage() -> Error {
    Error::new(ErrorKind::Kms, "unavailable").retriable()
}

pub fn denial() -> Error {
    Error::new(ErrorKind::Denied, "no access")
}

fn missing() -> Error {
    Error::new(ErrorKind::NotFound, "no such key").with_code(40470)
}

fn exists() -> Error {
    Error::new(ErrorKind::Conflict, "it exists").with_code(40971)
}

#[async_trait]
impl KeyStore for Services {
    async fn kek(&self, name: &str, context: Option<&str>, deleted: Deleted) -> Result<Kek> {
        let state = self.enter("kek", "").await?;
        let kek = state.keks.get(&(context.map(Into::into), name.into()));
        kek.filter(|kek| !kek.deleted || deleted == Deleted::Include).cloned().ok_or_else(missing)
    }

    async fn create_kek(&self, kek: &Kek, context: Option<&str>) -> Result<Kek> {
        let mut state = self.enter("create_kek", "").await?;
        let name = (context.map(Into::into), kek.name.clone());
        // Like Confluent's registry, it undeletes.
        if state.keks.get(&name).is_some_and(|kek| !kek.deleted) {
            return Err(exists());
        }
        state.keks.insert(name, kek.clone());
        Ok(kek.clone())
    }

    async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek> {
        let state = self.enter("dek", "").await?;
        let wanted = |dek: &&Dek| {
            (dek.id == *id && (!dek.deleted || deleted == Deleted::Include))
                && [Version::Latest, dek.version.into()].contains(&version)
        };
        state.deks.values().rfind(wanted).cloned().ok_or_else(missing)
    }

    async fn create_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let mut state = self.enter("create_dek", "").await?;
        if state.deks.contains_key(&(id.clone(), version)) {
            return Err(exists());
        }
        let mut dek = Dek::new(id.clone(), version, wrapped.unwrap_or(b"by the store").to_vec());
        if wrapped.is_none() {
            assert_eq!(id.algorithm, Algorithm::Aes256Gcm);
            dek.unwrapped = Some([&[0x1a, 32][..], &[version as u8; 32]].concat().into());
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
        dek.created_at_ms = Some(now + state.clock_offset_ms);
        state.deks.insert((id.clone(), version), dek.clone());
        Ok(dek)
    }

    async fn rewrap_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let mut state = self.enter("rewrap_dek", "").await?;
        let resets_age = state.rewrap_resets_age;
        let dek = state.deks.get_mut(&(id.clone(), version)).ok_or_else(missing)?;
        if resets_age {
            dek.created_at_ms = Some(UNIX_EPOCH.elapsed().unwrap().as_millis() as i64);
        }
        dek.wrapped = Some(wrapped.unwrap_or(b"by the store").to_vec());
        Ok(dek.clone())
    }

    async fn kek_names(&self) -> Result<Vec<String>> {
        Ok(self.state().keks.values().map(|kek| kek.name.clone()).collect())
    }

    async fn dek_subjects(&self, kek_name: &str) -> Result<Vec<Subject>> {
        let state = self.state();
        let ids = state.deks.keys().map(|(id, _)| id).filter(|id| id.kek_name == kek_name);
        Ok(ids.map(|id| id.subject.clone()).collect())
    }

    async fn dek_versions(&self, id: &DekId) -> Result<Vec<u32>> {
        let state = self.state();
        let live = state.deks.values().filter(|dek| dek.id == *id && !dek.deleted);
        Ok(live.map(|dek| dek.version).collect())
    }
}

#[async_trait]
impl Kms for Services {
    fn kms_type(&self) -> &str {
        "fake-kms"
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        let generation = self.enter("wrap", key.id()).await?.newest_generation;
        Ok([vec![generation], seal(&master_key(key.id(), generation), dek.expose())?].concat())
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        if wrapped[0] < self.enter("unwrap", key.id()).await?.oldest_generation {
            return Err(denial());
        }
        open(&master_key(key.id(), wrapped[0]), &wrapped[1..])
    }
}

pub fn master_key(id: &str, generation: u8) -> [u8; 16] {
    let mut key = [generation; 16];
    key[..id.len()].copy_from_slice(id.as_bytes());
    key
}
