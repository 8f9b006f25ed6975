//! Every field of a record, with the places that the coverage gives it.

use std::collections::{HashMap, HashSet};

use kafka_contracts_serdes::{
    Error, ErrorKind, Format, Limits, Result,
    internal::{
        Logical, TimeUnit,
        coverage::{Coverage, Place, Tags},
        schema::Schema,
        shape::{Field, Kind, NodeId, Record, Shape},
    },
    rules::FieldType,
    service_levels::FieldPath,
};

use super::branches::Branches;
use crate::ContractFile;

/// Types that reuse one another can have exponentially many paths. Past this many,
/// each type is listed at its first use only, and past ten times as many the walk fails.
const MOST_FIELDS: usize = 20_000;
/// The walk also steps through the unions, lists and maps around a field.
const STEPS_PER_FIELD: usize = 4;

/// One field at one path. A type that is used twice has each of its fields listed twice.
#[derive(Clone)]
pub struct ListedField<'a> {
    /// `customer.email`, `items[].sku` or `payment<Card>.number`.
    pub path: String,
    /// The name that a tag path would give it.
    pub full_name: String,
    /// `None` for the undeclared properties of a JSON object, and for a record that is one value.
    pub field: Option<&'a Field>,
    pub node: NodeId,
    /// The position of the field that holds it.
    pub parent: Option<usize>,
    /// What lies between the parent and the field: `[]`, `<Card>`, or a Protobuf root's name.
    pub via: String,
    /// The tags that it has in any branch.
    pub tags: Vec<String>,
    /// Its places, one for each branch.
    pub places: Vec<Place>,
    /// Its single values, inside any union, list or map. There is none if it holds only records.
    pub values: Vec<(Place, FieldType)>,
    /// The types that the schema states for those.
    pub leaves: Vec<(FieldType, Option<Logical>)>,
    /// Whether the schema lets it hold anything.
    pub is_open: bool,
    pub in_list: bool,
}

impl ListedField<'_> {
    pub fn name(&self) -> &str {
        self.field.map_or("*", |field| &field.name)
    }

    /// Its path as a service level gives it. `all` is the list that it is in.
    pub fn field_path(&self, all: &[ListedField<'_>]) -> FieldPath {
        let outwards = std::iter::successors(Some(self), |field| all.get(field.parent?));
        let mut names: Vec<_> = outwards.map(ListedField::name).collect();
        names.reverse();
        FieldPath::new(&names.join("."))
    }

    pub fn is_leaf(&self) -> bool {
        !self.values.is_empty()
    }
}

/// The fields of a contract, each before those that it holds.
pub fn list_fields(file: &ContractFile) -> Result<Vec<ListedField<'_>>> {
    let (schema, coverage) = (file.schema()?, file.coverage()?);
    let list = |each_type_once, most: usize| {
        let (shape, entered, fields) = (&schema.shape, HashSet::new(), Vec::new());
        let mut walk = Walk {
            shape,
            coverage: &coverage,
            each_type_once,
            entered,
            steps_left: most * STEPS_PER_FIELD,
            fields,
        };
        for (position, root) in roots(schema).into_iter().enumerate() {
            let name = shape
                .record(root)
                .map(|record| &record.name)
                .filter(|_| shape.format == Format::Protobuf);
            let spot = Spot {
                path: name.filter(|_| position > 0).map_or("", |name| name.simple()).to_owned(),
                via: name.map(|name| name.full.clone()).unwrap_or_default(),
                places: coverage.roots(root)?,
                ..Spot::default()
            };
            walk.enter(root, spot)?;
        }
        Ok(walk.fields)
    };
    // Types that use one another can have exponentially more paths than the schema has fields.
    let records =
        (0..schema.shape.nodes.len() as u32).filter_map(|at| schema.shape.record(NodeId(at)));
    let declared: usize = records.map(|record| record.fields.len() + 1).sum();
    let (most, mut known) = ((10 * declared).clamp(2_000, MOST_FIELDS), HashMap::new());
    let is_few = |root| fewest_steps(&schema.shape, root, 0, &mut known) <= most * STEPS_PER_FIELD;
    if roots(schema).into_iter().all(is_few)
        && let Ok(every_path) = list(false, most)
    {
        return Ok(every_path);
    }
    list(true, 10 * MOST_FIELDS)
}

/// The steps that a walk of every path under `id` takes at least. It looks at each type once.
fn fewest_steps(
    shape: &Shape,
    id: NodeId,
    depth: usize,
    known: &mut HashMap<NodeId, usize>,
) -> usize {
    if let Some(steps) = known.get(&id) {
        return *steps;
    }
    known.insert(id, 1);
    let inner = match &shape[id].kind {
        _ if depth > Limits::default().depth => Vec::new(),
        Kind::Array(item) | Kind::Map { value: item, .. } => vec![*item],
        Kind::Union(branches) => branches.to_vec(),
        Kind::Record(record) => record.fields.iter().map(|field| field.node).collect(),
        _ => Vec::new(),
    };
    let steps = inner.into_iter().map(|it| fewest_steps(shape, it, depth + 1, known));
    let steps = steps.fold(1, usize::saturating_add);
    known.insert(id, steps);
    steps
}

