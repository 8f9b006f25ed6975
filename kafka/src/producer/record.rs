//! What a producer is given.

use std::{fmt, time::SystemTime};

use kafka_contracts_serdes::{Encode, Header};
use rdkafka::Timestamp;

/// A value with its key and headers. A bare `&value` converts into one.
///
/// `Debug` shows neither key nor value.
#[must_use]
pub struct Record<'a, V: ?Sized, K: ?Sized = ()> {
    pub(super) value: &'a V,
    pub(super) key: Key<'a, K>,
    pub(super) headers: Vec<Header>,
    pub(super) partition: Option<i32>,
    pub(super) timestamp: Option<i64>,
}

pub(super) enum Key<'a, K: ?Sized> {
    Bytes(Option<&'a [u8]>),
    Typed(&'a K),
}

impl<'a, V: Encode + ?Sized> Record<'a, V> {
    /// A record with no key and no headers.
    pub fn new(value: &'a V) -> Self {
        Self { value, key: Key::Bytes(None), headers: Vec::new(), partition: None, timestamp: None }
    }

    /// Sets a key that has no contract. It is sent as it is, so keep tagged values out of it.
    pub fn with_key(self, key: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { key: Key::Bytes(Some(key.as_ref())), ..self }
    }

    /// Sets a key that is written under the contract of the topic's keys.
    pub fn with_typed_key<K: Encode + ?Sized>(self, key: &'a K) -> Record<'a, V, K> {
        let Self { value, headers, partition, timestamp, .. } = self;
        Record { value, key: Key::Typed(key), headers, partition, timestamp }
    }
}

impl Record<'_, ()> {
    /// A record whose value is null, which deletes its key from a compacted topic.
    pub fn tombstone() -> Self {
        Self::new(&())
    }
}

impl<V: ?Sized, K: ?Sized> Record<'_, V, K> {
    /// Adds a header.
    pub fn with_header(self, name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        self.with_headers([Header::new(name, value)])
    }

    /// Adds headers, such as those of a record that was consumed.
    pub fn with_headers(mut self, headers: impl IntoIterator<Item = Header>) -> Self {
        self.headers.extend(headers);
        self
    }

    /// Sets the partition, which the client's partitioner would otherwise choose.
    pub fn with_partition(self, partition: i32) -> Self {
        Self { partition: Some(partition), ..self }
    }

    /// Sets the timestamp, which would otherwise be the time of sending.
    pub fn with_timestamp(self, time: SystemTime) -> Self {
        Self { timestamp: Timestamp::from(time).to_millis(), ..self }
    }
}

impl<'a, V: Encode + ?Sized> From<&'a V> for Record<'a, V> {
    fn from(value: &'a V) -> Self {
        Self::new(value)
    }
}

impl<V: ?Sized, K: ?Sized> fmt::Debug for Record<'_, V, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Record").field("headers", &self.headers))
            .field("partition", &self.partition)
            .finish_non_exhaustive()
    }
}
