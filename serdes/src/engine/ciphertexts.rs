//! The values of one record that are still encrypted.
//!
//! A reader needs no key for a field that it does not take. So where a decryption rule would wait
//! for a key, or fails, it first leaves the value here and lets the record go on. Only if a later
//! rule or the user's type comes to that value does the record start again, now in earnest.
//!
//! A value is known by its ciphertext, which stays the same wherever a migration moves it.

use std::collections::HashMap;

use base64_simd::STANDARD;
use futures_util::future::BoxFuture;

use crate::{
    Error, Result,
    record::{Cell, Slot, Tape},
};

#[derive(Default)]
pub(crate) struct Ciphertexts {
    /// The values that this attempt has left, each in every form that the formats can give it.
    left: HashMap<Vec<u8>, Left>,
    /// What each deferred rule would have waited for.
    loads: Vec<(u32, BoxFuture<'static, Result<()>>)>,
    /// The failures that left values encrypted, and that the contract tolerates.
    pub refusals: Vec<(u32, Error)>,
    /// The rules that may no longer defer.
    pub in_earnest: Vec<u32>,
    /// The rules that an earlier attempt went past without running their actions.
    pub unsettled: Vec<u32>,
    /// The paths at which the user's type was given ciphertext.
    pub paths: Vec<String>,
}

/// One value that is still encrypted.
#[derive(Clone, Copy)]
pub(crate) struct Left {
    /// The position of the rule that would decrypt it.
    pub rule: u32,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reason {
    /// Nothing has needed it yet.
    Deferred,
    /// Its rule failed, and the contract tolerates that. Only a reader that asks may have it.
    Tolerated,
    /// The contract or the client's settings say that it stays encrypted.
    Intended,
}

impl Ciphertexts {
    pub fn is_empty(&self) -> bool {
        self.left.is_empty()
    }

    pub fn leave(&mut self, tape: &Tape<'_>, at: usize, left: Left) {
        let slot = &tape.cells[at].slot;
        let forms = match (tape.str(slot), tape.bytes(slot)) {
            (Some(text), _) => {
                vec![text.into(), STANDARD.decode_to_vec(text).unwrap_or_else(|_| text.into())]
            }
            (_, Some(bytes)) => {
                let latin1: String = bytes.iter().copied().map(char::from).collect();
                vec![bytes.to_vec(), STANDARD.encode_to_string(bytes).into(), latin1.into()]
            }
            _ => Vec::new(),
        };
        self.left.extend(forms.into_iter().map(|form| (form, left)));
    }

    pub fn keep_load(&mut self, rule: u32, load: BoxFuture<'static, Result<()>>) {
        if self.loads.iter().all(|(known, _)| *known != rule) {
            self.loads.push((rule, load));
        }
    }

    pub fn take_load(&mut self, rule: u32) -> Option<BoxFuture<'static, Result<()>>> {
        let at = self.loads.iter().position(|(known, _)| *known == rule)?;
        Some(self.loads.swap_remove(at).1)
    }

    pub fn get(&self, tape: &Tape<'_>, slot: &Slot<'_>) -> Option<Left> {
        self.left.get(tape.str(slot).map(str::as_bytes).or(tape.bytes(slot))?).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Left)> {
        self.left.iter().map(|(content, left)| (&content[..], *left))
    }

    /// The cells inside `cell` that hold one of these values.
    pub fn find(&self, tape: &Tape<'_>, cell: &Cell<'_>) -> Vec<(usize, Left)> {
        let (mut found, mut containers) = (Vec::new(), vec![cell.slot]);
        while let Some(slot) = containers.pop() {
            let (Slot::Record(span) | Slot::List(span) | Slot::Map(span) | Slot::Named(span)) =
                slot
            else {
                continue;
            };
            let (first, stride) = if matches!(slot, Slot::Map(_)) { (1, 2) } else { (0, 1) };
            for at in span.range().skip(first).step_by(stride) {
                containers.push(tape.cells[at].slot);
                found.extend(self.get(tape, &tape.cells[at].slot).map(|left| (at, left)));
            }
        }
        found
    }

    /// Forgets this attempt's values, after the rule at `waiting` has stopped it.
    pub fn restart(&mut self, waiting: u32, reached: u32) {
        self.unsettled.retain(|&rule| rule > reached);
        let deferred = self.left.drain().filter(|(_, it)| it.reason == Reason::Deferred);
        self.unsettled.extend(deferred.map(|(_, it)| it.rule).chain([waiting]));
        self.unsettled.sort_unstable();
        self.unsettled.dedup();
        self.loads.clear();
        self.refusals.clear();
        self.paths.clear();
    }
}
