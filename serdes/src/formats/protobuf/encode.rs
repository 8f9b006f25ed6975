//! A tape of Protobuf types to bytes: fields by number, then the unknown ones.

use super::wire::is_zero;
use crate::{
    Result,
    error::unfit,
    formats::varint,
    record::{Cell, Slot, Tape},
    schema::protobuf::{Encoding, ProtobufSchema, WireField},
};

#[inline]
pub(crate) fn encode(
    tape: &Tape<'_>,
    schema: &ProtobufSchema,
    message: &Cell<'_>,
    out: &mut Vec<u8>,
) -> Result<()> {
    Encoder { tape, schema, out }.message(message)
}

struct Encoder<'s, 'a> {
    tape: &'s Tape<'a>,
    schema: &'s ProtobufSchema,
    out: &'s mut Vec<u8>,
}

impl Encoder<'_, '_> {
    fn message(&mut self, message: &Cell<'_>) -> Result<()> {
        let Slot::Record(span) = message.slot else { return Ok(()) };
        let mut cells = self.tape.cells[span.range()].iter();
        for field in &self.schema.layout(message.node)?.fields {
            let Some(cell) = cells.next() else { break };
            self.field(field, cell)?;
        }
        if let Some(unknown) = cells.next().and_then(|last| self.tape.bytes(&last.slot)) {
            self.out.extend_from_slice(unknown);
        }
        Ok(())
    }

    #[inline(always)]
    fn field(&mut self, field: &WireField, cell: &Cell<'_>) -> Result<()> {
        match cell.slot {
            Slot::Absent => Ok(()),
            Slot::Str(text) if !text.is_empty() => self.string(field, text.as_bytes()),
            Slot::Text(span) if span.len > 0 => {
                self.string(field, &self.tape.text.as_bytes()[span.range()])
            }
            Slot::Int(number @ 1..)
                if matches!(field.encoding, Encoding::Int32 | Encoding::Int64) =>
            {
                self.key_and_number(field, Encoding::VARINT, number as u64);
                Ok(())
            }
            _ => self.other_field(field, cell),
        }
    }

    #[inline(always)]
    fn string(&mut self, field: &WireField, text: &[u8]) -> Result<()> {
        self.key_and_number(field, Encoding::DELIMITED, text.len() as u64);
        self.out.extend_from_slice(text);
        Ok(())
    }

    #[inline(always)]
    fn key_and_number(&mut self, field: &WireField, wire_type: u8, number: u64) {
        if field.number < 16 && number < 0x80 {
            return self
                .out
                .extend_from_slice(&[(field.number as u8) << 3 | wire_type, number as u8]);
        }
        self.key(field, wire_type);
        varint::write(number, self.out);
    }

    #[inline(never)]
    fn other_field(&mut self, field: &WireField, cell: &Cell<'_>) -> Result<()> {
        match cell.slot {
            Slot::List(_) | Slot::Map(_) => self.repeated(field, cell),
            slot if !field.has_presence && is_zero(slot) => Ok(()),
            _ => self.keyed(field, cell),
        }
    }

    #[inline(never)]
    fn repeated(&mut self, field: &WireField, cell: &Cell<'_>) -> Result<()> {
        let tape = self.tape;
        match cell.slot {
            Slot::List(span) if field.packed && span.len > 0 => {
                self.key(field, Encoding::DELIMITED);
                self.delimited(|encoder| {
                    let mut items = tape.cells[span.range()].iter();
                    items.try_for_each(|item| encoder.value(field.encoding, item))
                })
            }
            Slot::List(span) => {
                tape.cells[span.range()].iter().try_for_each(|item| self.keyed(field, item))
            }
            Slot::Map(span) => {
                let entry = &self.schema.layout(field.item)?.fields;
                tape.cells[span.range()].chunks_exact(2).try_for_each(|pair| {
                    self.key(field, Encoding::DELIMITED);
                    self.delimited(|encoder| {
                        entry
                            .iter()
                            .zip(pair)
                            .try_for_each(|(part, cell)| encoder.field(part, cell))
                    })
                })
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn keyed(&mut self, field: &WireField, cell: &Cell<'_>) -> Result<()> {
        self.key(field, field.encoding.wire_type());
        self.value(field.encoding, cell)?;
        if field.encoding == Encoding::Group {
            self.key(field, Encoding::GROUP_END);
        }
        Ok(())
    }

    #[inline(always)]
    fn key(&mut self, field: &WireField, wire_type: u8) {
        varint::write(u64::from(field.number) << 3 | u64::from(wire_type), self.out);
    }

    #[inline(always)]
    fn value(&mut self, encoding: Encoding, cell: &Cell<'_>) -> Result<()> {
        let bits = match cell.slot {
            Slot::Str(text) => return self.bytes(text.as_bytes()),
            Slot::Text(span) => return self.bytes(&self.tape.text.as_bytes()[span.range()]),
            Slot::Bytes(bytes) => return self.bytes(bytes),
            Slot::Blob(span) => return self.bytes(&self.tape.blob[span.range()]),
            Slot::Record(_) if encoding == Encoding::Group => return self.message(cell),
            Slot::Record(_) => return self.delimited(|encoder| encoder.message(cell)),
            Slot::Int(number) => number as u64,
            Slot::UInt(number) => number,
            Slot::Enum(number) => i64::from(number) as u64,
            Slot::Bool(flag) => flag.into(),
            Slot::Float(number) => number.to_bits().into(),
            Slot::Double(number) => number.to_bits(),
            _ => return Err(unfit("an item of a repeated field cannot be null")),
        };
        match (encoding, encoding.wire_type()) {
            (Encoding::SInt32 | Encoding::SInt64, _) => varint::write_signed(bits as i64, self.out),
            (_, Encoding::FOUR_BYTES) => self.out.extend_from_slice(&(bits as u32).to_le_bytes()),
            (_, Encoding::EIGHT_BYTES) => self.out.extend_from_slice(&bits.to_le_bytes()),
            _ => varint::write(bits, self.out),
        }
        Ok(())
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        varint::write(bytes.len() as u64, self.out);
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    /// Leaves one byte for the length, and moves the body only if it needs more.
    #[inline(always)]
    fn delimited(&mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let at = self.out.len();
        self.out.push(0);
        body(self)?;
        let end = self.out.len();
        let length = end - at - 1;
        if length < 0x80 {
            self.out[at] = length as u8;
            return Ok(());
        }
        varint::write(length as u64, self.out);
        let mut prefix = [0; 10];
        let prefix = &mut prefix[..self.out.len() - end];
        prefix.copy_from_slice(&self.out[end..]);
        self.out.copy_within(at + 1..end, at + prefix.len());
        self.out[at..at + prefix.len()].copy_from_slice(prefix);
        self.out.pop();
        Ok(())
    }
}
