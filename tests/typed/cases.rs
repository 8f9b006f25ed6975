//! The contracts that code is generated for, with values that fit them.

use std::path::Path;

use kafka_contracts::{Contract, Format, registry::EmbeddedRegistry};
use serde_json::Value as Json;

use crate::{
    generated,
    support::{self, encrypt},
};

/// Schemas of each format in the seeded batch.
const SEEDS: u64 = 12;

pub struct Case {
    pub name: String,
    /// The registry's contents, as [`EmbeddedRegistry::import`] takes them.
    pub registry: Json,
    pub topic: String,
    pub version: u32,
    pub settings: Vec<(String, String)>,
    pub secret: String,
    /// The Protobuf message, unless it is the first.
    pub message: Option<String>,
    pub values: Vec<Json>,
    /// Texts that only protected values have.
    pub hidden: Vec<String>,
}

pub fn all() -> Vec<Case> {
    [interop(), workload(), seeded(), corners()].into_iter().flatten().collect()
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn interop() -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/cases");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let text = |value: &Json| value.as_str().unwrap().to_owned();
    let cases = paths.iter().map(|path| {
        let case: Json = serde_json::from_str(&read(path)).unwrap();
        let list = |name: &str| case[name].as_array().into_iter().flatten();
        let schemas = case["registry"].to_string();
        let declared = |input: &serde_json::Map<_, _>| {
            input
                .clone()
                .into_iter()
                .filter(|(name, _): &(String, Json)| schemas.contains(name))
                .collect()
        };
        let settings = case["write"]["config"].as_object().unwrap().iter();
        Case {
            name: path.file_stem().unwrap().to_string_lossy().replace('-', "_"),
            registry: case["registry"].clone(),
            topic: text(&case["topic"]),
            version: case["write"]["version"].as_u64().unwrap() as u32,
            settings: settings.map(|(key, value)| (key.clone(), text(value))).collect(),
            secret: case["secret"].as_str().unwrap_or("unused").into(),
            message: case["message"].as_str().map(Into::into),
            values: list("records")
                .filter_map(|it| it["input"].as_object())
                .map(declared)
                .collect(),
            hidden: list("neverOnWire").map(text).collect(),
        }
    });
    cases.collect()
}

fn workload() -> Vec<Case> {
    let rule_sets: Json = serde_json::from_str(&read("benches/workload/rule-sets.json")).unwrap();
    let order = read("benches/workload/order.json");
    let mut cases = Vec::new();
    for (format, ending) in
        [(Format::Avro, "avsc"), (Format::Protobuf, "proto"), (Format::Json, "schema.json")]
    {
        let schema = |version| {
            Contract::new(format, read(format!("benches/workload/order-v{version}.{ending}")))
        };
        let mut full = schema(1);
        full.rule_set = serde_json::from_value(rule_sets["full"].clone()).unwrap();
        let first: Json = serde_json::from_str(&order).unwrap();
        let second = serde_json::from_str(&order.replace("total_cents", "amount_cents")).unwrap();
        let hidden = vec![first["card_number"].as_str().unwrap().to_owned()];
        cases.push(Case { hidden, ..of_contract("workload_1", full, vec![first]) });
        cases.push(of_contract("workload_2", schema(2), vec![second]));
    }
    cases
}

fn seeded() -> Vec<Case> {
    let mut cases = Vec::new();
    for seed in generated::seeds(SEEDS) {
        let dice = || generated::Dice::new(seed);
        let untagged = [
            generated::avro::generate(dice()).case,
            generated::protobuf::generate(dice()).case,
            generated::json::generate(dice()),
        ];
        let is_tagged = seed % 2 == 0;
        for case in if is_tagged { generated::tagged(seed) } else { untagged } {
            let is_json = case.contract.format == Format::Json;
            let mut values: Vec<_> = case.samples.into_iter().map(|it| it.plain).collect();
            values.iter_mut().for_each(if is_json {
                keep_what_types_hold
            } else {
                Json::sort_all_objects
            });
            let contract =
                if is_tagged { case.contract.with_rule(encrypt()) } else { case.contract };
            let hidden = vec![generated::SECRET.to_owned()];
            cases.push(Case { hidden, ..of_contract(&format!("seed_{seed}"), contract, values) });
        }
    }
    cases
}

/// A struct has no place for an undeclared property, and a JSON `integer` is an `i64`.
fn keep_what_types_hold(value: &mut Json) {
    match value {
        Json::Number(number) if number.is_u64() && !number.is_i64() => *value = i64::MAX.into(),
        Json::Array(items) => items.iter_mut().for_each(keep_what_types_hold),
        Json::Object(members) => {
            members.retain(|name, _| !name.starts_with("undeclared"));
            members.values_mut().for_each(keep_what_types_hold);
        }
        _ => {}
    }
}

/// Logical types, defaults, names that collide and text that looks like code.
fn corners() -> Vec<Case> {
    let all = [(Format::Avro, "avsc"), (Format::Protobuf, "proto"), (Format::Json, "schema.json")];
    let values: Json = serde_json::from_str(&read("tests/typed/corners/values.json")).unwrap();
    let cases = all.map(|(format, ending)| {
        let contract = Contract::new(format, read(format!("tests/typed/corners/corners.{ending}")));
        let values = values[ending].as_array().unwrap().clone();
        let hidden = vec![generated::SECRET.to_owned()];
        Case { hidden, ..of_contract("corners", contract.with_rule(encrypt()), values) }
    });
    cases.into()
}

fn of_contract(name: &str, contract: Contract, values: Vec<Json>) -> Case {
    let name = format!("{}_{name}", contract.format.to_string().to_lowercase());
    let mut version = serde_json::to_value(contract).unwrap();
    (version["subject"], version["version"], version["id"]) =
        (support::SUBJECT.into(), 1.into(), 1.into());
    Case {
        name,
        registry: serde_json::json!({"schemas": [version]}),
        topic: support::TOPIC.into(),
        version: 1,
        settings: Vec::new(),
        secret: "a secret for tests".into(),
        message: None,
        values,
        hidden: Vec::new(),
    }
}

pub fn registry(contents: &Json) -> EmbeddedRegistry {
    let registry = EmbeddedRegistry::new();
    registry.import(&contents.to_string()).unwrap();
    registry
}
