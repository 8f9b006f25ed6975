//! `explain` lists exactly the fields whose bytes a write changes.

use std::collections::BTreeMap;

use kafka_contracts::authoring::{ContractFile, ExplainedField, explain};
use serde_json::Value as Json;

use crate::{
    generated::{Case, seeds, tagged},
    support::{SUBJECT, TOPIC, Topic, builder, encrypt, read_json},
};

#[test]
fn the_fields_that_it_calls_encrypted_are_those_that_change() {
    let mut checked = [[0; 2]; 3];
    for seed in seeds(30) {
        for (format, Case { contract, samples }) in tagged(seed).into_iter().enumerate() {
            let contract = contract.with_rule(encrypt());
            let fields = explain(&ContractFile::new(SUBJECT, contract.clone())).unwrap().fields;
            let topic = Topic::new(contract.clone());
            let without_rules =
                builder(&topic.registry).property("rule.executors._default_.disabled", "true");
            let raw = without_rules.build().unwrap().deserializer(TOPIC);
            for sample in samples.iter().filter(|it| !it.cannot_be_encrypted) {
                let written = read_json(&raw, &topic.write(&sample.plain).unwrap()).unwrap();
                let before = values(&sample.plain);
                for (path, value) in values(&written) {
                    let has_changed = before.get(&path) != Some(&value);
                    let context = format!(
                        "seed {seed}, {path:?}: {} {:?}",
                        contract.schema, contract.metadata
                    );
                    let rows = rows_of(&fields, &path);
                    if rows.iter().any(|it| it.is_none()) {
                        continue;
                    }
                    let fits =
                        |it: &&ExplainedField| it.partly_encrypted || it.encrypted == has_changed;
                    assert!(
                        rows.iter().flatten().any(fits) || rows.is_empty() && !has_changed,
                        "{context}"
                    );
                    checked[format][usize::from(has_changed)] +=
                        usize::from(matches!(rows[..], [Some(row)] if !row.partly_encrypted));
                }
            }
        }
    }
    assert!(checked.as_flattened().iter().all(|count| *count > 50), "{checked:?}");
}

/// Each single value by its path, in which a position in a list begins with `#`.
fn values(value: &Json) -> BTreeMap<Vec<String>, &Json> {
    let children: Vec<_> = match value {
        Json::Null => Vec::new(),
        Json::Object(members) => members.iter().map(|(name, it)| (name.clone(), it)).collect(),
        Json::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (format!("#{at}"), it)).collect()
        }
        single => return [(Vec::new(), single)].into(),
    };
    let inside = |(step, child): (String, _)| {
        values(child).into_iter().map(move |(path, it)| ([vec![step.clone()], path].concat(), it))
    };
    children.into_iter().flat_map(inside).collect()
}

/// The rows that can be about `path`: one for each branch of a union. `None` stands for the inside
/// of a recursive type, which is listed only once.
fn rows_of<'a>(fields: &'a [ExplainedField], path: &[String]) -> Vec<Option<&'a ExplainedField>> {
    let names = |row: &'a ExplainedField| {
        Vec::from_iter(row.path.split('.').filter_map(|it| it.split(['[', '<']).next()))
    };
    let is_declared = |name: &str| fields.iter().any(|it| names(it).contains(&name));
    let mut known: Vec<&str> = Vec::new();
    let rows_at = |known: &[&str]| Vec::from_iter(fields.iter().filter(|it| names(it) == known));
    for step in path.iter().filter(|it| !it.starts_with('#')) {
        let outer = rows_at(&known);
        known.push(if is_declared(step) { step } else { "*" });
        if rows_at(&known).is_empty() {
            known.pop();
            if is_declared(step) {
                return vec![None];
            } else if outer.iter().any(|it| it.type_name == "any") {
                break;
            } else if !outer.iter().any(|it| it.type_name.contains("map<")) {
                let is_cut = !fields
                    .iter()
                    .any(|it| names(it).len() > known.len() && names(it).starts_with(&known));
                return Vec::from_iter(is_cut.then_some(None));
            }
        }
    }
    rows_at(&known).into_iter().map(Some).collect()
}
