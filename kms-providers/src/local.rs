//! Keys wrapped under a secret that the process holds.

use std::fmt;

use async_trait::async_trait;
use hkdf::Hkdf;
use kafka_contracts_rules_encryption::{Kms, KmsKey, open, seal};
use kafka_contracts_serdes::{Error, ErrorKind, Properties, Result, Secret};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::common::settings::{misconfigured, setting_or};

/// The KMS type `local-kms`, for development and tests: one secret stands in for every key.
#[derive(Clone)]
pub struct LocalKms {
    /// `None` if the secret is blank.
    key: Option<Zeroizing<[u8; 16]>>,
}

impl LocalKms {
    pub(crate) const TYPE: &str = "local-kms";

    /// Derives the key from `secret`, which is taken as text and never decoded. Anyone could guess
    /// a blank secret, so with one every call fails.
    pub fn new(secret: impl AsRef<str>) -> Self {
        let mut key = Zeroizing::new([0; 16]);
        Hkdf::<Sha256>::new(None, secret.as_ref().as_bytes())
            .expand(&[], key.as_mut())
            .expect("HKDF-SHA256 gives up to 8,160 bytes");
        Self { key: (!secret.as_ref().trim().is_empty()).then_some(key) }
    }

    pub(crate) fn from_properties(properties: &Properties) -> Result<Self> {
        setting_or(properties, "secret", "LOCAL_SECRET")
            .map(|secret| Self::new(Zeroizing::new(secret)))
            .ok_or_else(|| misconfigured("the local KMS needs `secret` or `LOCAL_SECRET`"))
    }

    fn key(&self) -> Result<&[u8; 16]> {
        self.key.as_deref().ok_or_else(|| misconfigured("the local KMS's secret is blank"))
    }
}

#[async_trait]
impl Kms for LocalKms {
    fn kms_type(&self) -> &str {
        Self::TYPE
    }

    async fn wrap(&self, _: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        seal(self.key()?, dek.expose())
    }

    async fn unwrap(&self, _: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        open(self.key()?, wrapped).map_err(|_| {
            let why = "the local KMS cannot unwrap the key: the secret is wrong or the key damaged";
            Error::new(ErrorKind::Kms, why)
        })
    }
}

impl fmt::Debug for LocalKms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKms").finish_non_exhaustive()
    }
}
