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
    shape::{Field, Kind, Node, NodeId, Record, Shape},
};

/// Puts `value`, as the type `node`, into the cell `target`.
#[inline]
pub(crate) fn serialize<T: Serialize + ?Sized>(
    tape: &mut Tape<'_>,
    shape: &Shape,
    (node, target): (NodeId, usize),
    value: &T,
) -> Result<()> {
    Context { tape, shape, depth: 0 }.serialize(node, target as u32, value)
}

type Done = Result<(), FastPathError>;
type Never = Impossible<(), FastPathError>;
type Name = &'static str;

struct Context<'s, 'a> {
    tape: &'s mut Tape<'a>,
    shape: &'s Shape,
    depth: usize,
}

impl Context<'_, '_> {
    #[inline(always)]
    fn serialize<T: Serialize + ?Sized>(
        &mut self,
        node: NodeId,
        target: u32,
        value: &T,
    ) -> Result<()> {
        let depth = self.depth;
        match value.serialize(AvroSerializer { context: self, place: Place::new(node, target) }) {
            Ok(()) => Ok(()),
            Err(FastPathError::Failed(error)) => Err(error),
            Err(Declined) => self.general(node, target, value, depth),
        }
    }

    #[cold]
    #[inline(never)]
    fn general<T: Serialize + ?Sized>(
        &mut self,
        node: NodeId,
        target: u32,
        value: &T,
        depth: usize,
    ) -> Result<()> {
        self.depth = depth;
        let untyped = to_tape(self.tape, value, Names::Keep, depth)?;
        self.tape.cells[target as usize] =
            bind(self.tape, self.shape, untyped, node, Dialect::SERDE, depth)?;
        Ok(())
    }
}

/// It is two words, so that it travels in registers.
struct AvroSerializer<'c, 's, 'a> {
    context: &'c mut Context<'s, 'a>,
    place: Place,
}

/// The declared type of a value in the high half, and its cell in the low.
#[derive(Clone, Copy)]
struct Place(u64);

impl Place {
    #[inline(always)]
    fn new(node: NodeId, target: u32) -> Self {
        Self(u64::from(node.0) << 32 | u64::from(target))
    }

    #[inline(always)]
    fn node(self) -> NodeId {
        NodeId((self.0 >> 32) as u32)
    }
}

impl<'s, 'a> AvroSerializer<'_, 's, 'a> {
    /// The type of a value that is not null.
    #[inline(always)]
    fn expected(&self) -> (NodeId, &'s Node) {
        let (shape, declared) = (self.context.shape, self.place.node());
        let node = if let Kind::Union(_) = shape[declared].kind {
            shape.unless_null(declared)
        } else {
            declared
        };
        (node, &shape[node])
    }

    #[inline(always)]
    fn put(&mut self, slot: Slot<'a>, node: NodeId) -> Done {
        self.context.tape.set(self.place.0 as u32 as usize, slot, node);
        Ok(())
    }

    #[inline(always)]
    fn put_if(mut self, slot: Slot<'a>, suits: impl Fn(&Kind) -> bool) -> Done {
        if suits(&self.context.shape[self.place.node()].kind) {
            return self.put(slot, self.place.node());
        }
        let (id, node) = self.expected();
        if suits(&node.kind) { self.put(slot, id) } else { Err(Declined) }
    }

    /// A string that is an enum's symbol, a UUID or a branch of a union.
    #[inline(never)]
    fn put_other_text(mut self, text: &str) -> Done {
        let (id, node) = self.expected();
        let slot = match &node.kind {
            Kind::String => {
                node.logical.map_or(Ok(()), |_| check_uuid(text))?;
                Slot::Text(self.context.tape.add_text(text)?)
            }
            Kind::Enum(symbols) => Slot::Enum(symbols.number(text).ok_or(Declined)?),
            _ => return Err(Declined),
        };
        self.put(slot, id)
    }

    #[inline(always)]
    fn open(
        &mut self,
        count: usize,
        slot: impl Fn(Span) -> Slot<'a>,
        node: NodeId,
    ) -> Result<Span, FastPathError> {
        let Context { tape, depth, .. } = &mut *self.context;
        *depth = tape.descend(*depth)?;
        let span = tape.reserve(count)?;
        self.put(slot(span), node).map(|()| span)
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

impl<'c, 's, 'a> Serializer for AvroSerializer<'c, 's, 'a> {
    type Ok = ();
    type Error = FastPathError;
    type SerializeSeq = Items<'c, 's, 'a>;
    type SerializeStruct = Fields<'c, 's, 'a>;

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

    #[inline(always)]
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

    #[inline(always)]
    fn serialize_str(mut self, text: &str) -> Done {
        let Node { kind: Kind::String, logical: None, .. } = self.context.shape[self.place.node()]
        else {
            return self.put_other_text(text);
        };
        let span = self.context.tape.add_text(text)?;
        self.put(Slot::Text(span), self.place.node())
    }

    #[inline]
    fn serialize_bytes(mut self, bytes: &[u8]) -> Done {
        let (id, Node { kind: Kind::Bytes, .. }) = self.expected() else { return Err(Declined) };
        let slot = Slot::Blob(self.context.tape.add_blob(bytes)?);
        self.put(slot, id)
    }

    #[inline]
    fn serialize_none(mut self) -> Done {
        let (_, null) = self.context.shape.null_branch(self.place.node()).ok_or(Declined)?;
        self.put(Slot::Null, null)
    }

    #[inline(always)]
    fn serialize_seq(mut self, count: Option<usize>) -> Result<Items<'c, 's, 'a>, FastPathError> {
        let ((id, &Node { kind: Kind::Array(item), .. }), Some(count)) = (self.expected(), count)
        else {
            return Err(Declined);
        };
        let span = self.open(count, Slot::List, id)?;
        Ok(Items { context: self.context, item, span, next: 0 })
    }

    #[inline(always)]
    fn serialize_struct(mut self, _: Name, _: usize) -> Result<Fields<'c, 's, 'a>, FastPathError> {
        let (id, Node { kind: Kind::Record(record), .. }) = self.expected() else {
            return Err(Declined);
        };
        let start = self.open(record.fields.len(), Slot::Record, id)?.start;
        Ok(Fields {
            context: self.context,
            record,
            start,
            given: 0,
            in_order: &record.fields,
            has_skipped: false,
        })
    }
}

