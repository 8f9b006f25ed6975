//! Conversions between types.

use std::str::FromStr;

use base64_simd::{STANDARD, STANDARD_NO_PAD};

use super::{Function, decimals, equal, global, time};
use crate::runtime::{Attempt, Cause, Run, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    global("int", 1, int),
    global("uint", 1, uint),
    global("double", 1, double),
    global("bool", 1, boolean),
    global("string", 1, |run, arguments| text_of(run, arguments[0]).map(Val::Str)),
    global("bytes", 1, bytes),
    global("dyn", 1, |_, arguments| Ok(arguments[0])),
    global("type", 1, type_of),
    global("base64.encode", 1, encode_base64),
    global("base64.decode", 1, decode_base64),
];

/// `string(value)`.
pub(crate) fn text_of<'a>(run: &Run<'a>, value: Val<'a>) -> Attempt<&'a str> {
    match value.plain() {
        Val::Str(text) => Ok(text),
        Val::Bool(flag) => Ok(if flag { "true" } else { "false" }),
        Val::Int(number) => run.print(format_args!("{number}")),
        Val::UInt(number) => run.print(format_args!("{number}")),
        Val::Double(number, digits) => {
            let text = double_text(run, number)?;
            let is_same = |digits| {
                equal(run, Val::Double(number, Some(text)), Val::Double(number, Some(digits)))
            };
            match digits {
                Some(digits) if !number.is_finite() || !is_same(digits)? => Ok(digits),
                _ => Ok(text),
            }
        }
        Val::Bytes(bytes, None) => {
            run.pay_to_scan(bytes.len())?;
            str::from_utf8(bytes).map_err(|_| Cause::Unparsable)
        }
        Val::Timestamp(time) => time::timestamp_text(run, time),
        Val::Duration(span) => time::duration_text(run, span),
        other => decimals::text(run, decimals::decimal_of(run, other)?),
    }
}

/// The name of a double that has no digits.
pub(super) fn special_text(number: f64) -> Option<&'static str> {
    match number {
        f64::INFINITY => Some("Infinity"),
        f64::NEG_INFINITY => Some("-Infinity"),
        _ => number.is_nan().then_some("NaN"),
    }
}

/// As Java prints a double: `1.0`, `0.0045`, `1.0E10`.
fn double_text<'a>(run: &Run<'a>, number: f64) -> Attempt<&'a str> {
    if let Some(name) = special_text(number) {
        return Ok(name);
    }
    if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return run.print(format_args!("{number:?}"));
    }
    match run.print(format_args!("{number:E}"))? {
        text if text.contains('.') => Ok(text),
        _ => run.print(format_args!("{number:.1E}")),
    }
}

fn parse<T: FromStr>(run: &Run<'_>, text: &str) -> Attempt<T> {
    run.pay_to_scan(text.len())?;
    text.parse().map_err(|_| Cause::Unparsable)
}

fn int<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    Ok(Val::Int(match *arguments {
        [Val::Int(number)] => number,
        [Val::UInt(number)] => number.try_into().map_err(|_| Cause::Overflow)?,
        [number @ Val::Double(_, Some(_))] => decimals::truncated(run, number)?,
        [Val::Double(number, _)] if number.abs() < i64::MAX as f64 => number as i64,
        [Val::Double(..)] => return Err(Cause::Overflow),
        [Val::Str(text)] => parse(run, text)?,
        [Val::Timestamp(time)] => time.seconds,
        _ => decimals::whole(run, arguments[0])?,
    }))
}

fn uint<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    Ok(Val::UInt(match *arguments {
        [Val::UInt(number)] => number,
        [Val::Int(number)] => number.try_into().map_err(|_| Cause::Overflow)?,
        [number @ Val::Double(0.0.., Some(_))] => decimals::truncated(run, number)?,
        [Val::Double(number, _)] if (0.0..u64::MAX as f64).contains(&number) => number as u64,
        [Val::Double(..)] => return Err(Cause::Overflow),
        [Val::Str(text)] => parse(run, text)?,
        _ => decimals::whole(run, arguments[0])?,
    }))
}

fn double<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    Ok(Val::double(match arguments[0] {
        Val::Str(text) => parse(run, text)?,
        number if let Some(number) = number.as_double() => number,
        other => parse(run, decimals::text(run, decimals::decimal_of(run, other)?)?)?,
    }))
}

fn boolean<'a>(_: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    match arguments[0] {
        Val::Bool(flag) => Ok(Val::Bool(flag)),
        Val::Str("1" | "t" | "true" | "TRUE" | "True") => Ok(Val::Bool(true)),
        Val::Str("0" | "f" | "false" | "FALSE" | "False") => Ok(Val::Bool(false)),
        Val::Str(_) => Err(Cause::Unparsable),
        _ => Err(Cause::Overload),
    }
}

fn bytes<'a>(_: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    match arguments[0] {
        Val::Bytes(bytes, _) => Ok(Val::Bytes(bytes, None)),
        Val::Str(text) => Ok(Val::Bytes(text.as_bytes(), None)),
        _ => Err(Cause::Overload),
    }
}

fn type_of<'a>(_: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let message = if let Val::Map(map) = arguments[0] { map.as_message() } else { None };
    let name = message.and_then(|message| message.type_name());
    Ok(Val::Type(name.unwrap_or(arguments[0].kind().name())))
}

fn encode_base64<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let [Val::Bytes(bytes, _)] = *arguments else { return Err(Cause::Overload) };
    let length = STANDARD.encoded_length(bytes.len());
    let mut text = run.buffer(length)?;
    text.resize(length, 0);
    let text = text.into_bump_slice_mut();
    Ok(Val::Str(STANDARD.encode_as_str(bytes, base64_simd::Out::from_slice(text))))
}

pub(super) fn decode_base64<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let [Val::Str(text)] = *arguments else { return Err(Cause::Overload) };
    let mut bytes = run.buffer(text.len())?;
    bytes.extend_from_slice_copy(text.as_bytes());
    let alphabet = if text.ends_with('=') { STANDARD } else { STANDARD_NO_PAD };
    let decoded = alphabet.decode_inplace(bytes.into_bump_slice_mut());
    Ok(Val::Bytes(decoded.map_err(|_| Cause::Unparsable)?, None))
}
