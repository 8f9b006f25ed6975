//! Schemas, parsed.

mod loaded;
mod pairing;
mod parsed;
mod repeated_keys;
mod shape;

pub use crate::formats::{findings::Problem, json::Subschema, protobuf::declaring_file};
pub use loaded::Loaded;
pub(crate) use loaded::RecordType;
pub(crate) use pairing::pair_by_name;
pub use parsed::Schema;
pub(crate) use parsed::{Detail, invalid, json_document};
pub use shape::{
    Enum, Field, InlineRule, Kind, Logical, Name, Node, NodeId, ProtobufField, Record, Shape,
    StrayTags, TimeUnit,
};
