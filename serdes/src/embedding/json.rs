//! Embedded rules as an attribute of an Avro or JSON schema. The rest of the text stays as it is,
//! since parsing and printing it could change a number.

use std::{fmt, ops::Range};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{EMBEDDED_RULES, damaged};
use crate::{Format, Result, error::invalid, support::without_comments};

const PRIMITIVES: [&str; 7] = ["boolean", "int", "long", "float", "double", "bytes", "string"];

/// `None` if the schema has no place for an attribute.
pub(super) fn embed(format: Format, schema: &str, form: &str) -> Result<Option<String>> {
    let mut text = cleaned(schema);
    let types = top_level_types(format, &text)
        .map_err(|cause| invalid(format!("the schema is not JSON: {cause}")))?;
    let attribute = format!("\"{EMBEDDED_RULES}\":{form}");
    let with_attribute = |place: &Range<usize>| match &text[place.clone()] {
        "true" => Some(format!("{{{attribute}}}")),
        name if PRIMITIVES.contains(&name.trim_matches('"')) => {
            Some(format!("{{\"type\":{name},{attribute}}}"))
        }
        object => {
            let members = object.strip_suffix('}')?.trim_end();
            let comma = if members == "{" { "" } else { "," };
            Some(format!("{members}{comma}{attribute}{}", &object[members.len()..]))
        }
    };
    let Some((place, changed)) = types.iter().find_map(|it| Some((it, with_attribute(it)?))) else {
        return Ok(None);
    };
    text.replace_range(place.clone(), &changed);
    Ok(Some(text))
}

/// The attribute's value, and the schema without it.
pub(super) fn extract(format: Format, schema: &str) -> Result<Option<(String, String)>> {
    if !schema.contains(EMBEDDED_RULES) {
        return Ok(None);
    }
    let mut text = cleaned(schema);
    let mut found = None;
    // What is no JSON gets its error from the schema's parser.
    for place in top_level_types(format, &text).unwrap_or_default() {
        let Ok(Members(members)) = serde_json::from_str(&text[place.clone()]) else { continue };
        let mut previous_end = None;
        for (name, value) in members {
            let value = span(&text, value);
            if name == EMBEDDED_RULES {
                let comma_after = text[value.end..place.end].find(',').map_or(0, |at| at + 1);
                let member = match previous_end {
                    Some(start) => start..value.end,
                    None => place.start + 1..value.end + comma_after,
                };
                if found.replace((text[value.clone()].to_owned(), member)).is_some() {
                    return Err(damaged());
                }
            }
            previous_end = Some(value.end);
        }
    }
    Ok(found.map(|(form, member)| {
        text.replace_range(member, "");
        (form, text)
    }))
}

fn cleaned(schema: &str) -> String {
    without_comments(schema.trim_start_matches('\u{feff}'))
}

/// Where the schema is in its text, or each branch of an Avro union, which has no attributes.
fn top_level_types(format: Format, text: &str) -> serde_json::Result<Vec<Range<usize>>> {
    let whole: &RawValue = serde_json::from_str(text)?;
    let is_union = format == Format::Avro && whole.get().starts_with('[');
    let types = if is_union { serde_json::from_str(whole.get())? } else { vec![whole] };
    Ok(types.into_iter().map(|it| span(text, it)).collect())
}

fn span(text: &str, part: &RawValue) -> Range<usize> {
    let start = part.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + part.get().len()
}

/// The members of an object, in the order of the text.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
