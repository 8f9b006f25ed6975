//! Finds the records and objects that have sealed fields, empties those and fills them again.

use std::io::Write;

use super::values;
use crate::{
    Error, ErrorKind, Result,
    coverage::{Fate, Holder, Sealing},
    formats::varint::{self, Input},
    record::{
        Cell, Slot, Span, Tape,
        json::{self, NonFinite},
    },
    shape::{NodeId, Shape},
};

/// Lists the holders of one record, and names their places in `binding`.
pub(super) struct Search<'s, 'a> {
    pub plan: &'s Sealing,
    pub tape: &'s Tape<'a>,
    pub binding: &'s mut Vec<u8>,
    /// Each holder's cell and its position in the plan. Inner ones come first, since changing an
    /// object moves its members' cells.
    pub found: &'s mut Vec<(usize, usize)>,
    /// Room to sort keys in.
    pub keys: &'s mut Vec<usize>,
}

/// Which of a value's `branches` it took.
#[inline]
pub(super) fn branch_of(plan: &Sealing, branches: &[usize], cell: &Cell<'_>) -> Option<usize> {
    branches.iter().copied().find(|&it| plan.holders[it].node.is_none_or(|node| node == cell.node))
}

impl Search<'_, '_> {
    pub fn holder(&mut self, at: usize, position: usize) -> Result<()> {
        let holder = &self.plan.holders[position];
        match self.tape.cells[at].slot {
            Slot::Record(span) => {
                for member in &holder.members {
                    self.enter(
                        span.start as usize + member.position,
                        &member.fate,
                        member.name.as_bytes(),
                    )?;
                }
            }
            Slot::Map(span) => self.entries(span, holder)?,
            Slot::List(span) if holder.node.is_some() || !holder.is_covered => {
                return span.range().try_for_each(|at| self.enter(at, &holder.items, b""));
            }
            Slot::Null | Slot::Absent => return Ok(()),
            _ if holder.is_covered => {
                return Err(Error::new(
                    ErrorKind::Encryption,
                    "a tagged value is not the object that its schema describes",
                ));
            }
            _ => return Ok(()),
        }
        if !holder.names.is_empty() {
            self.binding.extend_from_slice(holder.names.as_bytes());
            self.found.push((at, position));
        }
        Ok(())
    }

    #[inline]
    fn enter(&mut self, at: usize, fate: &Fate, name: &[u8]) -> Result<()> {
        let Fate::Entered(branches) = fate else { return Ok(()) };
        let Some(holder) = branch_of(self.plan, branches, &self.tape.cells[at]) else {
            return Ok(());
        };
        let start = self.binding.len();
        self.binding.extend_from_slice(name);
        self.binding.push(b'{');
        let found = self.found.len();
        self.holder(at, holder)?;
        if self.found.len() == found {
            self.binding.truncate(start)
        } else {
            self.binding.push(b'}')
        }
        Ok(())
    }

    /// Goes by the keys' order, since a program that passes a record on may change the entries'.
    fn entries(&mut self, span: Span, holder: &Holder) -> Result<()> {
        let (tape, start) = (self.tape, self.keys.len());
        let fate = |key: usize| holder.fate_of(tape, &tape.cells[key]);
        let number = |key: usize| match tape.cells[key].slot {
            Slot::Int(number) => Some(i128::from(number)),
            Slot::UInt(number) => Some(number.into()),
            Slot::Bool(flag) => Some(flag.into()),
            _ => None,
        };
        let is_scalar = |key: usize| {
            !matches!(tape.cells[key + 1].slot, Slot::Record(_) | Slot::List(_) | Slot::Map(_))
        };
        for key in span.range().step_by(2).filter(|it| holder.node.is_none() || !is_scalar(*it)) {
            self.keys.extend(matches!(fate(key)?, Fate::Entered(_)).then_some(key));
        }
        self.keys[start..].sort_unstable_by_key(|&key| {
            (number(key).unwrap_or(0), tape.key(&tape.cells[key]), key)
        });
        for at in start..self.keys.len() {
            let (key, mut digits) = (self.keys[at], Vec::new());
            // Protobuf leaves out a key that is zero or empty, so both have no text.
            number(key).filter(|it| *it != 0).inspect(|it| _ = write!(digits, "{it}"));
            self.enter(
                key + 1,
                fate(key)?,
                if digits.is_empty() { tape.key(&tape.cells[key]) } else { &digits },
            )?;
        }
        self.keys.truncate(start);
        Ok(())
    }
}

/// The sealed fields of a record: each one's position and type, and what is left in its place.
fn sealed_fields<'h>(
    shape: &'h Shape,
    holder: &'h Holder,
) -> impl Iterator<Item = (usize, NodeId, Cell<'static>)> + 'h {
    let record = holder.node.and_then(|node| shape.record(node));
    holder.members.iter().filter_map(move |member| match member.fate {
        Fate::Sealed(vacancy) => {
            Some((member.position, record?.fields[member.position].node, vacancy))
        }
        _ => None,
    })
}

/// Moves the sealed values of the holder in the cell `at` to `out`.
pub(super) fn empty(
    tape: &mut Tape<'_>,
    shape: &Shape,
    (at, holder): (usize, &Holder),
    out: &mut Vec<u8>,
) -> Result<()> {
    match tape.cells[at].slot {
        Slot::Record(span) => {
            sealed_fields(shape, holder).try_for_each(|(position, node, vacancy)| {
                let cell =
                    std::mem::replace(&mut tape.cells[span.start as usize + position], vacancy);
                values::write(tape, shape, &cell, node, out)
            })
        }
        Slot::Map(span) => {
            let (mark, mut end) = (tape.open.len(), span.start as usize);
            for key in span.range().step_by(2) {
                let mut pair = [tape.cells[key], tape.cells[key + 1]];
                if let Fate::Sealed(vacancy) = holder.fate_of(tape, &pair[0])? {
                    tape.open.extend(pair);
                    pair[1] = *vacancy;
                }
                if !matches!(pair[1].slot, Slot::Absent) {
                    tape.cells[end..end + 2].copy_from_slice(&pair);
                    end += 2;
                }
            }
            tape.cells[at].slot = Slot::Map(Span::new(span.start as usize..end));
            let (moved, start) = (Cell::untyped(Slot::Map(tape.close(mark))), out.len());
            json::print(tape, &moved, NonFinite::Refuse, out)?;
            let length = out.len() - start;
            varint::write(length as u64, out);
            let prefix = out.len() - start - length;
            out[start..].rotate_right(prefix);
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Undoes [`empty`].
pub(super) fn fill(
    tape: &mut Tape<'_>,
    shape: &Shape,
    (at, holder): (usize, &Holder),
    input: &mut Input<'_>,
) -> Result<()> {
    match tape.cells[at].slot {
        Slot::Record(span) => sealed_fields(shape, holder).try_for_each(|(position, node, _)| {
            tape.cells[span.start as usize + position] = values::read(tape, shape, input, node, 0)?;
            Ok(())
        }),
        Slot::Map(kept) => {
            let moved = json::parse_copied(tape, varint::utf8(values::counted(input)?)?, 0)?;
            let (Slot::Map(moved), mark) = (moved.slot, tape.open.len()) else {
                return Err(values::misfit());
            };
            kept.range().chain(moved.range()).try_for_each(|at| tape.add_child(tape.cells[at]))?;
            tape.cells[at].slot = Slot::Map(tape.close_object(mark));
            Ok(())
        }
        _ => Ok(()),
    }
}
