//! Which records of a partition are settled, and so how far its offset may move.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

/// Stores the offset of a partition's last settled record in the client.
pub(super) type Store = Box<dyn Fn(i64) + Send + Sync>;

/// One pass through a partition. A seek or a rebalance that brings records again begins another.
pub(super) struct PartitionOffsets {
    pub topic: String,
    pub partition: i32,
    /// The offset of the first record of this pass.
    pub first: i64,
    store: Store,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The records that the program has, and has not settled.
    unsettled: BTreeSet<i64>,
    /// The first record that it dropped without settling. The offset never passes it.
    abandoned: Option<i64>,
    has_warned: bool,
    /// The offset after the last record that was given out.
    end: i64,
    /// Whether another pass has begun, or the partition has gone to another member.
    is_over: bool,
}

/// The duty to settle one record.
pub(super) struct Acknowledgement {
    offsets: Arc<PartitionOffsets>,
    offset: i64,
    is_settled: AtomicBool,
    is_kept: AtomicBool,
}

impl PartitionOffsets {
    pub fn new(topic: &str, partition: i32, first: i64, store: Store) -> Self {
        let state = Mutex::new(State { end: first, ..State::default() });
        Self { topic: topic.to_owned(), partition, first, store, state }
    }

    /// Notes that the record at `offset` is given out. `None` if this pass has had it already.
    pub fn open(self: &Arc<Self>, offset: i64) -> Option<Acknowledgement> {
        let mut state = self.state();
        if offset < state.end {
            return None;
        }
        state.end = offset.saturating_add(1);
        state.unsettled.insert(offset);
        if let Some(abandoned) = state.abandoned.filter(|_| !state.has_warned) {
            state.has_warned = true;
            tracing::warn!(
                topic = self.topic,
                partition = self.partition,
                offset = abandoned,
                "a record was dropped without `settle`, so the group's offset stays before it"
            );
        }
        Some(Acknowledgement {
            offsets: Arc::clone(self),
            offset,
            is_settled: false.into(),
            is_kept: false.into(),
        })
    }

    /// The offset to commit, once a record has been settled.
    pub fn position(&self) -> Option<i64> {
        Some(self.state().position()).filter(|position| *position > self.first)
    }

    /// From now on, settling a record of this pass moves no offset.
    pub fn end(&self) {
        self.state().is_over = true;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn position(&self) -> i64 {
        self.unsettled.first().copied().into_iter().chain(self.abandoned).min().unwrap_or(self.end)
    }
}

impl Acknowledgement {
    /// A rejected record is not done with until its letter is stored, whatever the program asks for.
    pub fn keep_until_settled(&self) {
        self.is_kept.store(true, Relaxed);
    }

    /// Settles a record that the program has dropped before it asked for the next.
    pub fn settle_if_dropped(self: Arc<Self>) {
        if Arc::strong_count(&self) == 1 && !self.is_kept.load(Relaxed) {
            self.settle();
        }
    }

    /// Whether the record's partition is still read from where it stood.
    pub fn is_current(&self) -> bool {
        !self.offsets.state().is_over
    }

    pub fn settle(&self) {
        if self.is_settled.swap(true, Relaxed) {
            return;
        }
        let mut state = self.offsets.state();
        let before = state.position();
        state.unsettled.remove(&self.offset);
        // The lock is held so that two threads cannot store their offsets in the wrong order.
        if state.position() > before && !state.is_over {
            (self.offsets.store)(state.position() - 1);
        }
    }
}

impl Drop for Acknowledgement {
    fn drop(&mut self) {
        if !*self.is_settled.get_mut() {
            let mut state = self.offsets.state();
            state.unsettled.remove(&self.offset);
            state.abandoned = Some(state.abandoned.map_or(self.offset, |it| it.min(self.offset)));
        }
    }
}
