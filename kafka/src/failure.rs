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
        (_, Some(code @ (Code::MessageSizeTooLarge | Code::MessageBatchTooLarge))) => (
            ErrorKind::Kafka,
            format!("{code}; see `message.max.bytes`, and the topic's `max.message.bytes`"),
        ),
        (_, Some(code)) => (ErrorKind::Kafka, code.to_string()),
        (_, None) => (ErrorKind::Kafka, cause.to_string()),
    };
    let error = Error::new(kind, format!("cannot {action}: {text}"));
    let error = if kind == ErrorKind::Kafka { error.with_source(cause.clone()) } else { error };
    if is_passing(cause) { error.retriable() } else { error }
}

/// The code of the rdkafka error that caused `error`.
pub(crate) fn code_of(error: &Error) -> Option<Code> {
    std::error::Error::source(error)?.downcast_ref::<KafkaError>()?.rdkafka_error_code()
}

/// Whether the brokers have refused access to a consumer's group. librdkafka asks for the group's
/// coordinator even if it will never join or commit.
pub fn is_about_the_group(error: &Error) -> bool {
    code_of(error) == Some(Code::GroupAuthorizationFailed)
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
    Code::ConcurrentTransactions,
    Code::CoordinatorLoadInProgress,
    Code::CoordinatorNotAvailable,
    Code::FencedLeaderEpoch,
    Code::FencedMemberEpoch,
    Code::IllegalGeneration,
    Code::KafkaStorageError,
    Code::LeaderNotAvailable,
    Code::MessageTimedOut,
    Code::NetworkException,
    Code::NotCoordinator,
    Code::NotEnoughReplicas,
    Code::NotEnoughReplicasAfterAppend,
    Code::NotLeaderForPartition,
    Code::OffsetNotAvailable,
    Code::OperationTimedOut,
    Code::PollExceeded,
    Code::QueueFull,
    Code::RebalanceInProgress,
    Code::ReplicaNotAvailable,
    Code::RequestTimedOut,
    Code::Resolve,
    Code::StaleMemberEpoch,
    Code::TimedOutQueue,
    Code::UnknownLeaderEpoch,
    Code::UnknownMemberId,
    Code::UnstableOffsetCommit,
    Code::WaitingForCoordinator,
];
