//! Serializers without a selection, when a subject gains a second compatibility group.

use std::time::{Duration, Instant};

use kafka_contracts::{Contract, Rule, RuleMode, Selection, Serializer, registry::RegistryConfig};
use serde_json::json;

use crate::support::{
    self, SUBJECT, TOPIC, Topic, encrypt,
    schemas::{avro, record},
};

fn version(group: &str, field: &str) -> Contract {
    avro(record("R", json!({field: "string"}))).with_property("line", group)
}

/// A topic whose serializer has written under the first version.
fn running() -> Topic {
    let topic = Topic::with(version("1", "old"), |it| it.property("latest.cache.ttl.sec", "0.01"));
    topic.registry.configure(&RegistryConfig::new().with_compatibility_group("line")).unwrap();
    assert_eq!(id_written_by(&topic.serializer), Some(1));
    topic
}

fn id_written_by(serializer: &Serializer) -> Option<u8> {
    Some(serializer.serialize_blocking(&json!({"old": "x"})).ok()?.bytes()?[4])
}

/// Publishes `contract`, and waits until the topic's client has seen it.
fn publish(topic: &Topic, contract: Contract) {
    let id = topic.registry.add(SUBJECT, contract).unwrap().id.unwrap() as u8;
    let (latest, start) =
        (topic.serializer.clone().with_selection(Selection::Latest), Instant::now());
    let values = [json!({"old": "x"}), json!({"new": "x"})];
    let writes_it =
        |value| latest.serialize_blocking(value).is_ok_and(|it| it.bytes().unwrap()[4] == id);
    while !values.iter().any(writes_it) {
        assert!(start.elapsed() < Duration::from_secs(20));
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_running_serializer_follows_its_own_group() {
    let topic = running();
    publish(&topic, version("2", "new"));
    assert_eq!(id_written_by(&topic.serializer), Some(1));
    assert!(topic.write(&json!({"new": "x"})).is_err());
    publish(&topic, version("1", "old").with_property("owner", "sales"));
    assert_eq!(id_written_by(&topic.serializer), Some(3));
    publish(&topic, version("2", "new").with_property("owner", "sales"));
    assert_eq!(id_written_by(&topic.serializer), Some(3));
}

#[test]
fn it_leaves_a_group_that_protects_less_or_is_retired() {
    let topic = running();
    publish(&topic, version("2", "old!").with_rule(encrypt()));
    assert_eq!(id_written_by(&topic.serializer), Some(2));

    let topic = running();
    topic.registry.add(SUBJECT, version("1", "old").with_property("lifecycle", "retired")).unwrap();
    topic.registry.add(SUBJECT, version("2", "old").with_property("lifecycle", "active")).unwrap();
    let start = Instant::now();
    while id_written_by(&topic.serializer) != Some(3) {
        assert!(start.elapsed() < Duration::from_secs(20));
    }
}

#[test]
fn one_that_starts_later_is_told_which_group_its_value_fits() {
    let topic = running();
    publish(&topic, version("2", "new"));
    let late = topic.contracts.serializer(TOPIC);
    let error = late.serialize_blocking(&json!({"old": "x"})).unwrap_err();
    assert!(error.message().contains(r#"Selection::group("line", "1")"#), "{error}");
    let error = late.serialize_blocking(&json!({"neither": "x"})).unwrap_err();
    assert!(!error.message().contains("Selection"), "{error}");
}

#[test]
#[cfg(feature = "jsonata")]
fn warming_a_deserializer_up_compiles_the_migrations_that_lead_to_it() {
    for (mode, reader, expr, compiles) in [
        (RuleMode::Upgrade, 2, "{'new': old}", true),
        (RuleMode::Upgrade, 2, "{'new': ", false),
        (RuleMode::Downgrade, 1, "{'old': ", false),
        (RuleMode::Downgrade, 2, "{'old': ", true),
    ] {
        let topic = running();
        let rule = Rule::transform("move", "JSONATA", mode).with_expr(expr);
        topic.registry.add(SUBJECT, version("2", "new").with_rule(rule)).unwrap();
        let deserializer = support::builder(&topic.registry).build().unwrap().deserializer(TOPIC);
        let result = deserializer.with_selection(Selection::Version(reader)).warm_up_blocking();
        assert_eq!(
            result.err().map(|it| it.kind().as_str()),
            (!compiles).then_some("invalid_rule")
        );
    }
}
