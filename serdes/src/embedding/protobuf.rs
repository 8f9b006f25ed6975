//! Embedded rules as the value of a standard file option.
//!
//! Registries drop comments, not all of them know an import for a custom option, and a message of
//! our own would change Glue's message indexes. The value is in base64, as some print a string
//! without its escapes.

use base64_simd::URL_SAFE_NO_PAD;

use super::{EMBEDDED_RULES, damaged};
use crate::{
    Result,
    error::invalid,
    schema::protobuf::text::{descriptor_bytes, tokens},
};

/// Only the code generators for Swift and PHP read these. The first one that is free is used.
const OPTIONS: [&str; 2] = ["swift_prefix", "php_class_prefix"];

pub(super) fn embed(schema: &str, form: &str) -> Result<String> {
    if descriptor_bytes(schema).is_some() {
        return Err(invalid("rules are embedded in `.proto` text, and the schema is a descriptor"));
    }
    let schema = schema.trim_start_matches('\u{feff}');
    let words: Vec<_> = tokens(schema).map(|span| &schema[span]).collect();
    let is_free = |name: &&str| !words.windows(2).any(|it| it == ["option", name]);
    let option = OPTIONS.into_iter().find(is_free).ok_or_else(|| {
        invalid("embedded rules need the option `swift_prefix` or `php_class_prefix`; remove one")
    })?;
    let encoded = URL_SAFE_NO_PAD.encode_to_string(form);
    let embedded = format!("{schema}\noption {option} = \"{EMBEDDED_RULES}:{encoded}.\";\n");
    let is_found = extract(&embedded)?.is_some();
    is_found.then_some(embedded).ok_or_else(|| invalid("the schema ends inside a comment"))
}

/// The embedded form, and the schema without its option.
pub(super) fn extract(schema: &str) -> Result<Option<(String, String)>> {
    if let Some(descriptor) = descriptor_bytes(schema) {
        let form = decode(&String::from_utf8_lossy(&descriptor)).transpose()?;
        return Ok(form.map(|form| (form, schema.to_owned())));
    }
    if !schema.contains(EMBEDDED_RULES) {
        return Ok(None);
    }
    let spans: Vec<_> = tokens(schema).collect();
    let mut statements = spans.windows(5).filter_map(|statement| {
        let [keyword, name, _, value, end] =
            [0, 1, 2, 3, 4].map(|at| &schema[statement[at].clone()]);
        let form = (keyword == "option" && OPTIONS.contains(&name)).then(|| decode(value))??;
        let (before, after) = (&schema[..statement[0].start], &schema[statement[4].end..]);
        let rest = match before.strip_suffix('\n') {
            Some(as_written) if after.trim().is_empty() => as_written.to_owned(),
            _ => [before, after].concat(),
        };
        Some(form.and_then(|form| if end == ";" { Ok((form, rest)) } else { Err(damaged()) }))
    });
    let first = statements.next().transpose()?;
    if statements.next().is_some() { Err(damaged()) } else { Ok(first) }
}

/// The form that follows the mark in `text`, if that has the mark.
fn decode(text: &str) -> Option<Result<String>> {
    let encoded = text.split_once(EMBEDDED_RULES)?.1.strip_prefix(':')?;
    let bytes = encoded.split_once('.').and_then(|it| URL_SAFE_NO_PAD.decode_to_vec(it.0).ok());
    Some(bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(damaged))
}
