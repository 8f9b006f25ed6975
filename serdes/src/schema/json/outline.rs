//! The [`Shape`] of a JSON Schema: which properties and types it declares where.
//!
//! Expression checks and authoring tools read it. Validation and tags at run time do not, so it may
//! merge what the schema keeps apart: an object has the properties of all its branches.

use std::collections::{HashMap, HashSet};

use super::{Graph, Subschema};
use crate::{
    Format,
    shape::{Field, Kind, Name, Node, NodeId, Record, Shape},
};

/// Merging can multiply types; past this much work the rest is outlined as "anything".
const MOST_WORK: usize = 2_000_000;

pub(super) fn outline(graph: &Graph) -> (Shape, NodeId) {
    let shape = Shape::new(Format::Json);
    let mut outliner = Outliner { graph, shape, known: HashMap::new(), queue: Vec::new(), work: 0 };
    let root = outliner.node_for(vec![0]);
    while let Some((id, sources)) = outliner.queue.pop().filter(|_| outliner.work < MOST_WORK) {
        *outliner.shape.node_mut(id) = outliner.describe(&sources);
    }
    outliner.shape.stray_tags.clone_from(&graph.stray_tags);
    (outliner.shape, root)
}

struct Outliner<'a> {
    graph: &'a Graph,
    shape: Shape,
    known: HashMap<Vec<usize>, NodeId>,
    queue: Vec<(NodeId, Vec<usize>)>,
    work: usize,
}

impl<'a> Outliner<'a> {
    /// The type of a value that any of `sources` may describe.
    fn node_for(&mut self, mut sources: Vec<usize>) -> NodeId {
        sources.sort_unstable();
        sources.dedup();
        *self.known.entry(sources).or_insert_with_key(|sources| {
            let id = self.shape.add(Kind::Any);
            self.queue.push((id, sources.clone()));
            id
        })
    }

    /// `sources` and all that `follow` leads to from them.
    fn closure(
        &mut self,
        sources: &[usize],
        follow: fn(&Subschema) -> Vec<usize>,
    ) -> Vec<&'a Subschema> {
        let mut all = sources.to_vec();
        let mut seen: HashSet<_> = sources.iter().copied().collect();
        let mut next = 0;
        while let Some(&at) = all.get(next) {
            all.extend(
                follow(&self.graph.subschemas[at]).into_iter().filter(|&it| seen.insert(it)),
            );
            next += 1;
        }
        self.work += all.len();
        all.into_iter().map(|at| &self.graph.subschemas[at]).collect()
    }

    fn describe(&mut self, sources: &[usize]) -> Node {
        let possible = self.closure(sources, |schema| schema.in_place().collect());
        let mut types: Vec<&str> = Vec::new();
        for schema in &possible {
            let implied = [
                (!schema.properties.is_empty() || schema.undeclared().next().is_some(), "object"),
                (schema.elements().next().is_some(), "array"),
            ];
            let implied = implied.into_iter().filter(|(is, _)| *is && schema.types.is_empty());
            for name in schema.types.iter().map(String::as_str).chain(implied.map(|(_, it)| it)) {
                if !types.contains(&name) {
                    types.push(name);
                }
            }
        }
        let mut kinds: Vec<_> =
            types.iter().map(|name| self.kind(name, sources, &possible)).collect();
        let kind = match kinds.len() {
            0 | 1 => kinds.pop().unwrap_or(Kind::Any),
            _ => Kind::Union(kinds.into_iter().map(|kind| self.shape.add(kind)).collect()),
        };
        // The sources' own rules are those of the property that they describe.
        let inner = &possible[sources.len()..];
        Node {
            checks: inner.iter().flat_map(|schema| schema.checks.clone()).collect(),
            doc: possible.iter().find_map(|schema| schema.description.clone()),
            ..Node::new(kind)
        }
    }

    fn kind(&mut self, name: &str, sources: &[usize], possible: &[&'a Subschema]) -> Kind {
        match name {
            "null" => Kind::Null,
            "boolean" => Kind::Bool,
            "integer" => Kind::Long,
            "number" => Kind::Double,
            "string" => Kind::String,
            "array" => {
                Kind::Array(self.node_for(possible.iter().flat_map(|it| it.elements()).collect()))
            }
            _ => Kind::Record(self.object(sources, possible)),
        }
    }

    fn object(&mut self, sources: &[usize], possible: &[&'a Subschema]) -> Record {
        let certain = match sources {
            [_] => {
                self.closure(sources, |schema| [&schema.references[..], &schema.all_of].concat())
            }
            _ => Vec::new(),
        };
        let required: HashSet<_> = certain.iter().flat_map(|schema| &schema.required).collect();
        let mut declared: Vec<(&String, Vec<usize>)> = Vec::new();
        let mut positions = HashMap::new();
        for (name, property) in possible.iter().flat_map(|schema| &schema.properties) {
            let position = *positions.entry(name).or_insert(declared.len());
            if position == declared.len() {
                declared.push((name, Vec::new()));
            }
            declared[position].1.push(*property);
            self.work += 1;
        }
        let fields = declared.into_iter().map(|(name, sources)| {
            let own: Vec<_> = sources.iter().map(|&at| &self.graph.subschemas[at]).collect();
            Field {
                required: required.contains(name),
                default: own.iter().find_map(|schema| schema.default.clone()),

                checks: own.iter().flat_map(|schema| schema.checks.clone()).collect(),
                doc: own.iter().find_map(|schema| schema.description.clone()),
                ..Field::new(name, self.node_for(sources))
            }
        });
        let title = possible.iter().find_map(|schema| schema.title.as_deref());
        let mut record = Record::new(Name::from(title.unwrap_or_default()), fields.collect());

        let is_false = |at: usize| self.graph.subschemas[at].is_false;
        let closed = certain.iter().any(|schema| {
            schema.additional_properties.or(schema.unevaluated_properties).is_some_and(is_false)
        });
        let others = possible.iter().flat_map(|schema| schema.undeclared());
        let others: Vec<_> = others.filter(|&at| !is_false(at)).collect();
        record.others = (!closed || !others.is_empty()).then(|| self.node_for(others));
        record
    }
}
