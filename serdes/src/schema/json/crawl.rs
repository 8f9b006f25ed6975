//! Follows a JSON Schema and its references into a [`Graph`].

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jsonschema::{Draft, Registry};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use referencing::Resolver;
use serde_json::Value as Json;

use super::{
    Graph, Subschema,
    bundle::{Bundle, Source},
    compile::unresolved,
};
use crate::{
    Limits, Result, Value,
    error::invalid,
    schema::keywords::{inline_rules, inline_tags, stray_tags, text_member},
};

/// Each dynamic scope has its own copy of the subschemas that it reaches.
const MOST_SUBSCHEMAS: usize = 4_000_000;

/// A URI of a referenced document that has tag paths or rules, with the reference's position.
pub(super) type ReferenceUri = (String, usize);

impl Graph {
    pub(super) fn new(
        registry: &Registry<'_>,
        documents: &[(String, Json)],
        references: &[ReferenceUri],
        limits: &Limits,
    ) -> Result<(Self, Bundle)> {
        let document_at = |uri: &str| {
            let resolver = jsonschema::uri::from_str(uri).map(|uri| registry.resolver(uri));
            resolver.and_then(|resolver| resolver.lookup("")).map_err(unresolved)
        };
        let mut crawl = Crawl::default();
        for (uri, _) in documents {
            crawl.locate(document_at(uri)?.contents(), &mut format!("{uri}#"));
        }

        let mut graph = Self {
            subschemas: Vec::new(),
            height: 0,
            reference_roots: Vec::new(),
            stray_tags: Vec::new(),
        };
        let root = &documents[0].0;
        crawl.add(document_at(root)?.into_inner(), &Scope::new(), format!("{root}#"));
        for (uri, position) in references {
            let document = document_at(uri)?.into_inner();
            crawl.note_owner(document.0, *position);
            graph
                .reference_roots
                .push((crawl.add(document, &Scope::new(), format!("{uri}#")), *position));
        }
        while let Some(found) = crawl.queue.get(graph.subschemas.len()).cloned() {
            if graph.subschemas.len() > MOST_SUBSCHEMAS {
                return Err(invalid("the schema's dynamic references resolve in too many ways"));
            }
            let pointer = found.location.split_once('#').map_or("", |(_, pointer)| pointer);
            graph.stray_tags.extend(stray_tags(found.schema, &format!("#{pointer}")));
            let mut subschema = crawl.describe(found.clone())?;
            let first = crawl.first_scopes[&std::ptr::from_ref(found.schema)];
            let is_dynamic =
                ["$dynamicRef", "$recursiveRef"].iter().any(|it| found.schema[it].is_string());
            if let Some(first) = graph.subschemas.get(first).filter(|_| is_dynamic) {
                subschema.first_scope_references.clone_from(&first.references);
            }
            graph.subschemas.push(subschema);
        }
        let mut weights = vec![Weight::Unknown; graph.subschemas.len()];
        for subschema in 0..weights.len() {
            graph.height = graph.height.max(graph.weigh(subschema, 0, &mut weights, limits)?.0);
        }
        Ok((graph, Bundle::new(&crawl.sources)?))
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

/// The dynamic anchors that are in force, each with the outermost subschema that declares it.
type Scope = BTreeMap<String, *const Json>;

/// Finds the subschemas. One that is reached in several dynamic scopes is listed once for each.
#[derive(Default)]
struct Crawl<'r> {
    queue: Vec<Found<'r>>,
    sources: Vec<Source<'r>>,
    positions: HashMap<(*const Json, Scope), usize>,
    first_scopes: HashMap<*const Json, usize>,
    /// The JSON pointer of everything that an anchor or an `$id` can lead to.
    locations: HashMap<*const Json, String>,
    /// The names of all dynamic anchors. The empty name stands for `$recursiveAnchor`.
    anchors: BTreeSet<String>,
    owners: HashMap<*const Json, usize>,
}

#[derive(Clone)]
struct Found<'r> {
    schema: &'r Json,
    resolver: Resolver<'r>,
    draft: Draft,
    scope: Scope,
    location: String,
}

