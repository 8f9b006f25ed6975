//! Runs a rule on each value that its tags select.

use super::{Act, Step};
use crate::{
    Direction, Error, ErrorKind, Format, Result, Value,
    engine::{
        Journal,
        scratch::{Draft, Tools},
        walk::{Leaf, LeafName, Visitor, Walk},
    },
    formats::{
        avro::{Dialect, bind},
        codec::as_json,
    },
    record::{Cell, Document, Slot, Tape, path_to},
    rules::{FieldOutcome, FieldRef, FieldRule, FieldType, Halt, Output, Reason},
    schema::{RecordType, Shape},
};

#[inline]
pub(super) fn apply(
    step: &Step,
    (rule, walk): (&dyn FieldRule, &Walk),
    record: &RecordType,
    draft: &mut Draft<'_>,
    Tools { output, trail, cells: sealed, .. }: &mut Tools,
    journal: &mut Journal,
) -> Result<(), Halt> {
    sealed.clear();
    output.steps_spent = 0;
    let (shape, failed_load) = (record.shape(), journal.failed_load(step.position));
    let mut applier = Applier { step, rule, shape, output, sealed, failed_load, failure: None };
    let result = walk.run(&mut draft.tape, draft.root, trail, &mut applier);
    let failure = applier.failure;
    if !sealed.is_empty() {
        report_sealed(record, draft, sealed, journal);
    }
    match (result, failure) {
        (Err(halt), Some(_)) if matches!(*halt.0, Reason::Waiting(_)) => Err(halt),
        (_, Some((error, at))) => Err(located(error, at, record, draft).into()),
        (result, None) => result,
    }
}

#[cold]
pub(super) fn located(error: Error, at: usize, record: &RecordType, draft: &Draft<'_>) -> Error {
    let document = Document { tape: &draft.tape, shape: record.shape() };
    error.with_path(path_to(&document, draft.root, &[at]).pop().unwrap_or_default())
}

#[cold]
pub(super) fn report_sealed(
    record: &RecordType,
    draft: &Draft<'_>,
    cells: &mut [usize],
    journal: &mut Journal,
) {
    cells.sort_unstable();
    let document = Document { tape: &draft.tape, shape: record.shape() };
    journal.sealed.extend(path_to(&document, draft.root, cells));
}

struct Applier<'a> {
    step: &'a Step,
    rule: &'a dyn FieldRule,
    shape: &'a Shape,
    output: &'a mut Output,
    /// The cells that stay ciphertext.
    sealed: &'a mut Vec<usize>,
    /// Why the last wait of this rule was in vain.
    failed_load: Option<&'a Error>,
    failure: Option<(Error, usize)>,
}

impl Visitor for Applier<'_> {
    #[inline]
    fn leaf(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        self.apply(tape, leaf).or_else(|halt| self.fail(halt, leaf.at))
    }

    fn unreachable(&mut self, at: usize, why: &'static str) -> Result<(), Halt> {
        let message = format!("the value is tagged and cannot be encrypted: {why}");
        self.fail(Error::new(ErrorKind::Encryption, message).into(), at)
    }
}

impl Applier<'_> {
    #[inline(always)]
    fn apply(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        let document = Document { tape, shape: self.shape };
        let field = FieldRef {
            value: document.at(leaf.at),
            parent: document.at(leaf.parent),
            name: match leaf.name {
                LeafName::Declared(name) => name,
                LeafName::Key(key) => tape.str(&tape.cells[key].slot).unwrap_or_default(),
            },
            full_name: leaf.full_name,
            tags: leaf.tags,
            field_type: leaf.field_type,
            may_be_clear: false,
        };
        self.output.text.clear();
        self.output.bytes.clear();
        let slot = match (self.rule.apply(&field, self.output)?, leaf.field_type) {
            (FieldOutcome::Pass, _) => return Ok(()),
            (FieldOutcome::Text, FieldType::String) => {
                Slot::Text(tape.add_text(&self.output.text)?)
            }
            (FieldOutcome::Bytes, FieldType::Bytes) => {
                Slot::Blob(tape.add_blob(&self.output.bytes)?)
            }
            (outcome, _) => return Ok(self.other(outcome, tape, leaf)?),
        };
        self.step.may_replace()?;
        tape.cells[leaf.at].slot = slot;
        Ok(())
    }

    #[inline(never)]
    fn other(&mut self, outcome: FieldOutcome, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<()> {
        // An item of a list or a value of a map cannot be unset.
        let can_be_unset = self.shape.format == Format::Protobuf
            && matches!(tape.cells[leaf.parent].slot, Slot::Record(it) if it.range().contains(&leaf.at));
        let cell = match outcome {
            FieldOutcome::Pass => return Ok(()),
            FieldOutcome::Fail => return Err(self.step.violation()),
            FieldOutcome::Sealed => {
                self.sealed.push(leaf.at);
                return Ok(());
            }
            FieldOutcome::Text => Cell::untyped(Slot::Text(tape.add_text(&self.output.text)?)),
            FieldOutcome::Bytes => Cell::untyped(Slot::Blob(tape.add_blob(&self.output.bytes)?)),
            FieldOutcome::Replace(Value::Null) if can_be_unset => Cell::ABSENT,
            FieldOutcome::Replace(value) => tape.add_value(&value, 0)?,
        };
        self.step.may_replace()?;
        match (self.shape.format, cell.slot) {
            (Format::Json, _) => {
                tape.cells[leaf.at] = cell;
                as_json(tape, leaf.at)?;
            }
            (_, Slot::Absent) => tape.cells[leaf.at].slot = Slot::Absent,
            _ => {
                // The branch that the value had comes first, so that a union stays as it was.
                let own = tape.cells[leaf.at].node;
                let mut fit = |node| bind(tape, self.shape, cell, node, Dialect::RULE_RESULT, 0);
                let bound = fit(own).or_else(|_| fit(leaf.declared));
                tape.cells[leaf.at] =
                    bound.map_err(|error| error.context("the result does not fit the field"))?;
            }
        }
        Ok(())
    }

    /// Keeps the first failure. If the contract tolerates it, the other values get their turn.
    #[cold]
    fn fail(&mut self, halt: Halt, at: usize) -> Result<(), Halt> {
        let error = match (&*halt.0, self.failed_load) {
            (Reason::Failed(error), _) | (Reason::Waiting(_), Some(error)) => error.clone(),
            (Reason::Waiting(_), None) => return Err(halt),
        };
        if self.step.protects && self.step.direction == Direction::Read {
            self.sealed.push(at);
        }
        let goes_on = matches!(self.step.on_failure, Act::Continue | Act::Custom(_))
            && (self.step.protects || error.kind() != ErrorKind::Limit);
        let (first, _) = self.failure.get_or_insert((error, at));
        if goes_on { Ok(()) } else { Err(first.clone().into()) }
    }
}
