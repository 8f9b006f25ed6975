//! Records that a rule refused, on their way to a dead-letter topic.

use std::fmt;

use async_trait::async_trait;

use crate::{Direction, Error, Header, Result, Subject};

/// Where the `DLQ` action sends dead letters. Implement it with [`macro@async_trait`].
#[async_trait]
pub trait DeadLetterSink: Send + Sync + 'static {
    /// Returns once the letter is stored for good. It runs on the library's own Tokio runtime.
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

    /// A letter for `topic` with no key, value or headers yet.
    pub fn new(topic: impl Into<String>) -> Self {
        Self { topic: topic.into(), key: None, value: None, headers: Vec::new() }
    }

    /// Adds the `__rule.*` headers, in place of any that an earlier failure left.
    #[doc(hidden)]
    pub fn explain(
        &mut self,
        error: &Error,
        direction: Direction,
        subject: Option<&Subject>,
        source_topic: &str,
        payload: DeadLetterPayload,
    ) {
        let cause = [
            (Self::RULE, error.rule()),
            (Self::MODE, Some(direction.as_str())),
            (Self::SUBJECT, subject.map(Subject::as_str)),
            (Self::TOPIC, Some(source_topic)),
            (Self::EXCEPTION, Some(error.message())),
            (Self::PAYLOAD, Some(payload.as_str())),
        ];
        self.headers.retain(|header| cause.iter().all(|(name, _)| *name != header.name()));
        let known = cause.into_iter().filter_map(|(name, text)| Some(Header::new(name, text?)));
        self.headers.extend(known);
    }

    /// The text of the last header called `name`.
    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(Header::last(&self.headers, name)?).ok()
    }
}

impl fmt::Debug for DeadLetter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("DeadLetter").field("topic", &self.topic).field("headers", &self.headers))
            .finish_non_exhaustive()
    }
}

/// What a dead letter holds of the record that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeadLetterPayload {
    /// The bytes as they were consumed, framing included.
    Original,
    /// The whole record in its JSON form; the contract encrypts nothing in it.
    Json,
    /// The JSON form, with what the contract encrypts replaced by `<REDACTED>` or null.
    Redacted,
    /// A framed record on which only the encryption rules ran.
    Encrypted,
    /// Nothing, since the record could not be made safe.
    Withheld,
}

impl DeadLetterPayload {
    /// The value of the [`DeadLetter::PAYLOAD`] header.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Original => "original",
            Self::Json => "json",
            Self::Redacted => "redacted",
            Self::Encrypted => "encrypted",
            Self::Withheld => "withheld",
        }
    }
}

/// What became of a dead letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeadLetterStatus {
    /// The sink stored it.
    Stored(DeadLetterPayload),
    /// It is nowhere: there is no sink or no `dlq.topic`, or the sink failed.
    NotStored,
}

impl fmt::Display for DeadLetterStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stored(DeadLetterPayload::Withheld) => {
                "a dead letter was stored, with the payload withheld"
            }
            Self::Stored(_) => "a dead letter was stored",
            Self::NotStored => "no dead letter was stored",
        })
    }
}
