//! Cells to any serde type.

mod access;

pub(crate) use access::MapKey;
use access::{Entries, Fields, Items, Variant};
use bigdecimal::ToPrimitive;
use serde::{
    Deserializer,
    de::{
        IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::{
    Cell, Document, SerdeError, Slot, Tape,
    known_types::{visits_decimal, visits_json_value},
    logical,
};
use crate::{
    Logical,
    error::unfit,
    shape::{Kind, Node, NodeId, Record, Shape},
};

/// What the deserializers of one record's cells share.
pub(crate) struct TapeContext<'t, 'de> {
    pub tape: &'t Tape<'de>,
    pub shape: &'t Shape,
    /// Whether a struct that has exactly a record's fields gets them by position, which spares
    /// comparing their names. A visitor that cannot take them so turns this off, and the record must
    /// then be read again.
    pub by_position: std::cell::Cell<bool>,
}

/// A `Deserializer` over one cell. Strings that the tape borrows from the record stay borrowed.
#[derive(Clone, Copy)]
pub(crate) struct TapeDeserializer<'t, 'de> {
    context: &'t TapeContext<'t, 'de>,
    cell: &'t Cell<'de>,
    /// The type of the place, which may be a union.
    declared: NodeId,
}

type Outcome<T> = Result<T, SerdeError>;

impl<'t, 'de> TapeDeserializer<'t, 'de> {
    #[inline(always)]
    pub fn new(context: &'t TapeContext<'t, 'de>, cell: &'t Cell<'de>, declared: NodeId) -> Self {
        Self { context, cell, declared }
    }

    /// Offers the value as the variant of an enum that is named after its record type, and
    /// otherwise as itself. This is how one topic's several event types become one Rust enum.
    pub fn as_event(
        self,
        record_name: Option<&'t str>,
    ) -> impl Deserializer<'de, Error = SerdeError> {
        access::Event { value: self, record_name }
    }

    #[inline(always)]
    fn at(self, cell: &'t Cell<'de>, declared: NodeId) -> Self {
        Self { cell, declared, ..self }
    }

    #[inline(always)]
    fn node(self) -> &'t Node {
        &self.context.shape[self.cell.node]
    }

    fn any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let tape = self.context.tape;
        match (self.cell.slot, &self.node().kind) {
            (Slot::Absent | Slot::Null, _) => visitor.visit_unit(),
            (Slot::Bool(flag), _) => visitor.visit_bool(flag),
            (Slot::Int(number), _) => visitor.visit_i64(number),
            (Slot::UInt(number), _) => visitor.visit_u64(number),
            (Slot::Float(number), _) => visitor.visit_f32(number),
            (Slot::Double(number), _) => visitor.visit_f64(number),
            (Slot::Number(span), _) => number(&tape.text[span.range()], visitor),
            (Slot::Str(text), _) => visitor.visit_borrowed_str(text),
            (Slot::Text(span), _) => visitor.visit_str(&tape.text[span.range()]),
            (Slot::Bytes(_) | Slot::Blob(_), _) => match self.logical_text()? {
                Some(text) => visitor.visit_string(text),
                None if visits_json_value::<V>() => {
                    let bytes = tape.bytes(&self.cell.slot).unwrap_or_default();
                    visitor.visit_string(base64_simd::STANDARD.encode_to_string(bytes))
                }
                None => self.deserialize_bytes(visitor),
            },
            (Slot::Enum(_), _) => visitor.visit_str(self.symbol().unwrap_or_default()),
            (Slot::Record(_), Kind::Record(_)) => visitor.visit_map(Fields::new(self)),
            (Slot::List(_), _) => Items::new(self).visit(visitor),
            (Slot::Map(_), _) => visitor.visit_map(Entries::new(self)),
            (Slot::Named(span), _) => {
                self.at(&tape.cells[span.start as usize + 2], self.declared).any(visitor)
            }
            (Slot::Withheld(number), _) => {
                tape.withheld_taken.store(number, std::sync::atomic::Ordering::Relaxed);
                Err(unfit("the value is still encrypted").into())
            }
            (Slot::Record(_), _) => Err(unfit("a record has lost its type").into()),
        }
    }

    #[inline]
    fn symbol(self) -> Option<&'t str> {
        match (self.cell.slot, &self.node().kind) {
            (Slot::Enum(position), Kind::Enum(symbols)) => symbols.symbol(position),
            _ => self.context.tape.str(&self.cell.slot),
        }
    }

    /// A decimal, UUID, date or time as the text that Rust's types for them parse.
    fn logical_text(self) -> Outcome<Option<String>> {
        let bytes = self.context.tape.bytes(&self.cell.slot);
        Ok(match (self.node().logical, bytes, self.cell.slot) {
            (Some(Logical::Decimal { scale, .. }), Some(bytes), _) => {
                Some(logical::decimal_text(bytes, scale)?)
            }
            (Some(Logical::Uuid), Some(bytes), _) => {
                uuid::Uuid::from_slice(bytes).ok().map(|uuid| uuid.to_string())
            }
            (Some(logical), _, Slot::Int(number)) => Some(
                logical::time_text(number, logical)
                    .ok_or_else(|| unfit("the date or time is out of range"))?,
            ),
            _ => None,
        })
    }

    fn other_as_text<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match (self.logical_text()?, self.cell.slot) {
            (Some(text), _) => visitor.visit_string(text),
            (None, Slot::Number(span)) => visitor.visit_str(&self.context.tape.text[span.range()]),
            _ => self.any(visitor),
        }
    }

    fn describe(self) -> &'static str {
        Document { tape: self.context.tape, shape: self.context.shape }
            .view(self.cell)
            .data()
            .describe()
    }
}

