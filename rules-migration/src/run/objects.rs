//! Objects: their members, grouping, and the `|location|update, delete|` operator.

use std::{collections::HashMap, ptr};

use super::{
    Answer, Env, Failure, Item, Kind, Run, Scope,
    item::Member,
    meter::{ITEM, List},
    paths::{Tuple, Tuples},
    scope::Bindings,
};
use crate::program::{Node, Pair};

/// Up to this many members, a scan is as quick as a search.
const MOST_UNSORTED: usize = 16;

pub(super) struct Object<'a> {
    pub members: &'a [Member<'a>],
    /// The places of the members in the order of their keys, if there are many.
    by_key: &'a [usize],
}

/// The updates and deletions for each object, by its address.
type Edits<'a> = HashMap<*const Object<'a>, Vec<[Item<'a>; 2]>>;

impl<'a> Run<'a> {
    /// An object. A key that is repeated keeps its first place and its last value.
    pub fn object(&self, mut members: List<'a, Member<'a>>) -> Answer<Item<'a>> {
        let text: usize = members.iter().map(|(key, _)| 16 + key.len()).sum();
        self.meter.read_text(text.saturating_mul(members.len().max(2).ilog2() as usize) / 2)?;
        let mut by_key = self.list(0)?;
        let repeats = if members.len() > MOST_UNSORTED {
            by_key = self.collect((0..members.len()).map(Ok))?;
            by_key.sort_unstable_by_key(|at| members[*at].0);
            by_key.windows(2).any(|pair| members[pair[0]].0 == members[pair[1]].0)
        } else {
            (1..members.len()).any(|at| members[..at].iter().any(|it| it.0 == members[at].0))
        };
        if repeats {
            let mut latest: HashMap<_, _> = members.iter().copied().collect();
            members.retain_mut(|(key, value)| latest.remove(key).map(|it| *value = it).is_some());
            return self.object(members);
        }
        let (members, by_key) = (members.into_bump_slice(), by_key.into_bump_slice());
        Ok(Item::Object(self.alloc(Object { members, by_key })?))
    }

    pub fn member(&self, object: &Object<'a>, key: &str) -> Answer<Item<'a>> {
        self.meter.read_text(key.len())?;
        let Object { members, by_key } = object;
        let found = if by_key.is_empty() {
            members.iter().position(|(name, _)| *name == key)
        } else {
            by_key.binary_search_by_key(&key, |at| members[*at].0).ok().map(|at| by_key[at])
        };
        Ok(found.map_or(Item::Undefined, |at| members[at].1))
    }

    /// A member of an object, or of each object in an array.
    pub fn lookup(&self, owner: Item<'a>, key: &str, depth: usize) -> Answer<Item<'a>> {
        match owner {
            Item::Object(object) => self.member(object, key),
            Item::Array(items, _) => self.below(depth, |depth| {
                let mut found = self.list(items.len())?;
                for item in items {
                    self.extend(&mut found, self.lookup(*item, key, depth)?.items())?;
                }
                Ok(Item::sequence(found))
            }),
            _ => Ok(Item::Undefined),
        }
    }

    /// `*`. Its result stays an array if a child is one.
    pub fn children(&self, owner: Item<'a>) -> Answer<Item<'a>> {
        let (mut found, mut kind) = (self.list(0)?, Kind::Sequence);
        for child in owner.children() {
            kind = if let Item::Array(..) = child { Kind::Plain } else { kind };
            self.flatten(child, false, &mut found, 0)?;
        }
        Ok(Item::array(found).with_kind(kind))
    }

    /// `**`.
    pub fn descendants(&self, owner: Item<'a>) -> Answer<Item<'a>> {
        let mut found = self.list(0)?;
        self.flatten(owner, true, &mut found, 0).map(|()| Item::sequence(found))
    }

    /// Adds the items of arrays at any depth, and with `into_objects` the members of objects too.
    pub fn flatten(
        &self,
        value: Item<'a>,
        into_objects: bool,
        found: &mut List<'a>,
        depth: usize,
    ) -> Answer<()> {
        self.meter.spend(1, 0)?;
        if !matches!(value, Item::Array(..)) {
            self.extend(found, value.items())?;
            if !into_objects || !matches!(value, Item::Object(_)) {
                return Ok(());
            }
        }
        self.below(depth, |depth| {
            value.children().try_for_each(|it| self.flatten(it, into_objects, found, depth))
        })
    }

    /// The items that an object constructor groups. Without any, it is evaluated on undefined.
    pub fn to_group(&self, input: &'a Option<Box<Node>>, env: Env<'a>) -> Answer<Tuples<'a>> {
        let value = match (input.as_deref(), env.context) {
            (Some(Node::Path(path)), _) if path.first_binding.is_some() => {
                return self.tuples(path, env);
            }
            (Some(input), _) => self.uncollapsed(input, env)?,
            (None, Item::Array(_, Kind::Input)) => {
                return self.as_tuples(&[env.context.as_value()]);
            }
            (None, context) => context,
        };
        self.as_tuples(if value.items().is_empty() { &[Item::Undefined] } else { value.items() })
    }

    /// Groups items by the keys of `pairs`, and evaluates each value on its group.
    pub fn group(&self, all: Tuples<'a>, pairs: &'a [Pair], scope: Scope<'a>) -> Answer<Item<'a>> {
        // Each key with the number of its pair, and the first and the other items of its group.
        let mut groups = self.list::<(&str, usize, Tuple<'a>, List<'a, _>)>(pairs.len())?;
        let mut places = HashMap::new();
        for tuple in &all {
            for (pair, [key, _]) in pairs.iter().enumerate() {
                let key = match self.evaluate(key, self.env_of(*tuple, scope)?)? {
                    Item::String(key, _) => key,
                    Item::Undefined => continue,
                    _ => return Failure::code("T1003"),
                };
                self.meter.read_text(key.len())?;
                let few = groups.iter().take(MOST_UNSORTED).position(|group| group.0 == key);
                match few.or_else(|| places.get(key).copied()) {
                    Some(at) if groups[at].1 != pair => return Failure::code("D1009"),
                    Some(at) => self.push(&mut groups[at].3, *tuple)?,
                    None => {
                        self.meter.make(usize::from(groups.len() >= pairs.len()), 8 * ITEM)?;
                        places.extend((groups.len() >= MOST_UNSORTED).then(|| (key, groups.len())));
                        groups.push((key, pair, *tuple, self.list(0)?));
                    }
                }
            }
        }
        let mut members = self.list(groups.len())?;
        for (key, pair, first, others) in groups {
            let group = if others.is_empty() { first } else { self.join_tuples(first, &others)? };
            let value = self.evaluate(&pairs[pair][1], self.env_of(group, scope)?)?;
            members.extend(value.is_defined().then_some((key, value)));
        }
        self.object(members)
    }

    /// One tuple, in which the value and each variable are arrays of those of all.
    fn join_tuples(&self, first: Tuple<'a>, others: &[Tuple<'a>]) -> Answer<Tuple<'a>> {
        let join = |part: &dyn Fn(&Tuple<'a>) -> Answer<Item<'a>>| {
            let mut all = self.list(1 + others.len())?;
            for tuple in [&first].into_iter().chain(others) {
                self.extend(&mut all, part(tuple)?.items())?;
            }
            Answer::Ok(Item::array(all))
        };
        let mut bindings = Bindings::default();
        for (name, _) in first.bindings.iter() {
            let bound = |tuple: &Tuple<'a>| {
                self.meter.read_text(tuple.bindings.iter().count() * (4 + name.len()))?;
                let found = tuple.bindings.iter().find(|(bound, _)| *bound == name);
                Ok(found.map_or(Item::Undefined, |(_, value)| value))
            };
            self.add(&mut bindings, name, join(&bound)?)?;
        }
        Ok(Tuple { value: join(&|tuple| Ok(tuple.value))?, bindings })
    }

    pub fn transform(&self, parts: &'a [Node; 3], env: Env<'a>) -> Answer<Item<'a>> {
        let ([location, update, delete], Env { context: input, scope }) = (parts, env);
        if !matches!(input, Item::Undefined | Item::Array(..) | Item::Object(_)) {
            return Failure::code("T0410");
        }
        // Targets are known by their address, so no object may be in two places of the copy.
        let (mut edits, scope) = (Edits::new(), self.scope(scope, Bindings::default())?);
        let copy = self.rebuild(input, &mut edits, 0)?;
        for target in self.evaluate(location, scope.at(copy))?.items() {
            self.meter.make(8, ITEM)?;
            let Item::Object(object) = target else { continue };
            let update = self.evaluate(update, scope.at(*target))?;
            if !matches!(update, Item::Undefined | Item::Object(_)) {
                return Failure::code("T2011");
            }
            let deletions = self.evaluate(delete, scope.at(*target))?;
            self.meter.spend(deletions.items().len() as u64, 0)?;
            if deletions.items().iter().any(|name| name.as_str().is_none()) {
                return Failure::code("T2012");
            }
            edits.entry(ptr::from_ref(*object)).or_default().push([update, deletions]);
        }
        self.rebuild(copy, &mut edits, 0)
    }

    /// A deep copy with `edits` made.
    fn rebuild(&self, value: Item<'a>, edits: &mut Edits<'a>, depth: usize) -> Answer<Item<'a>> {
        match value {
            Item::Array(items, _) => self.below(depth, |depth| {
                self.collect(items.iter().map(|it| self.rebuild(*it, edits, depth)))
                    .map(Item::array)
            }),
            Item::Object(object) => self.below(depth, |depth| {
                // They are taken out for the time being, as an update may hold its own target.
                let own = edits.remove(&ptr::from_ref(object));
                let mut members = self.copy(object.members)?;
                for [update, deletions] in own.iter().flatten() {
                    self.extend(&mut members, update.members())?;
                    for name in deletions.items().iter().filter_map(|name| name.as_str()) {
                        self.meter.read_text((4 + name.len()).saturating_mul(members.len()))?;
                        members.retain(|(key, _)| *key != name);
                    }
                }
                for (_, member) in &mut members {
                    *member = self.rebuild(*member, edits, depth)?;
                }
                edits.extend(own.map(|own| (ptr::from_ref(object), own)));
                self.object(members)
            }),
            scalar => Ok(scalar),
        }
    }
}
