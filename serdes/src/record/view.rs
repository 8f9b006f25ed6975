//! The read-only view of a record that rules get.

use std::{
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Cell, Slot, Span, Tape, is_same_key};
use crate::{
    Format, Limits, Logical, Provenance, Result, Value,
    shape::{Kind, Node, NodeId, Record, Shape},
};

/// A tape with the types that its cells name.
#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    pub tape: &'a Tape<'a>,
    pub shape: &'a Shape,
}

/// A value inside the record that a rule is running on. `Debug` never shows it.
#[derive(Clone, Copy)]
pub struct ValueRef<'a> {
    document: &'a Document<'a>,
    slot: &'a Slot<'a>,
    node: NodeId,
}

/// What a [`ValueRef`] holds. A union is the value of its branch, a logical type its underlying
/// type, and an unset Protobuf field its default.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Data<'a> {
    /// Null.
    Null,
    /// A boolean.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned Protobuf integer, or a JSON integer above `i64::MAX`.
    UInt(u64),
    /// A floating-point number.
    Double(f64),
    /// The digits of a JSON number that is not a 64-bit integer.
    Number(&'a str),
    /// A string.
    Str(&'a str),
    /// Bytes, or an Avro fixed.
    Bytes(&'a [u8]),
    /// An enum's Avro position or Protobuf number; [`ValueRef::symbol`] has its name.
    Enum(i32),
    /// An array or a repeated field; see [`ValueRef::items`].
    List,
    /// A map or a JSON object; see [`ValueRef::get`] and [`ValueRef::entries`].
    Map,
    /// An Avro record or a Protobuf message; see [`ValueRef::get`] and [`ValueRef::fields`].
    Record,
}

/// A field name that remembers where it was found, which makes the next look-up one comparison.
/// It serves the records of one schema.
#[derive(Debug)]
pub struct FieldKey {
    name: Box<str>,
    /// The type in the high half, and the position in the low.
    place: AtomicU64,
}

impl<'a> Document<'a> {
    #[inline]
    pub fn at(&'a self, index: usize) -> ValueRef<'a> {
        self.view(&self.tape.cells[index])
    }

    #[inline(always)]
    pub fn view(&'a self, cell: &'a Cell<'a>) -> ValueRef<'a> {
        ValueRef { document: self, slot: &cell.slot, node: cell.node }
    }
}

impl<'a> ValueRef<'a> {
    /// What it holds.
    #[inline(always)]
    pub fn data(self) -> Data<'a> {
        let tape = self.document.tape;
        match *self.slot {
            Slot::Null => Data::Null,
            Slot::Bool(flag) => Data::Bool(flag),
            Slot::Int(number) => Data::Int(number),
            Slot::UInt(number) => Data::UInt(number),
            Slot::Float(number) => Data::Double(number.into()),
            Slot::Double(number) => Data::Double(number),
            Slot::Number(span) => Data::Number(&tape.text[span.range()]),
            Slot::Str(text) => Data::Str(text),
            Slot::Text(span) => Data::Str(&tape.text[span.range()]),
            Slot::Bytes(bytes) => Data::Bytes(bytes),
            Slot::Blob(span) => Data::Bytes(&tape.blob[span.range()]),
            Slot::Enum(number) => Data::Enum(number),
            Slot::Record(_) => Data::Record,
            Slot::List(_) => Data::List,
            Slot::Map(_) => Data::Map,
            // Names are gone before any rule runs, and values are withheld only after the last.
            Slot::Absent | Slot::Named(_) | Slot::Withheld(_) => unset(self.node()),
        }
    }

    /// The string that it holds.
    #[inline(always)]
    pub fn as_str(self) -> Option<&'a str> {
        self.document.tape.str(self.slot).or_else(|| self.unset_str())
    }

    #[inline(never)]
    fn unset_str(self) -> Option<&'a str> {
        if let Data::Str(text) = self.data() { Some(text) } else { None }
    }

    /// The symbol of an enum value, unless the schema lacks it.
    #[inline]
    pub fn symbol(self) -> Option<&'a str> {
        match (&self.node().kind, self.data()) {
            (Kind::Enum(symbols), Data::Enum(number)) => symbols.symbol(number),
            _ => None,
        }
    }

    /// The full name of a record, message, enum or fixed.
    #[inline]
    pub fn type_name(self) -> Option<&'a str> {
        self.node().kind.name().map(|name| name.full.as_str())
    }

    /// Whether it is there. Only a Protobuf field can be unset; one without presence is unset
    /// while it is zero or empty.
    #[inline]
    pub fn is_set(self) -> bool {
        !matches!(self.slot, Slot::Absent)
    }

    /// How many items, entries or fields it has; 0 for a scalar.
    #[inline]
    pub fn len(self) -> usize {
        match self.slot {
            Slot::List(span) => span.len as usize,
            Slot::Map(span) => span.len as usize / 2,
            _ => self.record().map_or(0, |record| record.fields.len()),
        }
    }

    /// Whether [`len`](Self::len) is 0.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The field of a record, or the entry of a map with string keys.
    pub fn get(self, name: &str) -> Option<Self> {
        self.child(self.position(name)?)
    }

    /// As [`get`](Self::get), but quicker from the second record on.
    #[inline(always)]
    pub(crate) fn field(self, key: &FieldKey) -> Option<Self> {
        self.remembered_field(key).or_else(|| self.find_and_remember(key))
    }

    /// The field, if it is where `key` last found it.
    #[inline(always)]
    pub(crate) fn remembered_field(self, key: &FieldKey) -> Option<Self> {
        self.remembered_path(std::slice::from_ref(key))
    }

    /// The same for several fields in turn.
    #[inline(always)]
    pub(crate) fn remembered_path(self, keys: &[FieldKey]) -> Option<Self> {
        let (Self { document, mut slot, mut node }, tape) = (self, self.document.tape);
        for key in keys {
            let place = key.place.load(Relaxed);
            let (owner, position) = ((place >> 32) as u32, place as u32);
            let cell = match *slot {
                Slot::Record(span) if owner == node.0 && position < span.len => {
                    tape.cells.get((span.start + position) as usize)?
                }
                Slot::Map(span) if position < span.len / 2 => {
                    let [name, value] =
                        tape.cells.get((span.start + 2 * position) as usize..)?.first_chunk()?;
                    is_same_key(tape.key(name), key.name.as_bytes()).then_some(value)?
                }
                _ => return None,
            };
            (slot, node) = (&cell.slot, cell.node);
        }
        Some(Self { document, slot, node })
    }

    /// The signed integer that it holds, if it is set.
    #[inline(always)]
    pub(crate) fn set_int(self) -> Option<i64> {
        if let Slot::Int(number) = *self.slot { Some(number) } else { None }
    }

    /// The item of a list at `index`.
    #[inline]
    pub fn item(self, index: usize) -> Option<Self> {
        self.list().get(index).map(|cell| self.document.view(cell))
    }

    /// The items of a list.
    #[inline]
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.list().iter().map(move |cell| self.document.view(cell))
    }

    /// The keys and values of a map or a JSON object.
    #[inline]
    pub fn entries(self) -> impl ExactSizeIterator<Item = (Self, Self)> + Clone {
        let span = if let Slot::Map(span) = self.slot { *span } else { Span::default() };
        (self.document.tape.cells[span.range()].chunks_exact(2))
            .map(move |pair| (self.document.view(&pair[0]), self.document.view(&pair[1])))
    }

    /// The key and value of a map's entry at `index`.
    #[inline]
    pub(crate) fn entry(self, index: usize) -> Option<(Self, Self)> {
        let Slot::Map(span) = self.slot else { return None };
        let pair = self.document.tape.cells[span.range()].chunks_exact(2).nth(index)?;
        Some((self.document.view(&pair[0]), self.document.view(&pair[1])))
    }

    /// The names and values of a record's fields.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Self)> + Clone {
        let fields = self.record().map_or(&[][..], |record| &record.fields);
        (fields.iter().enumerate())
            .filter_map(move |(at, field)| Some((field.name.as_str(), self.child(at)?)))
    }

    /// A copy. Enums become their symbols, and unset fields with presence are left out.
    pub fn to_value(self) -> Value {
        if let Slot::Named(span) = *self.slot {
            let (name, value) = (self.field_at(span, 0), self.field_at(span, 2));
            return Value::Branch(name.key_text(), Box::new(value.to_value()));
        }
        match self.data() {
            Data::Null => Value::Null,
            Data::Bool(flag) => Value::Bool(flag),
            Data::Int(number) => Value::Int(number),
            Data::UInt(number) => Value::UInt(number),
            Data::Double(number) => Value::Double(number),
            Data::Number(digits) => Value::Number(digits.to_owned()),
            Data::Str(text) => Value::String(text.to_owned()),
            Data::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
            Data::Enum(number) => (self.symbol())
                .map_or(Value::Int(number.into()), |symbol| Value::String(symbol.to_owned())),
            Data::List => Value::List(self.items().map(Self::to_value).collect()),
            Data::Map => {
                Value::Map(self.entries().map(|(k, v)| (k.key_text(), v.to_value())).collect())
            }
            Data::Record => {
                let declared = self.record().map_or(&[][..], |record| &record.fields);
                let shown = self.fields().zip(declared).filter(|((_, value), field)| {
                    value.is_set() || !field.protobuf.as_ref().is_some_and(|p| p.has_presence)
                });
                Value::Map(shown.map(|((name, v), _)| (name.to_owned(), v.to_value())).collect())
            }
        }
    }

    /// The format of the record. The JSON form that migrations see has no types, and is JSON.
    #[inline]
    pub(crate) fn format(self) -> Format {
        let shape = self.document.shape;
        if (self.node.0 as usize) < shape.nodes.len() { shape.format } else { Format::Json }
    }

    /// What it stands for in Avro, in a typed record and in the JSON form alike.
    #[inline]
    pub(crate) fn provenance(self) -> Option<Provenance> {
        Provenance::from_id(self.node).or_else(|| Provenance::of(self.logical()?))
    }

    #[inline]
    pub(crate) fn logical(self) -> Option<Logical> {
        self.node().logical
    }

    /// Its type; [`Kind::Any`] in JSON.
    #[inline(always)]
    pub(crate) fn node(self) -> &'a Node {
        &self.document.shape[self.node]
    }

    /// Whether both are the same place in the same record.
    pub(crate) fn is_same(self, other: ValueRef<'_>) -> bool {
        self.is_set() && std::ptr::addr_eq(self.slot, other.slot)
    }

    /// A map key as JSON spells it.
    pub(crate) fn key_text(self) -> String {
        match self.data() {
            Data::Str(text) => text.to_owned(),
            Data::Int(number) => number.to_string(),
            Data::UInt(number) => number.to_string(),
            Data::Bool(flag) => flag.to_string(),
            _ => String::new(),
        }
    }

    #[inline(always)]
    fn record(self) -> Option<&'a Record> {
        self.document.shape.record(self.node)
    }

    #[inline(always)]
    fn list(self) -> &'a [Cell<'a>] {
        if let Slot::List(span) = self.slot { &self.document.tape.cells[span.range()] } else { &[] }
    }

    fn position(self, name: &str) -> Option<usize> {
        match self.record() {
            Some(record) => record.position(name),
            None => self.entries().position(|(key, _)| key.as_str() == Some(name)),
        }
    }

    #[inline(always)]
    fn field_at(self, span: Span, position: usize) -> Self {
        self.document.at(span.start as usize + position)
    }

    fn child(self, position: usize) -> Option<Self> {
        match self.slot {
            Slot::Record(span) => Some(self.field_at(*span, position)),
            Slot::Map(span) => Some(self.field_at(*span, 2 * position + 1)),
            _ => Some(Self { node: self.record()?.fields.get(position)?.node, ..self }),
        }
    }

    #[inline(never)]
    fn find_and_remember(self, key: &FieldKey) -> Option<Self> {
        let position = self.position(&key.name)?;
        // Written once: threads that kept correcting it would fight over its cache line.
        if key.place.load(Relaxed) == u64::MAX {
            key.place.store(u64::from(self.node.0) << 32 | position as u64, Relaxed);
        }
        self.child(position)
    }
}

