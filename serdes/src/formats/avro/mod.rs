//! Avro.

mod bind;
mod conversion;
mod decode;
mod encode;
mod fill;
mod resolve;
mod unbind;

pub(crate) use bind::{Dialect, bind, decimal_as_number, digits};
pub(crate) use decode::{decode, decode_raw_bytes};
pub(crate) use encode::encode;
pub(crate) use fill::fill;
pub(crate) use resolve::{Origin, Resolution};
pub(crate) use unbind::{Form, unbind};
