//! Writes a schema and its references as one document for each draft, for the validator.
//!
//! Given several documents, the `jsonschema` crate compiles each again for every chain of documents
//! that leads to it, in case it has a dynamic reference. The crawl has resolved those already, so
//! here every subschema stands once and every reference is a pointer.

use std::{collections::BTreeMap, sync::Arc};

use jsonschema::{Draft, Registry};
use serde_json::{Map, Value as Json, json};

use super::{
    compile::{Offline, unresolved},
    crawl::push_step,
    patterns::Patterns,
};
use crate::Result;

/// The keywords that ask something of a value and hold no subschema.
const ASSERTIONS: &str = "type enum const multipleOf maximum exclusiveMaximum minimum \
    exclusiveMinimum maxLength minLength pattern format contentEncoding contentMediaType maxItems \
    minItems uniqueItems maxContains minContains maxProperties minProperties required \
    dependentRequired";

/// A subschema as it was written, and where its keywords lead.
pub(super) struct Source<'r> {
    pub schema: &'r Json,
    pub draft: Draft,
    /// A keyword, the name or index under it if it has several subschemas, and the subschema.
    pub children: Vec<(String, Option<String>, usize)>,
    pub references: Vec<(&'static str, usize)>,
}

pub(super) struct Bundle {
    pub registry: Registry<'static>,
    pub patterns: Arc<Patterns>,
    /// The URI of each subschema.
    pub uris: Vec<String>,
}

impl Bundle {
    pub fn new(sources: &[Source<'_>]) -> Result<Self> {
        // A subschema stays inside its parent, unless anything else leads to it.
        let (mut parents, mut is_shared) = (vec![0; sources.len()], vec![false; sources.len()]);
        for source in sources {
            source.references.iter().for_each(|(_, target)| is_shared[*target] = true);
            for (.., child) in &source.children {
                parents[*child] += 1;
                is_shared[*child] |= sources[*child].draft != source.draft;
            }
        }
        is_shared.iter_mut().zip(parents).for_each(|(it, parents)| *it |= parents != 1);
        let uri = |(at, it): (usize, &Source<'_>)| {
            format!("{}#/definitions/{at}", document_uri(it.draft))
        };
        let uris = sources.iter().enumerate().map(uri).collect();
        let mut writer = Writer { sources, is_shared, uris };
        let mut documents = BTreeMap::new();
        for (at, Source { draft, .. }) in sources.iter().enumerate() {
            if writer.is_shared[at] {
                let new = || json!({"$schema": meta_schema(*draft)});
                let document = documents.entry(document_uri(*draft)).or_insert_with(new);
                document["definitions"][at.to_string()] = writer.write(at);
            }
        }
        let registry = Registry::new().retriever(Offline).extend(documents);
        Ok(Self {
            registry: registry.and_then(|it| it.prepare()).map_err(unresolved)?,
            patterns: Patterns::new(sources.iter().flat_map(patterns)).into(),
            uris: writer.uris,
        })
    }
}

struct Writer<'s> {
    sources: &'s [Source<'s>],
    is_shared: Vec<bool>,
    uris: Vec<String>,
}

impl Writer<'_> {
    fn write(&mut self, at: usize) -> Json {
        let Source { schema, draft, children, references } = &self.sources[at];
        let Json::Object(members) = schema else { return (*schema).clone() };
        let mut written = json!({});
        for (keyword, value) in members {
            if ASSERTIONS.split_ascii_whitespace().any(|it| it == keyword) {
                written[keyword] = value.clone();
            }
        }
        let dependencies = schema["dependencies"].as_object().into_iter().flatten();
        for (name, required) in dependencies.filter(|(_, it)| it.is_array()) {
            written["dependencies"][name] = required.clone();
        }
        for (keyword, step, child) in children {
            let inner = if self.is_shared[*child] {
                self.reference(*child)
            } else {
                let mut uri = self.uris[at].clone();
                [keyword].into_iter().chain(step).for_each(|it| push_step(&mut uri, it));
                self.uris[*child] = uri;
                self.write(*child)
            };
            match step {
                None => written[keyword] = inner,
                Some(_) if schema[keyword].is_array() => push(&mut written[keyword], inner),
                Some(name) => written[keyword][name] = inner,
            }
        }
        for (_, target) in references.iter().filter(|it| draft.is_known_keyword(it.0)) {
            match written.get("$ref") {
                None => written["$ref"] = self.uris[*target].as_str().into(),
                Some(_) => push(&mut written["allOf"], self.reference(*target)),
            }
        }
        written
    }

    fn reference(&self, target: usize) -> Json {
        json!({"$ref": self.uris[target]})
    }
}

fn push(list: &mut Json, item: Json) {
    match list {
        Json::Array(items) => items.push(item),
        absent => *absent = vec![item].into(),
    }
}

fn patterns<'r>(source: &Source<'r>) -> impl Iterator<Item = (&'r str, bool)> + use<'r> {
    let keys = source.schema["patternProperties"].as_object().into_iter().flat_map(Map::keys);
    let own = source.schema["pattern"].as_str().map(|text| (text, false));
    keys.map(|text| (text.as_str(), true)).chain(own)
}

fn document_uri(draft: Draft) -> String {
    format!("kafka-contracts:///{draft:?}")
}

fn meta_schema(draft: Draft) -> &'static str {
    match draft {
        Draft::Draft4 => "http://json-schema.org/draft-04/schema#",
        Draft::Draft6 => "http://json-schema.org/draft-06/schema#",
        Draft::Draft7 => "http://json-schema.org/draft-07/schema#",
        Draft::Draft201909 => "https://json-schema.org/draft/2019-09/schema",
        _ => "https://json-schema.org/draft/2020-12/schema",
    }
}
