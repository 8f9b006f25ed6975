//! Protocol Buffers.

mod decode;
mod encode;
mod guards;
mod mapping;
mod negative_zero;
mod reflect;
mod resolve;

pub(crate) use decode::decode;
pub(crate) use encode::encode;
pub(crate) use guards::Guards;
pub(crate) use mapping::{Mapping, from_untyped, to_untyped};
pub(crate) use resolve::{Side, compare_files, local_name, resolve};
