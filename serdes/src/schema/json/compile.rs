//! Parses a JSON Schema with its references, and compiles its validators.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use jsonschema::{Draft, Registry};
use serde_json::{Value as Json, json};

use super::{
    Graph, JsonSchema, Test,
    crawl::ReferenceUri,
    outline::outline,
    repair::{BASE, escaped, needs_another_base, repair},
    structure::Structure,
};
use crate::{
    Contract, Limits, Result,
    error::invalid,
    schema::{Detail, Schema, json_document, keywords::text_member},
};

impl JsonSchema {
    pub fn parse(text: &str, references: &[(String, Contract)], limits: &Limits) -> Result<Schema> {
        let root = document(text, limits)?;
        let draft = Draft::Draft7.detect(&root);
        let base = join(BASE, &declared_id(&root))?;
        let mut documents = vec![(base.clone(), root)];
        for (name, reference) in references {
            let in_reference =
                |error: crate::Error| error.context(format_args!("in the reference `{name}`"));
            let parsed = document(&reference.schema, limits).map_err(in_reference)?;
            documents.push((join(&base, name).map_err(in_reference)?, parsed));
        }
        tell_ids_apart(&mut documents)?;
        for (uri, document) in &documents {
            jsonschema::meta::validate(document).map_err(|error| {
                let (name, place) = (uri.trim_start_matches(BASE), error.instance_path());
                invalid(format!(
                    "the JSON Schema is not valid at `{name}#{place}`: {}",
                    error.masked()
                ))
            })?;
        }

        let (registry, mut uris) = registry(&documents, references, draft)?;
        uris.retain(|(_, position)| references[*position].1.has_tags_or_rules());
        let (graph, bundle) = Graph::new(&registry, &documents, &uris, limits)?;
        let test = Test::new(&json!({ "$ref": bundle.uris[0] }), &bundle, graph.height)?;
        let (shape, root) = outline(&graph);
        let title = text_member(&documents[0].1, "title");
        let branch_tests = graph.subschemas.iter().map(|_| OnceLock::new()).collect();
        let structure = Structure::new(&graph.subschemas);
        let schema =
            Self { documents, title, graph, test, structure, registry, bundle, branch_tests };
        Ok(Schema::new(shape, root, Detail::Json(Box::new(schema))))
    }

    /// Tells whether a value is valid under one subschema.
    pub fn branch_test(&self, subschema: usize) -> Result<Arc<Test>> {
        let compile = || {
            let uri = &self.bundle.uris[subschema];
            Test::new(&json!({ "$ref": uri }), &self.bundle, self.graph.height).map(Arc::new)
        };
        self.branch_tests[subschema].get_or_init(compile).clone()
    }

    /// Tells whether a string matches a `patternProperties` key, exactly as validation does.
    pub fn pattern_test(&self, pattern: &str) -> Result<Test> {
        Test::new(&json!({ "pattern": pattern }), &self.bundle, 0)
    }
}

/// Parses one document. Without a known `$schema` it is draft 7, as in Confluent's clients.
fn document(text: &str, limits: &Limits) -> Result<Json> {
    let mut document = json_document(text, limits)?;
    let is_known = Draft::Unknown.detect(&document) != Draft::Unknown;
    match &mut document {
        Json::Object(_) if is_known => {}
        Json::Object(members) => {
            // Iglu's meta-schema, for one, extends draft 4, whose bounds are spelt differently.
            let is_iglu = members
                .get("$schema")
                .and_then(Json::as_str)
                .is_some_and(|uri| uri.contains("self-desc"));
            let draft = if is_iglu { "draft-04" } else { "draft-07" };
            members
                .insert("$schema".into(), format!("http://json-schema.org/{draft}/schema#").into());
        }
        Json::Bool(_) => {}
        _ => return Err(invalid("a JSON Schema must be an object or a boolean")),
    }
    let id = declared_id(&document);
    repair(&mut document, &id);
    disown_meta_schema_id(&mut document);
    Ok(document)
}

/// The validator has the meta-schemas built in, and would take one of them for a document that has
/// its identifier.
fn disown_meta_schema_id(document: &mut Json) {
    let id = declared_id(document);
    let path = id.split_once("://json-schema.org/").map_or("", |(_, path)| path);
    if path == "schema" || path.starts_with("draft-") || path.starts_with("draft/") {
        add_query(document, &id, "contract");
    }
}

