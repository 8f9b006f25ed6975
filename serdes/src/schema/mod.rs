//! Schemas, parsed.

mod shape;

pub use shape::{
    Enum, Field, InlineRule, Kind, Logical, Name, Node, NodeId, ProtobufField, Record, Shape,
    TimeUnit,
};
