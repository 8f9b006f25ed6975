//! Which subschemas of a JSON Schema apply to a value, its members and its items.
//!
//! Where it cannot tell which branch a value takes, it answers with all that it might: too many
//! tags can only refuse a record, and too few would leak it.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;

use super::pattern::State;
use crate::{
    Result, TagReach,
    error::invalid,
    record::{Cell, Slot, Tape},
    schema::{
        Detail, Loaded,
        json::{JsonSchema, Subschema, Test},
    },
    support::{Parents, with_deep_stack},
};

#[derive(Clone)]
pub(crate) struct Navigator {
    loaded: Arc<Loaded>,
    /// Whether a subschema leads to something that the walker looks for.
    pub matters: Vec<bool>,
    pub types: Arc<[Types]>,
    stops: Arc<[Stop]>,
    parents: Arc<Parents>,
    as_java: bool,
    /// Whether [`Subschema::first_scope_references`] apply too.
    pub follows_first_scope: bool,
    /// What is unevaluated matters, so every branch does: it may evaluate a member or an item.
    pub needs_every_branch: bool,
}

struct Stop {
    has_more_in_place: bool,
    properties: HashMap<Box<str>, usize>,
    patterns: Vec<(Test, usize)>,
    test: OnceLock<Result<Arc<Test>>>,
}

/// `unevaluatedProperties` or `unevaluatedItems`.
type Rest = fn(&Subschema) -> Option<usize>;

/// The reusable state of a walk.
#[derive(Default)]
pub(crate) struct Trail {
    /// The subschemas that apply, for each value from the root down.
    pub stack: Vec<usize>,
    pub tag_lists: Vec<usize>,
    /// Where the tag paths stand, for each value from the root down.
    pub states: Vec<State>,
    /// The references that the value lies within, and how long `path` was on entering each.
    pub within: Vec<usize>,
    pub entered_at: Vec<usize>,
    /// `$.a[0].b`, as Java spells it.
    pub path: String,
    /// The round in which each subschema was last put on the stack.
    seen: Vec<u64>,
    round: u64,
}

/// A set of JSON types.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Types(pub u8);

impl Types {
    const NAMES: [&str; 7] = ["integer", "number", "string", "boolean", "array", "object", "null"];
    pub const NUMBER_ONLY: Self = Self(2);

    pub const NUMBERS: u8 = 3;
    pub const STRING: u8 = 4;
    pub const BOOLEAN: u8 = 8;
    pub const ARRAY: u8 = 16;
    pub const OBJECT: u8 = 32;
    pub const ALL: u8 = 127;

    /// A subschema that states no type admits all.
    pub fn admits(self, slot: Slot<'_>) -> bool {
        let bits = match slot {
            Slot::Int(_) | Slot::UInt(_) | Slot::Float(_) | Slot::Double(_) | Slot::Number(_) => {
                Self::NUMBERS
            }
            Slot::Str(_) | Slot::Text(_) => Self::STRING,
            Slot::Bool(_) => Self::BOOLEAN,
            Slot::List(_) => Self::ARRAY,
            Slot::Map(_) => Self::OBJECT,
            _ => 64,
        };
        self.0 == 0 || self.0 & bits != 0
    }

    pub fn numeric(self) -> Self {
        Self(self.0 & 3)
    }
}

impl Navigator {
    pub fn new(loaded: &Arc<Loaded>) -> Result<Self> {
        let schema = json_schema(loaded)?;
        let all = &schema.graph.subschemas;
        let children = |at: usize| {
            all[at].children().chain(all[at].first_scope_references.iter().copied()).collect()
        };
        let stop = |subschema: &Subschema| {
            Ok(Stop {
                has_more_in_place: subschema.in_place().next().is_some(),
                properties: (subschema.properties.iter())
                    .map(|(name, child)| (name.as_str().into(), *child))
                    .collect(),
                patterns: (subschema.pattern_properties.iter())
                    .map(|(pattern, child)| Ok((schema.pattern_test(pattern)?, *child)))
                    .collect::<Result<_>>()?,
                test: OnceLock::new(),
            })
        };
        let types = |subschema: &Subschema| {
            let bit = |name: &String| Types::NAMES.iter().position(|it| it == name);
            Types(subschema.types.iter().filter_map(bit).fold(0, |bits, bit| bits | 1 << bit))
        };
        Ok(Self {
            loaded: Arc::clone(loaded),
            needs_every_branch: false,
            matters: vec![false; all.len()],
            types: all.iter().map(types).collect(),
            stops: all.iter().map(stop).collect::<Result<_>>()?,
            parents: Arc::new(Parents::new(all.len(), children)),
            as_java: false,
            follows_first_scope: false,
        })
    }

    /// One that looks for some subschemas, and shares with this one all that it knows of the schema.
    pub fn seeking(&self, reach: TagReach, is_sought: impl Fn(&Subschema) -> bool) -> Self {
        let all = self.subschemas();
        let matters = self.parents.reaching(|at| is_sought(&all[at]));
        let mut unevaluated = (all.iter().zip(&matters).filter(|it| *it.1))
            .flat_map(|(it, _)| [it.unevaluated_properties, it.unevaluated_items])
            .flatten();
        Self {
            needs_every_branch: unevaluated.any(|it| matters[it]),
            matters,
            as_java: reach == TagReach::Java,
            ..self.clone()
        }
    }

