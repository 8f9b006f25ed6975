//! Exact decimals. Results have the scales that Java's `BigDecimal` gives them.

use std::cmp::Ordering;

use bigdecimal::{
    BigDecimal, Pow, RoundingMode, Signed, Zero,
    num_bigint::{BigInt, Sign},
};

use super::{
    Comparison, Function,
    conversions::{decode_base64, text_of},
    global,
};
use crate::runtime::{Attempt, Cause, Decimal, Map, Run, Type, Val};

/// The digits of a quotient or a square root.
const PRECISION: u64 = 38;

pub(super) const FUNCTIONS: &[Function] = &[
    global("decimal", 1, convert).or_up_to(2),
    global("decimals.eq", 2, |run, both| compare(run, both, Comparison::Equal)),
    global("decimals.lt", 2, |run, both| compare(run, both, Comparison::Less)),
    global("decimals.le", 2, |run, both| compare(run, both, Comparison::AtMost)),
    global("decimals.gt", 2, |run, both| compare(run, both, Comparison::Greater)),
    global("decimals.ge", 2, |run, both| compare(run, both, Comparison::AtLeast)),
    global("decimals.greatest", 2, |run, both| choose(run, both, Comparison::AtLeast)),
    global("decimals.least", 2, |run, both| choose(run, both, Comparison::AtMost)),
    global("decimals.add", 2, |run, both| aligned(run, both, |a, b| Ok(a + b))),
    global("decimals.sub", 2, |run, both| aligned(run, both, |a, b| Ok(a - b))),
    global("decimals.mod", 2, |run, both| aligned(run, both, |a, b| Ok(a % divisor(b)?))),
    global("decimals.mul", 2, multiply),
    global("decimals.div", 2, divide),
    global("decimals.sqrt", 1, square_root),
    global("decimals.neg", 1, |run, x| with_digits(run, x, |digits| -digits)),
    global("decimals.abs", 1, |run, x| with_digits(run, x, |digits| digits.abs())),
    global("decimals.sign", 1, sign),
    global("decimals.floor", 1, |run, x| round(run, x, RoundingMode::Floor)),
    global("decimals.ceil", 1, |run, x| round(run, x, RoundingMode::Ceiling)),
    global("decimals.round", 1, |run, x| round(run, x, RoundingMode::HalfUp)).or_up_to(2),
    global("decimals.trunc", 1, |run, x| round(run, x, RoundingMode::Down)).or_up_to(2),
];

/// The order of two decimals, whatever their scales.
pub(crate) fn order(run: &Run<'_>, left: Decimal<'_>, right: Decimal<'_>) -> Attempt<Ordering> {
    let scale = left.scale.max(right.scale);
    if let (Some(left), Some(right)) = (small(left, scale), small(right, scale)) {
        return Ok(left.cmp(&right));
    }
    Ok(rescaled(run, left, scale)?.cmp(&rescaled(run, right, scale)?))
}

/// Its digits, without an exponent.
pub(super) fn text<'a>(run: &Run<'a>, decimal: Decimal<'_>) -> Attempt<&'a str> {
    let whole = decimal.scale.max(0);
    let plain = BigDecimal::new(rescaled(run, decimal, whole)?, whole.into()).to_plain_string();
    run.print(format_args!("{plain}"))
}

/// Pays for work on a number of this many digits, which is quadratic at worst.
fn pay_for_digits(run: &Run<'_>, digits: u64) -> Attempt<()> {
    let steps = (digits / 32).saturating_pow(2).saturating_add(digits / 4 + 8);
    run.pay(steps.try_into().unwrap_or(usize::MAX))
}

/// The unscaled value, once work on the decimal written out in full is paid for.
fn digits(run: &Run<'_>, decimal: Decimal<'_>) -> Attempt<BigInt> {
    let scale = u64::from(decimal.scale.unsigned_abs());
    pay_for_digits(run, 5 * decimal.unscaled.len() as u64 / 2 + scale)?;
    Ok(BigInt::from_signed_bytes_be(decimal.unscaled))
}

/// The unscaled value at `scale`, which is no less than its own.
fn rescaled(run: &Run<'_>, decimal: Decimal<'_>, scale: i32) -> Attempt<BigInt> {
    let zeros = scale.abs_diff(decimal.scale).into();
    pay_for_digits(run, zeros)?;
    Ok(digits(run, decimal)? * power_of_ten(zeros))
}

/// As [`rescaled`], without allocating, for the decimals that records usually hold.
fn small(decimal: Decimal<'_>, scale: i32) -> Option<i128> {
    let is_negative = decimal.unscaled.first().is_some_and(|byte| *byte >= 0x80);
    let mut bytes = [if is_negative { 0xff } else { 0 }; 16];
    bytes[16_usize.checked_sub(decimal.unscaled.len())?..].copy_from_slice(decimal.unscaled);
    i128::from_be_bytes(bytes).checked_mul(10_i128.checked_pow(scale.abs_diff(decimal.scale))?)
}

