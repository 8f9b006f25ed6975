//! A `Serializer` that looks no further than a value's outermost type.

use serde::{Serialize, Serializer, ser::Impossible};

use super::{Declined, FastPathError, decline};

/// Whether `value` is `None`, `()` or a JSON null, and so a tombstone.
#[inline]
pub(crate) fn is_null<T: Serialize + ?Sized>(value: &T) -> bool {
    value.serialize(Wanted::Null).is_ok()
}

/// Whether `value` serializes as an `i64` or an `Option` of one, as chrono's adapters do. A newtype
/// is the program's own integer.
pub(crate) fn is_bare_integer<T: Serialize + ?Sized>(value: &T) -> bool {
    value.serialize(Wanted::BareInteger).is_ok()
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Null,
    BareInteger,
}

type Answer = Result<(), FastPathError>;
type Never = Impossible<(), FastPathError>;
type Name = &'static str;

impl Serializer for Wanted {
    type Ok = ();
    type Error = FastPathError;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    decline! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_str(&str) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> ();
        serialize_u64(u64) -> (); serialize_f32(f32) -> (); serialize_f64(f64) -> ();
        serialize_bytes(&[u8]) -> (); collect_str<T>(&T) -> ();
        serialize_unit_struct(Name) -> (); serialize_unit_variant(Name, u32, Name) -> ();
        serialize_newtype_variant<T>(Name, u32, Name, &T) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct(Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }

    #[inline]
    fn serialize_i64(self, _: i64) -> Answer {
        (self == Self::BareInteger).then_some(()).ok_or(Declined)
    }

    #[inline]
    fn serialize_none(self) -> Answer {
        (self == Self::Null).then_some(()).ok_or(Declined)
    }

    #[inline]
    fn serialize_unit(self) -> Answer {
        self.serialize_none()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Answer {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Answer {
        if self == Self::Null { value.serialize(self) } else { Err(Declined) }
    }
}
