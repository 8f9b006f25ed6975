//! Hands a record to the user's type, which is never given ciphertext unless the reader asks for it.

use std::{cell::Cell as Shared, sync::atomic::Ordering::Relaxed};

use super::{
    ReadPlan,
    ciphertexts::{Ciphertexts, Left, Reason},
    scratch::Scratch,
};
use crate::{
    Error, ErrorKind, Format, Result,
    formats::{avro::Form, generated},
    record::{Cell, Slot, Tape},
    schema::RecordType,
};

/// A record on its way to the user's type.
pub struct Delivery<'s, 'de> {
    pub(super) plan: &'s ReadPlan,
    pub(super) body: Body<'s, 'de>,
    pub(super) guard: Option<&'s Guard<'s>>,
}

/// An Avro payload that no rule looks at.
pub struct BarePayload<'s, 'de> {
    pub(super) plan: &'s ReadPlan,
    pub(super) payload: &'de [u8],
}

impl<'de> BarePayload<'_, 'de> {
    #[inline]
    pub(crate) fn record(&self) -> &RecordType {
        &self.plan.delivered
    }

    /// `None` leaves the payload to the general path.
    #[inline]
    pub(crate) fn deserialize<T: serde::Deserialize<'de>>(self) -> Option<T> {
        self.plan.chain.last.decoder.deserialize(self.payload, &self.plan.limits)
    }
}

pub(super) enum Body<'s, 'de> {
    /// A Protobuf payload.
    Message(&'s [u8]),
    Tape {
        tape: &'s mut Tape<'de>,
        root: usize,
        spare: &'s mut Vec<u8>,
    },
}

/// Watches a record that has values which the user's type may not take.
pub(super) struct Guard<'a> {
    pub ciphertexts: &'a Ciphertexts,
    /// Whether the reader has asked for the values that a tolerated failure left encrypted.
    pub takes_tolerated: bool,
    /// One of the values, for a type that takes them all.
    pub first: Left,
    /// The value that the type asked for.
    pub taken: Shared<Option<Left>>,
}

impl Guard<'_> {
    pub fn withholds(reason: Reason, takes_tolerated: bool) -> bool {
        reason == Reason::Deferred || reason == Reason::Tolerated && !takes_tolerated
    }

    fn refuse(&self, left: Left) -> Error {
        self.taken.set(Some(left));
        Error::new(ErrorKind::Encryption, "a value is still encrypted")
    }

    #[cold]
    fn watch<'de, T>(
        &self,
        tape: &mut Tape<'de>,
        cell: &Cell<'de>,
        look: impl FnOnce(&Tape<'de>, &Cell<'de>) -> Result<T>,
    ) -> Result<T> {
        if self.ciphertexts.get(tape, &cell.slot).is_some() {
            return Err(self.refuse(self.first));
        }
        let mut withheld = self.ciphertexts.find(tape, cell);
        withheld.retain(|(_, left)| Self::withholds(left.reason, self.takes_tolerated));
        let slots: Vec<_> = withheld.iter().map(|(at, _)| tape.cells[*at].slot).collect();
        withheld
            .iter()
            .zip(1..)
            .for_each(|((at, _), number)| tape.cells[*at].slot = Slot::Withheld(number));
        let result = look(tape, cell);
        withheld.iter().zip(slots).for_each(|((at, _), slot)| tape.cells[*at].slot = slot);
        match (tape.withheld_taken.swap(0, Relaxed) as usize).checked_sub(1) {
            Some(taken) => Err(self.refuse(withheld[taken].1)),
            None => result,
        }
    }
}

impl<'s, 'de> Delivery<'s, 'de> {
    #[inline]
    pub(crate) fn record(&self) -> &'s RecordType {
        &self.plan.delivered
    }

    #[inline]
    pub(crate) fn fast_paths(&self) -> bool {
        self.plan.fast_paths
    }

    /// Makes the Rust type called `type_name` from the payload of a Protobuf record. `holds` tells
    /// whether the result has kept some bytes of the payload.
    #[inline]
    pub(crate) fn into_message<M>(
        self,
        type_name: &'static str,
        decode: impl FnOnce(&[u8]) -> Result<M>,
        holds: impl Fn(&M, &[u8]) -> bool,
    ) -> Result<M> {
        self.plan.check_message_type(type_name)?;
        let (tape, root, spare) = match self.body {
            Body::Message(payload) => return decode(payload),
            Body::Tape { tape, root, spare } => (tape, root, spare),
        };
        spare.clear();
        self.plan.delivered.encode(tape, root, spare)?;
        let message = decode(spare)?;
        let Some(guard) = self.guard else { return Ok(message) };
        let mut withheld = guard
            .ciphertexts
            .iter()
            .filter(|(_, it)| Guard::withholds(it.reason, guard.takes_tolerated));
        match withheld.find(|(content, _)| contains(spare, content) && holds(&message, content)) {
            Some((_, left)) => Err(guard.refuse(left)),
            None => Ok(message),
        }
    }

    /// Makes a generated type, which takes every value, from a Protobuf record.
    #[inline]
    pub(crate) fn into_generated<T: serde::Deserialize<'de>>(self) -> Result<T> {
        if let Some(guard) = self.guard {
            return Err(guard.refuse(guard.first));
        }
        let shape = self.record().shape();
        let payload = match self.body {
            Body::Tape { tape, root, .. } => {
                return generated::from_tape(tape, shape, &tape.cells[root]);
            }
            Body::Message(payload) => payload,
        };
        let mut scratch = Scratch::take(self.plan.limits);
        let mut tape = std::mem::take(&mut scratch.draft.tape);
        let root = self.plan.chain.last.decoder.decode(&mut tape, payload);
        let value = root.and_then(|root| generated::from_tape(&tape, shape, &root));
        scratch.keep(tape);
        scratch.put_back();
        value
    }

    /// Shows `look` the record: Avro with its types unless `form` is given, the others untyped. A
    /// caller that gives a form takes every value.
    #[inline]
    pub(crate) fn look<T>(
        self,
        form: Option<Form>,
        look: impl FnOnce(&Tape<'de>, &Cell<'de>) -> Result<T>,
    ) -> Result<T> {
        let record = self.record();
        if let (Some(guard), Some(_)) = (self.guard, form) {
            return Err(guard.refuse(guard.first));
        }
        let mut own_tape;
        let (tape, cell) = match self.body {
            Body::Tape { tape, root, .. }
                if form.is_none() && record.format() != Format::Protobuf =>
            {
                let cell = tape.cells[root];
                (tape, cell)
            }
            Body::Tape { tape, root, .. } => {
                let cell = record.untyped(tape, root, form.unwrap_or(Form::Dynamic))?;
                (tape, cell)
            }
            Body::Message(payload) => {
                own_tape = Tape { limits: self.plan.limits, ..Tape::default() };
                let root = self.plan.chain.last.decoder.decode_copied(&mut own_tape, payload)?;
                let cell = record.untyped(&mut own_tape, root, form.unwrap_or(Form::Dynamic))?;
                (&mut own_tape, cell)
            }
        };

        let result = match self.guard {
            None => look(tape, &cell),

            Some(guard) => guard.watch(tape, &cell, look),
        };
        result.map_err(|error| record.rooted(error))
    }
}

/// Whether `part` stands anywhere in `bytes`.
pub(crate) fn contains(bytes: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(bytes, part).is_some()
}
