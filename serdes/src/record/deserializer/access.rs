//! Serde's views of containers and enums.

use std::slice::Iter;

use serde::{
    Deserializer,
    de::{
        DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
        value::StrDeserializer,
    },
    forward_to_deserialize_any,
};

use super::{Outcome, TapeDeserializer};
use crate::{
    error::unfit,
    record::{Cell, SerdeError, Slot},
    shape::{Field, Kind, NodeId},
};

impl<'t, 'de> TapeDeserializer<'t, 'de> {
    #[inline(always)]
    fn children(self) -> &'t [Cell<'de>] {
        match self.cell.slot {
            Slot::Record(span) | Slot::List(span) | Slot::Map(span) => {
                &self.context.tape.cells[span.range()]
            }
            _ => &[],
        }
    }

    #[inline(always)]
    fn declared_fields(self) -> &'t [Field] {
        self.context.shape.record(self.cell.node).map_or(&[], |record| &record.fields)
    }
}

/// A list's items, or a record's fields for a tuple.
pub(super) struct Items<'t, 'de> {
    parent: TapeDeserializer<'t, 'de>,
    cells: &'t [Cell<'de>],
    next: usize,
}

impl<'t, 'de> Items<'t, 'de> {
    #[inline]
    pub fn new(parent: TapeDeserializer<'t, 'de>) -> Self {
        Self { parent, cells: parent.children(), next: 0 }
    }

    #[inline]
    pub fn visit<V: Visitor<'de>>(mut self, visitor: V) -> Outcome<V::Value> {
        let value = visitor.visit_seq(&mut self)?;
        if self.next < self.cells.len() {
            return Err(unfit("the list is longer than the Rust type").into());
        }
        Ok(value)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = SerdeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let index = self.next;
        let Some(cell) = self.cells.get(index) else { return Ok(None) };
        self.next += 1;
        let declared = match &self.parent.node().kind {
            Kind::Array(item) => *item,
            _ => {
                self.parent.declared_fields().get(index).map_or(NodeId::UNTYPED, |field| field.node)
            }
        };
        (seed.deserialize(self.parent.at(cell, declared)).map(Some))
            .map_err(|error| error.0.in_item(index).into())
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.cells.len() - self.next)
    }
}

pub(super) struct Fields<'t, 'de> {
    parent: TapeDeserializer<'t, 'de>,
    fields: Iter<'t, Field>,
    cells: Iter<'t, Cell<'de>>,
}

impl<'t, 'de> Fields<'t, 'de> {
    #[inline]
    pub fn new(parent: TapeDeserializer<'t, 'de>) -> Self {
        Self { parent, fields: parent.declared_fields().iter(), cells: parent.children().iter() }
    }

    #[inline(always)]
    pub fn visit_by_position<V: Visitor<'de>>(mut self, visitor: V) -> Outcome<V::Value> {
        let result = visitor.visit_seq(&mut self);
        if result.is_err() || self.fields.len() > 0 {
            self.parent.context.by_position.set(false);
        }
        result
    }
}

impl<'de> MapAccess<'de> for Fields<'_, 'de> {
    type Error = SerdeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let field = self.fields.as_slice().first();
        field.map(|field| seed.deserialize(StrDeserializer::new(&field.name))).transpose()
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let (field, cell) = self.fields.next().zip(self.cells.next()).ok_or_else(no_value)?;
        (seed.deserialize(self.parent.at(cell, field.node)))
            .map_err(|error| error.0.in_field(&field.name).into())
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.fields.len())
    }
}

impl<'de> SeqAccess<'de> for Fields<'_, 'de> {
    type Error = SerdeError;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        (self.fields.len() > 0).then(|| self.next_value_seed(seed)).transpose()
    }

    #[inline(always)]
    fn next_element<T: serde::Deserialize<'de>>(&mut self) -> Outcome<Option<T>> {
        self.next_element_seed(std::marker::PhantomData)
    }
}

pub(super) struct Entries<'t, 'de> {
    parent: TapeDeserializer<'t, 'de>,
    pairs: &'t [Cell<'de>],
    values: NodeId,
}

impl<'t, 'de> Entries<'t, 'de> {
    #[inline]
    pub fn new(parent: TapeDeserializer<'t, 'de>) -> Self {
        let values =
            if let Kind::Map { value, .. } = parent.node().kind { value } else { NodeId::UNTYPED };
        Self { parent, pairs: parent.children(), values }
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = SerdeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let key = self.pairs.first().map(|key| MapKey(self.parent.at(key, NodeId::UNTYPED)));
        key.map(|key| seed.deserialize(key)).transpose()
    }

    #[inline(always)]
    fn next_value<T: serde::Deserialize<'de>>(&mut self) -> Outcome<T> {
        self.next_value_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        let ([key, value], rest) = self.pairs.split_first_chunk().ok_or_else(no_value)?;
        self.pairs = rest;
        let declared = self.values;
        seed.deserialize(self.parent.at(value, declared)).map_err(|SerdeError(error)| {
            let key = self.parent.context.tape.str(&key.slot).unwrap_or_default();
            SerdeError(if declared == NodeId::UNTYPED {
                error.in_member(key)
            } else {
                error.in_entry(key)
            })
        })
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.pairs.len() / 2)
    }
}

fn no_value() -> SerdeError {
    unfit("the Rust type asked for a value past the last one").into()
}

