//! The fast path from Avro bytes straight to a serde type, for a record that no rule looks at.
//!
//! It walks containers itself, and hands each scalar to the tape's deserializer, so that both paths
//! convert alike. It reports no error: after any, the general path reads the record again.

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor, value::StrDeserializer},
};

use super::resolve::{Action, FieldStep, Resolution, Step};
use crate::{
    Limits,
    error::unfit,
    formats::varint::Input,
    record::{Cell, MapKey, SerdeError, Slot, Tape, TapeContext, TapeDeserializer},
    shape::{Field, Kind, NodeId, Shape},
};

/// Gives the value, and the number of bytes that follow it.
#[inline]
pub(crate) fn deserialize<'de, T: Deserialize<'de>>(
    resolution: &Resolution,
    (shape, root): (&Shape, NodeId),
    payload: &'de [u8],
    limits: &Limits,
) -> Option<(T, usize)> {
    static NO_TAPE: Tape<'static> = Tape::EMPTY;
    let mut stream = Stream {
        steps: &resolution.steps,
        context: TapeContext { tape: &NO_TAPE, shape, by_position: false.into() },
        input: Input(payload),
        unfinished: 0,
        depth_left: limits.depth,
        // Values that take no bytes have a limit of their own, which only the general path applies.
        values_left: (limits.record_values / 2).min(payload.len() + 1024) as u64,
    };
    let value = stream.next(0, root).and_then(T::deserialize).ok()?;
    (stream.unfinished == 0).then_some((value, stream.input.0.len()))
}

impl Resolution {
    /// Whether every value is read as it stands in the bytes, with no default and no conversion.
    pub fn can_stream(&self) -> bool {
        self.steps.iter().all(|step| match &step.action {
            Action::Record(record) => record.filled.is_empty(),
            action => !matches!(action, Action::Convert(_)),
        })
    }
}

type Outcome<T> = Result<T, SerdeError>;

#[cold]
fn declined() -> SerdeError {
    unfit("not a case for the fast path").into()
}

struct Stream<'s, 'de> {
    steps: &'s [Step],
    context: TapeContext<'s, 'de>,
    input: Input<'de>,
    /// The values that were begun and not read to their end. A type may ignore a value or swallow
    /// its error, and what follows would then be read from the wrong place.
    unfinished: usize,
    depth_left: usize,
    values_left: u64,
}

impl<'s, 'de> Stream<'s, 'de> {
    #[inline(always)]
    fn next(&mut self, step: usize, declared: NodeId) -> Outcome<Datum<'_, 's, 'de>> {
        self.unfinished += 1;
        let mut step = &self.steps[step];
        if let Action::Union(branches) = &step.action {
            step = &self.steps[*self.input.avro_choice(branches, "")?];
        }
        Ok(Datum { stream: self, step, declared })
    }

    #[inline(always)]
    fn admit(&mut self, count: u64) -> Outcome<()> {
        self.values_left = self.values_left.checked_sub(count).ok_or_else(declined)?;
        Ok(())
    }

    /// Visits a container, whose visitor must take all of it.
    #[inline(always)]
    fn nested<T>(&mut self, visit: impl FnOnce(&mut Self) -> Outcome<(T, bool)>) -> Outcome<T> {
        self.depth_left = self.depth_left.checked_sub(1).ok_or_else(declined)?;
        let (value, is_whole) = visit(self)?;
        self.depth_left += 1;
        self.unfinished -= usize::from(is_whole);
        Ok(value)
    }
}

/// One value that is about to be read, with its union's branch already chosen.
struct Datum<'r, 's, 'de> {
    stream: &'r mut Stream<'s, 'de>,
    step: &'s Step,
    declared: NodeId,
}

impl<'de> Datum<'_, '_, 'de> {
    #[inline(always)]
    fn scalar<T>(self, take: impl FnOnce(TapeDeserializer<'_, 'de>) -> Outcome<T>) -> Outcome<T> {
        let cell = Cell::new(self.stream.input.avro_scalar(&self.step.action)?, self.step.node);
        self.stream.unfinished -= 1;
        take(TapeDeserializer::new(&self.stream.context, &cell, self.declared))
    }

    /// A struct whose fields are `names` may get a record's fields by position.
    #[inline(always)]
    fn container<V: Visitor<'de>>(
        self,
        names: Option<&'static [&'static str]>,
        visitor: V,
    ) -> Outcome<V::Value> {
        let (shape, action) = (self.stream.context.shape, &self.step.action);
        self.stream.nested(|stream| match (action, &shape[self.step.node].kind) {
            (Action::Record(steps), Kind::Record(record)) => {
                stream.admit(steps.fields.len() as u64)?;
                let mut fields = Fields { stream, steps: &steps.fields, fields: &record.fields };
                let value =
                    match names.is_some_and(|it| steps.is_in_order && record.has_exactly(it)) {
                        true => visitor.visit_seq(&mut fields)?,
                        false => visitor.visit_map(&mut fields)?,
                    };
                Ok((value, fields.steps.is_empty()))
            }
            (&Action::Array(step), &Kind::Array(declared)) => {
                let mut items = Blocks::new(stream, step, declared)?;
                Ok((visitor.visit_seq(&mut items)?, items.left == 0))
            }
            (&Action::Map(step), &Kind::Map { value, .. }) => {
                let mut entries = Blocks::new(stream, step, value)?;
                Ok((visitor.visit_map(&mut entries)?, entries.left == 0))
            }
            _ => Err(declined()),
        })
    }

    /// Reads a value that the reader's schema or the Rust type has no place for.
    fn skip(self) -> Outcome<()> {
        match &self.step.action {
            Action::Record(record) => self.stream.nested(|stream| {
                stream.admit(record.fields.len() as u64)?;
                record
                    .fields
                    .iter()
                    .try_for_each(|it| stream.next(it.step, NodeId::UNTYPED)?.skip())?;
                Ok(((), true))
            }),
            action @ (Action::Array(step) | Action::Map(step)) => self.stream.nested(|stream| {
                let mut blocks = Blocks::new(stream, *step, NodeId::UNTYPED)?;
                while blocks.left > 0 {
                    if let Action::Map(_) = action {
                        blocks.next_key::<IgnoredAny>()?;
                    }
                    blocks.next_value::<IgnoredAny>()?;
                }
                Ok(((), true))
            }),
            _ => self.scalar(|_| Ok(())),
        }
    }

    #[inline(always)]
    fn is_container(&self) -> bool {
        matches!(self.step.action, Action::Record(_) | Action::Array(_) | Action::Map(_))
    }
}

