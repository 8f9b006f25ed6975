//! Compiles a tree to closures. Each takes a short cut for its usual operands, and otherwise does
//! what the general evaluator does.

use std::sync::Arc;

use kafka_contracts_serdes::{
    ValueRef,
    internal::{FieldKey, ValueRefExt},
};

use super::{
    Fault, general, loops,
    operand::{Operand, Step},
};
use crate::{
    functions::{self, Comparison, Function},
    runtime::{Cause, Constant, Run, Scope, Val},
    syntax::{Expr, Op, SiteId},
};

/// An expression that must give a bool.
pub(crate) type Test =
    Box<dyn for<'a> Fn(&Run<'a>, &Scope<'_, 'a>) -> Result<bool, Fault> + Send + Sync>;

pub(crate) struct Compiler<'p> {
    pub constants: &'p [Constant],
    /// Off, everything goes to the general evaluator.
    pub fast_paths: bool,
}

impl Compiler<'_> {
    pub fn test(&self, expr: &Expr) -> Test {
        if !self.fast_paths {
            let expr = expr.clone();
            return test(move |run, scope| general::truth(&expr, run, scope));
        }
        let (site, operands) = (expr.site, &expr.operands[..]);
        match &expr.op {
            Op::Has(name) => has(self.operand(&operands[0]), self.step(*name, site)),
            Op::Not => {
                let inner = self.test(&operands[0]);
                test(move |run, scope| inner(run, scope).map(|truth| !truth))
            }
            &Op::Logic { decisive } => {
                let terms: Vec<_> = operands.iter().map(|term| self.test(term)).collect();
                test(move |run, scope| loops::decide(decisive, terms.iter(), |t| t(run, scope)))
            }
            Op::Compare(comparison) => self.compare(site, *comparison, &operands[0], &operands[1]),
            Op::Matches(pattern) => {
                let (text, pattern) = (self.operand(&operands[0]), Arc::clone(pattern));
                test(move |run, scope| match text.get(run, scope)? {
                    Val::Str(text) => {
                        pattern.is_match(run, text).map_err(|_| Cause::OverBudget.at(site, &[]))
                    }
                    other => Err(Cause::Overload.at(site, &[other, Val::Str("")])),
                })
            }
            &Op::Quantify(quantifier, each) => {
                let (range, body) = (self.operand(&operands[0]), self.test(&operands[1]));
                test(move |run, scope| {
                    let range = range.get(run, scope)?;
                    loops::quantify(run, (quantifier, each), range, |i| body(run, &scope.with(i)))
                })
            }
            _ => self.among_strings(expr).unwrap_or_else(|| {
                let value = self.operand(expr);
                test(move |run, scope| general::as_truth(site, value.get(run, scope)?))
            }),
        }
    }

    pub(super) fn operand(&self, expr: &Expr) -> Operand {
        if !self.fast_paths {
            let expr = expr.clone();
            return Operand::computed(move |run, scope| general::evaluate(&expr, run, scope));
        }
        let (site, operands) = (expr.site, &expr.operands[..]);
        match &expr.op {
            Op::Constant(index) => Operand::Constant(*index),
            Op::Variable(distance) => Operand::Path(*distance, Vec::new()),
            Op::Field(variable) => Operand::Field(*variable),
            Op::Now => Operand::computed(|run, _| Ok(run.now())),
            Op::Select(name) => match (self.operand(&operands[0]), self.step(*name, site)) {
                (Operand::Path(distance, mut steps), step) => {
                    steps.push(step);
                    Operand::Path(distance, steps)
                }
                (from, step) => {
                    Operand::computed(move |run, scope| step.take(run, from.get(run, scope)?))
                }
            },
            Op::Choose => {
                let (condition, branches) = (self.test(&operands[0]), self.all(&operands[1..]));
                Operand::computed(move |run, scope| {
                    branches[usize::from(!condition(run, scope)?)].get(run, scope)
                })
            }
            Op::Bind => {
                let parts = self.all(operands);
                Operand::computed(move |run, scope| {
                    parts[1].get(run, &scope.with(parts[0].get(run, scope)?))
                })
            }
            Op::Call(function) => call(site, function, self.all(operands)),
            Op::List => {
                let items = self.all(operands);
                Operand::computed(move |run, scope| {
                    general::list(run, site, items.len(), |at| items[at].get(run, scope))
                })
            }
            Op::Map => {
                let parts = self.all(operands);
                Operand::computed(move |run, scope| {
                    general::map(run, site, parts.len(), |at| parts[at].get(run, scope))
                })
            }
            &Op::Collect(each) => {
                let (range, made) = (self.operand(&operands[0]), self.operand(&operands[2]));
                let is_kept = self.test(&operands[1]);
                Operand::computed(move |run, scope| {
                    loops::collect(run, each, range.get(run, scope)?, |item| {
                        let scope = scope.with(item);
                        is_kept(run, &scope)?.then(|| made.get(run, &scope)).transpose()
                    })
                })
            }
            Op::Has(_)
            | Op::Not
            | Op::Logic { .. }
            | Op::Compare(_)
            | Op::Matches(_)
            | Op::Quantify(..) => {
                let truth = self.test(expr);
                Operand::computed(move |run, scope| truth(run, scope).map(Val::Bool))
            }
        }
    }

    pub(super) fn constant(&self, expr: &Expr) -> Option<&Constant> {
        if let Op::Constant(index) = expr.op { Some(&self.constants[index]) } else { None }
    }

    fn all(&self, exprs: &[Expr]) -> Vec<Operand> {
        exprs.iter().map(|expr| self.operand(expr)).collect()
    }

    fn step(&self, name: usize, site: SiteId) -> Step {
        Step { key: FieldKey::new(self.constants[name].as_str().unwrap_or_default()), name, site }
    }

    fn compare(&self, site: SiteId, comparison: Comparison, left: &Expr, right: &Expr) -> Test {
        let left = self.operand(left);
        match (self.constant(right), &right.op) {
            (Some(&Constant::Int(bound)), _) => {
                test(move |run, scope| match left.view(scope).and_then(ValueRef::set_int) {
                    Some(number) if !run.options.logical_types => {
                        Ok(comparison.admits(number.cmp(&bound)))
                    }
                    _ => compare_with_int(run, scope, (site, comparison), &left, bound),
                })
            }
            (Some(&Constant::Double(bound)), _) => {
                test(move |run, scope| match left.get(run, scope)? {
                    Val::Double(number, _)
                        if let Some(ordering) = number.partial_cmp(&bound)
                            && ordering.is_ne() =>
                    {
                        Ok(comparison.admits(ordering))
                    }
                    other => compare(run, site, comparison, [other, Val::double(bound)]),
                })
            }
            (Some(Constant::Str(expected)), &Op::Constant(index))
                if matches!(comparison, Comparison::Equal | Comparison::Unequal) =>
            {
                let (expected, if_same) = (expected.clone(), comparison == Comparison::Equal);
                test(move |run, scope| match left.get(run, scope)? {
                    Val::Str(text) if text.len() < SHORT_TEXT => {
                        Ok((*text == *expected) == if_same)
                    }
                    other => compare(run, site, comparison, [other, run.constants[index].view()]),
                })
            }
            _ => {
                let right = self.operand(right);
                test(move |run, scope| match [left.get(run, scope)?, right.get(run, scope)?] {
                    [Val::Int(left), Val::Int(right)] => Ok(comparison.admits(left.cmp(&right))),
                    others => compare(run, site, comparison, others),
                })
            }
        }
    }

    /// `x in ['a', 'b']` as a binary search.
    fn among_strings(&self, expr: &Expr) -> Option<Test> {
        let [needle, haystack] = expr.arguments_of(functions::IN)? else { return None };
        let Constant::List(items) = self.constant(haystack)? else { return None };
        let strings = items.iter().map(|item| item.as_str().map(Box::<str>::from));
        let mut sorted: Vec<_> = strings.collect::<Option<_>>()?;
        sorted.sort_unstable();
        let longest = sorted.iter().map(|item| item.len()).max().unwrap_or(0);
        let (needle, site) = (self.operand(needle), expr.site);
        Some(test(move |run, scope| {
            let Val::Str(text) = needle.get(run, scope)? else { return Ok(false) };
            run.pay_to_scan(text.len().min(longest)).map_err(|cause| cause.at(site, &[]))?;
            Ok(sorted.binary_search_by(|item| (**item).cmp(text)).is_ok())
        }))
    }
}

