//! A JSON Schema of any draft, with its references. Only what its own draft enforces is kept.

use std::collections::{HashMap, VecDeque};

use kafka_contracts_serdes::{Error, ErrorKind, Result, internal::schema::Schema};
use referencing::{Draft, Resolver};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::{Bundle, Unenforced, note_checks};
use crate::export::schema::require_also;

/// A subschema, with what it takes to read it.
#[derive(Clone)]
struct Place<'a> {
    schema: &'a Json,
    resolver: Resolver<'a>,
    draft: Draft,
}

struct Translator<'a, 'b> {
    bundle: &'b mut Bundle,
    definitions: HashMap<*const Json, usize>,
    waiting: VecDeque<(usize, Place<'a>)>,
}

pub fn json_schema(schema: &Schema, bundle: &mut Bundle) -> Result<Json> {
    let (Some(registry), Some((uri, _))) =
        (schema.json_registry(), schema.json_documents().first())
    else {
        return Err(Error::new(ErrorKind::Unsupported, "this format cannot be exported"));
    };
    let resolver = registry.resolver(referencing::uri::from_str(uri).map_err(unresolved)?);
    let (schema, resolver, draft) = resolver.lookup("").map_err(unresolved)?.into_inner();
    let mut translator =
        Translator { bundle, definitions: HashMap::new(), waiting: VecDeque::new() };
    let root = translator.refer_to(Place { schema, resolver, draft }, "", "");
    while let Some((index, place)) = translator.waiting.pop_front() {
        let path = translator.bundle.definitions[index].path.clone();
        translator.bundle.definitions[index].schema = translator.translate(&place, &path)?;
    }
    Ok(root)
}

impl<'a> Place<'a> {
    fn child(&self, schema: &'a Json) -> Result<Self> {
        let draft = self.draft.detect(schema);
        let resolver = self.resolver.in_subresource(draft.create_resource_ref(schema));
        Ok(Self { schema, resolver: resolver.map_err(unresolved)?, draft })
    }

    /// What its references lead to, each with its URI.
    fn targets(&self) -> Result<Vec<(&'a str, Self)>> {
        let mut targets = Vec::new();
        for keyword in ["$ref", "$recursiveRef", "$dynamicRef"] {
            let Some(uri) = self.schema[keyword].as_str() else { continue };
            let found = match (keyword, self.draft) {
                ("$ref", _) => self.resolver.lookup(uri),
                ("$recursiveRef", Draft::Draft201909) => self.resolver.lookup_recursive_ref(),
                ("$dynamicRef", Draft::Draft202012) => self.resolver.lookup_dynamic_ref(uri),
                _ => continue,
            };
            let (schema, resolver, draft) = found.map_err(unresolved)?.into_inner();
            targets.push((uri, Self { schema, resolver, draft }));
        }
        Ok(targets)
    }

    fn is_modern(&self) -> bool {
        self.draft > Draft::Draft7
    }

    /// This subschema and those that always apply with it; `None` if some apply only at times.
    fn conjunction(&self) -> Result<Option<Vec<Self>>> {
        let (mut all, mut next) = (vec![self.clone()], 0);
        while let Some(place) = all.get(next).cloned() {
            let conditional = ["anyOf", "oneOf", "if", "dependentSchemas", "contains"];
            if conditional.iter().any(|keyword| place.schema.get(keyword).is_some()) {
                return Ok(None);
            }
            all.extend(place.targets()?.into_iter().map(|(_, target)| target));
            for part in place.schema["allOf"].as_array().into_iter().flatten() {
                all.push(place.child(part)?);
            }
            next += 1;
        }
        Ok(Some(all))
    }
}

impl<'a> Translator<'a, '_> {
    fn refer_to(&mut self, target: Place<'a>, uri: &str, path: &str) -> Json {
        let index = *self.definitions.entry(target.schema).or_insert_with(|| {
            let last_step = uri.rsplit(['/', '#']).next().unwrap_or_default();
            let index = self.bundle.declare(last_step, path);
            self.waiting.push_back((index, target));
            index
        });
        Bundle::reference(index)
    }

