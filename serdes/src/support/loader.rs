//! A bounded cache whose concurrent misses share one load.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use moka::{policy::EvictionPolicy, sync::Cache};

use super::runtime;
use crate::Result;

/// How much a [`Loader`] keeps, and for how long.
#[derive(Debug, Clone, Copy)]
pub struct CachePolicy {
    /// The most entries.
    pub capacity: u64,
    /// How long a value lives; `None` is until it is evicted.
    pub expiry: Option<Duration>,
    /// How long a definite refusal, such as not-found, is remembered. An outage never is.
    pub refusal_expiry: Duration,
}

/// The cache. Clones share it.
pub struct Loader<K, V>(Arc<State<K, V>>);

struct State<K, V> {
    values: Cache<K, V>,
    refusals: Cache<K, crate::Error>,
    loading: Mutex<HashMap<K, Shared<BoxFuture<'static, Result<V>>>>>,
    /// The process whose runtime runs the loads.
    process: AtomicU32,
    name: &'static str,
}

impl<K, V> Loader<K, V>
where
    K: Hash + Eq + Clone + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    /// An empty cache; `name` labels its metrics.
    pub fn new(name: &'static str, policy: CachePolicy) -> Self {
        // moka panics on an expiry of more than 1,000 years.
        const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
        let mut values =
            Cache::builder().max_capacity(policy.capacity).eviction_policy(EvictionPolicy::lru());
        if let Some(expiry) = policy.expiry {
            values = values.time_to_live(expiry.min(LONGEST));
        }
        let refusals = (Cache::builder().max_capacity(policy.capacity))
            .eviction_policy(EvictionPolicy::lru())
            .time_to_live(policy.refusal_expiry.min(LONGEST))
            .build();
        let (loading, process) = (Mutex::default(), std::process::id().into());
        Self(Arc::new(State { values: values.build(), refusals, loading, process, name }))
    }

    /// The cached value, or the result of `load`, which runs on the background runtime and
    /// finishes even if every caller goes away.
    pub async fn get<F>(&self, key: K, load: impl FnOnce() -> F + Send) -> Result<V>
    where
        F: Future<Output = Result<V>> + Send + 'static,
    {
        if let Some(known) = self.peek(&key) {
            return known;
        }
        let shared = {
            let mut loading = self.0.loading();
            // A load may have ended since the first look.
            if let Some(known) = self.peek(&key) {
                return known;
            }
            self.0.count("miss");
            if let Some(shared) = loading.get(&key) {
                shared.clone()
            } else {
                // Without a runtime the task would be dropped here, under the lock it takes.
                runtime::handle()?;
                let load = load();
                let entry = Loading { state: Arc::clone(&self.0), key: key.clone() };
                let task = runtime::spawn(async move { entry.finish(load.await) });
                loading.entry(key).or_insert(task.boxed().shared()).clone()
            }
        };
        shared.await
    }

    /// What is cached for `key`, without loading.
    pub fn peek(&self, key: &K) -> Option<Result<V>> {
        let known = self.0.values.get(key).map(Ok).or_else(|| self.0.refusals.get(key).map(Err));
        known.inspect(|_| self.0.count("hit"))
    }

    /// Stores a value that was learnt another way.
    pub fn insert(&self, key: K, value: V) {
        self.0.refusals.invalidate(&key);
        self.0.values.insert(key, value);
    }

    /// Drops what is cached for `key`.
    pub fn forget(&self, key: &K) {
        self.0.refusals.invalidate(key);
        self.0.values.invalidate(key);
    }
}

impl<K, V> Clone for Loader<K, V> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K, V> State<K, V> {
    fn loading(&self) -> MutexGuard<'_, HashMap<K, Shared<BoxFuture<'static, Result<V>>>>> {
        let mut loading = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        // In a forked child, the loads that the parent had begun never end.
        if self.process.swap(process, Relaxed) != process {
            std::mem::forget(std::mem::take(&mut *loading));
        }
        loading
    }

    fn count(&self, outcome: &'static str) {
        metrics::counter!("kafka_contracts_cache_total", "cache" => self.name, "outcome" => outcome)
            .increment(1);
    }
}

/// Takes a load off the list however it ends, so that a panic in it is not remembered.
struct Loading<K: Hash + Eq, V> {
    state: Arc<State<K, V>>,
    key: K,
}

impl<K, V> Loading<K, V>
where
    K: Hash + Eq + Clone + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    fn finish(self, result: Result<V>) -> Result<V> {
        match &result {
            Ok(value) => self.state.values.insert(self.key.clone(), value.clone()),
            Err(error) if error.is_retriable() => {}
            Err(error) => self.state.refusals.insert(self.key.clone(), error.clone()),
        }
        result
    }
}

impl<K: Hash + Eq, V> Drop for Loading<K, V> {
    fn drop(&mut self) {
        let finished = self.state.loading().remove(&self.key);
        drop(finished);
    }
}
