//! What an error says about the dead letter of its record.

use std::fmt;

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
    /// Nothing, since the record is too large for a letter. The headers say where it was consumed.
    Pointer,
}

impl DeadLetterPayload {
    /// The value of the [`DeadLetter::PAYLOAD`](crate::rules::DeadLetter::PAYLOAD) header.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Original => "original",
            Self::Json => "json",
            Self::Redacted => "redacted",
            Self::Encrypted => "encrypted",
            Self::Withheld => "withheld",
            Self::Pointer => "pointer",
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
            Self::Stored(DeadLetterPayload::Pointer) => {
                "a dead letter was stored that points to the record"
            }
            Self::Stored(_) => "a dead letter was stored",
            Self::NotStored => "no dead letter was stored",
        })
    }
}
