//! Arithmetic, indexing, `in` and `size`.

use cel::common::ast::operators::{ADD, DIVIDE, IN, INDEX, MODULO, MULTIPLY, NEGATE, SUBSTRACT};

use super::{Function, Style, equal, time};
use crate::runtime::{Attempt, Cause, List, Run, TWO_TO_53, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new(Style::Operator, ADD, 2, add),
    Function::new(Style::Operator, SUBSTRACT, 2, subtract),
    Function::new(Style::Operator, MULTIPLY, 2, multiply),
    Function::new(Style::Operator, DIVIDE, 2, divide),
    Function::new(Style::Operator, MODULO, 2, remainder),
    Function::new(Style::Operator, NEGATE, 1, negate),
    Function::new(Style::Operator, INDEX, 2, index),
    Function::new(Style::Operator, IN, 2, contains),
    Function::new(Style::Either, "size", 1, size),
];

fn add<'a>(run: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    match *operands {
        [Val::Str(left), Val::Str(right)] => {
            let mut text = run.text(left.len() + right.len())?;
            text.push(left)?;
            text.push(right)?;
            Ok(Val::Str(text.finish()))
        }
        [Val::Bytes(left, _), Val::Bytes(right, _)] => {
            Ok(Val::Bytes(run.joined_bytes(left, right)?, None))
        }
        [Val::List(left), Val::List(right)] => {
            let mut items = run.buffer(left.len() + right.len())?;
            for item in left.iter(run).chain(right.iter(run)) {
                items.push(item?);
            }
            Ok(Val::List(List::Built(items.into_bump_slice())))
        }
        [Val::Timestamp(time), Val::Duration(span)]
        | [Val::Duration(span), Val::Timestamp(time)] => {
            time::timestamp(time.total_nanos() + span.total_nanos())
        }
        [Val::Duration(left), Val::Duration(right)] => {
            time::duration(left.total_nanos() + right.total_nanos())
        }
        _ => arithmetic(operands, i64::checked_add, u64::checked_add, |a, b| a + b),
    }
}

fn subtract<'a>(_: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    match *operands {
        [Val::Timestamp(time), Val::Duration(span)] => {
            time::timestamp(time.total_nanos() - span.total_nanos())
        }
        [Val::Timestamp(left), Val::Timestamp(right)] => {
            // CEL's conformance tests bound the difference by 64 bits of nanoseconds.
            let nanos = i64::try_from(left.total_nanos() - right.total_nanos());
            time::duration(nanos.map_err(|_| Cause::Overflow)?.into())
        }
        [Val::Duration(left), Val::Duration(right)] => {
            time::duration(left.total_nanos() - right.total_nanos())
        }
        _ => arithmetic(operands, i64::checked_sub, u64::checked_sub, |a, b| a - b),
    }
}

fn multiply<'a>(_: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    arithmetic(operands, i64::checked_mul, u64::checked_mul, |a, b| a * b)
}

fn divide<'a>(_: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    refuse_zero_divisor(operands)?;
    arithmetic(operands, i64::checked_div, u64::checked_div, |a, b| a / b)
}

fn remainder<'a>(_: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    refuse_zero_divisor(operands)?;
    match *operands {
        [Val::Int(a), Val::Int(b)] => a.checked_rem(b).map(Val::Int).ok_or(Cause::Overflow),
        [Val::UInt(a), Val::UInt(b)] => Ok(Val::UInt(a % b)),
        _ => Err(Cause::Overload),
    }
}

fn refuse_zero_divisor(operands: &[Val<'_>]) -> Attempt<()> {
    match operands {
        [Val::Int(_), Val::Int(0)] | [Val::UInt(_), Val::UInt(0)] => Err(Cause::DivisionByZero),
        _ => Ok(()),
    }
}

#[inline(always)]
fn arithmetic<'a>(
    operands: &[Val<'a>],
    signed: fn(i64, i64) -> Option<i64>,
    unsigned: fn(u64, u64) -> Option<u64>,
    floating: fn(f64, f64) -> f64,
) -> Attempt<Val<'a>> {
    match *operands {
        [Val::Int(a), Val::Int(b)] => signed(a, b).map(Val::Int).ok_or(Cause::Overflow),
        [Val::UInt(a), Val::UInt(b)] => unsigned(a, b).map(Val::UInt).ok_or(Cause::Overflow),
        [left, right] if is_rounded_integer(left) || is_rounded_integer(right) => {
            Err(Cause::Inexact)
        }
        [Val::Double(a, _), Val::Double(b, _)] => Ok(Val::double(floating(a, b))),
        _ => Err(Cause::Overload),
    }
}

/// Whether it is a JSON integer beyond 64 bits, of which a double has only the first digits.
fn is_rounded_integer(number: Val<'_>) -> bool {
    matches!(number, Val::Double(near, Some(digits)) if near.abs() >= TWO_TO_53 && !digits.contains(['.', 'e', 'E']))
}

fn negate<'a>(_: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    match *operands {
        [Val::Int(number)] => number.checked_neg().map(Val::Int).ok_or(Cause::Overflow),
        [number] if is_rounded_integer(number) => Err(Cause::Inexact),
        [Val::Double(number, _)] => Ok(Val::double(-number)),
        _ => Err(Cause::Overload),
    }
}

fn index<'a>(run: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    let (list, position) = match *operands {
        [Val::Map(map), key] => return map.get(run, key)?.ok_or(Cause::NoSuchKey),
        [Val::List(list), Val::Int(position)] => (list, i128::from(position)),
        [Val::List(list), Val::UInt(position)] => (list, position.into()),
        [Val::List(list), Val::Double(position, _)] if position.fract() == 0.0 => {
            (list, position as i128)
        }
        _ => return Err(Cause::Overload),
    };
    list.get(run, position.try_into().map_err(|_| Cause::OutOfBounds)?)
}

fn contains<'a>(run: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    match *operands {
        [key, Val::Map(map)] => map.has(run, key).map(Val::Bool),
        [wanted, Val::List(list)] => {
            for item in list.iter(run) {
                if equal(run, wanted, item?)? {
                    return Ok(Val::Bool(true));
                }
            }
            Ok(Val::Bool(false))
        }
        _ => Err(Cause::Overload),
    }
}

fn size<'a>(run: &Run<'a>, operands: &[Val<'a>]) -> Attempt<Val<'a>> {
    let size = match *operands {
        [Val::Str(text)] => {
            run.pay_to_scan(text.len())?;
            if text.is_ascii() { text.len() } else { text.chars().count() }
        }
        [Val::Bytes(bytes, _)] => bytes.len(),
        [Val::List(list)] => list.len(),
        [Val::Map(map)] => map.len(),
        _ => return Err(Cause::Overload),
    };
    Ok(Val::Int(size as i64))
}
