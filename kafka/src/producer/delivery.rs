//! From the client's queue to the broker's answer.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use kafka_contracts_serdes::{Header, Result, internal::support::runtime::block_on};
use rdkafka::{
    ClientContext,
    error::{KafkaError, RDKafkaErrorCode},
    message::{self, OwnedHeaders},
    producer::{DeliveryFuture, FutureProducer, FutureRecord},
};

use crate::{kafka_error, waiting::sleep};

/// A queued record. Await it to learn whether the broker took it; dropping it does not stop it.
#[must_use = "only the delivery tells whether the broker took the record"]
pub struct Delivery(DeliveryFuture);

/// Where the broker put a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    partition: i32,
    offset: i64,
}

impl Delivery {
    /// Waits on this thread.
    pub fn wait(self) -> Result<Receipt> {
        block_on(self)
    }
}

impl Future for Delivery {
    type Output = Result<Receipt>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Poll::Ready(match ready!(Pin::new(&mut self.0).poll(context)) {
            Ok(Ok(stored)) => Ok(Receipt { partition: stored.partition, offset: stored.offset }),
            Ok(Err((cause, record))) => Err(not_sent(message::Message::topic(&record), &cause)),
            Err(_) => Err(kafka_error("send the record", &KafkaError::Canceled)),
        })
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").finish_non_exhaustive()
    }
}

impl Receipt {
    /// The partition.
    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// The offset. It is negative with `acks=0`.
    pub fn offset(&self) -> i64 {
        self.offset
    }
}

pub(crate) fn wire_record<'a>(
    topic: &'a str,
    key: Option<&'a [u8]>,
    payload: Option<&'a [u8]>,
    headers: &[Header],
) -> FutureRecord<'a, [u8], [u8]> {
    let add = |all: OwnedHeaders, header: &Header| {
        all.insert(message::Header { key: header.name(), value: header.value() })
    };
    let headers = (!headers.is_empty())
        .then(|| headers.iter().fold(OwnedHeaders::new_with_capacity(headers.len()), add));
    FutureRecord { topic, key, payload, headers, partition: None, timestamp: None }
}

/// Puts `record` in the client's queue, waiting up to `timeout` for room.
pub(crate) async fn enqueue<C: ClientContext + 'static>(
    client: &FutureProducer<C>,
    mut record: FutureRecord<'_, [u8], [u8]>,
    timeout: Duration,
) -> Result<Delivery> {
    const PAUSE: Duration = Duration::from_millis(5);
    // rdkafka panics on this one.
    if record.topic.contains('\0') {
        let cause = KafkaError::MessageProduction(RDKafkaErrorCode::InvalidTopic);
        return Err(not_sent(record.topic, &cause));
    }
    let mut full_since = None;
    loop {
        let cause;
        (cause, record) = match client.send_result(record) {
            Ok(delivery) => return Ok(Delivery(delivery)),
            Err(refusal) => refusal,
        };
        let is_full = cause.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull);
        if !is_full || full_since.get_or_insert_with(Instant::now).elapsed() >= timeout {
            return Err(not_sent(record.topic, &cause));
        }
        sleep(PAUSE).await?;
    }
}

fn not_sent(topic: &str, cause: &KafkaError) -> kafka_contracts_serdes::Error {
    kafka_error(&format!("send to `{}`", topic.escape_debug()), cause)
}
