//! JSONata rules and migrations for `kafka-contracts`, which re-exports the public part.
//!
//! `jsonata-core` parses an expression (`syntax`). Its evaluator holds numbers as `f64` and has no
//! budget, so the tree is compiled (`program`) for an evaluator of our own (`run`).

mod digits;
mod executor;
mod fields;
mod idioms;
mod lineage;
mod program;
mod run;
mod syntax;

pub use executor::JsonataExecutor;
#[doc(hidden)]
pub use executor::evaluate;
