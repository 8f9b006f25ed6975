//! CEL rules and inline validation for `kafka-contracts`.
//!
//! An expression is parsed by the `cel` crate and resolved to a tree (`syntax`), checked against
//! the schema, and compiled to closures (`eval`). It reads the record in place, builds what it must
//! in a reused arena, and pays for its steps and bytes from one budget.

mod eval;
mod executors;
mod functions;
mod lineage;
mod runtime;
mod syntax;

#[doc(hidden)]
pub use executors::undeclared_names;
pub use executors::{CelExecutor, CelFieldExecutor};
#[doc(hidden)]
pub use syntax::UndeclaredName;
