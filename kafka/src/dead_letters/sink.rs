//! The `DLQ` action's way to Kafka.

use std::{fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use kafka_contracts_serdes::{
    ErrorKind, Result,
    internal::{ErrorExt, support::runtime::spawn_blocking},
    rules::{DeadLetter, DeadLetterSink},
};
use rdkafka::{
    ClientConfig, ClientContext,
    client::DefaultClientContext,
    error::RDKafkaErrorCode as Code,
    producer::{FutureProducer, Producer},
};
use tokio::sync::RwLock;

use crate::{
    failure::code_of,
    kafka_error,
    producer::{RETRY_TIMEOUT, enqueue, wire_record},
    producer_config, with_defaults,
};

const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(60);

/// The settings, under each of their names, that could delay, lose, repeat or reorder a letter.
const IGNORED_SETTINGS: [&str; 10] = [
    "delivery.report.only.error",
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
pub struct KafkaSink<C: ClientContext + 'static = DefaultClientContext> {
    client: FutureProducer<C>,
    /// Locked for writing while the sink has a transaction of its own, which no other letter may join.
    own_transaction: Arc<RwLock<()>>,
}

impl KafkaSink {
    /// A sink with a producer of its own, made from the settings of any client of the cluster.
    ///
    /// Whatever they say, it is idempotent, waits for all replicas, does not linger, and is in no
    /// transaction. Unless they name a `partitioner`, it has that of
    /// [`producer_config`].
    pub fn new(config: &ClientConfig) -> Result<Self> {
        let mut config = config.clone();
        for ignored in IGNORED_SETTINGS {
            config.remove(ignored);
        }
        let client = with_defaults(config, &producer_config())
            .set("acks", "all")
            .set("linger.ms", "0")
            .create();
        client
            .map(Self::with_client)
            .map_err(|cause| kafka_error("make the dead letters' producer", &cause))
    }
}

impl<C: ClientContext + 'static> KafkaSink<C> {
    /// A sink on your producer, which must not have `acks=0`. If it is in a transaction, its
    /// letters are committed or aborted with it. Between two transactions, a letter gets its own.
    pub fn with_client(client: FutureProducer<C>) -> Self {
        Self { client, own_transaction: Arc::default() }
    }

    async fn produce(&self, letter: &DeadLetter) -> Result<()> {
        let (key, value) = (letter.key.as_deref(), letter.value.as_deref());
        let record = wire_record(&letter.topic, key, value, &letter.headers);
        let sent = async { enqueue(&self.client, record, RETRY_TIMEOUT).await?.await.map(drop) };
        sent.await.map_err(|error| match code_of(&error) {
            Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge) => {
                error.with_kind(ErrorKind::Limit)
            }
            _ => error,
        })
    }

    async fn produce_in_own_transaction(&self, letter: &DeadLetter) -> Result<()> {
        let _alone = self.own_transaction.write().await;
        let client = self.client.clone();
        // It fails if the program has just begun or is ending one, and the next try joins or follows that.
        let begin = move || {
            client
                .begin_transaction()
                .map_err(|cause| kafka_error("begin a transaction", &cause).retriable())
        };
        spawn_blocking(begin).await?;
        let (sent, client) = (self.produce(letter).await, self.client.clone());
        spawn_blocking(move || {
            let commit = |()| {
                client
                    .commit_transaction(TRANSACTION_TIMEOUT)
                    .map_err(|cause| kafka_error("commit the letter", &cause))
            };
            // The first error is the one to report, and the program's next call shows a failed abort.
            sent.and_then(commit)
                .inspect_err(|_| drop(client.abort_transaction(TRANSACTION_TIMEOUT)))
        })
        .await
    }
}

#[async_trait]
impl<C: ClientContext + 'static> DeadLetterSink for KafkaSink<C> {
    async fn send(&self, letter: DeadLetter) -> Result<()> {
        let shared = self.own_transaction.read().await;
        let sent = self.produce(&letter).await;
        drop(shared);
        match sent {
            // A transactional producer gives this outside a transaction.
            Err(error) if code_of(&error) == Some(Code::State) => {
                self.produce_in_own_transaction(&letter).await
            }
            sent => sent,
        }
    }
}

impl<C: ClientContext + 'static> Clone for KafkaSink<C> {
    fn clone(&self) -> Self {
        Self { client: self.client.clone(), own_transaction: Arc::clone(&self.own_transaction) }
    }
}

impl<C: ClientContext + 'static> fmt::Debug for KafkaSink<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaSink").finish_non_exhaustive()
    }
}
