//! The value of an option as CEL text.

use chrono::{DateTime, SecondsFormat};
use prost_reflect::{DynamicMessage, ReflectMessage, Value};

pub(super) fn literal(value: &Value) -> String {
    match value {
        Value::Bool(flag) => flag.to_string(),
        Value::I32(number) | Value::EnumNumber(number) => number.to_string(),
        Value::I64(number) => number.to_string(),
        Value::U32(number) => format!("{number}u"),
        Value::U64(number) => format!("{number}u"),
        Value::F32(number) => double((*number).into()),
        Value::F64(number) => double(*number),
        Value::String(text) => quoted(text),
        Value::Bytes(bytes) => format!("b'{}'", bytes.escape_ascii()),
        Value::List(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => {
            map(entries.iter().map(|(key, value)| (literal(&key.clone().into()), value)))
        }
        Value::Message(message) => message_literal(message),
    }
}

pub(super) fn message_literal(message: &DynamicMessage) -> String {
    match (message.descriptor().full_name().strip_prefix("google.protobuf."), nanoseconds(message))
    {
        (Some("Duration"), Some(nanos)) => {
            let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
            let seconds = format!("{}.{:09}", size / 1_000_000_000, size % 1_000_000_000);
            format!("duration('{sign}{}s')", seconds.trim_end_matches('0').trim_end_matches('.'))
        }
        (Some("Timestamp"), Some(nanos)) => {
            let seconds = i64::try_from(nanos.div_euclid(1_000_000_000)).unwrap_or(i64::MAX);
            let time = DateTime::from_timestamp(seconds, nanos.rem_euclid(1_000_000_000) as u32);
            format!(
                "timestamp('{}')",
                time.map(|it| it.to_rfc3339_opts(SecondsFormat::AutoSi, true)).unwrap_or_default()
            )
        }
        (Some(name), _)
            if name.ends_with("Value")
                && let Some(wrapped) = message.get_field_by_name("value") =>
        {
            literal(&wrapped)
        }
        _ => map(message.fields().map(|(field, value)| (quoted(field.name()), value))),
    }
}

/// A duration, or the time of a timestamp since 1970.
pub(super) fn nanoseconds(message: &DynamicMessage) -> Option<i128> {
    let seconds = message.get_field_by_name("seconds")?.as_i64()?;
    Some(
        i128::from(seconds) * 1_000_000_000
            + i128::from(message.get_field_by_name("nanos")?.as_i32()?),
    )
}

fn double(number: f64) -> String {
    match number.is_finite() {
        true => format!("{number:?}"),
        false => format!("double('{}')", number.to_string().replace("inf", "Infinity")),
    }
}

pub(super) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\'' | '\\' => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    format!("'{}'", escaped.collect::<String>())
}

fn map<'a>(entries: impl Iterator<Item = (String, &'a Value)>) -> String {
    let mut entries: Vec<_> =
        entries.map(|(key, value)| format!("{key}: {}", literal(value))).collect();
    entries.sort();
    format!("{{{}}}", entries.join(", "))
}
