//! A generated type to a tape of Avro or Protobuf types.

use serde::{
    Serialize, Serializer,
    ser::{Impossible, SerializeMap, SerializeSeq, SerializeStruct},
};

use crate::{
    Error, Format, Result,
    error::unfit,
    formats::{
        avro::{Dialect, bind},
        protobuf::is_zero,
    },
    record::{Cell, Declined, FastPathError, Slot, Span, Tape, decline},
    shape::{Field, Kind, NodeId, Shape},
};

/// Puts `value` into the cell `target`. It must have been generated from a schema with this shape.
#[inline]
pub(crate) fn to_tape<T: Serialize + ?Sized>(
    tape: &mut Tape<'static>,
    shape: &Shape,
    (node, target): (NodeId, usize),
    value: &T,
) -> Result<()> {
    let context = &mut Context { tape, shape, depth: 0 };
    value.serialize(ByPosition::new(context, node, target as u32)).map_err(as_error)
}

/// An adapter refuses a time that is out of range with a text, which serde's errors here do not keep.
#[cold]
fn as_error(error: FastPathError) -> Error {
    match error {
        FastPathError::Failed(error) => error,
        Declined => unfit("the value does not fit the field's type"),
    }
}

type Done<T = ()> = Result<T, FastPathError>;
type Never = Impossible<(), FastPathError>;
type Name = &'static str;

struct Context<'s> {
    tape: &'s mut Tape<'static>,
    shape: &'s Shape,
    depth: usize,
}

/// It is two words, so that it travels in registers.
struct ByPosition<'c, 's> {
    context: &'c mut Context<'s>,
    /// The value's type in the high half, and its cell in the low.
    place: u64,
}

impl<'c, 's> ByPosition<'c, 's> {
    #[inline(always)]
    fn new(context: &'c mut Context<'s>, node: NodeId, target: u32) -> Self {
        Self { context, place: u64::from(node.0) << 32 | u64::from(target) }
    }

    #[inline(always)]
    fn node(&self) -> NodeId {
        NodeId((self.place >> 32) as u32)
    }

    #[inline(always)]
    fn kind(&self) -> &'s Kind {
        &self.context.shape[self.node()].kind
    }

    #[inline(always)]
    fn of_type(self, node: NodeId) -> Self {
        Self::new(self.context, node, self.place as u32)
    }

    #[inline(always)]
    fn put(&mut self, slot: Slot<'static>) -> Done {
        self.context.tape.set(self.place as u32 as usize, slot, self.node());
        Ok(())
    }

    /// A decimal, a UUID or a fixed, which the general code converts and checks.
    #[inline(never)]
    fn convert(self, slot: Slot<'static>) -> Done {
        let (node, Context { tape, shape, depth }) = (self.node(), self.context);
        tape.cells[self.place as u32 as usize] =
            bind(tape, shape, Cell::untyped(slot), node, Dialect::SERDE, *depth)?;
        Ok(())
    }

    #[inline(always)]
    fn open(
        mut self,
        count: usize,
        slot: impl Fn(Span) -> Slot<'static>,
        items: [NodeId; 2],
    ) -> Done<Children<'c, 's>> {
        let Context { tape, depth, .. } = &mut *self.context;
        *depth = tape.descend(*depth)?;
        let span = tape.reserve(count)?;
        self.put(slot(span))?;
        Ok(Children { context: self.context, start: span.start, next: 0, fields: &[], items })
    }
}

macro_rules! scalars {
    ($($method:ident($value:ident: $type:ty) => $slot:expr;)*) => {$(
        #[inline(always)]
        fn $method(mut self, $value: $type) -> Done {
            self.put($slot)
        }
    )*};
}

impl<'c, 's> Serializer for ByPosition<'c, 's> {
    type Ok = ();
    type Error = FastPathError;
    type SerializeSeq = Children<'c, 's>;
    type SerializeMap = Children<'c, 's>;
    type SerializeStruct = Children<'c, 's>;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStructVariant = Never;

    decline! {
        serialize_char(char) -> (); serialize_unit_struct(Name) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_u8(u8) -> (); serialize_u16(u16) -> ();
        serialize_tuple(usize) -> Never; serialize_tuple_struct(Name, usize) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }
    scalars! {
        serialize_bool(flag: bool) => Slot::Bool(flag);
        serialize_i64(number: i64) => Slot::Int(number);
        serialize_u32(number: u32) => Slot::UInt(number.into());
        serialize_u64(number: u64) => Slot::UInt(number);
        serialize_f32(number: f32) => Slot::Float(number);
        serialize_f64(number: f64) => Slot::Double(number);
    }