/// Serde has no way to offer exact digits, so only the types that are known to keep them get them.
fn number<'de, V: Visitor<'de>>(digits: &str, visitor: V) -> Outcome<V::Value> {
    let keeps_digits =
        || "1.00".parse::<serde_json::Number>().is_ok_and(|n| n.to_string() == "1.00");
    if visits_decimal::<V>() {
        visitor.visit_str(digits)
    } else if visits_json_value::<V>() && keeps_digits() {
        let token = [("$serde_json::private::Number", digits)];
        visitor.visit_map(MapDeserializer::new(token.into_iter()))
    } else {
        let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| unfit("the number does not fit an f64"))?)
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            match self.cell.slot {
                Slot::Int(number) => visitor.visit_i64(number),
                _ => self.other_as_integer(visitor),
            }
        }
    )*};
}

impl<'de> TapeDeserializer<'_, 'de> {
    /// JSON Schema calls `1.0` an integer, and Protobuf's JSON mapping quotes large ones.
    fn other_as_integer<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let Slot::Number(span) = self.cell.slot else { return self.any(visitor) };
        let whole = logical::parse_decimal(&self.context.tape.text[span.range()])
            .filter(|n| n.is_integer());
        match whole.map(|number| (number.to_i64(), number.to_i128(), number.to_u128())) {
            Some((Some(number), ..)) => visitor.visit_i64(number),
            Some((_, Some(number), _)) => visitor.visit_i128(number),
            Some((.., Some(number))) => visitor.visit_u128(number),
            _ => self.any(visitor),
        }
    }
}

impl<'de> Deserializer<'de> for TapeDeserializer<'_, 'de> {
    type Error = SerdeError;

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);
    forward_to_deserialize_any!(bool char unit unit_struct map identifier);

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.any(visitor)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_f64(visitor)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.cell.slot {
            Slot::Double(number) => visitor.visit_f64(number),
            // Protobuf's JSON mapping quotes the numbers that JSON lacks.
            Slot::Str(_) | Slot::Text(_) if self.cell.node == NodeId::UNTYPED => {
                match self.symbol() {
                    Some("NaN") => visitor.visit_f64(f64::NAN),
                    Some("Infinity") => visitor.visit_f64(f64::INFINITY),
                    Some("-Infinity") => visitor.visit_f64(f64::NEG_INFINITY),
                    _ => self.any(visitor),
                }
            }
            Slot::Bytes(_) | Slot::Blob(_) => match self.logical_text()?.map(|text| text.parse()) {
                Some(Ok(decimal)) => visitor.visit_f64(decimal),
                _ => self.any(visitor),
            },
            _ => self.any(visitor),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.cell.slot {
            Slot::Str(text) => visitor.visit_borrowed_str(text),
            Slot::Text(span) => visitor.visit_str(&self.context.tape.text[span.range()]),
            _ => self.other_as_text(visitor),
        }
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match (self.cell.slot, self.context.tape.str(&self.cell.slot)) {
            (Slot::Bytes(bytes), _) => visitor.visit_borrowed_bytes(bytes),
            (Slot::Blob(span), _) => visitor.visit_bytes(&self.context.tape.blob[span.range()]),
            // JSON has no bytes; they travel as base64.
            (_, Some(text)) if self.cell.node == NodeId::UNTYPED => visitor.visit_byte_buf(
                base64_simd::forgiving_decode_to_vec(text.as_bytes())
                    .map_err(|_| unfit("expected bytes in base64"))?,
            ),
            _ => self.any(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.cell.slot {
            Slot::Absent | Slot::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if let Slot::List(_) | Slot::Record(_) = self.cell.slot {
            return Items::new(self).visit(visitor);
        }
        match self.context.tape.bytes(&self.cell.slot) {
            Some(bytes) => SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor),
            None => self.any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Outcome<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Outcome<V::Value> {
        self.deserialize_seq(visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        let same = |record: &Record| self.context.by_position.get() && record.has_exactly(names);
        match (self.cell.slot, self.node().logical) {
            (Slot::Record(_), _) if self.context.shape.record(self.cell.node).is_some_and(same) => {
                Fields::new(self).visit_by_position(visitor)
            }
            (Slot::Record(_), _) => visitor.visit_map(Fields::new(self)),
            (Slot::Map(_), _) => visitor.visit_map(Entries::new(self)),
            (Slot::Int(count @ 0..), Some(Logical::Timestamp(unit))) if name == "SystemTime" => {
                let (seconds, nanos) = logical::split(count, unit);
                vec![seconds, nanos.into()].into_deserializer().deserialize_any(visitor)
            }
            _ => self.any(visitor),
        }
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_enum(Variant::of(self, variants)?)
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_unit()
    }
}
