//! Reading a topic up to where it ended when the command began.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use kafka_contracts::{
    Error, ErrorKind, Result,
    kafka::{
        consumer_config,
        internal::{RawRecord, is_about_the_group, is_passing, kafka_error, with_defaults},
    },
};
use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{BaseConsumer, CommitMode, Consumer, RebalanceProtocol},
    error::KafkaError,
};

use super::{brokers::Brokers, events::Events};
use crate::outcome::wrong_call;

/// How long a command may go without noticing Ctrl-C.
pub const POLL: Duration = Duration::from_millis(100);

/// A cooperative group hands partitions over in a second rebalance, after the heartbeats of their
/// last owners. This is twice the longest default interval between heartbeats.
const HANDOVER: Duration = Duration::from_secs(10);

pub type Client = BaseConsumer<Events>;

/// Which records of a topic are read.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// All of them. Nothing is committed.
    All,
    /// Those past this group's offsets, without joining it.
    After(&'a str),
    /// The share of one member of this group.
    Member(&'a str),
}

/// Knows when a consumer has come to the end.
pub struct Ends {
    topic: String,
    /// The offset that each partition's next record had at the start.
    limits: BTreeMap<i32, i64>,
    /// About how many records the topic had then.
    size: u64,
    reached: BTreeSet<i32>,
    is_member: bool,
    last_news: Instant,
    patience: Duration,
}

impl Brokers {
    /// A consumer of `topic` that commits only when told to.
    pub fn consumer(&self, topic: &str, scope: Scope<'_>) -> Result<(Client, Ends)> {
        if topic.is_empty() || topic.starts_with('^') {
            return Err(wrong_call("`--topic` takes the name of one topic"));
        }
        let (mut config, events) =
            (with_defaults(self.config.clone(), &consumer_config()), Events::default());
        let (group, start) = match scope {
            Scope::All => (config.get("group.id").unwrap_or("kafka-contracts"), Offset::Beginning),
            Scope::After(group) | Scope::Member(group) => (group, Offset::Stored),
        };
        let group = group.to_owned();
        let client: Client = (config.set("group.id", group).set("enable.partition.eof", "true"))
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .create_with_context(events.clone())
            .map_err(|cause| kafka_error("make a consumer", &cause))?;
        // A poll also returns after each log line, so an empty one does not show that the queue is.
        let serve_events = || {
            let started = Instant::now();
            while started.elapsed() < POLL {
                client.poll(POLL);
            }
        };
        let metadata = self.reach(client.client(), Some(topic), &events, serve_events)?;
        let failed = |cause| kafka_error(&format!("read `{topic}`"), &cause);
        let (mut limits, mut all) = (BTreeMap::new(), TopicPartitionList::new());
        let mut size = 0;
        for found in metadata.topics() {
            if let Some(code) = found.error() {
                return Err(failed(KafkaError::MetadataFetch(code.into())));
            }
            for partition in found.partitions().iter().map(|it| it.id()) {
                let (first, end) =
                    client.fetch_watermarks(topic, partition, self.timeout).map_err(failed)?;
                limits.insert(partition, end);
                size += end.abs_diff(first);
                all.add_partition_offset(topic, partition, start).map_err(failed)?;
            }
        }
        let is_member = matches!(scope, Scope::Member(_));
        if is_member { client.subscribe(&[topic]) } else { client.assign(&all) }.map_err(failed)?;
        // A group waits for the session of a member that has died.
        let session = config.get("session.timeout.ms").and_then(|it| it.parse().ok());
        let joining = Duration::from_millis(if is_member { session.unwrap_or(45_000) } else { 0 });
        let ends = Ends {
            topic: topic.to_owned(),
            limits,
            size,
            reached: BTreeSet::new(),
            is_member,
            last_news: Instant::now(),
            patience: self.timeout + joining,
        };
        Ok((client, ends))
    }

    /// The records of `topic`, with no contract applied.
    pub fn reader(&self, topic: &str, scope: Scope<'_>) -> Result<TopicReader> {
        let (client, ends) = self.consumer(topic, scope)?;
        Ok(TopicReader { client, ends, has_group: !matches!(scope, Scope::All) })
    }
}

impl Ends {
    /// Notes a record. False if it was written after the start.
    pub fn note(&mut self, partition: i32, offset: i64) -> bool {
        let limit = self.limits.get(&partition).copied().unwrap_or(0);
        self.note_news();
        if offset >= limit - 1 {
            self.reached.insert(partition);
        }
        offset < limit
    }

    pub fn note_end(&mut self, partition: i32) {
        self.note_news();
        self.reached.insert(partition);
    }

    /// Call it after a poll, before noting what that brought.
    pub fn note_rebalance(&mut self, client: &Client) {
        if let Some(assigned) = client.context().take_assigned() {
            self.reached.retain(|partition| !assigned.contains(partition));
            self.note_news();
        }
    }

    pub fn note_news(&mut self) {
        self.last_news = Instant::now();
    }

    /// Whether every partition is read. An error if the brokers have long been silent.
    pub fn are_reached(&self, client: &Client) -> Result<bool> {
        if self.last_news.elapsed() > self.patience {
            let message = format!("no broker has sent the rest of `{}` in time", self.topic);
            let silence = || Error::new(ErrorKind::Kafka, message).retriable();
            return Err(client.context().unreachable().unwrap_or_else(silence));
        }
        if !self.is_member {
            return Ok(self.limits.keys().all(|partition| self.reached.contains(partition)));
        }
        let Some(assigned_at) = client.context().assigned_at() else { return Ok(false) };
        let assigned = client.assignment().map_err(|cause| kafka_error("consume", &cause))?;
        if !assigned.elements().iter().all(|it| self.reached.contains(&it.partition())) {
            return Ok(false);
        }
        let is_cooperative = matches!(client.rebalance_protocol(), RebalanceProtocol::Cooperative);
        if is_cooperative
            && assigned.count() < self.limits.len()
            && assigned_at.elapsed() < HANDOVER
        {
            return Ok(false);
        }
        if assigned.count() == 0 {
            let message =
                format!("the group's other members have every partition of `{}`", self.topic);
            return Err(Error::new(ErrorKind::Kafka, message));
        }
        Ok(true)
    }
}

/// The records that a topic held when the reader was made.
pub struct TopicReader {
    client: Client,
    ends: Ends,
    has_group: bool,
}

impl TopicReader {
    /// About how many records the topic has.
    pub fn size(&self) -> u64 {
        self.ends.size
    }

    /// `None` at the end, or once `is_stopped`.
    pub fn next(&mut self, is_stopped: impl Fn() -> bool) -> Result<Option<RawRecord>> {
        // The time since the last call was the caller's.
        self.ends.note_news();
        while !is_stopped() && !self.ends.are_reached(&self.client)? {
            match self.client.poll(POLL).map(|event| event.map(|it| RawRecord::of(&it))) {
                Some(Ok(record)) if self.ends.note(record.partition, record.offset) => {
                    return Ok(Some(record));
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => self.ends.note_end(partition),
                Some(Err(cause)) if !is_passing(&cause) => {
                    let error = kafka_error("consume", &cause);
                    if self.has_group || !is_about_the_group(&error) {
                        return Err(error);
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Moves the group past `offset`.
    pub fn commit(&self, partition: i32, offset: i64) -> Result<()> {
        let mut next = TopicPartitionList::new();
        next.add_partition_offset(&self.ends.topic, partition, Offset::Offset(offset + 1))
            .and_then(|()| self.client.commit(&next, CommitMode::Sync))
            .map_err(|cause| kafka_error("commit", &cause))
    }
}
