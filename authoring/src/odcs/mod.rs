//! The Open Data Contract Standard 3.1, in both directions.

mod columns;
mod export;
mod import;
mod properties;
mod schemas;
mod table;

use std::fmt;

pub use export::{OdcsDocument, export_odcs};
pub use import::OdcsImport;
use serde::Serialize;
pub use table::OdcsTable;

/// The `engine` of a custom quality check that is one of our rules, and the tag of a check that
/// was made from a rule or a service level.
const ENGINE: &str = "kafka-contracts";
/// The custom property of a schema object that holds the exact schema and its tag patterns.
const SOURCE: &str = "kafkaContractsSource";
/// The description that tells a volume from a count of a table's rows.
const PER_WINDOW: &str = "Records in one slo.window";

/// The members at the top of a document that are plain properties of a contract.
const PLAIN_MEMBERS: [(&str, &str); 6] = [
    ("id", "odcs.id"),
    ("name", "name"),
    ("version", "version"),
    ("domain", "domain"),
    ("tenant", "tenant"),
    ("dataProduct", "data.product"),
];
const DESCRIPTIONS: [(&str, &str); 3] =
    [("purpose", "description"), ("usage", "usage"), ("limitations", "limitations")];

/// The constraints that JSON Schema and `logicalTypeOptions` spell alike, by logical type.
fn shared_options(logical_type: &str) -> &'static [&'static str] {
    match logical_type {
        "string" => &["minLength", "maxLength", "pattern", "format"],
        "integer" | "number" => {
            &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
        }
        "array" => &["minItems", "maxItems", "uniqueItems"],
        "object" => &["minProperties", "maxProperties"],
        _ => &[],
    }
}

/// The result of a conversion, with all that did not make it across.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Converted<T> {
    /// The result.
    pub output: T,
    /// What the result lacks.
    pub unmapped: Vec<Unmapped>,
}

/// Something that the other side has no way to say.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unmapped {
    /// Where it stands in the input.
    pub path: String,
    /// Why it is left out.
    pub reason: String,
}

impl fmt::Display for Unmapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.reason)
    }
}

#[derive(Default)]
struct Notes(Vec<Unmapped>);

impl Notes {
    fn add(&mut self, path: impl Into<String>, reason: impl Into<String>) {
        self.0.push(Unmapped { path: path.into(), reason: reason.into() });
    }
}
