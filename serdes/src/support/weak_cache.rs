//! A cache that keeps a value only while someone else holds it.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use crate::Result;

pub(crate) struct WeakCache<K, V>(Mutex<HashMap<K, Weak<V>, foldhash::fast::RandomState>>);

impl<K: Hash + Eq, V> WeakCache<K, V> {
    /// The value that is in use for `key`, or else a new one. No lock is held while `make` runs.
    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = all().get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let value = Arc::new(make()?);
        let mut all = all();
        // Dead entries go when the map is full. Half of it is then left free, so that this is rare.
        if all.len() == all.capacity() {
            all.retain(|_, it| it.strong_count() > 0);
            let live = all.len();
            all.reserve(live);
        }
        all.insert(key, Arc::downgrade(&value));
        Ok(value)
    }
}

impl<K, V> Default for WeakCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
