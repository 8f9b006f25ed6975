//! Protocol Buffers.

mod decode;
#[cfg(not(feature = "protobuf"))]
mod disabled;
mod encode;
#[cfg(feature = "protobuf")]
mod from_json;
mod guards;
#[cfg(feature = "protobuf")]
mod reflect;
#[cfg(feature = "protobuf")]
mod resolve;
#[cfg(feature = "protobuf")]
mod to_json;
#[cfg(feature = "protobuf")]
mod well_known;
mod wire;

pub(crate) use decode::{decode, decode_eagerly};
#[cfg(not(feature = "protobuf"))]
pub(crate) use disabled::*;
pub(crate) use encode::encode;
pub(crate) use guards::Guards;
pub(crate) use wire::is_zero;
#[cfg(feature = "protobuf")]
pub(crate) use {
    from_json::from_untyped,
    resolve::{compare_files, resolve},
    to_json::to_untyped,
};

use crate::{schema::protobuf::ProtobufSchema, shape::Shape};

/// The writer's or the reader's schema.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub schema: &'a ProtobufSchema,
    pub shape: &'a Shape,
}

/// The options of the mapping that suit where the value goes.
#[derive(Clone, Copy)]
pub(crate) enum Mapping {
    /// `.proto` names; defaults are left out.
    PlainJson,
    /// What Java gives to migrations: lowerCamelCase names, with the defaults.
    JsonForm,
    /// For Rust types: `.proto` names, with the defaults, and 64-bit integers as numbers.
    Native,
}
