//! What becomes of a value whose logical type differs between its writer and its reader.

use crate::{
    Logical, Result, TimeUnit,
    error::unfit,
    formats::{findings::Verdict, varint::utf8},
    record::{Slot, Tape, logical},
    shape::{Kind, Node},
};

/// How the reader takes the digits or bytes that the writer wrote.
pub(super) enum Meaning {
    Same,
    /// With the reason to warn of it.
    Converted(Conversion, String),
    Different(Verdict, String),
}

/// An exact change from one logical type to another.
#[derive(Clone, Copy)]
pub(super) enum Conversion {
    /// A date becomes the midnight that begins it.
    DateToTimestamp(TimeUnit),
    DecimalToText {
        scale: u32,
    },
    TextToDecimal {
        precision: u32,
        scale: u32,
    },
}

impl Meaning {
    /// For two types that the specification lets one read as the other.
    pub fn of(written: &Node, wanted: &Node) -> Self {
        use Logical::{Date, Decimal, LocalTimestamp, Time, Timestamp};
        let misread = || {
            let (from, to) = (label(written), label(wanted));
            format!("other clients take the writer's `{from}` for `{to}` without converting it")
        };
        let is_text = |node: &Node| matches!((&node.kind, node.logical), (Kind::String, None));
        let rescaled = || {
            let reason = "the reader's scale or unit differs from the writer's";
            Self::Different(Verdict::Incompatible, reason.into())
        };
        let conversion = match (written.logical, wanted.logical) {
            (from, to) if from == to => return Self::Same,
            (Some(Decimal { scale, .. }), Some(Decimal { scale: wanted, .. })) => {
                return if scale == wanted { Self::Same } else { rescaled() };
            }
            (
                Some(Time(unit) | Timestamp(unit) | LocalTimestamp(unit)),
                Some(Time(wanted) | Timestamp(wanted) | LocalTimestamp(wanted)),
            ) if unit != wanted => return rescaled(),
            (Some(Date), Some(Timestamp(unit) | LocalTimestamp(unit))) => {
                Conversion::DateToTimestamp(unit)
            }
            (Some(Decimal { scale, .. }), _) if is_text(wanted) => {
                Conversion::DecimalToText { scale }
            }
            (_, Some(Decimal { precision, scale })) if is_text(written) => {
                Conversion::TextToDecimal { precision, scale }
            }
            (Some(Decimal { .. }), _) | (_, Some(Decimal { .. })) | (Some(_), Some(_)) => {
                let (from, to) = (label(written), label(wanted));
                let reason = format!("the writer's `{from}` cannot be read as `{to}`");
                return Self::Different(Verdict::Tolerated, reason);
            }
            // A number or a text stays what it is when it gains or loses an annotation.
            _ => return Self::Same,
        };
        Self::Converted(conversion, misread())
    }
}

impl Conversion {
    pub fn of_days<'a>(days: i32, unit: TimeUnit) -> Result<Slot<'a>> {
        let count = logical::count(i64::from(days) * 86_400, 0, unit);
        count.map(Slot::Int).ok_or_else(|| unfit("the date is out of the timestamp's range"))
    }

    pub fn of_bytes<'a>(self, tape: &mut Tape<'a>, bytes: &[u8]) -> Result<Slot<'a>> {
        match self {
            Self::DecimalToText { scale } => {
                tape.add_text(&logical::decimal_text(bytes, scale)?).map(Slot::Text)
            }
            Self::TextToDecimal { precision, scale } => {
                let mut unscaled = Vec::new();
                logical::decimal_bytes(utf8(bytes)?, (precision, scale), None, &mut unscaled)?;
                tape.add_blob(&unscaled).map(Slot::Blob)
            }
            Self::DateToTimestamp(_) => Err(unfit("bytes are no date")),
        }
    }
}

fn label(node: &Node) -> &str {
    match node.logical {
        None => node.kind.label(),
        Some(Logical::Decimal { .. }) => "decimal",
        Some(Logical::Uuid) => "uuid",
        Some(Logical::Date) => "date",
        Some(Logical::Time(_)) => "time",
        Some(Logical::Timestamp(_)) => "timestamp",
        Some(Logical::LocalTimestamp(_)) => "local-timestamp",
    }
}
