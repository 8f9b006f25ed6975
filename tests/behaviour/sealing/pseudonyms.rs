//! `PSEUDONYMIZE`.

use kafka_contracts::{Contract, Format, Rule, RuleMode, registry::EmbeddedRegistry};
use serde_json::json;

use crate::support::{Topic, builder, read_json, with_kek};

use super::{TOPICS, person, schemas, seal, write};

#[test]
fn the_pseudonym_of_a_uuid_is_a_uuid() {
    let schema = r#"{"type": "string", "logicalType": "uuid", "confluent:tags": ["PII"]}"#;
    let schema = format!(
        r#"{{"type": "record", "name": "R", "fields": [{{"name": "id", "type": {schema}}}]}}"#
    );
    let rule = with_kek(Rule::transform("hash", "PSEUDONYMIZE", RuleMode::Write).with_tag("PII"));
    let topic = Topic::new(Contract::new(Format::Avro, schema).with_rule(rule));
    let read = topic.round_trip(&json!({"id": uuid::Uuid::nil()})).unwrap();
    assert_eq!(uuid::Uuid::parse_str(read["id"].as_str().unwrap()).unwrap().get_version_num(), 8);
}

#[test]
fn a_pseudonym_is_the_same_on_every_topic_under_one_kek() {
    let rule = with_kek(Rule::transform("hash", "PSEUDONYMIZE", RuleMode::Write).with_tag("KEY"));
    let pseudonyms = |id: &str| {
        let registry = EmbeddedRegistry::new();
        let client = builder(&registry).build().unwrap();
        let each = TOPICS.iter().zip(schemas()).map(|(topic, contract)| {
            registry
                .add(
                    format!("{topic}-value"),
                    contract.with_tag("**.id", "KEY").with_rule(rule.clone()).with_rule(seal()),
                )
                .unwrap();
            [id, "another"].map(|id| {
                read_json(&client.deserializer(topic), &write(&client, topic, &person(id)).unwrap())
                    .unwrap()["id"]
                    .take()
            })
        });
        each.collect::<Vec<_>>()
    };
    let all = pseudonyms("a@example.com");
    assert!(
        all.iter().all(|it| *it == all[0] && it[0] != it[1] && it[0].as_str().unwrap().len() == 43)
    );
    assert_ne!(pseudonyms("a@example.com")[0], all[0]);
}
