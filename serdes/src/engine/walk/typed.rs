//! The walk of Avro and Protobuf: a program that goes straight to the rule's fields.

use std::collections::HashMap;

use super::{Leaf, LeafName, Portability, Visitor, look_alikes::LookAlikes};
use crate::{
    record::{Slot, Tape},
    rules::{FieldType, Halt},
    shape::NodeId,
};

pub(crate) struct TypedWalk {
    /// The instructions, which refer to one another by position.
    pub(super) program: Vec<Instruction>,
    pub(super) start: usize,
    /// Each field that it enters, by its record and its position.
    pub fields: Vec<(NodeId, usize)>,
}

/// What to do with one value.
#[repr(u8)]
pub(super) enum Instruction {
    Nothing,
    Leaf(Box<Site>),
    /// Field positions, each with its instruction.
    Record(Vec<(usize, usize)>),
    Items(usize),
    Values(usize),
    Union(Vec<(NodeId, usize)>),
    /// A union in which a value may fit a branch that protects it, and one that does not.
    LookAlikes(usize, Box<LookAlikes>),
    Unreachable(&'static str),
    /// The type URL of a Protobuf `Any`, and the instructions of the messages that it may name.
    TypeUrl(HashMap<String, usize>),
}

pub(super) struct Site {
    pub name: String,
    pub full_name: String,
    pub tags: Vec<String>,
    pub declared: NodeId,
    pub field_type: FieldType,
    /// A proto3 scalar without presence has a value even when it is not on the wire.
    pub exists_unset: bool,
    pub is_portable: bool,
}

impl TypedWalk {
    pub fn is_empty(&self) -> bool {
        matches!(self.program[self.start], Instruction::Nothing)
    }

    #[inline]
    pub fn run(
        &self,
        tape: &mut Tape<'_>,
        root: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        self.visit(self.start, tape, root, root, visitor)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn visit(
        &self,
        instruction: usize,
        tape: &mut Tape<'_>,
        at: usize,
        parent: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        match &self.program[instruction] {
            Instruction::Leaf(site) => site.visit(tape, at, parent, visitor),
            Instruction::Record(fields) => self.record(fields, tape, at, visitor),
            other => self.other(other, tape, at, parent, visitor),
        }
    }

    fn record(
        &self,
        fields: &[(usize, usize)],
        tape: &mut Tape<'_>,
        at: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        let Slot::Record(span) = tape.cells[at].slot else { return Ok(()) };
        for &(position, field) in fields {
            self.visit(field, tape, span.start as usize + position, at, visitor)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn other(
        &self,
        instruction: &Instruction,
        tape: &mut Tape<'_>,
        at: usize,
        parent: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        let cell = tape.cells[at];
        match (instruction, cell.slot) {
            (Instruction::Items(item), Slot::List(span)) => {
                span.range().try_for_each(|at| self.visit(*item, tape, at, parent, visitor))
            }
            (Instruction::Values(value), Slot::Map(span)) => (span.range().skip(1).step_by(2))
                .try_for_each(|at| self.visit(*value, tape, at, parent, visitor)),
            (Instruction::Union(branches), _) => match branches.iter().find(|it| it.0 == cell.node)
            {
                Some((_, branch)) => self.visit(*branch, tape, at, parent, visitor),
                None => Ok(()),
            },
            (Instruction::LookAlikes(union, look_alikes), _) => {
                look_alikes.check(tape, at, visitor)?;
                self.visit(*union, tape, at, parent, visitor)
            }
            (Instruction::Unreachable(why), Slot::Record(_) | Slot::Map(_) | Slot::List(_)) => {
                visitor.unreachable(at, why)
            }
            (Instruction::TypeUrl(tagged), slot) => {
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

impl Site {
    #[inline(always)]
    fn visit(
        &self,
        tape: &mut Tape<'_>,
        at: usize,
        parent: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        if !self.exists_unset && matches!(tape.cells[at].slot, Slot::Absent) {
            return Ok(());
        }
        let &Self { ref name, ref full_name, ref tags, declared, field_type, .. } = self;
        let name = LeafName::Declared(name);
        visitor.leaf(
            tape,
            &Leaf { at, parent, declared, name, full_name, tags, field_type, portability: self },
        )
    }
}

impl Portability for Site {
    fn is_portable(&self, _: &Tape<'_>) -> bool {
        self.is_portable
    }
}