/// The types that a record can have: for Protobuf, each message that no other one uses.
pub fn roots(schema: &Schema) -> Vec<NodeId> {
    let Some(file) = schema.protobuf_file() else { return vec![schema.root] };
    let shape = &schema.shape;
    let messages = file.messages().filter_map(|it| schema.message(Some(it.full_name())).ok());
    let mut candidates: Vec<_> = messages.collect();
    let used: HashSet<_> = (0..shape.nodes.len() as u32)
        .flat_map(|at| {
            let fields = shape.record(NodeId(at)).into_iter().flat_map(|record| &record.fields);
            let types = fields.map(|field| match shape[field.node].kind {
                Kind::Array(item) | Kind::Map { value: item, .. } => item,
                _ => field.node,
            });
            types.filter(move |used| *used != NodeId(at))
        })
        .collect();
    candidates.sort_by_key(|message| used.contains(message));
    let mut reached = HashSet::new();
    candidates.retain(|&message| {
        let is_new = !reached.contains(&message);
        let mut queue = vec![message];
        while let Some(node) = queue.pop() {
            match &shape[node].kind {
                _ if !reached.insert(node) => {}
                Kind::Array(item) | Kind::Map { value: item, .. } => queue.push(*item),
                Kind::Record(record) => queue.extend(record.fields.iter().map(|field| field.node)),
                _ => {}
            }
        }
        is_new
    });
    candidates
}

/// A type in a few words, as in `array<shop.Item>` or `null | string`.
pub fn type_name(shape: &Shape, node: NodeId) -> String {
    fn name(shape: &Shape, id: NodeId, depth: usize) -> String {
        let inner = |id| name(shape, id, depth + 1);
        let unit = |unit| match unit {
            TimeUnit::Millis => "millis",
            TimeUnit::Micros => "micros",
            TimeUnit::Nanos => "nanos",
        };
        match (&shape[id].kind, shape[id].logical) {
            _ if depth > 5 => "…".to_owned(),
            (_, Some(Logical::Decimal { precision, scale })) => {
                format!("decimal({precision}, {scale})")
            }
            (_, Some(Logical::Uuid)) => "uuid".to_owned(),
            (_, Some(Logical::Date)) => "date".to_owned(),
            (_, Some(Logical::Time(it))) => format!("time-{}", unit(it)),
            (_, Some(Logical::Timestamp(it))) => format!("timestamp-{}", unit(it)),
            (_, Some(Logical::LocalTimestamp(it))) => format!("local-timestamp-{}", unit(it)),
            (Kind::Array(item), _) => format!("array<{}>", inner(*item)),
            (Kind::Map { value, .. }, _) => format!("map<{}>", inner(*value)),
            (Kind::Union(all), _) => {
                all.iter().map(|it| inner(*it)).collect::<Vec<_>>().join(" | ")
            }
            (Kind::Long, _) if shape.format == Format::Json => "integer".to_owned(),
            (Kind::Double, _) if shape.format == Format::Json => "number".to_owned(),
            (kind, _) => kind.label().to_owned(),
        }
    }
    name(shape, node, 0)
}

struct Walk<'a, 'c> {
    shape: &'a Shape,
    coverage: &'c Coverage,
    each_type_once: bool,
    /// The types that are being walked, or with `each_type_once` all that have been.
    entered: HashSet<(NodeId, Tags)>,
    steps_left: usize,
    fields: Vec<ListedField<'a>>,
}

/// How far the walk has come.
#[derive(Clone, Default)]
struct Spot {
    field: Option<usize>,
    path: String,
    via: String,
    places: Vec<Place>,
    depth: usize,
    in_list: bool,
}

impl Spot {
    fn step(&self, text: &str, places: Vec<Place>) -> Self {
        Self {
            path: format!("{}{text}", self.path),
            via: format!("{}{text}", self.via),
            places,
            ..*self
        }
    }

    fn tags(&self) -> Tags {
        self.places.iter().flat_map(|place| place.tags.iter().cloned()).collect()
    }
}

