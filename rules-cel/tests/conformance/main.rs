//! CEL's own conformance cases, from `$CONFORMANCE_DIR/cel`, through the `CEL` executor.

#[path = "../support/mod.rs"]
mod support;

use std::{collections::BTreeMap, env, fs, path::Path};

use kafka_contracts_serdes::{Value, internal::ValueExt};
use serde_json::Value as Json;
use support::{Trial, show};

const MISSES: &str = include_str!("misses.txt");
const UNCHECKED: &str = include_str!("unchecked.txt");

#[test]
fn with_fast_paths() {
    run_suite(true);
}

#[test]
fn without_fast_paths() {
    run_suite(false);
}

fn run_suite(fast_paths: bool) {
    let cases = cases();
    let missed: BTreeMap<&str, String> = (cases.iter())
        .filter_map(|(name, case)| Some((name.as_str(), judge(name, case, fast_paths).err()?)))
        .collect();
    let (passed, total) = (cases.len() - missed.len(), cases.len());
    println!("{passed} of {total} cases pass");

    let listed: Vec<_> = names_in(MISSES).collect();
    let unlisted: Vec<_> = (missed.iter().filter(|(name, _)| !listed.contains(name)))
        .map(|(name, why)| format!("{name}: {why}"))
        .collect();
    assert!(unlisted.is_empty(), "these fail:\n{}", unlisted.join("\n"));
    let mended: Vec<_> = listed.iter().filter(|name| !missed.contains_key(*name)).collect();
    assert!(mended.is_empty(), "misses.txt lists cases that do not fail: {mended:#?}");
    assert!(total > 0 && 100 * passed >= 99 * total, "only {passed} of {total} cases pass");
}

fn names_in(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Every case, named `file/section/case`.
fn cases() -> Vec<(String, Json)> {
    let root = env::var("CONFORMANCE_DIR").expect("CONFORMANCE_DIR names the conformance data");
    let mut cases = Vec::new();
    for entry in fs::read_dir(Path::new(&root).join("cel")).unwrap() {
        let path = entry.unwrap().path();
        let Some(file) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".jsonl") else {
            continue;
        };
        for line in fs::read_to_string(&path).unwrap().lines() {
            let case: Json = serde_json::from_str(line).unwrap();
            cases.push((format!("{file}/{}", case["name"].as_str().unwrap()), case));
        }
    }
    cases
}

fn judge(name: &str, case: &Json, fast_paths: bool) -> Result<(), String> {
    let (mut expr, mut message) = (case["expr"].as_str().unwrap().to_owned(), Vec::new());
    // A rule has no variables of its own choosing, so they are bound to fields of the message.
    for (name, binding) in case["bindings"].as_object().into_iter().flatten() {
        if name.contains('.') {
            return Err(format!("`{name}` cannot be a variable"));
        }
        if !matches!(name.as_str(), "true" | "false" | "null") {
            expr = format!("cel.bind({name}, message['{name}'], {expr}\n)");
            message.push((name.clone(), value_of(&binding["value"])));
        }
    }
    // A type cannot be part of a record, so it is asked for by name.
    let (expr, expected) = match (case.get("evalError"), &case["value"]) {
        (Some(_), _) => (format!("size([{expr}\n])"), None),
        (_, Json::Null) => (expr, Some(Value::Bool(true))),
        (_, value) if value.get("typeValue").is_some() => (
            format!("cel.bind(t, {expr}\n, type(t) == type ? '%s'.format([t]) : null)"),
            Some(Value::from_json(&value["typeValue"])),
        ),
        (_, value) => (expr, Some(value_of(value))),
    };
    let mut trial = Trial::transform(&expr).param("cel.ignore.guard.separator", "true");
    if names_in(UNCHECKED).any(|listed| listed == name) {
        assert!(trial.compile(fast_paths).is_err(), "unchecked.txt need not list {name}");
        trial = trial.param("cel.check.names", "false");
    }
    match (trial.run_once(fast_paths, &Value::Map(message)), expected.as_ref().map(show)) {
        (Ok(found), Some(expected)) if found == expected => Ok(()),
        // Every case is well formed, so failing to read one is not the error that it wants.
        (Err(error), None) if !error.message().contains("syntax error") => Ok(()),
        (found, expected) => Err(format!("`{expr}` gives {found:?}, not {expected:?}")),
    }
}

/// Reads a `cel.expr.Value`.
fn value_of(json: &Json) -> Value {
    let (kind, content) = json.as_object().unwrap().iter().next().unwrap();
    let text = content.as_str().map_or_else(|| content.to_string(), str::to_owned);
    let members = |name: &str| content[name].as_array().into_iter().flatten();
    match kind.as_str() {
        "nullValue" => Value::Null,
        "boolValue" | "stringValue" => Value::from_json(content),
        "int64Value" => Value::Int(text.parse().unwrap()),
        "uint64Value" => Value::UInt(text.parse().unwrap()),
        "doubleValue" => Value::Double(text.parse().unwrap()),
        "bytesValue" => Value::Bytes(base64_simd::STANDARD.decode_to_vec(text).unwrap()),
        "listValue" => Value::List(members("values").map(value_of).collect()),
        "mapValue" => Value::Map(
            members("entries")
                .map(|entry| (key_of(&entry["key"]), value_of(&entry["value"])))
                .collect(),
        ),
        other => panic!("unknown kind of value: {other}"),
    }
}

/// The keys of a transform's result are text.
fn key_of(json: &Json) -> String {
    let content = json.as_object().unwrap().values().next().unwrap();
    content.as_str().map_or_else(|| content.to_string(), str::to_owned)
}
