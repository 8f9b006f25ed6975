//! The key store and the KMS providers, with Confluent's protocol for creating keys.

use std::sync::Arc;

use kafka_contracts_serdes::{
    Dek, DekId, Deleted, Error, ErrorKind, Kek, KeyStore, Result, Secret, Version,
    internal::ErrorExt,
};

use super::{Policy, Providers, count};
use crate::cipher::Cipher;

/// A ciphertext holds the version as a signed number.
const HIGHEST_VERSION: u32 = i32::MAX.unsigned_abs();
const TOO_MANY_KEYS: u32 = 40972;

pub struct Source {
    pub store: Option<Arc<dyn KeyStore>>,
    /// The registry's own keys, if `store` is another.
    pub registry: Option<Arc<dyn KeyStore>>,
    pub providers: Providers,
}

impl Source {
    pub fn store(&self) -> Result<&dyn KeyStore> {
        self.store.as_deref().ok_or_else(|| {
            let message =
                "encryption needs a key store, and this registry has none: set `key.store.url`, or give the client one";
            Error::new(ErrorKind::Config, message)
        })
    }

    pub async fn kek(&self, name: &str, context: Option<&str>, deleted: Deleted) -> Result<Kek> {
        let kek = self.store()?.kek(name, context, deleted).await;
        kek.map_err(|error| error.context(format!("cannot get the key encryption key `{name}`")))
    }

    /// The rule's KEK, if it is the one that the rule describes.
    pub async fn kek_for(&self, policy: &Policy, deleted: Deleted) -> Result<Kek> {
        as_described(
            self.kek(&policy.id.kek_name, policy.id.subject.context(), deleted).await?,
            policy,
        )
    }

    pub async fn kek_or_create(&self, policy: &Policy) -> Result<Kek> {
        if let Some(kek) = found(self.kek_for(policy, Deleted::Exclude).await)? {
            return Ok(kek);
        }
        let (name, parameters) = (&policy.id.kek_name, &policy.parameters);
        let missing =
            |why| Error::new(ErrorKind::NotFound, format!("the key encryption key `{name}` {why}"));
        // Creating a soft-deleted KEK would undelete it, against its owner's wish.
        match found(self.kek_for(policy, Deleted::Include).await)? {
            Some(kek) if kek.deleted => return Err(missing("is deleted")),
            Some(kek) => return Ok(kek),
            None => {}
        }
        let (Some(kms_type), Some(key_id)) = (&parameters.kms_type, &parameters.kms_key_id) else {
            return Err(missing(
                "does not exist, and the rule needs `encrypt.kms.type` and `encrypt.kms.key.id` \
                 to create it",
            ));
        };
        // A KEK cannot be changed, so a misspelt type must not be stored.
        self.providers.get(kms_type)?;
        let kek = Kek::new(name, kms_type, key_id);
        match self.store()?.create_kek(&kek, policy.id.subject.context()).await {
            Ok(stored) => as_described(stored, policy),
            Err(error) if is_lost_race(&error) => {
                match self.kek_for(policy, Deleted::Exclude).await {
                    // The winner's key has not reached the node that answered.
                    Err(error) if error.kind() == ErrorKind::NotFound => Err(error.retriable()),
                    winner => winner,
                }
            }
            Err(error) => {
                Err(error.context(format!("cannot create the key encryption key `{name}`")))
            }
        }
    }

    pub async fn dek(&self, id: &DekId, version: Version, deleted: Deleted) -> Result<Option<Dek>> {
        let dek = found(self.store()?.dek(id, version, deleted).await)
            .map_err(|error| error.context(format!("cannot get {}", describe(id))))?;
        dek.filter(has_material).map(|dek| numbered(dek, version)).transpose()
    }

    /// A new key in its wrapped form. Under a shared KEK there is none: the registry makes it.
    pub async fn mint(&self, kek: &Kek, id: &DekId, alternates: &str) -> Result<Option<Vec<u8>>> {
        if kek.shared {
            return Ok(None);
        }
        self.providers.wrap(kek, alternates, &Cipher::generate(id.algorithm)?).await.map(Some)
    }

