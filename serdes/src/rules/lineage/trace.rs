//! The abstract value that an executor computes with in place of a real one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Flow, Kept, Step};

/// What an expression's value may hold of the rule's input. The default holds nothing of it, as a
/// constant does.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trace {
    routes: BTreeMap<Route, Kept>,
}

/// A [`Flow`] into the traced value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    origin: Origin,
    from: Vec<Step>,
    to: Vec<Step>,
    except: BTreeSet<String>,
    keeps_structure: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Message,
    OwnValue,
}

impl Trace {
    /// The rule's `message`.
    pub fn message() -> Self {
        Self::input(Origin::Message)
    }

    /// The value of the field that a field rule is called for.
    pub fn own_value() -> Self {
        Self::input(Origin::OwnValue)
    }

    /// The member called `name`, of this value or of each of its items.
    pub fn member(&self, name: &str) -> Self {
        self.rerouted(|mut route, kept| {
            let lists = route.enclosing_lists();
            let kept = match route.to.get(lists) {
                None if route.except.contains(name) && route.keeps_structure => return None,
                None => return route.narrowed(Step::Member(name.to_owned()), kept),
                Some(Step::Member(member)) if member == name => kept,
                Some(Step::Any) => Kept::Part,
                Some(_) => return None,
            };
            route.to.remove(lists);
            Some((route, kept))
        })
    }

    /// Each item in turn. A value that is no list is its own only item.
    pub fn items(&self) -> Self {
        self.rerouted(|mut route, kept| match route.to.first() {
            Some(Step::Item) => {
                route.to.remove(0);
                Some((route, kept))
            }
            // Only an object lacks members, and a key is never a list.
            None if route.keeps_structure && route.except.is_empty() && !route.is_key() => {
                route.narrowed(Step::Item, kept)
            }
            _ => Some((route, kept)),
        })
    }

    /// Each value in turn that is no list, however deep in lists it lies.
    pub fn through_lists(&self) -> Self {
        let outside_lists = self.rerouted(|mut route, kept| {
            route.to.drain(..route.enclosing_lists());
            Some((route, kept))
        });
        outside_lists.items()
    }

    /// What it holds under at least `count` lists, one inside the other.
    pub fn under_lists(&self, count: usize) -> Self {
        self.rerouted(|route, kept| (route.enclosing_lists() >= count).then_some((route, kept)))
    }

    /// Each member or item in turn.
    pub fn children(&self) -> Self {
        self.rerouted(|mut route, kept| match route.to.first() {
            None => route.narrowed(Step::Any, kept),
            Some(Step::Key) => None,
            Some(_) => {
                route.to.remove(0);
                Some((route, kept))
            }
        })
    }

    /// The name of each member in turn.
    pub fn keys(&self) -> Self {
        self.rerouted(|mut route, kept| match route.to.first() {
            None => route.narrowed(Step::Key, kept),
            Some(Step::Key) => {
                route.to.remove(0);
                Some((route, kept))
            }
            Some(_) => None,
        })
    }

    /// A new list or object that has this value at `step`.
    pub fn inside(&self, step: &Step) -> Self {
        self.rerouted(|mut route, kept| {
            route.to.insert(0, step.clone());
            Some((route, kept))
        })
    }

    /// This object, or each object of this list, without the members called `names`.
    pub fn without(&self, names: &BTreeSet<String>) -> Self {
        self.rerouted(|mut route, kept| match route.to.get(route.enclosing_lists()) {
            _ if names.is_empty() => Some((route, kept)),
            None if route.keeps_structure => {
                route.except.extend(names.iter().cloned());
                Some((route, kept))
            }
            Some(Step::Member(name)) => (!names.contains(name)).then_some((route, kept)),
            _ => Some((route, Kept::Part)),
        })
    }

    /// A value that may hold anything of this one in any place, and at most `most` of it.
    pub fn unstructured(&self, most: Kept) -> Self {
        self.rerouted(|route, kept| {
            Some((Route { to: Vec::new(), keeps_structure: false, ..route }, kept.min(most)))
        })
    }

    /// This value in some records only, or some of its items only.
    pub fn partly(&self) -> Self {
        self.rerouted(|route, _| Some((route, Kept::Part)))
    }

    /// Adds all that `other` holds.
    pub fn add(&mut self, other: Self) {
        other.routes.into_iter().for_each(|(route, kept)| self.insert(route, kept));
    }

    /// A value that holds all of this one and all of `other`.
    pub fn and(mut self, other: Self) -> Self {
        self.add(other);
        self
    }

