//! Catches a serde adapter, such as `chrono::serde::ts_seconds`, that counts time in another unit
//! than its Avro field does. Both sides see only an integer.

use std::any::TypeId;

use serde::{Serialize, Serializer, ser::Impossible};

use super::{
    Slot, Unusual,
    probe::{Probe, Request, ask},
};
use crate::{Error, Logical, Result, error::mismatch, shape::Node};

const UNITS: [(i64, &str); 4] = [
    (1, "seconds"),
    (1_000, "milliseconds"),
    (1_000_000, "microseconds"),
    (1_000_000_000, "nanoseconds"),
];

/// Refuses `visitor` if it is that of one of chrono's adapters, and `node` counts something else.
pub(crate) fn check_read(visitor: TypeId, node: &Node) -> Result<()> {
    macro_rules! adapters {
        ($($module:ident),*) => {[$([
            |probe: Probe<'_>| drop(chrono::serde::$module::deserialize(probe)),
            |probe: Probe<'_>| drop(chrono::naive::serde::$module::deserialize(probe)),
        ]),*]};
    }
    // The adapters for an `Option` use the same visitors.
    let adapters: [[fn(Probe<'_>); 2]; 4] =
        adapters!(ts_seconds, ts_milliseconds, ts_microseconds, ts_nanoseconds);
    let is_it = |adapter: &fn(Probe<'_>)| ask(adapter, &[]) == Request::Integer(visitor);
    let Some(found) = adapters.iter().position(|pair| pair.iter().any(is_it)) else {
        return Ok(());
    };
    let (per_second, unit) = UNITS[found];
    match node.logical {
        Some(Logical::Timestamp(own) | Logical::LocalTimestamp(own))
            if own.per_second() == per_second =>
        {
            Ok(())
        }
        Some(_) => Err(wrong_unit("takes", unit, node)),
        None => Ok(()),
    }
}

/// Whether `value` may be the wrapper in which serde hands over a `#[serde(with)]` field. That holds
/// one reference. For any sized type the answer is a constant.
#[inline(always)]
pub(crate) fn may_be_adapted<T: ?Sized>(value: &T) -> bool {
    let own = typeid::of::<T>();
    size_of_val(value) == size_of::<&()>()
        && own != typeid::of::<i64>()
        && own != typeid::of::<f64>()
        && own != typeid::of::<&i64>()
}

/// Whether `value` serializes as an `i64` or an `Option` of one, as chrono's adapters do. A newtype
/// is the program's own integer.
pub(crate) fn is_bare_integer<T: Serialize + ?Sized>(value: &T) -> bool {
    value.serialize(IntegerProbe).is_ok()
}

/// Refuses an adapter's integer that is a time of this century in another unit than that of `node`.
/// Nothing but its size shows the unit. In the field's own unit it would be a few weeks into 1970,
/// or thousands of years from now.
pub(crate) fn check_written(slot: Slot<'_>, node: &Node) -> Result<()> {
    const THIS_CENTURY: std::ops::Range<i64> = 946_684_800..4_102_444_800;
    let (Slot::Int(count), Some(logical)) = (slot, node.logical) else { return Ok(()) };
    let own = match logical {
        Logical::Timestamp(unit) | Logical::LocalTimestamp(unit) => unit.per_second(),
        Logical::Date => 0,
        _ => return Ok(()),
    };
    match UNITS.iter().find(|(per_second, _)| THIS_CENTURY.contains(&(count / per_second))) {
        Some((per_second, unit)) if *per_second != own => {
            Err(wrong_unit("seems to give", unit, node))
        }
        _ => Ok(()),
    }
}

fn wrong_unit(verb: &str, unit: &str, node: &Node) -> Error {
    let own = match node.logical {
        Some(Logical::Timestamp(own) | Logical::LocalTimestamp(own)) => {
            UNITS.iter().find(|it| it.0 == own.per_second()).map_or("", |it| it.1)
        }
        Some(Logical::Date) => "days",
        _ => "the time of day",
    };
    mismatch(format!(
        "the Rust field {verb} {unit} since 1970, and the contract counts {own}; remove its \
         `#[serde(with)]`, as chrono's types are converted without one"
    ))
}

struct IntegerProbe;

macro_rules! refuse {
    ($($method:ident($($argument:ty),*) -> $output:ty;)*) => {$(
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<$output, Unusual> {
            Err(Unusual(None))
        }
    )*};
}

type Never = Impossible<(), Unusual>;
type Name = &'static str;

impl Serializer for IntegerProbe {
    type Ok = ();
    type Error = Unusual;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    refuse! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_str(&str) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> ();
        serialize_u64(u64) -> (); serialize_f32(f32) -> (); serialize_f64(f64) -> ();
        serialize_bytes(&[u8]) -> (); serialize_none() -> (); serialize_unit() -> ();
        serialize_unit_struct(Name) -> (); serialize_unit_variant(Name, u32, Name) -> ();
        serialize_seq(Option<usize>) -> Never; serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never; serialize_map(Option<usize>) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_struct(Name, usize) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }

    #[inline]
    fn serialize_i64(self, _: i64) -> Result<(), Unusual> {
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Unusual> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_struct<T: ?Sized>(self, _: Name, _: &T) -> Result<(), Unusual> {
        Err(Unusual(None))
    }

    #[inline]
    fn serialize_newtype_variant<T: ?Sized>(
        self,
        _: Name,
        _: u32,
        _: Name,
        _: &T,
    ) -> Result<(), Unusual> {
        Err(Unusual(None))
    }

    #[inline]
    fn collect_str<T: ?Sized>(self, _: &T) -> Result<(), Unusual> {
        Err(Unusual(None))
    }
}
