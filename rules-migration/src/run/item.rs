//! JSONata's values.

use kafka_contracts_serdes::internal::Provenance;

use super::{Answer, calls::Function, meter::List, numbers::Number, objects::Object};

pub(super) type Member<'a> = (&'a str, Item<'a>);

#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    Undefined,
    Null,
    Bool(bool),
    Number(Number<'a>),
    String(&'a str, Option<&'a Origin>),
    Array(&'a [Item<'a>], Kind),
    Object(&'a Object<'a>),
    Function(&'a Function<'a>),
}

/// What a string of the record stood for. It lasts as long as the string is only moved.
pub(super) struct Origin {
    /// Whether the string has a character for each of the record's bytes.
    pub was_bytes: bool,
    pub provenance: Option<Provenance>,
}

/// How paths treat an array.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain,
    /// The results of a selection. None is undefined, and one stands for itself.
    Sequence,
    /// A sequence after `[]`, which stays an array with one item.
    KeptSequence,
    /// The result of a step such as `.[a, b]`, which the path does not flatten.
    Constructed,
    /// The context of a whole expression, which a path takes as one item.
    Input,
}

impl<'a> Item<'a> {
    pub fn text(text: &'a str) -> Self {
        Self::String(text, None)
    }

    pub fn float(number: f64) -> Self {
        Self::Number(Number::Float(number))
    }

    pub fn count(count: usize) -> Self {
        Self::float(count as f64)
    }

    pub fn array(items: List<'a>) -> Self {
        Self::Array(items.into_bump_slice(), Kind::Plain)
    }

    pub fn sequence(items: List<'a>) -> Self {
        Self::Array(items.into_bump_slice(), Kind::Sequence)
    }

    pub fn is_defined(self) -> bool {
        !matches!(self, Self::Undefined)
    }

    pub fn is_sequence(self) -> bool {
        matches!(self, Self::Array(_, Kind::Sequence | Kind::KeptSequence))
    }

    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text, _) = self { Some(text) } else { None }
    }

    pub fn as_number(self) -> Option<Number<'a>> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The value of an optional argument that is a number.
    pub fn to_f64(self) -> Answer<Option<f64>> {
        self.as_number().map(Number::to_f64).transpose()
    }

    /// The items of an array. Any other value is its own only item, and undefined has none.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items, _) => items,
            Self::Undefined => &[],
            single => std::slice::from_ref(single),
        }
    }

    /// The members of an object. Any other value has none.
    pub fn members(self) -> &'a [Member<'a>] {
        if let Self::Object(object) = self { object.members } else { &[] }
    }

    /// The items of an array, or the values of an object's members.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let items = if let Self::Array(items, _) = self { items } else { &[] };
        items.iter().copied().chain(self.members().iter().map(|(_, value)| *value))
    }

    pub fn with_kind(self, kind: Kind) -> Self {
        if let Self::Array(items, _) = self { Self::Array(items, kind) } else { self }
    }

    /// The context as the value of `$`.
    pub fn as_value(self) -> Self {
        if let Self::Array(_, Kind::Input) = self { self.with_kind(Kind::Plain) } else { self }
    }

    /// The value that a sequence stands for.
    pub fn collapsed(self) -> Self {
        match self {
            Self::Array([], Kind::Sequence | Kind::KeptSequence) => Self::Undefined,
            Self::Array([only], Kind::Sequence) => *only,
            other => other,
        }
    }

    /// The letter of its type in a signature, and the name that `$type` gives.
    pub fn type_names(self) -> (char, &'static str) {
        match self {
            Self::Undefined => ('m', "undefined"),
            Self::Null => ('l', "null"),
            Self::Bool(_) => ('b', "boolean"),
            Self::Number(_) => ('n', "number"),
            Self::String(..) => ('s', "string"),
            Self::Array(..) => ('a', "array"),
            Self::Object(_) => ('o', "object"),
            Self::Function(_) => ('f', "function"),
        }
    }
}
