//! Gives untyped values their schema's types: picks union branches, fills defaults, checks ranges.
//!
//! This is the general way into Avro, whatever the value came from. Protobuf scalars use it too.

mod fields;
mod intent;
mod scalar;

pub(crate) use scalar::{decimal_as_number, digits};

use crate::{
    Error, ErrorKind, Logical, Result,
    error::{mismatch, unfit},
    record::{Cell, Document, Slot, Span, Tape, logical::check_uuid},
    shape::{Field, Kind, NodeId, Record, Shape},
    support::did_you_mean,
};

/// The conventions of the place that a value comes from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    bytes_as: BytesAs,
    /// A union may be `{"branch": value}`.
    wrapped_unions: bool,
    /// Rust's types say more than JSON's: an `f64` prefers `double`, and a skipped `None` is null.
    typed: bool,
    /// A rule made the value, so an exact number must stay exact.
    from_rule: bool,
    pub ignore_unknown_fields: bool,
    /// The value is a producer's own, and not a default, a mask or something that was stored.
    is_input: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum BytesAs {
    Bytes,
    Base64,
    Latin1,
}

impl Dialect {
    /// Whether it is the JSON form that rules see, in which Protobuf fields have their JSON names.
    pub fn is_json_form(self) -> bool {
        self.wrapped_unions
    }

    pub const SERDE: Self = Self { typed: true, is_input: true, ..Self::BARE };
    pub const PLAIN_JSON: Self = Self { bytes_as: BytesAs::Base64, is_input: true, ..Self::BARE };
    pub const JSON_FORM: Self = Self { wrapped_unions: true, ..Self::DEFAULT };
    pub const RULE_RESULT: Self = Self { from_rule: true, ..Self::BARE };
    pub const RULE_JSON_FORM: Self = Self { from_rule: true, ..Self::JSON_FORM };
    const DEFAULT: Self = Self { bytes_as: BytesAs::Latin1, ..Self::BARE };
    const BARE: Self = Self {
        bytes_as: BytesAs::Bytes,
        wrapped_unions: false,
        typed: false,
        from_rule: false,
        ignore_unknown_fields: false,
        is_input: false,
    };
}

/// A copy of the untyped `cell` that has the type `node`.
pub(crate) fn bind<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    cell: Cell<'a>,
    node: NodeId,
    dialect: Dialect,
    depth: usize,
) -> Result<Cell<'a>> {
    let attempts_left = 4_096 + 32 * tape.cells.len();
    let mut binder = Binder { tape, shape, dialect, attempts_left, unpaired_fields: 0 };
    if depth == 0 && matches!(cell.slot, Slot::Named(_)) {
        binder.refuse_other_branch(cell, node)?;
    }
    binder.value(cell, node, depth)
}

pub(super) fn default_of<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    field: &Field,
    depth: usize,
) -> Result<Cell<'a>> {
    let default = field.default.as_ref().ok_or_else(|| unfit("the field is missing"))?;
    let cell = tape.add_value(default, depth)?;
    let cell =
        bind(tape, shape, cell, field.node, Dialect::DEFAULT, depth).map_err(
            |error| match error.kind() {
                ErrorKind::Limit => error,
                _ => unfit("the field is missing, and its default does not fit its type"),
            },
        )?;
    Ok(Cell { defaulted: true, ..cell })
}

/// The value of a field that was not given.
pub(super) fn missing<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    field: &Field,
    dialect: Dialect,
    depth: usize,
) -> Result<Cell<'a>> {
    match shape.null_branch(field.node) {
        Some((_, null)) if dialect.typed && field.default.is_none() => {
            Ok(Cell::new(Slot::Null, null))
        }
        _ => default_of(tape, shape, field, depth).map_err(|error| error.in_field(&field.name)),
    }
}

/// The position of a field that a value calls `name`, which may be one of its aliases.
fn position_among_aliases(record: &Record, name: &str) -> Option<usize> {
    let aliased = || record.fields.iter().position(|field| field.aliases.iter().any(|a| a == name));
    record.position(name).or_else(aliased)
}

