//! Schemas, parsed.

mod loaded;
mod pairing;
mod parsed;
mod pattern;
mod repeated_keys;
mod shape;

pub use crate::formats::{findings::Problem, json::Subschema, protobuf::declaring_file};
pub(crate) use loaded::{Loaded, RecordType};
pub(crate) use pairing::pair_by_name;
pub use parsed::Schema;
pub(crate) use parsed::{Detail, invalid, json_document};
pub use pattern::TagPattern;
pub use shape::{
    Enum, Field, InlineRule, Kind, Logical, Name, Node, NodeId, ProtobufField, Record, Shape,
    TimeUnit,
};
