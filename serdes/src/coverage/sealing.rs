//! Which fields a sealing rule takes out of a record, and what it leaves in their place.

use std::collections::{BTreeSet, HashMap};

use super::{Coverage, Identity, Place, Position, place::Visited};
use crate::{
    Error, ErrorKind, Format, Result,
    record::{Cell, Slot, Span, Tape, is_same_key},
    schema::{Detail, json::Test, protobuf::ANY},
    shape::{Field, Kind, Node, NodeId},
};

const MOST_HOLDERS: usize = 100_000;

/// The way from the top of a record to its sealed fields.
pub(crate) struct Sealing {
    pub holders: Vec<Holder>,
    /// The holder of each branch that the whole record can take.
    pub roots: Vec<usize>,
    /// The plan finds every covered value of every record, and leaves a valid record valid.
    pub is_plain: bool,
}

/// A record, list, map or object that has sealed fields, or has some further inside.
#[derive(Default)]
pub(crate) struct Holder {
    /// Its type, unless the schema is a JSON Schema.
    pub node: Option<NodeId>,
    /// In the order of the fields, or for JSON of the names.
    pub members: Vec<Member>,
    /// What happens to a map's values, and to an object's other members.
    pub others: Fate,
    /// Those of the other members that are sealed instead.
    pub sealed_others: Option<Patterns>,
    pub items: Fate,
    /// Each sealed field's name and a `;`.
    pub names: String,
    /// A rule covers it, so it must not be anything but what the schema says.
    pub is_covered: bool,
    has_constraints: bool,
    /// At the top, the field for the ciphertext: its position, and its string or bytes type.
    pub target: Option<(usize, NodeId)>,
}

/// Which undeclared members of a JSON object are sealed.
pub(crate) struct Patterns {
    /// Each of `patternProperties`, and whether it seals.
    all: Vec<(Test, bool)>,
    /// For a name that matches none.
    seals_the_rest: bool,
}

pub(crate) struct Member {
    pub name: String,
    pub position: usize,
    pub fate: Fate,
}

#[derive(Default)]
pub(crate) enum Fate {
    #[default]
    Kept,
    /// The value moves into the ciphertext, and this stands in its place.
    Sealed(Cell<'static>),
    /// It has sealed fields inside. There is a holder for each of its branches that has.
    Entered(Vec<usize>),
}

struct Planner<'a> {
    coverage: &'a Coverage,
    rule: usize,
    /// The places of each holder.
    places: Vec<Vec<Place>>,
    known: HashMap<Vec<Identity>, usize>,
    unfit: BTreeSet<String>,
}

impl Coverage {
    /// The plan of the rule at `rule`, or `None` if it covers nothing. `target` is the field for the
    /// ciphertext.
    pub(crate) fn sealing(
        &self,
        rule: usize,
        root: NodeId,
        target: Result<&str>,
    ) -> Result<Option<Sealing>> {
        let (places, known, unfit) = Default::default();
        let mut planner = Planner { coverage: self, rule, places, known, unfit };
        let tops = self.roots(root)?;
        if !self.search(tops.clone(), |place| Ok(planner.covers(place)))? {
            return Ok(None);
        }
        let target = target?;
        // The top has holders of its own, since a recursive type has no ciphertext further down.
        planner.places = planner.by_holder(tops);
        let (roots, mut holders) = (Vec::from_iter(0..planner.places.len()), Vec::new());
        while let Some(places) = planner.places.get(holders.len()).cloned() {
            holders.push(planner.holder(&places, (holders.len() < roots.len()).then_some(target))?);
        }
        if !planner.unfit.is_empty() {
            let names: Vec<_> = planner.unfit.iter().take(20).map(|it| format!("`{it}`")).collect();
            return Err(refusal(format!(
                "{} cannot be left null, absent or empty, as a sealed field is; make it nullable or optional",
                names.join(", ")
            )));
        }
        let is_live = drop_dead_ends(&mut holders);
        let is_plain =
            holders.iter().zip(is_live).all(|(it, is_live)| !(is_live && it.has_constraints));
        let is_plain = is_plain && !self.has_unforeseen_places();
        Ok(Some(Sealing { holders, roots, is_plain }))
    }

