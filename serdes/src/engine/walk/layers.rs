//! How often Confluent's clients encrypt one JSON string.
//!
//! They walk each branch of an `allOf` and each valid branch of an `anyOf` in turn, and encrypt
//! whenever they come to a tagged property. So a property that two branches tag has two layers, and
//! one that only we find has none.

use std::collections::{HashMap, HashSet};

use super::json::{JsonWalk, Route};
use crate::{
    coverage::{Navigator, Types},
    record::Tape,
};

/// Whether any value of the schema can have more than one layer. `is_tagged` tells whether a
/// subschema can lead to one of the rule's values.
pub(super) fn can_repeat(navigator: &Navigator, is_tagged: impl Fn(usize) -> bool) -> bool {
    let all = navigator.subschemas();
    let (mut names, mut is_combined, mut is_declared_twice) = (HashSet::new(), false, false);
    for schema in all {
        for branches in [&schema.all_of, &schema.any_of] {
            let is_text = |at: &&usize| {
                navigator.types[**at].0 & Types::STRING != 0
                    || all[**at].types.is_empty() && all[**at].properties.is_empty()
            };
            let targets: HashSet<_> = branches.iter().flat_map(|&at| &all[at].references).collect();
            let references = branches.iter().map(|&at| all[at].references.len()).sum::<usize>();
            if branches.iter().filter(is_text).count() > 1 || targets.len() < references {
                return true;
            }
        }
        is_combined |=
            !(schema.all_of.is_empty() && schema.any_of.is_empty() && schema.one_of.is_empty());
        for (name, _) in schema.properties.iter().filter(|(_, child)| is_tagged(*child)) {
            is_declared_twice |= !names.insert(name);
        }
    }
    is_combined && is_declared_twice
}

/// The layers of the string at the end of `route`. `stack` has the subschemas of each value on it.
/// A reader cannot test branches on ciphertext, so without `tests_branches` this is the most.
pub(super) fn count(
    walk: &JsonWalk,
    tape: &Tape<'_>,
    stack: &[usize],
    route: &Route<'_>,
    tests_branches: bool,
) -> usize {
    let mut levels: Vec<_> = std::iter::successors(Some(route), |it| it.outer).collect();
    levels.reverse();
    Counter { walk, tape, stack, levels, tests_branches, known: HashMap::new() }.count(0, 0, false)
}

struct Counter<'a> {
    walk: &'a JsonWalk,
    tape: &'a Tape<'a>,
    stack: &'a [usize],
    levels: Vec<&'a Route<'a>>,
    tests_branches: bool,
    known: HashMap<(usize, usize, bool), usize>,
}

impl Counter<'_> {
    fn count(&mut self, at: usize, level: usize, is_tagged: bool) -> usize {
        if let Some(known) = self.known.get(&(at, level, is_tagged)) {
            return *known;
        }
        let (navigator, route) = (&self.walk.navigator, self.levels[level]);
        let schema = &navigator.subschemas()[at];
        let is_taken = |branch: &usize| {
            self.stack[route.active.clone()].contains(branch)
                && (!self.tests_branches
                    || navigator.is_valid(*branch, self.tape, route.at).unwrap_or(false))
        };
        let is_combined =
            !(schema.all_of.is_empty() && schema.one_of.is_empty() && schema.any_of.is_empty());
        let inner: Vec<_> = match () {
            _ if !schema.all_of.is_empty() => schema.all_of.clone(),
            _ if !schema.one_of.is_empty() => {
                schema.one_of.iter().copied().filter(is_taken).take(1).collect()
            }
            _ if is_combined => schema.any_of.iter().copied().filter(is_taken).collect(),
            _ => schema.references.clone(),
        };
        let own = match self.levels.get(level + 1) {
            _ if !is_combined && !inner.is_empty() => 0,
            None => {
                usize::from(is_tagged && !is_combined && navigator.types[at].0 & Types::STRING != 0)
            }
            Some(next) => match self.name(next).map(|name| navigator.property(at, name)) {
                Some(child) => child.map_or(0, |child| {
                    self.count(child, level + 1, self.is_tagged(child, level + 1))
                }),
                None => schema
                    .items
                    .filter(|_| schema.prefix_items.is_empty())
                    .map_or(0, |it| self.count(it, level + 1, is_tagged)),
            },
        };
        let total = inner
            .into_iter()
            .fold(own, |total, it| total.saturating_add(self.count(it, level, is_tagged)));
        *self.known.entry((at, level, is_tagged)).or_insert(total)
    }

    fn is_tagged(&self, property: usize, level: usize) -> bool {
        let (coverage, rule) = (&self.walk.coverage, &self.walk.coverage.rules()[self.walk.rule]);
        let by_path = || {
            let names = self.levels[..=level].iter().filter_map(|it| self.name(it));
            let path = names.fold("$".to_owned(), |path, name| path + "." + name);
            let mut paths = coverage.paths.matching(&path).map(|at| &coverage.paths.all[at]);
            paths.any(|it| it.reference.is_none() && rule.wants(&it.tags))
        };
        !rule.is_inherited()
            && (rule.rule.tags.is_empty()
                || rule.wants(&self.walk.navigator.subschemas()[property].tags)
                || by_path())
    }

    /// The name of the member that `route` ends in, unless that is an item or the whole record.
    fn name<'t>(&'t self, route: &Route<'_>) -> Option<&'t str> {
        self.tape.str(&self.tape.cells[route.key?].slot)
    }
}
