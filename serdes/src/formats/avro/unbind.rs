//! A tape of Avro types to untyped values: the reverse of binding.

use crate::{
    Logical, Provenance, Result,
    record::{Cell, Slot, Span, Tape, logical},
    shape::{Kind, Node, NodeId, Shape},
};

/// The conventions of the place that a value goes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Bare unions, bytes in base64, decimals and UUIDs as strings.
    PlainJson,
    /// The specification's JSON encoding, as Java gives it to migrations.
    Json,
    /// That encoding with bare unions, which is closer to Python's.
    BareJson,
    /// For [`Value`](crate::Value): nothing is lost.
    Dynamic,
}

pub(crate) fn unbind<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    cell: Cell<'a>,
    declared: NodeId,
    form: Form,
) -> Result<Cell<'a>> {
    let node = &shape[cell.node];
    let mark = tape.open.len();
    let mut value = Cell::untyped(match (cell.slot, &node.kind) {
        (Slot::Record(span), Kind::Record(record)) => {
            for (at, field) in span.range().zip(&record.fields) {
                let name = Cell::untyped(Slot::Text(tape.add_text(&field.name)?));
                let value = unbind(tape, shape, tape.cells[at], field.node, form)
                    .map_err(|error| error.in_field(&field.name))?;
                tape.add_child(name)?;
                tape.add_child(value)?;
            }
            Slot::Map(tape.close(mark))
        }
        (Slot::List(span), Kind::Array(item)) => {
            for at in span.range() {
                let item = unbind(tape, shape, tape.cells[at], *item, form)?;
                tape.add_child(item)?;
            }
            Slot::List(tape.close(mark))
        }
        (Slot::Map(span), Kind::Map { value, .. }) => {
            for at in span.range().step_by(2) {
                let value = unbind(tape, shape, tape.cells[at + 1], *value, form)?;
                tape.add_child(tape.cells[at])?;
                tape.add_child(value)?;
            }
            Slot::Map(tape.close(mark))
        }
        (Slot::Enum(position), Kind::Enum(symbols)) => {
            Slot::Text(tape.add_text(symbols.symbol(position).unwrap_or_default())?)
        }
        (slot @ (Slot::Bytes(_) | Slot::Blob(_)), _) => bytes(tape, slot, node, form)?,
        (slot, _) => slot,
    });
    if matches!(form, Form::Json | Form::BareJson) {
        value.node = provenance(node).map_or(value.node, Provenance::id);
    }
    if cell.node == declared || matches!(cell.slot, Slot::Null) {
        return Ok(value);
    }
    let others =
        shape.branches(&declared).iter().filter(|&&it| !matches!(shape[it].kind, Kind::Null));
    match form {
        Form::Json => {
            let label = Cell::untyped(Slot::Text(tape.add_text(node.kind.label())?));
            let span = tape.reserve(2)?;
            tape.cells[span.range()].copy_from_slice(&[label, value]);
            Ok(Cell::untyped(Slot::Map(span)))
        }
        Form::Dynamic if others.count() > 1 => {
            let label = Slot::Text(tape.add_text(node.kind.label())?);
            tape.add_named(label, None, value)
        }
        _ => Ok(value),
    }
}

fn provenance(node: &Node) -> Option<Provenance> {
    let is_bytes = matches!(node.kind, Kind::Bytes | Kind::Fixed { .. });
    node.logical.and_then(Provenance::of).or(is_bytes.then_some(Provenance::Bytes))
}

fn bytes<'a>(tape: &mut Tape<'a>, slot: Slot<'a>, node: &Node, form: Form) -> Result<Slot<'a>> {
    let bytes = tape.bytes(&slot).unwrap_or_default();
    let mut kind: fn(Span) -> Slot<'a> = Slot::Text;
    let text = match (form, node.logical) {
        (Form::Json | Form::BareJson, _) => bytes.iter().copied().map(char::from).collect(),
        (_, Some(Logical::Decimal { scale, .. })) => {
            if form == Form::Dynamic {
                kind = Slot::Number;
            }
            logical::decimal_text(bytes, scale)?
        }
        (_, Some(Logical::Uuid)) => uuid::Uuid::from_slice(bytes).unwrap_or_default().to_string(),
        (Form::PlainJson, _) => base64_simd::STANDARD.encode_to_string(bytes),
        (Form::Dynamic, _) => return Ok(slot),
    };
    tape.add_text(&text).map(kind)
}
