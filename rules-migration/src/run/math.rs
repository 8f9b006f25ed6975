//! Arithmetic: in `f64` as JSONata has it, and in decimal wherever `f64` would lose digits.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use jsonata_core::{ast::BinaryOp, functions::numeric, value::JValue};

use super::{
    Answer, Failure, Run, items,
    numbers::{MOST_DIGITS, TWO_TO_53, TWO_TO_64, decimal},
};

impl Run {
    pub(super) fn arithmetic(&self, op: BinaryOp, left: f64, right: f64) -> Answer {
        if self.numbers.is_decimal(left) || self.numbers.is_decimal(right) {
            match self.in_decimal(op, &self.decimal(left)?, &self.decimal(right)?) {
                // A quotient without end is left to floating point, and to `$round`.
                Err(Failure::Inexact) if op == BinaryOp::Divide => {}
                result => return self.decimal_number(&result?.normalized()),
            }
        }
        if let (Some(left), Some(right)) = (self.numbers.double(left), self.numbers.double(right)) {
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
            if is_small && may_miss_an_amount(op, left, right, result) {
                let exact = self.in_decimal(op, &self.decimal(left)?, &self.decimal(right)?);
                if let Ok(exact) = exact
                    && (op == BinaryOp::Divide || exact.is_integer())
                {
                    return self.computed(&exact);
                }
            }
            // An infinite result fails where it is used.
            if is_small || result.is_infinite() {
                return Ok(JValue::Number(result));
            }
            let is_float = [left, right].iter().any(|number| number.abs() > TWO_TO_64);
            if is_float
                && op == BinaryOp::Divide
                && !(TWO_TO_53..=TWO_TO_64).contains(&result.abs())
            {
                let exact = self.exactly(op, &self.decimal(left)?, &self.decimal(right)?);
                let has_fraction = result.fract() != 0.0 || result.abs() > TWO_TO_64;
                return match exact {
                    Err(Failure::Inexact) if has_fraction => Ok(JValue::Number(result)),
                    exact => exact,
                };
            }
        }
        self.exactly(op, &self.decimal(left)?, &self.decimal(right)?)
    }

    pub(super) fn negate(&self, value: &JValue) -> Answer {
        match value {
            JValue::Undefined => Ok(JValue::Undefined),
            JValue::Number(number) => match self.numbers.small(*number) {
                Some(number) => Ok(JValue::Number(-number)),
                None => self.computed(&-self.decimal(*number)?),
            },
            _ => Failure::code("D1002"),
        }
    }

    /// The numeric function `name`, or `None` where the engine's own is exact.
    pub(super) fn math(&self, name: &str, args: &[JValue]) -> Answer<Option<JValue>> {
        let is_small = |number: &f64| self.numbers.small(*number).is_some();
        let result = match (name, args) {
            ("number", [JValue::Number(number)]) if !is_small(number) => JValue::Number(*number),
            ("number", [value]) if let Some(decimal) = self.stored_decimal(value)? => {
                self.decimal_number(&decimal)?
            }
            ("number", [text @ JValue::String(digits)]) => {
                self.parse_number(text, digits.trim())?
            }
            ("abs", [JValue::Number(number)]) if !is_small(number) => {
                self.computed(&self.decimal(*number)?.abs())?
            }
            ("floor", [JValue::Number(number)]) if !is_small(number) => {
                self.round(*number, 0.0, RoundingMode::Floor)?
            }
            ("ceil", [JValue::Number(number)]) if !is_small(number) => {
                self.round(*number, 0.0, RoundingMode::Ceiling)?
            }
            ("round", [JValue::Number(number)]) if !is_small(number) => {
                self.round(*number, 0.0, RoundingMode::HalfEven)?
            }
            // The engine scales by a power of ten, which is not exact.
            ("round", [JValue::Number(number), JValue::Number(places)]) => {
                self.round(*number, self.double(*places)?, RoundingMode::HalfEven)?
            }
            ("power", [JValue::Number(base), JValue::Number(exponent)]) => {
                self.power(*base, self.double(*exponent)?)?
            }
            ("sum" | "average" | "min" | "max", [numbers]) => return self.aggregate(name, numbers),
            _ => return Ok(None),
        };
        Ok(Some(result))
    }

