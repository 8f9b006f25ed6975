//! Finds the values that a field rule's tags cover.

mod json;
mod navigator;
mod typed;

use std::collections::BTreeSet;

use json::JsonWalk;
pub(crate) use navigator::{Navigator, Trail};
use typed::TypedWalk;

use crate::{
    Contract, Direction, Format, Result, TagReach,
    record::Tape,
    rules::{FieldSite, FieldType, Halt},
    schema::{NodeId, RecordType, TagPattern},
};

/// The places of one record type that one rule acts on.
pub(crate) enum Walk {
    Typed(TypedWalk),
    Json(Box<JsonWalk>),
}

/// What a walk looks for.
pub(crate) struct Selector<'a> {
    /// Any of these; if there are none, every field.
    pub tags: &'a BTreeSet<String>,
    pub reach: TagReach,
    /// The direction, if the rule is one that keeps values secret.
    pub protects: Option<Direction>,
    pub could_act: &'a dyn Fn(&FieldSite<'_>) -> bool,
    pub needs_full_names: bool,
    /// Whether every JSON branch counts, whichever the value takes.
    pub all_branches: bool,
}

/// A value that is not null, in its place.
pub(crate) struct Leaf<'a> {
    pub at: usize,
    pub parent: usize,
    /// The type of the place, which may be a union.
    pub declared: NodeId,
    pub name: LeafName<'a>,
    pub full_name: &'a str,
    pub tags: &'a [String],
    pub field_type: FieldType,
}

#[derive(Clone, Copy)]
pub(crate) enum LeafName<'a> {
    Declared(&'a str),
    /// The cell that holds a JSON member's name.
    Key(usize),
}

pub(crate) trait Visitor {
    fn leaf(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt>;

    /// The value at `at` is covered, and no rule can be applied to it.
    fn unreachable(&mut self, at: usize, why: &'static str) -> Result<(), Halt>;
}

impl Walk {
    pub fn new(record: &RecordType, selector: &Selector<'_>) -> Result<Self> {
        let patterns = patterns(record.contract())?;
        Ok(match record.format() {
            Format::Json => Self::Json(Box::new(JsonWalk::new(record, selector, patterns)?)),
            _ => Self::Typed(TypedWalk::new(record, selector, &patterns)?),
        })
    }

    #[inline]
    pub fn run(
        &self,
        tape: &mut Tape<'_>,
        root: usize,
        trail: &mut Trail,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        match self {
            Self::Typed(walk) => walk.run(tape, root, visitor),
            Self::Json(walk) => walk.run(tape, root, trail, visitor),
        }
    }

    /// Appends the cells that it would visit.
    pub fn collect(
        &self,
        tape: &mut Tape<'_>,
        root: usize,
        trail: &mut Trail,
        cells: &mut Vec<usize>,
    ) -> Result<(), Halt> {
        self.run(tape, root, trail, cells)
    }

    /// Whether what a value holds, and not only its type, decides what is covered.
    pub fn depends_on_values(&self) -> bool {
        matches!(self, Self::Json(walk) if walk.depends_on_values())
    }
}

impl Visitor for Vec<usize> {
    fn leaf(&mut self, _: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        self.push(leaf.at);
        Ok(())
    }

    fn unreachable(&mut self, _: usize, _: &'static str) -> Result<(), Halt> {
        Ok(())
    }
}

impl Selector<'_> {
    /// Whether no covered value may be passed over: it is for encryption, or for a dead letter.
    fn hides(&self) -> bool {
        self.reach == TagReach::Everywhere
            && (self.protects == Some(Direction::Write) || self.all_branches)
    }

    fn wants<'t>(&self, tags: impl IntoIterator<Item = &'t String>) -> bool {
        tags.into_iter().any(|tag| self.tags.contains(tag))
    }
}

/// The tags of `metadata.tags`, by pattern.
pub(crate) type Patterns = Vec<(TagPattern, Vec<String>)>;

pub(crate) fn patterns(contract: &Contract) -> Result<Patterns> {
    (contract.metadata.iter().flat_map(|metadata| &metadata.tags))
        .map(|(pattern, tags)| Ok((TagPattern::new(pattern)?, tags.iter().cloned().collect())))
        .collect()
}
