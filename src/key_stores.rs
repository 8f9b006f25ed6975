//! The key stores that the settings name.

use kafka_contracts_rules_encryption::Stores;
use kafka_contracts_serdes::internal::ErrorExt;

use crate::{Properties, Result};

pub(crate) const KEYS: &str = "key.store.url";
const PERSONS: &str = "person.key.store.url";
pub(crate) const PROPERTY_NAMES: &[&str] = &[KEYS, PERSONS];

/// Adds to the stores that the program has given.
pub(crate) fn complete(given: Stores, properties: &Properties) -> Result<Stores> {
    let named = |name| {
        let stores = properties.get(name).map(open).transpose();
        stores.map(Option::unwrap_or_default).map_err(|error| error.context(format!("`{name}`")))
    };
    let (for_all, for_persons) = (named(KEYS)?, named(PERSONS)?);
    let persons = given.persons.or(for_persons.persons).or(for_all.persons);
    Ok(Stores { keys: given.keys.or(for_all.keys), persons, ..given })
}

#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn open(url: &str) -> Result<Stores> {
    let store = std::sync::Arc::new(kafka_contracts_key_stores::SqlKeyStore::new(url)?);
    Ok(Stores { keys: Some(store.clone()), persons: Some(store), registry: None })
}

#[cfg(not(any(feature = "postgres", feature = "sqlite")))]
fn open(_: &str) -> Result<Stores> {
    Err(crate::Error::new(
        crate::ErrorKind::Config,
        "a key store needs the feature `sqlite` or `postgres`",
    ))
}
