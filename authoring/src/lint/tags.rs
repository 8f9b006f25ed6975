//! Tags that are written down and that no client ever sees.

use std::collections::{BTreeSet, HashSet};

use kafka_contracts_serdes::{
    Contract, Format, Limits, is_builtin_import,
    schema::{Schema, Subschema, TagPattern},
    support::did_you_mean,
};

use super::{
    Findings, Review,
    Severity::{Error, Warning},
};
use crate::{
    coverage::{
        Place,
        branches::{json_paths, levels, reach, steps_to},
        places,
    },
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
    for at in 0..used.len() {
        check_reference(review, &used[at], &used[..at], findings);
    }
    for (tags, holder) in
        on_protobuf_parts(review.schema).into_iter().chain(in_tests(review.schema))
    {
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

/// Clients take only the schema from a reference, and leave its `metadata.tags`.
fn check_reference(
    review: &Review<'_>,
    (name, contract): &(String, Contract),
    earlier: &[(String, Contract)],
    findings: &mut Findings<'_>,
) {
    for (pattern, tags) in contract.metadata.iter().flat_map(|metadata| &metadata.tags) {
        let rules = review.rules.iter().filter(|it| it.is_field_rule() && !it.rule.disabled);
        let rules: Vec<_> = rules.filter(|placed| !placed.rule.tags.is_disjoint(tags)).collect();
        let Some(matcher) = TagPattern::new(pattern).ok().filter(|_| !rules.is_empty()) else {
            continue;
        };
        let meant = meant_by(review, &matcher, contract, earlier);
        for placed in rules {
            let missed = meant.iter().filter(|place| place.is_leaf() && !placed.covers(place));
            let missed: Vec<_> = missed.map(|place| &place.path).collect();
            let Some(&first) = missed.first() else { continue };
            let (severity, effect) = if placed.rule.has_type("ENCRYPT") {
                (Error, "in clear")
            } else {
                (Warning, "alone")
            };
            let message = format!(
                "it leaves {} {effect}: no client uses `{pattern}` in the `metadata.tags` of the \
                 reference `{name}`; put the tag in that schema, or in this `metadata.tags`",
                listed(&missed)
            );
            findings.about((placed, "tags"), severity, CODE, message).field = Some(first.clone());
        }
    }
}

/// The places of this contract that a pattern of a referenced one is meant to tag.
fn meant_by<'r, 'a>(
    review: &'r Review<'a>,
    pattern: &TagPattern,
    referenced: &Contract,
    earlier: &[(String, Contract)],
) -> Vec<&'r Place<'a>> {
    let names = || -> Option<HashSet<String>> {
        let schema = Schema::parse(referenced, earlier, &Limits::default()).ok()?;
        let all = places(&schema, referenced).ok()?.into_iter().flat_map(|it| it.full_names);
        Some(all.collect())
    };
    let names = names();
    let is_match = |place: &Place<'_>| match review.schema.json_documents().first() {
        None => place.full_names.iter().any(|name| {
            pattern.matches(name) && names.as_ref().is_none_or(|names| names.contains(name))
        }),
        // A JSON path begins where the referenced document does.
        Some((own, _)) => {
            let (all, steps) = (review.schema.json_subschemas(), steps_to(place, &review.places));
            let is_foreign = |at: usize| all[at].location.split('#').next() != Some(own.as_str());
            levels(all, &steps).into_iter().take(steps.len()).enumerate().any(|(depth, level)| {
                let paths = json_paths(&steps[depth..]);
                paths.iter().flatten().any(|path| pattern.matches(path))
                    && reach(level, |at| all[at].in_place().collect()).into_iter().any(is_foreign)
            })
        }
    };
    let mut is_meant: Vec<bool> = Vec::new();
    for place in &review.places {
        is_meant.push(place.parent.is_some_and(|parent| is_meant[parent]) || is_match(place));
    }
    review.places.iter().zip(is_meant).filter(|(_, is)| *is).map(|(place, _)| place).collect()
}

/// The tags of files, enums and enum values, each with what holds them.
fn on_protobuf_parts(schema: &Schema) -> Vec<(Vec<String>, String)> {
    const META: u32 = 1088;
    let Some(file) = schema.protobuf_file() else { return Vec::new() };
    let pool = file.parent_pool();
    let mut parts = Vec::new();
    for file in pool.files().filter(|file| !is_builtin_import(file.name())) {
        parts.push((file.options(), "a file (`file_meta`)".to_owned()));
    }
    for it in pool.all_enums() {
        parts.push((it.options(), format!("the enum `{}` (`enum_meta`)", it.full_name())));
        parts.extend(it.values().map(|value| {
            (value.options(), format!("the value `{}` (`enum_value_meta`)", value.full_name()))
        }));
    }
    let tagged = parts.into_iter().filter_map(|(options, holder)| {
        let (_, meta) = options.extensions().find(|(extension, _)| extension.number() == META)?;
        let list = meta.as_message()?.get_field_by_name("tags")?;
        let tags = list.as_list()?.iter().filter_map(|tag| tag.as_str().map(str::to_owned));
        let tags: Vec<_> = tags.collect();
        (!tags.is_empty()).then_some((tags, holder))
    });
    tagged.collect()
}

/// The tags of JSON subschemas that only `not` and `propertyNames` lead to.
fn in_tests(schema: &Schema) -> Vec<(Vec<String>, String)> {
    let all = schema.json_subschemas();
    let describing = |it: &Subschema| -> Vec<usize> {
        let members = it.properties.iter().map(|(_, at)| *at).chain(it.undeclared());
        it.in_place().chain(members).chain(it.elements()).collect()
    };
    let root: BTreeSet<_> = all.first().map(|_| 0).into_iter().collect();
    let live = reach(root, |at| describing(&all[at]));
    let idle = all.iter().enumerate().filter(|(at, it)| !live.contains(at) && !it.tags.is_empty());
    let describe = |(_, it): (usize, &Subschema)| {
        let pointer = it.location.split_once('#').map_or("", |(_, pointer)| pointer);
        (it.tags.clone(), format!("`#{pointer}`, which is under `not` or `propertyNames`"))
    };
    idle.map(describe).collect()
}

fn check_keys(review: &Review<'_>, contract: &Contract, owner: &str, findings: &mut Findings<'_>) {
    if contract.format == Format::Protobuf {
        return;
    }
    let Ok(tree) = document::parse(&contract.schema) else { return };
    let is_encrypted = |tag: &str| {
        let mut rules = review.rules.iter().map(|placed| placed.rule);
        rules.any(|rule| rule.has_type("ENCRYPT") && !rule.disabled && rule.tags.contains(tag))
    };
    let mut found = BTreeSet::new();
    let mut queue = vec![(&tree, false)];
    while let Some((node, has_names)) = queue.pop() {
        if let Content::List(items) = &node.content {
            queue.extend(items.iter().map(|item| (item, false)));
        }
        for (key, value) in node.entries("").unwrap_or_default() {
            if !has_names && is_misspelled(key, &SCHEMA_KEYS) {
                let tags = value.items().iter();
                found.insert((key, tags.filter_map(|tag| tag.as_str()).any(is_encrypted)));
            } else if has_names || !DATA.contains(&key.as_str()) {
                queue.push((value, !has_names && NAMES.contains(&key.as_str())));
            }
        }
    }
    for (key, exposes) in found {
        let effect = if exposes { ", so the value is sent in clear" } else { "" };
        let advice = did_you_mean(key, SCHEMA_KEYS);
        let message = format!("no client reads `{key}` in {owner}{effect}{advice}");
        let finding = findings.warning("unknown-key", review.file.schema_line(), message);
        finding.severity = if exposes { Error } else { Warning };
    }
}

/// Whether `key` has Confluent's prefix or nearly is one of `known`, and is none of them.
fn is_misspelled(key: &str, known: &[&str]) -> bool {
    let lower = key.to_lowercase();
    let is_close = |it: &&str| lower.len() < 64 && strsim::damerau_levenshtein(&lower, it) <= 2;
    !known.contains(&key) && (lower.starts_with("confluent:") || known.iter().any(is_close))
}
