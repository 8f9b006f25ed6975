//! A JSON Schema taken apart into terms that each say one thing.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap, HashSet},
    ops::Index,
};

use jsonschema::Draft;
use kafka_contracts_serdes::internal::schema::Schema;
use regex::Regex;
use serde_json::Value as Json;

pub(super) type TermId = usize;
pub(super) const ANYTHING: TermId = 0;
const NOTHING: TermId = 1;

/// The terms of the reader and of the writer. They link by position.
pub(super) struct Terms<'a>(Vec<Term<'a>>);

pub(super) enum Term<'a> {
    Anything,
    Nothing,
    /// `enum` or `const`, as a set and as written.
    Values(HashSet<&'a Json>, &'a [Json]),
    Typed(Box<Typed<'a>>),
    AllOf(Vec<TermId>),
    AnyOf(Vec<TermId>),
    OneOf(Vec<TermId>),
    Not(TermId),
    /// `if`, `then` and `else`.
    Conditional([TermId; 3]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

/// One type with the keywords that narrow it.
pub(super) struct Typed<'a> {
    pub of: Type,
    pub keywords: &'a Json,
    pub properties: BTreeMap<&'a str, TermId>,
    pub patterns: BTreeMap<&'a str, (OnceCell<Option<Regex>>, TermId)>,
    pub dependent_schemas: BTreeMap<&'a str, TermId>,
    pub prefix_items: Vec<TermId>,
    subschemas: Vec<(&'static str, TermId)>,
}

/// Each type with its name and the keywords that imply it where `type` is left out.
#[rustfmt::skip]
const TYPES: &[(Type, &str, &[&str])] = &[
    (Type::Null, "null", &[]),
    (Type::Boolean, "boolean", &[]),
    (Type::Integer, "integer", &[]),
    (Type::Number, "number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    (Type::String, "string", &["minLength", "maxLength", "pattern"]),
    (Type::Array, "array", &[
        "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "minItems",
        "maxItems", "uniqueItems",
    ]),
    (Type::Object, "object", &[
        "properties", "patternProperties", "additionalProperties", "unevaluatedProperties",
        "propertyNames", "required", "dependencies", "dependentRequired", "dependentSchemas",
        "minProperties", "maxProperties",
    ]),
];

type Link<'l, 'a> = &'l mut dyn FnMut(&'a Json) -> TermId;

impl<'a> Terms<'a> {
    pub fn new() -> Self {
        Self(vec![Term::Anything, Term::Nothing])
    }

    /// Adds what can be reached from the root of `schema`, and returns the root.
    pub fn add_schema(&mut self, schema: &'a Schema) -> Option<TermId> {
        let base = jsonschema::uri::from_str(&schema.json_documents().first()?.0).ok()?;
        let root = schema.json_registry()?.resolver(base).lookup("").ok()?.into_inner();
        let root_id = self.add(Term::Anything);
        let mut known = HashMap::from([(std::ptr::from_ref(root.0), root_id)]);
        let mut pending = vec![(root_id, root)];
        while let Some((id, (json, resolver, draft))) = pending.pop() {
            let mut targets = Vec::new();
            for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
                let found = match (keyword, json[keyword].as_str()) {
                    (_, None) => continue,
                    ("$ref", Some(uri)) => resolver.lookup(uri),
                    ("$dynamicRef", Some(uri)) => resolver.lookup_dynamic_ref(uri),
                    _ => resolver.lookup_recursive_ref(),
                };
                targets.push(found.ok()?.into_inner());
            }

            // Terms are numbered as they are met, and filled in when their turn comes.
            let mut next_id = self.0.len();
            let mut enqueue = |found: (&'a Json, _, _)| {
                *known.entry(std::ptr::from_ref(found.0)).or_insert_with(|| {
                    pending.push((next_id, found));
                    next_id += 1;
                    next_id - 1
                })
            };
            let mut parts: Vec<_> = targets.into_iter().map(&mut enqueue).collect();
            let hides_siblings = json["$ref"].is_string()
                && matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7);
            let mut link = |child: &'a Json| {
                let draft = draft.detect(child);
                let inner = resolver.in_subresource(draft.create_resource_ref(child));
                enqueue((child, inner.unwrap_or_else(|_| resolver.clone()), draft))
            };
            let (mut own, mut types) = match hides_siblings {
                true => (Vec::new(), Vec::new()),
                false => (untyped_terms(json, &mut link), typed_terms(json, &mut link)),
            };
            self.0.resize_with(next_id, || Term::Anything);

            if json["type"].is_array() {
                types = vec![Term::AnyOf(types.into_iter().map(|term| self.add(term)).collect())];
            }
            types.append(&mut own);
            parts.extend(types.into_iter().map(|term| self.add(term)));
            self.0[id] = Term::AllOf(parts);
        }
        self.shorten_chains(root_id);
        Some(root_id)
    }

    /// The term at the end of the `$ref`s that begin at `id`.
    pub fn resolve(&self, id: TermId) -> TermId {
        self.0[id].stands_for().unwrap_or(id)
    }

    fn add(&mut self, term: Term<'a>) -> TermId {
        self.0.push(term);
        self.0.len() - 1
    }

    /// Makes each combination of one term point straight at the term that it stands for.
    fn shorten_chains(&mut self, first: TermId) {
        for start in first..self.0.len() {
            let mut chain = Vec::new();
            let mut end = start;
            while let Some(inner) = self.0[end].stands_for() {
                // A cycle of `$ref`s ends here, as one that says nothing.
                self.0[end] = Term::AllOf(Vec::new());
                chain.push(end);
                if inner == ANYTHING {
                    end = ANYTHING;
                    break;
                }
                end = inner;
            }
            chain.into_iter().for_each(|link| self.0[link] = Term::AllOf(vec![end]));
        }
    }
}

