//! The common migrations as data, so that a plan can run them without an expression engine.

use crate::Value;

/// A transform of an object that only moves, drops and adds top-level members.
///
/// The result starts as the members that `keep_others` and `dropped` leave, in their order. Then
/// each of `assigned` replaces the member of its name or is appended. An assignment whose source
/// member is missing does nothing. Sources always read the input.
#[derive(Debug, Clone, PartialEq)]
pub struct Reshape {
    /// Whether the input's members are kept, or the result starts empty.
    pub keep_others: bool,
    /// The members that are not kept.
    pub dropped: Vec<String>,
    /// The members that are set.
    pub assigned: Vec<(String, Source)>,
}

/// Where an assigned member comes from.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// A top-level member of the input, moved exactly as it is.
    Member(String),
    /// A constant in the JSON form.
    Constant(Value),
}
