//! A registry's replica may not yet know a schema or a key that a producer has just registered.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rdkafka::Timestamp;

use crate::RawRecord;

/// Twice as long as a client remembers a refusal by default, so the registry is asked again.
const LONGEST_LAG: Duration = Duration::from_secs(10);
/// How long a wait that was in vain spares the records behind it another.
const MEMORY: Duration = Duration::from_secs(60);

/// Holds when the last wait began, also in Kafka's milliseconds.
#[derive(Default)]
pub(super) struct ReplicaLag(Mutex<Option<(Instant, i64)>>);

impl ReplicaLag {
    /// Whether a record that names something unknown should be tried again.
    ///
    /// One wait serves all the records that were written before it began. Otherwise a topic of
    /// records with made-up ids would take hours.
    pub fn may_explain(&self, record: &RawRecord) -> bool {
        let (mut wait, now) = (self.wait(), Timestamp::now().to_millis().unwrap_or_default());
        let written = record.timestamp.filter(|time| *time <= now).unwrap_or_default();
        match wait.map(|(began, millis)| (began.elapsed(), millis)) {
            Some((waited, _)) if waited < LONGEST_LAG => true,
            Some((waited, began)) if waited < MEMORY && written <= began => false,
            _ => {
                *wait = Some((Instant::now(), now));
                true
            }
        }
    }

    /// The wait was not in vain, so the next unknown id gets a whole one.
    pub fn has_caught_up(&self) {
        *self.wait() = None;
    }

    fn wait(&self) -> MutexGuard<'_, Option<(Instant, i64)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
