//! Finds the values that would lose their protection on the way from one place to another.
//!
//! A transform within one contract, a migration, and a new version of a contract all pose that one
//! question, and differ only in which places they pair.

use std::collections::{BTreeSet, VecDeque};

use super::{
    Coverage, Place, Shield,
    place::{Position, Visited, flat},
    shield::leads_to,
};
use crate::{
    Direction, Result,
    rules::lineage::{Flow, Step},
    shape::NodeId,
};

/// A protected value that ends up with less protection.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loss {
    /// The path of the place where it is protected.
    pub from: String,
    /// The path of the place where it is not.
    pub to: String,
    /// What it no longer is, such as `encrypted` or `masked on read`.
    pub what: &'static str,
    /// How it gets there.
    pub route: Route,
}

/// How a value gets to the place of a [`Loss`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// The schema declares that place for it.
    Declared,
    /// The schema does not declare the place, and an open JSON object allows it.
    Undeclared,
    /// A rule copies it there.
    Copied,
    /// Its field is gone, and a new one looks like its replacement.
    Presumed,
}

/// One end of a comparison: a coverage, and the protection that counts in it.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub coverage: &'a Coverage,
    pub shield: &'a dyn Fn(&Place) -> Option<Shield>,
}

pub(super) struct Comparison<'a> {
    source: Side<'a>,
    target: Side<'a>,
    pub losses: BTreeSet<Loss>,
    /// The members that only the source has, and those that only the target has, each with the
    /// number of the pair of records that they are in.
    removed: Vec<(usize, Place)>,
    added: Vec<(usize, Place)>,
}

impl Coverage {
    /// The values that this contract protects better than `other` does. `direction` leads from this
    /// one to `other`, and the migrations of the newer of the two carry values that way.
    pub fn losses(
        &self,
        root: NodeId,
        (other, other_root): (&Coverage, NodeId),
        direction: Direction,
    ) -> Result<Vec<Loss>> {
        let (source, target) = (|it: &Place| self.shield(it), |it: &Place| other.shield(it));
        let mut comparison = Comparison::new(
            Side { coverage: self, shield: &source },
            Side { coverage: other, shield: &target },
        );
        let (sources, targets) = (self.roots(root)?, other.roots(other_root)?);
        if self.encrypts_payload() && !other.encrypts_payload() {
            let (from, to) = (String::new(), String::new());
            return Ok(vec![Loss { from, to, what: "encrypted", route: Route::Declared }]);
        }
        if !self.holds_secrets(sources.clone())? {
            return Ok(Vec::new());
        }
        comparison.pair(sources.clone(), targets.clone(), &[], false)?;
        let (newer, older) =
            if direction == Direction::Upgrade { (other, self) } else { (self, other) };
        let flows = newer.flows_of(&newer.migrations_from(older.contract(), direction));
        for (flow, is_allowed) in flows.iter().flatten() {
            if !is_allowed {
                comparison.carry(
                    flow,
                    sources.clone(),
                    other.follow(targets.clone(), &flow.to)?,
                )?;
            }
            // Where a rule says what becomes of a field, nothing needs to be presumed.
            comparison
                .removed
                .retain(|(_, it)| flow.from == flow.to || !leads_to(&flow.from, &flow.except, it));
        }
        comparison.presume_replacements()?;
        let mut losses: Vec<_> = comparison.losses.into_iter().collect();
        // What may be inside a value is lost with it, and needs no mention of its own.
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.chars().all(|it| ".*[]".contains(it)))
        };
        losses.dedup_by(|later, first| {
            is_within(&later.from, &first.from) && is_within(&later.to, &first.to)
        });
        Ok(losses)
    }

    /// The values that are protected at `source`, and are not in the same place of `target`.
    pub(crate) fn losses_between(&self, source: &Place, target: &Place) -> Result<Vec<Loss>> {
        let side = Side { coverage: self, shield: &|it| self.shield(it) };
        let mut comparison = Comparison::new(side, side);
        comparison.pair(vec![source.clone()], vec![target.clone()], &[], false)?;
        Ok(comparison.losses.into_iter().collect())
    }
}

impl<'a> Comparison<'a> {
    pub fn new(source: Side<'a>, target: Side<'a>) -> Self {
        Self { source, target, losses: BTreeSet::new(), removed: Vec::new(), added: Vec::new() }
    }

