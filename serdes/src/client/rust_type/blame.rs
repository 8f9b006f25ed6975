//! Decides whether a Rust type or a record is at fault when the one refuses the other.

use super::explore::{alternatives, plain_record};
use crate::{
    Error, ErrorKind, Format,
    error::Segment,
    record::{Cell, Slot, Tape},
    schema::RecordType,
    shape::{Kind, NodeId, Shape},
    support::did_you_mean,
};

/// Serde's errors about a missing field, an unknown one or a wrong type come as `TypeMismatch`. They
/// stay so if the contract foretells them, and are the record's own otherwise.
#[cold]
pub(super) fn settle(error: Error, record: &RecordType, tape: &Tape<'_>, root: &Cell<'_>) -> Error {
    if error.kind() != ErrorKind::TypeMismatch {
        return error;
    }
    let shape = record.shape();
    let (mut cell, mut nodes) = (*root, alternatives(shape, &[record.node]));
    for (index, segment) in error.segments().iter().enumerate() {
        let Some(inner) = child(tape, shape, &cell, segment) else {
            return match segment {
                Segment::Field(name) if index + 1 == error.segments().len() => {
                    missing(error.clone(), name, shape, &nodes)
                }
                _ => error.with_kind(ErrorKind::InvalidValue),
            };
        };
        let here = if cell.node == NodeId::UNTYPED { nodes } else { vec![cell.node] };
        let places: Vec<_> = here.iter().filter_map(|&it| child_type(shape, it, segment)).collect();
        (cell, nodes) = (inner, alternatives(shape, &places));
    }
    match nodes[..] {
        [only] if is_typical(cell.slot, shape, only) => error,
        _ => error.with_kind(ErrorKind::InvalidValue),
    }
}

/// A record may lack what the contract declares as optional, or what it says nothing about.
fn missing(error: Error, name: &str, shape: &Shape, nodes: &[NodeId]) -> Error {
    let records: Vec<_> = nodes.iter().filter_map(|&node| plain_record(shape, node)).collect();
    let declared = || records.iter().flat_map(|record| record.names());
    // The path leaves out the variants of an enum, which are objects of their own outside Avro.
    let is_nested = shape.format != Format::Avro
        && (0..shape.nodes.len() as u32)
            .any(|node| shape.record(NodeId(node)).is_some_and(|it| it.position(name).is_some()));
    if declared().next().is_none() || is_nested || declared().any(|it| it == name) {
        return error.with_kind(ErrorKind::InvalidValue);
    }
    let hint = did_you_mean(name, declared());
    let message =
        format!("the Rust type needs the field `{name}`, and the contract lacks it{hint}");
    Error::new(ErrorKind::TypeMismatch, message).at(error.segments().to_vec())
}

/// Whether the value is of the kind that all values of its type are.
fn is_typical(slot: Slot<'_>, shape: &Shape, node: NodeId) -> bool {
    match (slot, &shape[node].kind) {
        (Slot::Absent | Slot::Null, _) => false,
        _ if shape.format != Format::Json => true,
        // A read does not validate JSON, and an error about an object may be about any member.
        (Slot::Bool(_), Kind::Bool)
        | (Slot::Int(_) | Slot::UInt(_), Kind::Long | Kind::Double)
        | (Slot::Str(_) | Slot::Text(_), Kind::String)
        | (Slot::List(_), Kind::Array(_)) => true,
        _ => false,
    }
}

fn name_of(segment: &Segment) -> Option<&str> {
    match segment {
        Segment::Field(name) | Segment::Member(name) | Segment::Key(name) => Some(name),
        _ => None,
    }
}

fn child<'a>(tape: &Tape<'a>, shape: &Shape, cell: &Cell<'a>, step: &Segment) -> Option<Cell<'a>> {
    match (cell.slot, step) {
        (Slot::List(span) | Slot::Record(span), Segment::Item(index)) => {
            tape.cells[span.range()].get(*index).copied()
        }
        (Slot::Record(span), _) => tape.cells[span.range()]
            .get(shape.record(cell.node)?.position(name_of(step)?)?)
            .copied(),
        (Slot::Map(span), _) => {
            let mut entries = tape.cells[span.range()].chunks_exact(2);
            entries.find(|entry| tape.str(&entry[0].slot) == name_of(step)).map(|entry| entry[1])
        }
        _ => None,
    }
}

fn child_type(shape: &Shape, node: NodeId, step: &Segment) -> Option<NodeId> {
    match (&shape[node].kind, step) {
        (Kind::Array(inner) | Kind::Map { value: inner, .. }, _) => Some(*inner),
        (Kind::Record(record), Segment::Item(index)) => Some(record.fields.get(*index)?.node),
        _ => Some(plain_record(shape, node)?.field(name_of(step)?)?.node),
    }
}
