//! rdkafka's errors as ours.

use kafka_contracts_serdes::{Error, ErrorKind};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// The error `cannot <action>: <cause>`.
pub fn kafka_error(action: &str, cause: &KafkaError) -> Error {
    let (kind, text) = match (cause, cause.rdkafka_error_code()) {
        // rdkafka's text quotes the value, which may be a password.
        (KafkaError::ClientConfig(_, _, key, _), _) => {
            (ErrorKind::Config, format!("librdkafka does not take this `{key}`"))
        }
        (KafkaError::ClientCreation(reason), _) => (ErrorKind::Config, reason.clone()),
        (_, Some(code)) => (ErrorKind::Kafka, code.to_string()),
        (_, None) => (ErrorKind::Kafka, cause.to_string()),
    };
    let error = Error::new(kind, format!("cannot {action}: {text}"));
    let error = if kind == ErrorKind::Kafka { error.with_source(cause.clone()) } else { error };
    if is_passing(cause) { error.retriable() } else { error }
}

/// Whether the cause is an outage, a move or a rebalance, which ends by itself.
pub fn is_passing(cause: &KafkaError) -> bool {
    let is_fatal = matches!(cause, KafkaError::MessageConsumptionFatal(_));
    !is_fatal && cause.rdkafka_error_code().is_some_and(|code| PASSING.contains(&code))
}

const PASSING: &[Code] = &[
    Code::AllBrokersDown,
    Code::AssignmentLost,
    Code::BrokerNotAvailable,
    Code::BrokerTransportFailure,
    Code::CoordinatorLoadInProgress,
    Code::CoordinatorNotAvailable,
    Code::FencedLeaderEpoch,
    Code::IllegalGeneration,
    Code::KafkaStorageError,
    Code::LeaderNotAvailable,
    Code::MessageTimedOut,
    Code::NetworkException,
    Code::NotCoordinator,
    Code::NotEnoughReplicas,
    Code::NotEnoughReplicasAfterAppend,
    Code::NotLeaderForPartition,
    Code::OperationTimedOut,
    Code::PollExceeded,
    Code::QueueFull,
    Code::RebalanceInProgress,
    Code::ReplicaNotAvailable,
    Code::RequestTimedOut,
    Code::Resolve,
    Code::TimedOutQueue,
    Code::UnknownLeaderEpoch,
    Code::UnknownMemberId,
    Code::WaitingForCoordinator,
];
