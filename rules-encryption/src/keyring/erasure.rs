//! Forgetting persons, and admitting them again.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use kafka_contracts_serdes::{
    Error, ErrorKind, Result,
    internal::{ErrorExt, support::runtime},
};

use super::Keyring;
use crate::{
    PersonHash, PersonKey, RuleParameters,
    keys::{Key, Policy, Want, now_ms},
    persons::{self, LARGEST_BATCH},
};

/// The persons that a call is about.
struct Chosen {
    dek: Arc<Key>,
    /// In the order of their ids.
    hashes: Vec<PersonHash>,
    entries: HashMap<PersonHash, PersonKey>,
}

impl Keyring {
    /// Destroys the keys of these persons under a KEK, and leaves a dated marker for each. An
    /// integer id is given in decimal digits. Says of each id whether it had a key.
    ///
    /// This keyring's client follows at once, and others within `cache.expiry.secs`.
    pub async fn forget(
        &self,
        kek_name: &str,
        ids: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Vec<bool>> {
        let (keyring, kek_name, ids) =
            (self.clone(), kek_name.to_owned(), ids.into_iter().map(Into::into).collect());
        runtime::spawn(async move {
            let (Chosen { hashes, entries, .. }, persons) =
                (keyring.choose(&kek_name, ids).await?, &keyring.0.persons);
            let distinct = Vec::from_iter(BTreeSet::from_iter(hashes.iter().copied()));
            let forgotten = persons.store()?.forget_persons(&kek_name, &distinct, now_ms()).await;
            persons.evict(&distinct);
            forgotten.map(|()| {
                hashes
                    .iter()
                    .map(|it| entries.get(it).is_some_and(|key| !key.wrapped.is_empty()))
                    .collect()
            })
        })
        .await
    }

    /// Gives each of these persons who is forgotten a new key, and says of each id whether it was.
    /// Their earlier records stay erased.
    pub async fn readmit(
        &self,
        kek_name: &str,
        ids: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Vec<bool>> {
        let (keyring, kek_name, ids) =
            (self.clone(), kek_name.to_owned(), ids.into_iter().map(Into::into).collect());
        runtime::spawn(async move {
            let (Chosen { dek, hashes, mut entries }, persons) =
                (keyring.choose(&kek_name, ids).await?, &keyring.0.persons);
            entries.retain(|_, key| key.wrapped.is_empty());
            let mut keys: Vec<_> = entries
                .values()
                .map(|it| persons::mint(&dek, it.person, it.generation.saturating_add(1)))
                .collect::<Result<_>>()?;
            keys.sort_by_key(|key| key.person);
            for batch in keys.chunks(LARGEST_BATCH) {
                persons.store()?.add_person_keys(&kek_name, batch).await?;
            }
            persons.evict(&hashes);
            Ok(hashes.iter().map(|it| entries.contains_key(it)).collect())
        })
        .await
    }

    async fn choose(&self, kek_name: &str, ids: Vec<String>) -> Result<Chosen> {
        let store = self.0.persons.store()?;
        if ids.iter().any(String::is_empty) {
            return Err(Error::new(ErrorKind::InvalidValue, "a person's id is empty"));
        }
        let (parameters, mut settings) =
            (RuleParameters::of_kek(kek_name)?, self.0.settings.clone());
        settings.passthrough = false;
        let policy = Policy {
            id: parameters.dek_id(&"".into()),
            parameters,
            settings,
            sensitive: Default::default(),
        };
        // No DEK is made here, since under a wrong KEK or store the call would seem to have worked.
        let dek = self.line(policy.shared_as(persons::DEK_SUBJECT))?.key(Want::Version(1)).await;
        let dek = dek.map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                error.context(format!("no person has a key under `{kek_name}` here"))
            }
            _ => error,
        })?;
        let (hashes, mut entries): (Vec<_>, HashMap<_, _>) =
            (ids.iter().map(|id| persons::hash(&dek, id)).collect(), HashMap::new());
        for batch in hashes.chunks(LARGEST_BATCH) {
            entries.extend(
                store.person_keys(kek_name, batch).await?.into_iter().map(|key| (key.person, key)),
            );
        }
        if entries.is_empty() && !store.has_persons(kek_name).await? {
            let message = format!(
                "the key store has no person under `{kek_name}`, so it may be the wrong store"
            );
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(Chosen { dek, hashes, entries })
    }
}
