//! A schema of any format as a flat table of types that link by index.

mod inline;
mod pairing;

use std::{ops::Index, sync::OnceLock};

pub use inline::{Constraint, InlineRule, Part, Test};
pub(crate) use pairing::pair_by_name;

use crate::{Format, Logical, Value};

/// The types of one schema and its references.
///
/// For Avro and Protobuf this is exact. For JSON Schema it is an outline: which properties and
/// types are declared where, without the constraints.
#[derive(Debug)]
pub struct Shape {
    /// The language that it was written in.
    pub format: Format,
    /// Every type.
    pub nodes: Vec<Node>,
    /// The tags that stand under a keyword which was probably meant to be `confluent:tags`.
    pub stray_tags: Vec<StrayTags>,
}

/// Tags that no client reads, because their keyword is misspelt.
#[derive(Debug, Clone)]
pub struct StrayTags {
    /// The keyword as it is written.
    pub keyword: String,
    /// The name of the field or type, or the JSON pointer of the subschema.
    pub holder: String,
    /// The tags under it.
    pub tags: Vec<String>,
}

/// A position in [`Shape::nodes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The type of a value that no schema describes; it indexes as [`Kind::Any`].
    pub const UNTYPED: Self = Self(u32::MAX);
}

/// One type.
#[derive(Debug, Clone)]
pub struct Node {
    /// Its structure.
    pub kind: Kind,
    /// Its Avro logical type.
    pub logical: Option<Logical>,
    /// Tags on an Avro or Protobuf type itself, which Confluent's clients ignore.
    pub tags: Vec<String>,
    /// The position of the reference that declares this named type, if one does.
    pub declared_in: Option<usize>,
    /// Inline validation rules on the type.
    pub checks: Vec<InlineRule>,
    /// Its description.
    pub doc: Option<String>,
    /// Whether the schema says that it should no longer be used.
    pub is_deprecated: bool,
    /// What an unset proto2 field of this type reads as, where that is not zero.
    pub unset: Option<Value>,
}

/// The structure of a type.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the variants are the formats' own type names")]
// A tag of its own is quicker to test than one that is packed into a field.
#[repr(u8)]
pub enum Kind {
    /// Anything: a JSON Schema that says nothing of its type.
    Any,
    Null,
    Bool,
    Int,
    /// Also JSON Schema's `integer`.
    Long,
    UInt,
    ULong,
    Float,
    /// Also JSON Schema's `number`.
    Double,
    String,
    Bytes,
    Fixed {
        name: Name,
        size: usize,
    },
    Enum(Enum),
    Array(NodeId),
    Map {
        key: NodeId,
        value: NodeId,
    },
    Union(Vec<NodeId>),
    Record(Record),
}

/// The name of a record, enum or fixed.
#[derive(Debug, Clone, Default)]
pub struct Name {
    /// With its namespace or package. For JSON Schema the `title`, which may be empty.
    pub full: String,
    /// Full names that it had before.
    pub aliases: Vec<String>,
}

/// An Avro or Protobuf enum.
#[derive(Debug, Clone)]
pub struct Enum {
    /// Its name.
    pub name: Name,
    /// Each symbol with its Avro position or Protobuf number.
    pub symbols: Vec<(String, i32)>,
    /// The position of the symbol that an Avro reader takes for one it lacks.
    pub default: Option<usize>,
}

/// An Avro record, Protobuf message or JSON object.
#[derive(Debug, Clone, Default)]
pub struct Record {
    /// Its name.
    pub name: Name,
    /// Its fields: as declared, but for Protobuf by number.
    pub fields: Vec<Field>,
    /// The type of undeclared JSON properties, if there may be any.
    pub others: Option<NodeId>,
    /// Positions in `fields`, sorted by field name.
    by_name: Vec<u32>,
    /// The field list of a Rust struct that has exactly these fields.
    same_struct: OnceLock<&'static [&'static str]>,
}

