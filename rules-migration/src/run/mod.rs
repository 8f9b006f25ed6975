//! One evaluation: the engine runs the guarded tree, and this module answers its calls.

mod builtins;
mod collections;
mod convert;
mod decimals;
mod failure;
mod hooks;
mod math;
mod meter;
mod numbers;
mod operators;
mod patterns;
mod pictures;
mod text;
mod transform;

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use jsonata_core::{
    evaluator::{Context, Evaluator, EvaluatorError, EvaluatorOptions},
    value::JValue,
};
use kafka_contracts_serdes::{Limits, Properties, Result, Value, ValueRef};

pub(crate) use builtins::Builtin;
use failure::{Answer, Failure};
use meter::Meter;
pub(crate) use numbers::{fits_a_double, number_from_digits, number_from_double};
pub(crate) use patterns::Pattern;

use crate::guard::{HOOK, Program, Site, private_name};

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
    const RED_ZONE: usize = if cfg!(debug_assertions) { 3 << 20 } else { 512 << 10 };
    let run = || Run::new(program, settings).finish(program, input, bindings);
    // Nothing that a panic could leave half-changed outlives the evaluation.
    let outcome = catch_unwind(AssertUnwindSafe(|| stacker::maybe_grow(RED_ZONE, 8 << 20, run)));
    outcome.unwrap_or(Err(Failure::Crashed)).map_err(|failure| failure.into_error(&settings))
}

struct Run {
    settings: Settings,
    meter: Meter,
    /// The program's sites, then those of each `$eval`, with the number of the first.
    sites: RefCell<Vec<(usize, Arc<[Site]>)>>,
    variables: Arc<HashSet<String>>,
    numbers: numbers::Boxes,
    /// The strings that stand for bytes, by address.
    bytes: RefCell<HashMap<*const u8, convert::TextOfBytes>>,
    /// Why the host function failed. The engine only carries text.
    failure: RefCell<Option<Failure>>,
}

impl Run {
    fn new(program: &Program, settings: Settings) -> Rc<Self> {
        Rc::new(Self {
            settings,
            meter: Meter::new(&settings, program.largest_function),
            sites: RefCell::new(vec![(0, program.sites.clone())]),
            variables: program.variables.clone(),
            numbers: numbers::Boxes::default(),
            bytes: RefCell::default(),
            failure: RefCell::default(),
        })
    }

    fn finish(
        self: Rc<Self>,
        program: &Program,
        input: Option<ValueRef<'_>>,
        bindings: Option<ValueRef<'_>>,
    ) -> Answer<Option<Value>> {
        let input = input.map_or(JValue::Undefined, |input| self.import(input));
        let mut context = Context::new();
        for (name, value) in bindings.into_iter().flat_map(ValueRef::entries) {
            let name = private_name(name.as_str().unwrap_or_default());
            context.bind(name.into_owned(), self.import(value));
        }
        // The guards about double the nesting.
        let max_stack_depth = Some(self.settings.max_depth.saturating_mul(2));
        let options = EvaluatorOptions { max_stack_depth, ..EvaluatorOptions::default() };
        let mut evaluator = Evaluator::with_options(context, options);
        let run = self.clone();
        evaluator.register_fn(HOOK, move |args: &[JValue]| {
            run.answer(args).map_err(|failure| {
                run.failure.replace(Some(failure));
                EvaluatorError::EvaluationError(String::new())
            })
        })?;
        match evaluator.evaluate(&program.tree, &input) {
            Ok(JValue::Undefined) => Ok(None),
            Ok(result) => self.export(&result, 0).map(Some),
            Err(error) => Err(self.failure.take().unwrap_or_else(|| error.into())),
        }
    }

    /// The table that holds site `number`, and the site's place in it.
    fn site(&self, number: usize) -> Answer<(Arc<[Site]>, usize)> {
        let tables = self.sites.borrow();
        let (first, sites) = &tables[tables.partition_point(|(first, _)| *first <= number) - 1];
        (number - first < sites.len())
            .then(|| (sites.clone(), number - first))
            .ok_or(Failure::Crashed)
    }

    /// Runs `inner` one level below `depth`, in a walk of a value.
    fn below<T>(&self, depth: usize, inner: impl FnOnce(usize) -> Answer<T>) -> Answer<T> {
        if depth > self.settings.limits.depth {
            return Err(Failure::TooDeep);
        }
        jsonata_core::value::with_stack(|| inner(depth + 1))
    }
}

/// The items of an array. Any other value is its own only item, and undefined has none.
fn items(value: &JValue) -> &[JValue] {
    match value {
        JValue::Array(items) => items,
        JValue::Undefined => &[],
        single => std::slice::from_ref(single),
    }
}
