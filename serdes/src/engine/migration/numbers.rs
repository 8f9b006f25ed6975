//! Gives a rule's result its type, so that no number in it silently becomes another.

use std::str::FromStr;

use bigdecimal::BigDecimal;

use crate::{
    Format, Logical, Provenance, Result,
    error::unfit,
    formats::avro::{self, Dialect},
    record::{Cell, Slot, Tape, logical},
    schema::RecordType,
    shape::{Kind, NodeId, Shape},
};

/// As [`RecordType::typed`], for the result of a transform.
pub(in crate::engine) fn type_result<'a>(
    record: &RecordType,
    tape: &mut Tape<'a>,
    mut result: Cell<'a>,
    dialect: Dialect,
) -> Result<usize> {
    if record.format() == Format::Protobuf {
        result = fit_protobuf(tape, record.shape(), result, record.node)?;
    }
    record.typed(tape, result, dialect)
}

/// Whether a date or time may have another unit in `target`, as it has fewer of one kind of them
/// and more of another. The next rule must then meet the record with `target`'s types.
pub(super) fn changes_units(source: &Shape, target: &Shape) -> bool {
    let times = |shape: &Shape| -> Vec<Logical> {
        let logical = shape.nodes.iter().filter_map(|node| node.logical);
        logical.filter(|&it| matches!(Provenance::of(it), Some(Provenance::Time(_)))).collect()
    };
    let (mut lost, mut gains) = (times(source), false);
    for time in times(target) {
        match lost.iter().position(|known| *known == time) {
            Some(at) => drop(lost.swap_remove(at)),
            None => gains = true,
        }
    }
    gains && !lost.is_empty()
}

/// Protobuf's JSON parser rounds what does not fit, and takes no number for a decimal. This goes
/// over its input first, and gives the value to use in place of `cell`.
pub(in crate::engine) fn fit_protobuf<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    cell: Cell<'a>,
    node: NodeId,
) -> Result<Cell<'a>> {
    let bind =
        |tape: &mut Tape<'a>, cell| avro::bind(tape, shape, cell, node, Dialect::RULE_JSON_FORM, 0);
    let is_decimal = matches!(Provenance::from_id(cell.node), Some(Provenance::Decimal { .. }));
    match (cell.slot, &shape[node].kind) {
        (Slot::Map(span), Kind::Record(record)) => {
            for key in span.range().step_by(2) {
                let name = tape.str(&tape.cells[key].slot).unwrap_or_default();
                let by_json_name =
                    || record.fields.iter().find(|it| super::native::json_name(it) == name);
                let Some(field) = record.field(name).or_else(by_json_name) else { continue };
                tape.cells[key + 1] = fit_protobuf(tape, shape, tape.cells[key + 1], field.node)
                    .map_err(|error| error.in_field(&field.name))?;
            }
        }
        (Slot::List(span), &Kind::Array(inner))
        | (Slot::Map(span), &Kind::Map { value: inner, .. }) => {
            let stride = if matches!(cell.slot, Slot::Map(_)) { 2 } else { 1 };
            for at in span.range().skip(stride - 1).step_by(stride) {
                tape.cells[at] = fit_protobuf(tape, shape, tape.cells[at], inner)?;
            }
        }
        (Slot::Null, _) => {}
        (_, Kind::Record(record)) if record.name.full == "confluent.type.Decimal" => {
            return decimal_message(tape, cell);
        }
        // A wrapper such as `DoubleValue` is written as what it wraps.
        (_, Kind::Record(record)) if record.name.full.starts_with("google.protobuf.") => {
            if let [wrapped] = &record.fields[..]
                && shape.record(wrapped.node).is_none()
            {
                return fit_protobuf(tape, shape, cell, wrapped.node);
            }
        }
        _ if is_decimal => return Ok(Cell::untyped(bind(tape, cell)?.slot)),
        (Slot::Number(_), Kind::Int | Kind::Long | Kind::UInt | Kind::ULong) => {
            return Ok(Cell::untyped(bind(tape, cell)?.slot));
        }
        (Slot::Int(_) | Slot::UInt(_) | Slot::Number(_), Kind::Float | Kind::Double) => {
            bind(tape, cell)?;
        }
        (slot, Kind::Float | Kind::Double) => {
            let integer = tape.str(&slot).and_then(|digits| {
                digits.parse().map(Slot::Int).or_else(|_| digits.parse().map(Slot::UInt)).ok()
            });
            integer.map(|integer| bind(tape, Cell::untyped(integer))).transpose()?;
        }
        _ => {}
    }
    Ok(cell)
}

/// The JSON form of a `confluent.type.Decimal`, with the scale that the number is written with.
fn decimal_message<'a>(tape: &mut Tape<'a>, cell: Cell<'a>) -> Result<Cell<'a>> {
    let slot = match Provenance::from_id(cell.node) {
        Some(Provenance::Decimal { scale }) => avro::decimal_as_number(tape, cell.slot, scale)?,
        _ => cell.slot,
    };
    let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
    let number = avro::digits(tape, &slot, &mut integer, &mut float)
        .filter(|digits| logical::parse_decimal(digits).is_some())
        .and_then(|digits| BigDecimal::from_str(digits).ok())
        .ok_or_else(|| unfit("expected a decimal number"))?;
    let number = number.with_scale(number.fractional_digit_count().max(0));
    let precision = Slot::UInt(number.digits());
    let (unscaled, scale) = number.into_bigint_and_scale();
    let value = Slot::Blob(tape.add_blob(&unscaled.to_signed_bytes_be())?);
    let mark = tape.open.len();
    for (name, part) in [("value", value), ("precision", precision), ("scale", Slot::Int(scale))] {
        let name = Slot::Text(tape.add_text(name)?);
        tape.add_child(Cell::untyped(name))?;
        tape.add_child(Cell::untyped(part))?;
    }
    Ok(Cell::untyped(Slot::Map(tape.close(mark))))
}
