//! Reading typed records.

mod consumed;
mod progress;
mod reader;
mod source;

use std::{
    collections::HashMap,
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{Stream, future::BoxFuture, stream};
use kafka_contracts_serdes::{
    Decode, Deserializer, Error, ErrorKind, Result,
    internal::{
        ContractsExt, DeserializerExt, ErrorExt,
        support::runtime::{self, block_on},
    },
};
use rdkafka::{
    Offset, TopicPartitionList,
    consumer::{BaseConsumer, CommitMode, ConsumerContext, StreamConsumer},
    error::RDKafkaErrorCode,
};

pub use self::consumed::Consumed;
use self::{
    progress::Progress,
    reader::{Halves, Reader, is_stored},
    source::Source,
};
use crate::{
    kafka_error,
    waiting::{sleep, within},
};

/// How long a record may wait before its consumer pauses, and how often that then polls.
const STAND_BY: Duration = Duration::from_millis(500);

/// Reads values of type `V`, at least once, from a [`StreamConsumer`] or a [`BaseConsumer`].
///
/// A record's offset is stored when you ask for the next record or [commit](Self::commit), so a
/// crash while you work on it brings it back. A record that cannot be read goes one of three ways:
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
}

impl<V, S: Source> Consumer<V, S> {
    /// Wraps `client`, which must have a `group.id` and `enable.auto.offset.store=false`.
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
        let (values, retry_timeout) = (deserializer, Duration::MAX);
        let reader = Reader {
            values,
            keys: None,
            dead_letters: None,
            retry_timeout,
            accepts_ciphertext: false,
        };
        Ok(Self::assemble(Progress::new(client), reader, false))
    }

    /// Also reads the keys, as `K`, under their contract.
    #[must_use]
    pub fn with_typed_keys<K>(self, deserializer: Deserializer) -> Consumer<V, S, K> {
        let reader = Reader { keys: Some(deserializer.for_keys()), ..Reader::clone(&self.reader) };
        Consumer::assemble(self.progress, reader, self.reports_dead_letters)
    }
}

impl<V, S: Source, K> Consumer<V, S, K> {
    /// Sends to `topic` the records that cannot be decoded, and those that fail a rule without a
    /// `DLQ` action. They go as they came, through the client's dead-letter sink.
    pub fn with_dead_letter_topic(self, topic: impl Into<String>) -> Result<Self> {
        let sink = self.reader.values.contracts().dead_letter_sink().ok_or_else(|| {
            Error::new(ErrorKind::Config, "a dead-letter topic needs a client with a sink")
        })?;
        let dead_letters = Some((topic.into(), sink));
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
        let was_stuck = self.is_stuck;
        if was_stuck {
            self.progress.pass();
            self.end_reading();
        }
        was_stuck
    }

    /// Reads an assigned partition from `offset` on, as after an aborted transaction.
    pub fn seek(&mut self, topic: &str, partition: i32, offset: Offset) -> Result<()> {
        let sought = self.client().seek(topic, partition, offset, Duration::from_secs(30));
        sought.map_err(|cause| kafka_error("seek", &cause))?;
        self.progress.take_back(topic, partition);
        if !self.progress.forget(|it| it.topic == topic && it.partition == partition) {
            self.end_reading();
        }
        Ok(())
    }

    /// Commits everything that you were given, and waits for the broker. Call it before a clean
    /// stop, or the last record comes again.
    pub async fn commit(&mut self) -> Result<()> {
        self.progress.acknowledge();
        let client = Arc::clone(&self.progress.client);
        let commit = move || client.commit_consumer_state(CommitMode::Sync);
        match runtime::handle()?.spawn_blocking(commit).await {
            Ok(Err(cause)) if cause.rdkafka_error_code() != Some(RDKafkaErrorCode::NoOffset) => {
                Err(kafka_error("commit", &cause))
            }
            Ok(_) => Ok(()),
            Err(_) => Err(Error::new(ErrorKind::Kafka, "the commit panicked")),
        }
    }

    /// As [`commit`](Self::commit). It needs no runtime.
    pub fn commit_blocking(&mut self) -> Result<()> {
        block_on(self.commit())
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
        }
    }

    fn end_reading(&mut self) {
        (self.reading, self.is_stuck, self.stands_by_at) = (None, false, None);
    }
}

