//! The types that records can be read as.

use std::any::type_name;

use serde::Deserialize;

use super::{
    PlainJson, Protobuf,
    rust_type::{all_mismatches, check, read_as},
};
use crate::{
    Direction, Error, Format, Result, Value,
    engine::{BarePayload, Delivery},
    error::malformed,
    formats::avro::Form,
    record::{
        Document, RustType,
        json::{self, NonFinite},
    },
    schema::RecordType,
};

/// A type that a [`Deserializer`](super::Deserializer) gives: any serde type, a [`Protobuf`]
/// message, [`PlainJson`], or a dynamic [`Value`].
///
/// A serde type may borrow strings and bytes from the record, as long as no rule replaced them. A
/// serde enum takes the variant that is named after the record's type.
pub trait Decode<'de>: ReadValue<'de> {}

impl<'de, T: ReadValue<'de>> Decode<'de> for T {}

/// A type that is made from a Protobuf payload. Every `prost` message is one; implement it for an
/// enum to read a topic of several messages.
pub trait FromProtobuf: Sized {
    /// Decodes `payload`, which is the message called `full_name` after its rules have run.
    fn from_protobuf(full_name: &str, payload: &[u8]) -> Result<Self>;

    /// Whether it has kept these bytes of its payload. A type that leaves out an encrypted field
    /// needs no key for it.
    fn holds(&self, _bytes: &[u8]) -> bool {
        true
    }
}

#[cfg(feature = "protobuf")]
impl<M: prost::Message + Default> FromProtobuf for M {
    #[inline]
    fn from_protobuf(_: &str, payload: &[u8]) -> Result<Self> {
        M::decode(payload).map_err(|cause| malformed(cause.to_string()))
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        crate::engine::contains(&self.encode_to_vec(), bytes)
    }
}

/// The type of the records that a Rust type is compared with.
#[derive(Clone, Copy)]
pub struct Expected<'a>(&'a RecordType);

impl<'a> Expected<'a> {
    pub(super) fn new(record: &'a RecordType) -> Self {
        Self(record)
    }
}

/// How a value is made from a record. It is not exported, so only this crate implements [`Decode`].
pub trait ReadValue<'de>: Sized {
    /// Whether it decodes a Protobuf payload itself.
    const TAKES_PAYLOAD: bool = false;
    fn take(source: Delivery<'_, 'de>) -> Result<Self>;

    /// What a read has to know of the type.
    #[inline]
    fn rust_type() -> RustType {
        RustType::default()
    }

    /// What a value of the type would say of itself on a write.
    fn written_type() -> RustType {
        Self::rust_type()
    }

    /// Each field in which the type differs from a contract.
    fn mismatches(_: Expected<'_>, _: Direction) -> Vec<Error> {
        Vec::new()
    }

    /// Reads the payload with no tape in between, or declines.
    #[inline]
    fn stream(_payload: BarePayload<'_, 'de>) -> Option<Self> {
        None
    }
}

impl<'de, T: Deserialize<'de>> ReadValue<'de> for T {
    #[inline]
    fn take(source: Delivery<'_, 'de>) -> Result<Self> {
        let (record, fast_paths) = (source.record(), source.fast_paths());
        if Self::rust_type().is_generated() && record.format() == Format::Protobuf {
            return source.into_generated();
        }
        source.look(None, |tape, cell| read_as(record, (tape, cell), fast_paths))
    }

    #[inline(always)]
    fn rust_type() -> RustType {
        RustType::of::<T>()
    }

    fn mismatches(Expected(record): Expected<'_>, direction: Direction) -> Vec<Error> {
        // The plan for a generated type is made only if the type fits.
        let is_planned = Self::rust_type().is_generated()
            && (record.format() != Format::Json || direction == Direction::Write);
        if is_planned { Vec::new() } else { all_mismatches::<T>(record, direction) }
    }

    #[inline]
    fn stream(payload: BarePayload<'_, 'de>) -> Option<Self> {
        check::<T>(payload.record()).ok().and_then(|()| payload.deserialize())
    }
}

impl<M: FromProtobuf> ReadValue<'_> for Protobuf<M> {
    const TAKES_PAYLOAD: bool = true;
    #[inline]
    fn take(source: Delivery<'_, '_>) -> Result<Self> {
        let full_name = source.record().name().unwrap_or_default();
        source
            .into_message(type_name::<M>(), |it| M::from_protobuf(full_name, it), M::holds)
            .map(Self)
    }

    fn written_type() -> RustType {
        RustType::of_prost::<M>()
    }

    fn mismatches(Expected(record): Expected<'_>, _: Direction) -> Vec<Error> {
        Vec::from_iter((record.format() != Format::Protobuf).then(|| record.not_protobuf()))
    }
}

impl ReadValue<'_> for PlainJson {
    fn take(source: Delivery<'_, '_>) -> Result<Self> {
        source.look(Some(Form::PlainJson), |tape, cell| {
            let mut text = Vec::new();
            json::print(tape, cell, NonFinite::Quote, &mut text)?;
            String::from_utf8(text).map(Self).map_err(|_| malformed("a string is not UTF-8"))
        })
    }
}

impl ReadValue<'_> for Value {
    fn take(source: Delivery<'_, '_>) -> Result<Self> {
        let shape = source.record().shape();
        source.look(Some(Form::Dynamic), |tape, cell| {
            Ok(Document { tape, shape }.view(cell).to_value())
        })
    }
}
