//! The places of JSON Schema, where the subschemas that apply depend on the value.
//!
//! With a record in hand, the [`Navigator`] tests which branches a value takes. Without one, each
//! choice of branches that bears on the tags is a place of its own.

use std::collections::BTreeSet;

use super::{
    Coverage, Navigator, Place, Tags, Trail, Types,
    pattern::{State, sort_and_dedup},
    place::{ANY_NAME, Position as AnyPosition},
};
use crate::{
    Result, TagReach,
    error::Segment,
    record::{Slot, Tape},
    rules::FieldType,
    schema::json::Subschema,
};

/// Independent choices multiply. Past this many combinations, the further choices are merged.
const MOST_COMBINATIONS: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    /// The subschemas that may apply, in ascending order.
    pub all: Vec<usize>,
    /// Those that surely do. The others are branches that were merged.
    certain: Vec<usize>,
    /// The types that a value can have here, as the bits of [`Types`].
    types: u8,
    pub states: Vec<State>,
    /// What tells its branches from the others, such as `kind="card"`, whatever their order.
    pub marks: BTreeSet<String>,
    /// The number of the branch that it took at each choice.
    pub choices: Vec<usize>,
    /// Whether a merged branch has tags, so that the place may lack some that it is said to have.
    pub is_approximate: bool,
}

pub(super) struct Branches {
    navigator: Navigator,
    /// The types that each subschema admits, with all that it applies in place.
    types: Vec<u8>,
}

/// One branch of a choice: the subschemas that it brings, and its marks.
type Branch = (Vec<usize>, Vec<String>);

impl Position {
    pub fn value_types(&self) -> Vec<FieldType> {
        let number =
            if self.types & Types::NUMBER_ONLY.0 == 0 { FieldType::Int } else { FieldType::Double };
        let all = [
            (Types::STRING, FieldType::String),
            (Types::NUMBERS, number),
            (Types::BOOLEAN, FieldType::Boolean),
        ];
        all.into_iter().filter(|(bits, _)| self.types & bits != 0).map(|(_, it)| it).collect()
    }

    pub fn admits(&self, slot: Slot<'_>) -> bool {
        Types(self.types).admits(slot)
    }

    pub fn may_be_list(&self) -> bool {
        self.types & Types::ARRAY != 0
    }

    pub fn may_be_object(&self) -> bool {
        self.types & Types::OBJECT != 0
    }

    pub fn shares_a_type_with(&self, other: &Self) -> bool {
        self.types & other.types != 0
    }

    fn new(certain: Vec<usize>, all: Vec<usize>, states: Vec<State>) -> Self {
        let (marks, choices) = (BTreeSet::new(), Vec::new());
        Self { all, certain, types: Types::ALL, states, marks, choices, is_approximate: false }
    }
}

impl Coverage {
    pub(super) fn json_roots(&self) -> Result<Vec<Place>> {
        let top = Position::new(vec![0], vec![0], self.paths.at_root.clone());
        self.choose(Place {
            position: AnyPosition::Json(top),
            tags: Tags::new(),
            within: Vec::new(),
            root: self.loaded.schema.root,
            path: vec![Segment::Root],
            portable_tags: Tags::new(),
        })
    }

    pub(super) fn json_member(&self, place: &Place, name: &str) -> Result<Vec<Place>> {
        let navigator = &self.json()?.navigator;
        self.json_member_with(place, name, |trail| {
            navigator.member(&Tape::default(), name, 0..trail.stack.len(), trail)
        })
    }