fn power_of_ten(zeros: u64) -> BigInt {
    Pow::pow(BigInt::from(10), zeros)
}

fn keep<'a>(run: &Run<'a>, unscaled: &BigInt, scale: i64) -> Attempt<Val<'a>> {
    let scale = scale.try_into().map_err(|_| Cause::OverBudget)?;
    let unscaled = run.joined_bytes(&unscaled.to_signed_bytes_be(), &[])?;
    Ok(Val::Decimal(Decimal { unscaled, scale }))
}

/// A decimal, the bytes of an Avro decimal, or a `confluent.type.Decimal` as a message or in its
/// JSON form.
pub(super) fn decimal_of<'a>(run: &Run<'a>, value: Val<'a>) -> Attempt<Decimal<'a>> {
    let (unscaled, scale) = match value {
        Val::Decimal(decimal) => return Ok(decimal),
        Val::Bytes(unscaled, Some(scale)) => (unscaled, scale.into()),
        Val::Map(map) if is_decimal_message(run, map)? => {
            let unscaled = match map.get(run, Val::Str("value"))? {
                Some(base64 @ Val::Str(_)) => Some(decode_base64(run, &[base64])?),
                bytes => bytes,
            };
            match (unscaled, map.get(run, Val::Str("scale"))?) {
                (Some(Val::Bytes(unscaled, _)), Some(Val::Int(scale))) => (unscaled, scale),
                _ => return Err(Cause::Overload),
            }
        }
        _ => return Err(Cause::Overload),
    };
    Ok(Decimal { unscaled, scale: scale.try_into().map_err(|_| Cause::OverBudget)? })
}

fn is_decimal_message<'a>(run: &Run<'a>, map: Map<'a>) -> Attempt<bool> {
    match map.as_message() {
        Some(message) => Ok(message.type_name() == Some(Type::Decimal.name())),
        None => Ok(map.len() == 2 + usize::from(map.has(run, Val::Str("precision"))?)),
    }
}

/// Any number as a decimal, with all the digits that it was written with.
pub(crate) fn exact<'a>(run: &Run<'a>, number: Val<'a>) -> Attempt<Decimal<'a>> {
    decimal_of(run, convert(run, &[number])?)
}

/// A decimal as an integer, unless it has a fraction.
pub(super) fn whole<'a, T: TryFrom<BigInt>>(run: &Run<'a>, decimal: Val<'a>) -> Attempt<T> {
    let (whole, fraction) = split(run, decimal_of(run, decimal)?)?;
    if fraction.is_zero() {
        whole.try_into().map_err(|_| Cause::Overflow)
    } else {
        Err(Cause::Inexact)
    }
}

/// The digits of a number before its point.
pub(super) fn truncated<'a, T: TryFrom<BigInt>>(run: &Run<'a>, number: Val<'a>) -> Attempt<T> {
    split(run, exact(run, number)?)?.0.try_into().map_err(|_| Cause::Overflow)
}

fn split(run: &Run<'_>, decimal: Decimal<'_>) -> Attempt<(BigInt, BigInt)> {
    let scale = decimal.scale.max(0);
    let (unscaled, one) = (rescaled(run, decimal, scale)?, power_of_ten(scale as u64));
    Ok((&unscaled / &one, unscaled % one))
}

fn pair<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<[Decimal<'a>; 2]> {
    Ok([decimal_of(run, arguments[0])?, decimal_of(run, arguments[1])?])
}

fn convert<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let whole = |number: i128| {
        let unscaled = &run.store(number.to_be_bytes())?[7..];
        Ok(Val::Decimal(Decimal { unscaled, scale: 0 }))
    };
    match *arguments {
        [Val::Int(number)] => whole(number.into()),
        [Val::UInt(number)] => whole(number.into()),
        [Val::Str(text) | Val::Double(_, Some(text))] => parse(run, text),
        [number @ Val::Double(..)] => parse(run, text_of(run, number)?),
        [other] => decimal_of(run, other).map(Val::Decimal),
        [Val::Bytes(unscaled, _), Val::Int(scale)] => {
            let scale = scale.try_into().map_err(|_| Cause::OverBudget)?;
            Ok(Val::Decimal(Decimal { unscaled, scale }))
        }
        _ => Err(Cause::Overload),
    }
}

fn parse<'a>(run: &Run<'a>, text: &str) -> Attempt<Val<'a>> {
    pay_for_digits(run, text.len() as u64)?;
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i64 = exponent.parse().map_err(|_| Cause::Unparsable)?;
    let sign = if number.starts_with('-') { Sign::Minus } else { Sign::Plus };
    let number = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|d| d ^ b'0').collect();
    let unscaled = BigInt::from_radix_be(sign, &digits, 10).filter(|_| !digits.is_empty());
    keep(run, &unscaled.ok_or(Cause::Unparsable)?, (fraction.len() as i64).saturating_sub(exponent))
}