    /// Whether a record can have a covered value that no place stands for: under a JSON path with a
    /// wildcard, in a Protobuf `Any`, or in an Avro branch that only looks like a covered one.
    fn has_unforeseen_places(&self) -> bool {
        let shape = self.shape();
        let hides_places = |node: &Node| match &node.kind {
            Kind::Record(record) => record.name.full == ANY,
            Kind::Union(all) => {
                all.iter().filter(|it| !matches!(shape[**it].kind, Kind::Null)).count() > 1
            }
            _ => false,
        };
        if shape.format == Format::Json {
            !self.paths.all.is_empty()
        } else {
            shape.nodes.iter().any(hides_places)
        }
    }
}

impl Planner<'_> {
    fn covers(&self, place: &Place) -> bool {
        let (on_names, in_content) = self.coverage.tags_out_of_reach(place);
        self.coverage.covers(self.rule, place)
            || self.coverage.rules[self.rule].wants(on_names.iter().chain(&in_content))
    }

    /// An item or a map's value cannot be left out alone, so it takes its whole list or map along.
    fn takes_whole(&self, places: &[Place]) -> Result<bool> {
        let (mut pending, mut visited) = (places.to_vec(), Visited::new());
        while let Some(place) = pending.pop() {
            if self.covers(&place) {
                return Ok(true);
            }
            if visited.is_new(self.coverage.identity(&place))? {
                pending.extend(self.coverage.items(&place)?);
                if place.node().is_some() {
                    pending.extend(self.coverage.other_members(&place)?);
                }
            }
        }
        Ok(false)
    }

    /// The branches of a JSON value share one holder, since taking members out may change the branch.
    fn by_holder(&self, places: Vec<Place>) -> Vec<Vec<Place>> {
        match self.coverage.shape().format {
            Format::Json => vec![places],
            _ => places.into_iter().map(|place| vec![place]).collect(),
        }
    }

    fn enter(&mut self, mut places: Vec<Place>) -> Result<Fate> {
        let coverage = self.coverage;
        places.retain(|place| match &place.position {
            Position::Json(json) => json.may_be_object() || json.may_be_list(),
            Position::Typed(_) => coverage.value_types(place).is_empty(),
        });
        let mut holders = Vec::new();
        for places in self.by_holder(places).into_iter().filter(|it| !it.is_empty()) {
            let next = self.places.len();
            if next > MOST_HOLDERS {
                return Err(Error::new(
                    ErrorKind::Limit,
                    "the schema's tags nest in too many ways",
                ));
            }
            let holder = *self
                .known
                .entry(places.iter().map(|it| coverage.identity(it)).collect())
                .or_insert(next);
            self.places.extend((holder == next).then_some(places));
            holders.push(holder);
        }
        Ok(Fate::Entered(holders))
    }

    fn holder(&mut self, places: &[Place], target: Option<&str>) -> Result<Holder> {
        let coverage = self.coverage;
        let Some(first) = places.first() else { return Ok(Holder::default()) };
        let mut holder = Holder {
            node: first.node(),
            has_constraints: self.has_constraints(places),
            is_covered: places.iter().any(|it| self.covers(it)),
            ..Holder::default()
        };
        let (record, required) = (coverage.record(first), self.required_names(places));
        let names: Vec<String> = match record {
            Some(record) => record.names().map(str::to_owned).collect(),
            None => {
                let distinct = places.iter().flat_map(|it| coverage.distinct_names(it));
                distinct
                    .chain(required.iter().cloned())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect()
            }
        };
        for (position, name) in names.into_iter().enumerate() {
            let inner = coverage.inside(places, |it| coverage.member(it, &name))?;
            let field = record.map(|it| &it.fields[position]);
            let fate = if target == Some(&name) {
                holder.has_constraints |= self.has_constraints(&inner);
                holder.target = self
                    .target_type(field, required.contains(&name), &inner)
                    .map(|it| (position, it));
                Fate::Kept
            } else if self.takes_whole(&inner)? {
                let vacancy = match field {
                    Some(field) => self.typed_vacancy(field),
                    None if required.contains(&name) => self.json_vacancy(&inner)?,
                    None => Some(Cell::ABSENT),
                };
                self.seal(inner, vacancy)?
            } else {
                self.enter(inner)?
            };
            if let Fate::Sealed(_) = fate {
                holder.names.extend([&name, ";"]);
            }
            holder.members.push(Member { name, position, fate });
        }
        if record.is_none() {
            let others = coverage.inside(places, |it| coverage.other_members(it))?;
            let (mut sealed, mut kept) = (Vec::new(), Vec::new());
            for place in others {
                let is_sealed =
                    holder.node.is_none() && self.takes_whole(std::slice::from_ref(&place))?;
                if is_sealed { sealed.push(place) } else { kept.push(place) }
            }
            if !sealed.is_empty() {
                holder.names.push_str("*;");
                holder.sealed_others = Some(self.patterns(places, &sealed)?);
            }
            holder.others = self.enter(kept)?;
            holder.items = self.enter(coverage.inside(places, |it| coverage.items(it))?)?;
        }
        match (target, holder.target) {
            (Some(target), None) => Err(refusal(format!(
                "`seal.into` names `{target}`, and the record needs a top-level string or bytes field of that name, nullable or optional"
            ))),
            _ => Ok(holder),
        }
    }

    fn seal(&mut self, places: Vec<Place>, vacancy: Option<Cell<'static>>) -> Result<Fate> {
        if let Some(vacancy) = vacancy {
            return Ok(Fate::Sealed(vacancy));
        }
        // A record that has to be there can still give up each of its own fields.
        let is_record = |place: &Place| match &place.position {
            Position::Json(json) => json.value_types().is_empty() && !json.may_be_list(),
            Position::Typed(_) => self.coverage.record(place).is_some(),
        };
        if places.iter().all(is_record) {
            return self.enter(places);
        }
        self.unfit.extend(places.first().map(Place::path));
        Ok(Fate::Kept)
    }

    /// `sealed` are the places of some of the undeclared members of the object at `places`.
    fn patterns(&self, places: &[Place], sealed: &[Place]) -> Result<Patterns> {
        let schema = &self.coverage.loaded.schema;
        let (subschemas, mut all) = (schema.json_subschemas(), Vec::new());
        let stated = places
            .iter()
            .flat_map(subschemas_of)
            .flat_map(|&at| &subschemas[at].pattern_properties);
        let stated: Vec<_> = stated.collect();
        let is_of = |place: &Place, subschema: &usize| subschemas_of(place).contains(subschema);
        if let Detail::Json(json) = &schema.detail {
            for (pattern, subschema) in &stated {
                all.push((
                    json.pattern_test(pattern)?,
                    sealed.iter().any(|it| is_of(it, subschema)),
                ));
            }
        }
        let seals_the_rest =
            sealed.iter().any(|place| !stated.iter().any(|it| is_of(place, &it.1)));
        Ok(Patterns { all, seals_the_rest })
    }

    fn has_constraints(&self, places: &[Place]) -> bool {
        let subschemas = self.coverage.loaded.schema.json_subschemas();
        let mut all = places.iter().flat_map(subschemas_of).map(|&at| &subschemas[at]);
        all.any(|it| !it.has_only_structure || !it.pattern_properties.is_empty())
    }

    fn required_names(&self, places: &[Place]) -> BTreeSet<String> {
        let subschemas = self.coverage.loaded.schema.json_subschemas();
        places
            .iter()
            .flat_map(subschemas_of)
            .flat_map(|&at| subschemas[at].required.clone())
            .collect()
    }

    fn typed_vacancy(&self, field: &Field) -> Option<Cell<'static>> {
        let (shape, none) = (self.coverage.shape(), Span::default());
        if field.protobuf.is_some() && !field.required {
            return Some(Cell::new(Slot::Absent, field.node));
        }
        let plain = shape.branches(&field.node).iter().filter(|it| shape[**it].logical.is_none());
        let vacancies = plain.filter_map(|&node| {
            let slot = match shape[node].kind {
                Kind::Null => Slot::Null,
                Kind::String => Slot::Str(""),
                Kind::Bytes => Slot::Bytes(&[]),
                Kind::Array(_) => Slot::List(none),
                Kind::Map { .. } => Slot::Map(none),
                _ => return None,
            };
            Some(Cell::new(slot, node))
        });
        vacancies.min_by_key(|it| !matches!(it.slot, Slot::Null))
    }

    fn json_vacancy(&self, places: &[Place]) -> Result<Option<Cell<'static>>> {
        let Detail::Json(schema) = &self.coverage.loaded.schema.detail else { return Ok(None) };
        for slot in
            [Slot::Null, Slot::Str(""), Slot::List(Span::default()), Slot::Map(Span::default())]
        {
            let cell = Cell::untyped(slot);
            for place in places {
                let tests = subschemas_of(place).iter().map(|&at| schema.branch_test(at));
                if tests
                    .collect::<Result<Vec<_>>>()?
                    .iter()
                    .all(|it| matches!(it.passes(&Tape::default(), &cell), Ok(true)))
                {
                    return Ok(Some(cell));
                }
            }
        }
        Ok(None)
    }

    fn target_type(
        &self,
        field: Option<&Field>,
        is_required: bool,
        places: &[Place],
    ) -> Option<NodeId> {
        let shape = self.coverage.shape();
        let Some(field) = field else {
            let takes_text = |it: &Place| matches!(&it.position, Position::Json(json) if json.admits(Slot::Str("")));
            return (!is_required && places.iter().any(takes_text)).then_some(NodeId::UNTYPED);
        };
        let is_optional = matches!(self.typed_vacancy(field)?.slot, Slot::Null | Slot::Absent)
            && field.protobuf.as_ref().is_none_or(|it| it.oneof.is_none());
        let takes_it = |node: &NodeId| {
            matches!(shape[*node].kind, Kind::String | Kind::Bytes)
                && shape[*node].logical.is_none()
        };
        shape.branches(&field.node).iter().copied().find(takes_it).filter(|_| is_optional)
    }
}

