//! Arithmetic: in `f64` as JSONata has it, and in decimal wherever `f64` would lose digits.

use std::cmp::Ordering;

use crate::program::BinaryOp;
use bigdecimal::{BigDecimal, RoundingMode, Zero};

use super::{Answer, Failure, Item, Run, numbers::Number};
use crate::digits::{MOST_DIGITS, TWO_TO_53, TWO_TO_64};

impl<'a> Run<'a> {
    pub fn arithmetic(
        &self,
        op: BinaryOp,
        left: Number<'a>,
        right: Number<'a>,
    ) -> Answer<Number<'a>> {
        let in_decimal = || self.in_decimal(op, left, right);
        if left.is_decimal() || right.is_decimal() {
            match in_decimal() {
                // A quotient without end is left to floating point, and to `$round`.
                Err(Failure::Inexact) if op == BinaryOp::Divide => {}
                result => return self.decimal_number(&result?.normalized()),
            }
        }
        let (Some(left), Some(right)) = (left.double(), right.double()) else {
            return self.computed(&in_decimal()?);
        };
        let result = match op {
            BinaryOp::Add => left + right,
            BinaryOp::Subtract => left - right,
            BinaryOp::Multiply => left * right,
            BinaryOp::Divide => left / right,
            _ => left % right,
        };
        if result.is_nan() || left.is_infinite() || right.is_infinite() {
            return Failure::code("D1001");
        }
        let is_small = [left, right, result].iter().all(|number| number.abs() < TWO_TO_53);
        if is_small
            && may_miss_an_amount(op, left, right, result)
            && let Some(exact) = unless_inexact(in_decimal())?
            && (op == BinaryOp::Divide || exact.is_integer())
        {
            return self.computed(&exact);
        }
        // A fraction beside a number that no integer type holds is floating-point arithmetic.
        let is_floating = left.abs().max(right.abs()) > TWO_TO_64
            && (left.fract() != 0.0 || right.fract() != 0.0);
        // An infinite result fails where it is used.
        if is_small || is_floating || result.is_infinite() {
            return Ok(Number::Float(result));
        }
        let may_round = op == BinaryOp::Divide
            && left.abs().max(right.abs()) > TWO_TO_64
            && (result.fract() != 0.0 || result.abs() > TWO_TO_64);
        match in_decimal().and_then(|exact| self.computed(&exact)) {
            Err(Failure::Inexact) if may_round => Ok(Number::Float(result)),
            exact => exact,
        }
    }

    pub fn negate(&self, value: Item<'a>) -> Answer<Item<'a>> {
        match value {
            Item::Undefined => Ok(value),
            Item::Number(number) => match number.small() {
                Some(number) => Ok(Item::float(-number)),
                None => self.computed(&-self.decimal(number)?).map(Item::Number),
            },
            _ => Failure::code("D1002"),
        }
    }

    /// The numeric function `name`.
    pub fn math(&self, name: &str, number: Number<'a>, rest: &[Item<'a>]) -> Answer<Item<'a>> {
        let second = rest.first().map_or(Ok(None), |second| second.to_f64())?;
        Ok(Item::Number(match (name, number.small(), second) {
            ("abs", Some(small), _) => Number::Float(small.abs()),
            ("floor", Some(small), _) => Number::Float(small.floor()),
            ("ceil", Some(small), _) => Number::Float(small.ceil()),
            ("round", Some(small), None) => Number::Float(small.round_ties_even() + 0.0),
            ("abs", ..) => self.computed(&self.decimal(number)?.abs())?,
            ("floor", ..) => self.round(number, 0.0, RoundingMode::Floor)?,
            ("ceil", ..) => self.round(number, 0.0, RoundingMode::Ceiling)?,
            ("round", ..) => self.round(number, second.unwrap_or(0.0), RoundingMode::HalfEven)?,
            ("sqrt", ..) if number.to_f64()? < 0.0 => return Failure::code("D3060"),
            ("sqrt", ..) => Number::Float(number.to_f64()?.sqrt()),
            (_, _, Some(exponent)) => self.power(number, exponent)?,
            _ => return Failure::code("D3061"),
        }))
    }

    fn in_decimal(&self, op: BinaryOp, left: Number<'a>, right: Number<'a>) -> Answer<BigDecimal> {
        let (left, right) = (&self.decimal(left)?, &self.decimal(right)?);
        Ok(match op {
            BinaryOp::Add => left + right,
            BinaryOp::Subtract => left - right,
            BinaryOp::Multiply => left * right,
            _ if right.is_zero() => return Failure::code("D1001"),
            BinaryOp::Divide => {
                self.meter.spend(200, 0)?;
                Some(left / right)
                    .filter(|quotient| quotient * right == *left)
                    .ok_or(Failure::Inexact)?
            }
            _ => left % right,
        })
    }

    fn round(&self, number: Number<'a>, places: f64, mode: RoundingMode) -> Answer<Number<'a>> {
        let number = self.decimal(number)?;
        let places = (places as i64).max(-2 * MOST_DIGITS as i64);
        if places >= number.fractional_digit_count() {
            return self.computed(&number);
        }
        self.computed(&number.with_scale_round(places, mode))
    }

    fn power(&self, base: Number<'a>, exponent: f64) -> Answer<Number<'a>> {
        if let Some(double) = base.double() {
            let result = double.powf(exponent);
            if !result.is_finite() {
                return Failure::code("D3061");
            }
            let is_whole = double.fract() == 0.0 && exponent.fract() == 0.0;
            if result.abs() < TWO_TO_53 || (result.abs() > TWO_TO_64 && !is_whole) {
                return base.to_f64().map(|_| Number::Float(result));
            }
        }
        let base = self.decimal(base)?;
        let digits = (base.digits() + base.fractional_digit_count().unsigned_abs()) as f64;
        if exponent.fract() != 0.0 || exponent < 0.0 || digits * exponent > MOST_DIGITS as f64 {
            return Err(Failure::Inexact);
        }
        self.meter.spend(10 * exponent as u64, 0)?;
        self.computed(&(0..exponent as u32).fold(BigDecimal::from(1), |power, _| power * &base))
    }

    /// `$sum`, `$average`, `$min` or `$max`.
    pub fn aggregate(&self, name: &str, items: &[Item<'a>]) -> Answer<Item<'a>> {
        self.meter.spend(items.len() as u64, 0)?;
        let mut numbers = items.iter().filter_map(|item| item.as_number());
        let Some(first) = numbers.next() else {
            return Ok(if name == "sum" { Item::count(0) } else { Item::Undefined });
        };
        let better = if name == "max" { Ordering::Greater } else { Ordering::Less };
        let mut result = numbers.try_fold(first, |so_far, next| match name {
            "sum" | "average" => self.arithmetic(BinaryOp::Add, so_far, next),
            _ => Ok(if self.compare_numbers(next, so_far)? == better { next } else { so_far }),
        })?;
        if name == "average" {
            result =
                self.arithmetic(BinaryOp::Divide, result, Number::Float(items.len() as f64))?;
        }
        Ok(Item::Number(result))
    }
}

fn unless_inexact<T>(result: Answer<T>) -> Answer<Option<T>> {
    if let Err(Failure::Inexact) = result { Ok(None) } else { result.map(Some) }
}

/// Whether floating point may have missed a whole product, as in `19.99 * 100`, or the last digit of
/// a long integer's quotient.
fn may_miss_an_amount(op: BinaryOp, left: f64, right: f64, result: f64) -> bool {
    match op {
        BinaryOp::Multiply if left.fract() != 0.0 || right.fract() != 0.0 => {
            (result - result.round()).abs() <= 4.0 * f64::EPSILON * result.abs()
        }
        BinaryOp::Divide => left.abs() >= 1e15 && left.fract() == 0.0,
        _ => false,
    }
}
