//! JSON and JSON Schema.

mod effort;
mod graph;
mod outline;
mod parse;
mod print;
mod schema;
mod validate;

pub(crate) use graph::Graph;
pub use graph::Subschema;
pub(crate) use parse::{parse, parse_copied};
pub(crate) use print::{NonFinite, print};
pub(crate) use schema::JsonSchema;
pub(crate) use validate::Test;
