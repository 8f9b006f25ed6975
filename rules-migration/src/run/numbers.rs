//! Numbers that `f64` cannot carry.
//!
//! Such a number travels through the engine as a NaN whose payload is its place in a table. To the
//! engine it is a number that can be moved; whatever would look at its value calls back instead.

use std::{cell::RefCell, cmp::Ordering, str::FromStr};

use bigdecimal::{BigDecimal, FromPrimitive};
use jsonata_core::value::JValue;
use kafka_contracts_serdes::Value;

use super::{Answer, Failure, Run};

/// From here on, `f64` no longer tells neighbouring integers apart.
pub(super) const TWO_TO_53: f64 = 9_007_199_254_740_992.0;
/// From here on, a number is too large for any integer type and counts as floating point.
pub(super) const TWO_TO_64: f64 = 18_446_744_073_709_551_616.0;
/// The most digits, and the largest exponent, that exact arithmetic takes.
pub(super) const MOST_DIGITS: usize = 1000;

const BOX_TAG: u64 = 0x7FFC << 48;
const BOX_PLACE: u64 = (1 << 48) - 1;

#[derive(Default)]
pub(super) struct Boxes(RefCell<Vec<Boxed>>);

struct Boxed {
    original: Value,
    /// The `f64` whose shortest spelling is this number, if there is one.
    double: Option<f64>,
    /// Whether it is a decimal of the record, or was computed from one.
    is_decimal: bool,
}

/// Whether the number survives a trip through `f64`, apart from its spelling.
pub(crate) fn fits_a_double(digits: &str) -> bool {
    as_double(digits).is_some_and(|double| double.abs() < TWO_TO_53 || double.abs() > TWO_TO_64)
}

/// Digits in JSON's syntax as a value.
pub(crate) fn number_from_digits(digits: &str) -> Value {
    (digits.parse().map(Value::Int).or_else(|_| digits.parse().map(Value::UInt)))
        .unwrap_or_else(|_| Value::Number(digits.to_owned()))
}

/// JSONata has one type of number, so a whole one is an integer.
pub(crate) fn number_from_double(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < TWO_TO_53 {
        Value::Int(number as i64)
    } else {
        Value::Double(number)
    }
}

impl Boxes {
    /// A number that comes out again exactly as it went in.
    pub fn keep(&self, original: Value) -> JValue {
        let double = match &original {
            Value::Int(number) if (number.unsigned_abs() as f64) < TWO_TO_53 => {
                return JValue::Number(*number as f64);
            }
            Value::Double(number) if number.is_finite() && number.fract() != 0.0 => {
                return JValue::Number(*number);
            }
            Value::Double(number) => Some(*number).filter(|number| number.is_finite()),
            other => digits(other).as_deref().and_then(as_double),
        };
        self.push(Boxed { original, double, is_decimal: false })
    }

    /// A number with which arithmetic is exact, however few digits it has.
    pub fn keep_decimal(&self, digits: String) -> JValue {
        self.push(Boxed {
            double: as_double(&digits),
            original: Value::Number(digits),
            is_decimal: true,
        })
    }

    pub fn is_decimal(&self, number: f64) -> bool {
        self.look(number, |boxed| boxed.is_decimal).unwrap_or(false)
    }

    fn push(&self, boxed: Boxed) -> JValue {
        let mut boxes = self.0.borrow_mut();
        boxes.push(boxed);
        JValue::Number(f64::from_bits(BOX_TAG | (boxes.len() as u64 - 1)))
    }

    /// What [`keep`](Self::keep) was given, if `number` stands for something else.
    pub fn original(&self, number: f64) -> Option<Value> {
        self.look(number, |boxed| boxed.original.clone())
    }

    /// The length of the digits that `number` stands for.
    pub fn length(&self, number: f64) -> usize {
        let length =
            |boxed: &Boxed| if let Value::Number(d) = &boxed.original { d.len() } else { 0 };
        self.look(number, length).unwrap_or(0)
    }

