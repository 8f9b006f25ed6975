//! Checks that a Rust type matches the contract that it is read under, once for each pair.
//!
//! Serde gives `None` for an optional field that it never sees, so a misspelt name would go unnoticed
//! in every record. The check asks the type for its fields instead, and needs no record.

mod blame;
mod explore;
mod probe;
pub(crate) mod time_unit;

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use serde::Deserialize;

use super::{Cell, Release, Tape};
use crate::{
    Result,
    schema::{NodeId, Record, RecordType, pair_by_name},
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

/// What a schema knows about the Rust types that are read under it.
#[derive(Default)]
pub(crate) struct RustTypes {
    /// The types that match. The list only grows, so it is read without a lock.
    matching: OnceLock<Box<Matching>>,
    other_versions: Mutex<OtherVersions>,
}

struct Matching {
    key: (TypeId, NodeId),
    next: OnceLock<Box<Matching>>,
}

/// What is known of the fields that the contract's other versions have.
#[derive(Default)]
struct OtherVersions {
    /// The serial of each version that has been looked at, with the type that it was paired with.
    seen: HashSet<(u64, NodeId)>,
    /// Their fields, by the address of this schema's record in the same place.
    names: HashMap<usize, HashSet<String>>,
    /// The registry does not tell, so any name might be another version's.
    are_hidden: bool,
}

impl RustTypes {
    #[inline(always)]
    fn has(&self, key: (TypeId, NodeId)) -> bool {
        std::iter::successors(self.matching.get(), |it| it.next.get()).any(|it| it.key == key)
    }

    fn add(&self, key: (TypeId, NodeId)) {
        let mut link = &self.matching;
        loop {
            let entry = link.get_or_init(|| Box::new(Matching { key, next: OnceLock::new() }));
            if entry.key == key {
                return;
            }
            link = &entry.next;
        }
    }

    fn other_versions(&self) -> MutexGuard<'_, OtherVersions> {
        self.other_versions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OtherVersions {
    fn have(&self, record: &Record, name: &str) -> bool {
        self.names.get(&address(record)).is_some_and(|names| names.contains(name))
    }
}

impl RecordType {
    /// Lets a Rust type have the optional fields of `other`, which is another version of this type.
    pub(crate) fn admit_fields_of(&self, other: &Self) {
        let mut known = self.loaded.schema.rust_types.other_versions();
        if !known.seen.insert((other.loaded.serial, self.node)) {
            return;
        }
        pair_by_name((self.shape(), self.node), (other.shape(), other.node), |_, own, theirs| {
            let more = theirs.names().filter(|name| own.position(name).is_none());
            known.names.entry(address(own)).or_default().extend(more.map(str::to_owned));
        });
    }

    /// Lets a Rust type have any optional field that does not look like a slip.
    pub(crate) fn admit_unknown_fields(&self) {
        self.loaded.schema.rust_types.other_versions().are_hidden = true;
    }
}

/// A schema never changes once it is loaded, so the address of a record identifies it.
fn address(record: &Record) -> usize {
    std::ptr::from_ref(record).addr()
}
