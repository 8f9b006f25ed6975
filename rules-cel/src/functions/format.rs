//! `'%s and %.2f'.format([a, b])`.

use super::conversions::{special_text, text_of};
use crate::runtime::{Attempt, Cause, Run, TWO_TO_53, Text, Val};

const USUAL_PRECISION: usize = 6;
/// Enough for every digit of the smallest double.
const GREATEST_PRECISION: usize = 1100;

pub(super) fn format<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let [Val::Str(mut rest), Val::List(values)] = *arguments else { return Err(Cause::Overload) };
    let (mut text, mut values) = (run.text(rest.len() + 32)?, values.iter(run));
    while let Some((before, clause)) = rest.split_once('%') {
        text.push(before)?;
        if let Some(after) = clause.strip_prefix('%') {
            text.push("%")?;
            rest = after;
            continue;
        }
        let (precision, clause) = precision(clause)?;
        let mut letters = clause.chars();
        let verb = letters.next().ok_or(Cause::BadFormat)?;
        write(run, &mut text, (verb, precision), values.next().ok_or(Cause::BadFormat)??)?;
        rest = letters.as_str();
    }
    text.push(rest)?;
    Ok(Val::Str(text.finish()))
}

fn precision(clause: &str) -> Attempt<(usize, &str)> {
    let Some(digits) = clause.strip_prefix('.') else { return Ok((USUAL_PRECISION, clause)) };
    let (digits, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
    let precision = digits.parse().ok().filter(|&precision| precision <= GREATEST_PRECISION);
    Ok((precision.ok_or(Cause::BadFormat)?, rest))
}

fn write<'a>(
    run: &Run<'a>,
    text: &mut Text<'_, 'a>,
    (verb, precision): (char, usize),
    value: Val<'a>,
) -> Attempt<()> {
    match (verb, value.plain()) {
        ('s', _) | ('d', Val::Int(_) | Val::UInt(_) | Val::Double(..)) => show(run, text, value, 0),
        ('f' | 'e', _) => {
            let number = value.as_double().ok_or(Cause::BadFormat)?;
            run.pay(precision)?;
            match special_text(number) {
                Some(name) => text.push(name),
                None if verb == 'f' => text.print(format_args!("{number:.precision$}")),
                None => {
                    let printed = run.print(format_args!("{number:.precision$e}"))?;
                    let (digits, exponent) = printed.split_once('e').ok_or(Cause::BadFormat)?;
                    let exponent: i32 = exponent.parse().map_err(|_| Cause::BadFormat)?;
                    text.print(format_args!("{digits}e{exponent:+03}"))
                }
            }
        }
        ('b', Val::Bool(flag)) => in_base(text, verb, flag.into()),
        (_, Val::Int(number)) => in_base(text, verb, number.into()),
        (_, Val::UInt(number)) => in_base(text, verb, number.into()),
        ('x' | 'X', Val::Str(string)) => in_hexadecimal(text, verb, string.as_bytes()),
        ('x' | 'X', Val::Bytes(bytes, _)) => in_hexadecimal(text, verb, bytes),
        _ => Err(Cause::BadFormat),
    }
}

fn in_base(text: &mut Text<'_, '_>, verb: char, number: i128) -> Attempt<()> {
    let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    match verb {
        'b' => text.print(format_args!("{sign}{size:b}")),
        'o' => text.print(format_args!("{sign}{size:o}")),
        'x' => text.print(format_args!("{sign}{size:x}")),
        'X' => text.print(format_args!("{sign}{size:X}")),
        _ => Err(Cause::BadFormat),
    }
}

fn in_hexadecimal(text: &mut Text<'_, '_>, verb: char, bytes: &[u8]) -> Attempt<()> {
    let digits = if verb == 'x' { "0123456789abcdef" } else { "0123456789ABCDEF" };
    let mut halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(usize::from);
    halves.try_for_each(|half| text.push(&digits[half..=half]))
}

/// `%s`.
fn show<'a>(run: &Run<'a>, text: &mut Text<'_, 'a>, value: Val<'a>, depth: usize) -> Attempt<()> {
    match value {
        Val::Null => text.push("null"),
        Val::Type(name) => text.push(name),
        Val::Double(number, Some(digits)) if number.abs() >= TWO_TO_53 => text.push(digits),
        Val::Double(number, _) if number.is_finite() => text.print(format_args!("{number}")),
        Val::List(list) => {
            text.push("[")?;
            for (index, item) in list.iter(run).enumerate() {
                text.push(if index == 0 { "" } else { ", " })?;
                show(run, text, item?, run.descend(depth)?)?;
            }
            text.push("]")
        }
        Val::Map(map) if map.as_message().is_none() => {
            let mut entries = run.buffer(map.len())?;
            for entry in map.iter(run) {
                let (key, value) = entry?;
                entries.push((text_of(run, key)?, value));
            }
            entries.sort_unstable_by_key(|(key, _)| *key);
            text.push("{")?;
            for (index, (key, value)) in entries.into_iter().enumerate() {
                text.print(format_args!("{}{key}: ", if index == 0 { "" } else { ", " }))?;
                show(run, text, value, run.descend(depth)?)?;
            }
            text.push("}")
        }
        Val::Map(_) => Err(Cause::BadFormat),
        _ => text.push(text_of(run, value)?),
    }
}
