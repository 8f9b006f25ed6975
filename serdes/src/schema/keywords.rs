//! Confluent's keywords in Avro schemas and JSON Schemas.

use serde_json::Value as Json;

use crate::{
    Result,
    error::invalid,
    shape::{InlineRule, StrayTags},
    support::is_near_miss,
};

const TAGS_KEYWORD: &str = "confluent:tags";

/// The `confluent:tags` of an Avro or JSON Schema object. A misspelt list is an error, since
/// ignoring it would leave the field in clear.
pub(super) fn inline_tags(schema: &Json) -> Result<Vec<String>> {
    match schema.get(TAGS_KEYWORD) {
        None | Some(Json::Null) => Ok(Vec::new()),
        Some(tags) => serde::Deserialize::deserialize(tags)
            .map_err(|_| invalid("`confluent:tags` must be a list of strings")),
    }
}

/// The tags under each key of an Avro or JSON Schema object that is nearly `confluent:tags`, or
/// that has Confluent's prefix and means nothing.
pub(super) fn stray_tags(schema: &Json, holder: &str) -> Vec<StrayTags> {
    let members = schema.as_object().into_iter().flatten();
    let is_unknown = |keyword: &str| {
        keyword
            .strip_prefix("confluent:")
            .is_some_and(|it| !["tags", "rules", "reserved"].contains(&it))
    };
    let misspelt =
        members.filter(|(keyword, _)| is_near_miss(keyword, TAGS_KEYWORD) || is_unknown(keyword));
    let describe = |(keyword, tags): (&String, &Json)| {
        let tags = tags.as_array().map_or(std::slice::from_ref(tags), Vec::as_slice);
        let tags = tags.iter().filter_map(Json::as_str).map(str::to_owned).collect();
        StrayTags { keyword: keyword.clone(), holder: holder.to_owned(), tags }
    };
    misspelt.map(describe).collect()
}

pub(super) fn inline_rules(schema: &Json) -> Result<Vec<InlineRule>> {
    match schema.get("confluent:rules") {
        None | Some(Json::Null) => Ok(Vec::new()),
        Some(rules) => serde::Deserialize::deserialize(rules)
            .map_err(|_| invalid("`confluent:rules` must be a list of {name, doc, expr, sql}")),
    }
}

pub(super) fn text_member(schema: &Json, name: &str) -> Option<String> {
    schema.get(name)?.as_str().map(str::to_owned)
}
