//! Remembers which Rust types match a schema, so that each is checked once.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use super::RecordType;
use crate::shape::{NodeId, Record, pair_by_name};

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
pub(crate) struct OtherVersions {
    /// The serial of each version that has been looked at, with the type that it was paired with.
    seen: HashSet<(u64, NodeId)>,
    /// Their fields, by the address of this schema's record in the same place.
    names: HashMap<usize, HashSet<String>>,
    /// The registry does not tell, so any name might be another version's.
    pub are_hidden: bool,
}

impl RustTypes {
    #[inline(always)]
    pub fn has(&self, key: (TypeId, NodeId)) -> bool {
        std::iter::successors(self.matching.get(), |it| it.next.get()).any(|it| it.key == key)
    }

    pub fn add(&self, key: (TypeId, NodeId)) {
        let mut link = &self.matching;
        loop {
            let entry = link.get_or_init(|| Box::new(Matching { key, next: OnceLock::new() }));
            if entry.key == key {
                return;
            }
            link = &entry.next;
        }
    }

    pub fn other_versions(&self) -> MutexGuard<'_, OtherVersions> {
        self.other_versions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OtherVersions {
    pub fn have(&self, record: &Record, name: &str) -> bool {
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
