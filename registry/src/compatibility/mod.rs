//! Whether one schema reads the data of another, as Confluent's registry judges it.

mod avro;
mod json;
mod protobuf;
mod solver;

use kafka_contracts_serdes::{Format, schema::Schema};

use crate::CompatibilityPolicy;

/// Why `reader` cannot read all the data that `writer` allows, each reason with its place. It is
/// empty if they are compatible. Schemas too intricate to compare are not.
pub fn problems(reader: &Schema, writer: &Schema, policy: CompatibilityPolicy) -> Vec<String> {
    match (reader.shape.format, writer.shape.format) {
        (Format::Avro, Format::Avro) => avro::problems(reader, writer),
        (Format::Protobuf, Format::Protobuf) => protobuf::problems(reader, writer),
        (Format::Json, Format::Json) => json::problems(reader, writer, policy),
        (read, written) => {
            vec![format!("the writer's schema is {written} and the reader's {read}")]
        }
    }
}
