//! JSON Schema's regular expressions, which one record pays for from one budget.

use std::{
    cell::Cell,
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use serde_json::Value as Json;

use crate::{
    Result,
    record::{Slot, Tape},
    support::pattern::{Extent, Pattern, Refusal, Words},
};

/// For all the patterns of a schema. It bounds their memory to about 500 MB.
const STEPS_TO_COMPILE: u64 = 250_000_000;
/// Each string brings enough for some passes over it, so that only backtracking uses up the budget.
const STEPS_PER_BYTE: u64 = 4;

thread_local! {
    /// The validator gives a keyword no way to fail but "does not match", so `None` tells of it here.
    static STEPS_LEFT: Cell<Option<u64>> = const { Cell::new(None) };
}

/// The compiled patterns of a schema, by their text.
#[derive(Default)]
pub(crate) struct Patterns {
    /// One that does not compile is an error only where the validator comes to use it.
    all: HashMap<String, Result<Arc<Pattern>, String>>,
    /// The keys of `patternProperties` that backtrack. The validator matches those itself.
    costly_keys: Vec<Arc<Pattern>>,
}

impl Patterns {
    /// Takes each pattern with whether it is a key of `patternProperties`.
    pub fn new<'a>(texts: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (mut patterns, budget) = (Self::default(), Cell::new(STEPS_TO_COMPILE));
        for (text, is_key) in texts {
            let compiled = patterns.all.entry(text.to_owned()).or_insert_with(|| {
                let refusal = |why| format!("the pattern {text:?} cannot be used: {why}");
                compile(&budget, text).map(Arc::new).map_err(refusal)
            });
            if let (Ok(pattern), true) = (compiled, is_key)
                && matches!(**pattern, Pattern::Backtracking(_))
                && !patterns.costly_keys.iter().any(|it| Arc::ptr_eq(it, pattern))
            {
                patterns.costly_keys.push(pattern.clone());
            }
        }
        patterns
    }

    pub fn get(&self, text: &Json) -> Result<Arc<Pattern>, String> {
        let found = text.as_str().and_then(|text| self.all.get(text));
        found.cloned().unwrap_or_else(|| Err("a pattern is not a string".to_owned()))
    }

    /// Runs a `test` of `value` with what is left of its record's budget.
    #[inline]
    pub fn within_budget<T>(
        &self,
        tape: &Tape<'_>,
        value: &Slot<'_>,
        test: impl FnOnce() -> T,
    ) -> Result<T> {
        if self.all.is_empty() {
            return Ok(test());
        }
        let allowed = tape.limits.expression_cost;
        STEPS_LEFT.set(Some(allowed.saturating_sub(tape.pattern_steps.load(Relaxed))));
        if !self.costly_keys.is_empty() {
            self.pay_for_keys(tape, value);
        }
        let found = STEPS_LEFT.get().map(|_| test());
        let left = STEPS_LEFT.take();
        tape.pattern_steps.store(allowed - left.unwrap_or(0), Relaxed);
        left.and(found).ok_or_else(|| tape.limits.patterns_over_budget())
    }

    /// What finishes within the budget here will finish in the validator too.
    fn pay_for_keys(&self, tape: &Tape<'_>, value: &Slot<'_>) {
        let (Slot::List(span) | Slot::Map(span)) = value else { return };
        for (position, child) in tape.cells[span.range()].iter().enumerate() {
            let is_key = matches!(value, Slot::Map(_)) && position % 2 == 0;
            match tape.str(&child.slot).filter(|_| is_key) {
                Some(key) => self.costly_keys.iter().for_each(|it| _ = is_match(it, key)),
                None => self.pay_for_keys(tape, &child.slot),
            }
        }
    }
}

/// Only for a test that [`Patterns::within_budget`] runs.
pub(super) fn is_match(pattern: &Pattern, text: &str) -> bool {
    let Some(left) = STEPS_LEFT.get() else { return false };
    let budget = Cell::new(left.saturating_add(STEPS_PER_BYTE * (text.len() as u64 + 16)));
    let found = pattern.is_match(&budget, text).ok();
    STEPS_LEFT.set(found.map(|_| left.min(budget.get())));
    found == Some(true)
}

fn compile(budget: &Cell<u64>, text: &str) -> Result<Pattern, Refusal> {
    let text = jsonschema_regex::to_rust_regex(text)
        .map_err(|()| Refusal::Invalid("it is not a regular expression".to_owned()))?;
    // An automaton also declines a very large count, and the word boundaries of Unicode.
    Pattern::linear(budget, &text, Extent::Part)
        .or_else(|_| Pattern::backtracking(budget, &text, Extent::Part, Words::Unicode))
}
