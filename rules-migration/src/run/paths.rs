//! Paths: steps, filters and sorts.

use std::slice;

use super::{Answer, Env, Failure, Item, Kind, Run, Scope, meter::List, scope::Bindings};
use crate::program::{Node, Path, Stage, Step};

/// An item of a path, with the variables that `@`, `#` and `%` have bound on the way to it.
#[derive(Clone, Copy)]
pub(super) struct Tuple<'a> {
    pub value: Item<'a>,
    pub bindings: Bindings<'a>,
}

pub(super) type Tuples<'a> = List<'a, Tuple<'a>>;

impl<'a> From<Item<'a>> for Tuple<'a> {
    fn from(value: Item<'a>) -> Self {
        Self { value, bindings: Bindings::default() }
    }
}

impl<'a> Run<'a> {
    pub fn path(&self, path: &'a Path, env: Env<'a>) -> Answer<Item<'a>> {
        let result = match path.first_binding {
            None => self.steps(path, path.steps.len(), env)?,
            Some(_) => self.values(&self.tuples(path, env)?)?,
        };
        Ok(match result {
            _ if !path.keeps_array => result,
            Item::Undefined | Item::Array(_, Kind::Plain) => result,
            _ if result.is_sequence() => result.with_kind(Kind::KeptSequence),
            _ => self.only(result, Kind::KeptSequence)?,
        })
    }

    /// An array of one item.
    pub fn only(&self, item: Item<'a>, kind: Kind) -> Answer<Item<'a>> {
        Ok(Item::Array(slice::from_ref(self.alloc(item)?), kind))
    }

    /// The result of the first `count` steps, none of which binds a variable.
    fn steps(&self, path: &'a Path, count: usize, env: Env<'a>) -> Answer<Item<'a>> {
        let (whole, mut result) = (env.context.as_value(), Item::Undefined);
        for (at, step) in path.steps[..count].iter().enumerate() {
            let inputs = match at {
                0 => mapped_items(step, env.context).unwrap_or(slice::from_ref(&whole)),
                _ if result.items().is_empty() && step.order.is_empty() => break,
                _ => result.items(),
            };
            // A constructor that starts a path is its result if it is empty.
            let keeps = at + 1 == path.steps.len() || matches!(step.node, Node::Array(_, false));
            result = if step.order.is_empty() {
                self.map_step(step, inputs, keeps, env.scope)?
            } else {
                let sorted = self.sort(step, &self.as_tuples(inputs)?, env.scope)?;
                self.filter(self.values(&sorted)?, &step.stages, env.scope)?
            };
        }
        Ok(result)
    }

    /// The step's values for all `inputs`, flattened. If it `keeps` arrays and finds just one, it
    /// gives that as it is.
    fn map_step(
        &self,
        step: &'a Step,
        inputs: &[Item<'a>],
        keeps: bool,
        scope: Scope<'a>,
    ) -> Answer<Item<'a>> {
        let value_for =
            |input| self.filter(self.evaluate(&step.node, scope.at(input))?, &step.stages, scope);
        if let [input] = inputs {
            return match value_for(*input)? {
                value if keeps && !value.is_sequence() => Ok(value),
                value @ Item::Array(_, Kind::Constructed) => self.only(value, Kind::Sequence),
                value => Ok(value.with_kind(Kind::Sequence)),
            };
        }
        let (mut results, mut found, mut latest) = (self.list(inputs.len())?, 0, Item::Undefined);
        for input in inputs {
            let value = value_for(*input)?;
            match value {
                Item::Undefined => continue,
                Item::Array(_, Kind::Constructed) => self.push(&mut results, value)?,
                _ => self.extend(&mut results, value.items())?,
            }
            (found, latest) = (found + 1, value);
        }
        let stands_alone = keeps && found == 1 && !latest.is_sequence();
        Ok(if stands_alone { latest } else { Item::sequence(results) })
    }

    /// The items of a path, each with its bindings.
    pub fn tuples(&self, path: &'a Path, env: Env<'a>) -> Answer<Tuples<'a>> {
        let first = path.first_binding.unwrap_or(path.steps.len());
        let (whole, before) = (env.context.as_value(), self.steps(path, first, env)?);
        let inputs = match path.steps.first().filter(|_| first == 0) {
            Some(step) => mapped_items(step, env.context).unwrap_or(slice::from_ref(&whole)),
            None => before.items(),
        };
        let mut tuples = self.as_tuples(inputs)?;
        for step in &path.steps[first..] {
            self.meter.spend(1 + step.stages.len() as u64, 0)?;
            let take = if step.order.is_empty() { Self::advance } else { Self::sort };
            tuples = take(self, step, &tuples, env.scope)?;
            for stage in &step.stages {
                match stage {
                    Stage::Filter(test) => tuples = self.select(&tuples, test, env.scope)?,
                    Stage::Index(name) => self.number_tuples(&mut tuples, name)?,
                }
            }
        }
        Ok(tuples)
    }

    pub fn as_tuples(&self, items: &[Item<'a>]) -> Answer<Tuples<'a>> {
        self.collect(items.iter().map(|item| Ok((*item).into())))
    }

    fn values(&self, tuples: &[Tuple<'a>]) -> Answer<Item<'a>> {
        self.collect(tuples.iter().map(|tuple| Ok(tuple.value))).map(Item::sequence)
    }

    /// The step's values for `all` its inputs, each with the bindings of its input and of the step.
    fn advance(&self, step: &'a Step, all: &[Tuple<'a>], scope: Scope<'a>) -> Answer<Tuples<'a>> {
        let mut results = self.list(0)?;
        for input in all {
            let (last, env) = self.up_to_last(&step.node, self.env_of(*input, scope)?)?;
            let found = match last {
                Node::Path(it) if step.keeps_bindings => self.nested(|| self.tuples(it, env))?,
                _ => self.as_tuples(self.evaluate(last, env)?.items())?,
            };

            for (at, found) in found.iter().enumerate() {
                let own = (step.focus.iter().map(|name| (&**name, found.value)))
                    .chain(step.index.iter().map(|name| (&**name, Item::count(at))))
                    .chain(step.ancestors.iter().map(|name| (&**name, input.value)));
                let mut bindings = input.bindings;
                for (name, value) in found.bindings.iter().chain(own) {
                    self.add(&mut bindings, name, value)?;
                }
                let value = if step.focus.is_some() { input.value } else { found.value };
                self.push(&mut results, Tuple { value, bindings })?;
            }
        }
        Ok(results)
    }

    fn number_tuples(&self, tuples: &mut [Tuple<'a>], name: &'a str) -> Answer<()> {
        (tuples.iter_mut().enumerate())
            .try_for_each(|(at, tuple)| self.add(&mut tuple.bindings, name, Item::count(at)))
    }

    pub fn env_of(&self, tuple: Tuple<'a>, outer: Scope<'a>) -> Answer<Env<'a>> {
        let binds = tuple.bindings.iter().next().is_some();
        Ok(if binds { self.scope(outer, tuple.bindings)? } else { outer }.at(tuple.value))
    }

    pub fn filter(&self, all: Item<'a>, stages: &'a [Stage], scope: Scope<'a>) -> Answer<Item<'a>> {
        let mut value = all;
        for stage in stages {
            let (Stage::Filter(test), true) = (stage, value.is_defined()) else { break };
            let selected = self.select(value.items(), test, scope)?;
            value = match (test, &*selected) {
                (Node::Number(_), [array @ Item::Array(..)]) => *array,
                _ => Item::sequence(selected),
            };
        }
        Ok(value)
    }

    /// The items for which `test` is true. Where it gives numbers, an item stays once for each
    /// that is its index.
    fn select<T: Copy + Into<Tuple<'a>> + 'a>(
        &self,
        items: &[T],
        test: &'a Node,
        scope: Scope<'a>,
    ) -> Answer<List<'a, T>> {
        let place = |index: f64| index.floor() + if index < 0.0 { items.len() as f64 } else { 0.0 };
        self.meter.spend(1, 0)?;
        if let Node::Number(index) = test {
            let item = items.get(place(*index) as usize).filter(|_| place(*index) >= 0.0);
            return self.collect(item.into_iter().map(|item| Ok(*item)));
        }
        let mut selected = self.list(0)?;
        for (at, item) in items.iter().enumerate() {
            let verdict = self.evaluate(test, self.env_of((*item).into(), scope)?)?;
            self.meter.spend(verdict.items().len() as u64, 0)?;
            if verdict.items().iter().all(|index| index.as_number().is_some()) {
                for index in verdict.items().iter().filter_map(|index| index.as_number()) {
                    if place(index.to_f64()?) == at as f64 {
                        self.push(&mut selected, *item)?;
                    }
                }
            } else if self.truth(verdict, 0)? {
                self.push(&mut selected, *item)?;
            }
        }
        Ok(selected)
    }

    /// `^(…)`. Items without a key come last.
    fn sort(&self, step: &'a Step, all: &[Tuple<'a>], scope: Scope<'a>) -> Answer<Tuples<'a>> {
        let order = if all.len() > 1 { &*step.order } else { &[] };
        let mut keyed = self.collect(all.iter().map(|tuple| {
            let env = self.env_of(*tuple, scope)?;
            let keys = self.collect(order.iter().map(|(key, _)| self.evaluate(key, env)))?;
            Ok((*tuple, keys.into_bump_slice()))
        }))?;
        self.merge_sort(&mut keyed, |(_, left), (_, right)| {
            for ((&left, &right), (_, ascends)) in left.iter().zip(right).zip(order) {
                self.meter.spend(1, 0)?;
                let order = match (left.type_names().0, right.type_names().0) {
                    ('m', _) | (_, 'm') => right.is_defined().cmp(&left.is_defined()),
                    ('n', 'n') | ('s', 's') if *ascends => self.compare(left, right)?,
                    ('n', 'n') | ('s', 's') => self.compare(right, left)?,
                    ('n' | 's', 'n' | 's') => return Failure::code("T2007"),
                    _ => return Failure::code("T2008"),
                };
                if order.is_ne() {
                    return Ok(order.is_gt());
                }
            }
            Ok(false)
        })?;
        let mut sorted = self.collect(keyed.iter().map(|(tuple, _)| Ok(*tuple)))?;
        step.index.iter().try_for_each(|name| self.number_tuples(&mut sorted, name))?;
        Ok(sorted)
    }
}

/// The items of the context that a first step maps over, unless it takes the context as a whole.
fn mapped_items<'a>(first: &Step, context: Item<'a>) -> Option<&'a [Item<'a>]> {
    let Item::Array(items, kind) = context else { return None };
    let takes_whole = matches!(
        first.node.unfiltered(),
        Node::Context | Node::Root | Node::Variable(..) | Node::Array(..)
    );
    (kind != Kind::Input && !takes_whole).then_some(items)
}
