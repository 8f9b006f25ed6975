//! The state of one walk over an expression: what it has read, and what it may still spend.

use std::collections::BTreeSet;

use super::{Flow, Kept, Lineage, Step, Trace};
use crate::{Error, RuleKind};

/// Enough for a transform that lists thousands of fields, and a fraction of a second of work.
const BUDGET: usize = 400_000;

/// Collects a [`Lineage`] while an executor evaluates its expression over [`Trace`]s.
#[derive(Debug)]
pub struct Tracer {
    reads: BTreeSet<Vec<Step>>,
    budget: usize,
}

/// The expression is too large or too dynamic to follow, so it is taken to copy anything anywhere.
#[derive(Debug, Clone, Copy)]
pub struct Untraceable;

impl Tracer {
    /// The lineage of a rule whose result `walk` traces.
    pub fn run(
        kind: RuleKind,
        walk: impl FnOnce(&mut Self) -> Result<Trace, Untraceable>,
    ) -> Lineage {
        let mut tracer = Self { reads: BTreeSet::new(), budget: BUDGET };
        let Ok(result) = walk(&mut tracer) else { return Lineage::unknown(kind) };
        let mut lineage = Lineage::default();
        if kind == RuleKind::Condition {
            tracer.read(&result);
        } else {
            (lineage.flows, lineage.own_value) =
                (result.flows().collect(), result.own_value_kept());
        }
        Lineage { reads: tracer.reads.into_iter().collect(), ..lineage }
    }

    /// Pays for having made or copied `value`. A walk calls it for each node.
    pub fn pay_for(&mut self, value: &Trace) -> Result<(), Untraceable> {
        self.pay(1 + value.size())
    }

    /// Pays in advance for [`Trace::without`], which may note each name on each flow.
    pub fn pay_to_drop(
        &mut self,
        object: &Trace,
        names: &BTreeSet<String>,
    ) -> Result<(), Untraceable> {
        let size: usize = names.iter().map(|name| 1 + name.len() / 64).sum();
        self.pay_for(object)?;
        self.pay(size.saturating_mul(1 + object.whole_objects()))
    }

    /// Pays for other work, at about one unit for each name that is copied or compared.
    pub fn pay(&mut self, units: usize) -> Result<(), Untraceable> {
        self.budget = self.budget.checked_sub(units).ok_or(Untraceable)?;
        Ok(())
    }

    /// Notes that the expression looks at the content of `value`.
    pub fn read(&mut self, value: &Trace) {
        self.reads.extend(value.flows().map(|flow| flow.from));
    }

    /// A value that is computed from the content of `operand`, and holds at most `kept` of it.
    pub fn compute(&mut self, operand: &Trace, kept: Kept) -> Trace {
        self.read(operand);
        if kept == Kept::Nothing { Trace::default() } else { operand.unstructured(kept) }
    }
}

impl Lineage {
    /// The lineage of a rule whose expression was refused with `error`. Such a rule never has a
    /// result, unless the fault may have passed by the time that it is compiled.
    pub fn of_refused_rule(error: &Error, kind: RuleKind) -> Self {
        if error.is_retriable() {
            return Self::unknown(kind);
        }
        let own_value = if kind == RuleKind::Condition { Kept::Whole } else { Kept::Nothing };
        Self { own_value, ..Self::default() }
    }

    fn unknown(kind: RuleKind) -> Self {
        let reads = vec![Vec::new()];
        if kind == RuleKind::Condition {
            return Self { reads, ..Self::default() };
        }
        let anywhere = Flow { keeps_structure: false, kept: Kept::Part, ..Flow::UNCHANGED };
        Self { flows: vec![anywhere], reads, own_value: Kept::Part }
    }
}
