//! JSONata's operators, metered and exact.

use std::{cmp::Ordering, rc::Rc};

use jsonata_core::{
    ast::BinaryOp,
    value::{JArray, JValue},
};

use super::{Answer, Failure, Run, items, meter::ITEM};

impl Run {
    pub(super) fn operate(&self, op: BinaryOp, left: &JValue, right: &JValue) -> Answer {
        use BinaryOp::*;
        let either_undefined = left.is_undefined() || right.is_undefined();
        match op {
            Equal | NotEqual | In if either_undefined => Ok(JValue::Bool(false)),
            Equal | NotEqual => Ok(JValue::Bool(self.equal(left, right, 0)? == (op == Equal))),
            In => self.contains(right, left).map(JValue::Bool),
            LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual => {
                let is_ordered = |v: &JValue| v.is_number() || v.is_string() || v.is_undefined();
                if !is_ordered(left) || !is_ordered(right) {
                    return Failure::code("T2010");
                }
                if either_undefined {
                    return Ok(JValue::Undefined);
                }
                Ok(JValue::Bool(match self.compare(left, right)? {
                    Ordering::Less => matches!(op, LessThan | LessThanOrEqual),
                    Ordering::Equal => matches!(op, LessThanOrEqual | GreaterThanOrEqual),
                    Ordering::Greater => matches!(op, GreaterThan | GreaterThanOrEqual),
                }))
            }
            Concatenate => {
                let (left, right) = (self.stringify(left, false)?, self.stringify(right, false)?);
                let parts = [&left, &right].map(|part| part.as_str().unwrap_or_default());
                self.meter.make_text(parts[0].len() + parts[1].len())?;
                Ok(JValue::string(parts.concat()))
            }
            Range => self.range(left, right),
            _ => match (left, right) {
                (JValue::Number(left), JValue::Number(right)) => self.arithmetic(op, *left, *right),
                _ if !left.is_number() && !left.is_undefined() => Failure::code("T2001"),
                _ if !right.is_number() && !right.is_undefined() => Failure::code("T2002"),
                _ => Ok(JValue::Undefined),
            },
        }
    }

    pub(super) fn truth(&self, value: &JValue, depth: usize) -> Answer<bool> {
        self.meter.spend(1, 0)?;
        Ok(match value {
            JValue::Bool(flag) => *flag,
            JValue::Number(number) => match self.numbers.double(*number) {
                Some(double) => double != 0.0,
                None => self.compare_numbers(*number, 0.0)?.is_ne(),
            },
            JValue::String(text) => !text.is_empty(),
            JValue::Object(members) => !members.is_empty(),
            JValue::Array(items) => {
                self.below(depth, |depth| any(items.iter(), |item| self.truth(item, depth)))?
            }
            _ => false,
        })
    }

    fn equal(&self, left: &JValue, right: &JValue, depth: usize) -> Answer<bool> {
        self.meter.spend(1, 0)?;
        Ok(match (left, right) {
            (JValue::Null, JValue::Null) => true,
            (JValue::Bool(left), JValue::Bool(right)) => left == right,
            (JValue::Number(_), JValue::Number(_)) | (JValue::String(_), JValue::String(_)) => {
                self.compare(left, right)?.is_eq()
            }
            (JValue::Array(left), JValue::Array(right)) if left.len() == right.len() => !self
                .below(depth, |depth| {
                    any(left.iter().zip(right), |(l, r)| Ok(!self.equal(l, r, depth)?))
                })?,
            (JValue::Object(left), JValue::Object(right)) if left.len() == right.len() => !self
                .below(depth, |depth| {
                    any(left.iter(), |(key, left)| {
                        self.meter.read_text(key.len())?;
                        right
                            .get(key)
                            .map_or(Ok(true), |right| Ok(!self.equal(left, right, depth)?))
                    })
                })?,
            _ => false,
        })
    }

    fn compare(&self, left: &JValue, right: &JValue) -> Answer<Ordering> {
        match (left, right) {
            (JValue::Number(left), JValue::Number(right)) => self.compare_numbers(*left, *right),
            (JValue::String(left), JValue::String(right)) => {
                self.meter.read_text(left.len().min(right.len()) / 4)?;
                Ok(left.cmp(right))
            }
            _ => Failure::code("T2009"),
        }
    }

    /// `in` finds arrays and objects by identity.
    fn contains(&self, collection: &JValue, wanted: &JValue) -> Answer<bool> {
        any(items(collection), |item| {
            self.meter.spend(1, 0)?;
            match (wanted, item) {
                (JValue::Array(wanted), JValue::Array(item)) => Ok(JArray::ptr_eq(wanted, item)),
                (JValue::Object(wanted), JValue::Object(item)) => Ok(Rc::ptr_eq(wanted, item)),
                _ => self.equal(wanted, item, 0),
            }
        })
    }

    fn range(&self, first: &JValue, last: &JValue) -> Answer {
        let end = |value: &JValue, code| match value {
            JValue::Undefined => Ok(None),
            JValue::Number(number) => match self.numbers.small(*number) {
                Some(end) if end.fract() == 0.0 => Ok(Some(end as i64)),
                Some(_) => Failure::code(code),
                None => Err(Failure::OverBudget),
            },
            _ => Failure::code(code),
        };
        let (Some(first), Some(last)) = (end(first, "T2003")?, end(last, "T2004")?) else {
            return Ok(JValue::Undefined);
        };
        self.meter.make((last - first + 1).max(0).try_into().unwrap_or(usize::MAX), ITEM)?;
        Ok(JValue::sequence_flat((first..=last).map(JValue::from).collect(), true))
    }
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Answer<bool>) -> Answer<bool> {
    items.into_iter().map(test).find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
}
