//! Protobuf options as `.proto` text.

use std::fmt::Write;

use prost_reflect::{DynamicMessage, Kind, Value};

/// Field numbers from here on belong to extensions, such as Confluent's tags.
const FIRST_EXTENSION: u32 = 1000;

/// Each option as `name = value`, or `None` if one has no declaration and so no name.
pub(super) fn assignments(options: &DynamicMessage, package: &str) -> Option<Vec<String>> {
    if options.unknown_fields().any(|field| field.number() >= FIRST_EXTENSION) {
        return None;
    }
    let standard =
        options.fields().map(|(field, value)| (field.name().into(), field.kind(), value));
    let custom = options.extensions().map(|(extension, value)| {
        let name = extension.full_name();
        // Inside the package `io.confluent`, a bare `confluent.x` would mean `io.confluent.x`.
        let shadowed = package.split('.').skip(1).any(|part| name.split('.').next() == Some(part));
        (format!("({}{name})", if shadowed { "." } else { "" }), extension.kind(), value)
    });
    let mut assignments = Vec::new();
    for (name, kind, value) in standard.chain(custom) {
        for item in value.as_list().unwrap_or(std::slice::from_ref(value)) {
            assignments.push(format!("{name} = {}", literal(item, &kind)?));
        }
    }
    Some(assignments)
}

pub(super) fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    let octal = |text: &mut String, byte: u8| write!(text, "\\{byte:03o}").unwrap_or_default();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' => text.extend(['\\', character]),
                '\n' => text.push_str("\\n"),
                _ if character.is_ascii_control() => octal(&mut text, character as u8),
                _ => text.push(character),
            }
        }
        chunk.invalid().iter().for_each(|byte| octal(&mut text, *byte));
    }
    text + "\""
}

fn literal(value: &Value, kind: &Kind) -> Option<String> {
    Some(match value {
        Value::Bool(value) => value.to_string(),
        Value::I32(value) => value.to_string(),
        Value::I64(value) => value.to_string(),
        Value::U32(value) => value.to_string(),
        Value::U64(value) => value.to_string(),
        Value::F32(value) => format!("{value:?}").to_lowercase(),
        Value::F64(value) => format!("{value:?}").to_lowercase(),
        Value::String(text) => quoted(text.as_bytes()),
        Value::Bytes(bytes) => quoted(bytes),
        Value::EnumNumber(number) => kind.as_enum()?.get_value(*number)?.name().to_owned(),
        Value::Message(message) => message_literal(message)?,
        Value::List(items) => {
            let items = items.iter().map(|item| literal(item, kind)).collect::<Option<Vec<_>>>()?;
            format!("[{}]", items.join(", "))
        }
        Value::Map(entries) => {
            let entry = kind.as_message()?;
            let (keys, values) = (entry.get_field(1)?.kind(), entry.get_field(2)?.kind());
            let mut printed = Vec::new();
            for (key, value) in entries {
                let (key, value) = (literal(&key.clone().into(), &keys)?, literal(value, &values)?);
                printed.push(format!("{{ key: {key}, value: {value} }}"));
            }
            printed.sort();
            format!("[{}]", printed.join(", "))
        }
    })
}

fn message_literal(message: &DynamicMessage) -> Option<String> {
    if message.unknown_fields().next().is_some() {
        return None;
    }
    let mut members = Vec::new();
    for (field, value) in message.fields() {
        let kind = field.kind();
        let group = kind.as_message().filter(|_| field.is_group());
        let name = group.map_or(field.name(), |group| group.name());
        members.push(format!("{name}: {}", literal(value, &kind)?));
    }
    for (extension, value) in message.extensions() {
        members.push(format!(
            "[{}]: {}",
            extension.full_name(),
            literal(value, &extension.kind())?
        ));
    }
    Some(if members.is_empty() { "{}".into() } else { format!("{{ {} }}", members.join(", ")) })
}
