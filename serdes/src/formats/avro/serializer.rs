//! The fast path from a serde value to a tape of Avro types.
//!
//! It knows the common pairs, such as struct and record. It declines anything else, and that one
//! value takes the general path: untyped first, then bound.

use serde::{
    Serialize, Serializer,
    ser::{Impossible, SerializeSeq, SerializeStruct},
};

use super::{
    Dialect, bind,
    bind::{missing, no_such_struct_field, position_of},
};
use crate::{
    ErrorKind, Result,
    record::{
        Declined, FastPathError, Names, Slot, Span, Tape, decline, is_bare_integer,
        logical::check_uuid, time_unit, to_tape,
    },
    shape::{Kind, NodeId, Record, Shape},
};

/// Puts `value`, as the type `node`, into the cell `target`.
#[inline]
pub(crate) fn serialize<T: Serialize + ?Sized>(
    tape: &mut Tape<'_>,
    shape: &Shape,
    node: NodeId,
    target: usize,
    value: &T,
    depth: usize,
) -> Result<()> {
    match value.serialize(AvroSerializer { tape, shape, node, target, depth }) {
        Ok(()) => Ok(()),
        Err(FastPathError::Failed(error)) => Err(error),
        Err(Declined) => general(tape, shape, node, target, value, depth),
    }
}

#[inline(never)]
fn general<T: Serialize + ?Sized>(
    tape: &mut Tape<'_>,
    shape: &Shape,
    node: NodeId,
    target: usize,
    value: &T,
    depth: usize,
) -> Result<()> {
    let untyped = to_tape(tape, value, Names::Keep, depth)?;
    tape.cells[target] = bind(tape, shape, untyped, node, Dialect::SERDE, depth)?;
    Ok(())
}

type Done = Result<(), FastPathError>;
type Never = Impossible<(), FastPathError>;
type Name = &'static str;

struct AvroSerializer<'s, 'a> {
    tape: &'s mut Tape<'a>,
    shape: &'s Shape,
    node: NodeId,
    target: usize,
    depth: usize,
}

impl<'s, 'a> AvroSerializer<'s, 'a> {
    /// The type of a value that is not null.
    #[inline(always)]
    fn expected(&self) -> (NodeId, &'s Kind) {
        match &self.shape[self.node].kind {
            Kind::Union(_) => {
                let node = self.shape.unless_null(self.node);
                (node, &self.shape[node].kind)
            }
            kind => (self.node, kind),
        }
    }

    #[inline(always)]
    fn put(self, slot: Slot<'a>, node: NodeId) -> Done {
        self.tape.set(self.target, slot, node);
        Ok(())
    }

    #[inline(always)]
    fn put_if(self, slot: Slot<'a>, suits: impl Fn(&Kind) -> bool) -> Done {
        let (node, kind) = self.expected();
        if suits(kind) { self.put(slot, node) } else { Err(Declined) }
    }

    #[inline(always)]
    fn open(&mut self, count: usize, slot: fn(Span) -> Slot<'a>, node: NodeId) -> Result<Span> {
        self.depth = self.tape.descend(self.depth)?;
        let span = self.tape.reserve(count)?;
        self.tape.set(self.target, slot(span), node);
        Ok(span)
    }
}

macro_rules! integers {
    ($($method:ident $integer:ty),*) => {$(
        #[inline(always)]
        fn $method(self, number: $integer) -> Done {
            self.serialize_i64(i64::try_from(i128::from(number)).map_err(|_| Declined)?)
        }
    )*};
}

