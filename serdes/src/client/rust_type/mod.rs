//! Checks that a Rust type matches the contract that it is read under, once for each pair.
//!
//! Serde gives `None` for an optional field that it never sees, so a misspelt name would go unnoticed
//! in every record. The check asks the type for its fields instead, and needs no record.

mod blame;
mod explore;

use serde::Deserialize;

use crate::{
    Result,
    record::{Cell, Release, Tape},
    schema::RecordType,
    shape::NodeId,
};

/// Gives the record at `cell` to the type `T`.
#[inline]
pub(crate) fn read_as<'de, T: Deserialize<'de>>(
    record: &RecordType,
    tape: &Tape<'de>,
    cell: &Cell<'de>,
) -> Result<T> {
    let key = (typeid::of::<T>(), record.node);
    if !record.loaded.schema.rust_types.has(key) {
        explore::check(record, &|probe| drop(T::deserialize(probe)))?;
        record.loaded.schema.rust_types.add(key);
    }
    let declared = if cell.node == NodeId::UNTYPED { cell.node } else { record.node };
    let value = Release::new(tape, record.shape(), cell, declared);
    T::deserialize(value.as_event(record.name()))
        .map_err(|error| blame::settle(error.0, record, tape, cell))
}
