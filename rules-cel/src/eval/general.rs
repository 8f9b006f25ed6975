//! The evaluator that walks the tree and takes no short cuts.

use super::{Fault, loops};
use crate::{
    functions::Function,
    runtime::{Cause, List, Map, Run, Scope, Val},
    syntax::{Expr, Op, SiteId},
};

/// A call with at most this many arguments keeps them on the stack.
const USUAL_ARGUMENTS: usize = 4;

pub(super) fn evaluate<'a>(
    expr: &Expr,
    run: &Run<'a>,
    scope: &Scope<'_, 'a>,
) -> Result<Val<'a>, Fault> {
    let (site, operands) = (expr.site, &expr.operands);
    let operand = |index: usize| evaluate(&operands[index], run, scope);
    match &expr.op {
        Op::Constant(index) => Ok(run.constants[*index].view()),
        Op::Variable(distance) => Ok(*scope.get(*distance)),
        Op::Field(variable) => Ok(run.field_variable(*variable)),
        Op::Now => Ok(run.now()),
        Op::Select(name) => select(run, site, operand(0)?, *name),
        Op::Choose => operand(if truth(&operands[0], run, scope)? { 1 } else { 2 }),
        Op::Bind => evaluate(&operands[1], run, &scope.with(operand(0)?)),
        Op::Call(function) => call(run, site, function, operands.len(), operand),
        Op::List => list(run, site, operands.len(), operand),
        Op::Map => map(run, site, operands.len(), operand),
        Op::Collect(each) => loops::collect(run, *each, operand(0)?, |item| {
            let scope = scope.with(item);
            let is_kept = truth(&operands[1], run, &scope)?;
            is_kept.then(|| evaluate(&operands[2], run, &scope)).transpose()
        }),
        Op::Has(_)
        | Op::Not
        | Op::Logic { .. }
        | Op::Compare(_)
        | Op::Matches(_)
        | Op::Quantify(..) => truth(expr, run, scope).map(Val::Bool),
    }
}

/// Evaluates what must be a bool.
pub(super) fn truth<'a>(expr: &Expr, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Result<bool, Fault> {
    let (site, operands) = (expr.site, &expr.operands);
    let operand = |index: usize| evaluate(&operands[index], run, scope);
    match &expr.op {
        Op::Has(name) => has(run, site, operand(0)?, *name),
        Op::Not => truth(&operands[0], run, scope).map(|truth| !truth),
        Op::Logic { decisive } => {
            loops::decide(*decisive, operands.iter(), |term| truth(term, run, scope))
        }
        Op::Compare(comparison) => {
            let (left, right) = (operand(0)?, operand(1)?);
            comparison.apply(run, left, right).map_err(|cause| cause.at(site, &[left, right]))
        }
        Op::Matches(pattern) => match operand(0)? {
            Val::Str(text) => {
                pattern.is_match(run, text).map_err(|_| Cause::OverBudget.at(site, &[]))
            }
            other => Err(Cause::Overload.at(site, &[other, Val::Str("")])),
        },
        Op::Quantify(quantifier, each) => {
            loops::quantify(run, (*quantifier, *each), operand(0)?, |item| {
                truth(&operands[1], run, &scope.with(item))
            })
        }
        _ => as_truth(site, evaluate(expr, run, scope)?),
    }
}

#[inline(always)]
pub(super) fn as_truth(site: SiteId, value: Val<'_>) -> Result<bool, Fault> {
    match value {
        Val::Bool(truth) => Ok(truth),
        other => Err(Cause::NotBoolean.at(site, &[other])),
    }
}

pub(super) fn select<'a>(
    run: &Run<'a>,
    site: SiteId,
    from: Val<'a>,
    name: usize,
) -> Result<Val<'a>, Fault> {
    let Val::Map(map) = from else { return Err(Cause::NoFields.at(site, &[from])) };
    let found =
        map.get(run, run.constants[name].view()).and_then(|found| found.ok_or(Cause::NoSuchKey));
    found.map_err(|cause| cause.at(site, &[]))
}

pub(super) fn has<'a>(
    run: &Run<'a>,
    site: SiteId,
    from: Val<'a>,
    name: usize,
) -> Result<bool, Fault> {
    let Val::Map(map) = from else { return Err(Cause::NoFields.at(site, &[from])) };
    map.has(run, run.constants[name].view()).map_err(|cause| cause.at(site, &[]))
}

pub(super) fn call<'a>(
    run: &Run<'a>,
    site: SiteId,
    function: &Function,
    count: usize,
    argument: impl Fn(usize) -> Result<Val<'a>, Fault>,
) -> Result<Val<'a>, Fault> {
    let mut usual = [Val::Null; USUAL_ARGUMENTS];
    let arguments = match usual.get_mut(..count) {
        Some(slots) => {
            for (index, slot) in slots.iter_mut().enumerate() {
                *slot = argument(index)?;
            }
            slots
        }
        None => gather(run, site, count, argument)?,
    };
    (function.call)(run, arguments)
        .or_else(|cause| call_failed(run, site, function, arguments, cause))
}

/// No function has an overload for [`Val::Moved`], so a call with one is made again on plain
/// values. That spares all other calls a check.
#[cold]
pub(super) fn call_failed<'a>(
    run: &Run<'a>,
    site: SiteId,
    function: &Function,
    arguments: &mut [Val<'a>],
    cause: Cause,
) -> Result<Val<'a>, Fault> {
    if cause != Cause::Overload || !arguments.iter().any(|it| matches!(it, Val::Moved(_))) {
        return Err(cause.at(site, arguments));
    }
    arguments.iter_mut().for_each(|argument| *argument = argument.plain());
    (function.call)(run, arguments).map_err(|cause| cause.at(site, arguments))
}

pub(super) fn list<'a>(
    run: &Run<'a>,
    site: SiteId,
    count: usize,
    item: impl Fn(usize) -> Result<Val<'a>, Fault>,
) -> Result<Val<'a>, Fault> {
    gather(run, site, count, item).map(|items| Val::List(List::Built(items)))
}

pub(super) fn map<'a>(
    run: &Run<'a>,
    site: SiteId,
    count: usize,
    key_or_value: impl Fn(usize) -> Result<Val<'a>, Fault>,
) -> Result<Val<'a>, Fault> {
    let map = Map::build(run, gather(run, site, count, key_or_value)?);
    map.map(Val::Map).map_err(|cause| cause.at(site, &[]))
}

fn gather<'a>(
    run: &Run<'a>,
    site: SiteId,
    count: usize,
    operand: impl Fn(usize) -> Result<Val<'a>, Fault>,
) -> Result<&'a mut [Val<'a>], Fault> {
    let mut values = run.buffer(count).map_err(|cause| cause.at(site, &[]))?;
    for index in 0..count {
        values.push(operand(index)?);
    }
    Ok(values.into_bump_slice_mut())
}
