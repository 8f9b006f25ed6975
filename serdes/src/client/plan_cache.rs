//! The few plans that one serializer or deserializer is using, found without a lock.

use std::sync::Arc;

use arc_swap::{ArcSwap, Guard};

/// A search is a scan; a topic with more live contracts than this asks the shared cache at times.
const CAPACITY: usize = 64;

pub(super) struct PlanCache<T>(ArcSwap<Vec<Arc<T>>>);

impl<T> PlanCache<T> {
    pub fn new() -> Self {
        Self(ArcSwap::default())
    }

    #[inline(always)]
    pub fn entries(&self) -> Guard<Arc<Vec<Arc<T>>>> {
        self.0.load()
    }

    /// Puts `entry` first, and drops those that it `replaces`.
    pub fn insert(&self, entry: T, replaces: impl Fn(&T, &T) -> bool) -> Arc<T> {
        let entry = Arc::new(entry);
        self.0.rcu(|old| {
            let others = old.iter().filter(|other| !replaces(&entry, other));
            [&entry].into_iter().chain(others).take(CAPACITY).cloned().collect::<Vec<_>>()
        });
        entry
    }
}
