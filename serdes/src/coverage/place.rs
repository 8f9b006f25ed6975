//! A place that a value can stand in, and the steps from it to the places inside.

use std::collections::{BTreeSet, HashSet};

use super::{Coverage, json, typed};
use crate::{
    Error, ErrorKind, Format, Result, TagReach,
    error::{Segment, spell},
    rules::{FieldSite, FieldType},
    shape::{Field, Kind, NodeId, Record},
};

/// A set of tags.
pub type Tags = BTreeSet<String>;

/// The name that stands for every member which neither the schema nor a tag path names.
pub(super) const ANY_NAME: &str = "*";

/// How many places one search may visit. Tags that nest in every combination can multiply them.
const MOST_PLACES: usize = 500_000;

/// Where a value stands, in one branch of each union and each JSON Schema choice around it.
#[derive(Clone)]
pub struct Place {
    pub(crate) position: Position,
    /// Its own tags, those of its type, and those of all that holds it.
    pub tags: Tags,
    /// The references whose types it lies within.
    pub(crate) within: Vec<usize>,
    /// The type of the record that it is in.
    pub(super) root: NodeId,
    /// One way to it from the top of the record.
    pub(crate) path: Vec<Segment>,
    /// Those of its tags that every one of Confluent's clients gives it too.
    pub portable_tags: Tags,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Position {
    Typed(typed::Position),
    Json(json::Position),
}

/// What decides the coverage of all that is inside a place. A search visits each of these once.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity(Position, Tags, Vec<usize>, Option<String>);

/// The places that a search has been to.
pub(super) struct Visited<K>(HashSet<K>);

impl<K: Eq + std::hash::Hash> Visited<K> {
    pub fn new() -> Self {
        Self(HashSet::new())
    }

    pub fn is_new(&mut self, key: K) -> Result<bool> {
        if self.0.len() > MOST_PLACES {
            return Err(Error::new(ErrorKind::Limit, "the schema's tags nest in too many ways"));
        }
        Ok(self.0.insert(key))
    }
}

impl Place {
    /// Its path, as in `items[].sku`. A `*` stands for any name or key.
    pub fn path(&self) -> String {
        let mut text = String::new();
        for segment in &self.path {
            match segment {
                Segment::Field(name) => text.extend([if text.is_empty() { "" } else { "." }, name]),
                Segment::Root => {}
                _ => text.push_str("[]"),
            }
        }
        text
    }

    /// The name of the field or member that holds it, through any lists and maps.
    pub fn name(&self) -> Option<&str> {
        self.names().next_back()
    }

    pub(super) fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.path
            .iter()
            .filter_map(|it| if let Segment::Field(name) = it { Some(&**name) } else { None })
    }

    /// Whether it is the value of an entry in an Avro or Protobuf map.
    pub fn is_map_value(&self) -> bool {
        matches!(self.path.last(), Some(Segment::Key(_)))
    }

    /// Its type, unless the schema is a JSON Schema.
    pub fn node(&self) -> Option<NodeId> {
        if let Position::Typed(typed) = &self.position { Some(typed.node) } else { None }
    }

    /// Whether the schema describes it. An open JSON object also has members that it does not.
    pub fn is_described(&self) -> bool {
        !matches!(&self.position, Position::Json(json) if json.all.is_empty())
    }

    /// The same place after one more step.
    pub(super) fn inner(&self, position: Position, segment: Segment) -> Self {
        // Types can form a chain far longer than any record is deep, and copying its path would add up.
        const LONGEST_PATH: usize = 512;
        let kept = &self.path[self.path.len().saturating_sub(LONGEST_PATH)..];
        let path = kept.iter().cloned().chain([segment]).collect();
        Self {
            position,
            path,
            root: self.root,
            tags: self.tags.clone(),
            within: self.within.clone(),
            portable_tags: Tags::new(),
        }
    }

    pub(super) fn enter_reference(&mut self, reference: usize) -> bool {
        let position = self.within.binary_search(&reference).err();
        position.map(|at| self.within.insert(at, reference)).is_some()
    }
}

impl Coverage {
    /// The places of a whole record of the type `root`: one for each branch.
    pub fn roots(&self, root: NodeId) -> Result<Vec<Place>> {
        match self.shape().format {
            Format::Json => self.json_roots(),
            _ => Ok(self.typed_roots(root, TagReach::Everywhere)),
        }
    }

    /// The places of the field, property or entry called `name`. There is none if the schema does
    /// not allow it.
    pub fn member(&self, place: &Place, name: &str) -> Result<Vec<Place>> {
        Ok(match (&place.position, self.kind(place)) {
            (Position::Json(_), _) => self.json_member(place, name)?,
            (_, Some(Kind::Record(record))) => {
                let by_json_name = || {
                    let has_it =
                        |it: &Field| it.protobuf.as_ref().is_some_and(|it| it.json_name == name);
                    record.fields.iter().position(has_it)
                };
                let position = record.position(name).or_else(by_json_name);
                position.map(|at| self.field(place, at, TagReach::Everywhere)).unwrap_or_default()
            }
            (_, Some(Kind::Map { .. })) => self.contents(place, TagReach::Everywhere),
            _ => Vec::new(),
        })
    }