    /// Follows a flow from the records at `sources` to the places `targets`.
    pub fn carry(&mut self, flow: &Flow, sources: Vec<Place>, targets: Vec<Place>) -> Result<()> {
        let (Side { coverage: from, .. }, Side { coverage: to, .. }) = (self.source, self.target);
        let mut sources = from.follow(sources, &flow.from)?;
        let (is_key, becomes_key) = (flow.from.contains(&Step::Key), flow.to.contains(&Step::Key));
        if flow.keeps_structure && !is_key && !becomes_key {
            return self.pair(sources, targets, &flow.except, true);
        }
        let mut protected = Vec::new();
        if is_key {
            // The keys of a tagged map are as secret as its values would be if they were strings.
            sources.retain(|map| from.hides_keys(map));
            sources = flat(&sources, |map| from.other_members(map))?;
        } else if !flow.except.is_empty() {
            sources = flat(&sources, |place| from.members(place))?;
            sources.retain(|it| !flow.except.iter().any(|name| from.is_called(it, name)));
        }
        from.search(sources, |place| {
            let shield = (self.source.shield)(place)
                .filter(|it| protected.iter().all(|(known, _)| known != it));
            protected.extend(shield.map(|shield| (shield, place.path())));
            Ok(false)
        })?;
        let mut note = |exposed: Shield, path: String| {
            for (shield, from) in &protected {
                if let Some(what) = shield.lost_to(exposed) {
                    self.losses.insert(Loss {
                        from: from.clone(),
                        to: path.clone(),
                        what,
                        route: Route::Copied,
                    });
                }
            }
        };
        if becomes_key {
            let exposed =
                Shield { is_in_encrypted_payload: to.encrypts_payload(), ..Shield::default() };
            targets.iter().for_each(|map| note(exposed, format!("{}[key]", map.path())));
            return Ok(());
        }
        let target = self.target;
        to.search(targets, |place| {
            (target.shield)(place).into_iter().for_each(|exposed| note(exposed, place.path()));
            Ok(false)
        })?;
        Ok(())
    }

