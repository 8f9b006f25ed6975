//! Runs a rule on each value that its tags select.

use super::{Act, Role, Step};
use crate::{
    Direction, Error, ErrorKind, Format, Result, RuleKind, Value,
    coverage::Need,
    engine::{
        Journal,
        ciphertexts::{Left, Reason as WhyLeft},
        migration::fit_protobuf,
        scratch::{Draft, Tools},
        walk::{Leaf, LeafName, Visitor, Walk},
    },
    formats::{
        avro::{Dialect, bind},
        codec::{Decoder, as_json},
    },
    record::{Cell, Document, Slot, Tape, path_to},
    rules::{FieldOutcome, FieldRef, FieldRule, FieldType, Halt, Output, Reason},
    schema::RecordType,
    shape::Shape,
};

#[inline(never)]
pub(super) fn apply(
    step: &Step,
    (rule, walk): (&dyn FieldRule, &Walk),
    record: &RecordType,
    draft: &mut Draft<'_>,
    Tools { output, trail, .. }: &mut Tools,
    journal: &mut Journal,
) -> Result<(), Halt> {
    output.steps_spent = 0;
    let mut applier =
        Applier { step, rule, record, shape: record.shape(), output, journal, trouble: None };
    let mut result = walk.run(&mut draft.tape, draft.root, trail, &mut applier);
    if draft.tape.has_unknown_fields && result.is_ok() {
        result = applier.refuse_unknown_fields(walk, &draft.tape);
    }
    match applier.trouble {
        None => result,
        Some(trouble) => trouble.into_result(result, record, draft),
    }
}

#[cold]
pub(super) fn located(error: Error, at: usize, record: &RecordType, draft: &Draft<'_>) -> Error {
    let document = Document { tape: &draft.tape, shape: record.shape() };
    error.at(path_to(&document, draft.root, at))
}

struct Applier<'a> {
    step: &'a Step,
    rule: &'a dyn FieldRule,
    record: &'a RecordType,
    shape: &'a Shape,
    output: &'a mut Output,
    journal: &'a mut Journal,
    trouble: Option<Trouble>,
}

/// What keeps a rule from having passed, although its walk may have gone on to other values.
enum Trouble {
    /// It failed on the value in this cell.
    Failure(Error, usize),
    Deferred,
}

impl Trouble {
    #[cold]
    fn into_result(
        self,
        walked: Result<(), Halt>,
        record: &RecordType,
        draft: &Draft<'_>,
    ) -> Result<(), Halt> {
        match (walked, self) {
            (Err(halt), _) if !matches!(*halt.0, Reason::Failed(_)) => Err(halt),
            (_, Self::Failure(error, at)) => Err(located(error, at, record, draft).into()),
            (walked, Self::Deferred) => walked.and(Err(Halt(Box::new(Reason::Deferred)))),
        }
    }
}

impl Visitor for Applier<'_> {
    #[inline]
    fn leaf(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        if self.journal.ciphertexts.is_some() && self.passes_over(tape, leaf)? {
            return Ok(());
        }
        // An erased value is no value.
        if !self.journal.erased.is_empty() && super::seal::is_vacant(tape, &tape.cells[leaf.at]) {
            return Ok(());
        }
        self.apply(tape, leaf, false).or_else(|halt| self.recover(halt, tape, leaf))
    }

    fn further_layer(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        if self.step.direction == Direction::Write {
            return self.leaf(tape, leaf);
        }
        // Format version 1 wrote one layer. Only a further one passes the cipher's own check.
        if !self.passes_over(tape, leaf)? {
            let _ = self.apply(tape, leaf, false);
        }
        Ok(())
    }

    fn unreachable(&mut self, at: usize, why: &str) -> Result<(), Halt> {
        let (kind, done) = match self.step.role {
            Role::Encrypts => (ErrorKind::Encryption, "encrypted"),
            _ => (ErrorKind::RuleFailed, "masked"),
        };
        self.fail(Error::new(kind, format!("the value is tagged and cannot be {done}: {why}")), at)
    }
}

