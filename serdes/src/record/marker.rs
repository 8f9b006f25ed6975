//! How a generated type tells the library its contract.
//!
//! Serializers take any serde type, and Rust cannot ask such a type for another trait. So a generated
//! type answers when it is given to [`Marker`], which no other code can construct.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, Visitor},
    forward_to_deserialize_any,
    ser::{self, Impossible},
};

/// What a Rust type says of itself. Both texts are empty for most types.
#[derive(Debug, Clone, Copy, Default)]
pub struct RustType {
    /// The contract that it was generated from, as JSON.
    pub(crate) contract: &'static str,
    /// The Protobuf message that it was generated for, or the name of a `prost` type.
    pub(crate) name: &'static str,
}

impl RustType {
    #[inline(always)]
    pub(crate) fn of_value<T: Serialize + ?Sized>(value: &T) -> Self {
        value.serialize(Marker).err().unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn of<'de, T: Deserialize<'de>>() -> Self {
        T::deserialize(Marker).err().unwrap_or_default()
    }

    /// `prost` has no trait that names every generated type's message.
    #[inline(always)]
    pub(crate) fn of_prost<M>() -> Self {
        Self { contract: "", name: std::any::type_name::<M>() }
    }

    #[inline(always)]
    pub(crate) fn is_generated(self) -> bool {
        !self.contract.is_empty()
    }

    #[inline(always)]
    pub(crate) fn is(self, other: Self) -> bool {
        #[inline(always)]
        fn same(one: &str, other: &str) -> bool {
            one.len() == other.len() && (one.is_empty() || std::ptr::eq(one, other) || one == other)
        }
        same(self.contract, other.contract) && same(self.name, other.name)
    }
}

/// Whether a serializer or a deserializer only asks for the contract. The answer is a call of
/// `serialize_unit_variant` or `deserialize_enum`, with the contract as the enum's name and the
/// message as its variant.
#[inline(always)]
pub fn asks_for_contract<S>() -> bool {
    typeid::of::<S>() == typeid::of::<Marker>()
}

struct Marker;

type Answer<T = ()> = Result<T, RustType>;
type Never = Impossible<(), RustType>;
type Name = &'static str;

macro_rules! no_answer {
    ($($method:ident$(<$value:ident>)?($($argument:ty),*) -> $output:ty;)*) => {$(
        #[inline(always)]
        fn $method$(<$value: ?Sized>)?(self, $(_: $argument),*) -> Answer<$output> {
            Err(RustType::default())
        }
    )*};
}

/// It stands in front of the contract, since any enum makes the same calls.
pub const CONTRACT_PREFIX: &str = "kafka-contracts/1 ";

#[inline(always)]
fn answer<T>(name: Name, variant: Name) -> Answer<T> {
    Err(name
        .strip_prefix(CONTRACT_PREFIX)
        .map(|contract| RustType { contract, name: variant })
        .unwrap_or_default())
}

impl Serializer for Marker {
    type Ok = ();
    type Error = RustType;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    no_answer! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_str(&str) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> ();
        serialize_f32(f32) -> (); serialize_f64(f64) -> (); serialize_bytes(&[u8]) -> ();
        collect_str<T>(&T) -> (); serialize_none() -> (); serialize_unit() -> ();
        serialize_unit_struct(Name) -> (); serialize_newtype_struct<T>(Name, &T) -> ();
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct(Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Answer {
        value.serialize(self)
    }

    #[inline(always)]
    fn serialize_unit_variant(self, name: Name, _: u32, variant: Name) -> Answer {
        answer(name, variant)
    }
}

impl<'de> Deserializer<'de> for Marker {
    type Error = RustType;

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Answer<V::Value> {
        Err(RustType::default())
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Answer<V::Value> {
        visitor.visit_some(self)
    }

    #[inline(always)]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        variants: &'static [Name],
        _: V,
    ) -> Answer<V::Value> {
        answer(name, variants.first().copied().unwrap_or_default())
    }
}

impl ser::Error for RustType {
    fn custom<T>(_: T) -> Self {
        Self::default()
    }
}

impl de::Error for RustType {
    fn custom<T>(_: T) -> Self {
        Self::default()
    }
}

impl fmt::Display for RustType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the type was only asked for its contract")
    }
}

impl std::error::Error for RustType {}
