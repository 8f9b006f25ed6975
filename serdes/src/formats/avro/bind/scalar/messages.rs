//! Builds the Protobuf messages that rules treat as one value: decimals, timestamps and durations.

use std::str::FromStr;

use bigdecimal::{BigDecimal, ToPrimitive};
use chrono::{DateTime, FixedOffset};

use super::Binder;
use crate::{
    Result,
    formats::{avro::logical, unfit},
    record::{Cell, Slot},
    schema::Record,
};

pub(crate) const DECIMAL_MESSAGE: &str = "confluent.type.Decimal";
const NANOS_PER_SECOND: i64 = 1_000_000_000;

impl<'a> Binder<'_, 'a> {
    /// The message that a number or a text stands for, if `record` is such a type.
    pub(super) fn message(&mut self, slot: Slot<'a>, record: &Record) -> Result<Option<Slot<'a>>> {
        let time =
            |(seconds, nanos)| vec![("seconds", Slot::Int(seconds)), ("nanos", Slot::Int(nanos))];
        let parts = match record.name.full.as_str() {
            DECIMAL_MESSAGE => self.decimal(slot)?,
            "google.protobuf.Timestamp" => self.tape.str(&slot).and_then(timestamp).map(time),
            "google.protobuf.Duration" => self.tape.str(&slot).and_then(duration).map(time),
            _ => None,
        };
        let Some(parts) = parts else { return Ok(None) };
        // The last cell is for unknown fields.
        let span = self.tape.reserve(record.fields.len() + 1)?;
        for (at, field) in span.range().zip(&record.fields) {
            self.tape.cells[at] = Cell::new(Slot::Absent, field.node);
        }
        for (name, part) in parts.into_iter().filter(|(_, part)| !matches!(part, Slot::Int(0))) {
            let Some(position) = record.position(name) else { return Ok(None) };
            let node = record.fields[position].node;
            if self.shape.record(node).is_some() {
                return Ok(None);
            }
            self.tape.cells[span.start as usize + position] =
                self.value(Cell::untyped(part), node, 0)?;
        }
        Ok(Some(Slot::Record(span)))
    }

    /// It keeps the scale that the number is written with.
    fn decimal(&mut self, slot: Slot<'a>) -> Result<Option<Vec<(&'static str, Slot<'a>)>>> {
        let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
        let Some(digits) = super::digits(self.tape, &slot, &mut integer, &mut float) else {
            return Ok(None);
        };
        let number = logical::parse_decimal(digits).and_then(|_| BigDecimal::from_str(digits).ok());
        let number = number.ok_or_else(|| unfit("expected a decimal number"))?;
        let number = number.with_scale(number.fractional_digit_count().max(0));
        let precision = Slot::Int(number.digits() as i64);
        let (unscaled, scale) = number.into_bigint_and_scale();
        let value = Slot::Blob(self.tape.add_blob(&unscaled.to_signed_bytes_be())?);
        Ok(Some(vec![("value", value), ("precision", precision), ("scale", Slot::Int(scale))]))
    }
}

fn timestamp(text: &str) -> Option<(i64, i64)> {
    let instant = DateTime::<FixedOffset>::parse_from_rfc3339(text).ok()?;
    let nanos = i64::from(instant.timestamp_subsec_nanos());
    (nanos < NANOS_PER_SECOND).then_some((instant.timestamp(), nanos))
}

/// Seconds and nanoseconds, which have the same sign.
fn duration(text: &str) -> Option<(i64, i64)> {
    let nanos = logical::parse_decimal(text.strip_suffix('s')?)? * NANOS_PER_SECOND;
    let (nanos, second) =
        (nanos.is_integer().then(|| nanos.to_i128())??, i128::from(NANOS_PER_SECOND));
    Some(((nanos / second).try_into().ok()?, (nanos % second) as i64))
}
