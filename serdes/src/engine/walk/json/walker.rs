//! Takes one record through a [`JsonWalk`].

use std::{collections::BTreeSet, fmt::Write, ops::Range};

use super::{Cover, JsonWalk, Route, TagList};
use crate::{
    Direction, Result,
    coverage::{Trail, Types, sort_and_dedup},
    engine::walk::{Leaf, LeafName, Portability, Visitor, layers},
    record::{Slot, Span, Tape, is_same_key, key_bit},
    rules::{FieldType, Halt},
    shape::NodeId,
};

/// Each layer makes a string a third longer.
const MOST_LAYERS: usize = 16;

impl JsonWalk {
    pub fn run(
        &self,
        tape: &mut Tape<'_>,
        root: usize,
        trail: &mut Trail,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        self.navigator.begin(trail);
        if self.is_intricate {
            trail.begin_paths(&self.coverage.paths.at_root);
        }
        let route = Route {
            outer: None,
            at: root,
            key: None,
            active: 0..0,
            states: 0,
            cover: self.at_root,
        };
        Walker { walk: self, tape, trail, visitor }.value(route)
    }
}

struct Walker<'s, 'a, V> {
    walk: &'s JsonWalk,
    tape: &'s mut Tape<'a>,
    trail: &'s mut Trail,
    visitor: &'s mut V,
}

/// One step from a value to a value inside it.
#[derive(Clone, Copy)]
enum Step {
    Member(usize),
    Item(usize),
}

impl<V: Visitor> Walker<'_, '_, V> {
    /// The value's own subschemas are on the stack from the start of `route.active` on, and are
    /// taken off.
    fn value(&mut self, mut route: Route<'_>) -> Result<(), Halt> {
        let (walk, from, tags_from) = (self.walk, route.active.start, self.trail.tag_lists.len());
        let own_end = walk.navigator.expand(self.tape, route.at, from, self.trail)?;
        route.active.end = self.trail.stack.len();
        let tagging = match walk.as_java {
            true if route.key.is_some() => from..own_end,
            true => from..from,
            false => route.active.clone(),
        };
        for index in tagging {
            self.take_tags(self.trail.stack[index], &mut route.cover);
        }
        if walk.is_intricate {
            self.take_path_tags(&mut route);
            self.refuse_tags_out_of_reach(&route)?;
        }
        match self.tape.cells[route.at].slot {
            Slot::Map(span) => self.members(span, &route)?,
            Slot::List(span) => self.items(span, &route)?,
            Slot::Null | Slot::Absent => {}
            _ => self.leaf(&route)?,
        }
        self.trail.stack.truncate(from);
        self.trail.tag_lists.truncate(tags_from);
        Ok(())
    }

    #[inline]
    fn take_tags(&mut self, list: usize, cover: &mut Cover) {
        let tags = self.walk.tag_lists[list];
        if tags != TagList::Empty {
            self.trail.tag_lists.push(list);
        }
        if tags == TagList::Wanted {
            *cover = Cover::Whole;
        }
    }

    /// Starts the paths of each reference that the value enters, and takes the tags of those that
    /// have matched.
    #[inline(never)]
    fn take_path_tags(&mut self, route: &mut Route<'_>) {
        let (walk, trail) = (self.walk, &mut *self.trail);
        let (paths, subschemas) = (&walk.coverage.paths, walk.navigator.subschemas());
        let outer = trail.within.len();
        for index in route.active.clone().filter(|_| !walk.as_java) {
            let at = trail.stack[index];
            if let Some(reference) =
                subschemas[at].declared_in.filter(|it| !trail.within[..outer].contains(it))
            {
                trail.within.push(reference);
                trail.entered_at.push(trail.path.len());
                trail.states.extend(paths.on_entering(reference, at));
                sort_and_dedup(&mut trail.states, route.states);
            }
        }
        for index in route.states..self.trail.states.len() {
            let path = paths.patterns.matched(&self.trail.states[index..=index]).next();
            if let Some(path) = path.filter(|_| !walk.as_java || route.key.is_some()) {
                self.take_tags(subschemas.len() + path, &mut route.cover);
            }
        }
    }

    #[inline(never)]
    fn refuse_tags_out_of_reach(&mut self, route: &Route<'_>) -> Result<(), Halt> {
        let (navigator, coverage) = (&self.walk.navigator, &self.walk.coverage);
        let active =
            self.trail.stack[route.active.clone()].iter().map(|&at| &navigator.subschemas()[at]);
        let (mut inner, why): (Vec<_>, _) = match self.tape.cells[route.at].slot {
            _ if !self.walk.has_tags_out_of_reach => return Ok(()),
            Slot::Map(span) if span.len > 0 => (
                active.filter_map(|it| it.property_names).collect(),
                "the tag is on the names of its members (`propertyNames`)",
            ),
            Slot::Str(_) | Slot::Text(_) if route.cover != Cover::Whole => (
                active.filter_map(|it| it.content).collect(),
                "the tag is inside the string (`contentSchema`); tag the string",
            ),
            _ => return Ok(()),
        };
        inner.retain(|&at| coverage.rules()[self.walk.rule].wants(&coverage.tags_under([at])));
        if inner.is_empty() { Ok(()) } else { self.visitor.unreachable(route.at, why) }
    }

