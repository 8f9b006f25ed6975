//! Numbers, which keep every digit, and `$number`.

use std::{borrow::Cow, cmp::Ordering};

use bigdecimal::{BigDecimal, FromPrimitive, num_bigint::BigInt};
use kafka_contracts_serdes::{Data, internal::Provenance};

use super::{Answer, Failure, Item, Run};
use crate::digits::{MOST_DIGITS, TWO_TO_53, TWO_TO_64, as_decimal, as_double};

#[derive(Clone, Copy)]
pub(super) enum Number<'a> {
    Float(f64),
    /// A number that would not come back from `f64` as it went in.
    Exact(&'a Exact<'a>),
}

pub(super) struct Exact<'a> {
    pub data: Data<'a>,
    pub provenance: Option<Provenance>,
    /// The `f64` whose shortest spelling is this number, if there is one.
    double: Option<f64>,
    /// Whether it is a decimal of the record, or was computed from one.
    is_decimal: bool,
}

impl<'a> Number<'a> {
    pub fn is_decimal(self) -> bool {
        matches!(self, Self::Exact(exact) if exact.is_decimal)
    }

    /// The number as an `f64` that is spelled with the same digits.
    pub fn double(self) -> Option<f64> {
        match self {
            Self::Float(double) => Some(double),
            Self::Exact(exact) => exact.double,
        }
    }

    /// The number as an `f64`, if it is in the range where arithmetic on integers is exact.
    pub fn small(self) -> Option<f64> {
        self.double().filter(|double| double.abs() < TWO_TO_53)
    }

    /// The number for a function that only computes in floating point.
    pub fn to_f64(self) -> Answer<f64> {
        let is_safe = |double: &f64| {
            !(TWO_TO_53..=TWO_TO_64).contains(&double.abs())
                || BigDecimal::from_f64(*double) == as_decimal(&format!("{double:e}"))
        };
        self.double().filter(is_safe).ok_or(Failure::Inexact)
    }

    /// The digits of a finite number.
    pub fn digits(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Float(double) => digits(Data::Double(double)),
            Self::Exact(exact) => digits(exact.data),
        }
    }
}

impl<'a> Run<'a> {
    /// A number that comes out again exactly as it went in.
    pub fn keep(&self, data: Data<'a>, provenance: Option<Provenance>) -> Answer<Number<'a>> {
        let (double, survives) = match data {
            Data::Int(number) if (number as f64).abs() < TWO_TO_53 => (Some(number as f64), true),
            Data::Double(number) if number.is_finite() => (Some(number), number.fract() != 0.0),
            _ => (digits(data).as_deref().and_then(as_double), false),
        };
        match double {
            Some(double) if survives && provenance.is_none() => Ok(Number::Float(double)),
            _ => {
                self.alloc(Exact { data, provenance, double, is_decimal: false }).map(Number::Exact)
            }
        }
    }

    /// A new number, from digits in JSON's syntax.
    pub fn number(&self, digits: &str) -> Answer<Number<'a>> {
        self.meter.spend(20 + digits.len() as u64, digits.len() as u64)?;
        if let Some(double) = as_double(digits).filter(|double| double.abs() < TWO_TO_53) {
            return Ok(Number::Float(double));
        }
        let integer = digits.parse().map(Data::Int).or_else(|_| digits.parse().map(Data::UInt));
        self.keep(integer.unwrap_or_else(|_| Data::Number(self.arena.alloc_str(digits))), None)
    }

