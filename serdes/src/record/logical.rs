//! Logical types to and from the text that Rust's decimal, UUID and time types use with serde.

use std::{fmt::Write, str::FromStr};

use bigdecimal::{
    BigDecimal, Zero,
    num_bigint::{BigInt, Sign},
};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Timelike};

use crate::{Logical, Result, TimeUnit, error::unfit};

/// Big-number arithmetic is quadratic, so a hostile decimal is refused before any is done.
const MOST_DIGITS: usize = 4_096;

/// Appends the unscaled value of a decimal, padded to `size` bytes if that is given.
pub(crate) fn decimal_bytes(
    text: &str,
    (precision, scale): (u32, u32),
    size: Option<usize>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let misfit = || unfit(format!("the number does not fit decimal({precision}, {scale})"));
    let (small, big);
    let bytes = if let Some(unscaled) = small_unscaled(text, scale) {
        if unscaled.unsigned_abs().checked_ilog10().is_some_and(|log| log >= precision) {
            return Err(misfit());
        }
        small = unscaled.to_be_bytes();
        let sign_bits =
            if unscaled < 0 { unscaled.leading_ones() } else { unscaled.leading_zeros() };
        &small[(sign_bits as usize - 1) / 8..]
    } else {
        let number = parse_decimal(text).ok_or_else(|| unfit("expected a decimal number"))?;
        let whole_digits = number.digits() as i64 - number.fractional_digit_count();
        let fits = number.fractional_digit_count() <= scale.into()
            && (number.is_zero() || whole_digits <= (precision - scale).into());
        if !fits || scale as usize > MOST_DIGITS {
            return Err(misfit());
        }
        big = number.with_scale(scale.into()).into_bigint_and_exponent().0.to_signed_bytes_be();
        &big[..]
    };
    if let Some(size) = size {
        let padding = size.checked_sub(bytes.len()).filter(|_| size <= MOST_DIGITS);
        let sign = if bytes[0] >= 0x80 { 0xff } else { 0 };
        out.extend(std::iter::repeat_n(sign, padding.ok_or_else(misfit)?));
    }
    out.extend_from_slice(bytes);
    Ok(())
}

/// The common case without allocating: plain digits, no more of them after the point than `scale`.
fn small_unscaled(text: &str, scale: u32) -> Option<i128> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let shift = 10i128.checked_pow(scale.checked_sub(u32::try_from(fraction.len()).ok()?)?)?;
    let magnitude = whole.chars().chain(fraction.chars()).try_fold(0i128, |sum, digit| {
        sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
    })?;
    let sign = if digits.len() < text.len() { -1 } else { 1 };
    magnitude.checked_mul(shift).filter(|_| !whole.is_empty()).map(|unscaled| sign * unscaled)
}

/// A number without trailing zeros, unless it is too long or too far from 1 to work with.
pub(crate) fn parse_decimal(text: &str) -> Option<BigDecimal> {
    let plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    let number = BigDecimal::from_str(Some(text).filter(|_| plain && text.len() <= MOST_DIGITS)?);
    let near =
        |number: &BigDecimal| number.fractional_digit_count().unsigned_abs() <= MOST_DIGITS as u64;
    number.ok().filter(near).map(|number| number.normalized())
}

/// The decimal with all the digits of its scale, and no exponent.
pub(crate) fn decimal_text(unscaled: &[u8], scale: u32) -> Result<String> {
    let scale = scale as usize;
    if unscaled.len() > MOST_DIGITS || scale > MOST_DIGITS {
        return Err(unfit(format!("a decimal is longer than {MOST_DIGITS} bytes or digits")));
    }
    let number = BigInt::from_signed_bytes_be(unscaled);
    let sign = if number.sign() == Sign::Minus { "-" } else { "" };
    let mut text = format!("{sign}{:0>width$}", number.magnitude(), width = scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    Ok(text)
}

/// Only the form with hyphens passes, since Java's readers stop at any other.
pub(crate) fn check_uuid(text: &str) -> Result<()> {
    uuid::fmt::Hyphenated::from_str(text).map(drop).map_err(|_| unfit("expected a UUID"))
}

/// The integer for a date or time in RFC 3339. Digits finer than the unit are cut, as Java does.
pub(crate) fn time_number(text: &str, logical: Logical) -> Option<i64> {
    match logical {
        Logical::Date => {
            let days = NaiveDate::from_str(text).ok()? - DateTime::UNIX_EPOCH.date_naive();
            Some(days.num_days())
        }
        Logical::Time(unit) => {
            let time = NaiveTime::from_str(text).ok()?;
            count(time.num_seconds_from_midnight().into(), time.nanosecond(), unit)
        }
        Logical::Timestamp(unit) => {
            let instant = DateTime::<chrono::FixedOffset>::from_str(text).ok()?;
            count(instant.timestamp(), instant.timestamp_subsec_nanos(), unit)
        }
        Logical::LocalTimestamp(unit) => {
            let instant = NaiveDateTime::from_str(text).ok()?.and_utc();
            count(instant.timestamp(), instant.timestamp_subsec_nanos(), unit)
        }
        Logical::Decimal { .. } | Logical::Uuid => None,
    }
}

pub(crate) fn count(seconds: i64, nanos: u32, unit: TimeUnit) -> Option<i64> {
    let nanos = i128::from(seconds) * 1_000_000_000 + i128::from(nanos);
    i64::try_from(nanos.div_euclid((1_000_000_000 / unit.per_second()).into())).ok()
}

/// Whole seconds and nanoseconds.
pub(crate) fn split(count: i64, unit: TimeUnit) -> (i64, u32) {
    let per_second = unit.per_second();
    let nanos = count.rem_euclid(per_second) * (1_000_000_000 / per_second);
    (count.div_euclid(per_second), nanos as u32)
}

/// The reverse of [`time_number`].
pub(crate) fn time_text(number: i64, logical: Logical) -> Option<String> {
    let instant = |unit| {
        let (seconds, nanos) = split(number, unit);
        DateTime::from_timestamp(seconds, nanos)
    };
    let mut text = String::new();
    match logical {
        Logical::Date => {
            let midnight = DateTime::from_timestamp(number.checked_mul(86_400)?, 0)?;
            write!(text, "{}", midnight.date_naive())
        }
        Logical::Time(unit) if (0..86_400 * unit.per_second()).contains(&number) => {
            write!(text, "{}", instant(unit)?.time())
        }
        Logical::Timestamp(unit) => {
            return Some(instant(unit)?.to_rfc3339_opts(SecondsFormat::AutoSi, true));
        }
        Logical::LocalTimestamp(unit) => write!(text, "{:?}", instant(unit)?.naive_utc()),
        _ => return None,
    }
    .ok()?;
    Some(text)
}
