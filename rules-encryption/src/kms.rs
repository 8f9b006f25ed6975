//! The interface to a key management service.

use std::{collections::BTreeMap, fmt};

use async_trait::async_trait;
use kafka_contracts_serdes::{Result, Secret};

/// A key management service, which wraps and unwraps data encryption keys. Implement it with
/// [`macro@async_trait`].
///
/// Calls run on the library's own Tokio runtime, once per key and never per record. Mark an outage
/// or throttling as [retriable](kafka_contracts_serdes::Error::retriable): keys in use outlast
/// those errors, and are dropped on any other.
#[async_trait]
pub trait Kms: Send + Sync + 'static {
    /// The `kmsType` of the key encryption keys that it serves, such as `aws-kms`.
    fn kms_type(&self) -> &str;

    /// Encrypts `dek` under `key`. The registry stores the result.
    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>>;

    /// Decrypts what [`wrap`](Self::wrap) returned.
    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret>;
}

/// A key in a KMS, as a key encryption key in the registry names it.
///
/// Whoever can write to the registry chooses all of it, so never take a credential or an endpoint
/// from it unchecked. `Debug` leaves out the properties' values.
#[derive(Clone, PartialEq, Eq)]
pub struct KmsKey {
    id: String,
    properties: BTreeMap<String, String>,
}

impl KmsKey {
    /// The key with this id, written without a `type://` prefix.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), properties: BTreeMap::new() }
    }

    /// Adds one of the key encryption key's `kmsProps`.
    #[must_use]
    pub fn with_property(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties.insert(name.into(), value.into());
        self
    }

    /// The key's id in its KMS.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// One of the key encryption key's `kmsProps`.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }
}

impl fmt::Debug for KmsKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("KmsKey").field("id", &self.id))
            .field("properties", &self.properties.keys())
            .finish()
    }
}
