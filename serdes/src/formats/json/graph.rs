//! Which subschemas apply where: the part of a JSON Schema that tags and rules travel along.

use std::collections::HashMap;

use jsonschema::{Draft, Registry};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use super::schema::unresolved;
use crate::{
    Limits, Result, Value,
    formats::{inline_rules, inline_tags, text_member},
    schema::{InlineRule, invalid},
};

/// The subschemas that can be reached from the root, which is the first. They link by position.
pub(crate) struct Graph {
    pub subschemas: Vec<Subschema>,
    /// The longest chain of them that applies to one value.
    pub height: usize,
}

#[doc(hidden)]
#[derive(Default)]
pub struct Subschema {
    /// An absolute URI for it.
    pub location: String,
    pub tags: Vec<String>,
    pub checks: Vec<InlineRule>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub default: Option<Value>,
    /// The names in `type`, or the types of the values in `enum` and `const`.
    pub types: Vec<String>,
    /// The values in `enum` and `const`, as JSON.
    pub constants: Vec<String>,
    /// It is `false`, which nothing satisfies.
    pub is_false: bool,
    pub required: Vec<String>,

    // What applies to the value itself.
    pub references: Vec<usize>,
    pub all_of: Vec<usize>,
    pub any_of: Vec<usize>,
    pub one_of: Vec<usize>,
    /// `if`, `then` and `else`.
    pub condition: Option<(usize, Option<usize>, Option<usize>)>,
    /// What applies if an object has the member.
    pub dependent: Vec<(String, usize)>,
    pub not: Option<usize>,

    // What applies to its members and items.
    pub properties: Vec<(String, usize)>,
    pub pattern_properties: Vec<(String, usize)>,
    pub additional_properties: Option<usize>,
    pub unevaluated_properties: Option<usize>,
    pub prefix_items: Vec<usize>,
    /// For the items after the prefix.
    pub items: Option<usize>,
    pub unevaluated_items: Option<usize>,
    pub contains: Option<usize>,
}

impl Subschema {
    /// The subschemas that may apply to the same value.
    pub fn in_place(&self) -> impl Iterator<Item = usize> {
        let conditional = self.condition.into_iter().flat_map(|(test, a, b)| [Some(test), a, b]);
        (self.references.iter().chain(&self.all_of).chain(&self.any_of).chain(&self.one_of))
            .copied()
            .chain(conditional.flatten())
            .chain(self.dependent.iter().map(|(_, schema)| *schema))
    }

    /// The subschemas that may apply to a member that `properties` does not name.
    pub fn undeclared(&self) -> impl Iterator<Item = usize> {
        (self.pattern_properties.iter().map(|(_, schema)| *schema))
            .chain(self.additional_properties)
            .chain(self.unevaluated_properties)
    }

    /// The subschemas that may apply to an item.
    pub fn elements(&self) -> impl Iterator<Item = usize> {
        let rest = [self.items, self.unevaluated_items, self.contains];
        self.prefix_items.iter().copied().chain(rest.into_iter().flatten())
    }
}

impl Graph {
    pub fn new(
        registry: &Registry<'_>,
        documents: &[(String, Json)],
        limits: &Limits,
    ) -> Result<Self> {
        let resolver_at =
            |uri: &str| jsonschema::uri::from_str(uri).map(|uri| registry.resolver(uri));
        let mut locations = HashMap::new();
        let mut queue = Vec::new();
        for (uri, _) in documents {
            let found = resolver_at(uri).and_then(|resolver| resolver.lookup(""));
            let (document, resolver, draft) = found.map_err(unresolved)?.into_inner();
            locate(document, &mut format!("{uri}#"), &mut locations);
            if queue.is_empty() {
                queue.push((document, resolver, draft, format!("{uri}#")));
            }
        }
        let mut positions = HashMap::from([(std::ptr::from_ref(queue[0].0), 0)]);
        let mut subschemas = Vec::new();
        while let Some((schema, resolver, draft, location)) = queue.get(subschemas.len()).cloned() {
            let mut enqueue = |child, resolver, draft, fallback: String| {
                *positions.entry(std::ptr::from_ref(child)).or_insert_with(|| {
                    let location = locations.remove(&std::ptr::from_ref(child)).unwrap_or(fallback);
                    queue.push((child, resolver, draft, location));
                    queue.len() - 1
                })
            };
            let mut references = Vec::new();
            for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
                let Some(uri) = schema.get(keyword).and_then(Json::as_str) else { continue };
                let found = match keyword {
                    "$ref" => resolver.lookup(uri),
                    "$dynamicRef" => resolver.lookup_dynamic_ref(uri),
                    _ => resolver.lookup_recursive_ref(),
                };
                let (target, inner, draft) = found.map_err(unresolved)?.into_inner();
                let fragment = uri.split_once('#').map_or("", |(_, fragment)| fragment);
                let fallback = format!("{}#{fragment}", inner.base_uri());
                references.push(enqueue(target, inner, draft, fallback));
            }
            let subschema = describe(schema, &mut |child, steps| {
                let draft: Draft = draft.detect(child);
                let inner = resolver.in_subresource(draft.create_resource_ref(child));
                let mut fallback = location.clone();
                steps.iter().for_each(|step| push_step(&mut fallback, step));
                Ok(enqueue(child, inner.map_err(unresolved)?, draft, fallback))
            })?;
            subschemas.push(Subschema { location, references, ..subschema });
        }
        let mut graph = Self { subschemas, height: 0 };
        let mut weights = vec![Weight::Unknown; graph.subschemas.len()];
        for subschema in 0..weights.len() {
            graph.height = graph.height.max(graph.weigh(subschema, 0, &mut weights, limits)?.0);
        }
        Ok(graph)
    }

    /// Refuses a schema whose `$ref`s and combinations would make validating one value endless,
    /// exponential, or deeper than the stack.
    fn weigh(
        &self,
        at: usize,
        depth: usize,
        weights: &mut [Weight],
        limits: &Limits,
    ) -> Result<(usize, u64)> {
        const MOST_APPLICATIONS: u64 = 100_000;
        let (height, count) = match weights[at] {
            Weight::Known(height, count) => (height, count),
            Weight::Open => {
                let place = self.subschemas[at].location.split_once('#').map_or("", |(_, it)| it);
                return Err(invalid(format!("the `$ref`s through `#{place}` form a cycle")));
            }
            Weight::Unknown if depth > limits.reference_depth => (0, 1),
            Weight::Unknown => {
                weights[at] = Weight::Open;
                let (mut height, mut count) = (0, 1);
                for inner in self.subschemas[at].in_place().chain(self.subschemas[at].not) {
                    let (below, more) = self.weigh(inner, depth + 1, weights, limits)?;
                    (height, count) = (height.max(below + 1), count + more);
                }
                (height, count)
            }
        };
        if depth + height > limits.reference_depth {
            return Err(limits.references_too_deep());
        }
        if count > MOST_APPLICATIONS {
            return Err(invalid(format!("over {MOST_APPLICATIONS} subschemas apply to one value")));
        }
        weights[at] = Weight::Known(height, count);
        Ok((height, count))
    }
}