struct Items<'c, 's, 'a> {
    context: &'c mut Context<'s, 'a>,
    item: NodeId,
    span: Span,
    next: u32,
}

impl SerializeSeq for Items<'_, '_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let index = self.next;
        if index == self.span.len {
            return Err(Declined);
        }
        self.next += 1;
        (self.context.serialize(self.item, self.span.start + index, value))
            .map_err(|error| error.in_item(index as usize).into())
    }

    #[inline(always)]
    fn end(self) -> Done {
        self.context.depth -= 1;
        if self.next == self.span.len { Ok(()) } else { Err(Declined) }
    }
}

struct Fields<'c, 's, 'a> {
    context: &'c mut Context<'s, 'a>,
    record: &'s Record,
    /// The cell of the first field.
    start: u32,
    given: usize,
    /// The record's fields for as long as the struct has given them in order, and then none.
    in_order: &'s [Field],
    /// A field that is missing may be one that the struct has, and left out for this value.
    has_skipped: bool,
}

impl SerializeStruct for Fields<'_, '_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Done {
        let (position, field) = match self.in_order.get(self.given) {
            Some(field) if field.name == name => (self.given, field),
            _ => {
                self.in_order = &[];
                let position = self.context.find(self.record, self.start, name)?;
                (position, &self.record.fields[position])
            }
        };
        self.given += 1;
        let target = self.start + position as u32;
        let mut filled = self.context.serialize(field.node, target, value);
        if time_unit::may_be_adapted(value) && filled.is_ok() {
            let cell = &self.context.tape.cells[target as usize];
            filled = (time_unit::check_written(cell.slot, &self.context.shape[cell.node]))
                .or_else(|error| if is_bare_integer(value) { Err(error) } else { Ok(()) });
        }
        filled.map_err(|error| error.in_field(&field.name).into())
    }

    #[inline(always)]
    fn skip_field(&mut self, _: Name) -> Done {
        self.has_skipped = true;
        Ok(())
    }

    #[inline(always)]
    fn end(self) -> Done {
        if self.given != self.record.fields.len() {
            self.context.fill_missing(self.record, self.start, self.has_skipped)?;
        }
        self.context.depth -= 1;
        Ok(())
    }
}

impl Context<'_, '_> {
    /// The position of a field that comes out of order. `start` is the cell of the record's first.
    #[inline(never)]
    fn find(&self, record: &Record, start: u32, name: Name) -> Result<usize, FastPathError> {
        let position = position_of(record, name).map_err(|_| no_such_struct_field(record, name))?;
        let is_new = matches!(self.tape.cells[start as usize + position].slot, Slot::Absent);
        is_new.then_some(position).ok_or(Declined)
    }

    #[inline(never)]
    fn fill_missing(&mut self, record: &Record, start: u32, has_skipped: bool) -> Result<()> {
        for (at, field) in (start as usize..).zip(&record.fields) {
            if matches!(self.tape.cells[at].slot, Slot::Absent) {
                let value = missing(self.tape, self.shape, field, Dialect::SERDE, self.depth);
                self.tape.cells[at] =
                    value.map_err(|error| match field.default.is_some() || has_skipped {
                        true => error,
                        false => error.with_kind(ErrorKind::TypeMismatch),
                    })?;
            }
        }
        Ok(())
    }
}
