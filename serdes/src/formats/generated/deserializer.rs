//! A tape of Protobuf types to a generated type. Avro's own deserializers go by position already.

use std::slice;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, MapAccess, SeqAccess, Visitor},
    forward_to_deserialize_any,
};

use crate::{
    Result,
    error::malformed,
    record::{Cell, SerdeError, Slot, Span, Tape},
    shape::{Field, Kind, Shape},
};

/// `T` must have been generated from a schema with this shape.
#[inline]
pub(crate) fn from_tape<'de, T: Deserialize<'de>>(
    tape: &Tape<'_>,
    shape: &Shape,
    cell: &Cell<'_>,
) -> Result<T> {
    T::deserialize(ByPosition { context: &Context { tape, shape }, cell }).map_err(|error| error.0)
}

type Done<T> = Result<T, SerdeError>;

struct Context<'s> {
    tape: &'s Tape<'s>,
    shape: &'s Shape,
}

struct ByPosition<'s> {
    context: &'s Context<'s>,
    cell: &'s Cell<'s>,
}

impl<'s> ByPosition<'s> {
    #[inline(always)]
    fn children(&self) -> Children<'s> {
        let span = match self.cell.slot {
            Slot::Record(span) | Slot::List(span) | Slot::Map(span) => span,
            _ => Span::default(),
        };
        Children {
            context: self.context,
            cells: self.context.tape.cells[span.range()].iter(),
            fields: [].iter(),
        }
    }

    /// A field that is not set is zero.
    #[inline(always)]
    fn bits(&self) -> u64 {
        match self.cell.slot {
            Slot::Int(number) => number as u64,
            Slot::UInt(number) => number,
            Slot::Enum(number) => number as u64,
            Slot::Bool(flag) => flag.into(),
            Slot::Float(number) => number.to_bits().into(),
            Slot::Double(number) => number.to_bits(),
            _ => 0,
        }
    }
}

macro_rules! values {
    ($($($method:ident)|+ => $visit:ident($this:ident => $value:expr);)*) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Done<V::Value> {
            let $this = self;
            visitor.$visit($value)
        }
    )+)*};
}

impl<'de> Deserializer<'de> for ByPosition<'_> {
    type Error = SerdeError;

    forward_to_deserialize_any! {
        i8 i16 i128 u8 u16 u128 char unit unit_struct newtype_struct tuple tuple_struct enum identifier ignored_any
    }
    values! {
        deserialize_bool => visit_bool(it => it.bits() != 0);
        deserialize_i32 => visit_i32(it => it.bits() as i32);
        deserialize_i64 => visit_i64(it => it.bits() as i64);
        deserialize_u32 => visit_u32(it => it.bits() as u32);
        deserialize_u64 => visit_u64(it => it.bits());
        deserialize_f32 => visit_f32(it => f32::from_bits(it.bits() as u32));
        deserialize_f64 => visit_f64(it => f64::from_bits(it.bits()));
        deserialize_str | deserialize_string => visit_str(it => it.context.tape.str(&it.cell.slot).unwrap_or_default());
        deserialize_bytes | deserialize_byte_buf => visit_bytes(it => it.context.tape.bytes(&it.cell.slot).unwrap_or_default());
        deserialize_seq => visit_seq(it => it.children());
        deserialize_map => visit_map(it => it.children());
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Done<V::Value> {
        Err(malformed("the generated type does not match its own schema; generate it again").into())
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Done<V::Value> {
        if let Slot::Absent = self.cell.slot {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    /// A map's value that is not set has no cells, and the type then takes its own defaults.
    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Done<V::Value> {
        let Kind::Record(record) = &self.context.shape[self.cell.node].kind else {
            return self.deserialize_any(visitor);
        };
        visitor.visit_seq(Children { fields: record.fields.iter(), ..self.children() })
    }
}

struct Children<'s> {
    context: &'s Context<'s>,
    cells: slice::Iter<'s, Cell<'s>>,
    fields: slice::Iter<'s, Field>,
}

impl<'de> SeqAccess<'de> for Children<'_> {
    type Error = SerdeError;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Done<Option<S::Value>> {
        let Some(cell) = self.cells.next() else { return Ok(None) };
        let value = ByPosition { context: self.context, cell };
        let Some(field) = self.fields.next() else { return seed.deserialize(value).map(Some) };
        if field.required && matches!(cell.slot, Slot::Absent) {
            return Err(malformed("the field is required").in_field(&field.name).into());
        }
        seed.deserialize(value).map(Some).map_err(|error| error.0.in_field(&field.name).into())
    }

    #[inline(always)]
    fn size_hint(&self) -> Option<usize> {
        Some(self.cells.len())
    }
}

impl<'de> MapAccess<'de> for Children<'_> {
    type Error = SerdeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Done<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Done<S::Value> {
        self.next_element_seed(seed)?.ok_or_else(|| malformed("an entry has no value").into())
    }
}