#[derive(Clone, Copy)]
enum Weight {
    Unknown,
    Open,
    Known(usize, u64),
}

type Link<'l, 'a> = &'l mut dyn FnMut(&'a Json, &[&str]) -> Result<usize>;

fn describe<'a>(schema: &'a Json, link: Link<'_, 'a>) -> Result<Subschema> {
    let is_schema = |value: &&Json| value.is_object() || value.is_boolean();
    let one = |link: Link<'_, 'a>, keyword: &str| {
        schema.get(keyword).filter(is_schema).map(|child| link(child, &[keyword])).transpose()
    };
    let list = |link: Link<'_, 'a>, keyword: &str| -> Result<Vec<_>> {
        let children = schema[keyword].as_array().into_iter().flatten().enumerate();
        children.map(|(index, child)| link(child, &[keyword, &index.to_string()])).collect()
    };
    let named = |link: Link<'_, 'a>, keyword: &str| -> Result<Vec<_>> {
        let members = schema[keyword].as_object().into_iter().flatten();
        (members.filter(|(_, child)| is_schema(child)))
            .map(|(name, child)| Ok((name.clone(), link(child, &[keyword, name])?)))
            .collect()
    };
    let condition = match one(link, "if")? {
        Some(test) => Some((test, one(link, "then")?, one(link, "else")?)),
        None => None,
    };
    // No tag applies to a name, but lint must find those that are written there.
    one(link, "propertyNames")?;
    let is_tuple = schema["items"].is_array();
    Ok(Subschema {
        tags: inline_tags(schema)?,
        checks: inline_rules(schema)?,
        title: text_member(schema, "title"),
        description: text_member(schema, "description"),
        default: schema.get("default").map(Value::from_json),
        types: types(schema),
        constants: constants(schema).map(Json::to_string).collect(),
        is_false: *schema == false,
        required: strings(&schema["required"]),
        all_of: list(link, "allOf")?,
        any_of: list(link, "anyOf")?,
        one_of: list(link, "oneOf")?,
        condition,
        dependent: [named(link, "dependencies")?, named(link, "dependentSchemas")?].concat(),
        not: one(link, "not")?,
        properties: named(link, "properties")?,
        pattern_properties: named(link, "patternProperties")?,
        additional_properties: one(link, "additionalProperties")?,
        unevaluated_properties: one(link, "unevaluatedProperties")?,
        prefix_items: list(link, if is_tuple { "items" } else { "prefixItems" })?,
        items: one(link, if is_tuple { "additionalItems" } else { "items" })?,
        unevaluated_items: one(link, "unevaluatedItems")?,
        contains: one(link, "contains")?,
        ..Subschema::default()
    })
}

fn strings(value: &Json) -> Vec<String> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter_map(Json::as_str).map(str::to_owned).collect()
}

fn constants(schema: &Json) -> impl Iterator<Item = &Json> {
    schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"))
}

fn types(schema: &Json) -> Vec<String> {
    let mut types = strings(&schema["type"]);
    if types.is_empty() {
        types.extend(constants(schema).map(|value| match value {
            Json::Number(number) if !number.is_f64() => "integer".to_owned(),
            value => jsonschema::JsonType::from(value).to_string(),
        }));
        types.sort();
        types.dedup();
    }
    types
}

/// Notes the JSON pointer of everything that an anchor or an `$id` can lead to.
fn locate(value: &Json, location: &mut String, locations: &mut HashMap<*const Json, String>) {
    if ["$id", "id", "$anchor", "$dynamicAnchor"].iter().any(|key| value[key].is_string()) {
        locations.insert(value, location.clone());
    }
    let mut enter = |step: &str, child: &Json| {
        let length = location.len();
        push_step(location, step);
        locate(child, location, locations);
        location.truncate(length);
    };
    match value {
        Json::Object(members) => members.iter().for_each(|(name, child)| enter(name, child)),
        Json::Array(items) => {
            items.iter().zip(0..).for_each(|(it, at)| enter(&format!("{at}"), it))
        }
        _ => {}
    }
}

fn push_step(location: &mut String, step: &str) {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'~').remove(b'$').remove(b'_').remove(b'-');
    location.push('/');
    location.extend(utf8_percent_encode(&step.replace('~', "~0").replace('/', "~1"), ESCAPED));
}
