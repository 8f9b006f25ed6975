//! A tape of Protobuf types to a `prost-reflect` message, whose own decoder stops at 100 levels.

use prost_reflect::{DynamicMessage, Value};

use crate::{
    Result,
    error::unfit,
    record::{Cell, Slot, Tape},
    schema::protobuf::{Encoding, ProtobufSchema, WireField},
};

/// Unknown fields are left out, since the JSON mapping has no place for them.
pub(super) fn reflect(
    tape: &Tape<'_>,
    schema: &ProtobufSchema,
    cell: &Cell<'_>,
) -> Result<DynamicMessage> {
    Reflector { tape, schema }.message(cell)
}

struct Reflector<'s, 'a> {
    tape: &'s Tape<'a>,
    schema: &'s ProtobufSchema,
}

impl Reflector<'_, '_> {
    fn message(&self, cell: &Cell<'_>) -> Result<DynamicMessage> {
        let layout = self.schema.layout(cell.node)?;
        let descriptor = &layout.descriptor;
        let mut message = DynamicMessage::new(descriptor.clone());
        let Slot::Record(span) = cell.slot else { return Ok(message) };
        for (field, cell) in layout.fields.iter().zip(&self.tape.cells[span.range()]) {
            if matches!(cell.slot, Slot::Absent) {
                continue;
            }
            let value = self.field(field, cell)?;
            match descriptor.get_extension(field.number) {
                Some(extension) if value.is_valid_for_extension(&extension) => {
                    message.set_extension(&extension, value);
                }
                _ => message.try_set_field_by_number(field.number, value).map_err(|_| unbound())?,
            }
        }
        Ok(message)
    }

    fn field(&self, field: &WireField, cell: &Cell<'_>) -> Result<Value> {
        match cell.slot {
            Slot::List(span) => {
                let items = self.tape.cells[span.range()].iter();
                items
                    .map(|item| self.value(field.encoding, item))
                    .collect::<Result<_>>()
                    .map(Value::List)
            }
            Slot::Map(span) => {
                let [key, value] = &self.schema.layout(field.item)?.fields[..] else {
                    return Err(unbound());
                };
                let entries = self.tape.cells[span.range()].chunks_exact(2).map(|pair| {
                    let key =
                        self.value(key.encoding, &pair[0])?.into_map_key().ok_or_else(unbound)?;
                    Ok((key, self.value(value.encoding, &pair[1])?))
                });
                entries.collect::<Result<_>>().map(Value::Map)
            }
            _ => self.value(field.encoding, cell),
        }
    }

    /// An absent half of a map's entry is its type's zero.
    fn value(&self, encoding: Encoding, cell: &Cell<'_>) -> Result<Value> {
        let bits = match cell.slot {
            Slot::Int(number) => number as u64,
            Slot::UInt(number) => number,
            Slot::Enum(number) => number as u64,
            Slot::Bool(flag) => flag.into(),
            Slot::Float(number) => number.to_bits().into(),
            Slot::Double(number) => number.to_bits(),
            _ => 0,
        };
        Ok(match encoding {
            Encoding::Message | Encoding::Group => Value::Message(self.message(cell)?),
            Encoding::String => Value::String(self.tape.str(&cell.slot).unwrap_or_default().into()),
            Encoding::Bytes => {
                Value::Bytes(self.tape.bytes(&cell.slot).unwrap_or_default().to_vec().into())
            }
            Encoding::Int32 | Encoding::SInt32 | Encoding::SFixed32 => Value::I32(bits as i32),
            Encoding::Int64 | Encoding::SInt64 | Encoding::SFixed64 => Value::I64(bits as i64),
            Encoding::UInt32 | Encoding::Fixed32 => Value::U32(bits as u32),
            Encoding::UInt64 | Encoding::Fixed64 => Value::U64(bits),
            Encoding::Bool => Value::Bool(bits != 0),
            Encoding::Enum => Value::EnumNumber(bits as i32),
            Encoding::Float => Value::F32(f32::from_bits(bits as u32)),
            Encoding::Double => Value::F64(f64::from_bits(bits)),
        })
    }
}

fn unbound() -> crate::Error {
    unfit("a value does not have its field's type")
}
