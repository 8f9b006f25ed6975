//! Refuses results in which a number would silently become another.

use std::collections::HashSet;

use crate::{
    Result,
    formats::{
        avro::{self, Dialect},
        unfit,
    },
    record::{Cell, Slot, Tape},
    schema::{Kind, Logical, NodeId, Shape},
};

/// The Avro decimals of a record, as their unscaled bytes and their scale. The JSON form has only
/// the bytes, so a rule that moves them to a field of another scale would change the number.
#[derive(Default)]
pub(in crate::engine) struct Decimals(HashSet<(Vec<u8>, u32)>);

impl Decimals {
    /// The writer's scales, if one of the reader's differs from one of them.
    pub fn scales_at_risk(writer: &Shape, reader: &Shape) -> Vec<u32> {
        let scales = |shape: &Shape| -> HashSet<_> {
            shape.nodes.iter().filter_map(|node| scale(node.logical)).collect()
        };
        let (written, wanted) = (scales(writer), scales(reader));
        let differs = wanted.iter().any(|wanted| written.iter().any(|it| it != wanted));
        written.into_iter().filter(|_| differs).collect()
    }

    pub fn of(tape: &Tape<'_>, shape: &Shape, root: usize) -> Result<Self> {
        let mut found = HashSet::new();
        each_decimal(tape, shape, root, &mut |bytes, scale| {
            found.insert((bytes.to_vec(), scale));
            Ok(())
        })?;
        Ok(Self(found))
    }

    /// Fails if the result has one of these, but with another scale.
    pub fn check(&self, scales: &[u32], tape: &Tape<'_>, shape: &Shape, root: usize) -> Result<()> {
        each_decimal(tape, shape, root, &mut |bytes, scale| {
            let had = |scale: u32| self.0.contains(&(bytes.to_vec(), scale));
            if bytes.iter().all(|&byte| byte == 0) || had(scale) {
                return Ok(());
            }
            scales.iter().find(|&&other| had(other)).map_or(Ok(()), |other| {
                Err(unfit(format!(
                    "a decimal of scale {other} cannot move to one of scale {scale}"
                )))
            })
        })
    }
}

fn scale(logical: Option<Logical>) -> Option<u32> {
    if let Some(Logical::Decimal { scale, .. }) = logical { Some(scale) } else { None }
}

fn each_decimal(
    tape: &Tape<'_>,
    shape: &Shape,
    at: usize,
    visit: &mut dyn FnMut(&[u8], u32) -> Result<()>,
) -> Result<()> {
    let Cell { slot, node, .. } = tape.cells[at];
    match (slot, shape.record(node)) {
        (Slot::Record(span), Some(record)) => {
            span.range().zip(&record.fields).try_for_each(|(at, field)| {
                each_decimal(tape, shape, at, visit).map_err(|error| error.in_field(&field.name))
            })
        }
        (Slot::List(span) | Slot::Map(span), _) => {
            span.range().try_for_each(|at| each_decimal(tape, shape, at, visit))
        }
        _ => (tape.bytes(&slot).zip(scale(shape[node].logical)))
            .map_or(Ok(()), |(bytes, scale)| visit(bytes, scale)),
    }
}

/// Protobuf's JSON parser rounds what does not fit, so this goes over its input first.
pub(super) fn check_protobuf<'a>(
    tape: &mut Tape<'a>,
    shape: &Shape,
    cell: Cell<'a>,
    node: NodeId,
) -> Result<()> {
    let number = match (cell.slot, &shape[node].kind) {
        (Slot::Map(span), Kind::Record(record)) => {
            return span.range().step_by(2).try_for_each(|key| {
                let name = tape.str(&tape.cells[key].slot).unwrap_or_default();
                let by_json_name =
                    || record.fields.iter().find(|it| super::native::json_name(it) == name);
                let Some(field) = record.field(name).or_else(by_json_name) else { return Ok(()) };
                check_protobuf(tape, shape, tape.cells[key + 1], field.node)
                    .map_err(|error| error.in_field(&field.name))
            });
        }
        (Slot::List(span), &Kind::Array(inner))
        | (Slot::Map(span), &Kind::Map { value: inner, .. }) => {
            let stride = if matches!(cell.slot, Slot::Map(_)) { 2 } else { 1 };
            let mut values = span.range().skip(stride - 1).step_by(stride);
            return values.try_for_each(|at| check_protobuf(tape, shape, tape.cells[at], inner));
        }
        // A wrapper such as `DoubleValue` is written as what it wraps.
        (_, Kind::Record(record)) if record.name.full.starts_with("google.protobuf.") => {
            let [wrapped] = &record.fields[..] else { return Ok(()) };
            return check_protobuf(tape, shape, cell, wrapped.node);
        }
        (Slot::Number(_), Kind::Int | Kind::Long | Kind::UInt | Kind::ULong)
        | (Slot::Int(_) | Slot::UInt(_), Kind::Float | Kind::Double) => Some(cell.slot),
        (slot, Kind::Float | Kind::Double) => tape.str(&slot).and_then(|digits| {
            digits.parse().map(Slot::Int).or_else(|_| digits.parse().map(Slot::UInt)).ok()
        }),
        _ => None,
    };
    number.map_or(Ok(()), |number| {
        avro::bind(tape, shape, Cell::untyped(number), node, Dialect::JSON_FORM, 0).map(drop)
    })
}
