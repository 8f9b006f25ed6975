//! JSONata's own test suite, from `$CONFORMANCE_DIR/jsonata`, against the list of known misses.

use std::{collections::BTreeSet, fs, path::PathBuf};

use kafka_contracts_rules_migration::evaluate;
use kafka_contracts_serdes::internal::ValueExt;
use kafka_contracts_serdes::{ErrorKind, Limits, Properties, Result, Value};
use serde_json::Value as Json;

#[path = "../executor/support.rs"]
#[allow(dead_code, reason = "shared with the other test target")]
mod support;

#[test]
fn the_suite_passes_with_fast_paths_on_and_off() {
    let folder = std::env::var_os("CONFORMANCE_DIR").expect("CONFORMANCE_DIR must be set");
    let folder = PathBuf::from(folder).join("jsonata");
    let cases = fs::read_to_string(folder.join("cases.jsonl")).unwrap();
    let known: BTreeSet<_> = (include_str!("misses.txt").lines())
        .filter_map(|line| line.split_whitespace().next().filter(|name| !name.starts_with('#')))
        .collect();
    for fast_paths in [true, false] {
        let (mut total, mut missed, mut surprises) = (0, 0, Vec::new());
        for line in cases.lines() {
            // A lone surrogate is not a Rust string, so such an expression cannot be written.
            let Ok(case) = serde_json::from_str::<Json>(line) else {
                let name = line.split('"').nth(3).unwrap();
                (total, missed) = (total + 1, missed + 1);
                surprises.extend((!known.contains(name)).then(|| format!("{name} is not JSON")));
                continue;
            };
            let name = case["name"].as_str().unwrap();
            let input = match case["dataset"].as_str() {
                Some(dataset) => {
                    let path = folder.join(format!("datasets/{dataset}.json"));
                    Some(serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap())
                }
                None => case.get("data").cloned(),
            };
            let outcome = run(&case, input.as_ref().map(Value::from_json), fast_paths);
            let passes = is_expected(&case, &outcome);
            (total, missed) = (total + 1, missed + usize::from(!passes));
            if passes && known.contains(name) {
                surprises.push(format!("{name} is listed as a miss, and passes"));
            } else if !passes && !known.contains(name) {
                let outcome = outcome.map(|value| value.map(|value| support::text(&value)));
                let expected = ["result", "code", "error"].iter().find_map(|key| case.get(key));
                let expected = expected.map(Json::to_string);
                surprises
                    .push(format!("{name}: {} gave {outcome:?}, not {expected:?}", case["expr"]));
            }
        }
        println!("fast paths {fast_paths}: {} of {total} pass", total - missed);
        assert!(surprises.is_empty(), "{}", surprises.join("\n"));
        assert!(total > 1000 && missed * 100 <= total, "{missed} of {total} miss");
    }
}

fn run(case: &Json, input: Option<Value>, fast_paths: bool) -> Result<Option<Value>> {
    let source = case["expr"].as_str().unwrap();
    let bindings: Vec<_> = (case["bindings"].as_object().into_iter().flatten())
        .map(|(name, value)| (name.clone(), Value::from_json(value)))
        .collect();
    let depth = case.get("depth").map(|depth| ("jsonata.max.depth", depth.to_string()));
    let settings: Properties = depth.into_iter().collect();
    // A rule has no variables, always has a message, and cannot give null or undefined.
    let is_a_rule = bindings.is_empty() && case.get("result").is_some_and(|r| !r.is_null());
    match input {
        Some(input) if is_a_rule => {
            let setup = support::Setup { settings, fast_paths, ..support::Setup::default() };
            setup.transform(source, &input)
        }
        input => evaluate(source, input.as_ref(), &bindings, &settings, Limits::default()),
    }
}

fn is_expected(case: &Json, outcome: &Result<Option<Value>>) -> bool {
    let code = case["code"].as_str().or(case["error"]["code"].as_str());
    match (outcome, case.get("result")) {
        (Ok(Some(value)), Some(expected)) => same(value, expected, case["unordered"] == true),
        (Ok(None), _) => case["undefinedResult"] == true,
        (Ok(Some(_)), None) => false,
        // The engine's own limits are budget errors here.
        (Err(error), _) if error.kind() == ErrorKind::Limit => {
            matches!(code, Some("U1001" | "D2014"))
        }
        (Err(error), _) => match code {
            Some(code) => error.message().contains(code),
            None => case.get("error").is_some(),
        },
    }
}

/// Numbers are compared as the suite's own runner does, as `f64`.
fn same(value: &Value, expected: &Json, unordered: bool) -> bool {
    match (value, expected) {
        (Value::List(items), Json::Array(expected)) if items.len() == expected.len() => {
            if unordered {
                expected.iter().all(|e| items.iter().any(|item| same(item, e, false)))
            } else {
                items.iter().zip(expected).all(|(item, e)| same(item, e, false))
            }
        }
        (Value::Map(members), Json::Object(expected)) if members.len() == expected.len() => {
            members.iter().all(|(key, v)| expected.get(key).is_some_and(|e| same(v, e, false)))
        }
        (_, Json::Number(number)) => {
            support::text(value).parse::<f64>().ok() == number.to_string().parse().ok()
        }
        _ => *value == Value::from_json(expected),
    }
}
