//! What librdkafka tells a client on the side.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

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
    /// When the group last gave partitions, or none. It is unset while a rebalance is under way.
    assigned_at: Option<Instant>,
    /// The partitions given since the last look. A cooperative rebalance names only the new ones.
    newly_assigned: Option<Vec<i32>>,
}

impl Events {
    /// The error for brokers that do not answer, if librdkafka has said why.
    pub fn unreachable(&self) -> Option<Error> {
        let message = format!("cannot reach the brokers: {}", self.seen().complaint.as_ref()?);
        Some(Error::new(ErrorKind::Kafka, message).retriable())
    }

    /// When the last rebalance ended, unless another has begun.
    pub fn assigned_at(&self) -> Option<Instant> {
        self.seen().assigned_at
    }

    /// If there was a rebalance since the last call, the partitions that are read anew.
    pub fn take_assigned(&self) -> Option<Vec<i32>> {
        self.seen().newly_assigned.take()
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Events {
    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::{AllBrokersDown, GroupAuthorizationFailed, PartitionEOF};
        if !matches!(
            error.rdkafka_error_code(),
            Some(AllBrokersDown | GroupAuthorizationFailed | PartitionEOF)
        ) {
            self.seen().complaint = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for Events {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let mut seen = self.seen();
        seen.assigned_at = matches!(rebalance, Rebalance::Assign(_)).then(Instant::now);
        let newly_assigned = seen.newly_assigned.get_or_insert_default();
        if let Rebalance::Assign(partitions) = rebalance {
            newly_assigned.extend(partitions.elements().iter().map(|it| it.partition()));
        }
    }
}
