//! Writing typed records.

mod delivery;
mod record;

use std::{fmt, sync::Arc, time::Duration};

use kafka_contracts_serdes::{
    Encode, Header, Outgoing, Result, Serialized, Serializer,
    internal::{
        ClusterId, SerializerExt, id_header,
        support::runtime::{block_on, spawn_blocking},
    },
};
use rdkafka::{
    ClientContext,
    client::DefaultClientContext,
    producer::{FutureProducer, Producer as _},
};

pub(crate) use self::delivery::{enqueue, wire_record};
use self::{delivery::Unawaited, record::Key};
pub use self::{
    delivery::{Delivery, Receipt},
    record::Record,
};
use crate::{cluster::cluster_id, kafka_error, waiting::Retries};

/// As long as librdkafka tries a broker, by default.
pub(crate) const RETRY_TIMEOUT: Duration = Duration::from_secs(300);

/// Writes records to one topic, under its contract.
///
/// Clones share the client, and so may the producers of several topics. While the registry, the
/// KMS or the dead-letter topic is away, or the client's queue is full, a call waits.
pub struct Producer<C: ClientContext + 'static = DefaultClientContext> {
    client: FutureProducer<C>,
    values: Serializer,
    keys: Serializer,
    retry_timeout: Duration,
    unawaited: Arc<Unawaited>,
}

impl<C: ClientContext + 'static> Producer<C> {
    /// A producer for the topic of `serializer`.
    pub fn new(client: FutureProducer<C>, serializer: Serializer) -> Self {
        let values = serializer.in_cluster(cluster(&client));
        let keys =
            values.contracts().serializer(values.topic()).for_keys().in_cluster(cluster(&client));
        Self { client, values, keys, retry_timeout: RETRY_TIMEOUT, unawaited: Arc::default() }
    }

    /// Writes [typed keys](Record::with_typed_key) with `serializer`, instead of with the topic's
    /// usual one.
    #[must_use]
    pub fn with_key_serializer(self, serializer: Serializer) -> Self {
        Self { keys: serializer.for_keys().in_cluster(cluster(&self.client)), ..self }
    }

    /// Sets how long a call waits for an outage to end, and for room in the queue: 5 minutes.
    /// After that it fails with a retriable error.
    #[must_use]
    pub fn with_retry_timeout(self, retry_timeout: Duration) -> Self {
        Self { retry_timeout, ..self }
    }

    /// The rdkafka producer, for transactions.
    pub fn client(&self) -> &FutureProducer<C> {
        &self.client
    }

    /// Runs the contract on `record`, sends it, and waits until the broker has it.
    pub async fn send<'a, V, K>(&self, record: impl Into<Record<'a, V, K>>) -> Result<Receipt>
    where
        V: Encode + ?Sized + 'a,
        K: Encode + ?Sized + 'a,
    {
        self.enqueue(record).await?.await
    }

    /// As [`send`](Self::send). It needs no runtime.
    pub fn send_blocking<'a, V, K>(&self, record: impl Into<Record<'a, V, K>>) -> Result<Receipt>
    where
        V: Encode + ?Sized + 'a,
        K: Encode + ?Sized + 'a,
    {
        block_on(self.send(record))
    }

    /// Runs the contract on `record` and queues it, without waiting for the broker. Records leave
    /// in the order of these calls, in batches.
    pub async fn enqueue<'a, V, K>(&self, record: impl Into<Record<'a, V, K>>) -> Result<Delivery>
    where
        V: Encode + ?Sized + 'a,
        K: Encode + ?Sized + 'a,
    {
        let Record { value, key, mut headers, partition, timestamp } = record.into();
        let topic = self.values.topic();
        let mut retries = Retries::new(topic, self.retry_timeout);
        let typed_key;
        let key = match key {
            Key::Bytes(bytes) => bytes,
            Key::Typed(key) => {
                typed_key =
                    write(&self.keys, key, (None, partition), &mut headers, &mut retries).await?;
                typed_key.bytes()
            }
        };
        let value =
            write(&self.values, value, (key, partition), &mut headers, &mut retries).await?;
        let mut record = wire_record(topic, key, value.bytes(), &headers);
        (record.partition, record.timestamp) = (partition, timestamp);
        Ok(enqueue(&self.client, record, self.retry_timeout).await?.reporting_to(&self.unawaited))
    }

    /// As [`enqueue`](Self::enqueue). It needs no runtime.
    pub fn enqueue_blocking<'a, V, K>(
        &self,
        record: impl Into<Record<'a, V, K>>,
    ) -> Result<Delivery>
    where
        V: Encode + ?Sized + 'a,
        K: Encode + ?Sized + 'a,
    {
        block_on(self.enqueue(record))
    }

    /// Waits until the broker has answered for every queued record of the client. It fails if one of
    /// this producer's failed and its [`Delivery`] was dropped, so no failure goes unseen.
    pub async fn flush(&self) -> Result<()> {
        let (client, timeout) =
            (self.client.clone(), broker_timeout(self.retry_timeout.max(RETRY_TIMEOUT)));
        spawn_blocking(move || client.flush(timeout).map_err(|cause| kafka_error("flush", &cause)))
            .await?;
        self.unawaited.report()
    }

    /// As [`flush`](Self::flush). It needs no runtime.
    pub fn flush_blocking(&self) -> Result<()> {
        block_on(self.flush())
    }

    /// Flushes, and lets go of the client. A client that is only dropped discards its queue.
    pub async fn close(self) -> Result<()> {
        let flushed = self.flush().await;
        // rdkafka waits for its threads when it drops the last handle of a client.
        let release = move || {
            drop(self);
            Ok(())
        };
        flushed.and(spawn_blocking(release).await)
    }

    /// As [`close`](Self::close). It needs no runtime.
    pub fn close_blocking(self) -> Result<()> {
        block_on(self.close())
    }
}