/// A field of a [`Record`].
#[derive(Debug, Clone)]
pub struct Field {
    /// Its name in the schema.
    pub name: String,
    /// Its type.
    pub node: NodeId,
    /// Names that it had before.
    pub aliases: Vec<String>,
    /// Its default, as the schema's JSON gives it.
    pub default: Option<Value>,
    /// Whether a value must give it: no Avro default, proto2 `required`, or JSON `required`.
    pub required: bool,
    /// Its inline tags in Avro or Protobuf. Those of JSON Schema are on its subschemas.
    pub tags: Vec<String>,
    /// Its inline validation rules.
    pub checks: Vec<InlineRule>,
    /// Its description.
    pub doc: Option<String>,
    /// Whether the schema says that it should no longer be used.
    pub is_deprecated: bool,
    /// What only a Protobuf field has.
    pub protobuf: Option<ProtobufField>,
}

/// The Protobuf side of a [`Field`].
#[derive(Debug, Clone)]
pub struct ProtobufField {
    /// Its number.
    pub number: u32,
    /// Its name in the standard JSON mapping.
    pub json_name: String,
    /// The full name of an extension, which is declared outside the message that holds it.
    pub extension_name: Option<String>,
    /// Whether unset differs from zero.
    pub has_presence: bool,
    /// The name of the oneof that it is in.
    pub oneof: Option<String>,
}

impl Shape {
    /// The type of a list's items, or of a map's values or keys.
    pub fn part_of(&self, node: NodeId, part: Part) -> NodeId {
        match (&self[node].kind, part) {
            (Kind::Array(item) | Kind::Map { value: item, .. }, Part::Items) => *item,
            (Kind::Map { key, .. }, Part::Keys) => *key,
            _ => node,
        }
    }

    /// For each type, whether a value of `root` can hold one.
    pub(crate) fn reachable_from(&self, root: NodeId) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.nodes.len()], vec![root]);
        while let Some(node) = pending.pop() {
            if reached.get_mut(node.0 as usize).is_none_or(|it| std::mem::replace(it, true)) {
                continue;
            }
            match &self[node].kind {
                Kind::Array(item) | Kind::Map { value: item, .. } => pending.push(*item),
                Kind::Union(branches) => pending.extend(branches),
                Kind::Record(record) => pending.extend(record.fields.iter().map(|it| it.node)),
                _ => {}
            }
        }
        reached
    }

    /// A table with no types yet.
    pub const fn new(format: Format) -> Self {
        Self { format, nodes: Vec::new(), stray_tags: Vec::new() }
    }

    /// Adds a type.
    pub fn add(&mut self, node: impl Into<Node>) -> NodeId {
        self.nodes.push(node.into());
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// The record at `id`, if it is one.
    #[inline]
    pub fn record(&self, id: NodeId) -> Option<&Record> {
        match &self[id].kind {
            Kind::Record(record) => Some(record),
            _ => None,
        }
    }

    /// The branches of a union; any other type is its own only branch.
    #[inline]
    pub fn branches<'a>(&'a self, id: &'a NodeId) -> &'a [NodeId] {
        match &self[*id].kind {
            Kind::Union(branches) => branches,
            _ => std::slice::from_ref(id),
        }
    }

    /// The other branch of a union of `null` and one type; any other type is itself.
    #[inline(always)]
    pub fn unless_null(&self, id: NodeId) -> NodeId {
        let Kind::Union(branches) = &self[id].kind else { return id };
        match branches[..] {
            [null, other] if matches!(self[null].kind, Kind::Null) => other,
            [other, null] if matches!(self[null].kind, Kind::Null) => other,
            _ => id,
        }
    }

    /// The position and type of a union's `null`.
    #[inline]
    pub fn null_branch(&self, id: NodeId) -> Option<(usize, NodeId)> {
        let Kind::Union(branches) = &self[id].kind else { return None };
        branches.iter().copied().enumerate().find(|(_, it)| matches!(self[*it].kind, Kind::Null))
    }

    pub(crate) fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }
}

impl Index<NodeId> for Shape {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        static ANY: Node = Node::new(Kind::Any);
        self.nodes.get(id.0 as usize).unwrap_or(&ANY)
    }
}

