//! The walk of Avro and Protobuf: a program that goes straight to the rule's fields.

use std::collections::{BTreeSet, HashMap};

use super::{Leaf, LeafName, Patterns, Selector, Visitor};
use crate::{
    Direction, Format, Result, TagReach,
    formats::protobuf::ANY,
    record::{Slot, Tape},
    rules::{FieldSite, FieldType, Halt},
    schema::{Field, Kind, NodeId, RecordType, invalid},
    support::reaching,
};

/// Tags that nest in every combination can multiply the places.
const MOST_PLACES: usize = 500_000;

pub(crate) struct TypedWalk {
    /// The first is the whole record.
    places: Vec<Place>,
    /// A value that the record lacked was never encrypted.
    skips_missing: bool,
}

enum Place {
    Nothing,
    Leaf(Box<Site>),
    /// Field positions with their places, and whether unknown Protobuf fields are covered.
    Record(Vec<(usize, usize)>, bool),
    Items(usize),
    Values(usize),
    Union(Vec<(NodeId, usize)>),
    Unreachable(&'static str),
    /// The type URL of a Protobuf `Any`, and the places of the messages that it may name.
    TypeUrl(HashMap<String, usize>),
}

struct Site {
    name: String,
    full_name: String,
    tags: Vec<String>,
    declared: NodeId,
    field_type: FieldType,
    /// A proto3 scalar without presence has a value even when it is not on the wire.
    exists_unset: bool,
}

impl TypedWalk {
    pub fn new(record: &RecordType, selector: &Selector<'_>, patterns: &Patterns) -> Result<Self> {
        let (places, known, queue) = (vec![Place::Nothing], HashMap::new(), Vec::new());
        let mut builder =
            Builder { record, selector, patterns, places, known, queue, type_url: None };
        let top = Holder { name: "", full_name: "", exists_unset: false };
        let root = builder.place(record.node, record.node, &BTreeSet::new(), top);
        while let Some((place, node, tags)) = builder.queue.pop() {
            builder.places[place] = builder.record(node, &tags);
            if builder.places.len() > MOST_PLACES {
                return Err(invalid("the schema's tags nest in too many ways"));
            }
        }
        let mut places = builder.places;
        places[0] = Place::Union(vec![(NodeId::UNTYPED, root)]);
        prune(&mut places);
        Ok(Self { places, skips_missing: selector.protects == Some(Direction::Read) })
    }

    #[inline]
    pub fn run(
        &self,
        tape: &mut Tape<'_>,
        root: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        match &self.places[0] {
            Place::Union(top) if !top.is_empty() => self.visit(top[0].1, tape, root, root, visitor),
            _ => Ok(()),
        }
    }