    #[inline]
    pub fn subschemas(&self) -> &[Subschema] {
        json_schema(&self.loaded).map_or(&[], |schema| &schema.graph.subschemas)
    }

    /// Whether a test of some value can change what matters.
    pub fn depends_on_values(&self) -> bool {
        self.subschemas().iter().any(|schema| {
            let conditional = schema.condition.iter().flat_map(|&(a, b, c)| [Some(a), b, c]);
            (schema.one_of.iter().chain(&schema.any_of).copied())
                .chain(conditional.flatten())
                .chain(schema.contains)
                .any(|branch| self.decides(branch))
        })
    }

    #[inline]
    fn decides(&self, branch: usize) -> bool {
        self.matters[branch] || self.needs_every_branch
    }

    /// Starts at the root's schema.
    #[inline]
    pub fn begin(&self, trail: &mut Trail) {
        trail.stack.clear();
        trail.stack.push(0);
        trail.tag_lists.clear();
        if trail.seen.len() < self.stops.len() {
            trail.seen.resize(self.stops.len(), 0);
        }
    }

    /// Adds to the subschemas from `from` on all that they apply to the same value, and gives the
    /// end of the original ones.
    #[inline(always)]
    pub fn expand(
        &self,
        tape: &Tape<'_>,
        at: usize,
        from: usize,
        trail: &mut Trail,
    ) -> Result<usize> {
        match trail.stack[from..] {
            [] => Ok(from),
            [only] if !self.stops[only].has_more_in_place => Ok(from + 1),
            _ => self.expand_several(tape, &tape.cells[at], from, trail),
        }
    }

    #[inline(never)]
    fn expand_several(
        &self,
        tape: &Tape<'_>,
        cell: &Cell<'_>,
        from: usize,
        trail: &mut Trail,
    ) -> Result<usize> {
        trail.round += 1;
        let given = trail.stack.len();
        (from..given).for_each(|index| trail.add(trail.stack[index]));
        trail.stack.drain(from..given);
        let (own_end, mut next) = (trail.stack.len(), from);
        while let Some(&at) = trail.stack.get(next) {
            next += 1;
            let schema = &self.subschemas()[at];
            schema.references.iter().chain(&schema.all_of).for_each(|&inner| trail.add(inner));
            if self.follows_first_scope {
                schema.first_scope_references.iter().for_each(|&inner| trail.add(inner));
            }
            self.choose(&schema.one_of, self.as_java, tape, cell, trail)?;
            self.choose(&schema.any_of, false, tape, cell, trail)?;
            if self.as_java {
                continue;
            }
            if let Some((test, then, otherwise)) = schema.condition {
                let mut all = [Some(test), then, otherwise];
                if all.iter().flatten().any(|&it| self.decides(it)) {
                    let passes = self.test(test)?.passes(tape, cell)?;
                    all = if passes { [Some(test), then, None] } else { [None, None, otherwise] };
                }
                all.into_iter().flatten().for_each(|inner| trail.add(inner));
            }
            for (name, inner) in &schema.dependent {
                let Slot::Map(span) = cell.slot else { break };
                let mut keys = tape.cells[span.range()].iter().step_by(2);
                if keys.any(|key| tape.str(&key.slot) == Some(name)) {
                    trail.add(*inner);
                }
            }
        }
        Ok(own_end)
    }

    /// Adds the branches that the value is valid under; failing that, those that it would be valid
    /// under with other strings, as before encryption; failing that, all.
    fn choose(
        &self,
        branches: &[usize],
        only_first: bool,
        tape: &Tape<'_>,
        cell: &Cell<'_>,
        trail: &mut Trail,
    ) -> Result<()> {
        let of_its_type = branches.iter().copied().filter(|&it| self.types[it].admits(cell.slot));
        let count = of_its_type.clone().count();
        if count > 1 && branches.iter().any(|&it| self.decides(it)) {
            for passes in [Test::passes, Test::passes_but_for_strings] {
                let mut found = false;
                for branch in of_its_type.clone() {
                    if !(found && only_first) && passes(self.test(branch)?, tape, cell)? {
                        found = true;
                        trail.add(branch);
                    }
                }
                if found {
                    return Ok(());
                }
            }
        }
        match count {
            0 => branches.iter().for_each(|&branch| trail.add(branch)),
            _ => of_its_type.for_each(|branch| trail.add(branch)),
        }
        Ok(())
    }

    /// The subschema that `properties` gives to a name.
    #[inline]
    pub fn property(&self, subschema: usize, name: &str) -> Option<usize> {
        self.stops[subschema].properties.get(name).copied()
    }

