//! Wrappers for the values that are not serde types.

use std::fmt;

/// A Protobuf message: write `&Protobuf(&message)`, and read `Protobuf<Message>`.
///
/// It is written as the schema's message of the same name as its Rust type, unless the serializer
/// has a record name. `Debug` does not show it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Protobuf<M>(pub M);

/// JSON text that stands for a record of any format. `Debug` does not show it.
///
/// In Avro, unions are bare, bytes are base64, decimals and UUIDs are strings, and dates and times
/// are their integers. Protobuf has its standard JSON mapping with the `.proto` field names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PlainJson<S = String>(pub S);

/// The JSON form that rules see and dead letters hold: unions may be wrapped, and Avro's bytes are
/// Latin-1.
pub struct JsonForm<'a>(pub &'a str);

impl<M> fmt::Debug for Protobuf<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Protobuf(..)")
    }
}

impl<S> fmt::Debug for PlainJson<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PlainJson(..)")
    }
}
