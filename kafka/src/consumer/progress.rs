//! The records that were fetched and are not done with, and the offsets behind them.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use kafka_contracts_serdes::Result;
use rdkafka::{
    TopicPartitionList,
    error::{KafkaError, KafkaResult},
};

use super::source::Source;
use crate::{RawRecord, is_passing, kafka_error};

/// Stores an offset only for a record that is done with.
pub(super) struct Progress<S> {
    pub client: Arc<S>,
    /// The first is being read. Another joins it only when a rebalance brings partitions that are
    /// not paused yet.
    held: VecDeque<Arc<RawRecord>>,
    /// The record that the application has now.
    delivered: Option<(String, i32, i64)>,
    paused: Option<TopicPartitionList>,
    /// With `enable.partition.eof`, the partitions that came to their end.
    pub ends: Vec<i32>,
}

impl<S: Source> Progress<S> {
    pub fn new(client: S) -> Self {
        let (client, held) = (Arc::new(client), VecDeque::new());
        Self { client, held, delivered: None, paused: None, ends: Vec::new() }
    }

    pub fn first(&self) -> Option<&Arc<RawRecord>> {
        self.held.front()
    }

    /// Waits for a record to hold.
    pub async fn fetch(&mut self, timeout: Duration) -> Result<()> {
        if let Some(paused) = &self.paused {
            self.client.resume(paused).map_err(|cause| kafka_error("resume", &cause))?;
            self.paused = None;
        }
        let event = self.client.fetch(timeout).await;
        self.take_in(event)
    }

    /// Keeps the consumer in its group while the first record waits, and fetches nothing more.
    /// False if the record now belongs to another member.
    pub fn stand_by(&mut self) -> Result<bool> {
        let failed = |cause| kafka_error("pause", &cause);
        let assigned = self.client.assignment().map_err(failed)?;
        let paused = self.paused.get_or_insert_with(TopicPartitionList::new);
        self.client.pause(&assigned).map_err(failed)?;
        for it in assigned.elements() {
            if paused.find_partition(it.topic(), it.partition()).is_none() {
                paused.add_partition(it.topic(), it.partition());
            }
        }
        // One event at a time, so that no revocation hides behind the next assignment.
        let event = self.client.poll_now();
        self.take_in(event)?;
        let assigned = self.client.assignment().map_err(failed)?;
        Ok(self.forget(|it| assigned.find_partition(&it.topic, it.partition).is_none()))
    }

    /// Lets go of held records without storing their offsets. False if the first was among them.
    pub fn forget(&mut self, is_gone: impl Fn(&RawRecord) -> bool) -> bool {
        let keeps_first = self.first().is_some_and(|first| !is_gone(first));
        self.held.retain(|record| !is_gone(record));
        keeps_first
    }

    /// Hands the first record over. Its offset waits for [`acknowledge`](Self::acknowledge).
    pub fn deliver(&mut self) -> Option<RawRecord> {
        let record = Arc::into_inner(self.held.pop_front()?)?;
        self.delivered = Some((record.topic.clone(), record.partition, record.offset));
        Some(record)
    }

    /// The application is done with the record that it was given.
    pub fn acknowledge(&mut self) {
        if let Some((topic, partition, offset)) = self.delivered.take() {
            self.store(&topic, partition, offset);
        }
    }

    /// The application is to get the partition's records again.
    pub fn take_back(&mut self, topic: &str, partition: i32) {
        self.delivered.take_if(|it| it.0 == topic && it.1 == partition);
    }

    /// Moves past the first record.
    pub fn pass(&mut self) {
        if let Some(record) = self.held.pop_front() {
            self.store(&record.topic, record.partition, record.offset);
        }
    }

    fn store(&self, topic: &str, partition: i32, offset: i64) {
        // It fails when the partition was revoked, and then the next owner reads the record again.
        if let Err(error) = self.client.store_offset(topic, partition, offset) {
            tracing::debug!(topic, partition, offset, %error, "an offset was not stored");
        }
    }

    fn take_in(&mut self, event: Option<KafkaResult<RawRecord>>) -> Result<()> {
        match event {
            None => {}
            Some(Ok(record)) => self.held.push_back(Arc::new(record)),
            Some(Err(KafkaError::PartitionEOF(partition))) => {
                self.ends.retain(|known| *known != partition);
                self.ends.push(partition);
            }
            Some(Err(error)) if is_passing(&error) => {
                tracing::warn!(%error, "the consumer will try the brokers again");
            }
            Some(Err(cause)) => return Err(kafka_error("consume", &cause)),
        }
        Ok(())
    }
}
