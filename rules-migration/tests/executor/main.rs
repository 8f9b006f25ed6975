//! The `JSONATA` executor, without a registry.

mod budgets;
mod compiling;
mod idioms;
mod language;
mod lineage;
mod numbers;
mod outcomes;
mod support;
