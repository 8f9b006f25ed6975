//! Tags that are written down and that no client ever sees.

use std::collections::BTreeSet;

use kafka_contracts_serdes::{
    Contract, Format,
    internal::{
        coverage::SlipKind,
        support::{did_you_mean, is_near_miss},
    },
};

use super::{Findings, Review};
use crate::document::{self, Content};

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
