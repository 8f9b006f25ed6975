//! The budget of one evaluation: steps, memory and time.

use std::{cell::Cell, time::Instant};

use jsonata_core::{evaluator::live_lambda_count, value::JValue};

use super::{Answer, Failure, Run, Settings};
use crate::guard::{Hop, Route};

/// The bytes of an array's item, and of an object's member without its key's text.
pub(super) const ITEM: u64 = size_of::<JValue>() as u64;
pub(super) const MEMBER: u64 = 3 * ITEM;
/// The memory that comes with each step of `limits.expression.cost`.
const BYTES_PER_STEP: u64 = 8;
/// The engine drops a chain of closures recursively.
const MOST_CLOSURES: u64 = 512;
const STEPS_BETWEEN_CLOCK_READS: u64 = 4096;

pub(super) struct Meter {
    steps: Cell<u64>,
    /// Allocations count as they are made, whether or not they are kept.
    bytes: Cell<u64>,
    steps_unclocked: Cell<u64>,
    deadline: Instant,
    closures_before: usize,
    most_closures: Cell<u64>,
}

impl Meter {
    pub fn new(settings: &Settings, largest_function: u64) -> Self {
        let steps = settings.limits.expression_cost;
        let meter = Self {
            steps: steps.into(),
            bytes: steps.saturating_mul(BYTES_PER_STEP).into(),
            steps_unclocked: 0.into(),
            deadline: Instant::now() + settings.timeout,
            closures_before: live_lambda_count(),
            most_closures: MOST_CLOSURES.into(),
        };
        meter.expect_functions(largest_function);
        meter
    }

    /// Each closure holds a copy of its body, so there may be fewer large ones.
    pub fn expect_functions(&self, largest: u64) {
        let affordable = (1 << 20) / largest.max(1);
        self.most_closures.update(|most| most.min(affordable.max(8)));
    }

    /// Adds the budget for some passes over one value of the record, which has `text` bytes.
    pub fn allow_for(&self, text: usize) {
        self.steps.update(|steps| steps.saturating_add(400 + 4 * text as u64));
        self.bytes.update(|bytes| bytes.saturating_add(1024 + 12 * text as u64));
    }

    pub fn spend(&self, steps: u64, bytes: u64) -> Answer<()> {
        self.steps.set(self.steps.get().checked_sub(steps).ok_or(Failure::OverBudget)?);
        self.bytes.set(self.bytes.get().checked_sub(bytes).ok_or(Failure::OverBudget)?);
        self.steps_unclocked.update(|unclocked| unclocked.saturating_add(steps));
        if self.steps_unclocked.get() >= STEPS_BETWEEN_CLOCK_READS {
            self.steps_unclocked.set(0);
            if Instant::now() > self.deadline {
                return Err(Failure::TimedOut);
            }
        }
        Ok(())
    }

    pub fn read_text(&self, length: usize) -> Answer<()> {
        self.spend(1 + length as u64 / 16, 0)
    }

    pub fn make_text(&self, length: usize) -> Answer<()> {
        self.spend(2 + length as u64 / 16, (length as u64).saturating_add(ITEM))
    }

    /// Pays for making `count` things of `size` bytes.
    pub fn make(&self, count: usize, size: u64) -> Answer<()> {
        let bytes = (count as u64).saturating_mul(size);
        self.spend(bytes / ITEM, bytes)
    }

    pub fn check_closures(&self) -> Answer<()> {
        let live = live_lambda_count().saturating_sub(self.closures_before) as u64;
        if live > self.most_closures.get() { Err(Failure::OverBudget) } else { Ok(()) }
    }
}

impl Run {
    /// Pays for what the engine is about to do with `value` along `route`.
    pub(super) fn pay_route(&self, value: &JValue, route: &Route) -> Answer<()> {
        let item = if route.bindings == 0 { ITEM } else { MEMBER * (route.bindings + 3) };
        let gathers = route.gathers || route.bindings > 0;
        Walk { run: self, item }.hops(value, &route.hops, gathers, 0)
    }

    /// Pays for copying the top level of `value`.
    pub(super) fn pay_copy(&self, value: &JValue) -> Answer<()> {
        match value {
            JValue::Array(items) => self.meter.make(items.len(), ITEM),
            JValue::Object(members) => {
                self.meter.make(members.len() + 1, MEMBER)?;
                self.meter.make_text(members.keys().map(String::len).sum())
            }
            _ => Ok(()),
        }
    }
}

struct Walk<'a> {
    run: &'a Run,
    /// The bytes that the engine needs for each item on the way.
    item: u64,
}

impl Walk<'_> {
    fn hops(&self, value: &JValue, hops: &[Hop], gathers: bool, depth: usize) -> Answer<()> {
        let meter = &self.run.meter;
        let Some((hop, rest)) = hops.split_first() else {
            return if gathers { meter.make(super::items(value).len(), self.item) } else { Ok(()) };
        };
        meter.spend(1, if self.item > ITEM { self.item } else { 0 })?;
        let next = |value, gathers| {
            jsonata_core::value::with_stack(|| self.hops(value, rest, gathers, depth))
        };
        match (hop, value) {
            (Hop::Index(index), JValue::Array(items)) => {
                let from_start =
                    index.floor() + if *index < 0.0 { items.len() as f64 } else { 0.0 };
                items.get(from_start as usize).map_or(Ok(()), |item| next(item, gathers))
            }
            (Hop::Index(_) | Hop::Same, _) => next(value, gathers),
            (_, JValue::Array(items)) => self.each(items.iter(), hops, depth),
            (Hop::Name(name), JValue::Object(members)) => {
                meter.spend(name.len() as u64 / 16, 0)?;
                members.get(name).map_or(Ok(()), |member| next(member, gathers))
            }
            (Hop::Children, JValue::Object(members)) => {
                members.values().try_for_each(|member| self.flattened(member, rest, depth))
            }
            (Hop::Descendants, JValue::Object(members)) => {
                next(value, true)?;
                self.each(members.values(), hops, depth)
            }
            (Hop::Descendants, _) => next(value, true),
            _ => Ok(()),
        }
    }

    fn each<'v>(
        &self,
        mut values: impl ExactSizeIterator<Item = &'v JValue>,
        hops: &[Hop],
        depth: usize,
    ) -> Answer<()> {
        self.run.meter.make(values.len(), ITEM)?;
        self.run.below(depth, |depth| values.try_for_each(|v| self.hops(v, hops, true, depth)))
    }

    /// `*` flattens arrays at any depth.
    fn flattened(&self, value: &JValue, rest: &[Hop], depth: usize) -> Answer<()> {
        self.run.meter.make(1, ITEM)?;
        self.run.below(depth, |depth| match value {
            JValue::Array(items) => items.iter().try_for_each(|i| self.flattened(i, rest, depth)),
            _ => self.hops(value, rest, true, depth),
        })
    }
}
