//! The parts of a JSON Schema that apply to a value whatever else it holds.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json};

/// More subschemas than this are not followed for one value, which also ends a cycle.
const MOST_VISITS: usize = 256;

/// Keywords that constrain nothing.
const ANNOTATIONS: &[&str] = &[
    "$anchor",
    "$comment",
    "$defs",
    "$id",
    "$schema",
    "confluent:tags",
    "default",
    "definitions",
    "deprecated",
    "description",
    "examples",
    "id",
    "readOnly",
    "title",
    "writeOnly",
];

/// The keywords that hold for one value unless it is null.
#[derive(Default)]
pub(super) struct Subschemas<'a> {
    pub keywords: Vec<(&'a str, &'a Json)>,
    /// Those that hold in some records or drafts only, or that lead to another document.
    pub unfollowed: BTreeSet<&'a str>,
}

impl<'a> Subschemas<'a> {
    /// Follows `$ref` within `document`, `allOf`, and a choice between null and one other schema.
    pub fn of(document: &'a Json, schemas: impl IntoIterator<Item = &'a Json>) -> Self {
        let (mut found, mut queue) = (Self::default(), Vec::from_iter(schemas));
        let mut next = 0;
        while let Some(&schema) = queue.get(next) {
            if next == MOST_VISITS {
                found.unfollowed.insert("allOf");
                break;
            }
            next += 1;
            match schema {
                Json::Object(members) => found.add(document, members, &mut queue),
                Json::Bool(false) => _ = found.unfollowed.insert("false"),
                _ => {}
            }
        }
        found
    }

    /// The values that `keyword` has.
    pub fn get(&self, keyword: &'static str) -> impl Iterator<Item = &'a Json> {
        self.keywords.iter().filter(move |(key, _)| *key == keyword).map(|(_, value)| *value)
    }

    fn add(&mut self, document: &'a Json, schema: &'a Map<String, Json>, more: &mut Vec<&'a Json>) {
        for (key, value) in schema {
            let inner = match (key.as_str(), value) {
                (key, _) if ANNOTATIONS.contains(&key) || key.starts_with("connect.") => continue,
                ("$ref", _) => (value.as_str().and_then(|it| it.strip_prefix('#')))
                    .and_then(|pointer| document.pointer(pointer))
                    .map(std::slice::from_ref),
                // Before the draft of 2019, whatever stands beside a `$ref` is ignored.
                _ if schema.contains_key("$ref") => None,
                ("allOf", Json::Array(all)) => Some(&all[..]),
                ("oneOf" | "anyOf", Json::Array(choices)) => match &choices[..] {
                    [null, other] | [other, null] if null["type"] == "null" => {
                        Some(std::slice::from_ref(other))
                    }
                    _ => None,
                },
                // Draft 4 makes a bound exclusive with a flag beside it.
                ("exclusiveMinimum" | "exclusiveMaximum", Json::Bool(is_exclusive)) => {
                    let bound = if key == "exclusiveMinimum" { "minimum" } else { "maximum" };
                    let limit = schema.get(bound).filter(|_| *is_exclusive);
                    self.keywords.extend(limit.map(|limit| (key.as_str(), limit)));
                    continue;
                }
                _ => {
                    self.keywords.push((key, value));
                    continue;
                }
            };
            match inner {
                Some(inner) => more.extend(inner),
                None => _ = self.unfollowed.insert(key),
            }
        }
    }
}
