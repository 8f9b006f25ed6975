//! Spells a choice between different types as a list of types, which every service understands.

use serde_json::{Map, Value as Json};

use super::{is_annotation, types};

/// Rewrites `anyOf: [{type: A, …}, {type: B, …}]` as `type: [A, B], …` where that means the same.
pub fn merge_choices(schema: &mut Json) {
    let Some(members) = schema.as_object() else { return };
    let is_alone = members.keys().all(|keyword| keyword == "anyOf" || is_annotation(keyword));
    let Some(mut merged) = schema["anyOf"].as_array().filter(|_| is_alone).and_then(|it| merge(it))
    else {
        return;
    };
    let annotations = members.iter().filter(|(keyword, _)| is_annotation(keyword));
    merged.extend(annotations.map(|(keyword, value)| (keyword.clone(), value.clone())));
    *schema = merged.into();
}

fn merge(branches: &[Json]) -> Option<Map<String, Json>> {
    let family = |name| if name == "integer" { "number" } else { name };
    let mut merged = Map::from_iter([("type".to_owned(), Json::Null)]);
    let mut all_types: Vec<&str> = Vec::new();
    for branch in branches {
        let own = types(branch);
        let families: Vec<_> = own.iter().copied().map(family).collect();
        if own.is_empty() || all_types.iter().any(|name| families.contains(&family(name))) {
            return None;
        }
        for (keyword, value) in branch.as_object()? {
            let is_own = constrained_type(keyword).is_some_and(|name| families.contains(&name));
            if is_own || is_annotation(keyword) {
                merged.entry(keyword).or_insert_with(|| value.clone());
            } else if keyword != "type" && keyword != "enum" {
                return None;
            }
        }
        all_types.extend(own);
    }
    if branches.iter().any(|branch| branch.get("enum").is_some()) {
        merged.insert("enum".into(), values(branches)?.into());
    }
    merged["type"] = if let [only] = all_types[..] { only.into() } else { all_types.into() };
    Some(merged)
}

/// All values of the branches, if each has a list of strings or is `null`.
fn values(branches: &[Json]) -> Option<Vec<Json>> {
    let of_branch = |branch: &Json| match (&types(branch)[..], branch.get("enum")) {
        (["null"], None) => Some(vec![Json::Null]),
        (["string"], Some(Json::Array(all))) if all.iter().all(Json::is_string) => {
            Some(all.clone())
        }
        _ => None,
    };
    Some(branches.iter().map(of_branch).collect::<Option<Vec<_>>>()?.concat())
}

/// The one type that a keyword says anything about.
fn constrained_type(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => "number",
        "minLength" | "maxLength" | "pattern" | "format" => "string",
        "items" | "additionalItems" | "minItems" | "maxItems" | "uniqueItems" => "array",
        "properties"
        | "patternProperties"
        | "additionalProperties"
        | "required"
        | "minProperties"
        | "maxProperties" => "object",
        _ => return None,
    })
}