    fn members(&mut self, span: Span, object: &Route<'_>) -> Result<(), Halt> {
        let walk = self.walk;
        let cover = match object.cover {
            Cover::Whole if walk.as_java => Cover::IfPlain,
            Cover::Whole => Cover::Whole,
            _ => Cover::None,
        };
        let enters_all =
            cover != Cover::None || walk.wants_a_path && self.trail.states.len() > object.states;
        let only = match self.trail.stack[object.active.clone()] {
            [only] if !enters_all => match &walk.members[only] {
                Some(members) => Some(members).filter(|it| it.is_declared_once),
                None => return Ok(()),
            },
            _ => None,
        };
        let (bits, few) = only.map_or((u64::MAX, None), |it| (it.bits, it.few.as_deref()));
        let mut keys = span.start as usize..span.range().end;
        while let Some(key) = self.next_key(&mut keys, bits) {
            let from = self.trail.stack.len();
            match few {
                Some(few) => {
                    let name = self.tape.key(&self.tape.cells[key]);
                    let Some((_, child)) = few.iter().find(|it| is_same_key(it.0.as_bytes(), name))
                    else {
                        continue;
                    };
                    self.trail.stack.push(*child);
                }
                None if self.find_subschemas(key, object, enters_all)? => {}
                None => continue,
            }
            if !walk.as_java || self.trail.stack.len() > from {
                let route = Route {
                    outer: Some(object),
                    at: key + 1,
                    key: Some(key),
                    active: from..from,
                    states: object.states,
                    cover,
                };
                self.enter(route, Step::Member(key))?;
            }
        }
        Ok(())
    }

    /// Takes keys from `cells` up to the first whose bit is among `bits`.
    #[inline(always)]
    fn next_key(&self, cells: &mut Range<usize>, bits: u64) -> Option<usize> {
        let members = self.tape.cells[cells.clone()].as_chunks::<2>().0;
        let key = cells.start
            + 2 * members.iter().position(|it| bits & key_bit(self.tape.key(&it[0])) != 0)?;
        cells.start = key + 2;
        Some(key)
    }

    /// Puts the subschemas of a member on the stack, unless it is not worth entering.
    #[inline(never)]
    fn find_subschemas(
        &mut self,
        key: usize,
        object: &Route<'_>,
        enters_all: bool,
    ) -> Result<bool> {
        let (walk, name) =
            (self.walk, self.tape.str(&self.tape.cells[key].slot).unwrap_or_default());
        let lists = |at: &usize| {
            let Some(members) = &walk.members[*at] else { return false };
            members.few.as_ref().is_none_or(|few| few.iter().any(|it| *it.0 == *name))
        };
        let is_worth = enters_all || self.trail.stack[object.active.clone()].iter().any(lists);
        if is_worth {
            walk.navigator.member(self.tape, name, object.active.clone(), self.trail)?;
        }
        Ok(is_worth)
    }

