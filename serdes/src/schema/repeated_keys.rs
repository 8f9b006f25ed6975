//! Finds a key that an object of an Avro or JSON schema has twice. Every parser keeps the last
//! value, so a tag in an earlier one would be dropped without a word.

use std::{collections::HashMap, fmt};

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use crate::{Contract, Format, support::without_comments};

/// The first key with two different values in any of `parts`, if they have tags or inline rules.
/// The texts must have been parsed before, which bounds their depth.
pub(super) fn find<'a>(parts: impl Iterator<Item = &'a Contract>) -> Option<String> {
    let mut search = Search::default();
    for part in parts.filter(|part| part.format != Format::Protobuf) {
        search.has_tags |= part.metadata.as_ref().is_some_and(|it| !it.tags.is_empty());
        let text = without_comments(part.schema.trim_start_matches('\u{feff}'));
        let mut parser = serde_json::Deserializer::from_str(&text);
        parser.disable_recursion_limit();
        // The bare name of an Avro primitive is not JSON, and has no keys.
        let _ = (&mut search).deserialize(&mut parser);
    }
    search.repeated.filter(|_| search.has_tags)
}

#[derive(Default)]
struct Search {
    repeated: Option<String>,
    has_tags: bool,
}

/// Words for people decide nothing about a value.
fn is_prose(key: &str, value: &Json) -> bool {
    value.is_string() && matches!(key, "doc" | "description" | "$comment")
}

impl<'de> DeserializeSeed<'de> for &mut Search {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Json, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Json, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Search {
    type Value = Json;

    scalars!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(&mut *self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Json, A::Error> {
        let mut seen = HashMap::new();
        while let Some(key) = members.next_key::<String>()? {
            self.has_tags |= key.starts_with("confluent:");
            let value = members.next_value_seed(&mut *self)?;
            if seen.get(&key).is_some_and(|earlier| *earlier != value && !is_prose(&key, earlier)) {
                self.repeated.get_or_insert_with(|| key.clone());
            }
            seen.insert(key, value);
        }
        Ok(seen.into_iter().collect())
    }
}
