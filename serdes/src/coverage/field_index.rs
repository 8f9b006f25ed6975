//! Which Avro and Protobuf fields can lead to a rule's tags.
//!
//! Working out a field's places is slow next to this, and each rule would do it for every field.

use super::{Coverage, CoveredRule, Place, Tags, place::Position as AnyPosition, typed::Position};
use crate::{TagReach, schema::protobuf::ANY, shape::NodeId, support::Parents};

pub(super) struct FieldIndex {
    /// The fields of each type. Only records have any.
    fields: Vec<Vec<Contents>>,
    parents: Parents,
}

/// What a field can hold, through any unions, lists and maps, but not inside records.
#[derive(Default)]
struct Contents {
    /// Only the tags that a rule names.
    tags: Vec<String>,
    records: Vec<usize>,
}

/// The fields in which one rule may have values. It may name too many, and never too few.
pub(crate) struct Candidates<'a> {
    coverage: &'a Coverage,
    rule: &'a CoveredRule,
    /// For each type, whether one of the rule's tags may be somewhere inside it.
    has_tag_inside: Vec<bool>,
}

impl Candidates<'_> {
    /// Their positions in the record at `place`.
    pub fn of(&self, place: &Place) -> Vec<usize> {
        let (Self { coverage, rule, has_tag_inside }, Some(node)) = (self, place.node()) else {
            return Vec::new();
        };
        let fields = coverage.field_index().fields.get(node.0 as usize).map_or(&[][..], |it| it);
        let takes_all =
            rule.rule.tags.is_empty() || rule.wants(&place.tags) || coverage.is_any(node);
        let leads_to_tag = |field: &Contents| {
            rule.wants(&field.tags) || field.records.iter().any(|&it| has_tag_inside[it])
        };
        (0..fields.len()).filter(|&at| takes_all || leads_to_tag(&fields[at])).collect()
    }
}

impl Coverage {
    pub(crate) fn candidates(&self, rule: usize) -> Candidates<'_> {
        let (rule, FieldIndex { fields, parents }) = (&self.rules[rule], self.field_index());
        let has_tag = |at: usize| {
            self.is_any(NodeId(at as u32)) || fields[at].iter().any(|it| rule.wants(&it.tags))
        };
        Candidates { coverage: self, rule, has_tag_inside: parents.reaching(has_tag) }
    }

    /// Whether the type is Protobuf's `Any`, which can hold every message and so every tag.
    fn is_any(&self, node: NodeId) -> bool {
        self.shape().record(node).is_some_and(|it| it.name.full == ANY)
    }

    fn field_index(&self) -> &FieldIndex {
        self.field_index.get_or_init(|| {
            let nodes = (0..self.shape().nodes.len() as u32).map(NodeId);
            let fields: Vec<_> = nodes.map(|node| self.contents_of_fields(node)).collect();
            let records =
                |at: usize| fields[at].iter().flat_map(|it| &it.records).copied().collect();
            FieldIndex { parents: Parents::new(fields.len(), records), fields }
        })
    }

    fn contents_of_fields(&self, node: NodeId) -> Vec<Contents> {
        let Some(record) = self.shape().record(node) else { return Vec::new() };
        // No place of this type has more tag paths than one that lies within every reference.
        let place = Place {
            position: AnyPosition::Typed(Position::of(node)),
            tags: Tags::new(),
            within: self.distinct_references.iter().copied().collect(),
            root: node,
            path: Vec::new(),
            portable_tags: Tags::new(),
        };
        let contents = |at| {
            let (mut found, mut queue) =
                (Contents::default(), self.field(&place, at, TagReach::Everywhere));
            while let Some(inner) = queue.pop() {
                queue.extend(self.contents(&inner, TagReach::Everywhere));
                found.records.extend(self.record(&inner).and(inner.node()).map(|it| it.0 as usize));
                found.tags.extend(inner.tags.intersection(&self.rule_tags).cloned());
            }
            found
        };
        (0..record.fields.len()).map(contents).collect()
    }
}