impl<'s, 'a> Serializer for AvroSerializer<'s, 'a> {
    type Ok = ();
    type Error = FastPathError;
    type SerializeSeq = Items<'s, 'a>;
    type SerializeStruct = Fields<'s, 'a>;

    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    decline! {
        serialize_char(char) -> (); serialize_unit_struct(Name) -> ();
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_tuple(usize) -> Never; serialize_tuple_struct(Name, usize) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32);
    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);

    #[inline(always)]
    fn serialize_unit(self) -> Done {
        self.serialize_none()
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Done {
        // Such a variant may stand for a union's `null`.
        if variant.eq_ignore_ascii_case("null") {
            Err(Declined)
        } else {
            self.serialize_str(variant)
        }
    }

    #[inline]
    fn serialize_bool(self, flag: bool) -> Done {
        self.put_if(Slot::Bool(flag), |kind| matches!(kind, Kind::Bool))
    }

    #[inline]
    fn serialize_i64(self, number: i64) -> Done {
        self.put_if(Slot::Int(number), |kind| match kind {
            Kind::Int => i32::try_from(number).is_ok(),
            kind => matches!(kind, Kind::Long),
        })
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Done {
        self.put_if(Slot::Float(number), |kind| matches!(kind, Kind::Float))
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Done {
        self.put_if(Slot::Double(number), |kind| matches!(kind, Kind::Double))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Done {
        match self.expected() {
            (node, Kind::String) => {
                if self.shape[node].logical.is_some() {
                    check_uuid(text)?;
                }
                let span = self.tape.add_text(text)?;
                self.put(Slot::Text(span), node)
            }
            (node, Kind::Enum(symbols)) => {
                self.put(Slot::Enum(symbols.number(text).ok_or(Declined)?), node)
            }
            _ => Err(Declined),
        }
    }

    #[inline]
    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        let (node, Kind::Bytes) = self.expected() else { return Err(Declined) };
        let slot = Slot::Blob(self.tape.add_blob(bytes)?);
        self.put(slot, node)
    }

    #[inline]
    fn serialize_none(self) -> Done {
        let (_, null) = self.shape.null_branch(self.node).ok_or(Declined)?;
        self.put(Slot::Null, null)
    }

    #[inline]
    fn serialize_seq(mut self, count: Option<usize>) -> Result<Items<'s, 'a>, FastPathError> {
        let ((node, Kind::Array(item)), Some(count)) = (self.expected(), count) else {
            return Err(Declined);
        };
        let span = self.open(count, Slot::List, node)?;
        Ok(Items { parent: self, item: *item, span, next: 0 })
    }

    #[inline]
    fn serialize_struct(
        mut self,
        _: &'static str,
        _: usize,
    ) -> Result<Fields<'s, 'a>, FastPathError> {
        let (node, Kind::Record(record)) = self.expected() else { return Err(Declined) };
        let span = self.open(record.fields.len(), Slot::Record, node)?;
        Ok(Fields { parent: self, record, span, next: 0, in_order: true, has_skipped: false })
    }
}

struct Items<'s, 'a> {
    parent: AvroSerializer<'s, 'a>,
    item: NodeId,
    span: Span,
    next: u32,
}

impl SerializeSeq for Items<'_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let index = self.next;
        if index == self.span.len {
            return Err(Declined);
        }
        self.next += 1;
        let AvroSerializer { tape, shape, depth, .. } = &mut self.parent;
        serialize(tape, shape, self.item, (self.span.start + index) as usize, value, *depth)
            .map_err(|error| error.in_item(index as usize).into())
    }

    #[inline]
    fn end(self) -> Done {
        if self.next == self.span.len { Ok(()) } else { Err(Declined) }
    }
}

struct Fields<'s, 'a> {
    parent: AvroSerializer<'s, 'a>,
    record: &'s Record,
    span: Span,
    next: usize,
    in_order: bool,
    /// A field that is missing may be one that the struct has, and left out for this value.
    has_skipped: bool,
}

impl SerializeStruct for Fields<'_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        let mut position = self.next;
        if !self.in_order || self.record.fields.get(position).is_none_or(|field| field.name != name)
        {
            position = self.out_of_order(name)?;
        }
        self.next += 1;
        let (field, AvroSerializer { tape, shape, depth, .. }) =
            (&self.record.fields[position], &mut self.parent);
        let target = self.span.start as usize + position;
        let mut filled = serialize(tape, shape, field.node, target, value, *depth);
        if time_unit::may_be_adapted(value) && filled.is_ok() {
            let cell = &tape.cells[target];
            filled = (time_unit::check_written(cell.slot, &shape[cell.node]))
                .or_else(|error| if is_bare_integer(value) { Err(error) } else { Ok(()) });
        }
        filled.map_err(|error| error.in_field(&field.name).into())
    }

    #[inline]
    fn skip_field(&mut self, _: &'static str) -> Done {
        self.has_skipped = true;
        Ok(())
    }

    #[inline]
    fn end(self) -> Done {
        if self.next != self.record.fields.len() {
            let AvroSerializer { tape, shape, depth, .. } = self.parent;
            for (at, field) in self.span.range().zip(&self.record.fields) {
                if matches!(tape.cells[at].slot, Slot::Absent) {
                    tape.cells[at] =
                        missing(tape, shape, field, Dialect::SERDE, depth).map_err(|error| {
                            match field.default.is_some() || self.has_skipped {
                                true => error,
                                false => error.with_kind(ErrorKind::TypeMismatch),
                            }
                        })?;
                }
            }
        }
        Ok(())
    }
}

impl Fields<'_, '_> {
    #[inline(never)]
    fn out_of_order(&mut self, name: &'static str) -> Result<usize, FastPathError> {
        self.in_order = false;
        let position =
            position_of(self.record, name).map_err(|_| no_such_struct_field(self.record, name))?;
        match self.parent.tape.cells[self.span.start as usize + position].slot {
            Slot::Absent => Ok(position),
            _ => Err(Declined),
        }
    }
}
