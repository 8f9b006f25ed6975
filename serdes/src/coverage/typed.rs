//! The places of Avro and Protobuf, whose types say exactly what a value holds.

use super::{Coverage, Place, Tags, place::Position as AnyPosition, tag_paths::full_names};
use crate::{
    Format, TagReach,
    error::Segment,
    rules::FieldType,
    shape::{Field, Kind, NodeId, Record},
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    /// The value's type, which is never a union.
    pub node: NodeId,
    /// The type of the place, which may be a union.
    pub declared: NodeId,
    /// The record and the position of the field that holds it, through any lists and maps.
    pub field: Option<(NodeId, usize)>,
    /// Whether it is the value of a Protobuf map, which is a field of its own to a rule.
    pub is_entry_value: bool,
}

impl Position {
    pub fn of(node: NodeId) -> Self {
        Self { node, declared: node, field: None, is_entry_value: false }
    }
}

impl Coverage {
    pub(crate) fn typed_roots(&self, root: NodeId, reach: TagReach) -> Vec<Place> {
        let top = Place {
            position: AnyPosition::Typed(Position::of(root)),
            tags: Tags::new(),
            within: Vec::new(),
            root,
            path: Vec::new(),
            portable_tags: Tags::new(),
        };
        self.branches(top, reach)
    }

    /// The places of a record's field at `position`.
    pub(crate) fn field(&self, place: &Place, position: usize, reach: TagReach) -> Vec<Place> {
        let Some((id, record)) = place.node().zip(self.record(place)) else { return Vec::new() };
        let field = &record.fields[position];
        let own = Position { field: Some((id, position)), ..Position::of(field.node) };
        let mut inner = place.inner(AnyPosition::Typed(own), Segment::Field(field.name.clone()));
        // Java hands a record's tags to its plain children and no further, and in Protobuf to none.
        let is_plain = field_type(&self.shape()[field.node].kind).is_some();
        if reach == TagReach::Java && (!is_plain || self.shape().format == Format::Protobuf) {
            inner.tags.clear();
        }
        inner.tags.extend(field.tags.iter().cloned());
        for (name, index) in full_names(record, field).zip(0..) {
            self.add_path_tags(&mut inner, &name, index == 0, reach);
        }
        if field.protobuf.as_ref().is_none_or(|it| it.extension_name.is_none()) {
            inner.portable_tags.extend(field.tags.iter().cloned());
        }
        self.branches(inner, reach)
    }

    /// The places of a list's items or of a map's values.
    pub(crate) fn contents(&self, place: &Place, reach: TagReach) -> Vec<Place> {
        let (AnyPosition::Typed(outer), Some(kind)) = (&place.position, self.kind(place)) else {
            return Vec::new();
        };
        let (node, segment) = match *kind {
            Kind::Array(item) => (item, Segment::Item(0)),
            Kind::Map { value, .. } => (value, Segment::Key(String::new())),
            _ => return Vec::new(),
        };
        let is_entry_value =
            matches!(kind, Kind::Map { .. }) && self.shape().format == Format::Protobuf;
        let position = Position { node, declared: node, field: outer.field, is_entry_value };
        let mut inner = place.inner(AnyPosition::Typed(position.clone()), segment);
        if is_entry_value {
            if reach == TagReach::Java {
                inner.tags.clear();
            }
            self.add_path_tags(&mut inner, &self.names_of(&position).1, false, reach);
        } else {
            inner.portable_tags.clone_from(&place.portable_tags);
        }
        self.branches(inner, reach)
    }

    /// The name and the full name by which a field rule knows a value. A whole record has none.
    pub(crate) fn names_of(&self, position: &Position) -> (&str, String) {
        let Some((record, field)) = self.holder(position) else { return ("", String::new()) };
        match position.field.filter(|_| position.is_entry_value).and_then(|it| self.entry_type(it))
        {
            Some(entry) => ("value", format!("{}.value", entry.name.full)),
            None => (&field.name, format!("{}.{}", record.name.full, field.name)),
        }
    }

    /// The field that holds a value, with its record.
    pub(crate) fn holder(&self, position: &Position) -> Option<(&Record, &Field)> {
        let (record, at) = position.field?;
        self.shape().record(record).map(|record| (record, &record.fields[at]))
    }

    fn entry_type(&self, (record, position): (NodeId, usize)) -> Option<&Record> {
        let layout = self.loaded.protobuf()?.layout(record).ok()?;
        self.shape().record(layout.fields[position].item)
    }

    fn add_path_tags(&self, place: &mut Place, name: &str, is_portable: bool, reach: TagReach) {
        for path in self.paths.matching(name).map(|at| &self.paths.all[at]) {
            let is_inside = |it: usize| reach == TagReach::Everywhere && place.within.contains(&it);
            if path.reference.is_none_or(is_inside) {
                place.tags.extend(path.tags.iter().cloned());
            }
            if is_portable && path.reference.is_none() {
                place.portable_tags.extend(path.tags.iter().cloned());
            }
        }
    }

    /// One place for each branch of the type of `place`, with the tags of that type.
    fn branches(&self, mut place: Place, reach: TagReach) -> Vec<Place> {
        let (shape, Some(declared)) = (self.shape(), place.node()) else { return Vec::new() };
        let take_type = |place: &mut Place, node: NodeId| {
            if reach == TagReach::Everywhere {
                place.tags.extend(shape[node].tags.iter().cloned());
            }
            if let Some(reference) =
                shape[node].declared_in.filter(|it| self.distinct_references.contains(it))
            {
                place.enter_reference(reference);
            }
        };
        take_type(&mut place, declared);
        let Kind::Union(branches) = &shape[declared].kind else { return vec![place] };
        let branch = |&node: &NodeId| {
            let mut branch = place.clone();
            if let AnyPosition::Typed(position) = &mut branch.position {
                position.node = node;
            }
            take_type(&mut branch, node);
            branch
        };
        branches.iter().map(branch).collect()
    }
}

/// The type that a field rule is told of, if `kind` is that of a single value.
pub(crate) fn field_type(kind: &Kind) -> Option<FieldType> {
    Some(match kind {
        Kind::String => FieldType::String,
        Kind::Bytes => FieldType::Bytes,
        Kind::Int | Kind::UInt => FieldType::Int,
        Kind::Long | Kind::ULong => FieldType::Long,
        Kind::Float => FieldType::Float,
        Kind::Double => FieldType::Double,
        Kind::Bool => FieldType::Boolean,
        Kind::Enum(_) => FieldType::Enum,
        Kind::Fixed { .. } => FieldType::Fixed,
        _ => return None,
    })
}
