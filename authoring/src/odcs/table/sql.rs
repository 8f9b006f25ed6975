//! Names, text and checks as `datacontract` hands them to PostgreSQL.

use serde_json::{Value as Json, json};

use crate::odcs::ENGINE;

/// `datacontract` fills these in from the server that it tests. The backticks make it quote them.
pub(super) const TABLE: &str = "`{schema}`.`{object}`";

/// Up to this size a double holds every integer, so PostgreSQL rounds neither side of a comparison.
pub(super) const LARGEST_EXACT: f64 = 9_007_199_254_740_992.0;

/// PostgreSQL cuts names at 63 bytes, and `datacontract` reads `.` and `[` as steps of a path and
/// `{` as the start of a placeholder.
pub(super) fn is_usable_name(name: &str) -> bool {
    (1..=63).contains(&name.len())
        && !name.contains(|it: char| it.is_control() || ".[]{}\\".contains(it))
}

/// A name that [`is_usable_name`], quoted.
pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// An expression whose value is `text`, or why there is none.
///
/// `datacontract` replaces `{table}` and `${NAME}` even inside quotes, and a server's settings
/// decide what a backslash means. So those characters are given by their numbers.
pub(super) fn text(text: &str) -> Result<String, String> {
    if text.contains('\0') {
        return Err("PostgreSQL's text cannot hold the character NUL".to_owned());
    }
    let (mut parts, mut plain) = (Vec::new(), String::new());
    let quoted = |plain: &str| format!("'{}'", plain.replace('\'', "''"));
    for (at, character) in text.char_indices() {
        if character == '\\' || character.is_control() || opens_name(&text[at..]) {
            parts.extend((!plain.is_empty()).then(|| quoted(&std::mem::take(&mut plain))));
            parts.push(format!("chr({})", u32::from(character)));
        } else {
            plain.push(character);
        }
    }
    if parts.is_empty() {
        return Ok(quoted(&plain));
    }
    parts.extend((!plain.is_empty()).then(|| quoted(&plain)));
    Ok(format!("({})", parts.join(" || ")))
}

/// Whether `text` starts as a placeholder or the braces of a variable do.
pub(super) fn opens_name(text: &str) -> bool {
    let starts_name = |it: char| it.is_ascii_alphabetic() || it == '_';
    text.strip_prefix('{').is_some_and(|rest| rest.starts_with(starts_name))
}

/// A check that compares the result of `query` with `limit`. Its description names it in reports.
pub(super) fn check(label: &str, query: &str, operator: &str, limit: impl Into<Json>) -> Json {
    let limit = limit.into();
    json!({"type": "sql", "description": label, "query": query, operator: limit, "tags": [ENGINE]})
}

/// A check that `condition` is true of every row. Null stands for an error, and so fails too.
pub(super) fn every_row(label: &str, condition: &str) -> Json {
    let query = format!("SELECT count(*) FROM {TABLE} WHERE NOT COALESCE({condition}, FALSE)");
    check(label, &query, "mustBe", 0)
}
