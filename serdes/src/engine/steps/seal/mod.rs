//! Runs a rule that moves all its values into one ciphertext.

mod compile;
mod holders;
mod person;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use base64_simd::STANDARD;

use self::holders::{Search, branch_of, empty, fill};
use self::person::Person;
use super::{
    Stages, Step, Work,
    fields::{located, unknown_fields},
};
use crate::{
    Direction, Error, ErrorKind, Result,
    coverage::{Disclosure, Fate, Sealing},
    engine::{
        Attempt,
        scratch::{Draft, Tools},
        walk::{Leaf, Visitor, Walk},
    },
    error::Segment,
    formats::varint::Input,
    record::{Cell, Document, Slot, Span, Tape, paths_to},
    rules::{Halt, Opened, SealRule},
    schema::{Detail, RecordType},
    shape::Kind,
};

pub(in crate::engine) struct Seal {
    pub rule: Box<dyn SealRule>,
    pub plan: Sealing,
    pub target: String,
    /// Gives the id of a record's person.
    pub person: Option<Person>,
    /// Finds the covered values that the plan has missed, where there can be any.
    pub leftovers: Option<Walk>,
    /// Whether only a validation can tell that the sealed record still fits its JSON Schema.
    pub validates: bool,
}

/// A sealing rule's working memory.
#[derive(Default)]
pub(in crate::engine) struct Buffers {
    values: Vec<u8>,
    binding: Vec<u8>,
    holders: Vec<(usize, usize)>,
    keys: Vec<usize>,
    /// The record's person for each rule, by the rule's position, and whether it was found.
    persons: Vec<(u32, String, Result<()>)>,
}

impl Buffers {
    pub fn footprint(&self) -> usize {
        self.values.len() + self.binding.len()
    }
}

/// Notes who the record is about, before any rule masks or encrypts the id.
#[inline(never)]
pub(super) fn identify(stages: &Stages, record: &RecordType, draft: &Draft<'_>, tools: &mut Tools) {
    let document = Document { tape: &draft.tape, shape: record.shape() };
    let (persons, mut count) = (&mut tools.seal.persons, 0);
    for step in stages.steps() {
        if let Work::Seal(seal) = &step.work
            && let Some(person) = &seal.person
        {
            if persons.len() == count {
                persons.push((0, String::new(), Ok(())));
            }
            let (position, id, found) = &mut persons[count];
            (*position, *found) = (step.position, person.find(document.at(draft.root), id));
            count += 1;
        }
    }
    persons.truncate(count);
}