    /// The places of the members that the schema does not name: a map's values, or what a JSON
    /// object allows beside its properties.
    pub fn other_members(&self, place: &Place) -> Result<Vec<Place>> {
        match self.kind(place) {
            None => self.json_other_members(place),
            Some(_) => self.member(place, ANY_NAME),
        }
    }

    /// The places of a list's item at `index`.
    pub fn item(&self, place: &Place, index: usize) -> Result<Vec<Place>> {
        match self.kind(place) {
            None => self.json_item(place, index),
            Some(Kind::Array(_)) => Ok(self.contents(place, TagReach::Everywhere)),
            Some(_) => Ok(Vec::new()),
        }
    }

    /// The places of all of a list's items.
    pub fn items(&self, place: &Place) -> Result<Vec<Place>> {
        flat(self.indexes(place), |index| self.item(place, index))
    }

    /// The places that `step` gives for any of `places`, which are the branches of one value. Those
    /// with the same coverage are given once, or they would multiply with each step.
    pub fn inside(
        &self,
        places: &[Place],
        step: impl Fn(&Place) -> Result<Vec<Place>>,
    ) -> Result<Vec<Place>> {
        let (mut all, mut seen) = (flat(places, step)?, HashSet::new());
        if all.len() > 1 {
            all.retain(|it| seen.insert((it.position.clone(), it.tags.clone(), it.within.clone())));
        }
        Ok(all)
    }

    /// The types of the single values that can stand at `place`.
    pub fn value_types(&self, place: &Place) -> Vec<FieldType> {
        match &place.position {
            Position::Json(json) => json.value_types(),
            Position::Typed(typed) => {
                Vec::from_iter(typed::field_type(&self.shape()[typed.node].kind))
            }
        }
    }

    /// Whether the schema names a field or a property `name` at `place`.
    pub fn declares(&self, place: &Place, name: &str) -> bool {
        match &place.position {
            Position::Json(json) => self.json_declares(json, name),
            Position::Typed(_) => self.record(place).is_some_and(|it| it.position(name).is_some()),
        }
    }

    /// Whether a record, a map or an object can stand at `place`.
    pub fn holds_members(&self, place: &Place) -> bool {
        match &place.position {
            Position::Json(json) => json.may_be_object(),
            Position::Typed(_) => {
                matches!(self.kind(place), Some(Kind::Record(_) | Kind::Map { .. }))
            }
        }
    }

    /// Whether an expression that says `name` means the member that `place` is in.
    pub(super) fn is_called(&self, place: &Place, name: &str) -> bool {
        let Position::Typed(typed) = &place.position else { return place.name() == Some(name) };
        let field = self
            .holder(typed)
            .map(|(_, field)| field)
            .filter(|_| matches!(place.path.last(), Some(Segment::Field(_))));
        field.is_some_and(|it| {
            it.name == name || it.protobuf.as_ref().is_some_and(|it| it.json_name == name)
        })
    }

    /// The fields or properties that the schema names at `place`.
    pub fn declared_names(&self, place: &Place) -> BTreeSet<&str> {
        let subschemas = self.loaded.schema.json_subschemas();
        match &place.position {
            Position::Json(json) => json
                .all
                .iter()
                .flat_map(|&at| &subschemas[at].properties)
                .map(|it| &*it.0)
                .collect(),
            Position::Typed(_) => self.record(place).into_iter().flat_map(Record::names).collect(),
        }
    }

    /// The members whose coverage may differ from that of [`other_members`](Self::other_members).
    pub(super) fn distinct_names(&self, place: &Place) -> BTreeSet<String> {
        let mut names: BTreeSet<_> =
            self.declared_names(place).into_iter().map(str::to_owned).collect();
        if let Position::Json(json) = &place.position {
            names.extend(
                json.states.iter().filter_map(|&state| self.paths.patterns.next_name(state)),
            );
            names.remove(ANY_NAME);
        }
        names
    }

    /// The positions in a list whose coverage may differ, and one that stands for all the others.
    pub(super) fn indexes(&self, place: &Place) -> BTreeSet<usize> {
        let Position::Json(json) = &place.position else { return [0].into() };
        let subschemas = self.loaded.schema.json_subschemas();
        let prefix = json.all.iter().map(|&at| subschemas[at].prefix_items.len()).max();
        let named = json.states.iter().filter_map(|&state| self.paths.patterns.next_index(state));
        let mut indexes: BTreeSet<_> = (0..prefix.unwrap_or(0)).chain(named).collect();
        indexes.insert(indexes.last().map_or(0, |last| last.saturating_add(1)));
        indexes
    }