impl<'a> Walk<'a, '_> {
    fn enter(&mut self, id: NodeId, spot: Spot) -> Result<()> {
        let too_many = || Error::new(ErrorKind::Limit, "the schema has too many fields to review");
        self.steps_left = self.steps_left.checked_sub(1).ok_or_else(too_many)?;
        let kind = &self.shape[id].kind;
        if !matches!(kind, Kind::Array(_) | Kind::Map { .. } | Kind::Union(_) | Kind::Record(_)) {
            self.values(id, spot);
            return Ok(());
        }
        let key = (id, spot.tags());
        if spot.depth <= Limits::default().depth && self.entered.insert(key.clone()) {
            self.descend(id, &spot)?;
            if !(self.each_type_once && matches!(kind, Kind::Record(_))) {
                self.entered.remove(&key);
            }
        }
        Ok(())
    }

    /// Adds the single values of the type `id` to the field that holds them.
    fn values(&mut self, id: NodeId, spot: Spot) {
        let node = &self.shape[id];
        // The outline of a JSON Schema has the types of all its branches, and a place only its own.
        let is_stated = |found: &FieldType| match node.kind {
            _ if self.shape.format != Format::Json => true,
            Kind::Any => true,
            Kind::String => *found == FieldType::String,
            Kind::Bool => *found == FieldType::Boolean,
            Kind::Long | Kind::Double => matches!(found, FieldType::Int | FieldType::Double),
            _ => false,
        };
        let values = spot.places.iter().flat_map(|place| {
            self.coverage
                .value_types(place)
                .into_iter()
                .filter(is_stated)
                .map(|it| (place.clone(), it))
        });
        let (values, is_open): (Vec<_>, _) = (values.collect(), matches!(node.kind, Kind::Any));
        let Some((_, field_type)) =
            values.first().filter(|_| spot.field.is_some() || !is_open || !spot.tags().is_empty())
        else {
            return;
        };
        let leaf = (!is_open).then_some((*field_type, node.logical));
        let at = spot.field.unwrap_or_else(|| {
            self.add(
                None,
                id,
                "$".into(),
                &Spot { path: format!("${}", spot.path), ..spot.clone() },
                &Spot::default(),
            )
        });
        let field = &mut self.fields[at];
        field.tags = spot
            .tags()
            .into_iter()
            .chain(field.tags.drain(..))
            .collect::<Tags>()
            .into_iter()
            .collect();
        field.leaves.extend(leaf);
        field.values.extend(values);
        field.is_open |= is_open;
        field.in_list |= spot.in_list;
    }

    fn descend(&mut self, id: NodeId, spot: &Spot) -> Result<()> {
        let (shape, coverage) = (self.shape, self.coverage);
        match &shape[id].kind {
            Kind::Array(item) => {
                let inner =
                    spot.step("[]", coverage.inside(&spot.places, |it| coverage.items(it))?);
                self.enter(*item, Spot { depth: spot.depth + 1, in_list: true, ..inner })
            }
            Kind::Map { value, .. } => {
                let inner = spot
                    .step("[]", coverage.inside(&spot.places, |it| coverage.other_members(it))?);
                self.enter(*value, Spot { depth: spot.depth + 1, in_list: true, ..inner })
            }
            Kind::Union(branches) => {
                let records = branches.iter().filter_map(|&branch| shape.record(branch)).count();
                branches.iter().try_for_each(|&branch| {
                    let name =
                        shape.record(branch).filter(|_| records > 1).map(|it| it.name.simple());
                    let places = spot
                        .places
                        .iter()
                        .filter(|it| it.node().is_none_or(|node| node == branch))
                        .cloned();
                    self.enter(
                        branch,
                        spot.step(
                            &name.map(|name| format!("<{name}>")).unwrap_or_default(),
                            places.collect(),
                        ),
                    )
                })
            }
            Kind::Record(record) => {
                let branches = Branches::new(coverage, &spot.places)?;
                for field in &record.fields {
                    let places = branches.places_of(&field.name)?;
                    self.field(record, Some(field), field.node, places, spot)?;
                }
                let Some(others) = record.others else { return Ok(()) };
                let places = coverage.inside(&spot.places, |it| coverage.other_members(it))?;
                if !matches!(shape[others].kind, Kind::Any)
                    || places.iter().any(|it| !it.tags.is_empty())
                {
                    self.field(record, None, others, places, spot)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn field(
        &mut self,
        record: &Record,
        field: Option<&'a Field>,
        node: NodeId,
        places: Vec<Place>,
        outer: &Spot,
    ) -> Result<()> {
        let name = field.map_or("*", |field| &field.name);
        let path = format!("{}{}{name}", outer.path, if outer.path.is_empty() { "" } else { "." });
        let full_name = match self.shape.format {
            Format::Json => format!("$.{}", path.replace("[]", "*")),
            _ => format!("{}.{name}", record.name.full),
        };
        let spot = Spot { path, places, depth: outer.depth + 1, ..Spot::default() };
        let field = Some(self.add(field, node, full_name, &spot, outer));
        self.enter(node, Spot { field, ..spot })
    }

    fn add(
        &mut self,
        field: Option<&'a Field>,
        node: NodeId,
        full_name: String,
        spot: &Spot,
        outer: &Spot,
    ) -> usize {
        self.fields.push(ListedField {
            path: spot.path.clone(),
            full_name,
            field,
            node,
            parent: outer.field,
            via: outer.via.clone(),
            tags: spot.tags().into_iter().collect(),
            places: spot.places.clone(),
            values: Vec::new(),
            leaves: Vec::new(),
            is_open: false,
            in_list: false,
        });
        self.fields.len() - 1
    }
}
