//! A record that was read, beside what an example expects.

use kafka_contracts_serdes::service_levels::FieldPath;
use serde_json::Value as Json;

/// Where a record is not as expected.
pub(super) struct Difference<'a> {
    /// As in `items[0].sku`.
    pub path: String,
    pub expected: &'a Json,
    pub found: &'a Json,
}

/// The first place where `found` differs. An object may have members that `expected` leaves out,
/// and a number may be text, as Protobuf's 64-bit integers are. An absent member may be
/// expected as one of `unset`.
pub(super) fn difference<'a>(
    expected: &'a Json,
    found: &'a Json,
    unset: &[Json],
) -> Option<Difference<'a>> {
    let inside = |step: String, mut inner: Difference<'a>| {
        let dot = if inner.path.is_empty() || inner.path.starts_with('[') { "" } else { "." };
        inner.path = format!("{step}{dot}{}", inner.path);
        inner
    };
    match (expected, found) {
        (Json::Object(members), Json::Object(_)) => (members.iter()).find_map(|(name, member)| {
            Some(inside(name.clone(), difference(member, &found[name], unset)?))
        }),
        (Json::Array(wanted), Json::Array(items)) if wanted.len() == items.len() => {
            let mut pairs = wanted.iter().zip(items).enumerate();
            pairs.find_map(|(at, (wanted, item))| {
                Some(inside(format!("[{at}]"), difference(wanted, item, unset)?))
            })
        }
        (Json::Number(number), Json::String(text)) | (Json::String(text), Json::Number(number))
            if text.parse().is_ok_and(|parsed| is_same_number(number, &parsed)) =>
        {
            None
        }
        (Json::Number(a), Json::Number(b)) if is_same_number(a, b) => None,
        _ if expected == found || found.is_null() && unset.contains(expected) => None,
        _ => Some(Difference { path: String::new(), expected, found }),
    }
}

fn is_same_number(a: &serde_json::Number, b: &serde_json::Number) -> bool {
    if a.is_f64() || b.is_f64() { a.as_f64() == b.as_f64() } else { a == b }
}

/// The values at or under a field, other than nulls.
pub(super) fn values_at<'a>(record: &'a Json, path: &FieldPath) -> Vec<&'a Json> {
    fn collect<'a>(value: &'a Json, names: &[&str], found: &mut Vec<&'a Json>) {
        match (value, names) {
            (Json::Array(items), _) => items.iter().for_each(|item| collect(item, names, found)),
            (Json::Object(_), [name, rest @ ..]) => collect(&value[name], rest, found),
            (Json::Object(members), []) => {
                members.values().for_each(|it| collect(it, names, found))
            }
            (Json::Null, _) | (_, [_, ..]) => {}
            _ => found.push(value),
        }
    }
    let mut found = Vec::new();
    collect(record, &path.to_string().split('.').collect::<Vec<_>>(), &mut found);
    found
}

/// `items[].sku` for `$.items[3].sku`, and `labels[]` for `labels["a"]`.
#[doc(hidden)]
pub fn without_positions(path: &str) -> String {
    let (mut general, mut inside, mut quoted, mut escaped) = (String::new(), false, false, false);
    for character in path.trim_start_matches('$').trim_start_matches('.').chars() {
        match character {
            _ if escaped => escaped = false,
            '\\' if quoted => escaped = true,
            '"' if inside => quoted = !quoted,
            '[' | ']' if !quoted => {
                inside = character == '[';
                general.push(character);
            }
            _ if inside => {}
            _ => general.push(character),
        }
    }
    general
}
