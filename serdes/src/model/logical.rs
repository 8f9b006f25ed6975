//! Avro's logical types.

/// An Avro logical type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are Avro's own names")]
pub enum Logical {
    Decimal { precision: u32, scale: u32 },
    Uuid,
    Date,
    Time(TimeUnit),
    Timestamp(TimeUnit),
    LocalTimestamp(TimeUnit),
}

/// What a time or timestamp counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants explain themselves")]
pub enum TimeUnit {
    Millis,
    Micros,
    Nanos,
}

impl TimeUnit {
    /// How many of it make a second.
    pub fn per_second(self) -> i64 {
        match self {
            Self::Millis => 1_000,
            Self::Micros => 1_000_000,
            Self::Nanos => 1_000_000_000,
        }
    }
}

/// The Avro type behind an integer, a text or bytes. Without it, a count of milliseconds that a rule
/// moves to a field of microseconds would become another instant, and likewise for a decimal's scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// Bytes, whose text in the JSON form must not be taken for a number.
    Bytes,
    /// The unscaled value of a decimal.
    Decimal {
        /// The digits after its point.
        scale: u32,
    },
    /// The count of a date, a time or a timestamp.
    Time(Logical),
}
