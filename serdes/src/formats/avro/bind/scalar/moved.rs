//! Gives a field the number or instant that a rule moved to it from a field of another type.

use super::Binder;
use crate::{
    Logical, Provenance, Result,
    error::unfit,
    record::{Slot, Span, Tape, logical},
    shape::{Kind, Node},
};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

impl<'a> Binder<'_, 'a> {
    /// The same value, in a form that means the same to a field of type `node`.
    #[inline(never)]
    pub(super) fn moved(
        &mut self,
        slot: Slot<'a>,
        provenance: Provenance,
        node: &Node,
    ) -> Result<Slot<'a>> {
        let takes_bytes = matches!(node.kind, Kind::Bytes | Kind::Fixed { .. });
        match (provenance, slot, node.logical) {
            (Provenance::Bytes, ..) if takes_bytes => as_bytes(self.tape, slot),
            (Provenance::Decimal { scale }, _, wanted) => {
                let bytes = as_bytes(self.tape, slot)?;
                let length = self.tape.bytes(&bytes).map(<[u8]>::len);
                let keeps_bytes = match (wanted, &node.kind) {
                    (Some(Logical::Decimal { .. }), Kind::Fixed { size, .. })
                        if length != Some(*size) =>
                    {
                        false
                    }
                    (Some(Logical::Decimal { scale: wanted, .. }), _) => scale == wanted,
                    _ => takes_bytes,
                };
                if keeps_bytes {
                    return Ok(bytes);
                }
                Ok(match decimal_as_number(self.tape, bytes, scale)? {
                    Slot::Number(digits) if matches!(node.kind, Kind::String) => Slot::Text(digits),
                    number => number,
                })
            }
            (Provenance::Time(from), Slot::Int(count), Some(to)) if from != to => {
                recount(count, from, to).map(Slot::Int)
            }
            (Provenance::Time(from), Slot::Int(count), _) if matches!(node.kind, Kind::String) => {
                let text = logical::time_text(count, from);
                let text = text.ok_or_else(|| unfit("the date or time is out of range"))?;
                self.tape.add_text(&text).map(Slot::Text)
            }
            _ => Ok(slot),
        }
    }
}

/// The number that the bytes of a decimal, or their text in the JSON form, stand for.
pub(crate) fn decimal_as_number<'a>(
    tape: &mut Tape<'a>,
    slot: Slot<'a>,
    scale: u32,
) -> Result<Slot<'a>> {
    let bytes = as_bytes(tape, slot)?;
    let digits = logical::decimal_text(tape.bytes(&bytes).unwrap_or_default(), scale)?;
    tape.add_text(&digits).map(Slot::Number)
}

fn as_bytes<'a>(tape: &mut Tape<'a>, slot: Slot<'a>) -> Result<Slot<'a>> {
    if tape.str(&slot).is_none() {
        return Ok(slot);
    }
    let mut blob = std::mem::take(&mut tape.blob);
    let start = blob.len();
    blob.extend(tape.str(&slot).unwrap_or_default().chars().map(|byte| byte as u8));
    tape.blob = blob;
    tape.add_blob(&[])?;
    Ok(Slot::Blob(Span::new(start..tape.blob.len())))
}

/// A date is the midnight that begins it.
fn recount(count: i64, from: Logical, to: Logical) -> Result<i64> {
    let nanos_in_unit = |logical| match logical {
        Logical::Date => Some(86_400 * NANOS_PER_SECOND),
        Logical::Time(unit) | Logical::Timestamp(unit) | Logical::LocalTimestamp(unit) => {
            Some(NANOS_PER_SECOND / i128::from(unit.per_second()))
        }
        Logical::Decimal { .. } | Logical::Uuid => None,
    };
    let is_time_of_day = |logical| matches!(logical, Logical::Time(_));
    let (from, to) = (nanos_in_unit(from).zip(nanos_in_unit(to)))
        .filter(|_| is_time_of_day(from) == is_time_of_day(to))
        .ok_or_else(|| unfit("a date or time cannot move to a field that means something else"))?;
    let nanos = i128::from(count) * from;
    (i64::try_from(nanos / to).ok().filter(|_| nanos % to == 0))
        .ok_or_else(|| unfit("the date or time does not fit the field's unit exactly"))
}
