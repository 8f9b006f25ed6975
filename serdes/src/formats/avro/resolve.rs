//! Works out once how each of a writer's types is read as a reader's.

use std::collections::HashMap;

use crate::{
    Result, Value,
    schema::{Enum, Kind, Logical, Name, Node, NodeId, Record, Shape, invalid},
};

/// A program for the decoder. Its first step reads the whole datum.
pub(crate) struct Resolution {
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub action: Action,
    /// The reader's type for what it reads.
    pub node: NodeId,
}

pub(super) enum Action {
    Null,
    Bool,
    Int,
    Long,
    LongAsFloat,
    LongAsDouble,
    Float,
    FloatAsDouble,
    Double,
    String,
    Bytes,
    Fixed(usize),
    /// The reader's position for each of the writer's symbols.
    Enum(Box<[Option<i32>]>),
    Array(usize),
    Map(usize),
    Union(Box<[usize]>),
    Record(Box<RecordAction>),
    /// An error only if a record takes this way, as a union's other branches may well be fine.
    Mismatch(String),
}

pub(super) struct RecordAction {
    pub width: usize,
    /// For each of the writer's fields: its name, its step, and the reader's position if any.
    pub fields: Vec<(Box<str>, usize, Option<usize>)>,
    /// The reader's other fields: their position, and a constant that replaces their default.
    pub filled: Vec<(usize, Option<Value>)>,
}

/// Where a field of the reader's record comes from.
#[derive(Clone)]
pub(crate) enum Origin {
    /// The writer's field at this position.
    Field(usize),
    /// A value in the JSON form.
    Constant(Value),
    Default,
}

impl Resolution {
    /// `origins`, if given, pairs the top-level fields instead of their names.
    pub fn new(
        (writer, written): (&Shape, NodeId),
        (reader, read): (&Shape, NodeId),
        mut origins: Option<Vec<Origin>>,
    ) -> Result<Self> {
        const MOST_STEPS: usize = 2_000_000;
        let mut resolver = Resolver { writer, reader, pairs: Vec::new(), known: HashMap::new() };
        resolver.step(written, Some(read));
        if origins.is_some() {
            // A recursive type meets itself again below, where fields pair by name.
            resolver.known.clear();
        }
        let mut steps = Vec::new();
        while let Some(&(written, read)) = resolver.pairs.get(steps.len()) {
            if steps.len() > MOST_STEPS {
                return Err(invalid("the writer's and reader's schemas are too intricate to pair"));
            }
            steps.push(resolver.resolve(written, read, origins.take()));
        }
        Ok(Self { steps })
    }

    /// Whether every type of the writer's can be read.
    pub fn is_total(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step.action, Action::Mismatch(_)))
    }
}

struct Resolver<'a> {
    writer: &'a Shape,
    reader: &'a Shape,
    /// The pairs to resolve, by step. Without a reader's type, the value is read and dropped.
    pairs: Vec<(NodeId, Option<NodeId>)>,
    known: HashMap<(NodeId, Option<NodeId>), usize>,
}

