//! The `DLQ` action's way to Kafka.

use std::fmt;

use async_trait::async_trait;
use kafka_contracts_serdes::{
    Result,
    rules::{DeadLetter, DeadLetterSink},
};
use rdkafka::{
    ClientConfig, ClientContext, client::DefaultClientContext, producer::FutureProducer,
};

use crate::{
    kafka_error,
    producer::{RETRY_TIMEOUT, enqueue, wire_record},
    with_producer_defaults,
};

/// The settings, under each of their names, that could delay, lose, repeat or reorder a letter.
const IGNORED_SETTINGS: [&str; 9] = [
    "enable.gapless.guarantee",
    "enable.idempotence",
    "max.in.flight",
    "max.in.flight.requests.per.connection",
    "message.send.max.retries",
    "queue.buffering.max.ms",
    "request.required.acks",
    "retries",
    "transactional.id",
];

/// Sends dead letters to Kafka, and waits until the broker has each.
pub struct KafkaSink<C: ClientContext + 'static = DefaultClientContext>(FutureProducer<C>);

impl KafkaSink {
    /// A sink with a producer of its own, made from the settings of any client of the cluster.
    ///
    /// Whatever they say, it is idempotent, waits for all replicas, does not linger, and is in no
    /// transaction. Unless they name a `partitioner`, it has that of
    /// [`producer_config`](crate::producer_config).
    pub fn new(config: &ClientConfig) -> Result<Self> {
        let mut config = config.clone();
        for ignored in IGNORED_SETTINGS {
            config.remove(ignored);
        }
        let client =
            with_producer_defaults(config).set("acks", "all").set("linger.ms", "0").create();
        client.map(Self).map_err(|cause| kafka_error("make the dead letters' producer", &cause))
    }
}

impl<C: ClientContext + 'static> KafkaSink<C> {
    /// A sink on your producer, which must not have `acks=0`. If it is in a transaction, its
    /// letters are committed or aborted with it.
    pub fn with_client(client: FutureProducer<C>) -> Self {
        Self(client)
    }
}

#[async_trait]
impl<C: ClientContext + 'static> DeadLetterSink for KafkaSink<C> {
    async fn send(&self, letter: DeadLetter) -> Result<()> {
        let (key, value) = (letter.key.as_deref(), letter.value.as_deref());
        let record = wire_record(&letter.topic, key, value, &letter.headers);
        enqueue(&self.0, record, RETRY_TIMEOUT).await?.await.map(drop)
    }
}

impl<C: ClientContext + 'static> Clone for KafkaSink<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: ClientContext + 'static> fmt::Debug for KafkaSink<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaSink").finish_non_exhaustive()
    }
}
