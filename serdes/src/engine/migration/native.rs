//! Finds the migrations that only pair fields anew, which a decoder can do as it reads.
//!
//! Whatever might end differently by way of the JSON form is left to that way.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use super::{leg::Route, numbers::fit_protobuf, renumber::Renumbering};
use crate::{
    Format,
    engine::steps::{Act, Stages, Work},
    formats::avro::{Dialect, Origin, bind},
    record::Tape,
    rules::Source,
    schema::RecordType,
    shape::{Field, Kind, NodeId},
};

pub(super) fn route(
    hops: &[Arc<Stages>],
    writer: &RecordType,
    reader: &RecordType,
) -> Option<Route> {
    let format =
        Some(writer.format()).filter(|it| *it == reader.format() && *it != Format::Json)?;
    let (written, wanted) =
        (writer.shape().record(writer.node)?, reader.shape().record(reader.node)?);
    let mut members = members_after(hops, &written.fields)?;
    let (mut twins, mut used) = (Twins { writer, reader, assumed: HashSet::new() }, HashSet::new());
    let mut origins = Vec::new();
    for (position, field) in wanted.fields.iter().enumerate() {
        let origin = members.remove(json_name(field)).unwrap_or(Origin::Default);
        let is_sound = match &origin {
            Origin::Field(source) => {
                used.insert(*source)
                    && twins.fields((writer.node, *source), (reader.node, position), 0)
            }
            Origin::Constant(value) => {
                let (mut tape, shape) = (Tape::default(), reader.shape());
                let cell = tape.add_value(value, 0).ok()?;
                match format {
                    Format::Avro => {
                        bind(&mut tape, shape, cell, field.node, Dialect::RULE_JSON_FORM, 0).is_ok()
                    }
                    _ => fit_protobuf(&mut tape, shape, cell, field.node).is_ok(),
                }
            }
            Origin::Default => !field.required,
        };
        origins.push(is_sound.then_some(origin)?);
    }
    match format {
        _ if !members.is_empty() => None,
        Format::Avro => Some(Route::Paired(origins)),
        _ => Renumbering::new(writer, reader, &origins).map(Route::Renumbered),
    }
}

/// Where each member of the JSON form comes from once all the rules have run.
fn members_after(hops: &[Arc<Stages>], written: &[Field]) -> Option<BTreeMap<String, Origin>> {
    let mut members: BTreeMap<_, _> = (written.iter().enumerate())
        .map(|(position, field)| (json_name(field).to_owned(), Origin::Field(position)))
        .collect();
    let may_be_missing = |origin: &Origin| matches!(origin, Origin::Field(at) if written[*at].protobuf.as_ref().is_some_and(|it| it.has_presence));
    for step in hops.iter().flat_map(|it| it.steps()) {
        let (Work::Message(rule), Act::Continue) = (&step.work, &step.on_success) else {
            return None;
        };
        let (reshape, input) = (rule.as_reshape()?, members.clone());
        members.retain(|name, _| reshape.keep_others && !reshape.dropped.contains(name));
        for (name, source) in &reshape.assigned {
            let origin = match source {
                Source::Constant(value) => Origin::Constant(value.clone()),
                Source::Member(from) => input.get(from)?.clone(),
            };
            if may_be_missing(&origin) && members.contains_key(name) {
                return None;
            }
            members.insert(name.clone(), origin);
        }
    }
    Some(members)
}

pub(super) fn json_name(field: &Field) -> &str {
    field.protobuf.as_ref().map_or(&field.name, |protobuf| &protobuf.json_name)
}

/// Tells whether a writer's type and a reader's have the same values, in JSON and on the wire.
struct Twins<'a> {
    writer: &'a RecordType,
    reader: &'a RecordType,
    assumed: HashSet<(NodeId, NodeId)>,
}

impl Twins<'_> {
    fn fields(&mut self, written: (NodeId, usize), wanted: (NodeId, usize), depth: usize) -> bool {
        let node = |side: &RecordType, (record, position): (NodeId, usize)| {
            side.shape().record(record).map_or(NodeId::UNTYPED, |it| it.fields[position].node)
        };
        let (from, to) = (node(self.writer, written), node(self.reader, wanted));
        let (Some(writer), Some(reader)) =
            (self.writer.loaded.protobuf(), self.reader.loaded.protobuf())
        else {
            return self.types(from, to, depth);
        };
        let (Ok(writer), Ok(reader)) = (writer.layout(written.0), reader.layout(wanted.0)) else {
            return false;
        };
        let (from, to) = (&writer.fields[written.1], &reader.fields[wanted.1]);
        (from.encoding, from.repeated, from.is_map, from.has_presence)
            == (to.encoding, to.repeated, to.is_map, to.has_presence)
            && (depth == 0 || from.number == to.number && from.rivals == to.rivals)
            && self.types(from.item, to.item, depth)
    }

    fn types(&mut self, written: NodeId, wanted: NodeId, depth: usize) -> bool {
        const DEEPEST: usize = 256;
        if !self.assumed.insert((written, wanted)) {
            return true;
        }
        let (from, to) = (&self.writer.shape()[written], &self.reader.shape()[wanted]);
        let depth = depth + 1;
        if depth > DEEPEST || from.logical != to.logical || from.kind.label() != to.kind.label() {
            return false;
        }
        match (&from.kind, &to.kind) {
            (Kind::Fixed { size, .. }, Kind::Fixed { size: same, .. }) => size == same,
            (Kind::Enum(from), Kind::Enum(to)) => to.symbols.starts_with(&from.symbols),
            (Kind::Array(from), Kind::Array(to))
            | (Kind::Map { value: from, .. }, Kind::Map { value: to, .. }) => {
                self.types(*from, *to, depth)
            }
            (Kind::Union(from), Kind::Union(to)) => {
                from.len() == to.len()
                    && from.iter().zip(to).all(|(a, b)| self.types(*a, *b, depth))
            }
            (Kind::Record(from), Kind::Record(to)) => {
                from.fields.iter().map(json_name).eq(to.fields.iter().map(json_name))
                    && (0..from.fields.len())
                        .all(|at| self.fields((written, at), (wanted, at), depth))
            }
            (from, to) => std::mem::discriminant(from) == std::mem::discriminant(to),
        }
    }
}
