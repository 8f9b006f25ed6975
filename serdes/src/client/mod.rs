//! What programs hold: a client, and its serializers and deserializers.

mod contracts;
mod decode;
mod deserializer;
mod encode;
mod letter_origin;
mod options;
mod plan_cache;
mod planning;
mod records;
mod rust_type;
mod serializer;
mod wrappers;

pub use contracts::{Contracts, Parts};
pub use decode::{Decode, FromProtobuf};
pub use deserializer::Deserializer;
pub use encode::Encode;
pub use records::{Incoming, Outgoing, Received, Serialized, Written};
pub use serializer::Serializer;
pub use wrappers::{JsonForm, PlainJson, Protobuf};