    /// The number as an `f64` that is spelled with the same digits.
    pub fn double(&self, number: f64) -> Option<f64> {
        self.look(number, |boxed| boxed.double).unwrap_or(Some(number))
    }

    /// The number as an `f64`, if it is in the range where arithmetic on integers is exact.
    pub fn small(&self, number: f64) -> Option<f64> {
        self.double(number).filter(|double| double.abs() < TWO_TO_53)
    }

    fn look<T>(&self, number: f64, look: impl FnOnce(&Boxed) -> T) -> Option<T> {
        let bits = number.to_bits();
        let place = (bits & !BOX_PLACE == BOX_TAG).then_some((bits & BOX_PLACE) as usize)?;
        self.0.borrow().get(place).map(look)
    }
}

impl Run {
    /// The number for the engine to compute with.
    pub(super) fn double(&self, number: f64) -> Answer<f64> {
        let is_safe = |double: &f64| {
            !(TWO_TO_53..=TWO_TO_64).contains(&double.abs())
                || BigDecimal::from_f64(*double) == decimal(&format!("{double:e}"))
        };
        self.numbers.double(number).filter(is_safe).ok_or(Failure::Inexact)
    }

    /// The number's exact value. That of an `f64` is its shortest spelling.
    pub(super) fn decimal(&self, number: f64) -> Answer<BigDecimal> {
        self.meter.read_text(self.numbers.length(number))?;
        let original = self.numbers.original(number).unwrap_or(Value::Double(number));
        let digits = digits(&original).ok_or(Failure::Code("D1001".into()))?;
        let decimal = decimal(&digits).ok_or(Failure::Inexact)?;
        self.meter
            .spend(40 + digits.len() as u64 + decimal.fractional_digit_count().unsigned_abs(), 0)?;
        Ok(decimal)
    }

    /// An exact result.
    pub(super) fn computed(&self, result: &BigDecimal) -> Answer {
        self.number(&plain_digits(&result.normalized())?)
    }

    /// A new number, from digits in JSON's syntax.
    pub(super) fn number(&self, digits: &str) -> Answer {
        self.meter.spend(20 + digits.len() as u64, 64 + digits.len() as u64)?;
        Ok(match as_double(digits).filter(|double| double.abs() < TWO_TO_53) {
            Some(double) => JValue::Number(double),
            None => self.numbers.keep(number_from_digits(digits)),
        })
    }

    pub(super) fn compare_numbers(&self, left: f64, right: f64) -> Answer<Ordering> {
        match (self.numbers.double(left), self.numbers.double(right)) {
            (Some(left), Some(right)) => Ok(left.partial_cmp(&right).ok_or(Failure::Inexact)?),
            _ => Ok(self.decimal(left)?.cmp(&self.decimal(right)?)),
        }
    }
}

/// The digits of a finite number.
pub(super) fn digits(number: &Value) -> Option<String> {
    match number {
        Value::Int(number) => Some(number.to_string()),
        Value::UInt(number) => Some(number.to_string()),
        Value::Double(number) if number.is_finite() => Some(format!("{number:e}")),
        Value::Number(digits) => Some(digits.clone()),
        Value::Moved(_, number) => digits(number),
        _ => None,
    }
}

/// Its digits, without an exponent.
pub(super) fn plain_digits(number: &BigDecimal) -> Answer<String> {
    let is_short =
        number.digits() + number.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64;
    is_short.then(|| number.to_plain_string()).ok_or(Failure::Inexact)
}

/// `None` if it is too long, large or small to compute with quickly.
pub(super) fn decimal(digits: &str) -> Option<BigDecimal> {
    let decimal = (digits.len() <= MOST_DIGITS).then(|| BigDecimal::from_str(digits).ok())??;
    (decimal.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64).then_some(decimal)
}

fn as_double(digits: &str) -> Option<f64> {
    let double = digits.parse::<f64>().ok().filter(|double| double.is_finite())?;
    // Fifteen digits always survive.
    let is_short = digits.len() <= 15 && !digits.contains(['e', 'E']);
    (is_short || decimal(digits)? == decimal(&format!("{double:e}"))?).then_some(double)
}
