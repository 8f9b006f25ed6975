//! Walks a Rust type and a schema side by side, and finds the places where they differ.

use std::{any::TypeId, collections::HashSet};

use super::kinds::misfit;
use crate::{
    Direction, Error, Format,
    error::mismatch,
    record::{
        time_unit,
        type_probe::{DeserializeFn, Request, Step, ask},
    },
    schema::RecordType,
    shape::{Kind, NodeId, Record, Shape},
    support::{did_you_mean, is_near_miss},
};

/// With a `direction`, it also finds what would otherwise show only with a record: a field of
/// another kind, and one that a write needs.
pub(super) fn compare(
    record: &RecordType,
    run: DeserializeFn<'_>,
    direction: Option<Direction>,
) -> Vec<Error> {
    let (shape, path, seen) = (record.shape(), Vec::new(), HashSet::new());
    Explorer { record, shape, run, direction, path, seen }.value(&[record.node])
}

/// The types that a value of any of `places` can have, other than null and unions.
pub(super) fn alternatives(shape: &Shape, places: &[NodeId]) -> Vec<NodeId> {
    let (mut found, mut pending, mut seen) = (Vec::new(), places.to_vec(), HashSet::new());
    while let Some(node) = pending.pop() {
        match &shape[node].kind {
            _ if !seen.insert(node) => {}
            Kind::Null => {}
            Kind::Union(branches) => pending.extend(branches.iter().rev()),
            _ => found.push(node),
        }
    }
    found
}

/// The JSON mapping gives Protobuf's well-known types other members than their fields.
pub(super) fn plain_record(shape: &Shape, node: NodeId) -> Option<&Record> {
    let is_well_known = |record: &&Record| {
        shape.format == Format::Protobuf && record.name.full.starts_with("google.protobuf.")
    };
    shape.record(node).filter(|record| !is_well_known(record))
}

struct Explorer<'a> {
    record: &'a RecordType,
    shape: &'a Shape,
    run: DeserializeFn<'a>,
    direction: Option<Direction>,
    path: Vec<Step<'a>>,
    /// Each visitor with the types that it has been compared with, since both sides may recurse.
    seen: HashSet<(TypeId, Vec<NodeId>)>,
}

impl<'a> Explorer<'a> {
    fn value(&mut self, places: &[NodeId]) -> Vec<Error> {
        const DEEPEST: usize = 48;
        let (shape, nodes) = (self.shape, alternatives(self.shape, places));
        if nodes.is_empty() || self.path.len() > DEEPEST {
            return Vec::new();
        }
        let request = ask(self.run, &self.path);
        if let Request::Struct(visitor, _)
        | Request::Enum(visitor, _)
        | Request::Map(visitor)
        | Request::List(visitor) = request
            && !self.seen.insert((visitor, nodes.clone()))
        {
            return Vec::new();
        }
        if let Some(own) = self.direction.and_then(|_| misfit(request, shape, &nodes)) {
            return vec![mismatch(format!(
                "the Rust type has {own}, and the contract `{}`",
                shape[nodes[0]].kind.label()
            ))];
        }
        let records: Vec<_> = nodes.iter().filter_map(|&node| plain_record(shape, node)).collect();
        let inner = |pick: fn(&Kind) -> Option<NodeId>| -> Vec<_> {
            nodes.iter().filter_map(|&node| pick(&shape[node].kind)).collect()
        };
        match request {
            Request::Struct(_, names) => {
                let is_open =
                    |&node: &NodeId| matches!(shape[node].kind, Kind::Any | Kind::Map { .. });
                let mut found = Vec::new();
                if !records.is_empty() && !nodes.iter().any(is_open) {
                    found = self.undeclared(names, &records);
                }
                if let (Some(Direction::Write), [record]) = (self.direction, &records[..]) {
                    let missing = record
                        .fields
                        .iter()
                        .filter(|it| it.required && !names.contains(&&*it.name));
                    found.extend(missing.map(|it| {
                        mismatch("the contract requires the field, and the Rust type lacks it")
                            .in_field(&it.name)
                    }));
                }
                found.extend(self.fields(names.iter().copied(), &records));
                found
            }
            Request::Map(_) => {
                // A struct with a flattened field asks for a map too.
                let mut found =
                    self.fields(records.iter().flat_map(|&record| record.names()), &records);
                let values = inner(|kind| match kind {
                    Kind::Map { value, .. } => Some(*value),
                    kind => {
                        if let Kind::Record(record) = kind {
                            record.others
                        } else {
                            None
                        }
                    }
                });
                found
                    .extend(self.enter(Step::Member("0"), &values).map(|error| error.in_entry("")));
                found
            }
            Request::List(_) => {
                let items =
                    inner(|kind| if let Kind::Array(item) = kind { Some(*item) } else { None });
                self.enter(Step::Item, &items).map(|error| error.in_item(0)).collect()
            }
            Request::Enum(_, variants) => self.variants(variants, &nodes),
            Request::Integer(visitor) => nodes
                .iter()
                .filter_map(|&node| time_unit::check_read(visitor, &shape[node]).err())
                .collect(),
            Request::Any(_) | Request::Field(_) | Request::Other => Vec::new(),
        }
    }

