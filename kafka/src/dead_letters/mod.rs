//! Dead letters on their way to a topic, and back.

mod pointer;
mod replay;
mod sink;

use kafka_contracts_serdes::rules::DeadLetter;
use rdkafka::message::BorrowedMessage;

pub use self::{replay::Replay, sink::KafkaSink};
use crate::RawRecord;

/// The letter in a message of a dead-letter topic, ours or one of Confluent's clients'.
pub fn dead_letter(message: &BorrowedMessage<'_>) -> DeadLetter {
    RawRecord::of(message).into()
}

impl From<RawRecord> for DeadLetter {
    fn from(record: RawRecord) -> Self {
        let mut letter = Self::new(record.topic);
        (letter.key, letter.value, letter.headers) = (record.key, record.value, record.headers);
        letter
    }
}
