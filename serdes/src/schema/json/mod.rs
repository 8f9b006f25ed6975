//! A JSON Schema with its references, compiled.

#[cfg(feature = "json-schema")]
mod bundle;
#[cfg(feature = "json-schema")]
mod compile;
#[cfg(feature = "json-schema")]
mod crawl;
#[cfg(not(feature = "json-schema"))]
mod disabled;
#[cfg(feature = "json-schema")]
mod effort;
mod graph;
#[cfg(feature = "json-schema")]
mod outline;
#[cfg(feature = "json-schema")]
mod patterns;
#[cfg(feature = "json-schema")]
mod repair;
mod structure;
#[cfg(feature = "json-schema")]
mod validate;

use std::sync::{Arc, OnceLock};

#[cfg(not(feature = "json-schema"))]
pub(crate) use disabled::Test;
pub(crate) use graph::Graph;
pub use graph::Subschema;
use serde_json::Value as Json;
#[cfg(feature = "json-schema")]
pub(crate) use validate::Test;

use crate::Result;

pub(crate) struct JsonSchema {
    /// The root, then each reference, by URI.
    pub documents: Vec<(String, Json)>,
    pub title: Option<String>,
    pub graph: Graph,
    pub test: Test,
    structure: Option<structure::Structure>,
    #[cfg(feature = "json-schema")]
    pub registry: jsonschema::Registry<'static>,
    #[cfg(feature = "json-schema")]
    bundle: bundle::Bundle,
    /// A test for each subschema of the graph, compiled if a rule needs it.
    branch_tests: Vec<OnceLock<Result<Arc<Test>>>>,
}
