//! Reads single fields of Protobuf's wire format.

use crate::{
    Result,
    error::malformed,
    formats::varint::{self, Input, unzigzag, utf8},
    record::{Cell, Slot},
    schema::protobuf::{Encoding, Layout},
};

/// Reads the strings, integers and enums that lead `bytes` into a message's cells, and gives the rest.
/// It stops at any other field, and at an error.
#[inline(always)]
pub(super) fn plain_fields<'a>(
    mut bytes: &'a [u8],
    layout: &Layout,
    cells: &mut [Cell<'a>],
) -> &'a [u8] {
    while !bytes.is_empty()
        && let Some(rest) = plain_field(bytes, layout, cells)
    {
        bytes = rest;
    }
    bytes
}

#[inline(always)]
fn plain_field<'a>(bytes: &'a [u8], layout: &Layout, cells: &mut [Cell<'a>]) -> Option<&'a [u8]> {
    let (key, rest) = varint::split(bytes)?;
    let field = layout.plain_field(key)?;
    let (number, mut rest) = varint::split(rest)?;
    let slot = &mut cells.get_mut(field.position as usize)?.slot;
    let is_zero = match field.encoding {
        Encoding::String => {
            *slot =
                Slot::Str(smoothutf8::from_utf8(rest.split_off(..usize::try_from(number).ok()?)?)?);
            number == 0
        }
        Encoding::Int64 => {
            *slot = Slot::Int(number as i64);
            number == 0
        }
        Encoding::Int32 => {
            *slot = Slot::Int((number as i32).into());
            number as i32 == 0
        }
        Encoding::Enum => {
            *slot = Slot::Enum(number as i32);
            number as i32 == 0
        }
        _ => return None,
    };
    if is_zero && !field.has_presence {
        *slot = Slot::Absent;
    }
    Some(rest)
}

#[inline(always)]
pub(crate) fn is_zero(slot: Slot<'_>) -> bool {
    match slot {
        Slot::Int(0) | Slot::UInt(0) | Slot::Enum(0) | Slot::Bool(false) => true,
        Slot::Str("") | Slot::Bytes([]) => true,
        Slot::Text(span) | Slot::Blob(span) => span.len == 0,
        Slot::Float(number) => number.to_bits() == 0,
        Slot::Double(number) => number.to_bits() == 0,
        _ => false,
    }
}

impl<'a> Input<'a> {
    /// A field's number and wire type.
    #[inline(always)]
    pub(crate) fn field_key(&mut self) -> Result<(u32, u8)> {
        match u32::try_from(self.varint()?) {
            Ok(key @ 8..) => Ok((key >> 3, key as u8 & 7)),
            _ => Err(malformed("a field number is out of range")),
        }
    }

    #[inline(always)]
    pub(super) fn delimited(&mut self) -> Result<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    /// One value that is not a group; a message is still its bytes.
    #[inline(always)]
    pub(super) fn scalar(&mut self, encoding: Encoding) -> Result<Slot<'a>> {
        Ok(match encoding {
            Encoding::String => Slot::Str(utf8(self.delimited()?)?),
            Encoding::Bytes | Encoding::Message | Encoding::Group => Slot::Bytes(self.delimited()?),
            Encoding::Int32 => Slot::Int((self.varint()? as i32).into()),
            Encoding::Int64 => Slot::Int(self.varint()? as i64),
            Encoding::UInt32 => Slot::UInt((self.varint()? as u32).into()),
            Encoding::UInt64 => Slot::UInt(self.varint()?),
            Encoding::SInt32 => Slot::Int(unzigzag((self.varint()? as u32).into())),
            Encoding::SInt64 => Slot::Int(self.signed()?),
            Encoding::Bool => Slot::Bool(self.varint()? != 0),
            Encoding::Enum => Slot::Enum(self.varint()? as i32),
            Encoding::Fixed32 => Slot::UInt(u32::from_le_bytes(self.array()?).into()),
            Encoding::SFixed32 => Slot::Int(i32::from_le_bytes(self.array()?).into()),
            Encoding::Float => Slot::Float(f32::from_le_bytes(self.array()?)),
            Encoding::Fixed64 => Slot::UInt(u64::from_le_bytes(self.array()?)),
            Encoding::SFixed64 => Slot::Int(i64::from_le_bytes(self.array()?)),
            Encoding::Double => Slot::Double(f64::from_le_bytes(self.array()?)),
        })
    }

    /// Skips the value after a key. `levels` is how many groups may still nest.
    #[inline(always)]
    pub(crate) fn skip_field(&mut self, number: u32, wire_type: u8, levels: usize) -> Result<()> {
        match wire_type {
            Encoding::VARINT => self.varint().map(drop),
            Encoding::EIGHT_BYTES => self.take(8).map(drop),
            Encoding::DELIMITED => self.delimited().map(drop),
            Encoding::GROUP_START => {
                // A copy goes to the call, so that `self` can stay in registers.
                let mut rest = *self;
                rest.group(number, levels).map(|_| *self = rest)
            }
            Encoding::FOUR_BYTES => self.take(4).map(drop),
            _ => Err(malformed("a field has no valid wire type")),
        }
    }

    /// The fields of a group, without its end.
    #[inline(never)]
    pub(super) fn group(&mut self, number: u32, levels: usize) -> Result<&'a [u8]> {
        let levels = levels.checked_sub(1).ok_or_else(|| malformed("groups nest too deeply"))?;
        let whole = self.0;
        loop {
            let length = whole.len() - self.0.len();
            match self.field_key()? {
                (ended, Encoding::GROUP_END) if ended == number => return Ok(&whole[..length]),
                (inner, wire_type) => self.skip_field(inner, wire_type, levels)?,
            }
        }
    }
}
