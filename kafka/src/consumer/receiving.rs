//! The ways to take records from a consumer: one at a time, as a stream, or in batches.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, Stream, stream};
use kafka_contracts_serdes::{
    Decode, Result,
    internal::{ErrorExt, support::runtime::block_on},
};
use rdkafka::consumer::{BaseConsumer, ConsumerContext, StreamConsumer};

use super::{
    Consumed, Consumer,
    reader::{Halves, Reader, is_stored},
    source::Source,
};
use crate::waiting::{sleep, within};

/// How long a record may wait before its consumer pauses, and how often that then polls.
const STAND_BY: Duration = Duration::from_millis(500);

impl<V, C, K> Consumer<V, StreamConsumer<C>, K>
where
    V: for<'de> Decode<'de> + Send + 'static,
    K: for<'de> Decode<'de> + Send + 'static,
    C: ConsumerContext + 'static,
{
    /// The next record. Dropping the call, as `select!` does, loses nothing.
    ///
    /// It settles the record that the last such call gave, if you have dropped that. One that you
    /// still have needs [`Consumed::settle`].
    pub async fn recv(&mut self) -> Result<Consumed<V, K>> {
        let record = self.next().await?;
        Ok(self.lend(record))
    }

    /// The endless stream of records. A stream may be read ahead of the work on its items, so each
    /// record needs [`Consumed::settle`].
    pub fn stream(&mut self) -> impl Stream<Item = Result<Consumed<V, K>>> + Send + Unpin {
        Box::pin(stream::unfold(self, |this| async { Some((this.next().await, this)) }))
    }

    /// Waits for a record, and gives it with those that are fetched already, up to `max` in all.
    /// Each needs [`Consumed::settle`]. Dropping the call loses nothing.
    pub async fn recv_batch(&mut self, max: usize) -> Result<Vec<Consumed<V, K>>> {
        loop {
            let first = self.next().await?;
            let batch = self.batch_from(first, max).await?;
            if !batch.is_empty() {
                return Ok(batch);
            }
        }
    }

    async fn next(&mut self) -> Result<Consumed<V, K>> {
        loop {
            if let Some(record) = self.take(Duration::MAX).await? {
                return Ok(record);
            }
        }
    }
}

impl<V, C, K> Consumer<V, BaseConsumer<C>, K>
where
    V: for<'de> Decode<'de> + Send + 'static,
    K: for<'de> Decode<'de> + Send + 'static,
    C: ConsumerContext + 'static,
{
    /// The next record, or `None` if there is none within `timeout`. It needs no runtime.
    ///
    /// It settles the record that the last such call gave, if you have dropped that. One that you
    /// still have needs [`Consumed::settle`].
    pub fn poll(&mut self, timeout: Duration) -> Result<Option<Consumed<V, K>>> {
        Ok(self.next_within(timeout)?.map(|record| self.lend(record)))
    }

    /// Waits up to `timeout` for a record, and gives it with those that are fetched already, up to
    /// `max` in all. Each needs [`Consumed::settle`].
    pub fn poll_batch(&mut self, max: usize, timeout: Duration) -> Result<Vec<Consumed<V, K>>> {
        let Some(first) = self.next_within(timeout)? else { return Ok(Vec::new()) };
        block_on(self.batch_from(first, max))
    }

    fn next_within(&mut self, timeout: Duration) -> Result<Option<Consumed<V, K>>> {
        let started = Instant::now();
        block_on(async {
            loop {
                let record = self.take(timeout.saturating_sub(started.elapsed())).await?;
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
    fn lend(&mut self, record: Consumed<V, K>) -> Consumed<V, K> {
        self.lent = Some(Arc::clone(&record.acknowledgement));
        record
    }

    /// Gives what an unfinished batch has left, and otherwise works on the next record.
    async fn take(&mut self, timeout: Duration) -> Result<Option<Consumed<V, K>>> {
        if let Some(lent) = self.lent.take() {
            lent.settle_if_dropped();
        }
        match self.batch.pop_front() {
            None => match self.after_batch.take() {
                None => self.step(timeout).await,
                Some(error) => Err(error),
            },
            record => Ok(record),
        }
    }

    async fn batch_from(
        &mut self,
        first: Consumed<V, K>,
        max: usize,
    ) -> Result<Vec<Consumed<V, K>>> {
        self.batch.push_front(first);
        self.fill_batch(max).await;
        // A rebalance may have come in between, and a transaction must not take another member's records.
        self.release_revoked()?;
        self.batch.retain(|record| record.acknowledgement.is_current());
        Ok(self.batch.drain(..self.batch.len().min(max.max(1))).collect())
    }

    /// An error ends the batch, and is given by the call after it.
    async fn fill_batch(&mut self, max: usize) {
        while self.batch.len() < max && self.after_batch.is_none() {
            if self.progress.first().is_none() {
                let fetched = self.progress.fetch(Duration::ZERO).now_or_never();
                self.after_batch = fetched.and_then(Result::err);
                if self.progress.first().is_none() {
                    return;
                }
            }
            // A dead letter that is on its way is waited for, since it may be using a transaction.
            match self.step(STAND_BY).await {
                Ok(Some(record)) => self.batch.push_back(record),
                Ok(None) => return,
                Err(error) => self.after_batch = Some(error),
            }
        }
    }

    /// Works on one record for at most `timeout`.
    async fn step(&mut self, timeout: Duration) -> Result<Option<Consumed<V, K>>> {
        if self.progress.first().is_none() {
            self.progress.fetch(timeout).await?;
        }
        self.start_reading();
        let Some(reading) = &mut self.reading else { return Ok(None) };
        let stands_by_at = *self.stands_by_at.get_or_insert_with(|| Instant::now() + STAND_BY);
        let limit = timeout.min(stands_by_at.saturating_duration_since(Instant::now()));
        match within(limit, reading).await? {
            Some(outcome) => return self.conclude(outcome),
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
        let reader = self.reader_for(&record.topic);
        self.reading = Some(Box::pin(async move {
            // A loop that only logs errors must neither spin nor fall out of its group.
            if is_stuck {
                sleep(STAND_BY * 2).await?;
            }
            reader.read(&record).await
        }));
    }

    fn reader_for(&mut self, topic: &str) -> Arc<Reader> {
        if topic == self.reader.values.topic() {
            return Arc::clone(&self.reader);
        }
        let reader = self.other_topics.entry(topic.to_owned());
        Arc::clone(reader.or_insert_with(|| Arc::new(self.reader.for_topic(topic))))
    }

    fn conclude(&mut self, outcome: Result<Halves<V, K>>) -> Result<Option<Consumed<V, K>>> {
        self.end_reading();
        let mut error = match outcome {
            Ok((key, value)) => {
                return Ok(self.progress.deliver().map(|(raw, acknowledgement)| {
                    let (reader, acknowledgement) =
                        (self.reader_for(&raw.topic), acknowledgement.into());
                    Consumed { raw, acknowledgement, reader, key, value }
                }));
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
