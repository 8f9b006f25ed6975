//! JSON that keeps its member order and the spelling of its numbers.
//!
//! `serde_json::Value` does either only with features that other crates switch, and a contract's
//! identity must not depend on what else is in the build.

use std::fmt;

use kafka_contracts_serdes::Result;
use serde::{
    Deserializer as _,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::embedded::code::Code;

/// Above what the schema parser allows.
pub(super) const MAX_DEPTH: usize = 600;

#[derive(Clone)]
pub(super) enum Json {
    Object(Vec<(String, Json)>),
    Array(Vec<Json>),
    String(String),
    /// A number, a boolean or null, as it was written.
    Literal(String),
}

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        (serde_json::from_str(text).and_then(|raw| Self::from_raw(raw, 0)))
            .map_err(|cause| Code::InvalidSchema.error(format!("invalid schema: {cause}")))
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.members().iter().rev().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn members(&self) -> &[(String, Self)] {
        match self {
            Self::Object(members) => members,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }

    pub fn sort_keys(&mut self) {
        match self {
            Self::Object(members) => {
                members.sort_by(|a, b| a.0.cmp(&b.0));
                members.iter_mut().for_each(|(_, value)| value.sort_keys());
            }
            Self::Array(items) => items.iter_mut().for_each(Self::sort_keys),
            Self::String(_) | Self::Literal(_) => {}
        }
    }

    fn from_raw(raw: &RawValue, depth: usize) -> serde_json::Result<Self> {
        if depth > MAX_DEPTH {
            return Err(serde::de::Error::custom("it is nested too deeply"));
        }
        let text = raw.get();
        Ok(match text.as_bytes().first() {
            Some(b'{') => {
                let mut members = Vec::new();
                for (key, raw) in
                    serde_json::Deserializer::from_str(text).deserialize_map(Members)?
                {
                    members.push((key, Self::from_raw(raw, depth + 1)?));
                }
                Self::Object(members)
            }
            Some(b'[') => {
                let mut items = Vec::new();
                for raw in serde_json::from_str::<Vec<&RawValue>>(text)? {
                    items.push(Self::from_raw(raw, depth + 1)?);
                }
                Self::Array(items)
            }
            Some(b'"') => Self::String(serde_json::from_str(text)?),
            _ => Self::Literal(text.to_owned()),
        })
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position| if position == 0 { "" } else { "," };
        let quoted = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Object(members) => {
                f.write_str("{")?;
                for (position, (key, value)) in members.iter().enumerate() {
                    write!(f, "{}{}:{value}", comma(position), quoted(key))?;
                }
                f.write_str("}")
            }
            Self::Array(items) => {
                f.write_str("[")?;
                for (position, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(position))?;
                }
                f.write_str("]")
            }
            Self::String(text) => quoted(text).fmt(f),
            Self::Literal(text) => f.write_str(text),
        }
    }
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