/// Files that are copied from one another often keep their `$id`. The validator would take the last
/// for all of them, and the tags of the others would be lost.
fn tell_ids_apart(documents: &mut [(String, Json)]) -> Result<()> {
    let mut owners: HashMap<_, _> = documents.iter().map(|(uri, _)| uri.clone()).zip(0..).collect();
    for position in 1..documents.len() {
        let id = declared_id(&documents[position].1);
        let owner = *owners.entry(join(&documents[position].0, &id)?).or_insert(position);
        if documents[owner].1 != documents[position].1 && !id.is_empty() && !id.starts_with('#') {
            add_query(&mut documents[position].1, &id, &format!("reference{position}"));
        }
    }
    Ok(())
}

fn declared_id(document: &Json) -> String {
    let declared = text_member(document, Draft::Draft7.detect(document).id_keyword());
    declared.unwrap_or_default().trim_end_matches('#').to_owned()
}

/// Gives a document and its references to itself a query, which changes the meaning of no other reference.
fn add_query(document: &mut Json, id: &str, query: &str) {
    fn rename(value: &mut Json, keywords: [&str; 2], id: &str, query: &str) {
        match value {
            Json::Array(items) => {
                items.iter_mut().for_each(|item| rename(item, keywords, id, query))
            }
            Json::Object(members) => {
                for (key, member) in members {
                    let rest = member.as_str().and_then(|uri| uri.strip_prefix(id));
                    match rest.filter(|it| it.is_empty() || it.starts_with('#')) {
                        Some(fragment) if keywords.contains(&key.as_str()) => {
                            *member = format!("{id}?{query}{fragment}").into();
                        }
                        _ => rename(member, keywords, id, query),
                    }
                }
            }
            _ => {}
        }
    }
    rename(document, [Draft::Draft7.detect(document).id_keyword(), "$ref"], id, query);
}

fn join(base: &str, reference: &str) -> Result<String> {
    let not_a_uri = |_| invalid(format!("`{reference}` is not a URI reference"));
    let base = if needs_another_base(base, reference) { BASE } else { base };
    let base = jsonschema::uri::from_str(base).map_err(not_a_uri)?;
    let reference = &escaped(reference.split('#').next().unwrap_or_default());
    Ok(jsonschema::uri::resolve_against(&base.borrow(), reference).map_err(not_a_uri)?.to_string())
}

/// Also gives every URI under which a reference is known.
fn registry(
    documents: &[(String, Json)],
    references: &[(String, Contract)],
    draft: Draft,
) -> Result<(Registry<'static>, Vec<ReferenceUri>)> {
    let mut uris: Vec<_> = documents[1..].iter().map(|(uri, _)| uri.clone()).zip(0..).collect();
    let mut resources = documents.to_vec();
    // A reference's own references are relative to it, not to the root.
    for ((_, reference), (uri, document)) in references.iter().zip(&documents[1..]) {
        let own_id = text_member(document, draft.detect(document).id_keyword());
        let base = join(uri, own_id.as_deref().unwrap_or_default())?;
        for inner in &reference.references {
            let target = references.iter().position(|(name, _)| *name == inner.name);
            let uri = join(&base, &inner.name)?;
            if let Some(target) =
                target.filter(|_| resources.iter().all(|(known, _)| *known != uri))
            {
                uris.push((uri.clone(), target));
                resources.push((uri, documents[target + 1].1.clone()));
            }
        }
    }
    (Registry::new().retriever(Offline).extend(resources))
        .and_then(|registry| registry.prepare())
        .map(|registry| (registry, uris))
        .map_err(unresolved)
}

pub(super) fn unresolved(cause: jsonschema::ReferencingError) -> crate::Error {
    invalid(match cause {
        jsonschema::ReferencingError::Unretrievable { uri, .. } => {
            let name = uri.trim_start_matches(BASE);
            format!("the `$ref` to `{name}` is not among the contract's references")
        }
        cause => format!("a `$ref` cannot be resolved: {}", cause.to_string().replace(BASE, "")),
    })
}

/// Another crate in the program may turn on `jsonschema`'s fetching; this keeps it off for us.
pub(super) struct Offline;

impl jsonschema::Retrieve for Offline {
    fn retrieve(
        &self,
        _: &jsonschema::Uri<String>,
    ) -> Result<Json, Box<dyn std::error::Error + Send + Sync>> {
        Err("references come from the registry only".into())
    }
}
