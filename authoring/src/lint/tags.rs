//! Tags that are written down and that no client ever sees.

use std::collections::BTreeSet;

use kafka_contracts_serdes::{
    Contract, Format,
    coverage::SlipKind,
    schema::Schema,
    support::{did_you_mean, is_near_miss},
};

use super::{Findings, Review};
use crate::{
    document::{self, Content},
    wording::listed,
};

const CODE: &str = "unused-tag";
const SCHEMA_KEYS: [&str; 2] = ["confluent:tags", "confluent:rules"];
const PROPERTY_KEYS: [&str; 2] = ["confluent:version", "confluent:reserved"];
/// Keywords whose value is data, and those whose members the author names.
const DATA: [&str; 4] = ["default", "const", "enum", "examples"];
const NAMES: [&str; 7] = [
    "properties",
    "patternProperties",
    "definitions",
    "$defs",
    "dependencies",
    "dependentSchemas",
    "dependentRequired",
];

pub(super) fn check(review: &Review<'_>, findings: &mut Findings<'_>) {
    let (file, used) = (review.file, review.file.dependencies().unwrap_or_default());
    for (tags, holder) in under_not(review.schema) {
        let message = format!("no rule sees {} on {holder}; tag the field", listed(tags));
        findings.warning(CODE, file.schema_line(), message);
    }
    check_keys(review, &file.contract, "the schema", findings);
    for (name, contract) in &used {
        check_keys(review, contract, &format!("the reference `{name}`"), findings);
    }
    for key in file.contract.metadata.iter().flat_map(|metadata| metadata.properties.keys()) {
        if is_misspelled(key, &PROPERTY_KEYS) {
            let advice = did_you_mean(key, PROPERTY_KEYS);
            let line = file.line_of(&["metadata", "properties", key]);
            findings.warning("unknown-key", line, format!("no client reads `{key}` here{advice}"));
        }
    }
}

/// The tags of JSON subschemas that only `not` leads to, which describe no value.
fn under_not(schema: &Schema) -> Vec<(&[String], String)> {
    let all = schema.json_subschemas();
    let reach = |mut found: BTreeSet<usize>| {
        let mut queue: Vec<_> = found.iter().copied().collect();
        while let Some(at) = queue.pop() {
            queue.extend(all[at].children().filter(|&next| found.insert(next)));
        }
        found
    };
    let (negated, live) = (
        reach(all.iter().filter_map(|it| it.not).collect()),
        reach((0..all.len()).take(1).collect()),
    );
    let idle = negated.difference(&live).map(|&at| &all[at]).filter(|it| !it.tags.is_empty());
    let pointer = |location: &str| location.split_once('#').unwrap_or_default().1.to_owned();
    idle.map(|it| (&it.tags[..], format!("`#{}`, which is under `not`", pointer(&it.location))))
        .collect()
}

fn check_keys(review: &Review<'_>, contract: &Contract, owner: &str, findings: &mut Findings<'_>) {
    if contract.format == Format::Protobuf {
        return;
    }
    let Ok(tree) = document::parse(&contract.schema) else { return };
    let mut found = BTreeSet::new();
    let mut queue = vec![(&tree, false)];
    while let Some((node, has_names)) = queue.pop() {
        if let Content::List(items) = &node.content {
            queue.extend(items.iter().map(|item| (item, false)));
        }
        for (key, value) in node.entries("").unwrap_or_default() {
            if !has_names && is_misspelled(key, &SCHEMA_KEYS) {
                found.insert(key);
            } else if has_names || !DATA.contains(&key.as_str()) {
                queue.push((value, !has_names && NAMES.contains(&key.as_str())));
            }
        }
    }
    let is_reported =
        |key: &String| review.slips.iter().any(|it| it.kind == SlipKind::Keyword(key.clone()));
    for key in found.into_iter().filter(|key| !is_reported(key)) {
        let message =
            format!("no client reads `{key}` in {owner}{}", did_you_mean(key, SCHEMA_KEYS));
        findings.warning("unknown-key", review.file.schema_line(), message);
    }
}

/// Whether `key` has Confluent's prefix or nearly is one of `known`, and is none of them.
fn is_misspelled(key: &str, known: &[&str]) -> bool {
    !known.contains(&key)
        && (key.to_lowercase().starts_with("confluent:")
            || known.iter().any(|it| is_near_miss(key, it)))
}