fn subschemas_of(place: &Place) -> &[usize] {
    if let Position::Json(json) = &place.position { &json.all } else { &[] }
}

/// Stops records from going into the holders that lead to no sealed field, and says which do lead to one.
fn drop_dead_ends(holders: &mut [Holder]) -> Vec<bool> {
    let mut parents = vec![Vec::new(); holders.len()];
    for (parent, holder) in holders.iter_mut().enumerate() {
        for fate in holder.fates() {
            if let Fate::Entered(children) = fate {
                children.iter().for_each(|&child| parents[child].push(parent));
            }
        }
    }
    let mut is_live: Vec<_> =
        holders.iter().map(|it| !it.names.is_empty() || it.is_covered).collect();
    let mut pending: Vec<_> = (0..holders.len()).filter(|&at| is_live[at]).collect();
    while let Some(child) = pending.pop() {
        pending.extend(
            parents[child].iter().filter(|&&it| !std::mem::replace(&mut is_live[it], true)),
        );
    }
    for holder in holders {
        for fate in holder.fates() {
            if let Fate::Entered(children) = fate {
                children.retain(|&child| is_live[child]);
                if children.is_empty() {
                    *fate = Fate::Kept;
                }
            }
        }
        // A JSON member that is kept must still be told from the others.
        if holder.node.is_some()
            || matches!(holder.others, Fate::Kept) && holder.sealed_others.is_none()
        {
            holder.members.retain(|it| !matches!(it.fate, Fate::Kept));
        }
    }
    is_live
}

