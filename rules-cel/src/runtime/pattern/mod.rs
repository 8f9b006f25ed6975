//! Regular expressions whose every step is paid for.

mod automata;
mod backtrack;
mod dialect;

use std::fmt;

pub(crate) use dialect::Dialect;

use self::{
    automata::{Lazy, Table},
    backtrack::Backtracker,
};
use super::{Attempt, Cause, Run};

const LONGEST_PATTERN: usize = 32 << 10;
const STEPS_TO_COMPILE: usize = 2_000;
const STEPS_PER_BYTE: usize = 16;
/// A Unicode class has kilobytes of ranges, and folding its case walks through all of them.
const STEPS_PER_WIDE_CLASS: usize = 2_000;
const STEPS_PER_FOLDED_CLASS: usize = 100_000;

pub(crate) enum Pattern {
    /// Every transition is known, so threads share it without a lock.
    Table(Box<Table>),
    /// Transitions are worked out as texts need them.
    Lazy(Box<Lazy>),
    /// It uses syntax that only Java has.
    Backtracking(Backtracker),
}

/// Why a pattern was refused. The text may quote the pattern, so it is only for literals.
pub(crate) enum Refusal {
    TooCostly,
    Invalid(String),
}

impl Pattern {
    /// Compiles `text` in the dialect of `run`, which pays.
    pub fn new(run: &Run<'_>, text: &str) -> Result<Self, Refusal> {
        if text.len() > LONGEST_PATTERN {
            return Err(Refusal::TooCostly);
        }
        let dialect = run.options.dialect;
        let translation = dialect::translate(text, dialect);
        let per_class =
            if translation.may_ignore_case { STEPS_PER_FOLDED_CLASS } else { STEPS_PER_WIDE_CLASS };
        let classes = translation.wide_classes.saturating_mul(per_class);
        run.pay(classes.saturating_add(STEPS_TO_COMPILE + STEPS_PER_BYTE * text.len()))?;
        let is_java = dialect == Dialect::Java;
        match regex_syntax::parse(&translation.linear) {
            Ok(tree) if !translation.is_possessive => {
                Ok(Self::Lazy(Box::new(Lazy::new(run, tree, is_java)?)))
            }
            Err(error) if !is_java => Err(Refusal::Invalid(explain(&error))),
            _ => Backtracker::new(run, &translation.backtracking).map(Self::Backtracking),
        }
    }

    /// Works out the whole automaton now, if it is small and `run` can spare the steps.
    pub fn tabulate(&mut self, run: &Run<'_>) {
        if let Self::Lazy(lazy) = self
            && let Some(table) = lazy.tabulate(run)
        {
            *self = Self::Table(Box::new(table));
        }
    }

    #[inline]
    pub fn is_match(&self, run: &Run<'_>, text: &str) -> Attempt<bool> {
        run.pay_to_scan(text.len())?;
        match self {
            Self::Table(table) => Ok(table.is_match(text)),
            Self::Lazy(lazy) => lazy.is_match(run, text),
            Self::Backtracking(backtracker) => backtracker.is_match(run, text),
        }
    }
}

fn explain(error: &regex_syntax::Error) -> String {
    use regex_syntax::ast::ErrorKind::{UnsupportedBackreference, UnsupportedLookAround};
    match error {
        regex_syntax::Error::Parse(error) => match error.kind() {
            UnsupportedLookAround | UnsupportedBackreference => {
                "look-around and back-references need `cel.regex.engine=pcre`".to_owned()
            }
            kind => kind.to_string(),
        },
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => "unknown syntax".to_owned(),
    }
}

impl Refusal {
    pub fn cause(&self) -> Cause {
        match self {
            Self::TooCostly => Cause::OverBudget,
            Self::Invalid(_) => Cause::BadPattern,
        }
    }
}

impl From<Cause> for Refusal {
    fn from(_over_budget: Cause) -> Self {
        Self::TooCostly
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooCostly => f.write_str("the rule's regular expressions are too large"),
            Self::Invalid(why) => write!(f, "invalid regular expression: {why}"),
        }
    }
}
