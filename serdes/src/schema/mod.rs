//! Parses the schema of a contract, with its references, into a [`Shape`](crate::shape::Shape).

mod avro;
pub(crate) mod json;
mod keywords;
mod loaded;
mod parsed;
pub(crate) mod protobuf;
mod repeated_keys;
mod rust_types;

pub use json::Subschema;
pub use loaded::Loaded;
pub(crate) use loaded::RecordType;
pub use parsed::Schema;
pub(crate) use parsed::{Detail, json_document};
#[cfg(feature = "protobuf")]
pub use protobuf::{declared_name, declaring_file, write_builtin_imports};
pub use protobuf::{import_to_register, imports_of, is_builtin_import};
use rust_types::RustTypes;
