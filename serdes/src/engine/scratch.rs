//! Each thread's working memory, so that a warm record allocates nothing.

use std::cell::Cell;

use crate::{Limits, coverage::Trail, record::Tape, rules::Output};

/// Memory that a record above this size took is given back once small ones follow.
const LARGE: usize = 256 << 10;
/// And above this size, at once.
const HUGE: usize = 16 << 20;
const SMALL_RECORDS_TO_SHRINK: u32 = 16;

#[derive(Default)]
pub(super) struct Scratch {
    pub draft: Draft<'static>,
    /// A payload on its way in, and one on its way out.
    pub incoming: Vec<u8>,
    pub outgoing: Vec<u8>,
    pub tools: Tools,
    /// The bytes that the tape had in use while it was lent.
    pub lent: usize,
    largest: usize,
    small_records: u32,
}

/// What rules work with.
#[derive(Default)]
pub(super) struct Tools {
    pub output: Output,
    pub trail: Trail,
    pub cells: Vec<usize>,
    /// The cells that each encryption rule covered while the record was in clear.
    pub survey: Vec<(u32, usize)>,
    pub seal: super::steps::SealBuffers,
}

/// A record while rules run on it.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub tape: Tape<'a>,
    pub root: usize,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

impl Scratch {
    /// A rule or a `Serialize` that serializes in its turn gets memory of its own.
    #[inline]
    pub fn take(limits: Limits) -> Box<Self> {
        let mut scratch = SCRATCH.try_with(Cell::take).ok().flatten().unwrap_or_default();
        (scratch.draft.tape.limits, scratch.draft.root) = (limits, 0);
        scratch
    }

    /// Takes back the tape, which was lent to borrow from a payload.
    #[inline(always)]
    pub fn keep(&mut self, tape: Tape<'_>) {
        self.lent = tape.footprint();
        self.draft.tape = tape.recycle();
    }

    #[inline]
    pub fn put_back(mut self: Box<Self>) {
        let output = &self.tools.output;
        let buffers = self.incoming.len()
            + self.outgoing.len()
            + output.bytes.len()
            + self.tools.seal.footprint();
        let used = buffers.max(self.draft.tape.footprint() + std::mem::take(&mut self.lent));
        self.largest = self.largest.max(used);
        self.small_records = if used < self.largest / 8 { self.small_records + 1 } else { 0 };
        if self.largest > LARGE
            && (self.largest > HUGE || self.small_records >= SMALL_RECORDS_TO_SHRINK)
        {
            return;
        }
        self.small_records = self.small_records.min(SMALL_RECORDS_TO_SHRINK);
        self.draft.tape.clear();
        self.incoming.clear();
        self.outgoing.clear();
        let _ = SCRATCH.try_with(|slot| slot.set(Some(self)));
    }
}
