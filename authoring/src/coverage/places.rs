//! Every place in a record where a field can stand.

use std::collections::{BTreeSet, HashSet};

use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Format, Limits, Result,
    rules::FieldType,
    schema::{Field, Kind, Logical, NodeId, Record, Schema, Shape, TagPattern, TimeUnit},
    service_levels::FieldPath,
};

/// Types that reuse one another can have exponentially many paths. Past this many,
/// each type is listed at its first use only, and past ten times as many the walk fails.
const MOST_PLACES: usize = 20_000;

type Tags = BTreeSet<String>;

/// One field at one path. A type that is used twice gives two places for each of its fields.
#[derive(Clone)]
pub struct Place<'a> {
    /// `customer.email`, `items[].sku` or `payment<Card>.number`.
    pub path: String,
    /// What the patterns in `metadata.tags` are matched against. The first is Java's.
    pub full_names: Vec<String>,
    /// `None` for the undeclared properties of a JSON object.
    pub field: Option<&'a Field>,
    pub node: NodeId,
    /// The position of the place that holds it.
    pub parent: Option<usize>,
    /// What lies between the parent and the field: `[]`, `<Card>`, or a Protobuf root's name.
    pub via: String,
    /// Its own tags, those of its type, and those of all that holds it.
    pub tags: Vec<String>,
    /// The tags that Confluent's clients give it.
    pub own_tags: Tags,
    /// The types of its values, inside any union, list or map. It is empty if those are records.
    pub leaves: Vec<(FieldType, Option<Logical>)>,
    /// Whether the schema lets it hold anything.
    pub is_open: bool,
    pub in_list: bool,
    pub in_map: bool,
}

impl Place<'_> {
    pub fn name(&self) -> &str {
        self.field.map_or("*", |field| &field.name)
    }

    /// Its path as a service level gives it. `all` is the list that it is in.
    pub fn field_path(&self, all: &[Place<'_>]) -> FieldPath {
        let outwards = std::iter::successors(Some(self), |place| all.get(place.parent?));
        let mut names: Vec<_> = outwards.map(Place::name).collect();
        names.reverse();
        FieldPath::new(&names.join("."))
    }

    pub fn is_leaf(&self) -> bool {
        self.is_open || !self.leaves.is_empty()
    }
}

/// The places of a schema, each before those that it holds.
pub fn places<'a>(schema: &'a Schema, contract: &Contract) -> Result<Vec<Place<'a>>> {
    let declared = contract.metadata.iter().flat_map(|metadata| &metadata.tags);
    let patterns: Vec<_> = declared
        .map(|(pattern, tags)| Ok((TagPattern::new(pattern)?, tags)))
        .collect::<Result<_>>()?;
    for (each_type_once, most) in [(false, MOST_PLACES), (true, 10 * MOST_PLACES)] {
        let (shape, patterns) = (&schema.shape, &patterns[..]);
        let (entered, places) = (HashSet::new(), Vec::new());
        let mut walk =
            Walk { shape, patterns, each_type_once, entered, steps_left: most * 4, places };
        let finished = roots(schema).into_iter().enumerate().all(|(position, root)| {
            let name = shape.record(root).map(|record| &record.name);
            let name = name.filter(|_| shape.format == Format::Protobuf);
            let spot = Spot {
                path: name.filter(|_| position > 0).map_or("", |name| name.simple()).to_owned(),
                via: name.map(|name| name.full.clone()).unwrap_or_default(),
                json_paths: ["$".to_owned(), "$".to_owned()],
                ..Spot::default()
            };
            walk.enter(root, spot).is_some()
        });
        if finished {
            return Ok(walk.places);
        }
    }
    Err(Error::new(ErrorKind::Limit, "the schema has too many fields to review"))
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

struct Walk<'a, 'p> {
    shape: &'a Shape,
    patterns: &'p [(TagPattern, &'p Tags)],
    each_type_once: bool,
    /// The types that are being walked, or with `each_type_once` all that have been.
    entered: HashSet<(NodeId, Tags)>,
    steps_left: usize,
    places: Vec<Place<'a>>,
}

/// How far the walk has come.
#[derive(Clone, Default)]
struct Spot {
    place: Option<usize>,
    path: String,
    via: String,
    /// A JSON path as Java spells it, and as the other clients do.
    json_paths: [String; 2],
    tags: Tags,
    depth: usize,
    in_list: bool,
    in_map: bool,
}

impl Spot {
    fn step(mut self, text: &str) -> Self {
        self.path.push_str(text);
        self.via.push_str(text);
        self
    }
}

