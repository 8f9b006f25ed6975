//! Respells what Confluent's clients accept in a JSON Schema and the `jsonschema` crate does not.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value as Json;

/// The base of a schema without an `$id`. Nothing is ever fetched from it, or from anywhere.
pub(super) const BASE: &str = "json-schema:///";

/// Repairs the identifiers, references and patterns of a document whose own identifier is `id`.
pub(super) fn repair(schema: &mut Json, id: &str) {
    let members = match schema {
        Json::Array(items) => return items.iter_mut().for_each(|item| repair(item, id)),
        Json::Object(members) => members,
        _ => return,
    };
    for (keyword, value) in members {
        match (keyword.as_str(), value) {
            ("$id" | "id", Json::String(uri)) => *uri = escaped(uri),
            ("$ref", Json::String(uri)) if needs_another_base(id, uri) => {
                *uri = format!("{BASE}{}", escaped(uri).trim_start_matches('/'));
            }
            ("$ref", Json::String(uri)) => *uri = escaped(uri),
            ("pattern", Json::String(pattern)) => *pattern = in_rust_syntax(pattern),
            ("patternProperties", Json::Object(schemas)) => {
                for (pattern, mut schema) in std::mem::take(schemas) {
                    repair(&mut schema, id);
                    let pattern = in_rust_syntax(&pattern);
                    // Two spellings of one pattern both apply.
                    if let Some(earlier) = schemas.remove(&pattern) {
                        schema = serde_json::json!({"allOf": [earlier, schema]});
                    }
                    schemas.insert(pattern, schema);
                }
            }
            (
                "properties" | "definitions" | "$defs" | "dependencies" | "dependentSchemas",
                Json::Object(schemas),
            ) => {
                schemas.values_mut().for_each(|schema| repair(schema, id));
            }
            // These hold data, where a member that is named like a keyword is none.
            ("const" | "enum" | "default" | "examples", _) => {}
            (_, value) => repair(value, id),
        }
    }
}

/// No path can be resolved against an identifier such as a URN. Clients then go by the name alone.
pub(super) fn needs_another_base(id: &str, reference: &str) -> bool {
    let is_relative = url::Url::parse(reference) == Err(url::ParseError::RelativeUrlWithoutBase);
    is_relative
        && !(reference.is_empty() || reference.starts_with('#'))
        && url::Url::parse(id).is_ok_and(|id| id.cannot_be_a_base())
}

/// Escapes the characters that no URI may hold, such as the space in a property's name.
pub(super) fn escaped(uri: &str) -> String {
    const ANYWHERE: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'\\')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    const IN_A_FRAGMENT: &AsciiSet = &ANYWHERE.add(b'#').add(b'[').add(b']');
    match uri.split_once('#') {
        Some((resource, fragment)) => {
            format!(
                "{}#{}",
                utf8_percent_encode(resource, ANYWHERE),
                utf8_percent_encode(fragment, IN_A_FRAGMENT)
            )
        }
        None => utf8_percent_encode(uri, ANYWHERE).to_string(),
    }
}

/// Respells what JavaScript or Java accept in a pattern and Rust's syntax refuses or reads otherwise:
/// an escaped mark such as `\<`, a `-` beside a class such as `\w`, and Java's `\Q…\E` and `\Z`.
fn in_rust_syntax(pattern: &str) -> String {
    let is_class =
        |text: &str| matches!(text.as_bytes(), [b'\\', letter, ..] if b"dDsSwW".contains(letter));
    let (mut plain, mut rest, mut in_brackets, mut follows_class) =
        (String::new(), pattern, false, false);
    while let Some(first) = rest.chars().next() {
        let escaped = rest.chars().nth(1).filter(|_| first == '\\');
        let token;
        (token, rest) = rest.split_at(first.len_utf8() + escaped.map_or(0, char::len_utf8));
        match (first, escaped) {
            (_, Some('Q')) => {
                let quoted;
                (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                quoted.chars().for_each(|it| {
                    plain.extend(
                        r"\.+*?()|[]{}^$-".contains(it).then_some('\\').into_iter().chain([it]),
                    )
                });
            }
            (_, Some('Z')) if !in_brackets => plain.push_str(r"\n?$"),
            (_, Some(mark)) if !mark.is_ascii() || "<>_".contains(mark) => plain.push(mark),
            ('-', _) if in_brackets && (follows_class || is_class(rest)) => plain.push_str(r"\-"),
            _ => plain.push_str(token),
        }
        in_brackets = if in_brackets { token != "]" } else { token == "[" };
        follows_class = is_class(token);
    }
    plain
}
