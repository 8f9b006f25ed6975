//! What a consumer gives.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, SystemTime},
};

use kafka_contracts_serdes::{
    Header, Received, Result,
    internal::{HeaderExt, support::runtime::block_on},
};

use super::{offsets::Acknowledgement, reader::Reader};
use crate::RawRecord;

/// A record that passed its contract. `Debug` shows neither key nor value.
pub struct Consumed<V, K = ()> {
    pub(super) raw: Arc<RawRecord>,
    pub(super) acknowledgement: Arc<Acknowledgement>,
    pub(super) reader: Arc<Reader>,
    pub(super) key: Option<K>,
    pub(super) value: Option<Received<V>>,
}

impl<V, K> Consumed<V, K> {
    /// Says that the program is done with the record. The group's offset passes it once all
    /// earlier records of its partition are settled too. It may be called from any task or thread.
    pub fn settle(&self) {
        self.acknowledgement.settle();
    }

    /// Sends a record that the program rejects to the consumer's
    /// [dead-letter topic](super::Consumer::with_dead_letter_topic) as it came, and then settles it.
    ///
    /// `reason` goes into the letter's `__rule.exception` header, so keep protected values out of it.
    pub fn dead_letter(&self, reason: &str) -> impl Future<Output = Result<()>> + Send + use<V, K> {
        let (reader, raw, reason) =
            (Arc::clone(&self.reader), Arc::clone(&self.raw), reason.to_owned());
        let acknowledgement = Arc::clone(&self.acknowledgement);
        acknowledgement.keep_until_settled();
        async move { reader.reject(&raw, &reason).await.map(|()| acknowledgement.settle()) }
    }

    /// As [`dead_letter`](Self::dead_letter). It needs no runtime.
    pub fn dead_letter_blocking(&self, reason: &str) -> Result<()> {
        block_on(self.dead_letter(reason))
    }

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
    /// dead letter.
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
