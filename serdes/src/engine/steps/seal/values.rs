//! Avro and Protobuf values as they stand inside a sealed ciphertext. `docs/erasure.md` has the format.

use crate::{
    Error, Format, Result,
    error::malformed,
    formats::varint::{self, Input},
    record::{Cell, Slot, Tape},
    shape::{Kind, NodeId, Shape},
};

const UNSET: u8 = 0;
const NULL: u8 = 1;
const FALSE: u8 = 2;
const TRUE: u8 = 3;
const SIGNED: u8 = 4;
const UNSIGNED: u8 = 5;
const FLOAT: u8 = 6;
const DOUBLE: u8 = 7;
const STRING: u8 = 8;
const BYTES: u8 = 9;
const ENUM: u8 = 10;
const RECORD: u8 = 11;
const LIST: u8 = 12;
const MAP: u8 = 13;
const BRANCH: u8 = 14;

/// Appends a value whose place has the type `declared`.
pub(super) fn write(
    tape: &Tape<'_>,
    shape: &Shape,
    cell: &Cell<'_>,
    declared: NodeId,
    out: &mut Vec<u8>,
) -> Result<()> {
    let head = |tag: u8, number: u64, out: &mut Vec<u8>| {
        out.push(tag);
        varint::write(number, out);
    };
    let mut node = declared;
    if let Kind::Union(branches) = &shape[declared].kind {
        let position = branches.iter().position(|it| *it == cell.node).ok_or_else(misfit)?;
        head(BRANCH, position as u64, out);
        node = cell.node;
    }
    let text = tape.str(&cell.slot).map(|it| (STRING, it.as_bytes()));
    if let Some((tag, bytes)) = text.or_else(|| Some((BYTES, tape.bytes(&cell.slot)?))) {
        head(tag, bytes.len() as u64, out);
        out.extend_from_slice(bytes);
        return Ok(());
    }
    match (cell.slot, &shape[node].kind) {
        (Slot::Absent, _) => out.push(UNSET),
        (Slot::Null, _) => out.push(NULL),
        (Slot::Bool(flag), _) => out.push(if flag { TRUE } else { FALSE }),
        (Slot::Int(number), _) => head(SIGNED, varint::zigzag(number), out),
        (Slot::UInt(number), _) => head(UNSIGNED, number, out),
        (Slot::Enum(number), _) => head(ENUM, varint::zigzag(number.into()), out),
        (Slot::Float(number), _) => out.extend([FLOAT].into_iter().chain(number.to_le_bytes())),
        (Slot::Double(number), _) => out.extend([DOUBLE].into_iter().chain(number.to_le_bytes())),
        (Slot::Record(span), Kind::Record(record)) => {
            head(RECORD, record.fields.len() as u64, out);
            for (cell, field) in tape.cells[span.range()].iter().zip(&record.fields) {
                write(tape, shape, cell, field.node, out)?;
            }
        }
        (Slot::List(span), Kind::Array(item)) => {
            head(LIST, span.len.into(), out);
            tape.cells[span.range()]
                .iter()
                .try_for_each(|it| write(tape, shape, it, *item, out))?;
        }
        (Slot::Map(span), Kind::Map { key, value }) => {
            head(MAP, u64::from(span.len / 2), out);
            for (cell, node) in
                tape.cells[span.range()].iter().zip([key, value].into_iter().cycle())
            {
                write(tape, shape, cell, *node, out)?;
            }
        }
        _ => return Err(misfit()),
    }
    Ok(())
}

/// Takes a value of the type `node` from `input`.
pub(super) fn read<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    input: &mut Input<'_>,
    node: NodeId,
    depth: usize,
) -> Result<Cell<'a>> {
    let ([tag], is_protobuf) = (input.array()?, shape.format == Format::Protobuf);
    let slot = match (tag, &shape[node].kind) {
        (BRANCH, Kind::Union(branches)) => {
            let branch = usize::try_from(input.varint()?).ok().and_then(|at| branches.get(at));
            return read(tape, shape, input, *branch.ok_or_else(misfit)?, depth);
        }
        (UNSET, _) if is_protobuf => Slot::Absent,
        (NULL, Kind::Null) => Slot::Null,
        (FALSE | TRUE, Kind::Bool) => Slot::Bool(tag == TRUE),
        (SIGNED, Kind::Int | Kind::Long) => Slot::Int(input.signed()?),
        (UNSIGNED, Kind::UInt | Kind::ULong) => Slot::UInt(input.varint()?),
        (ENUM, Kind::Enum(_)) => Slot::Enum(input.signed()?.try_into().map_err(|_| misfit())?),
        (FLOAT, Kind::Float) => Slot::Float(f32::from_le_bytes(input.array()?)),
        (DOUBLE, Kind::Double) => Slot::Double(f64::from_le_bytes(input.array()?)),
        (STRING, Kind::String) => Slot::Text(tape.add_text(varint::utf8(counted(input)?)?)?),
        (BYTES, Kind::Bytes | Kind::Fixed { .. }) => Slot::Blob(tape.add_blob(counted(input)?)?),
        (RECORD, Kind::Record(record)) if input.varint()? == record.fields.len() as u64 => {
            let (span, depth) = (
                tape.reserve(record.fields.len() + usize::from(is_protobuf))?,
                tape.descend(depth)?,
            );
            for (at, field) in span.range().zip(&record.fields) {
                tape.cells[at] = read(tape, shape, input, field.node, depth)?;
            }
            Slot::Record(span)
        }
        (LIST, Kind::Array(item)) => Slot::List(entries(tape, shape, input, &[*item], depth)?),
        (MAP, Kind::Map { key, value }) => {
            Slot::Map(entries(tape, shape, input, &[*key, *value], depth)?)
        }
        _ => return Err(misfit()),
    };
    Ok(Cell::new(slot, node))
}

fn entries(
    tape: &mut Tape<'_>,
    shape: &Shape,
    input: &mut Input<'_>,
    parts: &[NodeId],
    depth: usize,
) -> Result<crate::record::Span> {
    let (mark, depth) = (tape.open.len(), tape.descend(depth)?);
    for _ in 0..input.varint()? {
        for &node in parts {
            let cell = read(tape, shape, input, node, depth)?;
            tape.add_child(cell)?;
        }
    }
    Ok(tape.close(mark))
}

/// Bytes that follow their number.
pub(super) fn counted<'a>(input: &mut Input<'a>) -> Result<&'a [u8]> {
    let length = input.varint()?;
    input.take(length)
}

#[cold]
pub(super) fn misfit() -> Error {
    malformed("a sealed value does not have the type of its field")
}
