//! Protocol Buffers.

mod builtin;
mod decode;
mod describe;
mod encode;
mod guards;
mod mapping;
mod negative_zero;
mod reflect;
mod resolve;
mod schema;

pub use builtin::is_builtin_import;
pub(crate) use decode::decode;
pub(crate) use describe::{Encoding, Layout, WireField};
pub(crate) use encode::encode;
pub(crate) use guards::Guards;
pub(crate) use mapping::{Mapping, from_untyped, to_untyped};
pub(crate) use resolve::{Side, compare_files, local_name, resolve};
pub(crate) use schema::ProtobufSchema;
pub use schema::{declaring_file, imports_of};

/// The message that holds another one as bytes.
pub(crate) const ANY: &str = "google.protobuf.Any";
