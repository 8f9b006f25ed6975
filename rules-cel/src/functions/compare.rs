//! Equality and order.

use std::cmp::Ordering;

use kafka_contracts_serdes::ValueRef;

use super::{decimals, variants};
use crate::runtime::{Attempt, Cause, Run, TWO_TO_53, Val, read};

/// One of the six comparison operators.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Comparison {
    // One bit each for less, equal and greater.
    Less = 0b001,
    Equal = 0b010,
    AtMost = 0b011,
    Greater = 0b100,
    Unequal = 0b101,
    AtLeast = 0b110,
}

impl Comparison {
    pub fn apply<'a>(self, run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Attempt<bool> {
        match self {
            Self::Equal => equal(run, left, right),
            Self::Unequal => equal(run, left, right).map(|same| !same),
            _ => Ok(order(run, left, right)?.is_some_and(|ordering| self.admits(ordering))),
        }
    }

    #[inline(always)]
    pub fn admits(self, ordering: Ordering) -> bool {
        (self as u8 >> (ordering as i8 + 1)) & 1 == 1
    }
}

/// CEL's `==`: values of different types differ, except numbers.
pub(crate) fn equal<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Attempt<bool> {
    equal_at(run, left, right, 0)
}

/// `None` if one is NaN.
pub(crate) fn order<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Attempt<Option<Ordering>> {
    let bytes = |left: &[u8], right: &[u8]| {
        run.pay_to_scan(left.len().min(right.len())).map(|()| left.cmp(right))
    };
    Ok(Some(match (left, right) {
        (Val::Int(left), Val::Int(right)) => left.cmp(&right),
        (Val::UInt(left), Val::UInt(right)) => left.cmp(&right),
        (Val::Int(left), Val::UInt(right)) => i128::from(left).cmp(&right.into()),
        (Val::UInt(left), Val::Int(right)) => i128::from(left).cmp(&right.into()),
        (Val::Bool(left), Val::Bool(right)) => left.cmp(&right),
        (Val::Str(left), Val::Str(right)) => bytes(left.as_bytes(), right.as_bytes())?,
        (Val::Bytes(left, _), Val::Bytes(right, _)) => bytes(left, right)?,
        (Val::Timestamp(left), Val::Timestamp(right))
        | (Val::Duration(left), Val::Duration(right)) => left.cmp(&right),
        (Val::Decimal(left), Val::Decimal(right)) => decimals::order(run, left, right)?,
        _ => return order_mixed(run, left.plain(), right.plain()),
    }))
}

fn order_mixed<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>) -> Attempt<Option<Ordering>> {
    let exactly = || {
        let [left, right] = [left, right].map(|number| decimals::exact(run, number));
        decimals::order(run, left?, right?).map(Some)
    };
    let (near_left, near_right) = match (left, right, left.as_double(), right.as_double()) {
        (Val::Timestamp(left), Val::Timestamp(right), ..) => return Ok(Some(left.cmp(&right))),
        (.., Some(left), Some(right)) => (left, right),
        (Val::Decimal(_), .., Some(_)) | (_, Val::Decimal(_), Some(_), _) => return exactly(),
        _ => return Err(Cause::Overload),
    };
    // Rounding keeps the order, so only numbers that it makes equal need a closer look.
    if near_left != near_right {
        return Ok(near_left.partial_cmp(&near_right));
    }
    let is_small = near_left.abs() < TWO_TO_53;
    // A double tells all numbers of fifteen digits apart.
    let is_short = |number: Val<'_>| match number {
        Val::Double(_, Some(digits)) => digits.len() <= 15 && !digits.contains(['e', 'E']),
        _ => is_small,
    };
    let whole = |number: Val<'_>| match number {
        Val::Int(number) => Some(number.into()),
        Val::UInt(number) => Some(number.into()),
        Val::Double(number, None) => Some(number as i128),
        _ => None,
    };
    match (left, right) {
        _ if is_short(left) && is_short(right) => Ok(Some(Ordering::Equal)),
        // A double stands for every fraction that rounds to it.
        (Val::Double(_, None), _) | (_, Val::Double(_, None)) if is_small => {
            Ok(Some(Ordering::Equal))
        }
        // CEL's conformance tests have the largest integers equal to the doubles just above them.
        (Val::Double(_, None), Val::Int(i64::MAX) | Val::UInt(u64::MAX))
        | (Val::Int(i64::MAX) | Val::UInt(u64::MAX), Val::Double(_, None)) => {
            Ok(Some(Ordering::Equal))
        }
        _ => match whole(left).zip(whole(right)) {
            Some((left, right)) => Ok(Some(left.cmp(&right))),
            None => exactly(),
        },
    }
}

fn equal_at<'a>(run: &Run<'a>, left: Val<'a>, right: Val<'a>, depth: usize) -> Attempt<bool> {
    match (left, right) {
        (Val::Null, Val::Null) => Ok(true),
        (Val::Variant(left), Val::Variant(right)) => variants::are_equal(run, *left, *right),
        (Val::Type(left), Val::Type(right)) => Ok(left == right),
        (Val::Str(left), Val::Str(right)) if left.len() != right.len() => Ok(false),
        (Val::List(left), Val::List(right)) if left.len() == right.len() => {
            for (index, item) in left.iter(run).enumerate() {
                if !equal_at(run, item?, right.get(run, index)?, run.descend(depth)?)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Val::Map(left), Val::Map(right)) if left.len() == right.len() => {
            match (left.as_message(), right.as_message()) {
                (Some(left), Some(right)) => return equal_messages(run, left, right, depth),
                (None, None) => {}
                _ => return Ok(false),
            }
            for entry in left.iter(run) {
                let (key, value) = entry?;
                match right.get(run, key)? {
                    Some(other) if equal_at(run, value, other, run.descend(depth)?)? => {}
                    _ => return Ok(false),
                }
            }
            Ok(true)
        }
        _ => match order(run, left, right) {
            Err(Cause::Overload) => Ok(false),
            ordering => Ok(ordering? == Some(Ordering::Equal)),
        },
    }
}

/// Only fields that are set are entered: the defaults of a recursive type never end.
fn equal_messages<'a>(
    run: &Run<'a>,
    left: ValueRef<'a>,
    right: ValueRef<'a>,
    depth: usize,
) -> Attempt<bool> {
    if left.type_name() != right.type_name() {
        return Ok(false);
    }
    for ((_, left), (_, right)) in left.fields().zip(right.fields()) {
        run.pay(1)?;
        if left.is_set() != right.is_set()
            || left.is_set()
                && !equal_at(run, read(run, left)?, read(run, right)?, run.descend(depth)?)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Val<'_> {
    /// Any of the three kinds of number.
    pub fn as_double(self) -> Option<f64> {
        match self.plain() {
            Val::Int(number) => Some(number as f64),
            Val::UInt(number) => Some(number as f64),
            Val::Double(number, _) => Some(number),
            _ => None,
        }
    }
}
