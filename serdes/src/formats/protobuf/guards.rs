//! Refuses a record that a reader's Protobuf schema would misread.

use std::ops::RangeInclusive;

use crate::{
    Limits, Result,
    error::unfit,
    record::{Cell, Slot, Tape},
    schema::RecordType,
    shape::{Kind, NodeId},
};

/// The tests that a writer's record must pass before a reader's schema reads its bytes.
pub(crate) struct Guards {
    writer: RecordType,
    /// For each pair of a writer's message and a reader's. The first is the record's own.
    messages: Vec<MessageGuards>,
}

#[derive(Default)]
pub(crate) struct MessageGuards {
    pub(super) own: Vec<Guard>,
    /// The position of each field that holds messages, and the pair that those make.
    pub(super) nested: Vec<(usize, usize)>,
}

pub(super) struct Guard {
    /// The position of the writer's field.
    pub position: usize,
    pub test: Test,
    pub reason: String,
}

pub(super) enum Test {
    Unset,
    AtMostOneItem,
    /// Of the fields at these positions.
    AtMostOneOf(Vec<usize>),
    Within(RangeInclusive<i128>),
    /// The enum's number is none of these, which are sorted.
    NotAmong(Vec<i32>),
}

impl Guards {
    /// `None` if the reader reads every record of the writer's as it is.
    pub fn new(writer: &RecordType, messages: Vec<MessageGuards>) -> Option<Self> {
        let is_needed = messages.iter().any(|message| !message.own.is_empty());
        is_needed.then(|| Self { writer: writer.clone(), messages })
    }

    pub fn check(&self, payload: &[u8], limits: Limits) -> Result<()> {
        let Some(schema) = self.writer.loaded.protobuf() else { return Ok(()) };
        let mut tape = Tape { limits, ..Tape::default() };
        let (shape, node) = (self.writer.shape(), self.writer.node);
        let root = super::decode(&mut tape, &schema.layouts, shape, node, payload)?;
        self.value(&tape, &root, (node, 0))
    }

    /// Checks the messages in `cell`, which have the writer's type `node` and make the pair `pair`.
    fn value(&self, tape: &Tape<'_>, cell: &Cell<'_>, of: (NodeId, usize)) -> Result<()> {
        match cell.slot {
            Slot::Record(span) => self.message(tape, &tape.cells[span.range()], of),
            Slot::List(span) => (tape.cells[span.range()].iter().enumerate())
                .try_for_each(|(at, item)| self.value(tape, item, of).map_err(|e| e.in_item(at))),
            Slot::Map(span) => (tape.cells[span.range()].chunks_exact(2).enumerate()).try_for_each(
                |(at, entry)| self.message(tape, entry, of).map_err(|e| e.in_item(at)),
            ),
            _ => Ok(()),
        }
    }

    fn message(
        &self,
        tape: &Tape<'_>,
        cells: &[Cell<'_>],
        (node, pair): (NodeId, usize),
    ) -> Result<()> {
        let shape = self.writer.shape();
        let (Some(record), Some(schema)) = (shape.record(node), self.writer.loaded.protobuf())
        else {
            return Ok(());
        };
        let layout = schema.layout(node)?;
        for Guard { position, test, reason } in &self.messages[pair].own {
            let (field, slot) = (&layout.fields[*position], cells[*position].slot);
            let is_enum = matches!(shape[field.node].kind, Kind::Enum(_));
            // An enum's first symbol is not on the wire, but it is a value all the same.
            let is_implied = is_enum && !field.has_presence && matches!(test, Test::NotAmong(_));
            let slot = if is_implied && is_absent(slot) { Slot::Enum(0) } else { slot };
            let error = match (test, slot) {
                (Test::Within(_) | Test::NotAmong(_), Slot::List(span)) => {
                    let mut items = tape.cells[span.range()].iter();
                    let index = items.position(|item| !test.passes(item.slot, cells));
                    index.map(|index| unfit(reason).in_item(index))
                }
                _ => (!test.passes(slot, cells)).then(|| unfit(reason)),
            };
            if let Some(error) = error {
                return Err(error.in_field(&record.fields[*position].name));
            }
        }
        for &(position, pair) in &self.messages[pair].nested {
            (self.value(tape, &cells[position], (layout.fields[position].item, pair)))
                .map_err(|error| error.in_field(&record.fields[position].name))?;
        }
        Ok(())
    }
}

impl Test {
    fn passes(&self, slot: Slot<'_>, fields: &[Cell<'_>]) -> bool {
        match (self, slot) {
            (Self::Unset, _) => is_absent(slot),
            (Self::AtMostOneItem, Slot::List(span)) => span.len <= 1,
            (Self::AtMostOneOf(members), _) => {
                members.iter().filter(|&&member| !is_absent(fields[member].slot)).count() <= 1
            }
            (Self::Within(room), Slot::Int(number)) => room.contains(&number.into()),
            (Self::Within(room), Slot::UInt(number)) => room.contains(&number.into()),
            (Self::Within(room), Slot::Enum(number)) => room.contains(&number.into()),
            (Self::NotAmong(moved), Slot::Enum(number)) => moved.binary_search(&number).is_err(),
            _ => true,
        }
    }
}

fn is_absent(slot: Slot<'_>) -> bool {
    matches!(slot, Slot::Absent)
}
