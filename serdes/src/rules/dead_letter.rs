//! Records that a rule refused, on their way to a dead-letter topic.

use std::{fmt, sync::Arc};

use async_trait::async_trait;

use crate::{
    Direction, Error, ErrorKind, Header, RecordPart, Result, Subject,
    config::Application,
    error::{DeadLetterPayload, DeadLetterStatus},
    support::runtime,
};

/// Where the `DLQ` action sends dead letters. Implement it with [`macro@async_trait`].
#[async_trait]
pub trait DeadLetterSink: Send + Sync + 'static {
    /// Returns once the letter is stored for good. It runs on the library's own Tokio runtime.
    ///
    /// Refuse a letter that is too large with [`ErrorKind::Limit`]. A
    /// [pointer](DeadLetterPayload::Pointer) then follows, if the record's position is known.
    async fn send(&self, letter: DeadLetter) -> Result<()>;
}

/// A Kafka record for a dead-letter topic. `Debug` shows neither key nor value.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The dead-letter topic.
    pub topic: String,
    /// The record's key.
    pub key: Option<Vec<u8>>,
    /// The record's value.
    pub value: Option<Vec<u8>>,
    /// The failed record's own headers, then the `__rule.*` ones.
    pub headers: Vec<Header>,
}

/// What a letter says of the place of its record.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The topic that the record was for or from.
    pub topic: &'a str,
    /// The half that failed.
    pub part: RecordPart,
    /// The partition that it came from, or that its producer named.
    pub partition: Option<i32>,
    /// The offset, if it was consumed.
    pub offset: Option<i64>,
}

impl DeadLetter {
    /// The header with the name of the rule that failed.
    pub const RULE: &str = "__rule.name";
    /// The header with the [`Direction`] of the failure.
    pub const MODE: &str = "__rule.mode";
    /// The header with the subject.
    pub const SUBJECT: &str = "__rule.subject";
    /// The header with the topic that the record was for or from.
    pub const TOPIC: &str = "__rule.topic";
    /// The header with the error's text.
    pub const EXCEPTION: &str = "__rule.exception";
    /// The header with the [`DeadLetterPayload`]. Confluent's clients do not write it.
    pub const PAYLOAD: &str = "__rule.payload";
    /// The header that is `key` if the record's key failed. Confluent's clients do not write it.
    pub const PART: &str = "__rule.part";
    /// The header with the Protobuf message that was being written. Confluent's clients do not
    /// write it.
    pub const RECORD: &str = "__rule.record";

    /// The header with the partition that the record came from, or that its producer named.
    /// Confluent's clients do not write it.
    pub const PARTITION: &str = "__rule.partition";
    /// The header with the offset of a consumed record. Confluent's clients do not write it.
    pub const OFFSET: &str = "__rule.offset";
    /// The header of a pointer with the length of its record's value, by which the record is recognised.
    pub const SIZE: &str = "__rule.size";

    /// The header with the field at which the rule failed, as in `items[].sku`. Confluent's clients
    /// do not write it, nor the three below.
    pub const FIELD: &str = "__rule.field";
    /// The header with the contract's owner.
    pub const OWNER: &str = "__rule.owner";
    /// The header with the `application.name` of the client in which the record failed.
    pub const APPLICATION: &str = "__rule.application.name";
    /// The header with that client's `application.version`.
    pub const APPLICATION_VERSION: &str = "__rule.application.version";

    /// A letter for `topic` with no key, value or headers yet.
    pub fn new(topic: impl Into<String>) -> Self {
        Self { topic: topic.into(), key: None, value: None, headers: Vec::new() }
    }

