//! A guard and a body with all that they need to run.

use kafka_contracts_serdes::{
    Error, ErrorKind, Result, Value, ValueRef, internal::LimitsExt, rules::FieldSite,
};

use super::{Compiler, Fault, Predicate, Test, export, operand::Operand, partial};
use crate::{
    functions,
    runtime::{Arena, Cause, FieldVariable, Options, Run, Scope, Val, read},
    syntax::{Expr, NODES_PER_STEP, SiteId, Tree},
};

/// What each value may cost before it draws on its record's budget, so that a cheap rule passes a
/// record of any size.
const FREE_STEPS: u64 = 16;

pub(crate) struct Program {
    tree: Tree,
    options: Options,
    fast_paths: bool,
    guard: Option<Test>,
    /// How many of the constants are written in the expression.
    literals: usize,
    /// What it costs to run through the expression once.
    straight_steps: u64,
}

/// A body whose result may be any value.
pub(crate) struct Body {
    whole: Operand,
    /// The terms of a sum that is a string, which can be written out one after another.
    pieces: Vec<Operand>,
}

impl Program {
    pub fn new(mut tree: Tree, options: Options, fast_paths: bool) -> Self {
        let literals = tree.constants.len();
        if fast_paths {
            partial::fold_tree(&mut tree, &options);
        }
        let compiler = Compiler { constants: &tree.constants, fast_paths };
        let guard = tree.guard.as_ref().map(|guard| compiler.test(guard));
        let nodes: usize = tree.guard.iter().chain([&tree.body]).map(|part| part.size).sum();
        let straight_steps = (nodes / NODES_PER_STEP) as u64;
        Self { tree, options, fast_paths, guard, literals, straight_steps }
    }

    pub fn compile_condition(&self) -> Test {
        self.compiler().test(&self.tree.body)
    }

    /// The guard and the condition as one predicate, with its budget, if they are that simple.
    pub fn compile_predicate(&self) -> Option<(Predicate, u64)> {
        let (Tree { guard, body, constants, .. }, options) = (&self.tree, &self.options);
        let body = Predicate::new(body, constants)
            .filter(|_| self.fast_paths && !options.reads_provenance)?;
        let whole = match guard {
            None => body,
            Some(guard) => {
                let terms = vec![Predicate::Not(Predicate::new(guard, constants)?.into()), body];
                Predicate::Logic { decisive: true, terms }
            }
        };
        Some((whole, options.limits.expression_cost))
    }

    pub fn compile_body(&self) -> Body {
        let (compiler, body) = (self.compiler(), &self.tree.body);
        let terms = terms_of(body);
        let is_text = |term: &&Expr| compiler.constant(term).is_some_and(|c| c.as_str().is_some());
        let pieces = if self.fast_paths && terms.iter().any(is_text) { &terms[..] } else { &[] };
        let pieces = pieces.iter().map(|piece| compiler.operand(piece)).collect();
        Body { whole: compiler.operand(body), pieces }
    }

    #[inline(always)]
    pub fn start<'a>(&'a self, arena: &'a Arena) -> Run<'a> {
        Run::new(&self.options, &self.tree.constants, arena)
    }

    /// Evaluates on one of a record's many values. They share a budget, or a rule that loops over
    /// the record for each of them would have no bound.
    #[inline(always)]
    pub fn share_budget<'a, T>(
        &self,
        run: Run<'a>,
        spent: &mut u64,
        evaluate: impl FnOnce(&Run<'a>) -> Result<T, Fault>,
    ) -> Result<T> {
        let limits = &self.options.limits;
        let budget =
            limits.expression_cost.checked_sub(*spent).ok_or_else(|| limits.over_budget())?;
        let run = run.with_budget(budget);
        let result = evaluate(&run);
        let cost = (budget - run.steps_left()).saturating_add(self.straight_steps);
        *spent = spent.saturating_add(cost.saturating_sub(FREE_STEPS));
        result.map_err(|fault| self.explain(fault))
    }

    /// A part of the record as the value of a variable.
    #[inline(always)]
    pub fn read<'a>(&self, run: &Run<'a>, view: ValueRef<'a>) -> Result<Val<'a>, Fault> {
        read(run, view).map_err(|cause| self.fault(cause, &[]))
    }

    /// Whether the body is to run.
    #[inline(always)]
    pub fn passes_guard<'a>(&self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Result<bool, Fault> {
        self.guard.as_ref().map_or(Ok(true), |guard| guard(run, scope))
    }

    /// Whether the guard could let a value of this field through, or fail on it.
    pub fn could_select(&self, site: &FieldSite<'_>) -> bool {
        let guard = self.tree.guard.as_ref().filter(|_| self.fast_paths);
        guard
            .and_then(|guard| partial::verdict_at(guard, site, &self.options, &self.tree.constants))
            != Some(false)
    }

    pub fn reads(&self, variable: FieldVariable) -> bool {
        self.tree.reads(variable)
    }

    pub fn mentions_null(&self) -> bool {
        self.tree.mentions_null
    }

    /// Whether the expression has `text` as a literal.
    pub fn spells_out(&self, text: &str) -> bool {
        self.tree.constants[..self.literals].iter().any(|literal| literal.as_str() == Some(text))
    }

    pub fn export<'a>(&self, run: &Run<'a>, result: Val<'a>) -> Result<Value, Fault> {
        export(run, result).map_err(|cause| self.fault(cause, &[]))
    }

    /// A fault of the body as a whole.
    pub fn fault(&self, cause: Cause, operands: &[Val<'_>]) -> Fault {
        cause.at(self.site(), operands)
    }

    #[cold]
    pub fn explain(&self, fault: Fault) -> Error {
        match fault.cause {
            Cause::OverBudget => self.options.limits.over_budget(),
            Cause::TooDeep => self.options.limits.too_deep(),
            _ => {
                let (source, site) = (&self.tree.source, &self.tree.sites[fault.site as usize]);
                source.error(ErrorKind::RuleFailed, site.offset, fault.describe(&site.label))
            }
        }
    }

    fn site(&self) -> SiteId {
        self.tree.body.site
    }

    fn compiler(&self) -> Compiler<'_> {
        Compiler { constants: &self.tree.constants, fast_paths: self.fast_paths }
    }
}

impl Body {
    pub fn evaluate<'a>(&self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Result<Val<'a>, Fault> {
        self.whole.get(run, scope)
    }

    /// Writes the result to `text` if it is a sum of strings. If not, or if anything goes wrong,
    /// `text` is left empty, and [`evaluate`](Self::evaluate) gives the result or the fault.
    #[inline(always)]
    pub fn write_text<'a>(&self, run: &Run<'a>, scope: &Scope<'_, 'a>, text: &mut String) -> bool {
        for piece in &self.pieces {
            match piece.get(run, scope) {
                Ok(Val::Str(piece)) if run.pay_for_memory(piece.len()).is_ok() => {
                    text.push_str(piece);
                }
                _ => {
                    text.clear();
                    return false;
                }
            }
        }
        !self.pieces.is_empty()
    }
}

/// `a + b + c` as `[a, b, c]`.
fn terms_of(mut sum: &Expr) -> Vec<&Expr> {
    let mut terms = Vec::new();
    while let Some([left, right]) = sum.arguments_of(functions::ADD) {
        terms.push(right);
        sum = left;
    }
    terms.push(sum);
    terms.reverse();
    terms
}
