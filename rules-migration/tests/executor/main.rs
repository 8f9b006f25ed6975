//! The `JSONATA` executor, without a registry.

mod budgets;
mod compiling;
mod idioms;
mod numbers;
mod outcomes;
mod support;
