//! The fast path from Avro bytes straight to a serde type, for a record that no rule looks at.
//!
//! It walks containers itself, and hands each scalar to the tape's deserializer, so that both paths
//! convert alike. It reports no error: after any, the general path reads the record again.

use std::marker::PhantomData;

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
    shape::{Field, NodeId, Shape},
};

/// Gives the value, and the number of bytes that follow it.
#[inline]
pub(crate) fn deserialize<'de, T: Deserialize<'de>>(
    resolution: &Resolution,
    shape: &Shape,
    payload: &'de [u8],
    limits: &Limits,
) -> Option<(T, usize)> {
    static NO_TAPE: Tape<'static> = Tape::EMPTY;
    let mut stream = Stream {
        steps: &resolution.steps,
        context: TapeContext { tape: &NO_TAPE, shape, by_position: false.into() },
        input: Input(payload),
        unfinished: 1,
        depth_left: limits.depth,
        // Values that take no bytes have a limit of their own, which only the general path applies.
        values_left: (limits.record_values / 2).min(payload.len() + 1024) as u64,
    };
    let value = stream.next(0).and_then(T::deserialize).ok()?;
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
    /// The values that are known to come and have not been read to their end. A type may ignore a value or swallow
    /// its error, and what follows would then be read from the wrong place.
    unfinished: usize,
    depth_left: usize,
    values_left: u64,
}

impl<'s, 'de> Stream<'s, 'de> {
    #[inline(always)]
    fn next(&mut self, step: usize) -> Outcome<Datum<'_, 's, 'de>> {
        let mut step = &self.steps[step];
        if let Action::Union(branches) = &step.action {
            step = &self.steps[*self.input.avro_choice(branches, "")?];
        }
        Ok(Datum { stream: self, step })
    }

    #[inline(always)]
    fn expect(&mut self, count: u64) -> Outcome<()> {
        self.values_left = self.values_left.checked_sub(count).ok_or_else(declined)?;
        self.unfinished += count as usize;
        Ok(())
    }

    #[inline(always)]
    fn nested<T>(&mut self, visit: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.depth_left = self.depth_left.checked_sub(1).ok_or_else(declined)?;
        self.unfinished -= 1;
        let value = visit(self);
        self.depth_left += 1;
        value
    }
}

/// One value that is about to be read, with its union's branch already chosen.
struct Datum<'r, 's, 'de> {
    stream: &'r mut Stream<'s, 'de>,
    step: &'s Step,
}

impl<'de> Datum<'_, '_, 'de> {
    #[inline(always)]
    fn scalar<T>(self, take: impl FnOnce(TapeDeserializer<'_, 'de>) -> Outcome<T>) -> Outcome<T> {
        let cell = Cell::new(self.stream.input.avro_scalar(&self.step.action)?, self.step.node);
        self.stream.unfinished -= 1;
        take(TapeDeserializer::new(&self.stream.context, &cell, self.step.declared))
    }

    #[cold]
    #[inline(never)]
    fn unusual<T>(self, take: impl FnOnce(TapeDeserializer<'_, 'de>) -> Outcome<T>) -> Outcome<T> {
        self.scalar(take)
    }

    /// A struct whose fields are `names` may get a record's fields by position.
    #[inline(always)]
    fn container<V: Visitor<'de>>(
        self,
        names: Option<&'static [&'static str]>,
        visitor: V,
    ) -> Outcome<V::Value> {
        let Self { stream, step } = self;
        match &step.action {
            Action::Record(steps) => {
                let record = stream.context.shape.record(step.node).ok_or_else(declined)?;
                let by_position =
                    names.is_some_and(|it| steps.is_in_order && record.has_exactly(it));
                stream.expect(steps.fields.len() as u64)?;
                let steps = steps.fields.iter();
                stream.nested(|stream| match by_position {
                    true => visitor.visit_seq(Fields { stream, steps, fields: &[] }),
                    false => visitor.visit_map(Fields { stream, steps, fields: &record.fields }),
                })
            }
            &Action::Array(step) => stream.nested(|it| visitor.visit_seq(Blocks::new(it, step)?)),
            &Action::Map(step) => stream.nested(|it| visitor.visit_map(Blocks::new(it, step)?)),
            _ => Err(declined()),
        }
    }

    /// Reads a value that the reader's schema or the Rust type has no place for.
    fn skip(self) -> Outcome<()> {
        match &self.step.action {
            Action::Record(record) => {
                self.stream.expect(record.fields.len() as u64)?;
                self.stream.nested(|stream| {
                    record.fields.iter().try_for_each(|it| stream.next(it.step)?.skip())
                })
            }
            action @ (Action::Array(step) | Action::Map(step)) => self.stream.nested(|stream| {
                let mut blocks = Blocks::new(stream, *step)?;
                while blocks.left > 0 {
                    if let Action::Map(_) = action {
                        blocks.next_key::<IgnoredAny>()?;
                    }
                    blocks.next_value::<IgnoredAny>()?;
                }
                Ok(())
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
            let $action = self.step.action else { return self.unusual(|it| it.$method(visitor)) };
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
            _ => self.unusual(|it| it.deserialize_seq(visitor)),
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
        match self.step.action {
            Action::Record(_) | Action::Map(_) => self.container(Some(names), visitor),
            _ => self.unusual(|it| it.deserialize_struct(name, names, visitor)),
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
    steps: std::slice::Iter<'s, FieldStep>,
    /// All the reader's fields.
    fields: &'s [Field],
}

impl<'de> MapAccess<'de> for Fields<'_, '_, 'de> {
    type Error = SerdeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        while let [next, ..] = self.steps.as_slice() {
            if let Some(position) = next.position {
                return seed
                    .deserialize(StrDeserializer::new(&self.fields[position].name))
                    .map(Some);
            }
            self.steps.next();
            self.stream.next(next.step)?.skip()?;
        }
        Ok(None)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let next = self.steps.next().ok_or_else(declined)?;
        seed.deserialize(self.stream.next(next.step)?)
    }
}

impl<'de> SeqAccess<'de> for Fields<'_, '_, 'de> {
    type Error = SerdeError;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.next_value_seed(seed).map(Some)
    }

    #[inline(always)]
    fn next_element<T: Deserialize<'de>>(&mut self) -> Outcome<Option<T>> {
        self.next_element_seed(PhantomData)
    }
}

/// The items of an array, or the entries of a map.
struct Blocks<'r, 's, 'de> {
    stream: &'r mut Stream<'s, 'de>,
    step: usize,
    /// How many the present block still has. It is zero only after the last block.
    left: u64,
}

impl<'r, 's, 'de> Blocks<'r, 's, 'de> {
    #[inline(always)]
    fn new(stream: &'r mut Stream<'s, 'de>, step: usize) -> Outcome<Self> {
        let mut blocks = Self { stream, step, left: 0 };
        blocks.begin_block().map(|()| blocks)
    }

    #[inline(always)]
    fn begin_block(&mut self) -> Outcome<()> {
        self.stream.unfinished += 1;
        let count = self.stream.input.avro_block()?;
        self.stream.expect(count)?;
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
        self.left = self.left.checked_sub(1).ok_or_else(declined)?;
        let value = seed.deserialize(self.stream.next(self.step)?);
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
