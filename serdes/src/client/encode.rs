//! The values that can be written.

use serde::Serialize;

use super::{JsonForm, Outgoing, PlainJson, records::Surroundings};
use crate::{
    Format, Result, Value,
    engine::Sink,
    formats::{
        avro::{self, Dialect},
        codec::as_json,
    },
    record::{RustType, is_json_value, is_null, json, record_to_tape},
};

/// A value that a [`Serializer`](super::Serializer) takes: any serde type, a [`Protobuf`](super::Protobuf) message,
/// [`PlainJson`], a dynamic [`Value`], or one of those in an [`Outgoing`].
pub trait Encode: WriteValue {}

impl<T: WriteValue + ?Sized> Encode for T {}

/// How a value gets into a record. It is not exported, so only this crate implements [`Encode`].
pub trait WriteValue {
    fn put(&self, sink: Sink<'_>) -> Result<()>;

    #[inline]
    fn is_tombstone(&self) -> bool {
        false
    }

    #[inline]
    fn rust_type(&self) -> RustType {
        RustType::default()
    }

    /// Appends the payload with no tape in between, or declines.
    #[inline]
    fn append(&self, _target: Target<'_>, _out: &mut Vec<u8>) -> bool {
        false
    }

    /// The rest of the Kafka record.
    #[inline]
    fn surroundings(&self) -> Surroundings<'_> {
        Surroundings::default()
    }
}

/// The plan that a payload is appended for.
#[derive(Clone, Copy)]
pub struct Target<'a>(pub(super) &'a crate::engine::WritePlan);

impl<T: Serialize + ?Sized> WriteValue for T {
    #[inline]
    fn put(&self, mut sink: Sink<'_>) -> Result<()> {
        let record = sink.record;
        if self.rust_type().is_generated() && record.format() != Format::Json {
            return sink.put_generated(self);
        }
        // A `serde_json::Value` has no bytes, decimals or times, so it follows the rules of plain JSON.
        if record.format() == Format::Avro && !is_json_value::<T>() {
            let root = sink.begin();
            return avro::serialize(sink.tape, record.shape(), (record.node, root), self);
        }
        // A schema may describe serde's own form of an enum, with a field for the variant.
        let has_field = |name: &str| {
            record.shape().record(record.node).is_some_and(|it| it.field(name).is_some())
        };
        let record_name = |variant: &str| record.name().filter(|_| !has_field(variant));
        sink.put(Dialect::PLAIN_JSON, |tape| record_to_tape(tape, self, record_name))
    }

    #[inline]
    fn is_tombstone(&self) -> bool {
        is_null(self)
    }

    #[inline(always)]
    fn rust_type(&self) -> RustType {
        RustType::of_value(self)
    }
}

#[cfg(feature = "protobuf")]
impl<M: prost::Message> WriteValue for super::Protobuf<&M> {
    #[inline]
    fn put(&self, sink: Sink<'_>) -> Result<()> {
        if sink.record.format() != Format::Protobuf {
            return Err(sink.record.not_protobuf());
        }
        self.0.encode_raw(sink.message);
        Ok(())
    }

    #[inline]
    fn rust_type(&self) -> RustType {
        RustType::of_prost::<M>()
    }

    #[inline]
    fn append(&self, target: Target<'_>, out: &mut Vec<u8>) -> bool {
        let is_protobuf = target.0.record.format() == Format::Protobuf;
        if is_protobuf {
            self.0.encode_raw(out);
        }
        is_protobuf
    }
}

impl<S: AsRef<str>> WriteValue for PlainJson<S> {
    fn put(&self, sink: Sink<'_>) -> Result<()> {
        sink.put(Dialect::PLAIN_JSON, |tape| json::parse_copied(tape, self.0.as_ref(), 0))
    }

    fn is_tombstone(&self) -> bool {
        self.0.as_ref().trim() == "null"
    }
}

impl WriteValue for JsonForm<'_> {
    fn put(&self, sink: Sink<'_>) -> Result<()> {
        sink.put(Dialect::JSON_FORM, |tape| json::parse_copied(tape, self.0, 0))
    }
}

impl WriteValue for Value {
    fn put(&self, sink: Sink<'_>) -> Result<()> {
        let is_json = sink.record.format() == Format::Json;
        sink.put(Dialect::SERDE, |tape| {
            let cell = tape.add_value(self, 0)?;
            let root = tape.push(cell);
            if is_json {
                as_json(tape, root)?;
            }
            Ok(tape.cells[root])
        })
    }

    fn is_tombstone(&self) -> bool {
        matches!(self, Value::Null)
    }
}

impl<T: Encode + ?Sized> WriteValue for Outgoing<'_, T> {
    #[inline]
    fn put(&self, sink: Sink<'_>) -> Result<()> {
        self.value.put(sink)
    }

    #[inline]
    fn is_tombstone(&self) -> bool {
        self.value.is_tombstone()
    }

    #[inline]
    fn rust_type(&self) -> RustType {
        self.value.rust_type()
    }

    #[inline]
    fn append(&self, target: Target<'_>, out: &mut Vec<u8>) -> bool {
        self.value.append(target, out)
    }

    #[inline]
    fn surroundings(&self) -> Surroundings<'_> {
        self.surroundings
    }
}
