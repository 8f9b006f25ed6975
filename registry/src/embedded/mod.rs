//! A registry inside the process, which keeps metadata, rules and keys as Confluent's does.

// Modes, aliases and undeletion are reached only over HTTP.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

mod associations;
mod code;
mod deks;
mod deletion;
#[cfg(feature = "server")]
mod disk;
mod evolution;
mod find;
mod identity;
mod import;
pub(crate) mod inheritance;
mod keks;
mod key_store;
mod names;
mod references;
mod register;
pub(crate) mod rule_check;
mod settings;
mod state;
pub(crate) mod text;
mod traits;

use std::{
    fmt,
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
    time::Duration,
};

use kafka_contracts_rules_encryption::Kms;
use kafka_contracts_serdes::{
    Contract, ContractVersion, DekId, RecordPart, Result, Subject, Version,
};

pub(crate) use self::{
    associations::{ANY_NAMESPACE, Association},
    code::Code,
    register::Registration,
    settings::{Config, Mode, members},
    state::State,
};
use crate::{Deletion, RegistryConfig};

/// A registry of contracts and keys inside the process, for development and tests.
///
/// It is a [`Registry`](kafka_contracts_serdes::Registry), a
/// [`KeyStore`](kafka_contracts_serdes::KeyStore) and a [`RegistryAdmin`](crate::RegistryAdmin),
/// and its errors carry Confluent's codes. It needs no server and no runtime. Clones share their
/// contents.
#[derive(Clone, Default)]
pub struct EmbeddedRegistry {
    state: Arc<RwLock<State>>,
    kms: Vec<Arc<dyn Kms>>,
}

impl EmbeddedRegistry {
    /// An empty registry in memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// A registry kept in the folder `dir`, which is created if need be.
    ///
    /// A change is on disk before it is acknowledged. The folder is locked until the last clone
    /// is dropped.
    #[cfg(feature = "server")]
    pub fn open(dir: impl AsRef<std::path::Path>) -> Result<Self> {
        Ok(Self { state: Arc::new(RwLock::new(disk::open(dir.as_ref())?)), kms: Vec::new() })
    }

    /// Lets the registry serve shared KEKs of this KMS: it makes their DEKs itself, and hands
    /// them out unwrapped to whoever asks.
    #[must_use]
    pub fn with_kms(mut self, kms: impl Kms) -> Self {
        self.kms.insert(0, Arc::new(kms));
        self
    }

    /// Registers `contract` as the next version of `subject`, or finds it there.
    ///
    /// It inherits metadata and rules and must be compatible, as over HTTP.
    pub fn add(&self, subject: impl Into<Subject>, contract: Contract) -> Result<ContractVersion> {
        self.write().register(&subject.into(), contract.into())
    }

    /// As [`add`](Self::add) for a schema that the caller has parsed. It inherits nothing, and is
    /// compared with no other version.
    #[doc(hidden)]
    pub fn add_parsed(
        &self,
        subject: impl Into<Subject>,
        contract: Contract,
    ) -> Result<ContractVersion> {
        self.write().append(&subject.into(), contract)
    }

    /// Loads `{"schemas": […], "keks": […], "deks": […]}`, each entry in the shape that the REST
    /// API answers with.
    ///
    /// Ids, GUIDs, versions, timestamps and schema texts are taken as they are, with no check of
    /// syntax or compatibility. If one of them already stands for something else, nothing is loaded.
    pub fn import(&self, json: &str) -> Result<()> {
        self.write().import(json)
    }

    /// Changes the members that `config` sets, for all subjects that have no config of their own.
    pub fn configure(&self, config: &RegistryConfig) -> Result<()> {
        self.configure_subject("", config)
    }

    /// Changes the members that `config` sets, for one subject or for a context such as `:.eu:`.
    pub fn configure_subject(
        &self,
        subject: impl Into<Subject>,
        config: &RegistryConfig,
    ) -> Result<()> {
        self.write().update_config(&subject.into(), members(config))
    }

    /// Hides one version. Records that carry its id can still be read.
    pub fn soft_delete(
        &self,
        subject: impl Into<Subject>,
        version: impl Into<Version>,
    ) -> Result<()> {
        self.write().delete_version(&subject.into(), version.into(), Deletion::Soft).map(drop)
    }

    /// Makes `subject` govern the keys or values of `topic`, in every Kafka cluster.
    pub fn associate(
        &self,
        topic: &str,
        part: RecordPart,
        subject: impl Into<Subject>,
    ) -> Result<()> {
        let link = Association::new(ANY_NAMESPACE, topic, part.as_str(), subject.into());
        self.write().associate(vec![link], true)
    }

    /// Makes every version of a data encryption key older by `age`, to test its rotation.
    pub fn age_dek(&self, id: &DekId, age: Duration) -> Result<()> {
        self.write().age_deks(id, age)
    }

    // A change is worked out in full before any of it is applied, so a panic leaves no half.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for EmbeddedRegistry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddedRegistry").finish_non_exhaustive()
    }
}
