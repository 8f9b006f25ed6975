//! A tape of Avro types to bytes.

use crate::{
    Result,
    error::unfit,
    formats::varint::write_signed,
    record::{Cell, Slot, Span, Tape},
    shape::{Kind, NodeId, Shape},
};

/// Appends `cell`, which was bound to the type `declared`.
#[inline]
pub(crate) fn encode(
    tape: &Tape<'_>,
    shape: &Shape,
    cell: &Cell<'_>,
    declared: NodeId,
    out: &mut Vec<u8>,
) -> Result<()> {
    Encoder { tape, shape, out }.value(cell, declared)
}

struct Encoder<'s, 'a> {
    tape: &'s Tape<'a>,
    shape: &'s Shape,
    out: &'s mut Vec<u8>,
}

impl Encoder<'_, '_> {
    #[inline(always)]
    fn value(&mut self, cell: &Cell<'_>, declared: NodeId) -> Result<()> {
        if cell.node != declared {
            let branch = self.shape.branches(&declared).iter().position(|&it| it == cell.node);
            write_signed(branch.ok_or_else(unbound)? as i64, self.out);
        }
        match cell.slot {
            Slot::Int(number) => write_signed(number, self.out),
            Slot::Text(span) => write_bytes(&self.tape.text.as_bytes()[span.range()], self.out),
            Slot::Record(span) => return self.record(span, cell.node),
            _ => return self.other(cell),
        }
        Ok(())
    }

    #[inline(never)]
    fn record(&mut self, span: Span, node: NodeId) -> Result<()> {
        let (tape, record) = (self.tape, self.shape.record(node).ok_or_else(unbound)?);
        let mut fields = tape.cells[span.range()].iter().zip(&record.fields);
        fields.try_for_each(|(cell, field)| self.value(cell, field.node))
    }

    #[inline(never)]
    fn other(&mut self, cell: &Cell<'_>) -> Result<()> {
        let (tape, shape) = (self.tape, self.shape);
        match (&cell.slot, &shape[cell.node].kind) {
            (Slot::List(span), Kind::Array(items)) => {
                self.begin_block(span.len);
                for item in &tape.cells[span.range()] {
                    self.value(item, *items)?;
                }
                self.out.push(0);
            }
            (Slot::Map(span), Kind::Map { value, .. }) => {
                self.begin_block(span.len / 2);
                for pair in tape.cells[span.range()].chunks_exact(2) {
                    write_bytes(tape.str(&pair[0].slot).ok_or_else(unbound)?.as_bytes(), self.out);
                    self.value(&pair[1], *value)?;
                }
                self.out.push(0);
            }
            (Slot::Null, _) => {}
            (Slot::Bool(flag), _) => self.out.push(u8::from(*flag)),
            (Slot::Enum(position), _) => write_signed((*position).into(), self.out),
            (Slot::Float(number), _) => self.out.extend_from_slice(&number.to_le_bytes()),
            (Slot::Double(number), _) => self.out.extend_from_slice(&number.to_le_bytes()),
            (Slot::Str(text), _) => write_bytes(text.as_bytes(), self.out),
            (bytes, Kind::Fixed { .. }) => {
                self.out.extend_from_slice(tape.bytes(bytes).ok_or_else(unbound)?);
            }
            (bytes, _) => write_bytes(tape.bytes(bytes).ok_or_else(unbound)?, self.out),
        }
        Ok(())
    }

    #[inline]
    fn begin_block(&mut self, count: u32) {
        if count > 0 {
            write_signed(count.into(), self.out);
        }
    }
}

#[inline(always)]
pub(super) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_signed(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

#[cold]
fn unbound() -> crate::Error {
    unfit("a value does not have its field's type")
}