impl<'a> Index<TermId> for Terms<'a> {
    type Output = Term<'a>;

    fn index(&self, id: TermId) -> &Term<'a> {
        &self.0[self.resolve(id)]
    }
}

impl Term<'_> {
    pub fn branches(&self) -> &[TermId] {
        if let Self::AnyOf(branches) | Self::OneOf(branches) = self { branches } else { &[] }
    }

    pub fn parts(&self) -> &[TermId] {
        if let Self::AllOf(parts) = self { parts } else { &[] }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Anything => "anything".to_owned(),
            Self::Nothing => "nothing".to_owned(),
            Self::Values(_, [value]) if !value.is_object() && !value.is_array() => {
                value.to_string()
            }
            Self::Values(..) => "an `enum`".to_owned(),
            Self::Typed(typed) => {
                TYPES.iter().filter(|it| it.0 == typed.of).map(|it| format!("`{}`", it.1)).collect()
            }
            Self::AllOf(_) => "a combination".to_owned(),
            Self::AnyOf(_) | Self::OneOf(_) => "a choice".to_owned(),
            Self::Not(_) => "a `not`".to_owned(),
            Self::Conditional(_) => "an `if`".to_owned(),
        }
    }

    fn stands_for(&self) -> Option<TermId> {
        match (self, self.parts(), self.branches()) {
            (_, [only], _) | (_, _, [only]) => Some(*only),
            (Self::AllOf(_), [], _) => Some(ANYTHING),
            _ => None,
        }
    }
}

impl Type {
    pub fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Number, Self::Integer)
    }
}

impl Typed<'_> {
    pub fn subschema(&self, keyword: &str) -> Option<TermId> {
        self.subschemas.iter().find(|(name, _)| *name == keyword).map(|(_, term)| *term)
    }
}

fn untyped_terms<'a>(json: &'a Json, link: Link<'_, 'a>) -> Vec<Term<'a>> {
    let values = |values: &'a [Json]| Term::Values(values.iter().collect(), values);
    let mut terms = Vec::new();
    terms.extend((*json == false).then(|| Term::AllOf(vec![NOTHING])));
    terms.extend(json["enum"].as_array().map(|all| values(all)));
    terms.extend(json.get("const").map(std::slice::from_ref).map(values));
    let mut list = |keyword: &str| Some(json[keyword].as_array()?.iter().map(&mut *link).collect());
    terms.extend(list("allOf").map(Term::AllOf));
    terms.extend(list("anyOf").map(Term::AnyOf));
    terms.extend(list("oneOf").map(Term::OneOf));
    terms.extend(json.get("not").map(&mut *link).map(Term::Not));
    if json.get("if").is_some() {
        let parts = ["if", "then", "else"].map(|part| json.get(part).map_or(ANYTHING, &mut *link));
        terms.push(Term::Conditional(parts));
    }
    terms
}

fn typed_terms<'a>(json: &'a Json, link: Link<'_, 'a>) -> Vec<Term<'a>> {
    let applies = |name: &str, implied_by: &[&str]| match &json["type"] {
        Json::String(only) => only == name,
        Json::Array(names) => names.iter().any(|listed| listed == name),
        _ => implied_by.iter().any(|keyword| json.get(keyword).is_some()),
    };
    (TYPES.iter().filter(|(_, name, implied_by)| applies(name, implied_by)))
        .map(|&(of, _, keywords)| Term::Typed(Box::new(typed(of, keywords, json, link))))
        .collect()
}

fn typed<'a>(of: Type, keywords: &[&'static str], json: &'a Json, link: Link<'_, 'a>) -> Typed<'a> {
    let is_schema = |value: &Json| value.is_object() || value.is_boolean();
    let mut typed = Typed {
        of,
        keywords: json,
        properties: BTreeMap::new(),
        patterns: BTreeMap::new(),
        dependent_schemas: BTreeMap::new(),
        prefix_items: Vec::new(),
        subschemas: Vec::new(),
    };
    for &keyword in keywords {
        let value = &json[keyword];
        let members = (value.as_object().into_iter().flatten())
            .filter(|(_, child)| is_schema(child))
            .map(|(name, child)| (name.as_str(), link(child)));
        match (keyword, value) {
            ("properties", _) => typed.properties.extend(members),
            ("patternProperties", _) => {
                typed.patterns.extend(members.map(|(text, term)| (text, (OnceCell::new(), term))));
            }
            ("dependencies" | "dependentSchemas", _) => typed.dependent_schemas.extend(members),
            ("items" | "prefixItems", Json::Array(items)) => {
                typed.prefix_items = items.iter().map(&mut *link).collect();
            }
            ("dependentRequired" | "uniqueItems" | "exclusiveMinimum" | "exclusiveMaximum", _) => {}
            _ if is_schema(value) => typed.subschemas.push((keyword, link(value))),
            _ => {}
        }
    }
    typed
}
