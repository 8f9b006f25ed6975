//! A KMS whose keys can be rotated, and which counts its calls and fails on request.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use kafka_contracts::{
    Error, ErrorKind, Result, async_trait,
    kms::{Kms, KmsKey, LocalKms, Secret},
};
use tokio::sync::Barrier;

/// It stands in for `local-kms`, which the usual rules name. Clones share their state.
#[derive(Clone, Default)]
pub struct FakeKms(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// The key id of each call.
    pub wraps: Vec<String>,
    pub unwraps: Vec<String>,
    /// By key id.
    pub faults: HashMap<String, Error>,
    pub latency: Duration,
    /// A wrap waits here for those of other clients.
    pub meeting: Option<Arc<Barrier>>,
    /// It wraps with the newest version of a key, and unwraps from the oldest on.
    pub newest: u8,
    pub oldest: u8,
}

pub fn denial() -> Error {
    Error::new(ErrorKind::Denied, "no access")
}

pub fn outage(why: &str) -> Error {
    Error::new(ErrorKind::Kms, why).retriable()
}

impl FakeKms {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn fail(&self, key_id: &str, error: Error) {
        self.state().faults.insert(key_id.to_owned(), error);
    }

    async fn reach(&self, key: &KmsKey, version: u8) -> Result<LocalKms> {
        let latency = self.state().latency;
        tokio::time::sleep(latency).await;
        // `key@west` is a replica of `key`.
        let material = key.id().split('@').next().unwrap();
        match self.state().faults.get(key.id()) {
            Some(error) => Err(error.clone()),
            None => Ok(LocalKms::new(format!("{material} {version}"))),
        }
    }
}

#[async_trait]
impl Kms for FakeKms {
    fn kms_type(&self) -> &str {
        "local-kms"
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        self.state().wraps.push(key.id().to_owned());
        let meeting = self.state().meeting.clone();
        if let Some(meeting) = meeting {
            meeting.wait().await;
        }
        let version = self.state().newest;
        Ok([vec![version], self.reach(key, version).await?.wrap(key, dek).await?].concat())
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        self.state().unwraps.push(key.id().to_owned());
        if wrapped[0] < self.state().oldest {
            return Err(Error::new(ErrorKind::Kms, "this version of the key is retired"));
        }
        self.reach(key, wrapped[0]).await?.unwrap(key, &wrapped[1..]).await
    }
}