    fn enter(&mut self, step: Step<'a>, places: &[NodeId]) -> std::vec::IntoIter<Error> {
        self.path.push(step);
        let found = self.value(places);
        self.path.pop();
        found.into_iter()
    }

    fn fields(&mut self, names: impl Iterator<Item = &'a str>, records: &[&Record]) -> Vec<Error> {
        let mut found = Vec::new();
        for name in names {
            let places: Vec<_> =
                records.iter().filter_map(|it| Some(it.field(name)?.node)).collect();
            found.extend(self.enter(Step::Member(name), &places).map(|error| error.in_field(name)));
        }
        found
    }

    /// Pairs variants with types as a read does: by name, else by position.
    fn variants(&mut self, variants: &'static [&'static str], nodes: &[NodeId]) -> Vec<Error> {
        let shape = self.shape;
        let names_any = |variant: &str| nodes.iter().any(|&it| shape[it].kind.answers_to(variant));
        let mut found = Vec::new();
        for (position, &node) in nodes.iter().enumerate() {
            let is_named = shape.format == Format::Avro || self.path.is_empty();
            let named = variants.iter().find(|it| is_named && shape[node].kind.answers_to(it));
            let is_in_union = shape.format == Format::Avro && nodes.len() > 1;
            let placed = variants.get(position).filter(|it| is_in_union && !names_any(it));
            let record = shape.record(node).filter(|_| shape.format != Format::Avro);
            // Outside Avro, a variant may also be an object's only member.
            let members = variants.iter().filter_map(|&it| Some((it, record?.field(it)?.node)));
            let mut pairs: Vec<_> = members.collect();
            if pairs.is_empty() {
                pairs.extend(named.or(placed).map(|&variant| (variant, node)));
            }
            found.extend(
                pairs.into_iter().flat_map(|(name, node)| self.enter(Step::Variant(name), &[node])),
            );
        }
        found
    }

    /// Refuses a field of the struct that no record of this contract can give a value to.
    fn undeclared(&mut self, names: &'static [&'static str], records: &[&Record]) -> Vec<Error> {
        let is_declared = |name: &str| records.iter().any(|it| it.position(name).is_some());
        if names.iter().all(|name| is_declared(name)) {
            return Vec::new();
        }
        let identities: Vec<_> = names.iter().map(|name| self.identify(name)).collect();
        let declared = records.iter().flat_map(|record| &record.fields);
        let left_out: Vec<_> = declared.filter(|it| !names.contains(&it.name.as_str())).collect();
        let others = self.record.loaded.schema.rust_types.other_versions();
        let is_open = others.are_hidden || records.iter().any(|it| it.others.is_some());
        let mut found = Vec::new();
        for (name, identity) in names.iter().zip(&identities) {
            let same_field = names.iter().zip(&identities).filter(|(_, it)| *it == identity);
            let spellings: Vec<_> = same_field.map(|(name, _)| *name).collect();
            if spellings.iter().any(|it| is_declared(it)) {
                continue;
            }
            let renamed = left_out.iter().find(|it| it.aliases.iter().any(|alias| alias == name));
            let is_elsewhere =
                spellings.iter().any(|name| records.iter().any(|it| others.have(it, name)));
            let is_slip = left_out.iter().any(|it| is_near_miss(name, &it.name));
            let hint = match renamed {
                Some(field) => format!("; it is now called `{}`", field.name),
                None if is_elsewhere || is_open && !is_slip => continue,
                None => did_you_mean(name, left_out.iter().map(|it| it.name.as_str())),
            };
            let message =
                format!("the Rust type has the field `{name}`, and the contract does not{hint}");
            found.push(mismatch(message).in_field(name));
        }
        found
    }

    fn identify(&mut self, name: &'a str) -> Request {
        self.path.push(Step::Identify(name));
        let identity = ask(self.run, &self.path);
        self.path.pop();
        identity
    }
}
