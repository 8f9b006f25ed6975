//! Confluent's compatibility verdicts, from `$CONFORMANCE_DIR/compatibility`.

use std::{collections::BTreeSet, env, fs, path::Path};

use kafka_contracts_registry::{CompatibilityPolicy, compatibility::problems};
use kafka_contracts_serdes::{Contract, Format, Limits, Result, internal::schema::Schema};
use serde_json::Value;

#[test]
fn verdicts_match_confluents() {
    let folder = env::var("CONFORMANCE_DIR").expect("CONFORMANCE_DIR must be set");
    let (mut total, mut misses) = (0, BTreeSet::new());
    for file in fs::read_dir(Path::new(&folder).join("compatibility")).unwrap() {
        let path = file.unwrap().path();
        let file = path.file_stem().unwrap().to_str().unwrap();
        let format = if file.starts_with("protobuf") { Format::Protobuf } else { Format::Json };
        let cases: Vec<Value> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        for (position, case) in cases.iter().enumerate() {
            for (member, policy, suffix) in [
                ("compatible", CompatibilityPolicy::Strict, ""),
                ("compatible_lenient", CompatibilityPolicy::Lenient, "/lenient"),
            ] {
                let Some(expected) = case[member].as_bool() else { continue };
                let found = parse(format, case, "update").and_then(|update| {
                    Ok(problems(&update, &parse(format, case, "original")?, policy))
                });
                total += 1;
                if !found.as_ref().is_ok_and(|problems| problems.is_empty() == expected) {
                    println!("{file}#{position}{suffix}: expected {expected}, found {found:?}");
                    misses.insert(format!("{file}#{position}{suffix}"));
                }
            }
        }
    }
    println!("{} of {total} verdicts match", total - misses.len());
    let known = include_str!("known-misses.txt").lines().filter(|line| !line.starts_with('#'));
    assert_eq!(misses, known.map(str::to_owned).collect());
    assert!(total > 0 && misses.len() * 50 <= total, "fewer than 98% match");
}

fn parse(format: Format, case: &Value, side: &str) -> Result<Schema> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let contract = |value| Contract::new(format, text(value));
    let references: Vec<_> =
        (case[format!("{side}_dependencies")].as_array().into_iter().flatten())
            .map(|reference| (text(&reference["name"]), contract(&reference["dependency"])))
            .collect();
    Schema::parse(&contract(&case[format!("{side}_schema")]), &references, &Limits::default())
}