pub(super) fn position_of(record: &Record, name: &str) -> Result<usize> {
    position_among_aliases(record, name).ok_or_else(|| {
        let (record_name, hint) = (&record.name.full, did_you_mean(name, record.names()));
        unfit(format!("`{record_name}` has no such field{hint}")).in_member(name)
    })
}

#[cold]
pub(super) fn no_such_struct_field(record: &Record, name: &str) -> Error {
    let (record_name, hint) = (&record.name.full, did_you_mean(name, record.names()));
    mismatch(format!("`{record_name}` has no such field{hint}")).in_field(name)
}

struct Binder<'s, 'a> {
    tape: &'s mut Tape<'a>,
    shape: &'s Shape,
    dialect: Dialect,
    /// Records that differ only inside a further union can take exponentially many attempts.
    attempts_left: usize,
    /// How many fields have been filled in or ignored so far.
    unpaired_fields: usize,
}

/// How well a value suits a branch, before its contents are looked at.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Suits {
    Naturally,
    Converted,
    Rounded,
    Not,
}

impl<'a> Binder<'_, 'a> {
    fn value(&mut self, cell: Cell<'a>, id: NodeId, depth: usize) -> Result<Cell<'a>> {
        let node = &self.shape[id];
        let slot = match (self.tape.unnamed(cell).slot, &node.kind) {
            (_, Kind::Union(branches)) => return self.union(cell, branches, depth),
            (Slot::Map(entries), Kind::Record(record)) => self.record(entries, record, depth)?,
            (Slot::List(items), Kind::Record(record)) if self.dialect.typed => {
                self.tuple(items, record, depth)?
            }
            (Slot::List(items), Kind::Array(item)) => self.list(items, *item, depth)?,
            (Slot::Map(entries), Kind::Map { value, .. }) => self.map(entries, *value, depth)?,
            (slot, _) => self.scalar(slot, self.tape.unnamed(cell).node, node)?,
        };
        if self.dialect.is_input && node.logical == Some(Logical::Uuid) {
            self.tape.str(&slot).map_or(Ok(()), check_uuid)?;
        }
        Ok(Cell::new(slot, id))
    }

    fn record(&mut self, entries: Span, record: &Record, depth: usize) -> Result<Slot<'a>> {
        let depth = self.tape.descend(depth)?;
        let span = self.tape.reserve(record.fields.len())?;
        for (index, at) in entries.range().step_by(2).enumerate() {
            let name = self.tape.str(&self.tape.cells[at].slot).unwrap_or_default();
            let in_order = record.fields.get(index).is_some_and(|field| field.name == name);
            let position = match if in_order { Ok(index) } else { position_of(record, name) } {
                Err(_) if self.dialect.ignore_unknown_fields => {
                    self.unpaired_fields += 1;
                    continue;
                }
                // A serde value's keys are borrowed only if they are the names of a struct's fields.
                Err(_)
                    if self.dialect.typed && matches!(self.tape.cells[at].slot, Slot::Str(_)) =>
                {
                    return Err(no_such_struct_field(record, name));
                }
                position => position?,
            };
            let field = &record.fields[position];
            let target = span.start as usize + position;
            if !matches!(self.tape.cells[target].slot, Slot::Absent) {
                return Err(unfit("the field is given under two names").in_field(&field.name));
            }
            let given = self.tape.cells[at + 1];
            self.tape.cells[target] = (self.value(given, field.node, depth))
                .and_then(|bound| self.check_time_unit(given, bound))
                .map_err(|error| error.in_field(&field.name))?;
        }
        for (at, field) in span.range().zip(&record.fields) {
            if matches!(self.tape.cells[at].slot, Slot::Absent) {
                self.unpaired_fields += 1;
                self.tape.cells[at] = missing(self.tape, self.shape, field, self.dialect, depth)?;
            }
        }
        Ok(Slot::Record(span))
    }

    fn tuple(&mut self, items: Span, record: &Record, depth: usize) -> Result<Slot<'a>> {
        if items.len as usize != record.fields.len() {
            return Err(unfit(format!("expected the record `{}`, found a list", record.name.full)));
        }
        let depth = self.tape.descend(depth)?;
        let span = self.tape.reserve(record.fields.len())?;
        for ((from, to), field) in items.range().zip(span.range()).zip(&record.fields) {
            self.tape.cells[to] = (self.value(self.tape.cells[from], field.node, depth))
                .map_err(|error| error.in_field(&field.name))?;
        }
        Ok(Slot::Record(span))
    }

    fn list(&mut self, items: Span, item: NodeId, depth: usize) -> Result<Slot<'a>> {
        let depth = self.tape.descend(depth)?;
        let span = self.tape.reserve(items.len as usize)?;
        for (index, (from, to)) in items.range().zip(span.range()).enumerate() {
            self.tape.cells[to] = (self.value(self.tape.cells[from], item, depth))
                .map_err(|error| error.in_item(index))?;
        }
        Ok(Slot::List(span))
    }

    fn map(&mut self, entries: Span, value: NodeId, depth: usize) -> Result<Slot<'a>> {
        let depth = self.tape.descend(depth)?;
        let span = self.tape.reserve(entries.len as usize)?;
        for (from, to) in entries.range().zip(span.range()).step_by(2) {
            let key = self.tape.cells[from];
            self.tape.cells[to] = key;
            self.tape.cells[to + 1] = (self.value(self.tape.cells[from + 1], value, depth))
                .map_err(|error| error.in_entry(self.tape.str(&key.slot).unwrap_or_default()))?;
        }
        Ok(Slot::Map(span))
    }

    fn union(&mut self, cell: Cell<'a>, branches: &[NodeId], depth: usize) -> Result<Cell<'a>> {
        let mut failure = None;
        if let Some((branch, inner)) = self.named_branch(cell, branches) {
            if matches!(self.shape[branch].kind, Kind::Null)
                && self.is_null_variant(inner, branches)
            {
                return Ok(Cell::new(Slot::Null, branch));
            }
            match self.attempt(inner, branch, depth)? {
                Ok(bound) => return Ok(bound),
                Err(error) => failure = Some(error),
            }
            // A name that was given on purpose is never traded for a look-alike's.
            if matches!(cell.slot, Slot::Named(_)) && self.shape[branch].kind.name().is_some() {
                return Err(failure.unwrap_or_else(|| self.no_branch(cell, branches)));
            }
        }
        if let Some(branch) = self.variant_branch(cell, branches)
            && let Ok(bound) = self.attempt(cell, branch, depth)?
        {
            return Ok(bound);
        }
        let value = self.tape.unnamed(cell);
        let mut candidates = 0;
        let takes_members =
            |it: &&NodeId| matches!(self.shape[**it].kind, Kind::Record(_) | Kind::Map { .. });
        let has_rivals = matches!(value.slot, Slot::Map(_))
            && branches.iter().filter(takes_members).nth(1).is_some();
        for round in [Suits::Naturally, Suits::Converted, Suits::Rounded] {
            for &branch in branches {
                // JSON's rule is the first branch that fits; Rust's types can ask for better.
                let suits = match self.suits(value.slot, &self.shape[branch]) {
                    Suits::Naturally if !self.dialect.typed => Suits::Converted,
                    suits => suits,
                };
                if suits == round {
                    candidates += 1;
                    if has_rivals && !self.may_fit(value, branch, depth) {
                        continue;
                    }
                    let unpaired = self.unpaired_fields;
                    match self.attempt(value, branch, depth)? {
                        Ok(bound) => {
                            let bound = match self.unpaired_fields == unpaired {
                                true => bound,
                                false => {
                                    self.or_exact((value, bound), branches, unpaired, depth)?
                                }
                            };
                            return Ok(Cell { is_guessed: true, ..bound });
                        }
                        Err(error) => failure = failure.or(Some(error)),
                    }
                }
            }
        }
        Err(failure.filter(|_| candidates <= 1).unwrap_or_else(|| self.no_branch(value, branches)))
    }

    /// The inner error is a misfit, which leaves the tape as it was. The outer one is a limit.
    fn attempt(&mut self, cell: Cell<'a>, node: NodeId, depth: usize) -> Result<Result<Cell<'a>>> {
        let (cells, unpaired) = (self.tape.cells.len(), self.unpaired_fields);
        match self.value(cell, node, depth) {
            Err(error) if error.kind() == ErrorKind::Limit => Err(error),
            Err(error) => {
                self.undo(cells, unpaired)?;
                Ok(Err(error))
            }
            bound => Ok(bound),
        }
    }

    /// Takes back an attempt that began with this many cells and unpaired fields, and counts it.
    fn undo(&mut self, cells: usize, unpaired: usize) -> Result<()> {
        let spent = 1 + self.tape.cells.len() - cells;
        self.attempts_left = (self.attempts_left.checked_sub(spent)).ok_or_else(|| {
            Error::new(ErrorKind::Limit, "too many union branches had to be tried")
        })?;
        self.tape.cells.truncate(cells);
        self.unpaired_fields = unpaired;
        Ok(())
    }

    /// The branch that a variant, a struct or a JSON wrapper names, and the value for it.
    fn named_branch(&self, cell: Cell<'a>, branches: &[NodeId]) -> Option<(NodeId, Cell<'a>)> {
        let (name, inner) = match cell.slot {
            Slot::Named(span) => (span.start as usize, span.start as usize + 2),
            Slot::Map(span) if self.dialect.wrapped_unions && span.len == 2 => {
                (span.start as usize, span.start as usize + 1)
            }
            _ => return None,
        };
        let (name, inner) = (self.tape.str(&self.tape.cells[name].slot)?, self.tape.cells[inner]);
        let find = |matches: &dyn Fn(&Kind) -> bool| {
            branches.iter().find(|&&branch| matches(&self.shape[branch].kind))
        };
        let exact = find(&|kind| kind.label() == name);
        if !matches!(cell.slot, Slot::Named(_)) {
            return exact.map(|&branch| (branch, inner));
        }
        (exact.or_else(|| find(&|kind| kind.answers_to(name))).map(|&branch| (branch, inner)))
            .or_else(|| self.named_branch(inner, branches))
    }

    /// A unit variant called `Null` is the null branch, unless an enum has that symbol.
    fn is_null_variant(&self, cell: Cell<'a>, branches: &[NodeId]) -> bool {
        let Slot::Str(name) = cell.slot else { return false };
        let has_it = |branch: &NodeId| matches!(&self.shape[*branch].kind, Kind::Enum(symbols) if symbols.number(name).is_some());
        self.dialect.typed && name.eq_ignore_ascii_case("null") && !branches.iter().any(has_it)
    }

    /// Variants that name no branch stand for the branches other than `null`, in order.
    fn variant_branch(&self, cell: Cell<'a>, branches: &[NodeId]) -> Option<NodeId> {
        let Slot::Named(span) = cell.slot else { return None };
        let Slot::Int(position) = self.tape.cells[span.start as usize + 1].slot else {
            return None;
        };
        let mut others = branches.iter().filter(|&&it| !matches!(self.shape[it].kind, Kind::Null));
        others.nth(position as usize).copied()
    }

    fn no_branch(&self, cell: Cell<'a>, branches: &[NodeId]) -> Error {
        let labels: Vec<_> = branches.iter().map(|&it| self.shape[it].kind.label()).collect();
        let found = self.describe(cell.slot);
        unfit(format!("found {found} that fits no branch of the union [{}]", labels.join(", ")))
    }

    fn describe(&self, slot: Slot<'a>) -> &'static str {
        let cell = self.tape.unnamed(Cell::untyped(slot));
        Document { tape: self.tape, shape: self.shape }.view(&cell).data().describe()
    }
}
