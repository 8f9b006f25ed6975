//! Compiles the places that the coverage gives to a rule into a [`TypedWalk`].

use std::collections::HashMap;

use super::{
    Selector,
    look_alikes::LookAlikes,
    typed::{Instruction, Site, TypedWalk},
};
use crate::{
    Direction, Format, Result, TagReach,
    coverage::{Candidates, Identity, Place, Position, field_type},
    error::invalid,
    rules::{FieldSite, FieldType},
    schema::protobuf::ANY,
    shape::{Kind, NodeId, Shape},
    support::Parents,
};

/// Tags that nest in every combination can multiply the instructions.
const MOST_INSTRUCTIONS: usize = 500_000;

/// The messages that stand for one value. Changing one of their fields would make another value.
const SINGLE_VALUES: [&str; 3] =
    ["confluent.type.Decimal", "google.protobuf.Timestamp", "google.protobuf.Duration"];

pub(super) fn build(root: NodeId, selector: &Selector<'_>) -> Result<TypedWalk> {
    let mut builder = Builder {
        selector,
        shape: &selector.coverage.loaded().schema.shape,
        candidates: selector.coverage.candidates(selector.rule),
        program: Vec::new(),
        records: HashMap::new(),
        queue: Vec::new(),
        unions: Vec::new(),
        type_url: None,
    };
    let start = builder.branches(selector.coverage.typed_roots(root, selector.reach));
    let mut records = Vec::new();
    while let Some((instruction, place)) = builder.queue.pop() {
        records.extend(place.node().map(|node| (node, instruction)));
        builder.program[instruction] = builder.record(&place);
        if builder.program.len() > MOST_INSTRUCTIONS {
            return Err(invalid("the schema's tags nest in too many ways"));
        }
    }
    let Builder { mut program, unions, .. } = builder;
    prune(&mut program);
    for (at, places) in unions {
        let Instruction::Union(live) = &program[at] else { continue };
        let covered = live.iter().map(|(node, _)| *node).collect();
        if let Some(look_alikes) = LookAlikes::among(selector.coverage, &places, &covered)? {
            let check = Instruction::LookAlikes(program.len(), Box::new(look_alikes));
            let union = std::mem::replace(&mut program[at], check);
            program.push(union);
        }
    }
    let entered = |(node, at): (NodeId, usize)| {
        let fields = if let Instruction::Record(fields) = &program[at] { &fields[..] } else { &[] };
        fields.iter().map(move |(position, _)| (node, *position))
    };
    let fields = records.into_iter().flat_map(entered).collect();
    let (program, start) = compact(program, start);
    Ok(TypedWalk { fields, program, start })
}

struct Builder<'a> {
    selector: &'a Selector<'a>,
    shape: &'a Shape,
    candidates: Candidates<'a>,
    program: Vec<Instruction>,
    /// The instruction of each record, which a recursive type meets again.
    records: HashMap<Identity, usize>,
    queue: Vec<(usize, Place)>,
    /// The unions that may have look-alike branches.
    unions: Vec<(usize, Vec<Place>)>,
    type_url: Option<usize>,
}

