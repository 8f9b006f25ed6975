//! A variant as compact JSON.

use chrono::{DateTime, Datelike, NaiveDateTime};

use super::{decimal, held};
use crate::{
    functions::{conversions::special_text, decimals},
    runtime::{Attempt, Cause, Held, Run, Text, Time, Variant},
};

const DAY_MICROS: i64 = 86_400_000_000;

pub(super) fn to_json<'a>(run: &Run<'a>, variant: Variant<'a>) -> Attempt<&'a str> {
    let mut text = run.text(32)?;
    print(run, &mut text, variant, 0).map(|()| text.finish())
}

fn print<'a>(
    run: &Run<'a>,
    text: &mut Text<'_, 'a>,
    variant: Variant<'a>,
    depth: usize,
) -> Attempt<()> {
    let string = |text: &mut Text<'_, 'a>, it: &str| {
        text.print(format_args!("{}", serde_json::Value::from(it)))
    };
    match held(run, variant)? {
        Held::Null => text.push("null"),
        Held::Bool(flag) => text.print(format_args!("{flag}")),
        Held::Int(number) => text.print(format_args!("{number}")),
        Held::Double(number) if let Some(special) = special_text(number) => text.push(special),
        Held::Float(number) if let Some(special) = special_text(number.into()) => {
            text.push(special)
        }
        Held::Double(number) => text.print(format_args!("{number:?}")),
        Held::Float(number) => text.print(format_args!("{number:?}")),
        Held::Decimal { unscaled, scale } => {
            text.push(decimals::text(run, decimal(run, unscaled, scale)?)?)
        }
        Held::Date { days } => text.print(format_args!(
            "\"{}\"",
            calendar(i128::from(days) * i128::from(DAY_MICROS) * 1_000)?.date()
        )),
        Held::Time { micros: micros @ 0..DAY_MICROS } => {
            text.print(format_args!("\"{}\"", calendar(i128::from(micros) * 1_000)?.time()))
        }
        Held::Time { .. } => Err(Cause::Overflow),
        Held::Timestamp { nanos, has_zone } => text.print(format_args!(
            "\"{:?}{}\"",
            calendar(nanos)?,
            if has_zone { "Z" } else { "" }
        )),
        Held::Str(it) => string(text, it),
        Held::Bytes(bytes) => string(text, &base64_simd::STANDARD.encode_to_string(bytes)),
        Held::Uuid(bits) => text.print(format_args!("\"{}\"", uuid::Uuid::from_u128(bits))),
        container @ (Held::Array(children) | Held::Object(children)) => {
            let is_object = matches!(container, Held::Object(_));
            text.push(if is_object { "{" } else { "[" })?;
            for position in 0..children.count {
                text.push(if position == 0 { "" } else { "," })?;
                if is_object {
                    string(text, children.key(position)?).and_then(|()| text.push(":"))?;
                }
                print(run, text, children.value(position)?, run.descend(depth)?)?;
            }
            text.push(if is_object { "}" } else { "]" })
        }
    }
}

fn calendar(nanos: i128) -> Attempt<NaiveDateTime> {
    let Time { seconds, nanos } = Time::from_nanos(nanos);
    let time =
        DateTime::from_timestamp(seconds, nanos).filter(|it| (1..=9999).contains(&it.year()));
    time.map(|it| it.naive_utc()).ok_or(Cause::Overflow)
}
