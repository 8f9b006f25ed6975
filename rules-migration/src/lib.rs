//! JSONata rules and migrations for `kafka-contracts`, which re-exports the public part.
//!
//! `jsonata-core` parses and evaluates. It holds numbers as `f64` and has no budget, so an
//! expression is first rewritten (`guard`) to call back (`run`) wherever it repeats work,
//! allocates or looks at a number.

mod executor;
mod fields;
mod guard;
mod idioms;
mod lineage;
mod run;
mod syntax;

pub use executor::JsonataExecutor;
#[doc(hidden)]
pub use executor::evaluate;