impl Builder<'_> {
    fn add(&mut self, instruction: Instruction) -> usize {
        self.program.push(instruction);
        self.program.len() - 1
    }

    /// The instruction for a value that stands in one of `places`.
    fn branches(&mut self, places: Vec<Place>) -> usize {
        if let [only] = &places[..] {
            return self.place(only);
        }
        let branches = places.iter().filter_map(|it| Some((it.node()?, self.place(it)))).collect();
        let union = self.add(Instruction::Union(branches));
        if self.selector.hides() && self.selector.direction == Direction::Write {
            self.unions.push((union, places));
        }
        union
    }

    fn place(&mut self, place: &Place) -> usize {
        let Selector { coverage, reach, .. } = *self.selector;
        let rule = self.selector.rule();
        let instruction = match place.node().map_or(&Kind::Any, |node| &self.shape[node].kind) {
            Kind::Record(record) => {
                let is_single = self.shape.format == Format::Protobuf
                    && SINGLE_VALUES.contains(&&*record.name.full);
                if is_single && !rule.encrypts() && coverage.covers(self.selector.rule, place) {
                    // As in Confluent's clients, a rule for every field is one for plain values.
                    let is_meant = rule.protection.is_some() || !rule.rule.tags.is_empty();
                    let leaf = is_meant.then(|| self.leaf(place, FieldType::Record));
                    return self.add(leaf.unwrap_or(Instruction::Nothing));
                }
                let next = self.program.len();
                let known = *self.records.entry(coverage.identity(place)).or_insert(next);
                if known != next {
                    return known;
                }
                let mut place = place.clone();
                place.path.clear();
                self.queue.push((next, place));
                Instruction::Nothing
            }
            Kind::Array(_) => Instruction::Items(self.branches(coverage.contents(place, reach))),
            Kind::Map { .. } => Instruction::Values(self.branches(coverage.contents(place, reach))),
            Kind::Null if self.selector.takes_null => self.leaf(place, FieldType::Null),
            kind => field_type(kind).map_or(Instruction::Nothing, |it| self.leaf(place, it)),
        };
        self.add(instruction)
    }

    fn leaf(&self, place: &Place, field_type: FieldType) -> Instruction {
        let (Selector { coverage, reach, .. }, rule) = (self.selector, self.selector.rule());
        let Position::Typed(position) = &place.position else { return Instruction::Nothing };
        let field = coverage.holder(position).map(|(_, field)| field);
        if !coverage.covers(self.selector.rule, place)
            || *reach == TagReach::Java && field.is_none()
        {
            return Instruction::Nothing;
        }
        let ((name, full_name), tags) =
            (coverage.names_of(position), Vec::from_iter(place.tags.iter().cloned()));
        let site = FieldSite {
            name: Some(name),
            full_name: Some(&full_name),
            tags: Some(&tags),
            field_type: Some(field_type),
        };
        if !(self.selector.could_act)(&site) {
            return Instruction::Nothing;
        }
        let lacks_presence =
            field.and_then(|it| it.protobuf.as_ref()).is_some_and(|it| !it.has_presence);
        let is_portable = match rule.rule.tags.is_empty() {
            true => field.is_some() && !position.is_entry_value,
            false => rule.wants(&place.portable_tags),
        };
        Instruction::Leaf(Box::new(Site {
            name: name.to_owned(),
            full_name,
            tags,
            declared: position.declared,
            field_type,
            // A value that the record lacks was never encrypted.
            exists_unset: (lacks_presence || position.is_entry_value) && !self.selector.decrypts(),
            is_portable: is_portable && !rule.is_inherited(),
        }))
    }

    fn record(&mut self, place: &Place) -> Instruction {
        let Some(record) = place.node().and_then(|node| self.shape.record(node)) else {
            return Instruction::Nothing;
        };
        let mut fields: Vec<_> =
            self.candidates.of(place).into_iter().map(|at| (at, self.field(place, at))).collect();
        let is_open =
            |value: &(usize, usize)| !matches!(self.program[value.1], Instruction::Leaf(_));
        let is_strict = self.selector.hides() && self.selector.reach == TagReach::Everywhere;
        if record.name.full == ANY && is_strict && fields.get(1).is_some_and(is_open) {
            fields.insert(0, (0, self.type_url()));
        }
        Instruction::Record(fields)
    }

    fn field(&mut self, record: &Place, position: usize) -> usize {
        let Selector { coverage, reach, .. } = *self.selector;
        let places = coverage.field(record, position, reach);
        let holds_messages = || {
            let layout = coverage.loaded().protobuf()?.layout(record.node()?).ok()?;
            self.shape.record(layout.fields[position].item)
        };
        let rule = self.selector.rule();
        let is_tagged = || places.iter().any(|it| rule.wants(&it.tags));
        if reach == TagReach::Java
            && rule.encrypts()
            && self.selector.hides()
            && holds_messages().is_some()
            && is_tagged()
        {
            return self.add(Instruction::Unreachable(
                "Java cannot encrypt a whole message or map (`tags.reach=java`)",
            ));
        }
        self.branches(places)
    }

    fn type_url(&mut self) -> usize {
        if let Some(instruction) = self.type_url {
            return instruction;
        }
        let (shape, Selector { coverage, reach, .. }) = (self.shape, *self.selector);
        let messages = (0..shape.nodes.len() as u32).map(NodeId).filter_map(|id| {
            Some((
                shape.record(id)?.name.full.clone(),
                self.branches(coverage.typed_roots(id, reach)),
            ))
        });
        let messages = Instruction::TypeUrl(messages.collect());
        let instruction = self.add(messages);
        *self.type_url.insert(instruction)
    }
}

/// Cuts the ways that lead to no value of the rule's.
fn prune(program: &mut [Instruction]) {
    let is_end =
        |at: usize| matches!(program[at], Instruction::Leaf(_) | Instruction::Unreachable(_));
    let parents = Parents::new(program.len(), |at| match &program[at] {
        Instruction::Record(fields) => fields.iter().map(|field| field.1).collect(),
        Instruction::Union(branches) => branches.iter().map(|branch| branch.1).collect(),
        Instruction::Items(inner) | Instruction::Values(inner) => vec![*inner],
        Instruction::TypeUrl(messages) => messages.values().copied().collect(),
        _ => Vec::new(),
    });
    let live = parents.reaching(is_end);
    for (at, instruction) in program.iter_mut().enumerate() {
        match instruction {
            _ if !live[at] => *instruction = Instruction::Nothing,
            Instruction::Record(fields) => fields.retain(|field| live[field.1]),
            Instruction::Union(branches) => branches.retain(|branch| live[branch.1]),
            Instruction::TypeUrl(messages) => messages.retain(|_, message| live[*message]),
            _ => {}
        }
    }
}

/// Keeps one `Nothing` for all, so that a walk is as large as what its rule acts on. Gives the new
/// position of `start` too.
fn compact(program: Vec<Instruction>, start: usize) -> (Vec<Instruction>, usize) {
    let mut kept = vec![Instruction::Nothing];
    let keep = |instruction| match instruction {
        Instruction::Nothing => 0,
        instruction => {
            kept.push(instruction);
            kept.len() - 1
        }
    };
    let moved: Vec<_> = program.into_iter().map(keep).collect();
    let follow = |at: &mut usize| *at = moved[*at];
    for instruction in &mut kept {
        match instruction {
            Instruction::Record(fields) => {
                fields.shrink_to_fit();
                fields.iter_mut().for_each(|field| follow(&mut field.1));
            }
            Instruction::Union(branches) => branches.iter_mut().for_each(|it| follow(&mut it.1)),
            Instruction::Items(inner)
            | Instruction::Values(inner)
            | Instruction::LookAlikes(inner, _) => follow(inner),
            Instruction::TypeUrl(messages) => messages.values_mut().for_each(follow),
            Instruction::Nothing | Instruction::Leaf(_) | Instruction::Unreachable(_) => {}
        }
    }
    (kept, moved[start])
}