fn unset(node: &Node) -> Data<'_> {
    match (&node.kind, &node.unset) {
        (Kind::Enum(_), Some(Value::Int(number))) => Data::Enum(*number as i32),
        (_, Some(Value::Bool(flag))) => Data::Bool(*flag),
        (_, Some(Value::Int(number))) => Data::Int(*number),
        (_, Some(Value::UInt(number))) => Data::UInt(*number),
        (_, Some(Value::Double(number))) => Data::Double(*number),
        (_, Some(Value::String(text))) => Data::Str(text),
        (_, Some(Value::Bytes(bytes))) => Data::Bytes(bytes),
        (Kind::Bool, _) => Data::Bool(false),
        (Kind::Int | Kind::Long, _) => Data::Int(0),
        (Kind::UInt | Kind::ULong, _) => Data::UInt(0),
        (Kind::Float | Kind::Double, _) => Data::Double(0.0),
        (Kind::String, _) => Data::Str(""),
        (Kind::Bytes, _) => Data::Bytes(&[]),
        (Kind::Enum(symbols), _) => Data::Enum(symbols.symbols.first().map_or(0, |first| first.1)),
        (Kind::Array(_), _) => Data::List,
        (Kind::Map { .. }, _) => Data::Map,
        (Kind::Record(_), _) => Data::Record,
        _ => Data::Null,
    }
}

impl Data<'_> {
    /// What kind of value this is, in words for an error message.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::UInt(_) => "an integer",
            Self::Double(_) | Self::Number(_) => "a number",
            Self::Str(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Enum(_) => "an enum symbol",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Record => "a record",
        }
    }
}

impl fmt::Debug for Data<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.describe())
    }
}

impl fmt::Debug for ValueRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.data().fmt(f)
    }
}

impl FieldKey {
    /// A key for the field called `name`.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), place: AtomicU64::new(u64::MAX) }
    }

    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Value {
    /// Shows the value to `look` as a rule would see it in a JSON record.
    pub(crate) fn view<T>(
        &self,
        limits: Limits,
        look: impl FnOnce(ValueRef<'_>) -> T,
    ) -> Result<T> {
        let mut tape = Tape { limits, ..Tape::default() };
        let root = tape.add_value(self, 0)?;
        let root = tape.push(root);
        Ok(look(Document { tape: &tape, shape: &Shape::new(Format::Json) }.at(root)))
    }
}