    fn exactly(&self, op: BinaryOp, left: &BigDecimal, right: &BigDecimal) -> Answer {
        self.computed(&self.in_decimal(op, left, right)?)
    }

    fn in_decimal(
        &self,
        op: BinaryOp,
        left: &BigDecimal,
        right: &BigDecimal,
    ) -> Answer<BigDecimal> {
        Ok(match op {
            BinaryOp::Add => left + right,
            BinaryOp::Subtract => left - right,
            BinaryOp::Multiply => left * right,
            _ if right.is_zero() => return Err(Failure::Code("D1001".into())),
            BinaryOp::Divide => {
                self.meter.spend(200, 0)?;
                Some(left / right)
                    .filter(|quotient| quotient * right == *left)
                    .ok_or(Failure::Inexact)?
            }
            _ => left % right,
        })
    }

    fn round(&self, number: f64, places: f64, mode: RoundingMode) -> Answer {
        let number = self.decimal(number)?;
        let places = (places as i64).clamp(-2 * MOST_DIGITS as i64, i64::MAX);
        if places >= number.fractional_digit_count() {
            return self.computed(&number);
        }
        self.computed(&number.with_scale_round(places, mode))
    }

    fn power(&self, base: f64, exponent: f64) -> Answer {
        if let Some(double) = self.numbers.double(base) {
            let result = numeric::power(double, exponent)?;
            let size = result.as_f64().unwrap_or_default().abs();
            let is_whole = double.fract() == 0.0 && exponent.fract() == 0.0;
            if size < TWO_TO_53 || (size > TWO_TO_64 && !is_whole) {
                return self.double(base).map(|_| result);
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

    /// Protobuf's JSON form holds 64-bit integers as strings, so this is how they become numbers.
    fn parse_number(&self, text: &JValue, digits: &str) -> Answer {
        self.meter.spend(digits.len() as u64, 0)?;
        let rounded = numeric::number(text)?;
        let is_in_other_base = digits.contains(['x', 'X', 'o', 'O', 'b', 'B']);
        match rounded.as_f64().is_some_and(|number| number.abs() < TWO_TO_53) {
            true if is_in_other_base || (digits.len() <= 15 && !digits.contains(['e', 'E'])) => {
                Ok(rounded)
            }
            _ => self.computed(&decimal(digits).ok_or(Failure::Inexact)?),
        }
    }

    fn aggregate(&self, name: &str, numbers: &JValue) -> Answer<Option<JValue>> {
        self.meter.spend(2 * items(numbers).len() as u64, 0)?;
        let number = |item: &JValue| if let JValue::Number(n) = item { Some(*n) } else { None };
        let numbers: Option<Vec<_>> = items(numbers).iter().map(number).collect();
        let Some((&first, rest)) = numbers.as_deref().and_then(<[f64]>::split_first) else {
            return Ok(None);
        };
        let result = rest.iter().try_fold(first, |so_far, &next| match name {
            "sum" | "average" => match self.arithmetic(BinaryOp::Add, so_far, next)? {
                JValue::Number(sum) => Ok(sum),
                _ => Err(Failure::Crashed),
            },
            _ => {
                let better = if name == "max" { Ordering::Greater } else { Ordering::Less };
                Ok(if self.compare_numbers(next, so_far)? == better { next } else { so_far })
            }
        })?;
        if name == "average" {
            return self.arithmetic(BinaryOp::Divide, result, (rest.len() + 1) as f64).map(Some);
        }
        Ok(Some(JValue::Number(result)))
    }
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
