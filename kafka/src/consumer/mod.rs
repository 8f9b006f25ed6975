//! Reading typed records.

mod consumed;
mod offsets;
mod positions;
mod progress;
mod reader;
mod receiving;
mod replica_lag;
mod source;

use std::{
    collections::{HashMap, VecDeque},
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use kafka_contracts_serdes::{
    Deserializer, Error, ErrorKind, Result,
    internal::{ClusterId, ContractsExt, DeserializerExt},
};
use rdkafka::{TopicPartitionList, consumer::StreamConsumer};

pub use self::consumed::Consumed;
use self::{
    offsets::Acknowledgement,
    progress::Progress,
    reader::{Halves, Reader},
    source::Source,
};
use crate::{cluster::cluster_id, kafka_error};

/// Reads values of type `V`, at least once, from a [`StreamConsumer`] or a
/// [`BaseConsumer`](rdkafka::consumer::BaseConsumer).
///
/// The group's offset passes a record only once it is [settled](Consumed::settle), so a crash or a
/// failure while you work on it brings it back. A record that cannot be read goes one of three ways:
///
/// | Cause | What happens |
/// | --- | --- |
/// | the registry, the KMS or the dead-letter topic is away | it waits, with the partitions paused |
/// | it was stored as a dead letter | the consumer moves on |
/// | anything else | you get the error, again on each call, until it passes or you [skip](Self::skip) it |
pub struct Consumer<V, S = StreamConsumer, K = ()> {
    progress: Progress<S>,
    reader: Arc<Reader>,
    other_topics: HashMap<String, Arc<Reader>>,
    reports_dead_letters: bool,
    /// The read of the first held record. It lives here so that a call can be dropped.
    reading: Option<BoxFuture<'static, Result<Halves<V, K>>>>,
    /// The application has had the first held record's error.
    is_stuck: bool,
    stands_by_at: Option<Instant>,
    /// The record that `recv` or `poll` gave last.
    lent: Option<Arc<Acknowledgement>>,
    /// The batch that is being filled. It lives here so that a call can be dropped.
    batch: VecDeque<Consumed<V, K>>,
    /// The error that ended the last batch, which the application has not had yet.
    after_batch: Option<Error>,
}

impl<V, S: Source> Consumer<V, S> {
    /// Wraps `client`, which must have a `group.id` and, as [`consumer_config`](crate::consumer_config)
    /// has, `enable.auto.offset.store=false`.
    ///
    /// A client with no subscription or assignment is subscribed to the deserializer's topic.
    /// Records of other topics are read with the same options, under their own subjects.
    pub fn new(client: S, deserializer: Deserializer) -> Result<Self> {
        let config = |message| Err(Error::new(ErrorKind::Config, message));
        if client.group_metadata().is_none() {
            return config("the consumer needs a `group.id`");
        }
        // librdkafka refuses this call exactly when it stores offsets itself.
        if client.store_offsets(&TopicPartitionList::new()).is_err() {
            return config(
                "the consumer needs `enable.auto.offset.store=false`, or librdkafka would commit \
                 records that were never delivered",
            );
        }
        let failed = |cause| kafka_error("subscribe", &cause);
        let (topics, partitions) = (client.subscription(), client.assignment());
        if topics.map_err(failed)?.count() + partitions.map_err(failed)?.count() == 0 {
            if deserializer.topic().contains('\0') {
                return config("a topic's name cannot hold a NUL");
            }
            client.subscribe(&[deserializer.topic()]).map_err(failed)?;
        }
        let progress = Progress::new(client);
        let (values, retry_timeout) = (deserializer.in_cluster(cluster(&progress)), Duration::MAX);
        let reader = Reader {
            values,
            keys: None,
            dead_letters: None,
            retry_timeout,
            accepts_ciphertext: false,
            replica_lag: Arc::default(),
        };
        Ok(Self::assemble(progress, reader, false))
    }

    /// Also reads the keys, as `K`, under their contract.
    #[must_use]
    pub fn with_typed_keys<K>(self, deserializer: Deserializer) -> Consumer<V, S, K> {
        let keys = Some(deserializer.for_keys().in_cluster(cluster(&self.progress)));
        let reader = Reader { keys, ..Reader::clone(&self.reader) };
        Consumer::assemble(self.progress, reader, self.reports_dead_letters)
    }
}

impl<V, S: Source, K> Consumer<V, S, K> {
    /// Sends to `topic` the records that cannot be decoded, that fail a rule without a `DLQ` action,
    /// or that you [reject](Consumed::dead_letter). They go as they came, through the client's dead-letter sink.
    pub fn with_dead_letter_topic(self, topic: impl Into<String>) -> Result<Self> {
        let sink = self.reader.values.contracts().dead_letter_sink().ok_or_else(|| {
            Error::new(ErrorKind::Config, "a dead-letter topic needs a client with a sink")
        })?;
        let topic = topic.into();
        if topic == self.reader.values.topic() {
            return Err(Error::new(
                ErrorKind::Config,
                "a topic cannot be its own dead-letter topic",
            ));
        }
        let dead_letters = Some((topic, sink));
        let reader = Reader { dead_letters, ..Reader::clone(&self.reader) };
        Ok(Self::assemble(self.progress, reader, self.reports_dead_letters))
    }

    /// Gives the error of each record that became a dead letter, once, instead of passing it by.
    #[must_use]
    pub fn reporting_dead_letters(self) -> Self {
        Self { reports_dead_letters: true, ..self }
    }

    /// Delivers a value whose fields are still ciphertext, where the contract lets a reader without
    /// the key go on. [`Consumed::received`] names those fields. Without this, such a record is an
    /// error unless `V` leaves them out.
    #[must_use]
    pub fn accepting_ciphertext(self) -> Self {
        let reader = Reader { accepts_ciphertext: true, ..Reader::clone(&self.reader) };
        Self::assemble(self.progress, reader, self.reports_dead_letters)
    }

    /// Gives a retriable error once a record has waited this long for an outage to end. The record
    /// is kept. By default it waits for ever.
    #[must_use]
    pub fn with_retry_timeout(self, retry_timeout: Duration) -> Self {
        let reader = Reader { retry_timeout, ..Reader::clone(&self.reader) };
        Self::assemble(self.progress, reader, self.reports_dead_letters)
    }

    /// The rdkafka consumer. Do not take messages from it, and [seek](Self::seek) here instead.
    pub fn client(&self) -> &S {
        &self.progress.client
    }

    /// Gives up the record whose error you got last, and lets the offset move past it. False if
    /// the error was not a record's, or the record is done with.
    pub fn skip(&mut self) -> bool {
        let was_stuck = self.is_stuck && self.after_batch.is_none();
        if was_stuck {
            self.progress.pass();
            self.end_reading();
        }
        was_stuck
    }

    /// Whether a record was fetched and is not done with.
    #[doc(hidden)]
    pub fn holds_record(&self) -> bool {
        self.progress.first().is_some()
    }

    /// With `enable.partition.eof`, the partitions that came to their end since the last call.
    #[doc(hidden)]
    pub fn take_ends(&mut self) -> Vec<i32> {
        // An end must not be told before the records that lead to it.
        if self.holds_record() { Vec::new() } else { self.progress.ends.split_off(0) }
    }

    fn assemble(progress: Progress<S>, reader: Reader, reports_dead_letters: bool) -> Self {
        Self {
            progress,
            reader: Arc::new(reader),
            other_topics: HashMap::new(),
            reports_dead_letters,
            reading: None,
            is_stuck: false,
            stands_by_at: None,
            lent: None,
            batch: VecDeque::new(),
            after_batch: None,
        }
    }

    fn end_reading(&mut self) {
        self.after_batch.take_if(|_| self.is_stuck);
        (self.reading, self.is_stuck, self.stands_by_at) = (None, false, None);
    }
}

fn cluster<S: Source>(progress: &Progress<S>) -> ClusterId {
    let client = Arc::downgrade(&progress.client);
    Arc::new(move || cluster_id(client.upgrade().as_deref().map(S::client)))
}

impl<V, S, K> fmt::Debug for Consumer<V, S, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let topic = self.reader.values.topic();
        f.debug_struct("Consumer").field("topic", &topic).finish_non_exhaustive()
    }
}