impl Node {
    /// A type with nothing said about it but its structure.
    pub const fn new(kind: Kind) -> Self {
        Self {
            kind,
            logical: None,
            tags: Vec::new(),
            declared_in: None,
            checks: Vec::new(),
            doc: None,
            is_deprecated: false,
            unset: None,
        }
    }
}

impl From<Kind> for Node {
    fn from(kind: Kind) -> Self {
        Self::new(kind)
    }
}

impl Kind {
    /// The name of a record, enum or fixed.
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Fixed { name, .. } | Self::Enum(Enum { name, .. }) => Some(name),
            Self::Record(record) => Some(&record.name),
            _ => None,
        }
    }

    /// The full name of a named type, else Avro's word for it. It keys a union in Avro's JSON.
    pub fn label(&self) -> &str {
        match self {
            Self::Any => "any",
            Self::Null => "null",
            Self::Bool => "boolean",
            Self::Int => "int",
            Self::Long => "long",
            Self::UInt => "uint",
            Self::ULong => "ulong",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Array(_) => "array",
            Self::Map { .. } => "map",
            Self::Union(_) => "union",
            Self::Record(record) if record.name.full.is_empty() => "object",
            Self::Fixed { name, .. }
            | Self::Enum(Enum { name, .. })
            | Self::Record(Record { name, .. }) => &name.full,
        }
    }

    /// Whether a Rust variant or struct called `name` means this type.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        let simple = self.name().map_or(self.label(), Name::simple);
        self.label() == name || simple.eq_ignore_ascii_case(name)
    }
}

impl Name {
    /// The name without its namespace.
    pub fn simple(&self) -> &str {
        self.full.rsplit('.').next().unwrap_or_default()
    }
}

impl From<&str> for Name {
    fn from(full: &str) -> Self {
        Self { full: full.to_owned(), aliases: Vec::new() }
    }
}

impl Enum {
    /// The symbol with this Avro position or Protobuf number.
    #[inline]
    pub fn symbol(&self, number: i32) -> Option<&str> {
        let in_place = self.symbols.get(number as usize).filter(|(_, n)| *n == number);
        let found = in_place.or_else(|| self.symbols.iter().find(|(_, n)| *n == number));
        found.map(|(symbol, _)| symbol.as_str())
    }

    /// The Avro position or Protobuf number of a symbol.
    #[inline]
    pub fn number(&self, symbol: &str) -> Option<i32> {
        self.symbols.iter().find(|(name, _)| name == symbol).map(|(_, number)| *number)
    }
}

impl Record {
    /// A record that admits no other fields.
    pub fn new(name: Name, fields: Vec<Field>) -> Self {
        let mut by_name: Vec<u32> = (0..fields.len() as u32).collect();
        by_name.sort_by_key(|&position| &fields[position as usize].name);
        Self { name, fields, others: None, by_name, same_struct: OnceLock::new() }
    }

    /// The position of the field called `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        let compare = |&position: &u32| self.fields[position as usize].name.as_str().cmp(name);
        let found = self.by_name.binary_search_by(compare).ok()?;
        Some(self.by_name[found] as usize)
    }

    /// The field called `name`.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|position| &self.fields[position])
    }

    /// Whether `names` are its fields' names, in order.
    #[inline]
    pub(crate) fn has_exactly(&self, names: &'static [&'static str]) -> bool {
        self.same_struct.get().is_some_and(|known| std::ptr::eq(*known, names))
            || self.compare_names(names)
    }

    fn compare_names(&self, names: &'static [&'static str]) -> bool {
        let is_same = names.len() == self.fields.len() && self.names().eq(names.iter().copied());
        if is_same {
            self.same_struct.get_or_init(|| names);
        }
        is_same
    }

    /// The names of its fields.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }
}

impl Field {
    /// An optional field with nothing said about it but its type.
    pub fn new(name: impl Into<String>, node: NodeId) -> Self {
        Self {
            name: name.into(),
            node,
            aliases: Vec::new(),
            default: None,
            required: false,
            tags: Vec::new(),
            checks: Vec::new(),
            doc: None,
            is_deprecated: false,
            protobuf: None,
        }
    }
}
