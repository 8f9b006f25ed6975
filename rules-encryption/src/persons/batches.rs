//! Joins the lookups that wait at the same time into one call of the store.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::future::{Either, select};
use kafka_contracts_serdes::{Error, ErrorKind, Result};
use tokio::sync::oneshot;

use super::{PersonHash, PersonKey, PersonKeyStore, mint};
use crate::keys::Key;

pub(crate) const LARGEST_BATCH: usize = 500;

pub(super) struct Lookup {
    pub kek_name: String,
    pub person: PersonHash,
    /// For a write: the DEK that wraps a new key, if the person has none.
    pub creates_under: Option<Arc<Key>>,
}

type Reply = oneshot::Sender<Result<Option<PersonKey>>>;

#[derive(Default)]
pub(super) struct Batches {
    waiting: Mutex<VecDeque<(Lookup, Reply)>>,
    /// Whoever holds it serves all that are waiting, while the next batch gathers.
    turn: tokio::sync::Mutex<()>,
}

impl Batches {
    /// The entry as the store has it.
    pub async fn get(
        &self,
        store: &dyn PersonKeyStore,
        lookup: Lookup,
    ) -> Result<Option<PersonKey>> {
        let (reply, mut answer) = oneshot::channel();
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting().push_back((lookup, reply));
        loop {
            let _turn = match select(&mut answer, pin!(self.turn.lock())).await {
                Either::Left((answer, _)) => {
                    let abandoned = Error::new(ErrorKind::Registry, "the key store gave no answer");
                    return answer.unwrap_or(Err(abandoned.retriable()));
                }
                Either::Right((turn, _)) => turn,
            };
            let mut by_kek = HashMap::<_, Vec<_>>::new();
            for request in std::iter::from_fn(|| waiting().pop_front()).take(LARGEST_BATCH) {
                by_kek.entry(request.0.kek_name.clone()).or_default().push(request);
            }
            for (kek_name, batch) in by_kek {
                let found = serve(store, &kek_name, &batch).await;
                for (lookup, reply) in batch {
                    let entry = found.as_ref().map(|it| it.get(&lookup.person).cloned());
                    let _ = reply.send(entry.map_err(Error::clone));
                }
            }
        }
    }
}

async fn serve(
    store: &dyn PersonKeyStore,
    kek_name: &str,
    batch: &[(Lookup, Reply)],
) -> Result<HashMap<PersonHash, PersonKey>> {
    let by_person = |keys: Vec<PersonKey>| keys.into_iter().map(|key| (key.person, key));
    let persons: Vec<_> = batch.iter().map(|it| it.0.person).collect();
    let mut found: HashMap<_, _> =
        by_person(store.person_keys(kek_name, &persons).await?).collect();
    // In one order for all, so that two producers cannot deadlock in the database.
    let new: BTreeMap<_, _> = (batch.iter().filter(|it| !found.contains_key(&it.0.person)))
        .filter_map(|(it, _)| Some((it.person, it.creates_under.as_ref()?)))
        .collect();
    if !new.is_empty() {
        let keys: Vec<_> =
            new.iter().map(|(person, dek)| mint(dek, *person, 1)).collect::<Result<_>>()?;
        store.add_person_keys(kek_name, &keys).await?;
        // Only a key that the store returns is used, so the losers of a race take the winner's.
        let persons: Vec<_> = new.into_keys().collect();
        found.extend(by_person(store.person_keys(kek_name, &persons).await?));
    }
    Ok(found)
}
