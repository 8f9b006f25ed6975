//! The operators and functions. Each is written once, and both evaluators call it.

mod compare;
pub(crate) mod conversions;
pub(crate) mod decimals;
mod format;
mod math;
mod operators;
mod protovalidate;
mod strings;
mod time;
mod validators;
pub(crate) mod variants;

pub(crate) use cel::common::ast::operators::{ADD, DIVIDE, IN, INDEX, MULTIPLY, NEGATE, SUBSTRACT};
pub(crate) use compare::{Comparison, equal, order};

use crate::runtime::{Attempt, Cause, Run, Val};

/// What may stand before the dot in a function's name.
pub(crate) const NAMESPACES: [&str; 7] =
    ["base64", "cel", "decimals", "math", "strings", "timestamp", "variants"];

/// It is given as many arguments as its [`Function`] allows, and pays for what it scans or builds.
pub(crate) type Call = for<'a> fn(&Run<'a>, &[Val<'a>]) -> Attempt<Val<'a>>;

pub(crate) struct Function {
    pub name: &'static str,
    pub style: Style,
    /// The fewest and the most arguments, with the receiver.
    pub fewest: usize,
    pub most: usize,
    pub call: Call,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Operator,
    Global,
    Method,
    /// `size(x)` or `x.size()`.
    Either,
}

/// Stands for a variable or function that does not exist, where names go unchecked.
pub(crate) static UNKNOWN: Function = global("", 0, |_, _| Err(Cause::Unknown));

static GROUPS: [&[Function]; 8] = [
    operators::FUNCTIONS,
    conversions::FUNCTIONS,
    strings::FUNCTIONS,
    validators::FUNCTIONS,
    math::FUNCTIONS,
    decimals::FUNCTIONS,
    time::FUNCTIONS,
    variants::FUNCTIONS,
];

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    GROUPS.into_iter().flatten().find(|function| function.name == name)
}

/// One of the functions that `cel.library=protovalidate` adds or replaces.
pub(crate) fn find_in_protovalidate(name: &str) -> Option<&'static Function> {
    protovalidate::FUNCTIONS.iter().find(|function| function.name == name)
}

/// The names that an expression can call.
pub(crate) fn names<'a>() -> impl Iterator<Item = &'a str> {
    let functions = GROUPS.into_iter().flatten();
    functions.filter(|function| function.style != Style::Operator).map(|function| function.name)
}

impl Function {
    const fn new(style: Style, name: &'static str, count: usize, call: Call) -> Self {
        Self { name, style, fewest: count, most: count, call }
    }

    const fn or_up_to(self, most: usize) -> Self {
        Self { most, ..self }
    }
}

const fn global(name: &'static str, count: usize, call: Call) -> Function {
    Function::new(Style::Global, name, count, call)
}

const fn method(name: &'static str, count: usize, call: Call) -> Function {
    Function::new(Style::Method, name, count, call)
}
