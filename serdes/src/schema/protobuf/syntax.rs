//! A look at `.proto` text before it is parsed: its depth, and the forms that Confluent's registry
//! stores although `protoc` refuses them.

use super::text::tokens;
use crate::{Error, Limits, Result, error::invalid};

/// The parser recurses into messages and option values without a limit of its own.
pub(super) fn check(text: &str, limits: &Limits) -> Result<()> {
    let mut depth = 0usize;
    for (position, token) in tokens(text).enumerate() {
        match &text[token] {
            "edition" if position == 0 => return Err(editions()),
            "{" | "[" | "<" => depth += 1,
            "}" | "]" | ">" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > limits.depth {
            return Err(limits.too_deep());
        }
    }
    Ok(())
}

/// `protox` cannot read them.
pub(super) fn editions() -> Error {
    invalid("Protobuf editions are not supported; use `syntax = \"proto3\"` or `\"proto2\"`")
}

/// The same schema as `protoc` would have it. Every line keeps its number.
pub(super) fn repair(text: &str) -> String {
    let spans: Vec<_> = tokens(text).collect();
    let mut words: Vec<String> = spans.iter().map(|span| text[span.clone()].to_owned()).collect();
    for at in 0..words.len() {
        match (words[at].as_str(), words.get(at + 1).map(String::as_str)) {
            ("=", Some("[")) => repeat_option(&mut words, at),
            ("oneof", _) => drop_labels(&mut words[at..]),
            _ => None,
        };
    }
    let (mut repaired, mut end) = (String::new(), 0);
    for (span, word) in spans.into_iter().zip(words) {
        repaired.extend([&text[end..span.start], &word]);
        end = span.end;
    }
    repaired + &text[end..]
}

/// Turns `name = [a, b]` into `name = a, name = b`, or into two `option` statements.
fn repeat_option(words: &mut [String], equals: usize) -> Option<()> {
    const LONGEST_NAME: usize = 256;
    let mut before = words[..equals].iter().enumerate().rev().take(LONGEST_NAME);
    let (opener, word) = before.find(|(_, word)| ["[", ",", "option"].contains(&word.as_str()))?;
    let name =
        Some(words[opener + 1..equals].concat()).filter(|name| name.len() <= LONGEST_NAME)?;
    let separator =
        if word == "option" { format!("; option {name} =") } else { format!(", {name} =") };
    let list = &mut words[equals + 1..];
    let (commas, end) = separators(list, ",")?;
    commas
        .into_iter()
        .for_each(|at| list[at] = if at + 1 == end { String::new() } else { separator.clone() });
    (list[0], list[end]) = Default::default();
    if end == 1 {
        // An option that no file defines is dropped later, and an empty list says as little.
        words[opener + 1..equals].fill(String::new());
        words[equals] = "(nothing) = 0".to_owned();
    }
    Some(())
}

/// Removes `optional` from the fields of a oneof. One named `_x` that has nothing but the field `x`
/// is how a descriptor says that `x` is optional, so there the oneof goes instead.
fn drop_labels(words: &mut [String]) -> Option<()> {
    let [_, name, block @ ..] = words else { return None };
    block.first().filter(|word| *word == "{")?;
    let (ends, end) = separators(block, ";")?;
    let starts = [0].into_iter().chain(ends.iter().copied()).map(|at| at + 1);
    let labels: Vec<_> = starts.filter(|at| block[*at] == "optional").collect();
    if name.starts_with('_') && ends.len() == 1 && labels.len() == 1 {
        (block[0], block[end]) = Default::default();
        words[..2].fill(String::new());
    } else {
        labels.into_iter().for_each(|at| block[at].clear());
    }
    Some(())
}

/// Where `separator` stands directly inside the bracket that `words` begin with, and where that closes.
fn separators(words: &[String], separator: &str) -> Option<(Vec<usize>, usize)> {
    let (mut found, mut depth) = (Vec::new(), 0usize);
    for (at, word) in words.iter().enumerate() {
        match word.as_str() {
            "{" | "[" | "<" => depth += 1,
            "}" | "]" | ">" if depth == 1 => return Some((found, at)),
            "}" | "]" | ">" => depth = depth.checked_sub(1)?,
            word if word == separator && depth == 1 => found.push(at),
            _ => {}
        }
    }
    None
}
