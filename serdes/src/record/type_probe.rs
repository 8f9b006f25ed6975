//! A `Deserializer` that has no value to give. It leads a Rust type down one path, notes what the
//! type asks for there, and fails.

use std::{
    any::TypeId,
    cell::Cell,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use serde::{
    Deserializer,
    de::{
        DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
        value::StrDeserializer,
    },
    forward_to_deserialize_any,
};

use super::{Declined, FastPathError};

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    /// The value of a struct's field or of a map's entry.
    Member(&'a str),
    Item,
    Variant(&'a str),
    /// Not a value, but which of a struct's fields this name stands for.
    Identify(&'a str),
}

/// What a type asks for. Each [`TypeId`] is its visitor's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Request {
    /// The names include the fields' aliases.
    Struct(TypeId, &'static [&'static str]),
    Enum(TypeId, &'static [&'static str]),
    Map(TypeId),
    List(TypeId),
    Integer(TypeId),
    /// A scalar other than an `i64`, or whatever is there.
    Any(TypeId),
    /// The answer to [`Step::Identify`]: a number that the names of one field share.
    Field(u64),
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct Probe<'a> {
    path: &'a [Step<'a>],
    request: &'a Cell<Request>,
    /// A type can wrap itself without end, as in `struct A(Option<Box<A>>)`.
    wrappers_left: u8,
}

/// Runs a type's `deserialize` on a probe.
pub(crate) type DeserializeFn<'r> = &'r dyn Fn(Probe<'_>);

type Outcome<T> = Result<T, FastPathError>;

/// What the type that `run` stands for asks for at the end of `path`.
pub(crate) fn ask(run: DeserializeFn<'_>, path: &[Step<'_>]) -> Request {
    let request = Cell::new(Request::Other);
    run(Probe { path, request: &request, wrappers_left: u8::MAX });
    request.get()
}

impl Probe<'_> {
    fn note<T>(self, request: Request) -> Outcome<T> {
        self.request.set(request);
        Err(Declined)
    }

    fn advanced(self) -> Self {
        Self { path: self.path.get(1..).unwrap_or_default(), ..self }
    }

    fn unwrapped(self) -> Outcome<Self> {
        Ok(Self { wrappers_left: self.wrappers_left.checked_sub(1).ok_or(Declined)?, ..self })
    }

    fn name<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        match self.path.first() {
            Some(Step::Member(name) | Step::Variant(name) | Step::Identify(name)) => {
                seed.deserialize(StrDeserializer::new(name))
            }
            _ => Err(Declined),
        }
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = FastPathError;

    forward_to_deserialize_any! {
        bool i8 i16 i32 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct tuple tuple_struct identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Outcome<V::Value> {
        self.note(Request::Any(typeid::of::<V>()))
    }

    fn deserialize_i64<V: Visitor<'de>>(self, _: V) -> Outcome<V::Value> {
        self.note(Request::Integer(typeid::of::<V>()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_some(self.unwrapped()?)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self.unwrapped()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.path {
            [] => self.note(Request::List(typeid::of::<V>())),
            _ => visitor.visit_seq(self),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.path {
            [] => self.note(Request::Map(typeid::of::<V>())),
            _ => visitor.visit_map(self),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.path {
            [] => self.note(Request::Struct(typeid::of::<V>(), names)),
            _ => visitor.visit_map(self),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match self.path {
            [] => self.note(Request::Enum(typeid::of::<V>(), variants)),
            _ => visitor.visit_enum(self),
        }
    }
}

impl<'de> SeqAccess<'de> for Probe<'_> {
    type Error = FastPathError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        // Even a type that makes do without a value must not come back for more.
        seed.deserialize(self.advanced()).and(Err(Declined))
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = FastPathError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let key = self.name(seed)?;
        if let [Step::Identify(_)] = self.path {
            // A derived struct's keys are the variants of an enum, one for each field.
            let hasher = BuildHasherDefault::<DefaultHasher>::new();
            return self.note(Request::Field(hasher.hash_one(std::mem::discriminant(&key))));
        }
        Ok(Some(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let inner = self.advanced();
        // With no path left there is no next key, so a visitor that goes on after an error ends.
        self.path = &[];
        seed.deserialize(inner).and(Err(Declined))
    }
}

impl<'de> EnumAccess<'de> for Probe<'_> {
    type Error = FastPathError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<(S::Value, Self)> {
        Ok((self.name(seed)?, self.advanced()))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = FastPathError;

    fn unit_variant(self) -> Outcome<()> {
        self.note(Request::Other)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Outcome<V::Value> {
        self.note(Request::Other)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        names: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.deserialize_struct("", names, visitor)
    }
}