    /// Compares all that is inside `sources` with what has the same path inside `targets`.
    pub fn pair(
        &mut self,
        sources: Vec<Place>,
        targets: Vec<Place>,
        except: &[String],
        is_copy: bool,
    ) -> Result<()> {
        let (from, to) = (self.source.coverage, self.target.coverage);
        let (mut queue, mut visited) =
            (VecDeque::from([(sources, targets, except)]), Visited::new());
        let mut number = 0;
        while let Some((sources, targets, except)) = queue.pop_front() {
            for source in &sources {
                for target in counterparts(from, source, to, &targets, is_copy) {
                    self.compare(source, target, is_copy)?;
                    if !visited.is_new((
                        from.identity(source),
                        to.identity(target),
                        except.is_empty(),
                    ))? {
                        continue;
                    }
                    number += 1;
                    // An expression may make a list of a single value, or a single value of a list.
                    for index in &from.indexes(source) | &to.indexes(target) {
                        let (items, mut places) =
                            (from.item(source, index)?, to.item(target, index)?);
                        if is_copy && places.is_empty() {
                            places.push(target.clone());
                        } else if items.is_empty()
                            && from.holds_members(source)
                            && !to.holds_members(target)
                        {
                            queue.push_back((vec![source.clone()], places.clone(), except));
                        }
                        queue.push_back((items, places, except));
                    }
                    if from.holds_members(source) {
                        let members = self.pair_members(source, target, (number, is_copy))?;
                        let is_taken = |it: &Vec<Place>| {
                            !it.iter().any(|it| except.iter().any(|name| from.is_called(it, name)))
                        };
                        queue.extend(
                            members
                                .into_iter()
                                .filter(|it| is_taken(&it.0))
                                .map(|(a, b)| (a, b, &[][..])),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn pair_members(
        &mut self,
        source: &Place,
        target: &Place,
        (number, is_copy): (usize, bool),
    ) -> Result<Vec<(Vec<Place>, Vec<Place>)>> {
        let (from, to) = (self.source.coverage, self.target.coverage);
        let mut unpaired = to.distinct_names(target);
        let mut pairs = vec![(from.other_members(source)?, to.other_members(target)?)];
        for name in from.distinct_names(source) {
            let successor = successor(from, source, &name, to, target, is_copy);
            unpaired.remove(successor);
            let places = from.member(source, &name)?;
            if from.declares(source, &name) && !to.declares(target, successor) {
                self.removed.extend(places.iter().map(|it| (number, it.clone())));
            }
            pairs.push((places, to.member(target, successor)?));
        }
        for name in unpaired {
            let places = to.member(target, &name)?;
            if to.declares(target, &name) {
                self.added.extend(places.iter().map(|it| (number, it.clone())));
            }
            if from.record(source).is_none() {
                pairs.push((from.member(source, &name)?, places));
            }
        }
        Ok(pairs)
    }

    fn compare(&mut self, source: &Place, target: &Place, is_copy: bool) -> Result<()> {
        let Some(before) = (self.source.shield)(source).filter(|it| *it != Shield::default())
        else {
            return Ok(());
        };
        let to = self.target.coverage;
        // A field that has become a list or a record holds its old value somewhere inside.
        let Some(after) = (self.target.shield)(target) else {
            let mut items =
                to.items(target)?.into_iter().filter(|it| !to.value_types(it).is_empty());
            items.try_for_each(|item| self.compare(source, &item, is_copy))?;
            if !is_copy && to.holds_members(target) && !self.source.coverage.holds_members(source) {
                let number = usize::MAX - self.removed.len();
                self.removed.push((number, source.clone()));
                self.added.push((number, target.clone()));
            }
            return Ok(());
        };
        if let Some(what) = before.lost_to(after) {
            let route = match is_copy {
                true => Route::Copied,
                false if target.is_described() => Route::Declared,
                false => Route::Undeclared,
            };
            self.losses.insert(Loss { from: source.path(), to: target.path(), what, route });
        }
        Ok(())
    }

    /// A protected field that is gone may live on as a new one: beside it with the same type, or
    /// anywhere with the same name. If there are such fields, one must be as well protected.
    fn presume_replacements(&mut self) -> Result<()> {
        let values =
            |side: Side<'_>, members: &[(usize, Place)]| -> Result<Vec<_>> {
                let mut found = Vec::new();
                for (number, member) in members {
                    side.coverage.search(vec![member.clone()], |place| {
                        let shield = (side.shield)(place).filter(|_| place.is_described());
                        found.extend(shield.map(|it| {
                            (*number, place.clone(), it, side.coverage.value_types(place))
                        }));
                        Ok(false)
                    })?;
                }
                Ok(found)
            };
        let added = values(self.target, &self.added)?;
        for (number, old, before, types) in values(self.source, &self.removed)? {
            let namesakes: Vec<_> = added.iter().filter(|new| new.1.name() == old.name()).collect();
            let beside = added
                .iter()
                .filter(|new| new.0 == number && new.3.iter().any(|it| types.contains(it)));
            let heirs = if namesakes.is_empty() { beside.collect() } else { namesakes };
            let verdicts: Option<Vec<_>> =
                heirs.iter().map(|new| Some((new.1.path(), before.lost_to(new.2)?))).collect();
            if let Some((to, what)) = verdicts.into_iter().flatten().next() {
                self.losses.insert(Loss { from: old.path(), to, what, route: Route::Presumed });
            }
        }
        Ok(())
    }
}

/// The branches among `targets` that a value in the branch `source` can take.
fn counterparts<'t>(
    from: &Coverage,
    source: &Place,
    to: &Coverage,
    targets: &'t [Place],
    is_copy: bool,
) -> Vec<&'t Place> {
    let likeness = |target: &Place| match (&source.position, &target.position) {
        (Position::Json(own), Position::Json(other)) => {
            let is_same = !is_copy && own.marks == other.marks;
            let shared = if is_copy { 0 } else { own.marks.intersection(&other.marks).count() };
            (
                own.shares_a_type_with(other),
                is_same,
                is_same && own.choices == other.choices,
                shared,
            )
        }
        _ => match from.kind(source).zip(to.kind(target)) {
            Some((own, other)) => {
                let is_namesake = own.name().zip(other.name()).is_some_and(|(own, other)| {
                    own.simple() == other.simple()
                        || other.aliases.contains(&own.full)
                        || own.aliases.contains(&other.full)
                });
                (true, own.label() == other.label(), is_namesake, 0)
            }
            None => (true, false, false, 0),
        },
    };
    let best = targets.iter().map(likeness).max();
    targets.iter().filter(|target| Some(likeness(target)) == best).collect()
}

/// The name in `target` of the member that `source` calls `name`: by Protobuf number, by name, or
/// by Avro alias. A rule knows a field by its name alone.
fn successor<'n>(
    from: &Coverage,
    source: &Place,
    name: &'n str,
    to: &'n Coverage,
    target: &Place,
    is_copy: bool,
) -> &'n str {
    let (Some(field), Some(record)) =
        (from.record(source).and_then(|it| it.field(name)), to.record(target))
    else {
        return name;
    };
    let number = |field: &crate::shape::Field| {
        field.protobuf.as_ref().map(|it| it.number).filter(|_| !is_copy)
    };
    // Protobuf's fields are in the order of their numbers.
    let position = |own| record.fields.binary_search_by_key(&Some(own), number).ok();
    let by_number = number(field).and_then(position).map(|at| &record.fields[at]);
    let by_alias = || {
        record
            .fields
            .iter()
            .find(|it| it.aliases.contains(&field.name) || field.aliases.contains(&it.name))
    };
    by_number.or(record.field(name)).or_else(by_alias).map_or(name, |found| &found.name)
}
