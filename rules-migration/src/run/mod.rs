//! One evaluation of a [`Program`].
//!
//! Every value lives in one arena, which is freed as a whole. So values are `Copy`, and closures
//! that hold one another neither leak nor take stack to drop.

mod builtins;
mod calls;
mod collections;
mod convert;
mod encodings;
mod failure;
mod item;
mod math;
mod meter;
mod nodes;
mod numbers;
mod objects;
mod operators;
mod paths;
mod pictures;
mod scope;
mod search;
mod text;

use std::{
    cell::{Cell, OnceCell},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use bumpalo::Bump;
use kafka_contracts_serdes::internal::LimitsExt;
use kafka_contracts_serdes::{
    Limits, Properties, Result, Value, ValueRef, internal::PropertiesExt,
};
use typed_arena::Arena;

use failure::{Answer, Failure};
use item::{Item, Kind};
use meter::Meter;
use scope::{Env, Frame, Scope};

use crate::program::Program;

/// The stack that must be left for the work between two checks.
const RED_ZONE: usize = if cfg!(debug_assertions) { 256 << 10 } else { 64 << 10 };
const STACK_SEGMENT: usize = 2 << 20;
const STACK_PER_LEVEL: u64 = 2048;

/// The bounds of one evaluation.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    limits: Limits,
    timeout: Duration,
    max_depth: usize,
}

impl Settings {
    pub fn new(properties: &Properties, limits: Limits) -> Result<Self> {
        let positive = |key, default| {
            let value = properties.parsed::<std::num::NonZeroU32>(key, "a positive number")?;
            Result::<_>::Ok(value.map_or(default, u32::from))
        };
        let timeout = Duration::from_millis(positive("jsonata.timeout.ms", 60_000)?.into());
        Ok(Self { limits, timeout, max_depth: positive("jsonata.max.depth", 1000)? as usize })
    }
}

/// The program's result, or `None` for undefined. `bindings` is an object of variables.
pub(crate) fn evaluate(
    program: &Program,
    settings: Settings,
    input: Option<ValueRef<'_>>,
    bindings: Option<ValueRef<'_>>,
) -> Result<Option<Value>> {
    let (arena, programs) = (Bump::with_capacity(4000), OnceCell::new());
    let run = Run {
        arena: &arena,
        programs: &programs,
        settings,
        meter: Meter::new(&settings),
        root: Cell::new(Item::Undefined),
        globals: arena.alloc(Frame::default()),
        calls: Cell::new(0),
        spare_levels: Cell::new(64),
        millis: OnceCell::new(),
    };
    let finish = || {
        run.root.set(input.map_or(Ok(Item::Undefined), |input| run.import(input))?);
        for (name, value) in bindings.into_iter().flat_map(ValueRef::entries) {
            run.bind(run.globals, name.as_str().unwrap_or_default(), run.import(value)?)?;
        }
        let env = run.globals.at(run.root.get().with_kind(Kind::Input));
        let result = run.evaluate(&program.root, env)?;
        result.is_defined().then(|| run.export(result, 0)).transpose()
    };
    // Nothing that a panic in a library could leave half-changed outlives the evaluation.
    catch_unwind(AssertUnwindSafe(|| stacker::maybe_grow(2 * RED_ZONE, STACK_SEGMENT, finish)))
        .unwrap_or(Err(Failure::Crashed))
        .map_err(|failure| failure.into_error(&settings))
}

struct Run<'a> {
    arena: &'a Bump,
    /// What `$eval` has compiled.
    programs: &'a OnceCell<Arena<Program>>,
    settings: Settings,
    meter: Meter,
    root: Cell<Item<'a>>,
    globals: Scope<'a>,
    /// How many calls are under way.
    calls: Cell<usize>,
    /// The levels of stack that are paid for and not in use.
    spare_levels: Cell<usize>,
    /// `$now` and `$millis` give one time throughout an evaluation.
    millis: OnceCell<f64>,
}

impl Run<'_> {
    /// Runs `inner` with enough stack, which counts as memory.
    fn nested<T>(&self, inner: impl FnOnce() -> Answer<T>) -> Answer<T> {
        match self.spare_levels.get().checked_sub(1) {
            Some(spare) => self.spare_levels.set(spare),
            None => self.meter.spend(0, STACK_PER_LEVEL)?,
        }
        let result = stacker::maybe_grow(RED_ZONE, STACK_SEGMENT, inner);
        self.spare_levels.update(|spare| spare + 1);
        result
    }

    /// Runs `inner` one level below `depth`, in a walk of a value.
    fn below<T>(&self, depth: usize, inner: impl FnOnce(usize) -> Answer<T>) -> Answer<T> {
        if depth > self.settings.limits.depth_in_rules() {
            return Err(Failure::TooDeep);
        }
        self.nested(|| inner(depth + 1))
    }
}
