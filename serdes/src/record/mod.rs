//! A record in memory, between the user's type and its bytes.

mod deserializer;
pub(crate) mod json;
mod keys;
mod known_types;
pub(crate) mod logical;
pub(crate) mod marker;
pub(crate) mod number;
mod path;
mod provenance;
mod serde_error;
mod serializer;
mod tape;
pub(crate) mod time_unit;
pub(crate) mod type_probe;
mod value_probe;
mod view;

pub(crate) use deserializer::{MapKey, TapeContext, TapeDeserializer};
pub(crate) use keys::{is_same_key, key_bit};
pub(crate) use known_types::is_json_value;
pub(crate) use marker::RustType;
pub(crate) use path::{path_to, paths_to};
pub(crate) use serde_error::{FastPathError, FastPathError::Declined, SerdeError, decline};
pub(crate) use serializer::{ADAPTED, Names, record_to_tape, to_tape};
pub(crate) use tape::{Cell, Slot, Span, Tape};
pub(crate) use value_probe::{is_bare_integer, is_null};
pub(crate) use view::Document;
pub use view::{Data, FieldKey, ValueRef};
