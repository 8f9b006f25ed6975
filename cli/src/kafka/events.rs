//! What librdkafka tells a client on the side.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kafka_contracts::{Error, ErrorKind};
use rdkafka::{
    ClientContext,
    consumer::{BaseConsumer, ConsumerContext, Rebalance},
    error::{KafkaError, RDKafkaErrorCode},
};

#[derive(Clone, Default)]
pub struct Events(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    complaint: Option<String>,
    rebalances: u64,
    is_revoked: bool,
}

impl Events {
    /// The error for brokers that do not answer, if librdkafka has said why.
    pub fn unreachable(&self) -> Option<Error> {
        let message = format!("cannot reach the brokers: {}", self.seen().complaint.as_ref()?);
        Some(Error::new(ErrorKind::Kafka, message).retriable())
    }

    /// How many rebalances there were, and whether the last took partitions away.
    pub fn rebalances(&self) -> (u64, bool) {
        let seen = self.seen();
        (seen.rebalances, seen.is_revoked)
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Events {
    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::{AllBrokersDown, PartitionEOF};
        if !matches!(error.rdkafka_error_code(), Some(AllBrokersDown | PartitionEOF)) {
            self.seen().complaint = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Events {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let mut seen = self.seen();
        seen.rebalances += 1;
        seen.is_revoked = !matches!(rebalance, Rebalance::Assign(_));
    }
}
