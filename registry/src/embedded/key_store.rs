//! The embedded registry as a store of keys. A KMS is never called under the registry's lock.

use std::sync::Arc;

use async_trait::async_trait;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{
    Algorithm, Dek, DekId, Deleted, Error, ErrorKind, Kek, KeyStore, Result, Secret, Subject,
    Version, internal::support::runtime,
};

use super::{Code, EmbeddedRegistry};

#[async_trait]
impl KeyStore for EmbeddedRegistry {
    async fn kek(&self, name: &str, _context: Option<&str>, deleted: Deleted) -> Result<Kek> {
        self.read().kek(name, deleted)
    }

    async fn create_kek(&self, kek: &Kek, _context: Option<&str>) -> Result<Kek> {
        self.write().create_kek(kek.clone())
    }

    async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Dek> {
        let dek = self.read().dek(id, version, deleted)?;
        self.hand_out(dek).await
    }

    async fn create_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        self.add_dek(id, version, wrapped, false).await
    }

    async fn rewrap_dek(&self, id: &DekId, version: u32, wrapped: Option<&[u8]>) -> Result<Dek> {
        let wrapped = match wrapped.filter(|wrapped| !wrapped.is_empty()) {
            Some(wrapped) => wrapped.to_vec(),
            None => {
                let key = self.dek(id, version.into(), Deleted::Include).await?.unwrapped;
                let kek = self.read().kek(&id.kek_name, Deleted::Include)?;
                self.wrap(&kek, key.ok_or_else(no_material)?).await?
            }
        };
        let dek = self.write().rewrap_dek(id, version, wrapped)?;
        self.hand_out(dek).await
    }

    async fn kek_names(&self) -> Result<Vec<String>> {
        Ok(self.read().kek_names(Deleted::Exclude))
    }

    async fn dek_subjects(&self, kek_name: &str) -> Result<Vec<Subject>> {
        self.read().dek_subjects(kek_name, Deleted::Exclude)
    }

    async fn dek_versions(&self, id: &DekId) -> Result<Vec<u32>> {
        Ok(self.read().dek_versions(id, Deleted::Exclude))
    }
}

impl EmbeddedRegistry {
    pub(crate) async fn add_dek(
        &self,
        id: &DekId,
        version: u32,
        wrapped: Option<&[u8]>,
        deleted: bool,
    ) -> Result<Dek> {
        let kek = self.read().kek(&id.kek_name, Deleted::Exclude)?;
        let wrapped = match wrapped.filter(|wrapped| !wrapped.is_empty()) {
            Some(wrapped) => wrapped.to_vec(),
            None if kek.shared => self.wrap(&kek, generate(id.algorithm)).await?,
            None => return Err(no_material()),
        };
        let mut dek = Dek::new(id.clone(), version, wrapped);
        dek.deleted = deleted;
        // Unwrapped first: a key that the registry cannot hand out must not be stored.
        let unwrapped = self.hand_out(dek.clone()).await?.unwrapped;
        let mut dek = self.write().create_dek(dek)?;
        dek.unwrapped = unwrapped;
        Ok(dek)
    }

    /// Whether the registry can use a shared KEK.
    pub(crate) async fn test_sharing(&self, kek: &Kek) -> Result<()> {
        if kek.shared {
            self.unwrap(kek, self.wrap(kek, generate(Algorithm::default())).await?).await?;
        }
        Ok(())
    }

    /// The key itself goes with a DEK only under a shared KEK.
    async fn hand_out(&self, mut dek: Dek) -> Result<Dek> {
        let kek = self.read().kek(&dek.id.kek_name, Deleted::Include)?;
        dek.unwrapped = match dek.unwrapped.take() {
            _ if !kek.shared => None,
            Some(imported) => Some(imported),
            None => Some(self.unwrap(&kek, dek.wrapped.clone().unwrap_or_default()).await?),
        };
        Ok(dek)
    }

    async fn wrap(&self, kek: &Kek, dek: Secret) -> Result<Vec<u8>> {
        let (kms, key) = self.kms_of(kek)?;
        runtime::spawn(async move { kms.wrap(&key, &dek).await }).await.map_err(kms_failed)
    }

    async fn unwrap(&self, kek: &Kek, wrapped: Vec<u8>) -> Result<Secret> {
        let (kms, key) = self.kms_of(kek)?;
        runtime::spawn(async move { kms.unwrap(&key, &wrapped).await }).await.map_err(kms_failed)
    }

    fn kms_of(&self, kek: &Kek) -> Result<(Arc<dyn Kms>, KmsKey)> {
        let kms = self.kms.iter().find(|kms| kms.kms_type() == kek.kms_type).ok_or_else(|| {
            Code::Kms.error(format!(
                "KEK `{}` is shared, but this registry was given no KMS of type `{}`",
                kek.name, kek.kms_type
            ))
        })?;
        let key = (kek.kms_props.iter())
            .fold(KmsKey::new(&kek.kms_key_id), |key, (name, value)| {
                key.with_property(name, value)
            });
        Ok((Arc::clone(kms), key))
    }
}

/// A random key in Tink's message: the field's tag, the length, the bytes.
fn generate(algorithm: Algorithm) -> Secret {
    let (tag, length) = match algorithm {
        Algorithm::Aes128Gcm => (0x1a, 16),
        Algorithm::Aes256Siv => (0x12, 64),
        _ => (0x1a, 32),
    };
    let mut message = vec![0; 2 + usize::from(length)];
    message[..2].copy_from_slice(&[tag, length]);
    rand::fill(&mut message[2..]);
    message.into()
}

fn no_material() -> Error {
    Code::InvalidKey.error("invalid DEK: it needs `encryptedKeyMaterial`, as its KEK is not shared")
}

fn kms_failed(cause: Error) -> Error {
    let code = if cause.kind() == ErrorKind::Denied { Code::KmsDenied } else { Code::Kms };
    let error = code.error(format!("the registry's KMS call failed: {cause}"));
    if cause.is_retriable() { error.retriable() } else { error }
}
