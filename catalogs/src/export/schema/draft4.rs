//! From draft 7 to draft 4, which Iglu validates with.

use serde_json::{Map, Value as Json, json};

use super::{Bundle, is_annotation, require_also, visit_all};
use crate::Unenforced;

const KNOWN_FORMATS: [&str; 8] =
    ["date-time", "date", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];

pub fn to_draft4(bundle: &mut Bundle) {
    let mut root = bundle.root.take();
    visit_all(&mut root, "", &mut |schema, path| lower(schema, path, bundle));
    bundle.root = root;
    // The definitions that this adds are in draft 4 already.
    for index in 0..bundle.definitions.len() {
        let definition = &mut bundle.definitions[index];
        let (mut schema, path) = (definition.schema.take(), definition.path.clone());
        visit_all(&mut schema, &path, &mut |schema, path| lower(schema, path, bundle));
        bundle.definitions[index].schema = schema;
    }
}

/// Rewrites one subschema whose children are rewritten already.
fn lower(schema: &mut Json, path: &str, bundle: &mut Bundle) {
    let members = match schema {
        Json::Object(members) => members,
        _ => return *schema = if *schema == true { json!({}) } else { nothing() },
    };
    let mut also = Vec::new();
    let mut left_out = |what: &str| {
        let reason = format!("Iglu's draft 4 cannot check {what}");
        bundle.unenforced.push(Unenforced::of_schema(path, reason));
    };
    for keyword in ["additionalProperties", "additionalItems"] {
        if let Some(rest) = members.get_mut(keyword).filter(|rest| **rest == nothing()) {
            *rest = false.into();
        }
    }
    lists(members, &mut also);
    bound(members, "minimum", "exclusiveMinimum", &mut also);
    bound(members, "maximum", "exclusiveMaximum", &mut also);
    if let Some(wanted) = members.shift_remove("contains") {
        also.push(json!({"not": {"type": "array", "items": {"not": wanted}}}));
    }
    if let Some(names) = members.shift_remove("propertyNames") {
        match only_names(&names) {
            Some(schema) => also.push(schema),
            None => left_out("this `propertyNames`"),
        }
    }
    for keyword in ["contentEncoding", "contentMediaType"] {
        if members.shift_remove(keyword).is_some() {
            left_out(&format!("`{keyword}`"));
        }
    }
    let format = members.get("format").and_then(Json::as_str);
    if let Some(format) = format.filter(|format| !KNOWN_FORMATS.contains(format)) {
        left_out(&format!("the format `{format}`"));
    }
    let [test, then, otherwise] = ["if", "then", "else"].map(|it| members.shift_remove(it));
    if let Some(test) = test.filter(|_| then.is_some() || otherwise.is_some()) {
        // It is needed twice; as a definition, nested ones cannot double the size at each level.
        let index = bundle.declare("condition", path);
        bundle.definitions[index].schema = test;
        let test = Bundle::reference(index);
        also.extend(then.map(|then| json!({"anyOf": [{"not": test}, then]})));
        also.extend(otherwise.map(|otherwise| json!({"anyOf": [test, otherwise]})));
    }
    *schema = also.into_iter().fold(schema.take(), require_also);
}

fn nothing() -> Json {
    json!({"not": {}})
}

/// Draft 4 has no `const`, and allows neither empty lists nor repeated values.
fn lists(members: &mut Map<String, Json>, also: &mut Vec<Json>) {
    let is_empty = |list: &Json| list.as_array().is_some_and(Vec::is_empty);
    if members.get("enum").is_some_and(is_empty) {
        also.push(nothing());
    }
    members.retain(|keyword, it| !(matches!(&**keyword, "enum" | "required") && is_empty(it)));
    if let Some(Json::Object(dependencies)) = members.get_mut("dependencies") {
        dependencies.retain(|_, needed| !is_empty(needed));
    }
    if let Some(Json::Array(values)) = members.get_mut("enum") {
        let mut seen = std::collections::HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
    }
    match members.shift_remove("const") {
        Some(only) if members.contains_key("enum") => also.push(json!({"enum": [only]})),
        Some(only) => drop(members.insert("enum".into(), json!([only]))),
        None => {}
    }
}

fn bound(members: &mut Map<String, Json>, plain: &str, exclusive: &str, also: &mut Vec<Json>) {
    let Some(limit) = members.shift_remove(exclusive) else { return };
    also.extend(members.insert(plain.into(), limit).map(|inclusive| json!({plain: inclusive})));
    members.insert(exclusive.into(), true.into());
}

/// The same as `propertyNames`, where that is one pattern or a list of names.
fn only_names(names: &Json) -> Option<Json> {
    let asks = |(keyword, value): &(&String, &Json)| {
        !(is_annotation(keyword) || *keyword == "type" && *value == "string")
    };
    let (keyword, allowed): (_, Vec<_>) =
        match names.as_object()?.iter().filter(asks).collect::<Vec<_>>()[..] {
            [] => return Some(json!({})),
            [(keyword, pattern)] if keyword == "pattern" => ("patternProperties", vec![pattern]),
            [(keyword, Json::Array(all))] if keyword == "enum" => {
                ("properties", all.iter().collect())
            }
            _ => return None,
        };
    let allowed: Json =
        allowed.into_iter().filter_map(|it| Some((it.as_str()?, json!({})))).collect();
    Some(json!({keyword: allowed, "additionalProperties": false}))
}