    /// An exact result.
    pub fn computed(&self, result: &BigDecimal) -> Answer<Number<'a>> {
        self.number(&plain_digits(&result.normalized())?)
    }

    /// A number with which arithmetic is exact, however few digits it has.
    pub fn decimal_number(&self, number: &BigDecimal) -> Answer<Number<'a>> {
        let digits = plain_digits(number)?;
        self.meter.spend(20 + digits.len() as u64, digits.len() as u64)?;
        let (data, double) = (Data::Number(self.arena.alloc_str(&digits)), as_double(&digits));
        self.alloc(Exact { data, provenance: None, double, is_decimal: true }).map(Number::Exact)
    }

    /// The number's exact value. That of an `f64` is its shortest spelling.
    pub fn decimal(&self, number: Number<'a>) -> Answer<BigDecimal> {
        let digits = number.digits().ok_or(Failure::Code("D1001"))?;
        let decimal = as_decimal(&digits).ok_or(Failure::Inexact)?;
        let size = digits.len() as u64 + decimal.fractional_digit_count().unsigned_abs();
        self.meter.spend(40 + size, 0).map(|()| decimal)
    }

    pub fn compare_numbers(&self, left: Number<'a>, right: Number<'a>) -> Answer<Ordering> {
        match (left.double(), right.double()) {
            (Some(left), Some(right)) => left.partial_cmp(&right).ok_or(Failure::Inexact),
            _ => Ok(self.decimal(left)?.cmp(&self.decimal(right)?)),
        }
    }

    /// `$number`. It is also how Protobuf's 64-bit integers, which are strings, become numbers.
    pub fn to_number(&self, value: Item<'a>) -> Answer<Number<'a>> {
        if let Some(decimal) = self.stored_decimal(value)? {
            return self.decimal_number(&decimal);
        }
        let digits = match value {
            Item::Bool(flag) => return Ok(Number::Float(u8::from(flag).into())),
            Item::Number(number) => return Ok(number.small().map_or(number, Number::Float)),
            Item::String(text, _) => {
                self.meter.spend(text.len() as u64, 0).map(|()| text.trim())?
            }
            _ => return Failure::code("T0410"),
        };
        let radix = match digits.get(..2) {
            Some("0x" | "0X") => 16,
            Some("0o" | "0O") => 8,
            Some("0b" | "0B") => 2,
            _ => 10,
        };
        let rounded = match radix {
            10 => digits.parse::<f64>().ok().filter(|number| number.is_finite()),
            _ => u128::from_str_radix(&digits[2..], radix).ok().map(|number| number as f64),
        };
        let is_exact = radix != 10 || (digits.len() <= 15 && !digits.contains(['e', 'E']));
        match rounded.ok_or(Failure::Code("D3030"))? {
            number if is_exact && number.abs() < TWO_TO_53 => Ok(Number::Float(number)),
            _ => self.computed(&as_decimal(digits).ok_or(Failure::Inexact)?),
        }
    }

    /// The number that `value` stands for, if it is an Avro decimal or a `confluent.type.Decimal`.
    pub fn stored_decimal(&self, value: Item<'a>) -> Answer<Option<BigDecimal>> {
        let Some((text, scale)) = unscaled_and_scale(value) else { return Ok(None) };
        if text.len() > 2 * MOST_DIGITS {
            return Err(Failure::Inexact);
        }
        self.meter.spend(40 + 4 * text.len() as u64, 0)?;
        let unscaled = match value {
            Item::String(..) => Some(text.chars().map(|byte| byte as u8).collect()),
            _ => base64_simd::STANDARD.decode_to_vec(text).ok(),
        };
        Ok(unscaled.map(|bytes| BigDecimal::new(BigInt::from_signed_bytes_be(&bytes), scale)))
    }
}

fn unscaled_and_scale<'a>(value: Item<'a>) -> Option<(&'a str, i64)> {
    if let Item::String(text, origin) = value {
        let Provenance::Decimal { scale } = origin?.provenance? else { return None };
        return Some((text, scale.into()));
    }
    let members = Some(value.members()).filter(|members| members.len() <= 3)?;
    let get = |name| members.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
    let scale = get("scale")?.as_number()?.double().filter(|scale| scale.fract() == 0.0)?;
    (members.len() == 2 || get("precision").is_some())
        .then_some((get("value")?.as_str()?, (scale as i32).into()))
}

fn digits(number: Data<'_>) -> Option<Cow<'_, str>> {
    match number {
        Data::Int(number) => Some(number.to_string().into()),
        Data::UInt(number) => Some(number.to_string().into()),
        Data::Double(number) if number.is_finite() => Some(format!("{number:e}").into()),
        Data::Number(digits) => Some(digits.into()),
        _ => None,
    }
}

/// Its digits, without an exponent.
pub(super) fn plain_digits(number: &BigDecimal) -> Answer<String> {
    let is_short =
        number.digits() + number.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64;
    is_short.then(|| number.to_plain_string()).ok_or(Failure::Inexact)
}
