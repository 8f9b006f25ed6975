//! Compiles the patterns of `matches`.

mod dialect;

pub(crate) use dialect::Dialect;
pub(crate) use kafka_contracts_serdes::internal::support::pattern::Pattern;
use kafka_contracts_serdes::internal::support::pattern::{
    Budget, Extent, OverBudget, Paid, Refusal, Words,
};

use super::{Cause, Run};

const LONGEST_PATTERN: usize = 32 << 10;
const STEPS_TO_COMPILE: usize = 2_000;
const STEPS_PER_BYTE: usize = 16;
/// A Unicode class has kilobytes of ranges, and folding its case walks through all of them.
const STEPS_PER_WIDE_CLASS: usize = 2_000;
const STEPS_PER_FOLDED_CLASS: usize = 100_000;

/// Compiles `text` in the dialect of `run`, which pays.
pub(crate) fn compile(run: &Run<'_>, text: &str) -> Result<Pattern, Refusal> {
    if text.len() > LONGEST_PATTERN {
        return Err(Refusal::TooCostly);
    }
    let dialect = run.options.dialect;
    let translation = dialect::translate(text, dialect);
    let per_class =
        if translation.may_ignore_case { STEPS_PER_FOLDED_CLASS } else { STEPS_PER_WIDE_CLASS };
    let classes = translation.wide_classes.saturating_mul(per_class);
    Budget::pay(run, classes.saturating_add(STEPS_TO_COMPILE + STEPS_PER_BYTE * text.len()))?;
    let is_java = matches!(dialect, Dialect::Java);
    let extent = if is_java { Extent::Whole } else { Extent::Part };
    let backtracking =
        || Pattern::backtracking(run, &translation.backtracking, extent, Words::Ascii);
    if is_java && translation.is_possessive {
        return backtracking();
    }
    match Pattern::linear(run, &translation.linear, extent) {
        Err(Refusal::Invalid(_) | Refusal::NeedsBacktracking) if is_java => backtracking(),
        // An automaton spells out each turn of `\p{L}{1,1000}`, where this only counts them.
        Err(Refusal::TooCostly) if !translation.stacks_repetitions => {
            backtracking().map_err(|_| Refusal::TooCostly)
        }
        compiled => compiled,
    }
}

/// It may quote the pattern, so it is only for literals.
pub(crate) fn explain(refusal: Refusal) -> String {
    let why = match refusal {
        Refusal::TooCostly => return "the rule's regular expressions are too large".to_owned(),
        Refusal::NeedsBacktracking => {
            "look-around and back-references need `cel.regex.engine=pcre`".to_owned()
        }
        Refusal::Invalid(why) => why,
    };
    format!("invalid regular expression: {why}")
}

impl Budget for Run<'_> {
    #[inline(always)]
    fn pay(&self, steps: usize) -> Paid<()> {
        Run::pay(self, steps).map_err(|_| OverBudget)
    }
}

impl From<OverBudget> for Cause {
    fn from(_: OverBudget) -> Self {
        Self::OverBudget
    }
}

impl From<Refusal> for Cause {
    fn from(refusal: Refusal) -> Self {
        if matches!(refusal, Refusal::TooCostly) { Self::OverBudget } else { Self::BadPattern }
    }
}