    /// The members that no pattern of `patternProperties` matches, and those that each one does.
    pub(super) fn json_other_members(&self, place: &Place) -> Result<Vec<Place>> {
        let AnyPosition::Json(outer) = &place.position else { return Ok(Vec::new()) };
        let subschemas = self.loaded.schema.json_subschemas();
        let patterns = outer.all.iter().flat_map(|&at| &subschemas[at].pattern_properties);
        let mut all = self.json_member(place, ANY_NAME)?;
        for pattern in patterns.map(|(pattern, _)| pattern).collect::<BTreeSet<_>>() {
            let matched = self.json_member_with(place, ANY_NAME, |trail| {
                let all = trail.stack.iter().flat_map(|&at| &subschemas[at].pattern_properties);
                let children: Vec<_> = all.filter(|it| it.0 == *pattern).map(|it| it.1).collect();
                trail.stack.extend(children);
                Ok(())
            })?;
            all.extend(matched.into_iter().map(|it| marked(it, format!("name matches {pattern}"))));
        }
        Ok(all)
    }

    pub(super) fn json_item(&self, place: &Place, index: usize) -> Result<Vec<Place>> {
        let AnyPosition::Json(outer) = &place.position else { return Ok(Vec::new()) };
        if !outer.may_be_list() {
            return Ok(Vec::new());
        }
        let navigator = &self.json()?.navigator;
        let has_contains =
            outer.all.iter().any(|&at| navigator.subschemas()[at].contains.is_some());
        let mut states = outer.states.clone();
        self.paths.patterns.enter_item(&mut states, 0, index);
        let mut all = Vec::new();
        for is_contained in [false, true].into_iter().filter(|&it| !it || has_contains) {
            let position = outer.inside(states.clone(), |trail| {
                navigator.item(index, |_| Ok(is_contained), 0..trail.stack.len(), trail)
            })?;
            let mut inner = place.inner(AnyPosition::Json(position), Segment::Item(index));
            inner.portable_tags.clone_from(&place.portable_tags);
            all.extend(self.choose(if is_contained {
                marked(inner, "contained".into())
            } else {
                inner
            })?);
        }
        Ok(all)
    }

    pub(super) fn json_declares(&self, position: &Position, name: &str) -> bool {
        let has_it = |json: &Branches| {
            position.all.iter().any(|&at| json.navigator.property(at, name).is_some())
        };
        self.json().is_ok_and(has_it)
    }

    /// The tags that stand on the names of an object's members, and those inside the document that
    /// a string holds. No rule can replace either.
    pub fn tags_out_of_reach(&self, place: &Place) -> (Tags, Tags) {
        let AnyPosition::Json(position) = &place.position else { return Default::default() };
        let subschemas = self.loaded.schema.json_subschemas();
        let under = |start: fn(&Subschema) -> Option<usize>| {
            self.tags_under(position.all.iter().filter_map(|&at| start(&subschemas[at])))
        };
        (under(|it| it.property_names), under(|it| it.content))
    }

    /// The tags of `start`, and of every subschema inside those.
    pub(crate) fn tags_under(&self, start: impl IntoIterator<Item = usize>) -> Tags {
        let subschemas = self.loaded.schema.json_subschemas();
        let all = closure(start, |at| subschemas[at].children().collect());
        all.into_iter().flat_map(|at| subschemas[at].tags.iter().cloned()).collect()
    }

    fn json_member_with(
        &self,
        place: &Place,
        name: &str,
        step: impl Fn(&mut Trail) -> Result<()>,
    ) -> Result<Vec<Place>> {
        let AnyPosition::Json(outer) = &place.position else { return Ok(Vec::new()) };
        if !outer.may_be_object() || outer.marks.contains(&format!("lacks {name}")) {
            return Ok(Vec::new());
        }
        let mut states = outer.states.clone();
        self.paths.patterns.enter_member(&mut states, 0, name);
        let position = outer.inside(states, step)?;
        let mut inner = place.inner(AnyPosition::Json(position), Segment::Field(name.to_owned()));
        let navigator = &self.json()?.navigator;
        let declared = outer.all.iter().filter_map(|&at| navigator.property(at, name));
        let own_tags: Vec<_> = declared.map(|at| &navigator.subschemas()[at].tags).collect();
        if let (false, AnyPosition::Json(position)) = (own_tags.is_empty(), &inner.position) {
            let paths = self.paths.patterns.matched(&position.states).map(|at| &self.paths.all[at]);
            let by_path = paths.filter(|path| path.reference.is_none()).map(|path| &path.tags);
            inner.portable_tags = own_tags.into_iter().chain(by_path).flatten().cloned().collect();
        }
        self.choose(inner)
    }

