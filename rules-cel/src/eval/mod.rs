//! Running an expression.
//!
//! There are two evaluators over one set of values and functions. `general` walks the tree and is
//! the reference; `closures` is what records normally meet. The simplest conditions need neither,
//! and are a `predicate`.

mod closures;
mod export;
mod fault;
mod general;
mod loops;
mod operand;
mod partial;
mod predicate;
mod program;

pub(crate) use closures::{Compiler, Test};
pub(crate) use export::export;
pub(crate) use fault::Fault;
pub(crate) use partial::{fold_tree, verdict_at};
pub(crate) use predicate::Predicate;
pub(crate) use program::{Body, Program};
