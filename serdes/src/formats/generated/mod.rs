//! Generated types, whose fields and variants stand in the order of their schema. They go to and from
//! a tape by position, and no name is looked at.

mod deserializer;
mod fit;
mod serializer;

pub(crate) use deserializer::from_tape;
pub(crate) use fit::Fit;
pub use fit::fit;
pub(crate) use serializer::to_tape;
