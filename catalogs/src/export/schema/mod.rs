//! Work on a JSON Schema of draft 7, whatever format it came from.

mod bundle;
mod compare;
mod draft4;
mod unions;

pub use bundle::{Bundle, Flat};
pub use compare::difference;
pub use draft4::to_draft4;
use serde_json::{Value as Json, json};

pub const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

/// The subschemas directly in `schema`, each with the step that it adds to a field's path.
pub fn children(schema: &mut Json) -> Vec<(String, &mut Json)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        let step = match keyword.as_str() {
            "items" | "additionalItems" | "contains" => "[]",
            "additionalProperties" | "patternProperties" => ".*",
            "properties" | "dependencies" | "definitions" | "$defs" | "propertyNames" => "",
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => "",
            _ => continue,
        };
        match (keyword.as_str(), value) {
            ("properties" | "definitions" | "$defs", Json::Object(members)) => {
                found.extend(members.iter_mut().map(|(name, it)| (format!(".{name}"), it)));
            }
            ("patternProperties" | "dependencies", Json::Object(members)) => {
                found.extend(members.values_mut().map(|it| (step.to_owned(), it)));
            }
            (_, Json::Array(items)) => found.extend(items.iter_mut().map(|it| (step.into(), it))),
            (_, only) => found.push((step.to_owned(), only)),
        }
    }
    found.retain(|(_, child)| child.is_object() || child.is_boolean());
    found
}

/// Calls `visit` with every subschema and its path, the inner ones first.
pub fn visit_all(schema: &mut Json, path: &str, visit: &mut impl FnMut(&mut Json, &str)) {
    for (step, child) in children(schema) {
        visit_all(child, &format!("{path}{step}"), visit);
    }
    visit(schema, path);
}

/// A schema that asks for both. `schema` is an object without a reference.
pub fn require_also(mut schema: Json, other: Json) -> Json {
    match schema.get_mut("allOf") {
        Some(Json::Array(parts)) => parts.push(other),
        _ => schema["allOf"] = json!([other]),
    }
    schema
}

/// Whether a keyword describes, and asks nothing.
pub fn is_annotation(keyword: &str) -> bool {
    matches!(keyword, "title" | "description" | "default")
}

/// The names in `type`.
pub fn types(schema: &Json) -> Vec<&str> {
    let named = &schema["type"];
    let all = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
    all.iter().filter_map(Json::as_str).collect()
}
