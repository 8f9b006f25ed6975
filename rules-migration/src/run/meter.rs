//! The budget of one evaluation, and allocation that pays from it.

use std::{
    cell::{Cell, OnceCell},
    time::{Duration, Instant},
};

use kafka_contracts_serdes::internal::support::pattern::{Budget, OverBudget, Paid};

use super::{Answer, Failure, Item, Run, Settings};

pub(super) type List<'a, T = Item<'a>> = bumpalo::collections::Vec<'a, T>;

/// The bytes of an array's item. Writing that many takes one step.
pub(super) const ITEM: usize = size_of::<Item<'_>>();
/// The memory that comes with each step of `limits.expression.cost`.
const BYTES_PER_STEP: u64 = 8;
const STEPS_BETWEEN_CLOCK_READS: u64 = 4096;

pub(super) struct Meter {
    steps: Cell<u64>,
    /// Allocations count as they are made, whether or not they are kept.
    bytes: Cell<u64>,
    steps_unclocked: Cell<u64>,
    timeout: Duration,
    /// The first reading of the clock, which a short evaluation never takes.
    start: OnceCell<Instant>,
}

impl Meter {
    pub fn new(settings: &Settings) -> Self {
        let steps = settings.limits.expression_cost;
        Self {
            steps: steps.into(),
            bytes: steps.saturating_mul(BYTES_PER_STEP).into(),
            steps_unclocked: 0.into(),
            timeout: settings.timeout,
            start: OnceCell::new(),
        }
    }

    /// Adds the budget for some passes over one value of the record, which has `text` bytes.
    pub fn allow_for(&self, text: usize) {
        self.steps.update(|steps| steps.saturating_add(400 + 4 * text as u64));
        self.bytes.update(|bytes| bytes.saturating_add(1024 + 12 * text as u64));
    }

    #[inline]
    pub fn spend(&self, steps: u64, bytes: u64) -> Answer<()> {
        self.steps.set(self.steps.get().checked_sub(steps).ok_or(Failure::OverBudget)?);
        self.bytes.set(self.bytes.get().checked_sub(bytes).ok_or(Failure::OverBudget)?);
        let unclocked = self.steps_unclocked.get().saturating_add(steps);
        self.steps_unclocked.set(unclocked);
        if unclocked < STEPS_BETWEEN_CLOCK_READS { Ok(()) } else { self.read_clock() }
    }

    #[cold]
    fn read_clock(&self) -> Answer<()> {
        self.steps_unclocked.set(0);
        let is_late = self.start.get_or_init(Instant::now).elapsed() > self.timeout;
        if is_late { Err(Failure::TimedOut) } else { Ok(()) }
    }

    /// Which limit a pattern ran into.
    pub fn spent(&self) -> Failure {
        self.read_clock().err().unwrap_or(Failure::OverBudget)
    }

    pub fn read_text(&self, length: usize) -> Answer<()> {
        self.spend(1 + length as u64 / 16, 0)
    }

    pub fn make_text(&self, length: usize) -> Answer<()> {
        self.spend(2 + length as u64 / 16, length as u64)
    }

    /// Pays for making `count` things of `size` bytes.
    pub fn make(&self, count: usize, size: usize) -> Answer<()> {
        // No allocation can be larger, whatever the budget.
        let bytes = count.checked_mul(size).filter(|bytes| isize::try_from(*bytes).is_ok());
        bytes.map_or(Err(Failure::OverBudget), |it| self.spend((it / ITEM) as u64, it as u64))
    }
}

impl Budget for Meter {
    fn pay(&self, steps: usize) -> Paid<()> {
        self.spend(steps as u64, 0).map_err(|_| OverBudget)
    }
}

impl<'a> Run<'a> {
    pub fn alloc<T>(&self, value: T) -> Answer<&'a T> {
        self.meter.make(1, size_of::<T>())?;
        Ok(self.arena.alloc(value))
    }

    /// A new string.
    pub fn string(&self, text: &str) -> Answer<Item<'a>> {
        self.meter.make_text(text.len())?;
        Ok(Item::text(self.arena.alloc_str(text)))
    }

    pub fn list<T>(&self, capacity: usize) -> Answer<List<'a, T>> {
        self.meter.make(capacity, size_of::<T>())?;
        Ok(List::with_capacity_in(capacity, self.arena))
    }

    pub fn collect<T>(&self, all: impl ExactSizeIterator<Item = Answer<T>>) -> Answer<List<'a, T>> {
        let mut list = self.list(all.len())?;
        for value in all {
            list.push(value?);
        }
        Ok(list)
    }

    pub fn copy<T: Copy>(&self, values: &[T]) -> Answer<List<'a, T>> {
        self.collect(values.iter().copied().map(Ok))
    }

    pub fn push<T: Copy>(&self, list: &mut List<'a, T>, value: T) -> Answer<()> {
        self.extend(list, &[value])
    }

    pub fn extend<T: Copy>(&self, list: &mut List<'a, T>, values: &[T]) -> Answer<()> {
        let needed = list.len() + values.len();
        if needed > list.capacity() {
            let capacity = needed.max(2 * list.capacity());
            self.meter.make(capacity, size_of::<T>())?;
            list.reserve_exact(capacity - list.len());
        }
        list.extend_from_slice_copy(values);
        Ok(())
    }
}
