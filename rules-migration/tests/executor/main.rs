//! The `JSONATA` executor, without a registry.

mod budgets;
mod compiling;
mod idioms;
mod lineage;
mod numbers;
mod outcomes;
mod support;
