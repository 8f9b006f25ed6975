//! Whether a service kept a schema as it was sent.

use serde_json::{Value as Json, json};

use super::{is_annotation, types, visit_all};

/// The JSON pointer of the first place where two schemas ask for different things. Services
/// reorder lists, spell out defaults and round large numbers, none of which counts.
pub fn difference(sent: &Json, kept: &Json) -> Option<String> {
    first_difference(&essence(sent), &essence(kept))
}

fn essence(schema: &Json) -> Json {
    let mut schema = schema.clone();
    visit_all(&mut schema, "", &mut |schema, _| {
        if *schema == true {
            *schema = json!({});
        }
        if schema.get("type").is_some() {
            schema["type"] = types(schema).into();
        }
        let Some(members) = schema.as_object_mut() else { return };
        members.retain(|keyword, value| match keyword.as_str() {
            "additionalProperties" | "properties" | "items" => *value != json!({}),
            "required" => *value != json!([]),
            other => !is_annotation(other) && !matches!(other, "id" | "$id"),
        });
        for keyword in ["type", "required", "enum"] {
            if let Some(Json::Array(values)) = members.get_mut(keyword) {
                values.sort_by_cached_key(Json::to_string);
            }
        }
    });
    schema
}

fn first_difference(left: &Json, right: &Json) -> Option<String> {
    let below = |step: &dyn std::fmt::Display, rest: String| format!("/{step}{rest}");
    match (left, right) {
        (Json::Object(left), Json::Object(right)) => {
            let added = || right.keys().find(|name| !left.contains_key(*name));
            let changed = left.iter().find_map(|(name, value)| match right.get(name) {
                Some(other) => first_difference(value, other).map(|rest| below(name, rest)),
                None => Some(format!("/{name}")),
            });
            changed.or_else(|| added().map(|name| format!("/{name}")))
        }
        (Json::Array(left), Json::Array(right)) if left.len() == right.len() => {
            let mut pairs = left.iter().zip(right).enumerate();
            pairs.find_map(|(at, (a, b))| first_difference(a, b).map(|rest| below(&at, rest)))
        }
        (Json::Number(a), Json::Number(b)) if a.as_f64() == b.as_f64() => None,
        _ => (left != right).then(String::new),
    }
}