    /// Adds the subschemas that those at `active` give to the member called `name`.
    #[inline]
    pub fn member(
        &self,
        tape: &Tape<'_>,
        name: &str,
        active: Range<usize>,
        trail: &mut Trail,
    ) -> Result<()> {
        let key = &Cell::untyped(Slot::Str(name));
        let (from, all) = (trail.stack.len(), self.subschemas());
        for index in active.clone() {
            let (at, before) = (trail.stack[index], trail.stack.len());
            trail.stack.extend(self.stops[at].properties.get(name));
            if !self.as_java {
                for (pattern, child) in &self.stops[at].patterns {
                    trail.stack.extend(pattern.passes(tape, key)?.then_some(*child));
                }
                if trail.stack.len() == before {
                    trail.stack.extend(all[at].additional_properties);
                }
            }
        }
        if !self.as_java && (trail.stack.len() == from || self.needs_every_branch) {
            let evaluates = |at: usize| {
                let Stop { properties, patterns, .. } = &self.stops[at];
                properties.contains_key(name)
                    || all[at].additional_properties.is_some()
                    || patterns.iter().any(|it| matches!(it.0.passes(tape, key), Ok(true)))
            };
            self.add_unevaluated(active, |it| it.unevaluated_properties, &evaluates, trail);
        }
        Ok(())
    }

    /// Adds the subschemas that those at `active` give to the item at `index`. `is_valid` tells
    /// whether the item is valid under the subschema of a `contains`.
    #[inline]
    pub fn item(
        &self,
        index: usize,
        is_valid: impl Fn(usize) -> Result<bool>,
        active: Range<usize>,
        trail: &mut Trail,
    ) -> Result<()> {
        let (from, all) = (trail.stack.len(), self.subschemas());
        for position in active.clone() {
            let schema = &all[trail.stack[position]];
            if self.as_java {
                trail.stack.extend(schema.items.filter(|_| schema.prefix_items.is_empty()));
                continue;
            }
            trail.stack.extend(schema.prefix_items.get(index).copied().or(schema.items));
            if let Some(contains) = schema.contains
                && is_valid(contains)?
            {
                trail.stack.push(contains);
            }
        }
        if !self.as_java && (trail.stack.len() == from || self.needs_every_branch) {
            let given = trail.stack[from..].to_vec();
            let evaluates = |at: usize| {
                index < all[at].prefix_items.len()
                    || all[at].items.is_some()
                    || all[at].contains.is_some_and(|it| given.contains(&it))
            };
            self.add_unevaluated(active, |it| it.unevaluated_items, &evaluates, trail);
        }
        Ok(())
    }

    /// Adds the `rest` of each active subschema in which nothing `evaluates` the member or item.
    fn add_unevaluated(
        &self,
        active: Range<usize>,
        rest: Rest,
        evaluates: &dyn Fn(usize) -> bool,
        trail: &mut Trail,
    ) {
        for position in active.clone() {
            let at = trail.stack[position];
            if let Some(inner) = rest(&self.subschemas()[at])
                && !self.is_evaluated(at, &trail.stack[active.clone()], rest, evaluates)
            {
                trail.stack.push(inner);
            }
        }
    }

    /// Only what stands inside a subschema counts for it, and of that only what applies.
    fn is_evaluated(
        &self,
        at: usize,
        active: &[usize],
        rest: Rest,
        evaluates: &dyn Fn(usize) -> bool,
    ) -> bool {
        let (all, schema) = (self.subschemas(), &self.subschemas()[at]);
        let mut inside = schema.in_place().filter(|inner| active.contains(inner));
        evaluates(at)
            || inside.any(|inner| {
                rest(&all[inner]).is_some() || self.is_evaluated(inner, active, rest, evaluates)
            })
    }

    /// Whether the value at `at` is valid under a subschema.
    pub fn is_valid(&self, subschema: usize, tape: &Tape<'_>, at: usize) -> Result<bool> {
        self.test(subschema)?.passes(tape, &tape.cells[at])
    }

    /// Compiled on first use, since most branches are told apart by their types.
    fn test(&self, subschema: usize) -> Result<&Test> {
        let compile = || {
            let size = self.loaded.contract().schema.len();
            with_deep_stack(size, || json_schema(&self.loaded)?.branch_test(subschema))
        };
        self.stops[subschema].test.get_or_init(compile).as_deref().map_err(Clone::clone)
    }
}

impl Trail {
    /// Starts the tag paths and the full name at the top of a record.
    pub fn begin_paths(&mut self, states: &[State]) {
        self.states.clear();
        self.states.extend(states);
        self.within.clear();
        self.entered_at.clear();
        self.path.clear();
        self.path.push('$');
    }

    #[inline]
    fn add(&mut self, subschema: usize) {
        if std::mem::replace(&mut self.seen[subschema], self.round) != self.round {
            self.stack.push(subschema);
        }
    }
}

#[inline]
fn json_schema(loaded: &Loaded) -> Result<&JsonSchema> {
    match &loaded.schema.detail {
        Detail::Json(schema) => Ok(schema),
        _ => Err(invalid("the schema is not a JSON Schema")),
    }
}