impl Holder {
    fn fates(&mut self) -> impl Iterator<Item = &mut Fate> {
        self.members.iter_mut().map(|it| &mut it.fate).chain([&mut self.others, &mut self.items])
    }

    /// What happens to the JSON member, or the map's entry, that has this key.
    #[inline]
    pub fn fate_of(&self, tape: &Tape<'_>, key: &Cell<'_>) -> Result<&Fate> {
        static TAKEN_OUT: Fate = Fate::Sealed(Cell::ABSENT);
        let name = tape.key(key);
        let found = match self.members.len() {
            ..=8 => self.members.iter().position(|it| is_same_key(it.name.as_bytes(), name)),
            _ => self.members.binary_search_by(|it| it.name.as_bytes().cmp(name)).ok(),
        };
        Ok(match (found, &self.sealed_others) {
            (Some(at), _) => &self.members[at].fate,
            (None, Some(patterns)) if patterns.seals(tape, key)? => &TAKEN_OUT,
            (None, _) => &self.others,
        })
    }
}

impl Patterns {
    fn seals(&self, tape: &Tape<'_>, key: &Cell<'_>) -> Result<bool> {
        let mut matched = None;
        for (test, seals) in &self.all {
            matched = matched.max(test.passes(tape, key)?.then_some(*seals));
        }
        Ok(matched.unwrap_or(self.seals_the_rest))
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::InvalidRule, message)
}