    /// Adds the `__rule.*` headers, in place of any that an earlier failure left.
    pub(crate) fn explain(
        &mut self,
        error: &Error,
        direction: Direction,
        subject: Option<&Subject>,
        (Origin { topic, part, partition, offset }, application): (Origin<'_>, &Application),
        payload: DeadLetterPayload,
    ) {
        let numbers = [partition.map(i64::from), offset].map(|it| it.map(|it| it.to_string()));
        let field = error.field();
        let cause = [
            (Self::RULE, error.rule()),
            (Self::MODE, Some(direction.as_str())),
            (Self::SUBJECT, subject.map(Subject::as_str)),
            (Self::TOPIC, Some(topic)),
            (Self::EXCEPTION, Some(error.message())),
            (Self::PAYLOAD, Some(payload.as_str())),
            (Self::PART, (part == RecordPart::Key).then_some(part.as_str())),
            (Self::PARTITION, numbers[0].as_deref()),
            (Self::OFFSET, numbers[1].as_deref()),
            (Self::FIELD, field.as_deref()),
            (Self::OWNER, error.owner()),
            (Self::APPLICATION, application.name.as_deref()),
            (Self::APPLICATION_VERSION, application.version.as_deref()),
        ];
        self.headers.retain(|header| !Self::explains(header));
        let known = cause.into_iter().filter_map(|(name, text)| Some(Header::new(name, text?)));
        self.headers.extend(known);
    }

    /// Sends the letter, or a pointer if the sink finds it too large, and tells which it stored.
    /// `size` is the length of the consumed record's value.
    pub(crate) async fn store(
        self,
        sink: Arc<dyn DeadLetterSink>,
        size: usize,
    ) -> Result<DeadLetterPayload> {
        let (payload, pointer) = (self.payload(), self.pointer(size));
        runtime::spawn(async move {
            match (sink.send(self).await, pointer) {
                (Err(error), Some(pointer)) if error.kind() == ErrorKind::Limit => {
                    sink.send(pointer).await.map(|()| DeadLetterPayload::Pointer)
                }
                (sent, _) => sent.map(|()| payload.unwrap_or(DeadLetterPayload::Withheld)),
            }
        })
        .await
    }

    fn pointer(&self, size: usize) -> Option<Self> {
        // A short key stays, as it decides the letter's partition and a compacted topic needs it.
        const LONGEST_KEY: usize = 1024;
        self.header(Self::OFFSET)?;
        let keeps = |header: &&Header| Self::explains(header) && header.name() != Self::PAYLOAD;
        let mut headers: Vec<_> = self.headers.iter().filter(keeps).cloned().collect();
        headers.push(Header::new(Self::PAYLOAD, DeadLetterPayload::Pointer.as_str()));
        headers.push(Header::new(Self::SIZE, size.to_string()));
        let key = self.key.as_ref().filter(|key| key.len() <= LONGEST_KEY).cloned();
        Some(Self { topic: self.topic.clone(), key, value: None, headers })
    }

    /// Whether `header` is a `__rule.*` one, rather than the record's own.
    pub(crate) fn explains(header: &Header) -> bool {
        header.name().starts_with("__rule.")
    }

    /// The text of the last header called `name`.
    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(Header::last(&self.headers, name)?).ok()
    }

    /// What the record was going through when it failed. `None` if this is no dead letter.
    pub fn direction(&self) -> Option<Direction> {
        let all = [Direction::Write, Direction::Read, Direction::Upgrade, Direction::Downgrade];
        all.into_iter().find(|it| Some(it.as_str()) == self.header(Self::MODE))
    }

    /// The half of the record that failed.
    pub fn part(&self) -> RecordPart {
        let is_key = match self.header(Self::PAYLOAD) {
            Some(_) => self.header(Self::PART) == Some(RecordPart::Key.as_str()),
            // Confluent's clients send a failed key alone, and no rule fails on a tombstone.
            None => self.value.is_none() && self.key.is_some(),
        };
        if is_key { RecordPart::Key } else { RecordPart::Value }
    }

    /// The bytes of the half that failed.
    pub fn content(&self) -> Option<&[u8]> {
        if self.part() == RecordPart::Key { &self.key } else { &self.value }.as_deref()
    }

    /// What the [content](Self::content) is. Confluent's clients do not say, so theirs is judged
    /// by the direction and the text. `None` if this is no dead letter, or of an unknown kind.
    pub fn payload(&self) -> Option<DeadLetterPayload> {
        use DeadLetterPayload::{Encrypted, Json, Original, Pointer, Redacted, Withheld};
        if let Some(name) = self.header(Self::PAYLOAD) {
            let all = [Original, Json, Redacted, Encrypted, Withheld, Pointer];
            return all.into_iter().find(|it| it.as_str() == name);
        }
        let text = String::from_utf8_lossy(self.content().unwrap_or_default());
        // The second is the first in base64, as Protobuf's JSON has bytes.
        let is_redacted = ["<REDACTED>", "PFJFREFDVEVEPg"].iter().any(|mark| text.contains(mark));
        Some(match self.direction()? {
            Direction::Read => Original,
            _ if is_redacted => Redacted,
            _ => Json,
        })
    }
}

impl fmt::Debug for DeadLetter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("DeadLetter").field("topic", &self.topic).field("headers", &self.headers))
            .finish_non_exhaustive()
    }
}

impl DeadLetterStatus {
    /// Counts a letter, and notes in the record's `error` what became of it.
    pub(crate) fn settle(
        error: Error,
        (subject, application): (&str, &Application),
        sent: Result<DeadLetterPayload>,
    ) -> Error {
        let (version, application) = (application.version.as_deref(), application.name.as_deref());
        metrics::counter!(
            "kafka_contracts_dead_letters_total",
            "subject" => subject.to_owned(),
            "rule" => error.rule().unwrap_or_default().to_owned(),
            "outcome" => sent.as_ref().map_or("not_stored", |payload| payload.as_str()),
        )
        .increment(1);
        match sent {
            Ok(payload) => {
                let kind = payload.as_str();
                tracing::info!(subject, application, version, %error, payload = kind, "a dead letter was stored");
                error.with_dead_letter(Self::Stored(payload))
            }
            Err(cause) => {
                tracing::error!(subject, application, version, %error, %cause, "a dead letter was not stored");
                let error = error.remark(&cause.to_string()).with_dead_letter(Self::NotStored);
                if cause.is_retriable() { error.retriable() } else { error }
            }
        }
    }
}
