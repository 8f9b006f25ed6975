//! A record as Kafka holds it.

use kafka_contracts_serdes::{Header, Incoming, RecordPart, internal::IncomingExt};
use rdkafka::{Message, message::BorrowedMessage};

/// A copy of a consumed record, with no contract applied.
#[allow(missing_docs, reason = "the fields are Kafka's")]
pub struct RawRecord {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

impl RawRecord {
    /// Copies `message` out of librdkafka's buffers.
    pub fn of(message: &BorrowedMessage<'_>) -> Self {
        Self {
            topic: message.topic().to_owned(),
            partition: message.partition(),
            offset: message.offset(),
            timestamp: message.timestamp().to_millis(),
            key: message.key().map(<[u8]>::to_vec),
            value: message.payload().map(<[u8]>::to_vec),
            headers: crate::headers::of(message),
        }
    }

    /// The length of its value.
    pub fn size(&self) -> usize {
        self.value.as_ref().map_or(0, Vec::len)
    }

    /// One half of the record, as a deserializer takes it.
    pub fn half(&self, part: RecordPart) -> Incoming<'_> {
        let (half, other) = match part {
            RecordPart::Key => (&self.key, &self.value),
            _ => (&self.value, &self.key),
        };
        Incoming::new(half.as_deref())
            .with_counterpart(other.as_deref())
            .with_headers(&self.headers)
            .with_position(self.partition, self.offset)
    }
}
