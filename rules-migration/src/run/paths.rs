//! Paths: steps, filters and sorts.

use std::{cmp::Ordering, slice};

use super::{Answer, Failure, Item, Kind, Run, Scope, meter::List, scope::Bindings};
use crate::program::{Action, Node, Path, Stage, Step};

/// An item of a path, with the variables that `@`, `#` and `%` have bound on the way to it.
#[derive(Clone, Copy)]
pub(super) struct Tuple<'a> {
    pub value: Item<'a>,
    pub bindings: Bindings<'a>,
}

impl<'a> From<Item<'a>> for Tuple<'a> {
    fn from(value: Item<'a>) -> Self {
        Self { value, bindings: Bindings::default() }
    }
}

impl<'a> Run<'a> {
    pub(super) fn path(
        &self,
        path: &'a Path,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        let result = match path.first_binding {
            None => self.steps(path, path.steps.len(), context, scope)?,
            Some(_) => {
                let tuples = self.tuples(path, context, scope)?;
                Item::sequence(self.collect(tuples.iter().map(|tuple| Ok(tuple.value)))?)
            }
        };
        Ok(match result {
            _ if !path.keeps_array => result,
            Item::Undefined | Item::Array(_, Kind::Plain) => result,
            _ if result.is_sequence() => result.with_kind(Kind::KeptSequence),
            _ => self.only(result, Kind::KeptSequence)?,
        })
    }

    /// An array of one item.
    pub(super) fn only(&self, item: Item<'a>, kind: Kind) -> Answer<Item<'a>> {
        Ok(Item::Array(slice::from_ref(self.alloc(item)?), kind))
    }

    /// The result of the first `count` steps, none of which binds a variable.
    fn steps(
        &self,
        path: &'a Path,
        count: usize,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        let (whole, mut result) = (context.as_value(), Item::Undefined);
        for (at, step) in path.steps[..count].iter().enumerate() {
            let inputs = match at {
                0 => mapped_items(step, context).unwrap_or(slice::from_ref(&whole)),
                _ if result.items().is_empty() => break,
                _ => result.items(),
            };
            result = match &step.action {
                Action::Map(node) | Action::MapWithBindings(node) => {
                    self.map_step(node, &step.stages, inputs, at + 1 == path.steps.len(), scope)?
                }
                Action::Sort(keys) => {
                    let sorted = Item::sequence(self.order_by(inputs, keys, scope)?);
                    self.filter(sorted, &step.stages, scope)?
                }
            };
        }
        Ok(result)
    }

    /// The values of `node` for all `inputs`, flattened. A last step that finds just one array
    /// gives it as it is.
    fn map_step(
        &self,
        node: &'a Node,
        stages: &'a [Stage],
        inputs: &[Item<'a>],
        is_last: bool,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        let value_for = |input| self.filter(self.evaluate(node, input, scope)?, stages, scope);
        if let [input] = inputs {
            return match value_for(*input)? {
                value if is_last && !value.is_sequence() => Ok(value),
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
        let stands_alone = is_last && found == 1 && !latest.is_sequence();
        Ok(if stands_alone { latest } else { Item::sequence(results) })
    }

    /// The items of a path, each with its bindings.
    pub(super) fn tuples(
        &self,
        path: &'a Path,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<List<'a, Tuple<'a>>> {
        let first = path.first_binding.unwrap_or(path.steps.len());
        let (whole, before) = (context.as_value(), self.steps(path, first, context, scope)?);
        let inputs = match path.steps.first().filter(|_| first == 0) {
            Some(step) => mapped_items(step, context).unwrap_or(slice::from_ref(&whole)),
            None => before.items(),
        };
        let mut tuples = self.as_tuples(inputs)?;
        for step in &path.steps[first..] {
            tuples = self.tuple_step(step, &tuples, scope)?;
            for stage in &step.stages {
                match stage {
                    Stage::Filter(test) => tuples = self.select(&tuples, test, scope)?,
                    Stage::Index(name) => self.number_tuples(&mut tuples, name)?,
                }
            }
        }
        Ok(tuples)
    }

    pub(super) fn as_tuples(&self, items: &[Item<'a>]) -> Answer<List<'a, Tuple<'a>>> {
        self.collect(items.iter().map(|item| Ok((*item).into())))
    }

    fn tuple_step(
        &self,
        step: &'a Step,
        inputs: &[Tuple<'a>],
        scope: &'a Scope<'a>,
    ) -> Answer<List<'a, Tuple<'a>>> {
        let node = match &step.action {
            Action::Map(node) | Action::MapWithBindings(node) => node,
            Action::Sort(keys) => {
                let mut sorted = self.order_by(inputs, keys, scope)?;
                step.index.iter().try_for_each(|name| self.number_tuples(&mut sorted, name))?;
                return Ok(sorted);
            }
        };
        let mut results = self.list(0)?;
        for input in inputs {
            let (mut node, mut scope) = (node, self.scope_of(*input, scope)?);
            if let Action::MapWithBindings(_) = step.action {
                (node, scope) = self.up_to_last(node, input.value, scope)?;
            }
            let found = match (&step.action, node) {
                (Action::MapWithBindings(_), Node::Path(path)) => {
                    self.nested(|| self.tuples(path, input.value, scope))?
                }
                _ => self.as_tuples(self.evaluate(node, input.value, scope)?.items())?,
            };
            for (at, found) in found.iter().enumerate() {
                let own = [
                    (&step.focus, found.value),
                    (&step.index, Item::count(at)),
                    (&step.ancestor, input.value),
                ];
                let own = own.into_iter().filter_map(|(name, it)| Some((name.as_deref()?, it)));
                let mut bindings = input.bindings;
                for (name, value) in found.bindings.iter().chain(own) {
                    bindings = self.with_binding(bindings, name, value)?;
                }
                let value = if step.focus.is_some() { input.value } else { found.value };
                self.push(&mut results, Tuple { value, bindings })?;
            }
        }
        Ok(results)
    }

    fn number_tuples(&self, tuples: &mut [Tuple<'a>], name: &'a str) -> Answer<()> {
        for (at, tuple) in tuples.iter_mut().enumerate() {
            tuple.bindings = self.with_binding(tuple.bindings, name, Item::count(at))?;
        }
        Ok(())
    }

    fn scope_of(&self, tuple: Tuple<'a>, outer: &'a Scope<'a>) -> Answer<&'a Scope<'a>> {
        match tuple.bindings.iter().next() {
            Some(_) => self.scope(outer, tuple.bindings),
            None => Ok(outer),
        }
    }

    pub(super) fn evaluate_at(
        &self,
        node: &'a Node,
        tuple: Tuple<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        self.evaluate(node, tuple.value, self.scope_of(tuple, scope)?)
    }

    pub(super) fn filter(
        &self,
        mut value: Item<'a>,
        stages: &'a [Stage],
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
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
        scope: &'a Scope<'a>,
    ) -> Answer<List<'a, T>> {
        let place = |index: f64| index.floor() + if index < 0.0 { items.len() as f64 } else { 0.0 };
        self.meter.spend(1, 0)?;
        if let Node::Number(index) = test {
            let item = items.get(place(*index) as usize).filter(|_| place(*index) >= 0.0);
            return self.collect(item.into_iter().map(|item| Ok(*item)));
        }
        let mut selected = self.list(0)?;
        for (at, item) in items.iter().enumerate() {
            let verdict = self.evaluate_at(test, (*item).into(), scope)?;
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
    fn order_by<T: Copy + Into<Tuple<'a>> + 'a>(
        &self,
        items: &[T],
        keys: &'a [(Node, bool)],
        scope: &'a Scope<'a>,
    ) -> Answer<List<'a, T>> {
        let mut sorted = self.collect(items.iter().map(|item| Ok(*item)))?;
        self.merge_sort(&mut sorted, &|left, right| {
            for (key, ascends) in keys {
                let left = self.evaluate_at(key, left.into(), scope)?;
                let right = self.evaluate_at(key, right.into(), scope)?;
                let order = match (left.type_names().0, right.type_names().0) {
                    ('m', _) | (_, 'm') => right.is_defined().cmp(&left.is_defined()),
                    ('n', 'n') | ('s', 's') if *ascends => self.compare(left, right)?,
                    ('n', 'n') | ('s', 's') => self.compare(right, left)?,
                    ('n' | 's', 'n' | 's') => return Failure::code("T2007"),
                    _ => return Failure::code("T2008"),
                };
                if order != Ordering::Equal {
                    return Ok(order.is_gt());
                }
            }
            Ok(false)
        })?;
        Ok(sorted)
    }
}

/// The items of the context that a first step maps over, unless it takes the context as a whole.
fn mapped_items<'a>(first: &Step, context: Item<'a>) -> Option<&'a [Item<'a>]> {
    let Item::Array(items, kind) = context else { return None };
    let takes_whole = matches!(&first.action, Action::Map(node) if matches!(
        node.unfiltered(),
        Node::Context | Node::Root | Node::Variable(..) | Node::Array(..)
    ));
    (kind != Kind::Input && !takes_whole).then_some(items)
}