    fn visit(
        &self,
        place: usize,
        tape: &mut Tape<'_>,
        at: usize,
        parent: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        let cell = tape.cells[at];
        if self.skips_missing && (cell.defaulted || matches!(cell.slot, Slot::Absent)) {
            return Ok(());
        }
        match (&self.places[place], cell.slot) {
            (Place::Leaf(site), slot) if site.exists_unset || !matches!(slot, Slot::Absent) => {
                let Site { name, full_name, tags, declared, field_type, .. } = &**site;
                let (name, declared, field_type) =
                    (LeafName::Declared(name), *declared, *field_type);
                visitor
                    .leaf(tape, &Leaf { at, parent, declared, name, full_name, tags, field_type })
            }
            (Place::Record(fields, covers_unknown), Slot::Record(span)) => {
                for &(position, place) in fields {
                    self.visit(place, tape, span.start as usize + position, at, visitor)?;
                }
                if *covers_unknown && tape.bytes(&tape.cells[span.range().end - 1].slot).is_some() {
                    return visitor.unreachable(at, "it has fields that the schema lacks");
                }
                Ok(())
            }
            (Place::Items(item), Slot::List(span)) => {
                span.range().try_for_each(|at| self.visit(*item, tape, at, parent, visitor))
            }
            (Place::Values(value), Slot::Map(span)) => (span.range().skip(1).step_by(2))
                .try_for_each(|at| self.visit(*value, tape, at, parent, visitor)),
            (Place::Union(branches), _) => match branches.iter().find(|it| it.0 == cell.node) {
                Some((_, branch)) => self.visit(*branch, tape, at, parent, visitor),
                None => Ok(()),
            },
            (Place::Unreachable(why), Slot::Record(_) | Slot::Map(_) | Slot::List(_)) => {
                visitor.unreachable(at, why)
            }
            (Place::TypeUrl(tagged), slot) => {
                match tape.str(&slot).and_then(|url| url.rsplit('/').next()) {
                    Some(name) if tagged.contains_key(name.trim_start_matches('.')) => {
                        visitor.unreachable(parent, "it is inside a `google.protobuf.Any`")
                    }
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

type Tags = BTreeSet<String>;

/// The field that a value belongs to; the top-level value's has no name.
#[derive(Clone, Copy)]
struct Holder<'a> {
    name: &'a str,
    full_name: &'a str,
    exists_unset: bool,
}

struct Builder<'a> {
    record: &'a RecordType,
    selector: &'a Selector<'a>,
    patterns: &'a Patterns,
    places: Vec<Place>,
    known: HashMap<(NodeId, Tags), usize>,
    queue: Vec<(usize, NodeId, Tags)>,
    type_url: Option<usize>,
}

impl Builder<'_> {
    fn add(&mut self, place: Place) -> usize {
        self.places.push(place);
        self.places.len() - 1
    }

    fn place(&mut self, id: NodeId, declared: NodeId, tags: &Tags, holder: Holder<'_>) -> usize {
        let node = &self.record.shape()[id];
        let mut tags = tags.clone();
        if self.selector.reach == TagReach::Everywhere {
            tags.extend(node.tags.iter().cloned());
        }
        let place = match &node.kind {
            Kind::Record(_) => {
                let next = self.places.len();
                let place = *self.known.entry((id, tags.clone())).or_insert(next);
                if place != next {
                    return place;
                }
                self.queue.push((place, id, tags));
                Place::Nothing
            }
            Kind::Array(item) => Place::Items(self.place(*item, *item, &tags, holder)),
            Kind::Map { value, .. } => Place::Values(self.place(*value, *value, &tags, holder)),
            Kind::Union(branches) => Place::Union(
                branches.iter().map(|&it| (it, self.place(it, id, &tags, holder))).collect(),
            ),
            kind => field_type(kind).map_or(Place::Nothing, |field_type| {
                self.leaf(field_type, declared, tags.into_iter().collect(), holder)
            }),
        };
        self.add(place)
    }

    fn leaf(
        &self,
        field_type: FieldType,
        declared: NodeId,
        tags: Vec<String>,
        Holder { name, full_name, exists_unset }: Holder<'_>,
    ) -> Place {
        let is_covered = match self.selector.tags.is_empty() {
            true => !name.is_empty(),
            false => self.selector.wants(&tags),
        };
        let site = FieldSite {
            name: Some(name),
            full_name: Some(full_name),
            tags: Some(&tags),
            field_type: Some(field_type),
        };
        if !is_covered || !(self.selector.could_act)(&site) {
            return Place::Nothing;
        }
        let (name, full_name) = (name.to_owned(), full_name.to_owned());
        Place::Leaf(Box::new(Site { name, full_name, tags, declared, field_type, exists_unset }))
    }

    fn record(&mut self, id: NodeId, inherited: &Tags) -> Place {
        let Some(record) = self.record.shape().record(id) else { return Place::Nothing };
        let mut fields: Vec<_> = (record.fields.iter().enumerate())
            .map(|(position, field)| {
                let full_name = format!("{}.{}", record.name.full, field.name);
                (position, self.field((id, position), field, &full_name, inherited))
            })
            .collect();
        let is_open = |value: &(usize, usize)| !matches!(self.places[value.1], Place::Leaf(_));
        if record.name.full == ANY && self.selector.hides() && fields.get(1).is_some_and(is_open) {
            fields.insert(0, (0, self.type_url()));
        }
        let covers_unknown = self.record.format() == Format::Protobuf
            && self.selector.protects == Some(Direction::Write)
            && self.selector.wants(inherited);
        Place::Record(fields, covers_unknown)
    }

    fn type_url(&mut self) -> usize {
        if let Some(place) = self.type_url {
            return place;
        }
        let (shape, holder) =
            (self.record.shape(), Holder { name: "", full_name: "", exists_unset: false });
        let messages = (0..shape.nodes.len() as u32).map(NodeId).filter_map(|id| {
            Some((shape.record(id)?.name.full.clone(), self.place(id, id, &Tags::new(), holder)))
        });
        let messages = Place::TypeUrl(messages.collect());
        let place = self.add(messages);
        *self.type_url.insert(place)
    }

    fn field(
        &mut self,
        (record, position): (NodeId, usize),
        field: &Field,
        full_name: &str,
        inherited: &Tags,
    ) -> usize {
        let shape = self.record.shape();
        let kind = &shape[field.node].kind;
        let as_java = self.selector.reach == TagReach::Java;
        let mut tags: Tags = field.tags.iter().cloned().chain(self.matching(full_name)).collect();
        // Java hands a record's tags to its plain children, and no further.
        if !as_java || field_type(kind).is_some() {
            tags.extend(inherited.iter().cloned());
        }
        let exists_unset = field.protobuf.as_ref().is_some_and(|it| !it.has_presence);
        let holder = Holder { name: &field.name, full_name, exists_unset };
        let layout = self.record.loaded.protobuf().and_then(|schema| schema.layout(record).ok());
        let Some(wire) = layout.map(|layout| &layout.fields[position]) else {
            return self.place(field.node, field.node, &tags, holder);
        };
        let item = shape.record(wire.item);
        if as_java && item.is_some() {
            if self.selector.protects == Some(Direction::Write) && self.selector.wants(&tags) {
                let why = "Java cannot encrypt a whole message or map (`tags.reach=java`)";
                return self.add(Place::Unreachable(why));
            }
            tags.clear();
        }
        match item.filter(|_| wire.is_map) {
            Some(entry) => {
                let full_name = &format!("{}.value", entry.name.full);
                tags.extend(self.matching(full_name));
                let holder = Holder { name: "value", full_name, exists_unset: true };
                self.place(field.node, field.node, &tags, holder)
            }
            None => self.place(field.node, field.node, &tags, holder),
        }
    }

    fn matching(&self, full_name: &str) -> impl Iterator<Item = String> {
        let matching = self.patterns.iter().filter(move |(pattern, _)| pattern.matches(full_name));
        matching.flat_map(|(_, tags)| tags.iter().cloned())
    }
}

/// Cuts the ways that lead to nothing.
fn prune(places: &mut [Place]) {
    let is_end = |at: usize| {
        matches!(places[at], Place::Leaf(_) | Place::Unreachable(_) | Place::Record(_, true))
    };
    let live = reaching(places.len(), is_end, |at| match &places[at] {
        Place::Record(fields, _) => fields.iter().map(|field| field.1).collect(),
        Place::Union(branches) => branches.iter().map(|branch| branch.1).collect(),
        Place::Items(inner) | Place::Values(inner) => vec![*inner],
        Place::TypeUrl(messages) => messages.values().copied().collect(),
        _ => Vec::new(),
    });
    for (at, place) in places.iter_mut().enumerate() {
        match place {
            _ if !live[at] => *place = Place::Nothing,
            Place::Record(fields, _) => fields.retain(|field| live[field.1]),
            Place::Union(branches) => branches.retain(|branch| live[branch.1]),
            Place::TypeUrl(messages) => messages.retain(|_, place| live[*place]),
            _ => {}
        }
    }
}

fn field_type(kind: &Kind) -> Option<FieldType> {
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
