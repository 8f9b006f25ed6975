//! Regular expressions whose every step is paid for. CEL, JSONata and JSON Schema each respell
//! their own syntax as Rust's, and match here.

mod automata;
mod backtrack;
mod finder;

use std::{cell::Cell, fmt};

pub use finder::{Finder, Found};

use self::{
    automata::{Lazy, Table},
    backtrack::Backtracker,
};

/// Memory is paid for before it is taken, so a budget is also a cap on memory.
pub const BYTES_BUILT_PER_STEP: usize = 16;
/// How much text one step reads.
pub const BYTES_SCANNED_PER_STEP: usize = 32;

/// What pays for compiling and matching, in the steps of `limits.expression.cost`.
pub trait Budget {
    /// Takes `steps` from it.
    fn pay(&self, steps: usize) -> Paid<()>;

    /// Pays for reading `bytes`.
    #[inline(always)]
    fn pay_to_scan(&self, bytes: usize) -> Paid<()> {
        self.pay(bytes / BYTES_SCANNED_PER_STEP)
    }

    /// Pays for allocating `bytes`.
    #[inline(always)]
    fn pay_for_memory(&self, bytes: usize) -> Paid<()> {
        self.pay(bytes.div_ceil(BYTES_BUILT_PER_STEP))
    }
}

/// The steps that are left.
impl Budget for Cell<u64> {
    #[inline(always)]
    fn pay(&self, steps: usize) -> Paid<()> {
        let left = self.get().checked_sub(steps as u64);
        self.set(left.unwrap_or(0));
        left.map(drop).ok_or(OverBudget)
    }
}

/// The budget ran out, so it is not known whether the text matches.
pub struct OverBudget;

/// The result of work that a [`Budget`] pays for.
pub type Paid<T> = Result<T, OverBudget>;

/// How much of a text a pattern has to match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Any part of it.
    Part,
    /// All of it.
    Whole,
}

/// Which characters `\b` takes for those of a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Words {
    /// Letters and digits of ASCII, and the underscore.
    Ascii,
    /// Those of every script.
    Unicode,
}

/// A compiled pattern that tells whether a text matches.
pub enum Pattern {
    /// Every transition is known, so threads share it without a lock.
    Table(Box<Table>),
    /// Transitions are worked out as texts need them.
    Lazy(Box<Lazy>),
    /// It uses syntax that no automaton has.
    Backtracking(Backtracker),
}

/// Why a pattern was refused.
pub enum Refusal {
    /// Compiling it costs more than the budget has.
    TooCostly,
    /// It has look-around or a back-reference, which only [`Pattern::backtracking`] takes.
    NeedsBacktracking,
    /// The text may quote the pattern, so it is only to be shown for a literal.
    Invalid(String),
}

impl Pattern {
    /// A pattern in the syntax of `regex-syntax`, which matches in linear time.
    pub fn linear(budget: &dyn Budget, text: &str, extent: Extent) -> Result<Self, Refusal> {
        Ok(Self::Lazy(Box::new(Lazy::forward(budget, regex_syntax::parse(text)?, extent)?)))
    }

    /// A pattern in the syntax of `fancy-regex`.
    pub fn backtracking(
        budget: &dyn Budget,
        text: &str,
        extent: Extent,
        words: Words,
    ) -> Result<Self, Refusal> {
        Backtracker::new(budget, text, extent, words).map(Self::Backtracking)
    }

    /// Works out the whole automaton now, if it is small.
    pub fn tabulate(&mut self, budget: &dyn Budget) {
        if let Self::Lazy(lazy) = self
            && let Some(table) = lazy.tabulate(budget)
        {
            *self = Self::Table(Box::new(table));
        }
    }

    /// Whether `text` matches.
    #[inline]
    pub fn is_match(&self, budget: &impl Budget, text: &str) -> Paid<bool> {
        budget.pay_to_scan(text.len())?;
        match self {
            Self::Table(table) => Ok(table.is_match(text)),
            Self::Lazy(lazy) => lazy.is_match(budget, text),
            Self::Backtracking(backtracker) => backtracker.is_match(budget, text),
        }
    }
}

impl From<regex_syntax::Error> for Refusal {
    fn from(error: regex_syntax::Error) -> Self {
        use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
        Self::Invalid(match error {
            regex_syntax::Error::Parse(error) => match error.kind() {
                UnsupportedLookAround | UnsupportedBackreference => return Self::NeedsBacktracking,
                kind => kind.to_string(),
            },
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            _ => "its syntax is unknown".to_owned(),
        })
    }
}

impl From<OverBudget> for Refusal {
    fn from(_: OverBudget) -> Self {
        Self::TooCostly
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooCostly => "it is too large",
            Self::NeedsBacktracking => "look-around and back-references are not supported",
            Self::Invalid(why) => why,
        })
    }
}
