//! Protobuf lets a field become a narrower integer, and cuts what does not fit. This refuses it.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
};

use crate::{
    Limits, Result,
    formats::unfit,
    record::{Document, Slot, Tape},
    schema::{Kind, NodeId, RecordType},
};

pub(crate) struct Narrowing {
    writer: RecordType,
    /// What the reader can hold of the writer's fields, which each have a type of their own.
    ranges: HashMap<NodeId, RangeInclusive<i128>>,
}

impl Narrowing {
    /// `None` if the reader can hold every integer of the writer's.
    pub fn new(writer: &RecordType, reader: &RecordType) -> Option<Self> {
        let (written, wanted) = (writer.loaded.protobuf()?, reader.loaded.protobuf()?);
        let (mut queue, mut seen) = (vec![(writer.node, reader.node)], HashSet::new());
        let mut ranges = HashMap::new();
        while let Some((from, to)) = queue.pop() {
            if let (Ok(from), Ok(to)) = (written.layout(from), wanted.layout(to)) {
                let pairs = from.fields.iter().filter_map(|field| {
                    Some((field.item, to.fields[to.position(field.number)?].item))
                });
                queue.extend(pairs.filter(|pair| seen.insert(*pair)));
            } else if let Some(held) = range(&writer.shape()[from].kind)
                && let Some(room) = range(&reader.shape()[to].kind)
                && !(room.contains(held.start()) && room.contains(held.end()))
            {
                ranges.insert(from, room);
            }
        }
        (!ranges.is_empty()).then(|| Self { writer: writer.clone(), ranges })
    }

    pub fn check(&self, payload: &[u8], limits: Limits) -> Result<()> {
        let Some(schema) = self.writer.loaded.protobuf() else { return Ok(()) };
        let (mut tape, shape) = (Tape { limits, ..Tape::default() }, self.writer.shape());
        let root = super::decode(&mut tape, schema, shape, self.writer.node, payload)?;
        let root = tape.push(root);
        let cut = tape.cells.iter().enumerate().filter(|(_, cell)| {
            let number = match cell.slot {
                Slot::Int(number) => i128::from(number),
                Slot::UInt(number) => i128::from(number),
                _ => return false,
            };
            self.ranges.get(&cell.node).is_some_and(|room| !room.contains(&number))
        });
        let cut: Vec<_> = cut.map(|(at, _)| at).collect();
        if cut.is_empty() {
            return Ok(());
        }
        let paths = crate::record::paths_to(&Document { tape: &tape, shape }, root, &cut);
        let error = unfit("the number does not fit the reader's narrower type");
        Err(error.at(paths.into_iter().next().unwrap_or_default()))
    }
}

fn range(kind: &Kind) -> Option<RangeInclusive<i128>> {
    Some(match kind {
        Kind::Bool => 0..=1,
        Kind::Int | Kind::Enum(_) => i32::MIN.into()..=i32::MAX.into(),
        Kind::Long => i64::MIN.into()..=i64::MAX.into(),
        Kind::UInt => 0..=u32::MAX.into(),
        Kind::ULong => 0..=u64::MAX.into(),
        _ => return None,
    })
}
