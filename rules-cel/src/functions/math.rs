//! The `math.` functions.

use std::cmp::Ordering;

use super::{Function, global, order};
use crate::runtime::{Attempt, Cause, List, Run, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    global("math.greatest", 1, |run, all| extreme(run, all, Ordering::Greater))
        .or_up_to(usize::MAX),
    global("math.least", 1, |run, all| extreme(run, all, Ordering::Less)).or_up_to(usize::MAX),
    global("math.abs", 1, abs),
    global("math.sign", 1, sign),
    global("math.ceil", 1, |_, x| Ok(Val::double(double(x)?.ceil()))),
    global("math.floor", 1, |_, x| Ok(Val::double(double(x)?.floor()))),
    global("math.round", 1, |_, x| Ok(Val::double(double(x)?.round()))),
    global("math.trunc", 1, |_, x| Ok(Val::double(double(x)?.trunc()))),
    global("math.sqrt", 1, |_, x| Ok(Val::double(x[0].as_double().ok_or(Cause::Overload)?.sqrt()))),
    global("math.isInf", 1, |_, x| Ok(Val::Bool(double(x)?.is_infinite()))),
    global("math.isNaN", 1, |_, x| Ok(Val::Bool(double(x)?.is_nan()))),
    global("math.isFinite", 1, |_, x| Ok(Val::Bool(double(x)?.is_finite()))),
    global("math.bitAnd", 2, |_, both| combine(both, |a, b| a & b)),
    global("math.bitOr", 2, |_, both| combine(both, |a, b| a | b)),
    global("math.bitXor", 2, |_, both| combine(both, |a, b| a ^ b)),
    global("math.bitNot", 1, |_, x| on_bits(x[0], |bits| !bits)),
    global("math.bitShiftLeft", 2, |_, both| shift(both, u64::unbounded_shl)),
    global("math.bitShiftRight", 2, |_, both| shift(both, u64::unbounded_shr)),
];

fn double(arguments: &[Val<'_>]) -> Attempt<f64> {
    if let [Val::Double(number, _)] = arguments { Ok(*number) } else { Err(Cause::Overload) }
}

fn extreme<'a>(run: &Run<'a>, arguments: &[Val<'a>], wanted: Ordering) -> Attempt<Val<'a>> {
    let list: Option<List<'a>> = if let [Val::List(list)] = arguments { Some(*list) } else { None };
    let listed = list.into_iter().flat_map(|list| list.iter(run));
    let given = arguments.iter().filter(|_| list.is_none()).copied().map(Ok);
    let mut best = None;
    for candidate in listed.chain(given) {
        let candidate = candidate?;
        let is_nan = candidate.as_double().ok_or(Cause::Overload)?.is_nan();
        best = match best {
            Some(best) if !is_nan && order(run, candidate, best)? != Some(wanted) => Some(best),
            _ => Some(candidate),
        };
    }
    best.ok_or(Cause::Empty)
}

fn abs<'a>(_: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    match arguments[0] {
        Val::Int(number) => number.checked_abs().map(Val::Int).ok_or(Cause::Overflow),
        Val::UInt(number) => Ok(Val::UInt(number)),
        _ => Ok(Val::double(double(arguments)?.abs())),
    }
}

fn sign<'a>(_: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    match arguments[0] {
        Val::Int(number) => Ok(Val::Int(number.signum())),
        Val::UInt(number) => Ok(Val::UInt(number.min(1))),
        Val::Double(0.0, _) => Ok(Val::double(0.0)),
        _ => Ok(Val::double(double(arguments)?.signum())),
    }
}

fn on_bits<'a>(value: Val<'a>, change: impl Fn(u64) -> u64) -> Attempt<Val<'a>> {
    match value {
        Val::Int(number) => Ok(Val::Int(change(number as u64) as i64)),
        Val::UInt(number) => Ok(Val::UInt(change(number))),
        _ => Err(Cause::Overload),
    }
}

fn combine<'a>(arguments: &[Val<'a>], with: fn(u64, u64) -> u64) -> Attempt<Val<'a>> {
    match *arguments {
        [left @ Val::Int(_), Val::Int(right)] => on_bits(left, |bits| with(bits, right as u64)),
        [left @ Val::UInt(_), Val::UInt(right)] => on_bits(left, |bits| with(bits, right)),
        _ => Err(Cause::Overload),
    }
}

fn shift<'a>(arguments: &[Val<'a>], with: fn(u64, u32) -> u64) -> Attempt<Val<'a>> {
    match *arguments {
        [value, Val::Int(by @ 0..)] => on_bits(value, |bits| with(bits, by.min(64) as u32)),
        [_, Val::Int(_)] => Err(Cause::Negative),
        _ => Err(Cause::Overload),
    }
}