    fn translate(&mut self, place: &Place<'a>, path: &str) -> Result<Json> {
        let Some(members) = place.schema.as_object() else { return Ok(place.schema.clone()) };
        let checks = Vec::deserialize(&place.schema["confluent:rules"]).unwrap_or_default();
        note_checks(self.bundle, &checks, path);

        let mut also: Vec<_> = (place.targets()?.into_iter())
            .map(|(uri, target)| self.refer_to(target, uri, path))
            .collect();
        let mut out = Map::new();
        // Up to draft 7, a reference hides what stands beside it.
        if also.is_empty() || place.is_modern() {
            for (keyword, value) in members {
                self.keyword(place, (keyword, value), path, &mut out, &mut also)?;
            }
        }
        let mut out = match &mut also[..] {
            [only] if out.is_empty() => only.take(),
            _ => also.into_iter().fold(out.into(), require_also),
        };
        if let Some(out) = out.as_object_mut() {
            let annotations = ["title", "description", "default"].into_iter().rev();
            for (name, text) in annotations.filter_map(|name| members.get_key_value(name)) {
                out.shift_insert(0, name.clone(), text.clone());
            }
        }
        Ok(out)
    }

    /// Puts the draft 7 form of one keyword into `out`, or as a schema of its own into `also`.
    fn keyword(
        &mut self,
        place: &Place<'a>,
        (keyword, value): (&str, &'a Json),
        path: &str,
        out: &mut Map<String, Json>,
        also: &mut Vec<Json>,
    ) -> Result<()> {
        let (draft, sibling) = (place.draft, |name: &str| &place.schema[name]);
        let is_2020 = draft >= Draft::Draft202012;
        let (name, value) = match keyword {
            "minimum" if sibling("exclusiveMinimum") == true => ("exclusiveMinimum", value.clone()),
            "maximum" if sibling("exclusiveMaximum") == true => ("exclusiveMaximum", value.clone()),
            "exclusiveMinimum" | "exclusiveMaximum" if value.is_number() => {
                (keyword, value.clone())
            }
            "type" | "enum" | "required" | "minimum" | "maximum" | "multipleOf" | "minLength"
            | "maxLength" | "pattern" | "minItems" | "maxItems" | "uniqueItems"
            | "minProperties" | "maxProperties" => (keyword, value.clone()),
            "const" if draft > Draft::Draft4 => (keyword, value.clone()),
            "format" if !place.is_modern() => (keyword, value.clone()),
            "contentEncoding" | "contentMediaType" if draft == Draft::Draft7 => {
                (keyword, value.clone())
            }

            "properties" => (keyword, self.by_name(place, value, |it| format!("{path}.{it}"))?),
            "patternProperties" => (keyword, self.by_name(place, value, |_| format!("{path}.*"))?),
            "dependencies" => (keyword, self.by_name(place, value, |_| path.to_owned())?),
            "dependentRequired" | "dependentSchemas" if place.is_modern() => {
                also.push(json!({"dependencies": self.by_name(place, value, |_| path.into())?}));
                return Ok(());
            }
            "additionalProperties" => (keyword, self.inner(place, value, &format!("{path}.*"))?),
            "allOf" | "anyOf" | "oneOf" | "not" => (keyword, self.inner(place, value, path)?),
            "propertyNames" if draft > Draft::Draft4 => (keyword, self.inner(place, value, path)?),
            "if" | "then" | "else" if draft >= Draft::Draft7 => {
                (keyword, self.inner(place, value, path)?)
            }

            "items" | "additionalItems" | "prefixItems" | "contains" => {
                let name = match keyword {
                    "prefixItems" if is_2020 => "items",
                    "items" if is_2020 && sibling("prefixItems").is_array() => "additionalItems",
                    "items" => keyword,
                    "additionalItems" if sibling("items").is_array() => keyword,
                    "contains" if place.is_modern() && sibling("minContains") == 0 => return Ok(()),
                    "contains" if draft > Draft::Draft4 => keyword,
                    _ => return Ok(()),
                };
                (name, self.inner(place, value, &format!("{path}[]"))?)
            }
            "minContains" if value == 0 || value == 1 => return Ok(()),
            "minContains" | "maxContains" if place.is_modern() => {
                self.left_out(keyword, path);
                return Ok(());
            }
            "unevaluatedProperties" | "unevaluatedItems" if place.is_modern() && value != true => {
                match place.conjunction()? {
                    Some(all) if keyword == "unevaluatedItems" => {
                        let rest = self.inner(place, value, &format!("{path}[]"))?;
                        also.extend(remaining_items(&all, rest));
                    }
                    Some(all) => {
                        let rest = self.inner(place, value, &format!("{path}.*"))?;
                        also.extend(remaining_properties(&all, rest));
                    }
                    None => self.left_out(keyword, path),
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        out.insert(name.to_owned(), value);
        Ok(())
    }

    /// A subschema, or a list of them. A list of names stays as it is.
    fn inner(&mut self, place: &Place<'a>, value: &'a Json, path: &str) -> Result<Json> {
        match value {
            Json::Array(all) => all.iter().map(|it| self.inner(place, it, path)).collect(),
            _ => self.translate(&place.child(value)?, path),
        }
    }

    fn by_name(
        &mut self,
        place: &Place<'a>,
        value: &'a Json,
        path: impl Fn(&str) -> String,
    ) -> Result<Json> {
        (value.as_object().into_iter().flatten())
            .map(|(name, it)| Ok((name.as_str(), self.inner(place, it, &path(name))?)))
            .collect()
    }

    fn left_out(&mut self, keyword: &str, path: &str) {
        let reason = format!("`{keyword}` has no equivalent here, and is left out");
        self.bundle.unenforced.push(Unenforced::of_schema(path, reason));
    }
}

/// Applies `rest` to the properties that none of `all` names, unless one of them covers the rest.
fn remaining_properties(all: &[Place<'_>], rest: Json) -> Option<Json> {
    let has =
        |places: &[Place<'_>], key: &str| places.iter().any(|it| it.schema.get(key).is_some());
    if has(all, "additionalProperties") || has(&all[1..], "unevaluatedProperties") {
        return None;
    }
    let mut schema = json!({"additionalProperties": rest});
    for keyword in ["properties", "patternProperties"] {
        let declared = all.iter().filter_map(|place| place.schema[keyword].as_object());
        for name in declared.flat_map(Map::keys) {
            schema[keyword][name] = json!({});
        }
    }
    Some(schema)
}

/// Applies `rest` to the items past every prefix of `all`, unless one of them covers the rest.
fn remaining_items(all: &[Place<'_>], rest: Json) -> Option<Json> {
    let mut prefix = 0;
    for (position, place) in all.iter().enumerate() {
        let (listed, others) = match &place.schema["items"] {
            Json::Array(listed) => (Some(listed), "additionalItems"),
            _ => (place.schema["prefixItems"].as_array(), "items"),
        };
        let has = |keyword: &str| place.schema.get(keyword).is_some();
        if has(others) || position > 0 && has("unevaluatedItems") {
            return None;
        }
        prefix = prefix.max(listed.map_or(0, Vec::len));
    }
    Some(match prefix {
        0 => json!({"items": rest}),
        _ => json!({"items": vec![json!({}); prefix], "additionalItems": rest}),
    })
}

fn unresolved(cause: referencing::Error) -> Error {
    Error::new(ErrorKind::InvalidContract, format!("a `$ref` cannot be resolved: {cause}"))
}
