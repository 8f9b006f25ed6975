//! Numbers as their digits, and whether `f64` can hold them.

use std::str::FromStr;

use bigdecimal::BigDecimal;
use kafka_contracts_serdes::Value;

/// From here on, `f64` no longer tells neighbouring integers apart.
pub(crate) const TWO_TO_53: f64 = 9_007_199_254_740_992.0;
/// From here on, a number is too large for any integer type and counts as floating point.
pub(crate) const TWO_TO_64: f64 = 18_446_744_073_709_551_616.0;
/// The most digits, and the largest exponent, that exact arithmetic takes.
pub(crate) const MOST_DIGITS: usize = 1000;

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

/// `None` if it is too long, large or small to compute with quickly.
pub(crate) fn as_decimal(digits: &str) -> Option<BigDecimal> {
    let decimal = (digits.len() <= MOST_DIGITS).then(|| BigDecimal::from_str(digits).ok())??;
    (decimal.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64).then_some(decimal)
}

/// The `f64` whose shortest spelling is this number, if there is one.
pub(crate) fn as_double(digits: &str) -> Option<f64> {
    let double = digits.parse::<f64>().ok().filter(|double| double.is_finite())?;
    // Fifteen digits always survive.
    let is_short = digits.len() <= 15 && !digits.contains(['e', 'E']);
    (is_short || as_decimal(digits)? == as_decimal(&format!("{double:e}"))?).then_some(double)
}
