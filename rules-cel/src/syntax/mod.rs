//! From the text of a rule to a tree whose names are resolved and checked.

mod calls;
mod check;
mod expr;
mod parse;
mod resolve;
mod source;

pub use check::UndeclaredName;
pub(crate) use check::check;
pub(crate) use expr::{Expr, Inputs, Loop, NODES_PER_STEP, Op, Quantifier, SiteId, Tree};
pub(crate) use parse::{Request, RuleType, parse};