    /// Splits a place by the branches that its value can take, and gives each its tags.
    fn choose(&self, place: Place) -> Result<Vec<Place>> {
        let AnyPosition::Json(start) = &place.position else { return Ok(Vec::new()) };
        let Branches { navigator, types } = self.json()?;
        let subschemas = navigator.subschemas();
        let (certain, all) = (start.certain.clone(), start.all.clone());
        let merged: Vec<_> = all.into_iter().filter(|at| !certain.contains(at)).collect();
        let admitted = merged.iter().map(|&at| types[at]).reduce(|all, more| all | more);
        let admitted =
            admitted.filter(|_| certain.is_empty()).filter(|it| *it != 0).unwrap_or(Types::ALL);
        let first = Position { certain: Vec::new(), all: merged, types: admitted, ..start.clone() };

        // Each entry has the subschemas that are yet to be added, and the choices yet to be made.
        let mut open = vec![(first, certain, Vec::<Vec<Branch>>::new())];
        let mut places = Vec::new();
        while let Some((mut position, mut pending, mut choices)) = open.pop() {
            while let Some(at) = pending.pop() {
                if !position.certain.contains(&at) {
                    position.certain.push(at);
                    position.types &= types[at];
                    pending.extend(subschemas[at].references.iter().chain(&subschemas[at].all_of));
                    choices.extend(choices_of(subschemas, at));
                }
            }
            if position.types == 0 {
                continue;
            }
            let Some(branches) = choices.pop() else {
                places.push(self.finish(&place, position));
                continue;
            };
            let brought = || branches.iter().flat_map(|(subschemas, _)| subschemas).copied();
            let matters = brought().any(|at| navigator.matters[at] || navigator.needs_every_branch);
            if !matters
                || position.choices.len() > 1 && open.len() + places.len() > MOST_COMBINATIONS
            {
                position.all.extend(brought());
                position.is_approximate |= matters;
                open.push((position, pending, choices));
                continue;
            }
            for (number, (brought, marks)) in branches.into_iter().enumerate().rev() {
                let mut position = position.clone();
                position.marks.extend(marks);
                position.choices.push(number);
                open.push((position, brought, choices.clone()));
            }
        }
        Ok(places)
    }

    fn finish(&self, outer: &Place, mut position: Position) -> Place {
        let subschemas = self.loaded.schema.json_subschemas();
        let merged =
            closure(position.all.iter().copied(), |at| subschemas[at].in_place().collect());
        position.certain.sort_unstable();
        position.all =
            (&merged | &position.certain.iter().copied().collect()).into_iter().collect();
        let mut place = outer.clone();
        for &at in &position.all {
            place.tags.extend(subschemas[at].tags.iter().cloned());
            if let Some(reference) =
                subschemas[at].declared_in.filter(|it| !outer.within.contains(it))
            {
                place.enter_reference(reference);
                position.states.extend(self.paths.on_entering(reference, at));
            }
        }
        sort_and_dedup(&mut position.states, 0);
        let matched = self.paths.patterns.matched(&position.states);
        place.tags.extend(matched.flat_map(|at| self.paths.all[at].tags.iter().cloned()));
        Place { position: AnyPosition::Json(position), ..place }
    }

