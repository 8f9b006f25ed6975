//! An Avro default that an earlier leg filled in comes to the reader as if it had been written.

use crate::{
    Value,
    record::{Slot, Tape},
    schema::Shape,
};

/// Marks the strings and bytes that equal the reader's defaults, so that nobody tries to decrypt
/// them.
pub(super) fn mark(tape: &mut Tape<'_>, shape: &Shape, at: usize, default: Option<&Value>) {
    let cell = tape.cells[at];
    match (cell.slot, default) {
        (Slot::Record(span), _) => {
            let fields = shape.record(cell.node).into_iter().flat_map(|record| &record.fields);
            for (at, field) in span.range().zip(fields) {
                let given = default.and_then(|default| default.get(&field.name));
                mark(tape, shape, at, given.or(field.default.as_ref()));
            }
        }
        (Slot::List(span), _) => {
            let defaults = if let Some(Value::List(items)) = default { &items[..] } else { &[] };
            for (index, at) in span.range().enumerate() {
                mark(tape, shape, at, defaults.get(index));
            }
        }
        (Slot::Map(span), _) => {
            for key in span.range().step_by(2) {
                let default = default.and_then(|it| it.get(tape.str(&tape.cells[key].slot)?));
                mark(tape, shape, key + 1, default);
            }
        }
        (slot, Some(Value::String(text))) => {
            let spells = |bytes: &[u8]| bytes.iter().copied().map(char::from).eq(text.chars());
            tape.cells[at].defaulted |=
                tape.str(&slot) == Some(text) || tape.bytes(&slot).is_some_and(spells);
        }
        _ => {}
    }
}
