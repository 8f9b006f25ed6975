//! Schemas, parsed.

mod loaded;
mod parsed;

mod shape;

pub use crate::formats::{json::Subschema, protobuf::declaring_file};
pub use loaded::Loaded;
pub(crate) use loaded::RecordType;
pub use parsed::Schema;
pub(crate) use parsed::{Detail, invalid, json_document};

pub use shape::{
    Enum, Field, InlineRule, Kind, Logical, Name, Node, NodeId, ProtobufField, Record, Shape,
    StrayTags, TimeUnit,
};
