//! What a consumer gives.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use kafka_contracts_serdes::{Header, Received, internal::HeaderExt};

use crate::RawRecord;

/// A record that passed its contract. `Debug` shows neither key nor value.
pub struct Consumed<V, K = ()> {
    pub(super) raw: RawRecord,
    pub(super) key: Option<K>,
    pub(super) value: Option<Received<V>>,
}

impl<V, K> Consumed<V, K> {
    /// The value; `None` is a tombstone.
    pub fn value(&self) -> Option<&V> {
        self.value.as_ref().map(Received::value)
    }

    /// The value; `None` is a tombstone.
    pub fn into_value(self) -> Option<V> {
        self.value.map(Received::into_value)
    }

    /// The value with the contract that wrote it, and the fields that are still encrypted.
    pub fn received(&self) -> Option<&Received<V>> {
        self.value.as_ref()
    }

    /// The key's bytes.
    pub fn key(&self) -> Option<&[u8]> {
        self.raw.key.as_deref()
    }

    /// The key, if there is one and the consumer has [typed keys](super::Consumer::with_typed_keys).
    pub fn typed_key(&self) -> Option<&K> {
        self.key.as_ref()
    }

    /// The headers, in order.
    pub fn headers(&self) -> &[Header] {
        &self.raw.headers
    }

    /// The value of the last header called `name`.
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        Header::last(&self.raw.headers, name)
    }

    /// The topic.
    pub fn topic(&self) -> &str {
        &self.raw.topic
    }

    /// The partition.
    pub fn partition(&self) -> i32 {
        self.raw.partition
    }

    /// The offset. Every earlier record of the partition was delivered, skipped or stored as a
    /// dead letter, so the next offset is safe to commit.
    pub fn offset(&self) -> i64 {
        self.raw.offset
    }

    /// The timestamp, unless there is none or it is before 1970.
    pub fn timestamp(&self) -> Option<SystemTime> {
        let millis = u64::try_from(self.raw.timestamp?).ok()?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis))
    }
}

impl<V, K> fmt::Debug for Consumed<V, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Consumed").field("topic", &self.topic()))
            .field("partition", &self.partition())
            .field("offset", &self.offset())
            .finish_non_exhaustive()
    }
}
