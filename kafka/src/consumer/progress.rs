//! The records that were fetched and are not done with, and the offsets behind them.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use kafka_contracts_serdes::Result;
use rdkafka::{
    TopicPartitionList,
    error::{KafkaError, KafkaResult},
};

use super::{
    offsets::{Acknowledgement, PartitionOffsets},
    source::Source,
};
use crate::{RawRecord, is_passing, kafka_error, waiting::within};

/// How often the consumer looks for partitions that have gone to another member.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Stores an offset only for a record that is settled.
pub(super) struct Progress<S> {
    pub client: Arc<S>,
    /// The first is being read. Another joins it only when a rebalance brings partitions that are
    /// not paused yet.
    held: VecDeque<Arc<RawRecord>>,
    /// By topic and partition.
    offsets: HashMap<String, BTreeMap<i32, Arc<PartitionOffsets>>>,
    next_check: Instant,
    paused: Option<TopicPartitionList>,
    /// With `enable.partition.eof`, the partitions that came to their end.
    pub ends: Vec<i32>,
}

impl<S: Source> Progress<S> {
    pub fn new(client: S) -> Self {
        Self {
            client: Arc::new(client),
            held: VecDeque::new(),
            offsets: HashMap::new(),
            next_check: Instant::now(),
            paused: None,
            ends: Vec::new(),
        }
    }

    /// The partitions that have given a record.
    pub fn partitions(&self) -> impl Iterator<Item = &Arc<PartitionOffsets>> {
        self.offsets.values().flat_map(BTreeMap::values)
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
        if Instant::now() >= self.next_check {
            self.release_revoked()?;
        }
        let event = within(CHECK_INTERVAL, self.client.fetch(timeout)).await?;
        self.take_in(event.flatten())
    }

    /// Forgets the partitions that have gone to another member, which reads again what is not
    /// committed. False if the first held record was from one of them.
    pub fn release_revoked(&mut self) -> Result<bool> {
        self.next_check = Instant::now() + CHECK_INTERVAL;
        let assigned = self.client.assignment().map_err(|cause| kafka_error("consume", &cause))?;
        Ok(self.forget(|topic, partition| assigned.find_partition(topic, partition).is_none()))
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
        self.release_revoked()
    }

    /// Lets go of the records of some partitions without storing their offsets. False if the first
    /// held record was among them.
    pub fn forget(&mut self, is_gone: impl Fn(&str, i32) -> bool) -> bool {
        for (topic, partitions) in &mut self.offsets {
            let gone = partitions.extract_if(.., |partition, _| is_gone(topic, *partition));
            gone.for_each(|(_, offsets)| offsets.end());
        }
        let keeps_first = self.first().is_some_and(|it| !is_gone(&it.topic, it.partition));
        self.held.retain(|record| !is_gone(&record.topic, record.partition));
        keeps_first
    }

    /// Hands the first record over. Its offset waits for the acknowledgement.
    pub fn deliver(&mut self) -> Option<(Arc<RawRecord>, Acknowledgement)> {
        let record = self.held.pop_front()?;
        let known = self.offsets.get(&record.topic).and_then(|it| it.get(&record.partition));
        let acknowledgement = (known.and_then(|offsets| offsets.open(record.offset)))
            .or_else(|| self.begin_pass(&record).open(record.offset))?;
        Some((record, acknowledgement))
    }

    /// Settles the first record without handing it over.
    pub fn pass(&mut self) {
        self.deliver().inspect(|(_, acknowledgement)| acknowledgement.settle());
    }

    fn begin_pass(&mut self, record: &RawRecord) -> Arc<PartitionOffsets> {
        let (client, topic, partition) =
            (Arc::downgrade(&self.client), record.topic.clone(), record.partition);
        let store = Box::new(move |offset| {
            // It fails when the partition was revoked, and then the next owner reads the record again.
            if let Some(Err(error)) =
                client.upgrade().map(|it| it.store_offset(&topic, partition, offset))
            {
                tracing::debug!(topic, partition, offset, %error, "an offset was not stored");
            }
        });
        let pass = Arc::new(PartitionOffsets::new(&record.topic, partition, record.offset, store));
        let partitions = self.offsets.entry(record.topic.clone()).or_default();
        partitions.insert(partition, Arc::clone(&pass)).inspect(|earlier| earlier.end());
        pass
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