impl Seal {
    #[inline(never)]
    pub(super) fn apply(
        &self,
        step: &Step,
        record: &RecordType,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<(), Halt> {
        let top = branch_of(&self.plan, &self.plan.roots, &draft.tape.cells[draft.root]);
        let top = top.ok_or_else(|| failure("the record has no field for the sealed values"))?;
        let held = self.take_target(&mut draft.tape, draft.root, (record, top))?;
        let Buffers { values, binding, holders: found, keys, .. } = &mut tools.seal;
        values.clear();
        binding.clear();
        found.clear();
        keys.clear();
        Search { plan: &self.plan, tape: &draft.tape, binding, found, keys }
            .holder(draft.root, top)?;
        tools.output.bytes.clear();
        match step.direction {
            Direction::Write if is_vacant(&draft.tape, &held) => {
                self.seal(step, (record, top), draft, tools)
            }
            Direction::Write => {
                let message = "the field is for the sealed values, so a writer must leave it out";
                Err(Error::new(ErrorKind::InvalidValue, message).in_field(&self.target).into())
            }
            _ => self.open(held, record, draft, tools, run),
        }
    }

    fn seal(
        &self,
        step: &Step,
        (record, top): (&RecordType, usize),
        draft: &mut Draft<'_>,
        tools: &mut Tools,
    ) -> Result<(), Halt> {
        let Tools {
            seal: Buffers { values, binding, holders, persons, .. }, output, trail, ..
        } = tools;
        if draft.tape.has_unknown_fields {
            return Err(unknown_fields().into());
        }
        for &(at, holder) in &*holders {
            empty(&mut draft.tape, record.shape(), (at, &self.plan.holders[holder]), values)?;
        }
        if let Some(walk) = &self.leftovers {
            let mut leftover = Leftover(None);
            walk.run(&mut draft.tape, draft.root, trail, &mut leftover)?;
            if let Some((at, why)) = leftover.0 {
                let error = failure(&format!("the value is tagged and cannot be sealed: {why}"));
                return Err(located(error, at, record, draft).into());
            }
        }
        let person = persons.iter().find(|it| it.0 == step.position && self.person.is_some());
        let person =
            person.map(|(_, id, found)| found.clone().map(|()| id.as_str())).transpose()?;
        self.rule.seal(person, values, binding, &mut output.bytes)?;

        let (tape, root) = (&mut draft.tape, draft.root);
        let (position, node) = self.plan.holders[top].target.ok_or_else(values::misfit)?;
        let slot = if let Kind::Bytes = record.shape()[node].kind {
            Slot::Blob(tape.add_blob(&output.bytes)?)
        } else {
            output.text.clear();
            STANDARD.encode_append(&output.bytes, &mut output.text);
            Slot::Text(tape.add_text(&output.text)?)
        };
        match tape.cells[root].slot {
            Slot::Record(span) => tape.set(span.start as usize + position, slot, node),
            Slot::Map(span) => {
                let (start, key) = (tape.cells.len(), Slot::Text(tape.add_text(&self.target)?));
                tape.cells.extend_from_within(span.range());
                tape.cells.extend([key, slot].map(Cell::untyped));
                tape.cells[root].slot = Slot::Map(Span::new(start..tape.cells.len()));
            }
            _ => return Err(values::misfit().into()),
        }
        if let (true, Detail::Json(schema)) = (self.validates, &record.loaded.schema.detail) {
            let checked = schema.test.check(tape, &tape.cells[root]);
            checked.map_err(|error| {
                error.context("once it is sealed, the record does not fit its schema")
            })?;
        }
        Ok(())
    }

    fn open(
        &self,
        held: Cell<'_>,
        record: &RecordType,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<(), Halt> {
        let (Buffers { values, binding, holders, .. }, tape) = (&mut tools.seal, &mut draft.tape);
        let missing = |why: &str| failure(why).in_field(&self.target);
        if is_vacant(tape, &held) {
            return Err(missing("the record lacks its sealed values").into());
        }
        let sealed = match tape.str(&held.slot) {
            Some(text) => {
                let decoded = STANDARD.decode_append(text, &mut tools.output.bytes);
                decoded.map_err(|_| missing("the value is not base64, so it is not ciphertext"))?;
                &tools.output.bytes
            }
            None => tape.bytes(&held.slot).ok_or_else(|| missing("the value is not ciphertext"))?,
        };
        if self.rule.open(sealed, binding, values)? == Opened::Erased {
            run.journal.erased.extend(self.paths(
                run.disclosure,
                &Document { tape, shape: record.shape() },
                draft.root,
                holders,
            ));
            return Ok(());
        }
        let mut input = Input(values);
        for &(at, holder) in &*holders {
            fill(tape, record.shape(), (at, &self.plan.holders[holder]), &mut input)?;
        }
        if input.0.is_empty() { Ok(()) } else { Err(values::misfit().into()) }
    }

    /// The paths of the sealed fields of these holders.
    #[cold]
    fn paths(
        &self,
        disclosure: &Disclosure,
        document: &Document<'_>,
        root: usize,
        holders: &[(usize, usize)],
    ) -> BTreeSet<String> {
        let (mut by_plan, mut all) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        holders.iter().for_each(|&(at, holder)| by_plan.entry(holder).or_default().push(at));
        for (holder, mut cells) in by_plan {
            let holder = &self.plan.holders[holder];
            let sealed = holder.members.iter().filter(|it| matches!(it.fate, Fate::Sealed(_)));
            let names: Vec<_> = sealed
                .map(|it| &*it.name)
                .chain(holder.sealed_others.as_ref().map(|_| "*"))
                .collect();
            cells.sort_unstable();
            for path in paths_to(document, root, &cells) {
                let spell = |name: &&str| {
                    disclosure.spell(&[&path[..], &[Segment::Field((*name).into())]].concat())
                };
                all.extend(names.iter().map(spell));
            }
        }
        all
    }

    /// Empties the field for the ciphertext, and gives what it held.
    fn take_target<'a>(
        &self,
        tape: &mut Tape<'a>,
        root: usize,
        (record, top): (&RecordType, usize),
    ) -> Result<Cell<'a>> {
        match (tape.cells[root].slot, self.plan.holders[top].target) {
            (Slot::Record(span), Some((position, _))) => {
                let shape = record.shape();
                let field = &shape.record(tape.cells[root].node).ok_or_else(values::misfit)?.fields
                    [position];
                let null = shape
                    .branches(&field.node)
                    .iter()
                    .find(|it| matches!(shape[**it].kind, Kind::Null));
                let vacancy = null
                    .map_or(Cell::new(Slot::Absent, field.node), |it| Cell::new(Slot::Null, *it));
                Ok(std::mem::replace(&mut tape.cells[span.start as usize + position], vacancy))
            }
            (Slot::Map(span), _) => {
                let is_target = |key: &usize| tape.key(&tape.cells[*key]) == self.target.as_bytes();
                let Some(key) = span.range().step_by(2).find(is_target) else {
                    return Ok(Cell::ABSENT);
                };
                let held = tape.cells[key + 1];
                tape.cells.copy_within(key + 2..span.range().end, key);
                tape.cells[root].slot = Slot::Map(Span { len: span.len - 2, ..span });
                Ok(held)
            }
            _ => Err(failure(
                "the record is not an object, so it has no field for the sealed values",
            )),
        }
    }
}

pub(super) fn is_vacant(tape: &Tape<'_>, cell: &Cell<'_>) -> bool {
    matches!(cell.slot, Slot::Absent | Slot::Null)
        || tape
            .str(&cell.slot)
            .map(str::as_bytes)
            .or(tape.bytes(&cell.slot))
            .is_some_and(<[u8]>::is_empty)
}

/// The first covered value that is still in the record, and why.
struct Leftover(Option<(usize, String)>);

impl Visitor for Leftover {
    #[inline]
    fn leaf(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        if is_vacant(tape, &tape.cells[leaf.at]) {
            return Ok(());
        }
        self.unreachable(leaf.at, "tag the field that holds it")
    }

    fn unreachable(&mut self, at: usize, why: &str) -> Result<(), Halt> {
        self.0.get_or_insert_with(|| (at, why.to_owned()));
        Ok(())
    }
}

#[cold]
fn failure(message: &str) -> Error {
    Error::new(ErrorKind::Encryption, message)
}