    fn json(&self) -> Result<&Branches> {
        let build = || {
            let matters = |it: &Subschema| !it.tags.is_empty() || it.declared_in.is_some();
            let navigator = self.navigator()?.seeking(TagReach::Everywhere, matters);
            let mut types = vec![None; navigator.subschemas().len()];
            let types = (0..types.len()).map(|at| admitted(&navigator, at, &mut types)).collect();
            Ok(Branches { navigator, types })
        };
        self.json.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl Position {
    /// The position that `step` leads to, before its own choices are made.
    fn inside(&self, states: Vec<State>, step: impl Fn(&mut Trail) -> Result<()>) -> Result<Self> {
        let children = |active: &[usize]| -> Result<Vec<usize>> {
            let mut trail = Trail::default();
            trail.stack.extend(active);
            step(&mut trail)?;
            Ok(trail.stack.split_off(active.len()))
        };
        let (mut certain, all) = (children(&self.certain)?, children(&self.all)?);
        certain.retain(|at| all.contains(at));
        Ok(Self { is_approximate: self.is_approximate, ..Self::new(certain, all, states) })
    }
}

fn marked(mut place: Place, mark: String) -> Place {
    if let AnyPosition::Json(position) = &mut place.position {
        position.marks.insert(mark);
    }
    place
}

/// The choices that a subschema makes. A value may take several branches of an `anyOf`, but it then
/// has the tags of each, so one at a time shows both the least and the most that it can have.
fn choices_of(subschemas: &[Subschema], at: usize) -> Vec<Vec<Branch>> {
    let schema = &subschemas[at];
    let lists = [&schema.one_of, &schema.any_of].into_iter().filter(|list| !list.is_empty());
    let mut choices: Vec<Vec<Branch>> = lists
        .map(|list| list.iter().map(|&at| (vec![at], marks(subschemas, at))).collect())
        .collect();
    if let Some((test, then, otherwise)) = schema.condition {
        let met = marks(subschemas, test);
        let unmet = met.iter().map(|mark| format!("not {mark}")).collect();
        choices.push(vec![
            ([test].into_iter().chain(then).collect(), met),
            (Vec::from_iter(otherwise), unmet),
        ]);
    }
    choices.extend(schema.dependent.iter().map(|(name, inner)| {
        vec![
            (vec![*inner], vec![format!("has {name}")]),
            (Vec::new(), vec![format!("lacks {name}")]),
        ]
    }));
    choices
}

/// The types of a branch, the members that it requires, and the constants that it allows for them.
fn marks(subschemas: &[Subschema], branch: usize) -> Vec<String> {
    let certain = |at: usize| {
        let follow = |at: usize| [&subschemas[at].references[..], &subschemas[at].all_of].concat();
        closure([at], follow).into_iter().map(|at| &subschemas[at])
    };
    let mut marks = Vec::new();
    for schema in certain(branch) {
        marks.extend(schema.types.iter().map(|name| format!("is {name}")));
        marks.extend(schema.required.iter().map(|name| format!("has {name}")));
        for (name, at) in &schema.properties {
            let constants = certain(*at).flat_map(|it| &it.constants);
            marks.extend(constants.map(|constant| format!("{name}={constant}")));
        }
    }
    marks
}

/// The recursion is as deep as the chain of subschemas on one value, which parsing has bounded.
fn admitted(navigator: &Navigator, at: usize, known: &mut [Option<u8>]) -> u8 {
    if let Some(types) = known[at] {
        return types;
    }
    let schema = &navigator.subschemas()[at];
    let mut types = match navigator.types[at].0 {
        _ if schema.is_false => 0,
        0 => Types::ALL,
        // An integer is a number too.
        own if own & Types::NUMBER_ONLY.0 != 0 => own | Types::NUMBERS,
        own => own,
    };
    for &inner in schema.references.iter().chain(&schema.all_of) {
        types &= admitted(navigator, inner, known);
    }
    for branches in [&schema.one_of, &schema.any_of].into_iter().filter(|it| !it.is_empty()) {
        types &= branches.iter().fold(0, |all, &branch| all | admitted(navigator, branch, known));
    }
    *known[at].insert(types)
}

/// `start` and all that `follow` leads to from there.
pub(super) fn closure(
    start: impl IntoIterator<Item = usize>,
    follow: impl Fn(usize) -> Vec<usize>,
) -> BTreeSet<usize> {
    let mut found: BTreeSet<_> = start.into_iter().collect();
    let mut queue: Vec<_> = found.iter().copied().collect();
    while let Some(at) = queue.pop() {
        queue.extend(follow(at).into_iter().filter(|&next| found.insert(next)));
    }
    found
}
