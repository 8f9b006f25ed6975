//! Copying wrapped keys between the registry and a key store.

use std::sync::Arc;

use kafka_contracts_serdes::{
    Algorithm, Dek, DekId, Deleted, Error, ErrorKind, KeyStore, Result, Version,
    internal::{ErrorExt, support::runtime},
};

use super::{Keyring, wrapped_only};
use crate::keys::found;

impl Keyring {
    /// Copies the registry's KEKs and wrapped DEKs to the key store, under one KEK or all, and
    /// returns the versions that were new there. It calls no KMS, replaces nothing, and is safe to
    /// call again.
    pub async fn copy_from_registry(&self, kek_name: Option<&str>) -> Result<Vec<Dek>> {
        let [registry, store] = self.both_stores()?;
        runtime::spawn(copy(registry, store, kek_name.map(str::to_owned))).await
    }

    /// The same in the other direction. The keys of persons stay in their store.
    pub async fn copy_to_registry(&self, kek_name: Option<&str>) -> Result<Vec<Dek>> {
        let [registry, store] = self.both_stores()?;
        runtime::spawn(copy(store, registry, kek_name.map(str::to_owned))).await
    }

    fn both_stores(&self) -> Result<[Arc<dyn KeyStore>; 2]> {
        let both = self.0.source.registry.clone().zip(self.0.source.store.clone());
        let message = "copying keys needs both a registry that keeps keys and `key.store.url`";
        both.map(Into::into).ok_or_else(|| Error::new(ErrorKind::Config, message))
    }
}

async fn copy(
    from: Arc<dyn KeyStore>,
    to: Arc<dyn KeyStore>,
    kek_name: Option<String>,
) -> Result<Vec<Dek>> {
    let mut copied = Vec::new();
    let names = if let Some(name) = kek_name { vec![name] } else { from.kek_names().await? };
    for name in names {
        copy_kek(&*from, &*to, &name, None).await?;
        for subject in from.dek_subjects(&name).await? {
            if subject.context().is_some() {
                copy_kek(&*from, &*to, &name, subject.context()).await?;
            }
            for &algorithm in Algorithm::ALL {
                let id = DekId::new(&name, &subject, algorithm);
                let versions = copy_versions(&*from, &*to, &id).await;
                copied.extend(versions.map_err(|error| {
                    error.context(format!("the {algorithm} key of `{subject}` under `{name}`"))
                })?);
            }
        }
    }
    Ok(copied)
}

async fn copy_kek(
    from: &dyn KeyStore,
    to: &dyn KeyStore,
    name: &str,
    context: Option<&str>,
) -> Result<()> {
    let mut kek = from.kek(name, context, Deleted::Exclude).await?;
    // Only a registry can call the KMS on its clients' behalf.
    kek.shared = false;
    match found(to.kek(name, context, Deleted::Include).await)? {
        None => to.create_kek(&kek, context).await.map(drop),
        Some(there) if (&there.kms_type, &there.kms_key_id) == (&kek.kms_type, &kek.kms_key_id) => {
            Ok(())
        }
        Some(_) => Err(Error::new(
            ErrorKind::Conflict,
            format!(
                "both sides have a key encryption key `{name}`, with different keys in the KMS"
            ),
        )),
    }
}

/// Soft-deleted versions come along, since readers still use them.
async fn copy_versions(from: &dyn KeyStore, to: &dyn KeyStore, id: &DekId) -> Result<Vec<Dek>> {
    let (latest, mut copied) =
        (found(from.dek(id, Version::Latest, Deleted::Include).await)?, Vec::new());
    for version in (1..=latest.map_or(0, |it| it.version)).map(Version::from) {
        let Some(dek) = found(from.dek(id, version, Deleted::Include).await)? else { continue };
        match found(to.dek(id, version, Deleted::Include).await)? {
            _ if dek.wrapped.is_none() => {
                return Err(Error::new(
                    ErrorKind::Denied,
                    "the registry does not give its wrapped form",
                ));
            }
            None => copied.push(wrapped_only(to.import_dek(&wrapped_only(dek)).await?)),
            Some(there) if there.wrapped == dek.wrapped => {}
            Some(_) => {
                let message = format!(
                    "both sides have a version {version}, and they differ; if one was rewrapped, they are the same key"
                );
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
    }
    Ok(copied)
}
