//! One spelling for each Avro schema. Docs, defaults and custom attributes are all kept.

use std::collections::{HashMap, HashSet};

use kafka_contracts_serdes::{Contract, Result, internal::support::without_comments};

use super::{
    Style,
    json::{Json, MAX_DEPTH},
};
use crate::embedded::code::Code;

const PRIMITIVES: [&str; 8] =
    ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];
const TYPE_KEYS: [&str; 9] =
    ["type", "name", "namespace", "doc", "fields", "symbols", "items", "values", "size"];
const FIELD_KEYS: [&str; 6] = ["name", "type", "doc", "default", "order", "aliases"];

pub(super) fn print(text: &str, references: &[(String, Contract)], style: Style) -> Result<String> {
    let parse = |text| Json::parse(&without_comments(text));
    let root = parse(text)?;
    let referenced = (references.iter().map(|(_, contract)| parse(&contract.schema)))
        .collect::<Result<Vec<_>>>()?;
    let mut walk = Walk { style, definitions: HashMap::new(), written: HashSet::new() };
    for schema in &referenced {
        walk.schema(schema, "", 0)?;
    }
    walk.written.clear();
    Ok(walk.schema(&root, "", 0)?.to_string())
}

struct Walk<'a> {
    style: Style,
    /// Each named type met so far, with the namespace that enclosed it.
    definitions: HashMap<String, (&'a Json, String)>,
    written: HashSet<String>,
}

impl<'a> Walk<'a> {
    fn schema(&mut self, json: &'a Json, namespace: &str, depth: usize) -> Result<Json> {
        // Inlined references can nest deeper than any one of their texts.
        if depth > MAX_DEPTH {
            return Err(Code::InvalidSchema.error("invalid schema: it is nested too deeply"));
        }
        match (json, json.members()) {
            (Json::String(name), _) => self.name(name, namespace, depth),
            (Json::Array(branches), _) => (branches.iter())
                .map(|branch| self.schema(branch, namespace, depth + 1))
                .collect::<Result<_>>()
                .map(Json::Array),
            (_, [(key, only)]) if key == "type" => self.schema(only, namespace, depth + 1),
            (Json::Object(_), _) => self.object(json, namespace, namespace, depth),
            _ => Ok(json.clone()),
        }
    }

    fn name(&mut self, name: &str, namespace: &str, depth: usize) -> Result<Json> {
        let known = [qualify(name, namespace), name.to_owned()]
            .into_iter()
            .find(|full| !PRIMITIVES.contains(&name) && self.definitions.contains_key(full));
        let Some(full) = known else {
            return Ok(Json::String(name.to_owned()));
        };
        if self.style == Style::Resolved && !self.written.contains(&full) {
            let (definition, declared_in) = self.definitions[&full].clone();
            return self.object(definition, &declared_in, namespace, depth + 1);
        }
        let (home, short) = split(&full);
        let shorten =
            self.style != Style::Normalized && home == namespace && !PRIMITIVES.contains(&short);
        Ok(Json::String(if shorten { short.to_owned() } else { full }))
    }

    /// `declared_in` and `printed_in` are the enclosing namespaces. They differ when inlining.
    fn object(
        &mut self,
        json: &'a Json,
        declared_in: &str,
        printed_in: &str,
        depth: usize,
    ) -> Result<Json> {
        let kind = json.text("type").unwrap_or_default();
        let named = matches!(kind, "record" | "error" | "enum" | "fixed");
        let full = (json.text("name").filter(|_| named))
            .map(|name| qualify(name, json.text("namespace").unwrap_or(declared_in)));
        let mut members = Vec::new();
        let mut namespace = printed_in;
        if let Some(full) = &full {
            if !self.written.insert(full.clone()) && self.style == Style::Resolved {
                return self.name(full, printed_in, depth);
            }
            self.definitions.insert(full.clone(), (json, declared_in.to_owned()));
            let (home, short) = split(full);
            let spell_out = self.style == Style::Normalized && !home.is_empty();
            members
                .push(("name".into(), Json::String(if spell_out { full } else { short }.into())));
            if !spell_out && home != printed_in {
                members.push(("namespace".into(), Json::String(home.into())));
            }
            namespace = home;
        }
        for (key, value) in json.members() {
            let value = match (kind, key.as_str()) {
                (_, "name" | "namespace") if full.is_some() => continue,
                ("array", "items") | ("map", "values") => {
                    self.schema(value, namespace, depth + 1)?
                }
                ("record" | "error", "fields") => Json::Array(
                    (value.items().iter().map(|field| self.field(field, namespace, depth)))
                        .collect::<Result<_>>()?,
                ),
                ("record" | "error" | "enum" | "fixed" | "array" | "map", "type") => value.clone(),
                (_, "type") => self.schema(value, namespace, depth + 1)?,
                _ => self.attribute(value),
            };
            members.push((key.clone(), value));
        }
        Ok(self.ordered(members, &TYPE_KEYS))
    }

    fn field(&mut self, field: &'a Json, namespace: &str, depth: usize) -> Result<Json> {
        let mut members = Vec::new();
        for (key, value) in field.members() {
            let value = match key.as_str() {
                "type" => self.schema(value, namespace, depth + 1)?,
                _ => self.attribute(value),
            };
            members.push((key.clone(), value));
        }
        Ok(self.ordered(members, &FIELD_KEYS))
    }

    fn attribute(&self, value: &Json) -> Json {
        let mut value = value.clone();
        if self.style == Style::Normalized {
            value.sort_keys();
        }
        value
    }

    fn ordered(&self, mut members: Vec<(String, Json)>, first: &[&str]) -> Json {
        if self.style == Style::Normalized {
            members.sort_by(|a, b| a.0.cmp(&b.0));
        }
        members.sort_by_key(|(key, _)| first.iter().position(|k| k == key).unwrap_or(first.len()));
        Json::Object(members)
    }
}

fn qualify(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.trim_start_matches('.').to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

fn split(full: &str) -> (&str, &str) {
    full.rsplit_once('.').unwrap_or(("", full))
}