    /// The places of all the members and entries of `place`.
    pub(super) fn members(&self, place: &Place) -> Result<Vec<Place>> {
        let mut all = flat(self.distinct_names(place), |name| self.member(place, &name))?;
        all.extend(self.other_members(place)?);
        Ok(all)
    }

    /// The single values that no record of the type `root` can do without, each as its branches.
    pub(crate) fn required_values(&self, root: NodeId) -> Result<Vec<Vec<Place>>> {
        let (shape, mut found) = (self.shape(), Vec::new());
        let (mut queue, mut entered) = (vec![(root, self.roots(root)?)], HashSet::new());
        while let Some((node, places)) = queue.pop() {
            match &shape[node].kind {
                Kind::Record(record) if entered.insert(node) => {
                    let is_there = |it: &&Field| {
                        it.required
                            || shape.format == Format::Avro
                            || it.protobuf.as_ref().is_some_and(|it| !it.has_presence)
                    };
                    for field in record.fields.iter().filter(is_there) {
                        queue.push((field.node, flat(&places, |it| self.member(it, &field.name))?));
                    }
                }
                _ if shape
                    .branches(&node)
                    .iter()
                    .all(|&it| typed::field_type(&shape[it].kind).is_some()) =>
                {
                    found.push(places)
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// Gives `visit` each of `start` and all the places inside them, until it returns true.
    pub fn search(
        &self,
        start: Vec<Place>,
        mut visit: impl FnMut(&Place) -> Result<bool>,
    ) -> Result<bool> {
        let (mut queue, mut visited) = (std::collections::VecDeque::from(start), Visited::new());
        while let Some(place) = queue.pop_front() {
            if visit(&place)? {
                return Ok(true);
            }
            if visited.is_new(self.identity(&place))? {
                queue.extend(self.members(&place)?.into_iter().chain(self.items(&place)?));
            }
        }
        Ok(false)
    }

    /// What tells a place from those that are covered otherwise.
    pub fn identity(&self, place: &Place) -> Identity {
        let (mut position, mut name) = (place.position.clone(), None);
        match &mut position {
            Position::Typed(typed) if self.record(place).is_some() => {
                *typed = typed::Position::of(typed.node)
            }
            Position::Json(json) => {
                // What has matched shows in the tags.
                json.states.retain(|&state| self.paths.patterns.goes_on(state));
                // A guard may ask for the name of the member that holds a list.
                let is_asked = json.may_be_list() && self.rules.iter().any(|it| it.has_guard());
                name = place.name().filter(|_| is_asked).map(str::to_owned);
            }
            _ => {}
        }
        let mut tags = place.tags.clone();
        if matches!(position, Position::Json(_)) && !self.reads_tags {
            tags.retain(|tag| self.rule_tags.contains(tag));
        }
        Identity(position, tags, place.within.clone(), name)
    }

    /// Shows `look` what a field rule is told of a value at `place`. The members that nothing names
    /// have `other_name`.
    pub(crate) fn with_site<T>(
        &self,
        place: &Place,
        (field_type, other_name): (FieldType, Option<&str>),
        look: impl FnOnce(&FieldSite<'_>) -> T,
    ) -> T {
        let tags: Vec<_> = place.tags.iter().cloned().collect();
        let (name, full_name) = match &place.position {
            Position::Typed(typed) => {
                let (name, full_name) = self.names_of(typed);
                (Some(name), Some(full_name))
            }
            Position::Json(_) => {
                let name = place.name().unwrap_or_default();
                let is_fixed = |it: &Segment| {
                    !matches!(it, Segment::Item(_)) && *it != Segment::Field(ANY_NAME.into())
                };
                let is_fixed = place.path.iter().all(is_fixed) && place.within.is_empty();
                let is_fixed = is_fixed
                    || other_name.is_some()
                        && place.path.contains(&Segment::Field(ANY_NAME.into()));
                (
                    if name == ANY_NAME { other_name } else { Some(name) },
                    is_fixed.then(|| spell(&place.path)),
                )
            }
        };
        look(&FieldSite {
            name,
            full_name: full_name.as_deref(),
            tags: Some(&tags),
            field_type: Some(field_type),
        })
    }

    /// The name by which a tag path means `place`.
    pub(super) fn full_name(&self, place: &Place) -> String {
        match &place.position {
            Position::Typed(typed) => self.names_of(typed).1,
            Position::Json(_) => format!("$.{}", place.path().replace("[]", "")),
        }
    }

    pub(super) fn kind(&self, place: &Place) -> Option<&Kind> {
        place.node().map(|node| &self.shape()[node].kind)
    }

    pub(super) fn record(&self, place: &Place) -> Option<&Record> {
        self.shape().record(place.node()?)
    }
}

/// All the places that `step` gives for each of `inputs`.
pub(super) fn flat<T>(
    inputs: impl IntoIterator<Item = T>,
    mut step: impl FnMut(T) -> Result<Vec<Place>>,
) -> Result<Vec<Place>> {
    let mut all = Vec::new();
    for input in inputs {
        all.extend(step(input)?);
    }
    Ok(all)
}