impl Applier<'_> {
    #[inline(always)]
    fn apply(
        &mut self,
        tape: &mut Tape<'_>,
        leaf: &Leaf<'_>,
        may_be_clear: bool,
    ) -> Result<(), Halt> {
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
            may_be_clear,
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
                self.leave(tape, leaf.at, WhyLeft::Intended);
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
            _ if leaf.field_type == FieldType::Record => {
                let message = RecordType::new(&self.record.loaded, tape.cells[leaf.at].node);
                let bound = as_message(&message, tape, cell);
                tape.cells[leaf.at] =
                    bound.map_err(|error| error.context("the result does not fit the field"))?;
            }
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

    /// Whether the value is one that an earlier rule left encrypted, and this rule leaves it so.
    #[cold]
    fn passes_over(&mut self, tape: &Tape<'_>, leaf: &Leaf<'_>) -> Result<bool, Halt> {
        let left =
            self.journal.left_encrypted().and_then(|it| it.get(tape, &tape.cells[leaf.at].slot));
        match (left, self.step.role) {
            (None, _) | (_, Role::Masks { reads_value: false }) => Ok(false),
            (Some(_), Role::Decrypts { .. }) => Ok(true),
            (Some(Left { rule, reason: WhyLeft::Deferred }), _) => {
                Err(Halt(Box::new(Reason::NeedsPlaintext(rule))))
            }
            _ if self.step.rule.kind == RuleKind::Transform => Ok(true),
            _ => self
                .fail(Error::new(ErrorKind::Encryption, "the value is still encrypted"), leaf.at)
                .map(|()| true),
        }
    }

    /// Deals with a rule that gave no result for a value.
    #[cold]
    #[inline(never)]
    fn recover(
        &mut self,
        mut halt: Halt,
        tape: &mut Tape<'_>,
        leaf: &Leaf<'_>,
    ) -> Result<(), Halt> {
        let position = self.step.position;
        if let Role::Decrypts { need, is_portable } = self.step.role {
            if !(is_portable && leaf.portability.is_portable(tape)) {
                let Err(again) = self.apply(tape, leaf, true) else { return Ok(()) };
                halt = again;
            }
            let is_in_earnest = self.journal.failed_load(position).is_some()
                || self
                    .journal
                    .ciphertexts
                    .as_ref()
                    .is_some_and(|it| it.in_earnest.contains(&position));
            if need == Need::No && !is_in_earnest && matches!(self.step.on_success, Act::Continue) {
                self.leave(tape, leaf.at, WhyLeft::Deferred);
                if let Ok(load) = halt.into_load() {
                    self.journal.ciphertexts.get_or_insert_default().keep_load(position, load);
                }
                self.trouble.get_or_insert(Trouble::Deferred);
                return Ok(());
            }
        }
        let error = match (&*halt.0, self.journal.failed_load(position)) {
            (Reason::Failed(error), _) | (Reason::Waiting(_), Some(error)) => error.clone(),
            _ => return Err(halt),
        };
        if matches!(self.step.role, Role::Decrypts { .. }) {
            self.leave(tape, leaf.at, WhyLeft::Tolerated);
        }
        self.fail(error, leaf.at)
    }

    fn leave(&mut self, tape: &Tape<'_>, at: usize, reason: WhyLeft) {
        let left = Left { rule: self.step.position, reason };
        self.journal.ciphertexts.get_or_insert_default().leave(tape, at, left);
    }

    #[cold]
    fn refuse_unknown_fields(&mut self, walk: &Walk, tape: &Tape<'_>) -> Result<(), Halt> {
        let has_unknown = |cell: &Cell<'_>| matches!(cell.slot, Slot::Record(it) if tape.bytes(&tape.cells[it.range().end - 1].slot).is_some());
        match tape.cells.iter().position(has_unknown) {
            Some(at)
                if self.step.hides()
                    && self.step.direction == Direction::Write
                    && !walk.is_empty() =>
            {
                self.fail(unknown_fields(), at)
            }
            _ => Ok(()),
        }
    }

    /// Keeps the first failure, or an outage. If the contract tolerates it, the other values get
    /// their turn.
    #[cold]
    fn fail(&mut self, error: Error, at: usize) -> Result<(), Halt> {
        let goes_on = matches!(self.step.on_failure, Act::Continue | Act::Custom(_))
            && (self.step.role != Role::Other || error.kind() != ErrorKind::Limit)
            && !error.is_retriable();
        if error.is_retriable() || !matches!(self.trouble, Some(Trouble::Failure(..))) {
            self.trouble = Some(Trouble::Failure(error.clone(), at));
        }
        if goes_on { Ok(()) } else { Err(error.into()) }
    }
}

/// Gives a rule's result the type of a Protobuf message whose fields are all plain values.
fn as_message<'a>(message: &RecordType, tape: &mut Tape<'a>, result: Cell<'a>) -> Result<Cell<'a>> {
    let (mut payload, mut decoded) = (Vec::new(), Tape::default());
    let result = fit_protobuf(tape, message.shape(), result, message.node)?;
    message.append_message(tape, result, Dialect::JSON_FORM, &mut payload)?;
    let root = Decoder::new(message, message, None)?.decode(&mut decoded, &payload)?;
    let Slot::Record(fields) = root.slot else { return Ok(Cell::ABSENT) };
    let span = tape.reserve(fields.len as usize)?;
    for (from, to) in decoded.cells[fields.range()].iter().zip(span.range()) {
        let slot = match from.slot {
            Slot::Int(number) => Slot::Int(number),
            Slot::UInt(number) => Slot::UInt(number),
            Slot::Bytes(bytes) => Slot::Blob(tape.add_blob(bytes)?),
            _ => Slot::Absent,
        };
        tape.set(to, slot, from.node);
    }
    Ok(Cell::new(Slot::Record(span), message.node))
}

/// The schema cannot say whether a field that it lacks is one to protect, so none may be written.
#[cold]
pub(super) fn unknown_fields() -> Error {
    let message = "the message has fields that the registered schema lacks, and they would be \
                   written in clear";
    Error::new(ErrorKind::Encryption, message)
}