impl Resolver<'_> {
    fn step(&mut self, written: NodeId, read: Option<NodeId>) -> usize {
        *self.known.entry((written, read)).or_insert_with(|| {
            self.pairs.push((written, read));
            self.pairs.len() - 1
        })
    }

    fn resolve(&mut self, id: NodeId, read: Option<NodeId>, origins: Option<Vec<Origin>>) -> Step {
        let (writer, reader) = (self.writer, self.reader);
        let written = &writer[id];
        if let Kind::Union(branches) = &written.kind {
            let steps = branches.iter().map(|&branch| self.step(branch, read)).collect();
            return Step { action: Action::Union(steps), node: NodeId::UNTYPED };
        }
        let read = read.map(|read| self.branch_for(written, read).unwrap_or(read));
        let wanted = read.map_or(written, |read| &reader[read]);
        let inner = |node: &NodeId| read.map(|_| *node);
        let action = match (&written.kind, &wanted.kind) {
            _ if Logical::changes_meaning(written.logical, wanted.logical) => {
                Action::Mismatch("the reader's scale or unit differs from the writer's".into())
            }
            (Kind::Null, Kind::Null) => Action::Null,
            (Kind::Bool, Kind::Bool) => Action::Bool,
            (Kind::Int, Kind::Int | Kind::Long) => Action::Int,
            (Kind::Long, Kind::Long) => Action::Long,
            (Kind::Int | Kind::Long, Kind::Float) => Action::LongAsFloat,
            (Kind::Int | Kind::Long, Kind::Double) => Action::LongAsDouble,
            (Kind::Float, Kind::Float) => Action::Float,
            (Kind::Float, Kind::Double) => Action::FloatAsDouble,
            (Kind::Double, Kind::Double) => Action::Double,
            (Kind::String | Kind::Bytes, Kind::String) => Action::String,
            (Kind::String | Kind::Bytes, Kind::Bytes) => Action::Bytes,
            (Kind::Fixed { size, .. }, Kind::Fixed { size: same, .. }) if size == same => {
                Action::Fixed(*size)
            }
            (Kind::Enum(written), Kind::Enum(wanted)) => Action::Enum(positions(written, wanted)),
            (Kind::Array(items), Kind::Array(wanted)) => {
                Action::Array(self.step(*items, inner(wanted)))
            }
            (Kind::Map { value, .. }, Kind::Map { value: wanted, .. }) => {
                Action::Map(self.step(*value, inner(wanted)))
            }
            (Kind::Record(written), Kind::Record(wanted)) => {
                let origins = origins.unwrap_or_else(|| by_name(written, wanted));
                self.record(written, read.map(|_| wanted), origins)
            }
            (written, wanted) => {
                let (written, wanted) = (written.label(), wanted.label());
                Action::Mismatch(format!("the writer's `{written}` cannot be read as `{wanted}`"))
            }
        };
        Step { action, node: read.unwrap_or(NodeId::UNTYPED) }
    }

    /// The branch of the same type and name, else the first that the value can be promoted to.
    fn branch_for(&self, written: &Node, read: NodeId) -> Option<NodeId> {
        let Kind::Union(branches) = &self.reader[read].kind else { return None };
        let find = |suits: &dyn Fn(&Kind) -> bool| {
            branches.iter().copied().find(|&branch| suits(&self.reader[branch].kind))
        };
        let same = |kind: &Kind, names: fn(&Name, &Name) -> bool| {
            std::mem::discriminant(kind) == std::mem::discriminant(&written.kind)
                && written.kind.name().zip(kind.name()).is_none_or(|(w, r)| names(w, r))
        };
        let promoted = |kind: &Kind| match written.kind {
            Kind::Int => matches!(kind, Kind::Long | Kind::Float | Kind::Double),
            Kind::Long => matches!(kind, Kind::Float | Kind::Double),
            Kind::Float => matches!(kind, Kind::Double),
            Kind::String | Kind::Bytes => matches!(kind, Kind::String | Kind::Bytes),
            _ => false,
        };
        find(&|kind| same(kind, |w, r| w.full == r.full))
            .or_else(|| find(&|kind| same(kind, |w, r| r.aliases.contains(&w.full))))
            .or_else(|| find(&|kind| same(kind, |w, r| w.simple() == r.simple())))
            .or_else(|| find(&promoted))
    }

    fn record(
        &mut self,
        written: &Record,
        wanted: Option<&Record>,
        origins: Vec<Origin>,
    ) -> Action {
        let wanted = wanted.map_or(&[][..], |record| &record.fields);
        let mut targets = vec![None; written.fields.len()];
        let mut filled = Vec::new();
        for ((position, field), origin) in wanted.iter().enumerate().zip(origins) {
            match origin {
                Origin::Field(source) => targets[source] = Some(position),
                Origin::Constant(value) => filled.push((position, Some(value))),
                Origin::Default if field.default.is_some() => filled.push((position, None)),
                Origin::Default => {
                    let name = &field.name;
                    return Action::Mismatch(format!(
                        "the writer has no field `{name}`, and the reader gives it no default"
                    ));
                }
            }
        }
        let fields = (written.fields.iter().zip(targets))
            .map(|(field, target)| {
                let step = self.step(field.node, target.map(|position| wanted[position].node));
                (field.name.as_str().into(), step, target)
            })
            .collect();
        Action::Record(Box::new(RecordAction { width: wanted.len(), fields, filled }))
    }
}

/// Pairs by name, then by the reader's aliases; none of the writer's fields is used twice.
fn by_name(written: &Record, wanted: &Record) -> Vec<Origin> {
    let mut taken: Vec<_> = written.names().map(|name| wanted.position(name).is_some()).collect();
    let origins = wanted.fields.iter().map(|field| {
        let mut aliased = field.aliases.iter().filter_map(|alias| written.position(alias));
        (written.position(&field.name))
            .or_else(|| aliased.find(|&position| !std::mem::replace(&mut taken[position], true)))
            .map_or(Origin::Default, Origin::Field)
    });
    origins.collect()
}

fn positions(written: &Enum, wanted: &Enum) -> Box<[Option<i32>]> {
    let known: HashMap<_, _> = wanted.symbols.iter().map(|(name, at)| (name, *at)).collect();
    let default = wanted.default.map(|position| position as i32);
    written.symbols.iter().map(|(symbol, _)| known.get(symbol).copied().or(default)).collect()
}
