//! From the client's queue to the broker's answer.

use std::{
    collections::VecDeque,
    fmt,
    mem::take,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker, ready},
    time::{Duration, Instant},
};

use kafka_contracts_serdes::{
    Error, Header, Result,
    internal::{ErrorExt, support::runtime::block_on},
};
use rdkafka::{
    ClientContext,
    error::{KafkaError, RDKafkaErrorCode},
    message::{self, OwnedHeaders},
    producer::{DeliveryFuture, FutureProducer, FutureRecord},
};

use crate::{kafka_error, waiting::sleep};

/// A queued record. Await it to learn whether the broker took it. If you drop it, the record still
/// goes, and a failure is reported by [`Producer::flush`](super::Producer::flush).
#[must_use = "await the delivery, or drop it and flush the producer"]
pub struct Delivery {
    /// `None` once it has given the answer.
    answer: Option<DeliveryFuture>,
    unawaited: Option<Arc<Unawaited>>,
}

/// The deliveries of one producer that were dropped before they were awaited.
#[derive(Default)]
pub(super) struct Unawaited(Mutex<Backlog>);

#[derive(Default)]
struct Backlog {
    pending: VecDeque<DeliveryFuture>,
    failures: u64,
    first_failure: Option<Error>,
}

impl Unawaited {
    /// Reports the failures since the last call. The client must have been flushed.
    pub fn report(&self) -> Result<()> {
        let mut backlog = self.backlog();
        backlog.collect();
        let (failures, first) = (take(&mut backlog.failures), backlog.first_failure.take());
        first.map_or(Ok(()), |first| {
            Err(first.context(format_args!("{failures} of the queued records failed")))
        })
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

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

    pub(super) fn reporting_to(mut self, unawaited: &Arc<Unawaited>) -> Self {
        self.unawaited = Some(Arc::clone(unawaited));
        self
    }
}

impl Future for Delivery {
    type Output = Result<Receipt>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(answer) = &mut self.answer else { return Poll::Pending };
        let receipt = ready!(poll_answer(answer, context));
        self.answer = None;
        Poll::Ready(receipt)
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        if let (Some(answer), Some(unawaited)) = (self.answer.take(), &self.unawaited) {
            let mut backlog = unawaited.backlog();
            backlog.pending.push_back(answer);
            backlog.collect();
        }
    }
}

impl Backlog {
    /// Takes the answers that are in, oldest first, so that the backlog stays as short as the queue.
    fn collect(&mut self) {
        let mut context = Context::from_waker(Waker::noop());
        while let Some(oldest) = self.pending.front_mut()
            && let Poll::Ready(receipt) = poll_answer(oldest, &mut context)
        {
            self.pending.pop_front();
            if let Err(error) = receipt {
                self.failures += 1;
                self.first_failure.get_or_insert(error);
            }
        }
    }
}

fn poll_answer(answer: &mut DeliveryFuture, context: &mut Context<'_>) -> Poll<Result<Receipt>> {
    Poll::Ready(match ready!(Pin::new(answer).poll(context)) {
        Ok(Ok(stored)) => Ok(Receipt { partition: stored.partition, offset: stored.offset }),
        Ok(Err((cause, record))) => Err(not_sent(message::Message::topic(&record), &cause)),
        Err(_) => Err(kafka_error("send the record", &KafkaError::Canceled)),
    })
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
            Ok(answer) => return Ok(Delivery { answer: Some(answer), unawaited: None }),
            Err(refusal) => refusal,
        };
        let is_full = cause.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull);
        if !is_full || full_since.get_or_insert_with(Instant::now).elapsed() >= timeout {
            return Err(not_sent(record.topic, &cause));
        }
        sleep(PAUSE).await?;
    }
}

fn not_sent(topic: &str, cause: &KafkaError) -> Error {
    kafka_error(&format!("send to `{}`", topic.escape_debug()), cause)
}
