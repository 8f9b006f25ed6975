//! A generated type is written and read as the same value in plain JSON is.

use std::{fmt::Debug, sync::LazyLock};

use kafka_contracts::{
    Contracts, PlainJson, Selection, Serialized, Serializer, kms::LocalKms,
    registry::EmbeddedRegistry,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;

use crate::{
    cases::{self, Case},
    support::read_json,
};

static CASES: LazyLock<Vec<Case>> = LazyLock::new(cases::all);

pub fn check<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned>(name: &str) {
    let case = CASES.iter().find(|it| it.name == name).unwrap();
    assert!(!case.values.is_empty());
    let (with_rules, without_rules) = (without_nonces(case), without_rules(case));
    for (fast_paths, value) in
        [true, false].into_iter().flat_map(|it| case.values.iter().map(move |value| (it, value)))
    {
        let text = PlainJson(value.to_string());
        let plain = client(case, &without_rules, fast_paths);
        let record = serializer(case, &plain).serialize_blocking(&text).unwrap();
        let typed: T =
            plain.deserializer(&case.topic).deserialize_blocking(&record).unwrap().unwrap();
        // A JSON object's members are written in the order given, so both sides need the type's.
        let is_json = case.name.starts_with("json");
        let text = if is_json { PlainJson(serde_json::to_string(&typed).unwrap()) } else { text };
        assert_eq!(comparable(text.0.parse().unwrap()), comparable(value.clone()));
        assert_eq!(
            serde_json::from_str::<T>(&serde_json::to_string(&typed).unwrap()).unwrap(),
            typed
        );
        let shown = format!("{typed:?} {typed:#?}");
        case.hidden.iter().for_each(|it| assert!(!shown.contains(it), "{shown}"));

        let ruled = client(case, &with_rules, fast_paths);
        let (serializer, deserializer) =
            (serializer(case, &ruled), ruled.deserializer(&case.topic));
        let (ours, dynamic) =
            match (serializer.serialize_blocking(&typed), serializer.serialize_blocking(&text)) {
                (Ok(ours), Ok(dynamic)) => (ours, dynamic),
                (Err(ours), Err(dynamic)) => {
                    assert_eq!((ours.kind(), ours.rule()), (dynamic.kind(), dynamic.rule()));
                    continue;
                }
                outcomes => panic!("only one write failed: {outcomes:?}"),
            };
        assert_same_bytes(&ours, &dynamic);
        let on_wire = String::from_utf8_lossy(ours.bytes().unwrap());
        case.hidden.iter().for_each(|it| assert!(!on_wire.contains(it), "{on_wire}"));
        let output = read_json(&deserializer, &ours).unwrap();
        let output =
            self::serializer(case, &plain).serialize_blocking(&PlainJson(output.to_string()));
        let expected = plain.deserializer(&case.topic).deserialize_blocking::<T>(&output.unwrap());
        assert_eq!(deserializer.deserialize_blocking::<T>(&ours).unwrap(), expected.unwrap());
    }
}

fn assert_same_bytes(ours: &Serialized, dynamic: &Serialized) {
    let shown = |record: &Serialized| record.bytes().unwrap().escape_ascii().to_string();
    assert_eq!((shown(ours), ours.header()), (shown(dynamic), dynamic.header()));
}

/// An optional property that is `None` is left out, and a `number` always has a fraction.
fn comparable(value: Json) -> Json {
    match value {
        Json::Number(number) => {
            number.as_f64().filter(|it| it.abs() < 1e15).map_or(number.into(), Json::from)
        }
        Json::Array(items) => items.into_iter().map(comparable).collect(),
        Json::Object(all) => all
            .into_iter()
            .filter(|it| !it.1.is_null())
            .map(|(name, it)| (name, comparable(it)))
            .collect(),
        other => other,
    }
}

/// With deterministic encryption, two writes can be compared.
fn without_nonces(case: &Case) -> EmbeddedRegistry {
    let mut contents = case.registry.clone();
    let versions = contents["schemas"].as_array_mut().unwrap().iter_mut();
    let lists = versions
        .filter_map(|it| it.get_mut("ruleSet")?.as_object_mut())
        .flat_map(|it| it.values_mut());
    for rule in lists.filter_map(Json::as_array_mut).flatten() {
        if rule["type"].as_str().unwrap().starts_with("ENCRYPT") {
            rule["params"]["encrypt.dek.algorithm"] = "AES256_SIV".into();
        }
    }
    cases::registry(&contents)
}

fn without_rules(case: &Case) -> EmbeddedRegistry {
    let mut contents = case.registry.clone();
    for version in contents["schemas"].as_array_mut().unwrap() {
        version["ruleSet"] = Json::Null;
    }
    cases::registry(&contents)
}

fn client(case: &Case, registry: &EmbeddedRegistry, fast_paths: bool) -> Contracts {
    let builder =
        kafka_contracts::builder().registry(registry.clone()).kms(LocalKms::new(&case.secret));
    let builder = builder.property("fast.paths.enable", fast_paths.to_string());
    let framing = case.settings.iter().filter(|(key, _)| key.contains("schema.id.serializer"));
    framing.fold(builder, |it, (key, value)| it.property(key, value)).build().unwrap()
}

fn serializer(case: &Case, contracts: &Contracts) -> Serializer {
    let serializer =
        contracts.serializer(&case.topic).with_selection(Selection::Version(case.version));
    match &case.message {
        Some(message) => serializer.with_record_name(message),
        None => serializer,
    }
}
