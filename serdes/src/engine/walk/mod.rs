//! Finds, in one record, the values that the coverage gives to a field rule.

mod json;
mod layers;
mod look_alikes;
mod typed;
mod typed_builder;

use std::sync::Arc;

use json::JsonWalk;
use typed::TypedWalk;

use crate::{
    Direction, Format, Result, TagReach,
    coverage::{Coverage, CoveredRule, Trail},
    record::Tape,
    rules::{FieldSite, FieldType, Halt},
    shape::NodeId,
};

/// The places of one record type that one rule acts on.
pub(crate) enum Walk {
    Typed(TypedWalk),
    Json(Box<JsonWalk>),
}

/// What a walk looks for.
#[derive(Clone, Copy)]
pub(crate) struct Selector<'a> {
    pub coverage: &'a Arc<Coverage>,
    /// The rule's position in the coverage.
    pub rule: usize,
    pub direction: Direction,
    pub reach: TagReach,
    pub could_act: &'a dyn Fn(&FieldSite<'_>) -> bool,
    pub needs_full_names: bool,
    pub takes_null: bool,
}

/// A single value in its place.
pub(crate) struct Leaf<'a> {
    pub at: usize,
    pub parent: usize,
    /// The type of the place, which may be a union.
    pub declared: NodeId,
    pub name: LeafName<'a>,
    pub full_name: &'a str,
    pub tags: &'a [String],
    pub field_type: FieldType,
    pub portability: &'a dyn Portability,
}

/// Tells whether Confluent's clients find a value too. Only a failure to decrypt asks.
pub(crate) trait Portability {
    fn is_portable(&self, tape: &Tape<'_>) -> bool;
}

#[derive(Clone, Copy)]
pub(crate) enum LeafName<'a> {
    Declared(&'a str),
    /// The cell that holds a JSON member's name.
    Key(usize),
}

pub(crate) trait Visitor {
    fn leaf(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt>;

    /// The value that was just visited has one more layer of encryption.
    fn further_layer(&mut self, _tape: &mut Tape<'_>, _leaf: &Leaf<'_>) -> Result<(), Halt> {
        Ok(())
    }

    /// The value at `at` is covered, and no rule can be applied to it.
    fn unreachable(&mut self, at: usize, why: &str) -> Result<(), Halt>;
}

impl Walk {
    pub fn new(root: NodeId, selector: &Selector<'_>) -> Result<Self> {
        Ok(match selector.coverage.contract().format {
            Format::Json => Self::Json(Box::new(JsonWalk::new(selector)?)),
            _ => Self::Typed(typed_builder::build(root, selector)?),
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

    /// Lists the values that the rule covers, without running it, so that a caller can compare the
    /// list before and after encryption.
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

    /// Whether it is known to find nothing in any record.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Typed(walk) if walk.is_empty())
    }
}

impl Visitor for Vec<usize> {
    fn leaf(&mut self, _: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        self.push(leaf.at);
        Ok(())
    }

    fn unreachable(&mut self, _: usize, _: &str) -> Result<(), Halt> {
        Ok(())
    }
}

impl Selector<'_> {
    fn rule(&self) -> &CoveredRule {
        &self.coverage.rules()[self.rule]
    }

    fn decrypts(&self) -> bool {
        self.rule().encrypts() && self.direction == Direction::Read
    }

    /// Whether the rule puts protection on, so that it may pass over no value that it covers.
    fn hides(&self) -> bool {
        self.rule().protection.is_some() && !self.decrypts()
    }
}
