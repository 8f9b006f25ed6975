//! JSONata rules and migrations for `kafka-contracts`, which re-exports the public part.
//!
//! An expression is parsed (`syntax`) into a tree (`program`). The evaluator (`run`) keeps numbers
//! exact and stays within a budget. The other modules tell what a tree does without running it.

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
