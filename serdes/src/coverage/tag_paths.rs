//! The tag paths of a contract and of its references, and what they stand for in its schema.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::OnceLock,
};

use super::pattern::{State, TagPatterns};
use crate::{
    Format,
    schema::{Detail, Loaded, json::Subschema},
    shape::{Field, Record},
};

/// One entry of `metadata.tags`.
pub(crate) struct TagPath {
    pub text: String,
    pub tags: Vec<String>,
    /// The position of the reference whose metadata has it. It holds only inside that one's types.
    pub reference: Option<usize>,
    /// Whether it matches a declared field. Finding that out takes a walk of the schema.
    pub is_matched: OnceLock<bool>,
}

/// The paths, numbered as their patterns are.
#[derive(Default)]
pub(crate) struct TagPaths {
    pub all: Vec<TagPath>,
    pub patterns: TagPatterns,
    /// Where the contract's own JSON paths stand at the top of a record.
    pub at_root: Vec<State>,
    literals: HashMap<String, Vec<usize>>,
    wildcards: Vec<usize>,
    /// Where a reference's JSON paths stand when a `$ref` enters it at a subschema.
    entries: HashMap<usize, Vec<State>>,
    reference_starts: HashMap<usize, Vec<State>>,
}

impl TagPaths {
    pub fn new(loaded: &Loaded) -> Self {
        let mut paths = Self::default();
        let references = loaded.references.iter().map(|it| (Some(it.position), &it.contract));
        for (reference, contract) in [(None, loaded.contract())].into_iter().chain(references) {
            let first = paths.all.len();
            for (text, tags) in contract.metadata.iter().flat_map(|metadata| &metadata.tags) {
                let number = paths.patterns.add(text);
                match text.contains(['*', '?']) {
                    true => paths.wildcards.push(number),
                    false => paths.literals.entry(text.clone()).or_default().push(number),
                }
                let tags = tags.iter().cloned().collect();
                paths.all.push(TagPath {
                    text: text.clone(),
                    tags,
                    reference,
                    is_matched: OnceLock::new(),
                });
            }
            if contract.format == Format::Json {
                let states = paths.patterns.at_root(first..paths.all.len());
                match reference {
                    None => paths.at_root = states,
                    Some(reference) => drop(paths.reference_starts.insert(reference, states)),
                }
            }
        }
        if let Detail::Json(schema) = &loaded.schema.detail {
            let subschemas = &schema.graph.subschemas;
            for &(root, reference) in &schema.graph.reference_roots {
                let start = paths.reference_starts.get(&reference).map_or(&[][..], Vec::as_slice);
                let reached: BTreeSet<_> =
                    reached(subschemas, &paths.patterns, root, start, false).collect();
                let is_own = |at: usize| subschemas[at].declared_in == Some(reference);
                // A definition that untagged properties share too is not what a path is about.
                let ends: HashSet<_> = reached
                    .iter()
                    .filter(|it| paths.patterns.is_end(it.1))
                    .filter_map(|it| it.0)
                    .collect();
                let untagged = (0..subschemas.len()).filter(|at| is_own(*at) && !ends.contains(at));
                let shared: HashSet<_> =
                    untagged.flat_map(|at| &subschemas[at].references).collect();
                for (at, state) in reached {
                    let counts = |at: &usize| {
                        is_own(*at) && !(paths.patterns.is_end(state) && shared.contains(at))
                    };
                    if let Some(at) = at.filter(counts) {
                        paths.entries.entry(at).or_default().push(state);
                    }
                }
            }
        }
        paths
    }

    /// The paths that match an Avro or Protobuf full name.
    pub fn matching(&self, full_name: &str) -> impl Iterator<Item = usize> {
        let wildcards =
            self.wildcards.iter().filter(move |&&it| self.patterns.matches(it, full_name));
        self.literals.get(full_name).into_iter().flatten().chain(wildcards).copied()
    }

    /// Where the JSON paths of `reference` stand for a value that enters it at `subschema`.
    pub fn on_entering(&self, reference: usize, subschema: usize) -> &[State] {
        let entry = self.entries.get(&subschema).or(self.reference_starts.get(&reference));
        entry.map_or(&[], Vec::as_slice)
    }
}

/// The names by which a tag path can mean an Avro or Protobuf field. The first is Confluent's.
pub(crate) fn full_names(record: &Record, field: &Field) -> impl Iterator<Item = String> {
    let extension = field.protobuf.as_ref().and_then(|it| it.extension_name.clone());
    [format!("{}.{}", record.name.full, field.name)].into_iter().chain(extension)
}

/// Every pair of a subschema and a pattern's state that some value under `root` can have. With
/// `undeclared`, members that the schema allows without naming them count too; `None` stands for a
/// value that no subschema describes.
pub(super) fn reached(
    subschemas: &[Subschema],
    patterns: &TagPatterns,
    root: usize,
    start: &[State],
    undeclared: bool,
) -> impl Iterator<Item = (Option<usize>, State)> + use<> {
    let mut queue: Vec<_> = start.iter().map(|&state| (Some(root), state)).collect();
    let mut seen: HashSet<_, foldhash::fast::RandomState> = queue.iter().copied().collect();
    let (anything, mut states) = (Subschema::default(), Vec::new());
    while let Some((at, state)) = queue.pop() {
        let schema = at.map_or(&anything, |at| &subschemas[at]);
        let mut add = |child: Option<usize>, step: &dyn Fn(&mut Vec<State>)| {
            states.push(state);
            step(&mut states);
            let is_possible = child.is_none_or(|child| !subschemas[child].is_false);
            let pairs = states.drain(..).map(|state| (child, state));
            queue.extend(pairs.filter(|pair| is_possible && seen.insert(*pair)));
        };
        schema.in_place().for_each(|inner| add(Some(inner), &|_| {}));
        for (name, child) in &schema.properties {
            add(Some(*child), &|states| patterns.enter_member(states, 0, name));
        }
        // A subschema that leans on others leaves it to them to say what else is allowed.
        let is_open_to = |wanted: &str| {
            undeclared
                && schema.in_place().next().is_none()
                && (schema.types.is_empty() || schema.types.iter().any(|it| it == wanted))
        };
        let name = patterns.next_name(state).unwrap_or_default();
        let is_closed = schema.additional_properties.or(schema.unevaluated_properties).is_some();
        let rest = (is_open_to("object") && !is_closed).then_some(None);
        if schema.properties.iter().all(|(declared, _)| *declared != name) {
            for child in schema.undeclared().map(Some).chain(rest) {
                add(child, &|states| patterns.enter_member(states, 0, &name));
            }
        }
        let index = patterns.next_index(state).unwrap_or(0);
        let rest = (is_open_to("array") && schema.items.is_none()).then_some(None);
        for child in schema.elements().map(Some).chain(rest) {
            add(child, &|states| patterns.enter_item(states, 0, index));
        }
    }
    seen.into_iter()
}