    #[inline(never)]
    fn items(&mut self, span: Span, list: &Route<'_>) -> Result<(), Halt> {
        let cover = if list.cover == Cover::Whole { Cover::Whole } else { Cover::None };
        for (index, at) in span.range().enumerate() {
            let (navigator, from) = (&self.walk.navigator, self.trail.stack.len());
            navigator.item(
                index,
                |it| navigator.is_valid(it, self.tape, at),
                list.active.clone(),
                self.trail,
            )?;
            let route = Route {
                outer: Some(list),
                at,
                key: None,
                active: from..from,
                states: list.states,
                cover,
            };
            self.enter(route, Step::Item(index))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, route: Route<'_>, step: Step) -> Result<(), Halt> {
        if self.walk.is_intricate { self.enter_with_paths(route, step) } else { self.value(route) }
    }

    #[inline(never)]
    fn enter_with_paths(&mut self, mut route: Route<'_>, step: Step) -> Result<(), Halt> {
        let (walk, trail) = (self.walk, &mut *self.trail);
        let (states, path, within) = (trail.states.len(), trail.path.len(), trail.within.len());
        if walk.follows_paths {
            trail.states.extend_from_within(route.states..);
        }
        route.states = states;
        let patterns = &walk.coverage.paths.patterns;
        match step {
            Step::Member(key) => {
                let name = self.tape.str(&self.tape.cells[key].slot).unwrap_or_default();
                patterns.enter_member(&mut trail.states, states, name);
                trail.path.extend([".", name].into_iter().filter(|_| walk.needs_full_names));
            }
            Step::Item(index) => {
                patterns.enter_item(&mut trail.states, states, index);
                if walk.needs_full_names {
                    // Writing to a string cannot fail.
                    let _ = write!(trail.path, "[{index}]");
                }
            }
        }
        self.value(route)?;
        self.trail.states.truncate(states);
        self.trail.path.truncate(path);
        self.trail.within.truncate(within);
        self.trail.entered_at.truncate(within);
        Ok(())
    }

    fn leaf(&mut self, route: &Route<'_>) -> Result<(), Halt> {
        let (walk, trail) = (self.walk, &*self.trail);
        let declared =
            trail.stack[route.active.clone()].iter().map(|&at| walk.navigator.types[at].0);
        let types = Types(declared.fold(0, |all, types| all | types));
        // The name is that of the nearest member, and the parent is the object that has it.
        let member = std::iter::successors(Some(route), |it| it.outer).find(|it| it.key.is_some());
        let is_selected = match route.cover {
            Cover::Whole => !walk.as_java || types.0 != 0,
            Cover::IfPlain => types.0.count_ones() == 1,
            Cover::None if walk.as_java => {
                walk.takes_described_values && member.is_some() && types.0 != 0
            }
            Cover::None => walk.takes_described_values && !route.active.is_empty(),
        };
        if !is_selected {
            return Ok(());
        }
        let field_type = match self.tape.cells[route.at].slot {
            Slot::Str(_) | Slot::Text(_) => FieldType::String,
            Slot::Bool(_) => FieldType::Boolean,
            Slot::Int(_) | Slot::UInt(_) if types.numeric() != Types::NUMBER_ONLY => FieldType::Int,
            _ => FieldType::Double,
        };
        let merged: Vec<_>;
        let tags = match trail.tag_lists[..] {
            [] => &[][..],
            [only] => walk.tags(only),
            _ => {
                let all = trail.tag_lists.iter().flat_map(|&list| walk.tags(list));
                merged = all.collect::<BTreeSet<_>>().into_iter().cloned().collect();
                &merged
            }
        };
        let found = Found { walk, trail, route };
        let leaf = Leaf {
            at: route.at,
            parent: member.and_then(|it| it.outer).map_or(route.at, |object| object.at),
            declared: NodeId::UNTYPED,
            name: member.and_then(|it| it.key).map_or(LeafName::Declared(""), LeafName::Key),
            full_name: &trail.path,
            tags,
            field_type,
            portability: &found,
        };
        match walk.is_intricate {
            true => found.visit(self.tape, leaf, self.visitor),
            false => self.visitor.leaf(self.tape, &leaf),
        }
    }
}

/// A value that the rule's tags select.
struct Found<'a> {
    walk: &'a JsonWalk,
    trail: &'a Trail,
    route: &'a Route<'a>,
}

impl Found<'_> {
    #[inline(never)]
    fn visit(
        &self,
        tape: &mut Tape<'_>,
        leaf: Leaf<'_>,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        let Self { walk, trail, route } = *self;
        let reference = walk.coverage.rules()[walk.rule].reference;
        if reference.is_some() && !walk.coverage.tags_select(walk.rule, leaf.tags, &trail.within) {
            return Ok(());
        }
        // To a rule of a referenced contract, paths begin where that contract's type does.
        let entered = trail
            .within
            .iter()
            .position(|it| Some(*it) == reference)
            .filter(|_| walk.needs_full_names);
        let full_name = entered.map(|it| format!("${}", &trail.path[trail.entered_at[it]..]));
        let leaf = Leaf { full_name: full_name.as_deref().unwrap_or(leaf.full_name), ..leaf };
        let count = |direction| {
            layers::count(walk, tape, &trail.stack, route, direction == Direction::Write)
        };
        let layers = walk.layers.map_or(1, count);
        if layers > MOST_LAYERS && walk.layers == Some(Direction::Write) {
            return visitor.unreachable(
                route.at,
                "it is tagged in too many branches of an `allOf` or `anyOf`",
            );
        }
        visitor.leaf(tape, &leaf)?;
        (1..layers.min(MOST_LAYERS)).try_for_each(|_| visitor.further_layer(tape, &leaf))
    }
}

impl Portability for Found<'_> {
    fn is_portable(&self, tape: &Tape<'_>) -> bool {
        layers::count(self.walk, tape, &self.trail.stack, self.route, false) > 0
    }
}
