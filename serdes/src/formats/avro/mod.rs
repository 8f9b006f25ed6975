//! Avro.

mod bind;
mod conversion;
mod decode;
mod deserializer;
mod encode;
mod resolve;
mod serializer;
mod unbind;

pub(crate) use bind::{Dialect, bind, decimal_as_number, digits};
pub(crate) use decode::{decode, decode_raw_bytes};
pub(crate) use deserializer::deserialize;
pub(crate) use encode::encode;
pub(crate) use resolve::{Origin, Resolution};
pub(crate) use serializer::serialize;
pub(crate) use unbind::{Form, unbind};
