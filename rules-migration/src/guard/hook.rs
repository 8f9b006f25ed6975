//! What a rewritten expression asks of its evaluation.

use std::ops::AddAssign;

use jsonata_core::ast::BinaryOp;

use crate::run::{Builtin, Pattern};

/// The one host function. Its first argument is the number of a [`Site`].
pub(crate) const HOOK: &str = "\0";

/// One call of the host function in the rewritten tree.
pub(crate) struct Site {
    pub hook: Hook,
    /// The operator or call in the source that errors are blamed on.
    pub position: Option<usize>,
}

/// Each variant says what it takes and gives.
pub(crate) enum Hook {
    /// `(value?)`: pays for the code that made the value and for its route, and gives it back.
    Flow(Cost, Route),
    /// `(item, verdict)`: a filter's verdict, as a boolean or indexes. An item that stays pays for
    /// its route.
    Select(Cost, Route),
    /// `(key, item)`: a sort or group key, in a form that the engine can compare.
    Key(Cost, Route),
    /// `(value)`: its truth.
    Truth,
    /// `(left, right)`
    Operator(BinaryOp),
    /// `(number)`
    Negate,
    /// `()`: a literal that `f64` would round.
    LongNumber(String),
    /// `(context, arguments…)`
    Builtin(&'static Builtin),
    /// `(collection)`: pays for the visit of a higher-order function, and gives it back.
    Visit,
    /// `(value)`: whether it is a function.
    IsFunction,
    /// `(function)`: whether it has at least so many parameters.
    Takes(usize),
    /// `(value)`: gives it back if it is a function, and otherwise fails with this code.
    Callable(&'static str),
    /// `(text, from)`: the first match of a regular expression.
    Regex(Pattern),
    /// `(pattern, replacement?)`: whether either is a function that the engine has to call.
    CallsBack,
    /// `(text, pattern)`: pays for a search by the engine, and gives the pattern in its form.
    Matcher,
    /// `(text, pattern, match, replacement, what it returned)`: the text to put for the match.
    Replacement,
    /// `(empty function, context, source, focus?)`: the function, with `source` as its body.
    Eval,
    /// `(value)`: a copy that shares no object, wrapped so that a path takes it as one item.
    Unshare,
    /// `(located)`: the objects among it.
    Targets,
    /// `(object, update, deletions?)`: one edit.
    Edit,
    /// `(copy, edits)`: the copy with the edits made.
    Patch,
}

/// The price of running some code once, apart from what depends on its data.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub steps: u64,
    pub bytes: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.bytes += other.bytes;
    }
}

/// The path steps that the engine takes from a value before it next calls back.
#[derive(Clone, Default)]
pub(crate) struct Route {
    pub hops: Vec<Hop>,
    /// Whether an array at its end is copied into a longer one.
    pub gathers: bool,
    /// The variables that the engine keeps beside each item, in a path that has `@`, `#` or `%`.
    pub bindings: u64,
}

#[derive(Clone)]
pub(crate) enum Hop {
    Name(String),
    Index(f64),
    /// `$`
    Same,
    /// `*`
    Children,
    /// `**`
    Descendants,
}
