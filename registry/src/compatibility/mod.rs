//! Whether one schema reads the data of another. For Avro and Protobuf the answer is the decoder's.

#[cfg(feature = "json-schema")]
mod json;
#[cfg(feature = "json-schema")]
mod solver;

use kafka_contracts_serdes::internal::{Problem, schema::Schema};

use crate::CompatibilityPolicy;

/// Why `reader` cannot read all the data that `writer` allows, as Confluent's registry judges it,
/// each reason with its place. It is empty if they are compatible. Schemas too intricate to compare
/// are not.
pub fn problems(reader: &Schema, writer: &Schema, policy: CompatibilityPolicy) -> Vec<String> {
    list(reader, writer, policy, Problem::is_incompatible)
}

/// As [`problems`], and also the changes that a registry accepts although some records then fail to
/// read, or are misread by other clients: a narrower number, a date that becomes a timestamp.
pub fn read_problems(reader: &Schema, writer: &Schema, policy: CompatibilityPolicy) -> Vec<String> {
    list(reader, writer, policy, |_| true)
}

fn list(
    reader: &Schema,
    writer: &Schema,
    policy: CompatibilityPolicy,
    counts: fn(&Problem) -> bool,
) -> Vec<String> {
    match reader.problems_reading(writer) {
        Some(problems) => problems.iter().filter(|it| counts(it)).map(Problem::to_string).collect(),
        #[cfg(feature = "json-schema")]
        None => json::problems(reader, writer, policy),
        #[cfg(not(feature = "json-schema"))]
        None => vec![format!("{policy:?} cannot be checked without the feature `json-schema`")],
    }
}