/// Comparing less than this costs no step.
const SHORT_TEXT: usize = 32;

fn test(
    test: impl for<'a> Fn(&Run<'a>, &Scope<'_, 'a>) -> Result<bool, Fault> + Send + Sync + 'static,
) -> Test {
    Box::new(test)
}

#[inline(never)]
fn compare<'a>(
    run: &Run<'a>,
    site: SiteId,
    comparison: Comparison,
    operands: [Val<'a>; 2],
) -> Result<bool, Fault> {
    comparison.apply(run, operands[0], operands[1]).map_err(|cause| cause.at(site, &operands))
}

#[inline(never)]
fn compare_with_int<'a>(
    run: &Run<'a>,
    scope: &Scope<'_, 'a>,
    (site, comparison): (SiteId, Comparison),
    left: &Operand,
    bound: i64,
) -> Result<bool, Fault> {
    match left.get(run, scope)? {
        Val::Int(number) => Ok(comparison.admits(number.cmp(&bound))),
        other => compare(run, site, comparison, [other, Val::Int(bound)]),
    }
}

fn has(from: Operand, step: Step) -> Test {
    test(move |run, scope| match from.get(run, scope)? {
        Val::Map(map) if map.quick_field(&step.key).is_some_and(|field| field.is_set()) => Ok(true),
        from => general::has(run, step.site, from, step.name),
    })
}

fn call(site: SiteId, function: &'static Function, arguments: Vec<Operand>) -> Operand {
    fn with<const N: usize>(
        site: SiteId,
        function: &'static Function,
        operands: [Operand; N],
    ) -> Operand {
        let call = function.call;
        Operand::computed(move |run, scope| {
            let mut arguments = [Val::Null; N];
            for (argument, operand) in arguments.iter_mut().zip(&operands) {
                *argument = operand.get(run, scope)?;
            }
            call(run, &arguments)
                .or_else(|cause| general::call_failed(run, site, function, &mut arguments, cause))
        })
    }
    (arguments.try_into().map(|one| with::<1>(site, function, one)))
        .or_else(|arguments: Vec<_>| arguments.try_into().map(|two| with::<2>(site, function, two)))
        .unwrap_or_else(|arguments: Vec<Operand>| {
            Operand::computed(move |run, scope| {
                let argument = |index: usize| arguments[index].get(run, scope);
                general::call(run, site, function, arguments.len(), argument)
            })
        })
}