    /// Stores the version that follows `after`, or the first. If another writer was faster, the
    /// result is that writer's key.
    pub async fn add(&self, id: &DekId, after: Option<u32>, wrapped: Option<&[u8]>) -> Result<Dek> {
        let cannot = |error: Error| error.context(format!("cannot store {}", describe(id)));
        let mut version = after.map_or(1, |after| after + 1);
        let winner = if after.is_some() { Version::Latest } else { Version::Number(1) };
        for _ in 0..3 {
            if version > HIGHEST_VERSION {
                return Err(cannot(Error::new(ErrorKind::Limit, "its versions are used up")));
            }
            self.refuse_second_key(id, version).await.map_err(cannot)?;
            match self.store()?.create_dek(id, version, wrapped).await {
                Ok(dek) if has_material(&dek) => {
                    count(if after.is_some() { "rotated" } else { "created" });
                    return numbered(dek, version.into());
                }
                Ok(_) => {}
                Err(error) if is_lost_race(&error) => count("race_lost"),
                Err(error) => return Err(cannot(error)),
            }
            // In this order, a version that only the first answer has is soft-deleted.
            let taken = self.dek(id, winner, Deleted::Include).await?;
            let live = self.dek(id, winner, Deleted::Exclude).await?;
            if let Some(live) = live.filter(|live| Some(live.version) > after) {
                return Ok(live);
            }
            match taken.filter(|taken| taken.version >= version) {
                Some(deleted) if after.is_some() => version = deleted.version + 1,
                Some(_) => return Err(cannot(Error::new(ErrorKind::Conflict, "it is deleted"))),
                None => break,
            }
        }
        let message = "the registry says that it exists, but does not return it";
        Err(cannot(Error::new(ErrorKind::Registry, message).retriable()))
    }

    /// Two keys with one name would each fail on the other's records.
    async fn refuse_second_key(&self, id: &DekId, version: u32) -> Result<()> {
        let Some(registry) = &self.registry else { return Ok(()) };
        let is_there = match found(registry.dek(id, Version::Latest, Deleted::Include).await) {
            Err(error) if error.kind() == ErrorKind::Unsupported || error.code() == Some(405) => {
                false
            }
            latest => latest
                .map_err(|error| error.context("cannot ask the registry whether it has the key"))?
                .is_some_and(|it| it.version >= version),
        };
        if !is_there || self.dek(id, version.into(), Deleted::Include).await?.is_some() {
            return Ok(());
        }
        let message = "the registry has this key, and the key store does not: run `kafka-contracts keys copy`";
        Err(Error::new(ErrorKind::Config, message))
    }

    pub async fn unwrap(&self, kek: &Kek, dek: &Dek, alternates: &str) -> Result<Secret> {
        match (&dek.unwrapped, &dek.wrapped) {
            (Some(secret), _) => Ok(secret.clone()),
            (None, Some(wrapped)) => self.providers.unwrap(kek, alternates, wrapped).await,
            (None, None) => Err(no_such_dek(&dek.id, Some(dek.version))),
        }
    }
}

/// `version` is left out where it may be no version at all, but four bytes of a record.
pub fn no_such_dek(id: &DekId, version: Option<u32>) -> Error {
    let message = match version {
        Some(version) if version <= u16::MAX.into() => {
            format!(
                "the registry does not have version {version} of {}: it is gone, or was never there",
                describe(id)
            )
        }
        _ => format!("the registry does not have the needed version of {}", describe(id)),
    };
    Error::new(ErrorKind::NotFound, message)
}

pub fn describe(id: &DekId) -> String {
    format!("the {} key of `{}` under `{}`", id.algorithm, id.subject, id.kek_name)
}

fn as_described(kek: Kek, policy: &Policy) -> Result<Kek> {
    let expected = [
        ("KMS type", &policy.parameters.kms_type, &kek.kms_type),
        ("KMS key id", &policy.parameters.kms_key_id, &kek.kms_key_id),
    ];
    for (what, in_rule, stored) in expected {
        if let Some(in_rule) = in_rule.as_ref().filter(|in_rule| *in_rule != stored) {
            let name = &kek.name;
            let message = match policy.sensitive.contains(in_rule) {
                true => format!(
                    "the rule names another {what} than the key encryption key `{name}` has"
                ),
                false => format!(
                    "the rule names the {what} `{in_rule}`, but the key encryption key `{name}` has `{stored}`"
                ),
            };
            return Err(Error::new(ErrorKind::InvalidRule, message));
        }
    }
    Ok(kek)
}

/// A key under the wrong number would make records that nobody can read.
fn numbered(dek: Dek, asked: Version) -> Result<Dek> {
    let as_asked = asked == Version::Latest || asked == Version::Number(dek.version);
    if as_asked && (1..=HIGHEST_VERSION).contains(&dek.version) {
        return Ok(dek);
    }
    let message = format!("the registry returned the wrong version of {}", describe(&dek.id));
    Err(Error::new(ErrorKind::Registry, message))
}

fn has_material(dek: &Dek) -> bool {
    dek.wrapped.is_some() || dek.unwrapped.is_some()
}

fn is_lost_race(error: &Error) -> bool {
    error.kind() == ErrorKind::Conflict && error.code() != Some(TOO_MANY_KEYS)
}

pub fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