    /// This value in some records, and `other` in the rest.
    pub fn or(&self, other: &Self) -> Self {
        let beside = |one: &Self, other: &Self| {
            let whole = other.routes.iter().filter(|(_, kept)| **kept == Kept::Whole);
            let whole: BTreeSet<_> = whole.map(|(route, _)| route.ends()).collect();
            one.rerouted(|route, kept| {
                let kept = if whole.contains(&route.ends()) { kept } else { Kept::Part };
                Some((route, kept))
            })
        };
        beside(self, other).and(beside(other, self))
    }

    /// Whether some value of the input is in both.
    pub fn shares_a_source_with(&self, other: &Self) -> bool {
        let sources: BTreeSet<_> = self.routes.keys().map(Route::source).collect();
        other.routes.keys().any(|route| sources.contains(&route.source()))
    }

    /// Whether it holds a member of `other`, which shows that `other` is no scalar.
    pub fn holds_a_member_of(&self, other: &Self) -> bool {
        let [owner] = *other.routes.keys().collect::<Vec<_>>() else { return false };
        let is_member = |route: &Route| {
            let rest = route.from.strip_prefix(&*owner.from).unwrap_or_default();
            rest.iter().any(|step| matches!(step, Step::Member(_)))
        };
        owner.keeps_structure && !self.routes.is_empty() && self.routes.keys().all(is_member)
    }

    /// How much it holds of a field rule's own value.
    pub fn own_value_kept(&self) -> Kept {
        let own = self.routes.iter().filter(|(route, _)| route.origin == Origin::OwnValue);
        let is_all = |route: &Route| route.from.iter().all(|step| *step == Step::Item);
        let kept = own.map(|(route, &kept)| if is_all(route) { kept } else { Kept::Part });
        kept.max().unwrap_or(Kept::Nothing)
    }

    pub(super) fn flows(&self) -> impl Iterator<Item = Flow> {
        let from_message = self.routes.iter().filter(|(route, _)| route.origin == Origin::Message);
        from_message.map(|(route, &kept)| Flow {
            from: route.from.clone(),
            except: route.except.iter().cloned().collect(),
            to: route.to.clone(),
            keeps_structure: route.keeps_structure,
            kept,
        })
    }

    /// How many values of the input give it their members.
    pub(super) fn whole_objects(&self) -> usize {
        self.routes.keys().filter(|route| route.enclosing_lists() == route.to.len()).count()
    }

    /// A measure of what it costs to copy.
    pub(super) fn size(&self) -> usize {
        let of_name = |name: &String| 1 + name.len() / 64;
        let of_step = |step: &Step| if let Step::Member(name) = step { of_name(name) } else { 1 };
        let of_route = |route: &Route| {
            let steps = route.from.iter().chain(&route.to).map(of_step);
            1 + steps.chain(route.except.iter().map(of_name)).sum::<usize>()
        };
        self.routes.keys().map(of_route).sum()
    }

    fn input(origin: Origin) -> Self {
        let (from, to, except) = Default::default();
        let route = Route { origin, from, to, except, keeps_structure: true };
        Self { routes: BTreeMap::from([(route, Kept::Whole)]) }
    }

    fn rerouted(&self, change: impl Fn(Route, Kept) -> Option<(Route, Kept)>) -> Self {
        let mut result = Self::default();
        let changed = self.routes.iter().filter_map(|(route, &kept)| change(route.clone(), kept));
        changed.for_each(|(route, kept)| result.insert(route, kept));
        result
    }

    fn insert(&mut self, route: Route, kept: Kept) {
        let known = self.routes.entry(route).or_insert(kept);
        *known = kept.max(*known);
    }
}

impl Route {
    /// The route of what lies at `step` in the value that this route carries.
    fn narrowed(mut self, step: Step, kept: Kept) -> Option<(Self, Kept)> {
        if !self.keeps_structure {
            return Some((self, Kept::Part));
        }
        if self.is_key() {
            return None;
        }
        self.from.push(step);
        self.except.clear();
        Some((self, kept))
    }

    fn enclosing_lists(&self) -> usize {
        self.to.iter().take_while(|step| **step == Step::Item).count()
    }

    fn is_key(&self) -> bool {
        self.from.last() == Some(&Step::Key)
    }

    /// What it carries and where to, whether or not through lists and with its structure.
    fn ends(&self) -> Self {
        let mut ends = Self { keeps_structure: false, ..self.clone() };
        ends.from.retain(|step| *step != Step::Item);
        ends.to.retain(|step| *step != Step::Item);
        ends
    }

    /// Where it begins, whether or not the expression took that value for a list.
    fn source(&self) -> (Origin, Vec<&Step>) {
        (self.origin, self.from.iter().filter(|step| **step != Step::Item).collect())
    }
}
