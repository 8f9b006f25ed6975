//! A tape of Avro types to bytes.

use crate::{
    Result,
    error::unfit,
    formats::varint::{self, write_signed},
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
    Encoder { tape, shape }.value(cell, declared, out)
}

struct Encoder<'s, 'a> {
    tape: &'s Tape<'a>,
    shape: &'s Shape,
}

impl Encoder<'_, '_> {
    #[inline(always)]
    fn value(&self, cell: &Cell<'_>, declared: NodeId, out: &mut Vec<u8>) -> Result<()> {
        if cell.node != declared {
            self.branch(cell.node, declared, out)?;
        }
        match cell.slot {
            Slot::Int(number) => write_signed(number, out),
            Slot::Text(span) => write_bytes(&self.tape.text.as_bytes()[span.range()], out),
            Slot::Record(span) => return self.record(span, cell.node, out),
            _ => return self.other(cell, out),
        }
        Ok(())
    }

    #[inline(never)]
    fn branch(&self, taken: NodeId, union: NodeId, out: &mut Vec<u8>) -> Result<()> {
        let position = self.shape.branches(&union).iter().position(|&it| it == taken);
        position.map(|it| write_signed(it as i64, out)).ok_or_else(unbound)
    }

    #[inline(never)]
    fn record(&self, span: Span, node: NodeId, out: &mut Vec<u8>) -> Result<()> {
        let mut cells = self.tape.cells[span.range()].iter();
        for field in &self.shape.record(node).ok_or_else(unbound)?.fields {
            self.value(cells.next().ok_or_else(unbound)?, field.node, out)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn other(&self, cell: &Cell<'_>, out: &mut Vec<u8>) -> Result<()> {
        let (tape, shape) = (self.tape, self.shape);
        match (&cell.slot, &shape[cell.node].kind) {
            (Slot::List(span), Kind::Array(items)) => {
                begin_block(span.len, out);
                for item in &tape.cells[span.range()] {
                    self.value(item, *items, out)?;
                }
                out.push(0);
            }
            (Slot::Map(span), Kind::Map { value, .. }) => {
                begin_block(span.len / 2, out);
                for pair in tape.cells[span.range()].chunks_exact(2) {
                    write_bytes(tape.str(&pair[0].slot).ok_or_else(unbound)?.as_bytes(), out);
                    self.value(&pair[1], *value, out)?;
                }
                out.push(0);
            }
            (Slot::Null, _) => {}
            (Slot::Bool(flag), _) => out.push(u8::from(*flag)),
            (Slot::Enum(position), _) => write_signed((*position).into(), out),
            (Slot::Float(number), _) => out.extend_from_slice(&number.to_le_bytes()),
            (Slot::Double(number), _) => out.extend_from_slice(&number.to_le_bytes()),
            (Slot::Str(text), _) => write_bytes(text.as_bytes(), out),
            (bytes, Kind::Fixed { .. }) => {
                out.extend_from_slice(tape.bytes(bytes).ok_or_else(unbound)?);
            }
            (bytes, _) => write_bytes(tape.bytes(bytes).ok_or_else(unbound)?, out),
        }
        Ok(())
    }
}

#[inline]
fn begin_block(count: u32, out: &mut Vec<u8>) {
    if count > 0 {
        write_signed(count.into(), out);
    }
}

#[inline(always)]
pub(super) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    varint::write(2 * bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[cold]
fn unbound() -> crate::Error {
    unfit("a value does not have its field's type")
}
