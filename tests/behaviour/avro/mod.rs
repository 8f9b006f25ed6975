//! Avro records from and to Rust's types.

mod agreement;
mod bad_input;
mod logical_types;
mod schemas;
mod serde_types;
mod unions;

use std::fmt::Debug;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;

use crate::support::schemas::{avro, on_both_paths, payload};

/// Writes `value` and reads it back, with and without the fast paths. Gives its payload.
#[track_caller]
fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(
    schema: &Json,
    value: &T,
) -> Vec<u8> {
    let mut payloads = Vec::new();
    for topic in on_both_paths(&avro(schema.clone())) {
        let record = topic.serializer.serialize_blocking(value).unwrap();
        assert_eq!(
            topic.deserializer.deserialize_blocking::<T>(&record).unwrap().as_ref(),
            Some(value)
        );
        payloads.push(payload(&record).to_vec());
    }
    assert_eq!(payloads[0], payloads[1]);
    payloads.remove(0)
}
