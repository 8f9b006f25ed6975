//! The operators that take the values of both operands, and truth.

use std::{cmp::Ordering, ptr};

use crate::program::BinaryOp;

use super::{Answer, Failure, Item, Run, numbers::Number};

impl<'a> Run<'a> {
    pub fn operate(&self, op: BinaryOp, left: Item<'a>, right: Item<'a>) -> Answer<Item<'a>> {
        use BinaryOp::*;
        let either_undefined = !left.is_defined() || !right.is_defined();
        match op {
            Equal | NotEqual | In if either_undefined => Ok(Item::Bool(false)),
            Equal | NotEqual => Ok(Item::Bool(self.equal(left, right, 0)? == (op == Equal))),
            In => self.contains(right, left).map(Item::Bool),
            LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual => {
                let is_ordered =
                    |it| matches!(it, Item::Number(_) | Item::String(..) | Item::Undefined);
                if !is_ordered(left) || !is_ordered(right) {
                    return Failure::code("T2010");
                }
                if either_undefined {
                    return Ok(Item::Undefined);
                }
                Ok(Item::Bool(match self.compare(left, right)? {
                    Ordering::Less => matches!(op, LessThan | LessThanOrEqual),
                    Ordering::Equal => matches!(op, LessThanOrEqual | GreaterThanOrEqual),
                    Ordering::Greater => matches!(op, GreaterThan | GreaterThanOrEqual),
                }))
            }
            Concatenate => {
                self.join(&[self.stringify(left, false)?, self.stringify(right, false)?], "")
            }
            Range => self.range(left, right),
            _ => match (left, right) {
                (Item::Number(left), Item::Number(right)) => {
                    self.arithmetic(op, left, right).map(Item::Number)
                }
                (Item::Number(_) | Item::Undefined, Item::Number(_) | Item::Undefined) => {
                    Ok(Item::Undefined)
                }
                (Item::Number(_) | Item::Undefined, _) => Failure::code("T2002"),
                _ => Failure::code("T2001"),
            },
        }
    }

    pub fn truth(&self, value: Item<'a>, depth: usize) -> Answer<bool> {
        self.meter.spend(1, 0)?;
        Ok(match value {
            Item::Bool(flag) => flag,
            Item::Number(number) => self.compare_numbers(number, Number::Float(0.0))?.is_ne(),
            Item::String(text, _) => !text.is_empty(),
            Item::Object(object) => !object.members.is_empty(),
            Item::Array(items, _) => {
                self.below(depth, |depth| any(items, |item| self.truth(*item, depth)))?
            }
            _ => false,
        })
    }

    fn equal(&self, left: Item<'a>, right: Item<'a>, depth: usize) -> Answer<bool> {
        self.meter.spend(1, 0)?;
        let differ = |left, right| Ok(!self.below(depth, |depth| self.equal(left, right, depth))?);
        Ok(match (left, right) {
            (Item::Null, Item::Null) => true,
            (Item::Bool(left), Item::Bool(right)) => left == right,
            (Item::Number(_), Item::Number(_)) | (Item::String(..), Item::String(..)) => {
                self.compare(left, right)?.is_eq()
            }
            (Item::Array(left, _), Item::Array(right, _)) if left.len() == right.len() => {
                !any(left.iter().zip(right), |(left, right)| differ(*left, *right))?
            }
            (Item::Object(left), Item::Object(right))
                if left.members.len() == right.members.len() =>
            {
                !any(left.members, |(key, left)| differ(*left, self.member(right, key)?))?
            }
            (Item::Function(left), Item::Function(right)) => ptr::eq(left, right),
            _ => false,
        })
    }

    pub fn compare(&self, left: Item<'a>, right: Item<'a>) -> Answer<Ordering> {
        match (left, right) {
            (Item::Number(left), Item::Number(right)) => self.compare_numbers(left, right),
            (Item::String(left, _), Item::String(right, _)) => {
                self.meter.read_text(left.len().min(right.len()) / 4)?;
                Ok(left.cmp(right))
            }
            _ => Failure::code("T2009"),
        }
    }

    /// `in` finds arrays and objects by identity.
    fn contains(&self, collection: Item<'a>, wanted: Item<'a>) -> Answer<bool> {
        any(collection.items(), |item| {
            self.meter.spend(1, 0)?;
            match (wanted, *item) {
                (Item::Array(wanted, _), Item::Array(item, _)) => Ok(ptr::eq(wanted, item)),
                (Item::Object(wanted), Item::Object(item)) => Ok(ptr::eq(wanted, item)),
                _ => self.equal(wanted, *item, 0),
            }
        })
    }

    fn range(&self, first: Item<'a>, last: Item<'a>) -> Answer<Item<'a>> {
        let end = |value: Item<'a>, code| match value.as_number().map(Number::small) {
            None if !value.is_defined() => Ok(None),
            Some(Some(end)) if end.fract() == 0.0 => Ok(Some(end)),
            Some(None) => Err(Failure::OverBudget),
            _ => Failure::code(code),
        };
        let (Some(first), Some(last)) = (end(first, "T2003")?, end(last, "T2004")?) else {
            return Ok(Item::Undefined);
        };
        let offsets = 0..(last - first + 1.0) as usize;
        self.collect(offsets.map(|offset| Ok(Item::float(first + offset as f64))))
            .map(Item::sequence)
    }
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Answer<bool>) -> Answer<bool> {
    items.into_iter().map(test).find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
}
