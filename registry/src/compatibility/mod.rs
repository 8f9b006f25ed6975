//! Whether one schema reads the data of another. For Avro and Protobuf the answer is the decoder's.

#[cfg(feature = "json-schema")]
mod json;
#[cfg(feature = "json-schema")]
mod solver;

use kafka_contracts_serdes::internal::{Problem, schema::Schema};

use crate::{CompatibilityPolicy, RegistryConfig};

/// Why `new` may not follow `old`, the schema of `version`, at the level of `config`.
pub fn problems_following(
    new: &Schema,
    (version, old): (u32, &Schema),
    config: &RegistryConfig,
) -> Vec<String> {
    let level = config.compatibility.unwrap_or_default();
    let policy = config.compatibility_policy.unwrap_or_default();
    let directions = [
        (level.is_backward(), new, old, format!("it cannot read version {version}")),
        (level.is_forward(), old, new, format!("version {version} cannot read it")),
    ];
    let mut found = Vec::new();
    for (_, reader, writer, verdict) in directions.into_iter().filter(|it| it.0) {
        match (old.shape.format, new.shape.format) {
            (was, is) if was != is => return vec![format!("version {version} is {was}, not {is}")],
            _ => found.extend(
                problems(reader, writer, policy).iter().map(|it| format!("{verdict}: {it}")),
            ),
        }
    }
    found
}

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
