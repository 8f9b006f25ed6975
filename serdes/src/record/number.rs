//! Numbers in JSON's syntax.

use super::{Slot, Tape};
use crate::{Error, ErrorKind, Result};

/// The length of the number at the start of `bytes`, and whether it is written as an integer.
#[inline]
pub(crate) fn scan(bytes: &[u8]) -> Option<(usize, bool)> {
    let digits = |from: usize| {
        let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let sign = usize::from(bytes.first() == Some(&b'-'));
    let whole = if bytes.get(sign) == Some(&b'0') { sign + 1 } else { digits(sign)? };
    let mut end = whole;
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some((end, end == whole))
}

/// Whether the number has no fraction, however it is written and however long it is.
pub(crate) fn is_whole(digits: &str) -> bool {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let endless = if exponent.starts_with('-') { i64::MIN } else { i64::MAX };
    let mut from_the_end = whole.trim_start_matches('-').bytes().chain(fraction.bytes()).rev();
    from_the_end.position(|digit| digit != b'0').is_none_or(|zeros| {
        exponent.parse().unwrap_or(endless) >= fraction.len() as i64 - zeros as i64
    })
}

/// A 64-bit integer where `digits` is one, and otherwise the digits themselves.
#[inline]
pub(crate) fn store<'a>(tape: &mut Tape<'a>, digits: &str, integer: bool) -> Result<Slot<'a>> {
    if integer && digits != "-0" {
        if let Ok(number) = digits.parse() {
            return Ok(Slot::Int(number));
        }
        if let Ok(number) = digits.parse() {
            return Ok(Slot::UInt(number));
        }
    }
    tape.add_text(digits).map(Slot::Number)
}

/// As [`store`], for text that nobody has checked.
pub(crate) fn parse<'a>(tape: &mut Tape<'a>, digits: &str) -> Result<Slot<'a>> {
    match scan(digits.as_bytes()) {
        Some((end, integer)) if end == digits.len() => store(tape, digits, integer),
        _ => Err(Error::new(ErrorKind::InvalidValue, "a number is not in JSON's syntax")),
    }
}