impl<V, C, K> Consumer<V, StreamConsumer<C>, K>
where
    V: for<'de> Decode<'de> + Send + 'static,
    K: for<'de> Decode<'de> + Send + 'static,
    C: ConsumerContext + 'static,
{
    /// The next record. Dropping the call, as `select!` does, loses nothing.
    pub async fn recv(&mut self) -> Result<Consumed<V, K>> {
        loop {
            if let Some(record) = self.step(Duration::MAX).await? {
                return Ok(record);
            }
        }
    }

    /// The endless stream of [`recv`](Self::recv)'s results.
    pub fn stream(&mut self) -> impl Stream<Item = Result<Consumed<V, K>>> + Send + Unpin {
        Box::pin(stream::unfold(self, |this| async { Some((this.recv().await, this)) }))
    }
}

impl<V, C, K> Consumer<V, BaseConsumer<C>, K>
where
    V: for<'de> Decode<'de> + Send + 'static,
    K: for<'de> Decode<'de> + Send + 'static,
    C: ConsumerContext + 'static,
{
    /// The next record, or `None` if there is none within `timeout`. It needs no runtime.
    pub fn poll(&mut self, timeout: Duration) -> Result<Option<Consumed<V, K>>> {
        let started = Instant::now();
        block_on(async {
            loop {
                let record = self.step(timeout.saturating_sub(started.elapsed())).await?;
                if record.is_some() || started.elapsed() >= timeout {
                    return Ok(record);
                }
            }
        })
    }
}

impl<V, S, K> Consumer<V, S, K>
where
    V: for<'de> Decode<'de> + Send + 'static,
    K: for<'de> Decode<'de> + Send + 'static,
    S: Source,
{
    /// Works on one record for at most `timeout`.
    async fn step(&mut self, timeout: Duration) -> Result<Option<Consumed<V, K>>> {
        self.progress.acknowledge();
        if self.progress.first().is_none() {
            self.progress.fetch(timeout).await?;
        }
        self.start_reading();
        let Some(reading) = &mut self.reading else { return Ok(None) };
        let stands_by_at = *self.stands_by_at.get_or_insert_with(|| Instant::now() + STAND_BY);
        let limit = timeout.min(stands_by_at.saturating_duration_since(Instant::now()));
        match within(limit, reading).await? {
            Some(outcome) => return self.settle(outcome),
            None if Instant::now() < stands_by_at => {}
            None => {
                self.stands_by_at = None;
                if !self.progress.stand_by()? {
                    self.end_reading();
                }
            }
        }
        Ok(None)
    }

    fn start_reading(&mut self) {
        let Some(record) = self.progress.first().filter(|_| self.reading.is_none()) else { return };
        let (record, is_stuck) = (Arc::clone(record), self.is_stuck);
        let reader = Arc::clone(if record.topic == self.reader.values.topic() {
            &self.reader
        } else {
            (self.other_topics.entry(record.topic.clone()))
                .or_insert_with(|| Arc::new(self.reader.for_topic(&record.topic)))
        });
        self.reading = Some(Box::pin(async move {
            // A loop that only logs errors must neither spin nor fall out of its group.
            if is_stuck {
                sleep(STAND_BY * 2).await?;
            }
            reader.read(&record).await
        }));
    }

    fn settle(&mut self, outcome: Result<Halves<V, K>>) -> Result<Option<Consumed<V, K>>> {
        self.end_reading();
        let mut error = match outcome {
            Ok((key, value)) => {
                return Ok(self.progress.deliver().map(|raw| Consumed { raw, key, value }));
            }
            Err(error) => error,
        };
        if let Some(record) = self.progress.first() {
            let (topic, partition, offset) = (&record.topic, record.partition, record.offset);
            error = error.context(format_args!("`{topic}` partition {partition} offset {offset}"));
        }
        self.is_stuck = !is_stored(&error);
        if !self.is_stuck {
            self.progress.pass();
        }
        if self.is_stuck || self.reports_dead_letters { Err(error) } else { Ok(None) }
    }
}

impl<V, S, K> fmt::Debug for Consumer<V, S, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let topic = self.reader.values.topic();
        f.debug_struct("Consumer").field("topic", &topic).finish_non_exhaustive()
    }
}
