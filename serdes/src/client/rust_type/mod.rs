//! Checks that a Rust type matches the contract that it is read under, once for each pair.
//!
//! Serde gives `None` for an optional field that it never sees, so a misspelt name would go unnoticed
//! in every record. The check asks the type for its fields instead, and needs no record.

mod blame;
mod explore;
mod kinds;

use serde::Deserialize;

use crate::{
    Direction, Error, Result,
    record::{Cell, Tape, TapeContext, TapeDeserializer},
    schema::RecordType,
    shape::NodeId,
};

/// Fails if `T` does not match the record's type.
#[inline(always)]
pub(crate) fn check<'de, T: Deserialize<'de>>(record: &RecordType) -> Result<()> {
    let (known, key) = (&record.loaded.schema.rust_types, (typeid::of::<T>(), record.node));
    if !known.has(key) {
        explore::compare(record, &|probe| drop(T::deserialize(probe)), None)
            .into_iter()
            .next()
            .map_or(Ok(()), Err)?;
        known.add(key);
    }
    Ok(())
}

/// Each field in which `T` differs from the record's type, for records that go in `direction`.
pub(crate) fn all_mismatches<'de, T: Deserialize<'de>>(
    record: &RecordType,
    direction: Direction,
) -> Vec<Error> {
    explore::compare(record, &|probe| drop(T::deserialize(probe)), Some(direction))
}

/// Gives the record at `cell` to the type `T`.
#[inline]
pub(crate) fn read_as<'de, T: Deserialize<'de>>(
    record: &RecordType,
    (tape, cell): (&Tape<'de>, &Cell<'de>),
    fast_paths: bool,
) -> Result<T> {
    check::<T>(record)?;
    let declared = if cell.node == NodeId::UNTYPED { cell.node } else { record.node };
    let context = TapeContext { tape, shape: record.shape(), by_position: fast_paths.into() };
    loop {
        let by_position = context.by_position.get();
        let value = TapeDeserializer::new(&context, cell, declared).as_event(record.name());
        let result = T::deserialize(value);
        if context.by_position.get() == by_position {
            return result.map_err(|error| blame::settle(error.0, record, tape, cell));
        }
    }
}
