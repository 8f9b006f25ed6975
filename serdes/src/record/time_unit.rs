//! Catches a serde adapter, such as `chrono::serde::ts_seconds`, that counts time in another unit
//! than its Avro field does. Both sides see only an integer.

use std::any::TypeId;

use super::{
    Slot,
    type_probe::{Probe, Request, ask},
};
use crate::{Error, Logical, Result, error::mismatch, shape::Node};

const UNITS: [(i64, &str); 4] = [
    (1, "seconds"),
    (1_000, "milliseconds"),
    (1_000_000, "microseconds"),
    (1_000_000_000, "nanoseconds"),
];

/// Refuses `visitor` if it is that of one of chrono's adapters, and `node` counts something else.
pub(crate) fn check_read(visitor: TypeId, node: &Node) -> Result<()> {
    macro_rules! adapters {
        ($($module:ident),*) => {[$([
            |probe: Probe<'_>| drop(chrono::serde::$module::deserialize(probe)),
            |probe: Probe<'_>| drop(chrono::naive::serde::$module::deserialize(probe)),
        ]),*]};
    }
    // The adapters for an `Option` use the same visitors.
    let adapters: [[fn(Probe<'_>); 2]; 4] =
        adapters!(ts_seconds, ts_milliseconds, ts_microseconds, ts_nanoseconds);
    let is_it = |adapter: &fn(Probe<'_>)| ask(adapter, &[]) == Request::Integer(visitor);
    let Some(found) = adapters.iter().position(|pair| pair.iter().any(is_it)) else {
        return Ok(());
    };
    let (per_second, unit) = UNITS[found];
    match node.logical {
        Some(Logical::Timestamp(own) | Logical::LocalTimestamp(own))
            if own.per_second() == per_second =>
        {
            Ok(())
        }
        Some(_) => Err(wrong_unit("takes", unit, node)),
        None => Ok(()),
    }
}

/// Whether `value` may be the wrapper in which serde hands over a `#[serde(with)]` field. That holds
/// one reference. For any sized type the answer is a constant.
#[inline(always)]
pub(crate) fn may_be_adapted<T: ?Sized>(value: &T) -> bool {
    let own = typeid::of::<T>();
    size_of_val(value) == size_of::<&()>()
        && own != typeid::of::<i64>()
        && own != typeid::of::<f64>()
        && own != typeid::of::<&i64>()
}

/// Refuses an adapter's integer that is a time of this century in another unit than that of `node`.
/// Nothing but its size shows the unit. In the field's own unit it would be a few weeks into 1970,
/// or thousands of years from now.
#[inline(never)]
pub(crate) fn check_written(slot: Slot<'_>, node: &Node) -> Result<()> {
    const THIS_CENTURY: std::ops::Range<i64> = 946_684_800..4_102_444_800;
    let (Slot::Int(count), Some(logical)) = (slot, node.logical) else { return Ok(()) };
    let own = match logical {
        Logical::Timestamp(unit) | Logical::LocalTimestamp(unit) => unit.per_second(),
        Logical::Date => 0,
        _ => return Ok(()),
    };
    match UNITS.iter().find(|(per_second, _)| THIS_CENTURY.contains(&(count / per_second))) {
        Some((per_second, unit)) if *per_second != own => {
            Err(wrong_unit("seems to give", unit, node))
        }
        _ => Ok(()),
    }
}

fn wrong_unit(verb: &str, unit: &str, node: &Node) -> Error {
    let own = match node.logical {
        Some(Logical::Timestamp(own) | Logical::LocalTimestamp(own)) => {
            UNITS.iter().find(|it| it.0 == own.per_second()).map_or("", |it| it.1)
        }
        Some(Logical::Date) => "days",
        _ => "the time of day",
    };
    mismatch(format!(
        "the Rust field {verb} {unit} since 1970, and the contract counts {own}; remove its \
         `#[serde(with)]`, as chrono's types are converted without one"
    ))
}
