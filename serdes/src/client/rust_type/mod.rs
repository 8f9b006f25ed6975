//! Checks that a Rust type matches the contract that it is read under, once for each pair.
//!
//! Serde gives `None` for an optional field that it never sees, so a misspelt name would go unnoticed
//! in every record. The check asks the type for its fields instead, and needs no record.

mod blame;
mod explore;

use serde::Deserialize;

use crate::{
    Result,
    record::{Cell, Tape, TapeContext, TapeDeserializer},
    schema::RecordType,
    shape::NodeId,
};

/// Whether `T` has been found to match the record's type.
#[inline(always)]
pub(crate) fn is_checked<T>(record: &RecordType) -> bool {
    record.loaded.schema.rust_types.has((typeid::of::<T>(), record.node))
}

/// Gives the record at `cell` to the type `T`.
#[inline]
pub(crate) fn read_as<'de, T: Deserialize<'de>>(
    record: &RecordType,
    (tape, cell): (&Tape<'de>, &Cell<'de>),
    fast_paths: bool,
) -> Result<T> {
    if !is_checked::<T>(record) {
        explore::check(record, &|probe| drop(T::deserialize(probe)))?;
        record.loaded.schema.rust_types.add((typeid::of::<T>(), record.node));
    }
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