/// The methods for which a container is no fit.
macro_rules! scalars {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Outcome<V::Value> {
            self.scalar(|value| value.$method($($argument,)* visitor))
        }
    )*};
}

/// The methods that have a short way for one or two of Avro's types.
macro_rules! usual {
    ($($($method:ident)* => $action:pat, $visit:ident($read:expr);)*) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            let $action = self.step.action else { return self.scalar(|it| it.$method(visitor)) };
            let value = $read(&mut self.stream.input)?;
            self.stream.unfinished -= 1;
            visitor.$visit(value)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Datum<'_, '_, 'de> {
    type Error = SerdeError;

    usual! {
        deserialize_str deserialize_string => Action::String, visit_borrowed_str(Input::avro_string);
        deserialize_i64 deserialize_u64 => Action::Long, visit_i64(Input::signed);
        deserialize_i32 deserialize_u32 => Action::Int, visit_i32(Input::avro_int);
    }
    scalars! {
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64() deserialize_i8()
        deserialize_i16() deserialize_i128() deserialize_u8() deserialize_u16() deserialize_u128()
        deserialize_bytes() deserialize_byte_buf() deserialize_unit() deserialize_identifier()
        deserialize_unit_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if self.is_container() {
            self.container(None, visitor)
        } else {
            self.scalar(|it| it.deserialize_any(visitor))
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let Action::Null = self.step.action else { return visitor.visit_some(self) };
        self.stream.unfinished -= 1;
        visitor.visit_none()
    }

    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.step.action {
            Action::Array(_) => self.container(None, visitor),
            _ => self.scalar(|it| it.deserialize_seq(visitor)),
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

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_any(visitor)
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.is_container() {
            true => self.container(Some(names), visitor),
            false => self.scalar(|it| it.deserialize_struct(name, names, visitor)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.skip()?;
        visitor.visit_unit()
    }
}

struct Fields<'r, 's, 'de> {
    stream: &'r mut Stream<'s, 'de>,
    /// The writer's fields that are still to be read.
    steps: &'s [FieldStep],
    /// All the reader's fields.
    fields: &'s [Field],
}

impl<'de> MapAccess<'de> for Fields<'_, '_, 'de> {
    type Error = SerdeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        while let [next, rest @ ..] = self.steps {
            if let Some(position) = next.position {
                return seed
                    .deserialize(StrDeserializer::new(&self.fields[position].name))
                    .map(Some);
            }
            self.steps = rest;
            self.stream.next(next.step, NodeId::UNTYPED)?.skip()?;
        }
        Ok(None)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let next = self.steps.split_off_first().ok_or_else(declined)?;
        seed.deserialize(self.stream.next(next.step, next.declared)?)
    }
}

impl<'de> SeqAccess<'de> for Fields<'_, '_, 'de> {
    type Error = SerdeError;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.next_value_seed(seed).map(Some)
    }
}

/// The items of an array, or the entries of a map.
struct Blocks<'r, 's, 'de> {
    stream: &'r mut Stream<'s, 'de>,
    step: usize,
    declared: NodeId,
    /// How many the present block still has. It is zero only after the last block.
    left: u64,
}

impl<'r, 's, 'de> Blocks<'r, 's, 'de> {
    #[inline(always)]
    fn new(stream: &'r mut Stream<'s, 'de>, step: usize, declared: NodeId) -> Outcome<Self> {
        let mut blocks = Self { stream, step, declared, left: 0 };
        blocks.begin_block().map(|()| blocks)
    }

    #[inline]
    fn begin_block(&mut self) -> Outcome<()> {
        self.stream.unfinished += 1;
        let count = self.stream.input.avro_block()?;
        self.stream.admit(count)?;
        self.stream.unfinished -= 1;
        self.left = count;
        Ok(())
    }
}

impl<'de> MapAccess<'de> for Blocks<'_, '_, 'de> {
    type Error = SerdeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.stream.unfinished += 1;
        let key = Cell::untyped(Slot::Str(self.stream.input.avro_string()?));
        let key = seed.deserialize(MapKey(TapeDeserializer::new(
            &self.stream.context,
            &key,
            NodeId::UNTYPED,
        )))?;
        self.stream.unfinished -= 1;
        Ok(Some(key))
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let value = seed.deserialize(self.stream.next(self.step, self.declared)?);
        self.left = self.left.saturating_sub(1);
        if self.left == 0 {
            self.begin_block()?;
        }
        value
    }
}

impl<'de> SeqAccess<'de> for Blocks<'_, '_, 'de> {
    type Error = SerdeError;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        if self.left == 0 { Ok(None) } else { self.next_value_seed(seed).map(Some) }
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.left as usize)
    }
}
