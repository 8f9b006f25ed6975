//! A contract's fields and rules as lists, for the tools that show or compare them.
//!
//! Which tags reach a field, and which rules those select, is the coverage's to say.

mod branches;
mod fields;
mod rules;

pub use fields::{ListedField, list_fields, roots, type_name};
pub use rules::{Layer, ListedRule, Rules, action_in, is_encryption};