fn compare<'a>(run: &Run<'a>, arguments: &[Val<'a>], comparison: Comparison) -> Attempt<Val<'a>> {
    let [left, right] = pair(run, arguments)?;
    Ok(Val::Bool(comparison.admits(order(run, left, right)?)))
}

fn choose<'a>(run: &Run<'a>, arguments: &[Val<'a>], comparison: Comparison) -> Attempt<Val<'a>> {
    let [left, right] = pair(run, arguments)?;
    Ok(Val::Decimal(if comparison.admits(order(run, left, right)?) { left } else { right }))
}

fn aligned<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    combine: fn(BigInt, BigInt) -> Attempt<BigInt>,
) -> Attempt<Val<'a>> {
    let [left, right] = pair(run, arguments)?;
    let scale = left.scale.max(right.scale);
    keep(run, &combine(rescaled(run, left, scale)?, rescaled(run, right, scale)?)?, scale.into())
}

fn divisor(number: BigInt) -> Attempt<BigInt> {
    if number.is_zero() { Err(Cause::DivisionByZero) } else { Ok(number) }
}

fn multiply<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let [left, right] = pair(run, arguments)?;
    let scale = i64::from(left.scale) + i64::from(right.scale);
    keep(run, &(digits(run, left)? * digits(run, right)?), scale)
}

fn divide<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let [left, right] = pair(run, arguments)?;
    let denominator = divisor(digits(run, right)?)?;
    let extra = PRECISION + 2 + denominator.bits() / 3;
    let numerator = digits(run, left)? * power_of_ten(extra);
    let is_exact = (&numerator % &denominator).is_zero();
    let scale = i64::from(left.scale) - i64::from(right.scale);
    to_precision(run, numerator / denominator, scale + extra as i64, is_exact.then_some(scale))
}

fn square_root<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let decimal = decimal_of(run, arguments[0])?;
    let extra = 2 * (PRECISION + 2) + u64::from(decimal.scale % 2 != 0);
    let square = digits(run, decimal)? * power_of_ten(extra);
    if square.is_negative() {
        return Err(Cause::Negative);
    }
    let (root, scale) = (square.sqrt(), i64::from(decimal.scale));
    let is_exact = &root * &root == square;
    to_precision(run, root, (scale + extra as i64) / 2, is_exact.then_some(scale / 2))
}

/// Rounds a result that was cut off after more than [`PRECISION`] digits. If it is exact, it loses
/// trailing zeros until it has the scale that `exact` gives.
fn to_precision<'a>(
    run: &Run<'a>,
    unscaled: BigInt,
    scale: i64,
    exact: Option<i64>,
) -> Attempt<Val<'a>> {
    run.pay(PRECISION as usize)?;
    let full = BigDecimal::new(unscaled, scale);
    let mut rounded = full.clone();
    // Rounding 99…9 up adds a digit, which a second turn takes off.
    while let excess @ 1.. = rounded.digits().saturating_sub(PRECISION) {
        let scale = rounded.fractional_digit_count() - excess as i64;
        rounded = rounded.with_scale_round(scale, RoundingMode::HalfUp);
    }
    let least_scale = exact.filter(|_| rounded == full).unwrap_or(i64::MAX);
    let (mut unscaled, mut scale) = rounded.into_bigint_and_scale();
    while scale > least_scale && (&unscaled % 10_u8).is_zero() {
        (unscaled, scale) = (unscaled / 10_u8, scale - 1);
    }
    keep(run, &unscaled, scale)
}

fn with_digits<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    change: fn(BigInt) -> BigInt,
) -> Attempt<Val<'a>> {
    let decimal = decimal_of(run, arguments[0])?;
    keep(run, &change(digits(run, decimal)?), decimal.scale.into())
}

fn sign<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let decimal = decimal_of(run, arguments[0])?;
    let zero = Decimal { unscaled: &[], ..decimal };
    Ok(Val::Int(order(run, decimal, zero)? as i64))
}

fn round<'a>(run: &Run<'a>, arguments: &[Val<'a>], mode: RoundingMode) -> Attempt<Val<'a>> {
    let (decimal, scale) = match *arguments {
        [decimal] => (decimal_of(run, decimal)?, 0),
        [decimal, Val::Int(scale)] => (decimal_of(run, decimal)?, scale),
        _ => return Err(Cause::Overload),
    };
    pay_for_digits(run, scale.unsigned_abs())?;
    let exact = BigDecimal::new(digits(run, decimal)?, decimal.scale.into());
    let (unscaled, scale) = exact.with_scale_round(scale, mode).into_bigint_and_scale();
    keep(run, &unscaled, scale)
}