impl<'r> Crawl<'r> {
    fn add(
        &mut self,
        (schema, resolver, draft): (&'r Json, Resolver<'r>, Draft),
        outer: &Scope,
        fallback: String,
    ) -> usize {
        let (mut scope, address) = (outer.clone(), std::ptr::from_ref(schema));
        for name in self.anchors.iter().filter(|name| !outer.contains_key(*name)) {
            let Ok(target) = resolver.lookup(&format!("#{name}")) else { continue };
            let target = target.contents();
            if target["$dynamicAnchor"] == *name
                || name.is_empty() && target["$recursiveAnchor"] == true
            {
                scope.insert(name.clone(), target);
            }
        }
        let position = *self.positions.entry((address, scope.clone())).or_insert_with(|| {
            let location = self.locations.get(&address).cloned().unwrap_or(fallback);
            self.queue.push(Found { schema, resolver, draft, scope, location });
            self.queue.len() - 1
        });
        self.first_scopes.entry(address).or_insert(position);
        position
    }

    fn describe(&mut self, found: Found<'r>) -> Result<Subschema> {
        let Found { schema, resolver, draft, scope, location } = found;
        let (mut references, mut children) = (Vec::new(), Vec::new());
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(uri) = schema.get(keyword).and_then(Json::as_str) else { continue };
            let target = match keyword {
                "$ref" => resolver.lookup(uri),
                "$dynamicRef" => resolver.lookup_dynamic_ref(uri),
                _ => resolver.lookup_recursive_ref(),
            };
            let target = target.map_err(unresolved)?.into_inner();
            let fragment = uri.split_once('#').map_or("", |(_, fragment)| fragment);
            let fallback = format!("{}#{fragment}", target.1.base_uri());
            references.push((keyword, self.add(target, &scope, fallback)));
        }
        let subschema = describe(schema, &mut |child, steps| {
            let draft: Draft = draft.detect(child);
            let inner =
                resolver.in_subresource(draft.create_resource_ref(child)).map_err(unresolved)?;
            let mut fallback = location.clone();
            steps.iter().for_each(|step| push_step(&mut fallback, step));
            let child = self.add((child, inner, draft), &scope, fallback);
            children.push((steps[0].to_owned(), steps.get(1).map(|it| (*it).to_owned()), child));
            Ok(child)
        })?;
        self.sources.push(Source { schema, draft, children, references: references.clone() });
        let references = references.into_iter().map(|(_, target)| target).collect();
        let declared_in = self.owners.get(&std::ptr::from_ref(schema)).copied();
        Ok(Subschema { location, declared_in, references, ..subschema })
    }

    fn locate(&mut self, value: &Json, location: &mut String) {
        if ["$id", "id", "$anchor", "$dynamicAnchor"].iter().any(|key| value[key].is_string()) {
            self.locations.insert(value, location.clone());
        }
        self.anchors.extend(text_member(value, "$dynamicAnchor"));
        self.anchors.extend((value["$recursiveAnchor"] == true).then(String::new));
        let mut enter = |step: &str, child: &Json| {
            let length = location.len();
            push_step(location, step);
            self.locate(child, location);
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

    fn note_owner(&mut self, value: &Json, reference: usize) {
        self.owners.insert(value, reference);
        let members = value.as_object().into_iter().flat_map(|members| members.values());
        for child in members.chain(value.as_array().into_iter().flatten()) {
            self.note_owner(child, reference);
        }
    }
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

    let is_tuple = schema["items"].is_array();
    Ok(Subschema {
        tags: inline_tags(schema)?,
        checks: inline_rules(schema)?,
        title: text_member(schema, "title"),
        description: text_member(schema, "description"),
        default: schema.get("default").map(Value::from_json),
        format: text_member(schema, "format"),
        is_deprecated: schema["deprecated"] == true,
        types: types(schema),
        constants: constants(schema).map(Json::to_string).collect(),
        is_false: *schema == false,
        required: strings(&schema["required"]),
        has_only_structure: *schema == true
            || schema
                .as_object()
                .is_some_and(|it| it.keys().all(|it| is_structure_or_annotation(it))),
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
        property_names: one(link, "propertyNames")?,
        content: one(link, "contentSchema")?,
        ..Subschema::default()
    })
}

fn is_structure_or_annotation(keyword: &str) -> bool {
    const KNOWN: &str = "type properties required additionalProperties items $ref $schema $id id $defs \
        definitions $comment title description default examples deprecated readOnly writeOnly";
    keyword.starts_with("confluent:") || KNOWN.split(' ').any(|known| known == keyword)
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

pub(super) fn push_step(location: &mut String, step: &str) {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'~').remove(b'$').remove(b'_').remove(b'-');
    location.push('/');
    location.extend(utf8_percent_encode(&step.replace('~', "~0").replace('/', "~1"), ESCAPED));
}
