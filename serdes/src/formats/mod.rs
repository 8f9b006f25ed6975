//! The codecs of the three formats, and whether one schema reads another's records.

pub(crate) mod avro;
pub(crate) mod codec;
mod evolution;
pub(crate) mod findings;
pub(crate) mod generated;
pub(crate) mod protobuf;
pub(crate) mod varint;
