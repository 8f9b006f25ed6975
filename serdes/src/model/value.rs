//! A record without a Rust type.

use std::fmt;

/// A value of any format, for tools and rules that do not know the schema beforehand.
///
/// It may hold personal data, so `Debug` shows its structure and never a scalar.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer. Avro's dates and times are their integers.
    Int(i64),
    /// An unsigned Protobuf integer, or a JSON integer above `i64::MAX`.
    UInt(u64),
    /// A floating-point number.
    Double(f64),
    /// A number in JSON's syntax, kept digit for digit: an Avro decimal, or a JSON number that
    /// is not a 64-bit integer.
    Number(String),
    /// A string, an enum symbol or a UUID.
    String(String),
    /// Bytes, or an Avro fixed.
    Bytes(Vec<u8>),
    /// An array or a repeated field.
    List(Vec<Value>),
    /// A record, message, object or map, in order.
    Map(Vec<(String, Value)>),
    /// One branch of an Avro union that has several besides `null`, by type name.
    Branch(String, Box<Value>),
    /// A scalar that a rule has only moved, with what it stood for in its old field.
    #[doc(hidden)]
    Moved(super::Provenance, Box<Value>),
}

impl Value {
    /// The field or entry called `name`, looking through a union's branch.
    pub fn get(&self, name: &str) -> Option<&Value> {
        match self {
            Self::Map(entries) => entries.iter().find(|(key, _)| key == name).map(|(_, v)| v),
            Self::Branch(_, value) => value.get(name),
            _ => None,
        }
    }

    /// Converts a parsed JSON document.
    pub(crate) fn from_json(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => (number.as_i64().map(Self::Int))
                .or(number.as_u64().map(Self::UInt))
                .unwrap_or_else(|| Self::Number(number.to_string())),
            Json::String(text) => Self::String(text.clone()),
            Json::Array(items) => Self::List(items.iter().map(Self::from_json).collect()),
            Json::Object(members) => Self::Map(
                members.iter().map(|(key, value)| (key.clone(), Self::from_json(value))).collect(),
            ),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("Null"),
            Self::Bool(_) => f.write_str("Bool(..)"),
            Self::Int(_) => f.write_str("Int(..)"),
            Self::UInt(_) => f.write_str("UInt(..)"),
            Self::Double(_) => f.write_str("Double(..)"),
            Self::Number(_) => f.write_str("Number(..)"),
            Self::String(_) => f.write_str("String(..)"),
            Self::Bytes(_) => f.write_str("Bytes(..)"),
            Self::List(items) => f.debug_list().entries(items).finish(),
            Self::Map(entries) => {
                f.debug_map().entries(entries.iter().map(|(k, v)| (k, v))).finish()
            }
            Self::Moved(_, value) => value.fmt(f),
            Self::Branch(name, value) => f.debug_tuple(name).field(value).finish(),
        }
    }
}
