//! Tells a tombstone from a record before any contract is fetched.

use serde::{Serialize, Serializer, ser::Impossible};

use crate::record::{Unusual, step_aside};

/// Whether `value` is `None`, `()` or a JSON null. It looks no further than the outermost type.
#[inline]
pub(crate) fn is_null<T: Serialize + ?Sized>(value: &T) -> bool {
    value.serialize(NullProbe).is_ok()
}

struct NullProbe;

impl Serializer for NullProbe {
    type Ok = ();
    type Error = Unusual;
    type SerializeSeq = Impossible<(), Unusual>;
    type SerializeStruct = Impossible<(), Unusual>;

    step_aside!();
    step_aside!(@refuse serialize_bool(bool) -> ());
    step_aside!(@refuse serialize_i64(i64) -> ());
    step_aside!(@refuse serialize_f32(f32) -> ());
    step_aside!(@refuse serialize_f64(f64) -> ());
    step_aside!(@refuse serialize_str(&str) -> ());
    step_aside!(@refuse serialize_bytes(&[u8]) -> ());
    step_aside!(@refuse serialize_seq(Option<usize>) -> Self::SerializeSeq);
    step_aside!(@refuse serialize_struct(&'static str, usize) -> Self::SerializeStruct);

    #[inline]
    fn serialize_none(self) -> Result<(), Unusual> {
        Ok(())
    }
}
