//! Bounds the stack and the time that the `jsonschema` crate takes on one value.

use std::cell::Cell;

use crate::record::{Slot, Span, Tape};

/// The stack for one subschema at one level of a value, when its errors are not wanted.
const FRAME: usize = if cfg!(debug_assertions) { 4 << 10 } else { 512 };

thread_local! {
    static VISITS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `test` on a stack that is deep enough for `height` subschemas at every level.
#[inline]
pub(super) fn with_room<T>(tape: &Tape<'_>, height: usize, test: impl FnOnce() -> T) -> T {
    let needed = (tape.cells.len().min(tape.limits.depth) + 1) * (height + 1) * FRAME;
    stacker::maybe_grow(needed, needed + (64 << 10), test)
}

/// Runs a `search` for errors, and tells whether it saw all of `value`.
///
/// The errors of a `oneOf` hold those of each branch, which is exponential in a recursive schema.
/// So after some passes over the value, its containers look empty.
pub(super) fn metered<T>(
    tape: &Tape<'_>,
    value: &Slot<'_>,
    height: usize,
    search: impl FnOnce() -> T,
) -> (T, bool) {
    VISITS_LEFT.set(1_024 + 32 * size(tape, value));
    let found = with_room(tape, 8 * (height + 1), search);
    (found, VISITS_LEFT.replace(usize::MAX) > 0)
}

/// The children of a container, as far as the running search may see them.
#[inline(always)]
pub(super) fn visit(children: Span) -> Span {
    match VISITS_LEFT.get() {
        usize::MAX => children,
        0 => Span::default(),
        left => {
            VISITS_LEFT.set(left.saturating_sub(1 + children.len as usize));
            children
        }
    }
}

fn size(tape: &Tape<'_>, value: &Slot<'_>) -> usize {
    let (Slot::List(span) | Slot::Map(span)) = value else { return 1 };
    1 + tape.cells[span.range()].iter().map(|child| size(tape, &child.slot)).sum::<usize>()
}