/// A map key: always a string, though a Rust map may want the number or boolean in it.
pub(crate) struct MapKey<'t, 'de>(pub TapeDeserializer<'t, 'de>);

macro_rules! parsed_keys {
    ($($method:ident $visit:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            match self.0.symbol().map(str::parse) {
                Some(Ok(key)) => visitor.$visit(key),
                _ => self.0.deserialize_str(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for MapKey<'_, 'de> {
    type Error = SerdeError;

    parsed_keys!(deserialize_i8 visit_i64, deserialize_i16 visit_i64, deserialize_i32 visit_i64);
    parsed_keys!(deserialize_u8 visit_u64, deserialize_u16 visit_u64, deserialize_u32 visit_u64);
    parsed_keys!(deserialize_i64 visit_i64, deserialize_u64 visit_u64, deserialize_bool visit_bool);
    parsed_keys!(deserialize_i128 visit_i128, deserialize_u128 visit_u128);
    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.0.deserialize_str(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.0.deserialize_enum(name, variants, visitor)
    }
}

/// The variant that a value stands for, and its contents.
pub(super) struct Variant<'t, 'de> {
    name: &'t str,
    contents: TapeDeserializer<'t, 'de>,
    /// Only its position speaks for it, so it must take the contents.
    is_guess: bool,
}

impl<'t, 'de> Variant<'t, 'de> {
    #[inline]
    pub fn of(
        value: TapeDeserializer<'t, 'de>,
        variants: &'static [&'static str],
    ) -> Outcome<Self> {
        let alone = value.context.shape.unless_null(value.declared) == value.cell.node;
        match value.symbol() {
            Some(name) if alone => Ok(Self { name, contents: value, is_guess: false }),
            _ => Self::search(value, variants, alone),
        }
    }

    fn search(
        value: TapeDeserializer<'t, 'de>,
        variants: &'static [&'static str],
        alone: bool,
    ) -> Outcome<Self> {
        let TapeDeserializer { context: &super::TapeContext { shape, .. }, cell, declared } = value;
        if let (NodeId::UNTYPED, Slot::Map(_), [key, contents]) =
            (cell.node, cell.slot, value.children())
            && let Some(name) = value.context.tape.str(&key.slot)
        {
            return Ok(Self {
                name,
                contents: value.at(contents, NodeId::UNTYPED),
                is_guess: false,
            });
        }
        let kind = &value.node().kind;
        let find = |suits: &dyn Fn(&str) -> bool| variants.iter().copied().find(|it| suits(it));
        let by_position = || {
            let others = shape.branches(&declared).iter();
            let mut others = others.filter(|&&it| !matches!(shape[it].kind, Kind::Null));
            let variant =
                variants.get(others.position(|&it| it == cell.node).filter(|_| !alone)?)?;
            // A variant that names another branch cannot stand for this one.
            let taken =
                shape.branches(&declared).iter().any(|&it| shape[it].kind.answers_to(variant));
            (!taken).then_some(*variant)
        };
        let named = find(&|variant| variant == kind.label())
            .or_else(|| find(&|variant| kind.answers_to(variant)))
            .or_else(|| value.symbol().filter(|symbol| variants.contains(symbol)));
        let name = named.or_else(by_position).ok_or_else(|| {
            let (found, label, all) = (value.describe(), kind.label(), variants.join(", "));
            unfit(format!("found {found} (`{label}`), which is none of the variants {all}"))
        })?;
        Ok(Self { name, contents: value.at(cell, cell.node), is_guess: named.is_none() })
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = SerdeError;
    type Variant = Self;

    #[inline]
    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<(S::Value, Self)> {
        Ok((seed.deserialize(StrDeserializer::<SerdeError>::new(self.name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = SerdeError;

    #[inline]
    fn unit_variant(self) -> Outcome<()> {
        if self.is_guess {
            Err(unfit("the value is none of the Rust enum's variants").into())
        } else {
            Ok(())
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(self.contents)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Outcome<V::Value> {
        self.contents.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.contents.deserialize_struct("", fields, visitor)
    }
}

/// See [`TapeDeserializer::as_event`].
pub(super) struct Event<'t, 'de> {
    pub value: TapeDeserializer<'t, 'de>,
    pub record_name: Option<&'t str>,
}

macro_rules! as_the_value {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Outcome<V::Value> {
            self.value.$method($($argument,)* visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Event<'_, 'de> {
    type Error = SerdeError;

    as_the_value! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_identifier() deserialize_ignored_any() deserialize_tuple(length: usize)
        deserialize_unit_struct(name: &'static str) deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        let full = self.record_name.unwrap_or_default();
        let simple = full.rsplit('.').next().unwrap_or_default();
        let named = (variants.iter().find(|&&variant| variant == full))
            .or_else(|| variants.iter().find(|variant| variant.eq_ignore_ascii_case(simple)));
        let tagged = matches!(self.value.children(), [key, _]
            if self.value.cell.node == NodeId::UNTYPED
                && self.value.context.tape.str(&key.slot).is_some_and(|key| variants.contains(&key)));
        match named.filter(|_| !tagged) {
            Some(name) => {
                visitor.visit_enum(Variant { name, contents: self.value, is_guess: false })
            }
            None => self.value.deserialize_enum(name, variants, visitor),
        }
    }
}
