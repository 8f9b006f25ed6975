//! Works out whether, and how, each of a writer's types is read as a reader's. The decoder runs the
//! result, and the compatibility check reports its findings.

use std::collections::HashMap;

use super::{
    bind::default_of,
    conversion::{Conversion, Meaning},
};
use crate::{
    Result, Value,
    formats::findings::{Budget, Findings, Verdict},
    record::Tape,
    shape::{Enum, Field, Kind, Name, Node, NodeId, Record, Shape},
};

/// A program for the decoder. Its first step reads the whole datum.
pub(crate) struct Resolution {
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub action: Action,
    /// The reader's type for what it reads, and that of its place, which may be a union.
    pub node: NodeId,
    pub declared: NodeId,
}

#[repr(u8)]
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
    Convert(Conversion),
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
    /// The writer's fields.
    pub fields: Vec<FieldStep>,
    /// Whether those are all the reader's fields, in its order.
    pub is_in_order: bool,
    /// The reader's other fields: their position, and a constant that replaces their default.
    pub filled: Vec<(usize, Option<Value>)>,
}

pub(super) struct FieldStep {
    pub name: Box<str>,
    pub step: usize,
    /// Its position in the reader's record, if it has a place there.
    pub position: Option<usize>,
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
    ) -> Result<(Self, Findings)> {
        let (pairs, known, findings) = Default::default();
        let mut resolver = Resolver { writer, reader, pairs, known, findings, current: 0 };
        resolver.step(Pair::new(written, Some(read)), String::new);
        if origins.is_some() {
            // A recursive type meets itself again below, where fields pair by name.
            resolver.known.clear();
        }
        let (mut steps, mut budget) = (Vec::new(), Budget::default());
        while let Some(&pair) = resolver.pairs.get(steps.len()) {
            let wanted = pair.read.map_or(0, |read| width(&reader[read].kind));
            budget.spend(width(&writer[pair.written].kind) + wanted)?;
            resolver.current = steps.len();
            steps.push(resolver.resolve(pair, origins.take()));
        }
        Ok((Self { steps }, resolver.findings))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    written: NodeId,
    /// Without a reader's type, the value is read and dropped.
    read: Option<NodeId>,
    /// Only its name tells the writer's type from another branch of its union.
    has_rival: bool,
}

impl Pair {
    fn new(written: NodeId, read: Option<NodeId>) -> Self {
        Self { written, read, has_rival: false }
    }
}

struct Resolver<'a> {
    writer: &'a Shape,
    reader: &'a Shape,
    /// The pairs to resolve, by step.
    pairs: Vec<Pair>,
    known: HashMap<Pair, usize>,
    findings: Findings,
    /// The step that is being resolved.
    current: usize,
}