/// rdkafka overflows on a timeout that stands for no limit.
pub(crate) fn broker_timeout(timeout: Duration) -> Duration {
    timeout.min(Duration::from_secs(86_400))
}

pub(crate) fn cluster<C: ClientContext + 'static>(client: &FutureProducer<C>) -> ClusterId {
    let client = client.clone();
    Arc::new(move || cluster_id(Some(client.client())))
}

/// Serializes one half of a record, and makes `headers` agree with it.
async fn write<T: Encode + ?Sized>(
    serializer: &Serializer,
    half: &T,
    (key, partition): (Option<&[u8]>, Option<i32>),
    headers: &mut Vec<Header>,
    retries: &mut Retries<'_>,
) -> Result<Serialized> {
    // Readers believe this header over the bytes, so one from a consumed record must not stay.
    headers.retain(|header| header.name() != id_header(serializer.part()));
    let mut outgoing = Outgoing::new(half).with_headers(headers);
    if let Some(key) = key {
        outgoing = outgoing.with_key(key);
    }
    if let Some(partition) = partition {
        outgoing = outgoing.with_partition(partition);
    }
    let written = loop {
        match serializer.serialize(&outgoing).await {
            Ok(written) => break written,
            Err(error) => retries.after(error).await?,
        }
    };
    headers.extend(written.header().cloned());
    Ok(written)
}

impl<C: ClientContext + 'static> Clone for Producer<C> {
    fn clone(&self) -> Self {
        let (values, keys) = (self.values.clone(), self.keys.clone());
        let (client, unawaited) = (self.client.clone(), Arc::clone(&self.unawaited));
        Self { client, values, keys, retry_timeout: self.retry_timeout, unawaited }
    }
}

impl<C: ClientContext + 'static> fmt::Debug for Producer<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producer").field("topic", &self.values.topic()).finish_non_exhaustive()
    }
}