impl<'a> Walk<'a, '_> {
    /// `None` once the steps are used up.
    fn enter(&mut self, id: NodeId, mut spot: Spot) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let node = &self.shape[id];
        spot.tags.extend(node.tags.iter().cloned());
        let leaf = match &node.kind {
            Kind::Null => return Some(()),
            Kind::Array(_) | Kind::Map { .. } | Kind::Union(_) | Kind::Record(_) => {
                let key = (id, spot.tags.clone());
                if spot.depth <= Limits::default().depth && self.entered.insert(key.clone()) {
                    self.descend(id, spot)?;
                    if !(self.each_type_once && matches!(node.kind, Kind::Record(_))) {
                        self.entered.remove(&key);
                    }
                }
                return Some(());
            }
            Kind::Any => None,
            Kind::Bool => Some(FieldType::Boolean),
            Kind::Long if self.shape.format == Format::Json => Some(FieldType::Int),
            Kind::Int | Kind::UInt => Some(FieldType::Int),
            Kind::Long | Kind::ULong => Some(FieldType::Long),
            Kind::Float => Some(FieldType::Float),
            Kind::Double => Some(FieldType::Double),
            Kind::String => Some(FieldType::String),
            Kind::Bytes => Some(FieldType::Bytes),
            Kind::Fixed { .. } => Some(FieldType::Fixed),
            Kind::Enum(_) => Some(FieldType::Enum),
        };
        if let Some(place) = spot.place.map(|at| &mut self.places[at]) {
            spot.tags.extend(place.tags.drain(..));
            place.tags = spot.tags.into_iter().collect();
            place.leaves.extend(leaf.map(|leaf| (leaf, node.logical)));
            place.is_open |= leaf.is_none();
            place.in_list |= spot.in_list;
            place.in_map |= spot.in_map;
        }
        Some(())
    }

    fn descend(&mut self, id: NodeId, mut spot: Spot) -> Option<()> {
        let shape = self.shape;
        match &shape[id].kind {
            Kind::Array(item) => {
                spot.json_paths[0].push_str("[0]");
                if shape.format == Format::Json {
                    spot.tags.extend(self.matching(&spot.json_paths[..1]));
                }
                self.enter(*item, Spot { depth: spot.depth + 1, in_list: true, ..spot.step("[]") })
            }
            Kind::Map { value, .. } => {
                if let (Format::Protobuf, Some(at)) = (shape.format, spot.place) {
                    let entry = map_entry_value(&self.places[at].full_names[0]);
                    spot.tags.extend(self.matching(std::slice::from_ref(&entry)));
                    self.places[at].full_names.push(entry);
                }
                self.enter(*value, Spot { depth: spot.depth + 1, in_map: true, ..spot.step("[]") })
            }
            Kind::Union(branches) => {
                let records = branches.iter().filter_map(|&branch| shape.record(branch)).count();
                branches.iter().try_for_each(|&branch| {
                    let name =
                        shape.record(branch).filter(|_| records > 1).map(|it| it.name.simple());
                    let step = name.map(|name| format!("<{name}>")).unwrap_or_default();
                    self.enter(branch, spot.clone().step(&step))
                })
            }
            Kind::Record(record) => {
                for field in &record.fields {
                    self.field(record, Some(field), field.node, &spot)?;
                }
                let is_described = |others: &NodeId| {
                    !matches!(shape[*others].kind, Kind::Any) || !spot.tags.is_empty()
                };
                let others = record.others.filter(is_described);
                others.map_or(Some(()), |others| self.field(record, None, others, &spot))
            }
            _ => Some(()),
        }
    }

    fn field(
        &mut self,
        record: &Record,
        field: Option<&'a Field>,
        node: NodeId,
        outer: &Spot,
    ) -> Option<()> {
        let name = field.map_or("*", |field| &field.name);
        let json_paths = outer.json_paths.each_ref().map(|path| format!("{path}.{name}"));
        let full_names = match self.shape.format {
            Format::Json => json_paths.to_vec(),
            _ => vec![format!("{}.{name}", record.name.full)],
        };
        let mut own_tags = self.matching(&full_names);
        own_tags.extend(field.iter().flat_map(|field| field.tags.clone()));
        let dot = if outer.path.is_empty() { "" } else { "." };
        let spot = Spot {
            place: Some(self.places.len()),
            path: format!("{}{dot}{name}", outer.path),
            json_paths,
            tags: &outer.tags | &own_tags,
            depth: outer.depth + 1,
            ..Spot::default()
        };
        self.places.push(Place {
            path: spot.path.clone(),
            full_names,
            field,
            node,
            parent: outer.place,
            via: outer.via.clone(),
            tags: spot.tags.iter().cloned().collect(),
            own_tags,
            leaves: Vec::new(),
            is_open: false,
            in_list: false,
            in_map: false,
        });
        self.enter(node, spot)
    }

    fn matching(&self, names: &[String]) -> Tags {
        let matching = (self.patterns.iter())
            .filter(|(pattern, _)| names.iter().any(|name| pattern.matches(name)));
        matching.flat_map(|(_, tags)| tags.iter().cloned()).collect()
    }
}

/// `shop.Order.ByNameEntry.value` for the map field `shop.Order.by_name`.
fn map_entry_value(field: &str) -> String {
    let (message, name) = field.rsplit_once('.').unwrap_or(("", field));
    let words = name.split('_').flat_map(|word| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters)
    });
    format!("{message}.{}Entry.value", words.collect::<String>())
}