impl Resolver<'_> {
    fn step(&mut self, pair: Pair, path: impl FnOnce() -> String) -> usize {
        *self.known.entry(pair).or_insert_with(|| {
            self.findings.meet(self.current, path());
            self.pairs.push(pair);
            self.pairs.len() - 1
        })
    }

    fn report(&mut self, verdict: Verdict, reason: &str) {
        self.findings.report((self.current, ""), verdict, reason);
    }

    fn mismatch(&mut self, reason: String) -> Action {
        self.findings.has_mismatch = true;
        self.report(Verdict::Incompatible, &reason);
        Action::Mismatch(reason)
    }

    fn resolve(&mut self, pair: Pair, origins: Option<Vec<Origin>>) -> Step {
        let (writer, reader) = (self.writer, self.reader);
        let (written, declared) = (&writer[pair.written], pair.read.unwrap_or(NodeId::UNTYPED));
        if let Kind::Union(branches) = &written.kind {
            let named = branches.iter().filter(|&&branch| writer[branch].kind.name().is_some());
            let has_rival = named.count() > 1;
            let steps = (branches.iter())
                .map(|&written| self.step(Pair { written, has_rival, ..pair }, String::new));
            return Step {
                action: Action::Union(steps.collect()),
                node: NodeId::UNTYPED,
                declared,
            };
        }
        let read = pair.read.map(|read| self.branch_for(written, read).unwrap_or(read));
        let wanted = read.map_or(written, |read| &reader[read]);
        let names = written.kind.name().zip(wanted.kind.name());
        let action = match names.filter(|(written, wanted)| !is_namesake(written, wanted)) {
            Some(_) if pair.has_rival => self.mismatch(cannot_read(written, wanted)),
            renamed => {
                if renamed.is_some() {
                    // Java's decoder reads a type under a new name too, though its check refuses.
                    self.report(Verdict::Incompatible, &cannot_read(written, wanted));
                }
                let action = self.structure(written, (wanted, read.is_some()), origins);
                self.with_meaning(action, written, wanted)
            }
        };
        Step { action, node: read.unwrap_or(NodeId::UNTYPED), declared }
    }

    /// The specification's resolution, which takes no notice of logical types.
    fn structure(
        &mut self,
        written: &Node,
        (wanted, is_kept): (&Node, bool),
        origins: Option<Vec<Origin>>,
    ) -> Action {
        let inner = |written: &NodeId, read: &NodeId| Pair::new(*written, is_kept.then_some(*read));
        match (&written.kind, &wanted.kind) {
            (Kind::Null, Kind::Null) => Action::Null,
            (Kind::Bool, Kind::Bool) => Action::Bool,
            (Kind::Int, Kind::Int | Kind::Long) => Action::Int,
            (Kind::Long, Kind::Long) => Action::Long,
            (Kind::Int, Kind::Double) => Action::LongAsDouble,
            (Kind::Int | Kind::Long, Kind::Float | Kind::Double) => {
                let (from, to) = (written.kind.label(), wanted.kind.label());
                self.report(Verdict::Tolerated, &format!("`{to}` cannot hold every `{from}`"));
                match wanted.kind {
                    Kind::Float => Action::LongAsFloat,
                    _ => Action::LongAsDouble,
                }
            }
            (Kind::Float, Kind::Float) => Action::Float,
            (Kind::Float, Kind::Double) => Action::FloatAsDouble,
            (Kind::Double, Kind::Double) => Action::Double,
            (Kind::String, Kind::String) => Action::String,
            (Kind::Bytes, Kind::Bytes) => Action::Bytes,
            (Kind::String, Kind::Bytes) => {
                self.findings.needs_decoder = true;
                Action::Bytes
            }
            (Kind::Bytes, Kind::String) => {
                self.findings.needs_decoder = true;
                if written.logical.is_none() {
                    self.report(Verdict::Tolerated, "bytes that are not UTF-8 are no `string`");
                }
                Action::String
            }
            (Kind::Fixed { size, .. }, Kind::Fixed { size: wanted, .. }) => match size == wanted {
                true => Action::Fixed(*size),
                false => {
                    self.mismatch(format!("the writer has {size} bytes and the reader {wanted}"))
                }
            },
            (Kind::Enum(written), Kind::Enum(wanted)) => self.symbols(written, wanted),
            (Kind::Array(items), Kind::Array(wanted)) => {
                Action::Array(self.step(inner(items, wanted), || "[]".into()))
            }
            (Kind::Map { value, .. }, Kind::Map { value: wanted, .. }) => {
                Action::Map(self.step(inner(value, wanted), || ".*".into()))
            }
            (Kind::Record(written), Kind::Record(wanted)) => {
                let origins = origins.unwrap_or_else(|| by_name(written, wanted));
                self.record(written, is_kept.then_some(wanted), origins)
            }
            (kind, Kind::Union(_)) => {
                self.mismatch(format!("the reader's union has no branch for `{}`", kind.label()))
            }
            _ => self.mismatch(cannot_read(written, wanted)),
        }
    }

    /// Keeps `action` only where the same digits or bytes mean the same to the reader.
    fn with_meaning(&mut self, action: Action, written: &Node, wanted: &Node) -> Action {
        let (action, verdict, reason) = match Meaning::of(written, wanted) {
            _ if matches!(action, Action::Mismatch(_)) => return action,
            Meaning::Same => return action,
            Meaning::Converted(conversion, reason) => {
                (Action::Convert(conversion), Verdict::Tolerated, reason)
            }
            Meaning::Different(verdict, reason) => {
                (Action::Mismatch(reason.clone()), verdict, reason)
            }
        };
        self.findings.needs_decoder = true;
        self.report(verdict, &reason);
        action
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
            .or_else(|| find(&|kind| same(kind, is_namesake)))
            .or_else(|| find(&promoted))
    }

    fn symbols(&mut self, written: &Enum, wanted: &Enum) -> Action {
        let known: HashMap<_, _> = wanted.symbols.iter().map(|(name, at)| (name, *at)).collect();
        let default = wanted.default.map(|position| position as i32);
        let positions = written.symbols.iter().map(|(symbol, _)| {
            let position = known.get(symbol).copied().or(default);
            if position.is_none() {
                let reason = format!("the reader's enum lacks `{symbol}` and has no default");
                self.report(Verdict::Incompatible, &reason);
            }
            position
        });
        Action::Enum(positions.collect())
    }

    fn record(
        &mut self,
        written: &Record,
        wanted: Option<&Record>,
        origins: Vec<Origin>,
    ) -> Action {
        let is_kept = wanted.is_some();
        let wanted = wanted.map_or(&[][..], |record| &record.fields);
        let mut targets = vec![None; written.fields.len()];
        let (mut filled, mut lacking) = (Vec::new(), None);
        for ((position, field), origin) in wanted.iter().enumerate().zip(origins) {
            match origin {
                Origin::Field(source) => targets[source] = Some(position),
                Origin::Constant(value) => filled.push((position, Some(value))),
                Origin::Default => {
                    self.check_default(field);
                    lacking = lacking.or(field.default.is_none().then_some(&field.name));
                    filled.push((position, None));
                }
            }
        }
        let is_in_order = targets.iter().copied().eq((0..wanted.len()).map(Some));
        let fields = (written.fields.iter().zip(targets))
            .map(|(field, target)| {
                let read = target.map(|position| &wanted[position]);
                if is_kept && read.is_none() {
                    self.findings.note_dropped(self.current, &field.name);
                }
                let path = || format!(".{}", read.unwrap_or(field).name);
                let step = self.step(Pair::new(field.node, read.map(|it| it.node)), path);

                FieldStep { name: field.name.as_str().into(), step, position: target }
            })
            .collect();
        match lacking {
            None => Action::Record(Box::new(RecordAction {
                width: wanted.len(),
                fields,
                is_in_order,
                filled,
            })),
            Some(name) => Action::Mismatch(format!(
                "the writer has no field `{name}`, and the reader gives it no default"
            )),
        }
    }

    /// Looks at a field of the reader's that the writer lacks.
    fn check_default(&mut self, field: &Field) {
        self.findings.note_unfilled(self.current, &field.name);
        let (verdict, reason) = if field.default.is_none() {
            self.findings.has_mismatch = true;
            (Verdict::Incompatible, "the writer lacks the field, and the reader has no default")
        } else if default_of(&mut Tape::default(), self.reader, field, 0).is_err() {
            (
                Verdict::Tolerated,
                "the writer lacks the field, and its default does not fit its type",
            )
        } else {
            return;
        };
        self.findings.report((self.current, &format!(".{}", field.name)), verdict, reason);
    }
}

fn is_namesake(written: &Name, wanted: &Name) -> bool {
    written.simple() == wanted.simple() || wanted.aliases.contains(&written.full)
}

fn cannot_read(written: &Node, wanted: &Node) -> String {
    format!("the writer's `{}` cannot be read as `{}`", written.kind.label(), wanted.kind.label())
}

/// How many parts of a type the resolver looks at.
fn width(kind: &Kind) -> usize {
    match kind {
        Kind::Union(branches) => branches.len(),
        Kind::Enum(symbols) => symbols.symbols.len(),
        Kind::Record(record) => record.fields.iter().map(|field| 1 + field.aliases.len()).sum(),
        _ => 0,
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
