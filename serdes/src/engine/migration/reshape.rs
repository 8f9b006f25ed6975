//! Moves, drops and adds an object's members on the tape, with no expression engine.

use crate::{
    Result,
    record::{Cell, Slot, Span, Tape},
    rules::{Reshape, Source},
};

/// The new root, or `None` if this case is the expression engine's.
pub(in crate::engine) fn apply(
    reshape: &Reshape,
    tape: &mut Tape<'_>,
    root: usize,
) -> Result<Option<usize>> {
    let Slot::Map(span) = tape.cells[root].slot else { return Ok(None) };
    if copies_a_member(reshape) {
        return Ok(None);
    }
    let mark = tape.open.len();
    for key in span.range().step_by(2).filter(|_| reshape.keep_others) {
        let name = tape.str(&tape.cells[key].slot).unwrap_or_default();
        if !reshape.dropped.iter().any(|dropped| dropped == name) {
            tape.add_child(tape.cells[key])?;
            tape.add_child(tape.cells[key + 1])?;
        }
    }
    for (name, source) in &reshape.assigned {
        let value = match source {
            Source::Constant(value) => tape.add_value(value, 1)?,
            Source::Member(from) => match value_of(tape, &tape.cells[span.range()], from) {
                Some(at) => tape.cells[span.start as usize + at],
                None => continue,
            },
        };
        if let Some(at) = value_of(tape, &tape.open[mark..], name) {
            tape.open[mark + at] = value;
        } else {
            let key = Cell::untyped(Slot::Text(tape.add_text(name)?));
            tape.add_child(key)?;
            tape.add_child(value)?;
        }
    }
    let members: Span = tape.close(mark);
    Ok(Some(tape.push(Cell::untyped(Slot::Map(members)))))
}

/// Two places would then share their cells, and a field rule would change them twice.
fn copies_a_member(reshape: &Reshape) -> bool {
    reshape.assigned.iter().enumerate().any(|(index, (_, source))| {
        let Source::Member(name) = source else { return false };
        reshape.keep_others && !reshape.dropped.contains(name)
            || reshape.assigned[..index].iter().any(|(_, earlier)| earlier == source)
    })
}

fn value_of(tape: &Tape<'_>, members: &[Cell<'_>], name: &str) -> Option<usize> {
    let position = members.iter().step_by(2).position(|key| tape.str(&key.slot) == Some(name))?;
    Some(2 * position + 1)
}