    /// The adapters of generated types then give a Protobuf time or decimal as its fields.
    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        false
    }

    #[inline(always)]
    fn serialize_i32(mut self, number: i32) -> Done {
        self.put(if let Kind::Enum(_) = self.kind() {
            Slot::Enum(number)
        } else {
            Slot::Int(number.into())
        })
    }

    #[inline(always)]
    fn serialize_str(mut self, text: &str) -> Done {
        let slot = Slot::Text(self.context.tape.add_text(text)?);
        if self.context.shape[self.node()].logical.is_some() {
            self.convert(slot)
        } else {
            self.put(slot)
        }
    }

    #[inline]
    fn serialize_bytes(mut self, bytes: &[u8]) -> Done {
        let slot = Slot::Blob(self.context.tape.add_blob(bytes)?);
        if let Kind::Fixed { .. } = self.kind() { self.convert(slot) } else { self.put(slot) }
    }

    #[inline(always)]
    fn serialize_unit(mut self) -> Done {
        self.put(Slot::Null)
    }

    #[inline(always)]
    fn serialize_none(mut self) -> Done {
        match self.context.shape.null_branch(self.node()) {
            Some((_, null)) => self.of_type(null).put(Slot::Null),
            None => self.put(Slot::Absent),
        }
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        let node = self.context.shape.unless_null(self.node());
        value.serialize(self.of_type(node))
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_unit_variant(mut self, _: Name, position: u32, _: Name) -> Done {
        self.put(Slot::Enum(position as i32))
    }

    /// The variants of a union's enum are its branches other than `null`.
    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        position: u32,
        _: Name,
        value: &T,
    ) -> Done {
        let (shape, union) = (self.context.shape, self.node());
        let mut branches =
            shape.branches(&union).iter().filter(|it| !matches!(shape[**it].kind, Kind::Null));
        value.serialize(self.of_type(*branches.nth(position as usize).ok_or(Declined)?))
    }

    #[inline(always)]
    fn serialize_seq(self, count: Option<usize>) -> Done<Children<'c, 's>> {
        let (&Kind::Array(item), Some(count)) = (self.kind(), count) else { return Err(Declined) };
        self.open(count, Slot::List, [item; 2])
    }

    #[inline(always)]
    fn serialize_map(self, count: Option<usize>) -> Done<Children<'c, 's>> {
        let (&Kind::Map { key, value }, Some(count)) = (self.kind(), count) else {
            return Err(Declined);
        };
        self.open(2 * count, Slot::Map, [key, value])
    }

    #[inline(always)]
    fn serialize_struct(self, _: Name, count: usize) -> Done<Children<'c, 's>> {
        let Kind::Record(record) = self.kind() else { return Err(Declined) };
        if record.fields.len() != count {
            return Err(Declined);
        }
        // A Protobuf message has one more cell, for its unknown fields.
        let cells = count + usize::from(self.context.shape.format == Format::Protobuf);
        Ok(Children {
            fields: &record.fields,
            ..self.open(cells, Slot::Record, [NodeId::UNTYPED; 2])?
        })
    }
}

struct Children<'c, 's> {
    context: &'c mut Context<'s>,
    start: u32,
    next: u32,
    fields: &'s [Field],
    /// The types of a map's keys and values, or twice that of a list's items.
    items: [NodeId; 2],
}

impl Children<'_, '_> {
    /// With `omits_zero`, the cell is left as decoding Protobuf bytes would leave it.
    #[inline(always)]
    fn add<T: Serialize + ?Sized>(&mut self, node: NodeId, value: &T, omits_zero: bool) -> Done {
        let target = self.start + self.next;
        self.next += 1;
        value.serialize(ByPosition::new(self.context, node, target))?;
        if omits_zero {
            let slot = &mut self.context.tape.cells[target as usize].slot;
            if is_zero(*slot) || matches!(slot, Slot::List(span) | Slot::Map(span) if span.len == 0)
            {
                *slot = Slot::Absent;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn close(self) -> Done {
        self.context.depth -= 1;
        Ok(())
    }
}

impl SerializeSeq for Children<'_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.add(self.items[0], value, false)
    }

    #[inline(always)]
    fn end(self) -> Done {
        self.close()
    }
}

impl SerializeMap for Children<'_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline(always)]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.add(self.items[0], key, false)
    }

    #[inline(always)]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        self.add(self.items[1], value, self.context.shape.format == Format::Protobuf)
    }

    #[inline(always)]
    fn end(self) -> Done {
        self.close()
    }
}

impl SerializeStruct for Children<'_, '_> {
    type Ok = ();
    type Error = FastPathError;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, _: Name, value: &T) -> Done {
        let field = self.fields.get(self.next as usize).ok_or(Declined)?;
        let omits_zero = field.protobuf.as_ref().is_some_and(|it| !it.has_presence);
        self.add(field.node, value, omits_zero)
            .map_err(|error| as_error(error).in_field(&field.name).into())
    }

    #[inline(always)]
    fn end(self) -> Done {
        self.close()
    }
}
