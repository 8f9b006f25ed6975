//! A record is opened under the version that wrote it, and a reader needs only the keys that it uses.

use kafka_contracts::{
    Contract, ErrorKind, Format, PlainJson, Protobuf, Rule, RuleMode, Selection,
    dlq::{DeadLetterPayload, MemorySink},
    kms::LocalKms,
};
use serde::Deserialize;
use serde_json::json;

use super::{FORMATS, History, record, rename, upgrade};
use crate::support::{SSN, TOPIC, Topic, condition, encrypt, people, person};

#[derive(Deserialize, Debug, PartialEq)]
struct Id {
    id: i32,
}

#[derive(Deserialize, Debug)]
struct Ssn {
    ssn: Option<String>,
}

fn read_mask() -> Rule {
    Rule::transform("mask", "CEL_FIELD", RuleMode::Read).with_tag("PII").with_expr("'***'")
}

/// A client of the same registry whose KMS cannot unwrap its keys.
fn stranger(
    registry: &kafka_contracts::registry::EmbeddedRegistry,
) -> kafka_contracts::Deserializer {
    let client =
        kafka_contracts::builder().registry(registry.clone()).kms(LocalKms::new("another secret"));
    client.build().unwrap().deserializer(TOPIC)
}

#[test]
fn a_migration_computes_with_plaintext_and_an_inherited_one_runs_once() {
    for format in FORMATS {
        let step = upgrade("{'email': $lowercase(email) & '!', 'size': size * 100}");
        let first = record(format, "secret email = 1; int size = 2").with_rule(encrypt());
        let second = first.clone().with_rule(step);
        let history = History::new([first, second.clone(), second.with_property("owner", "crm")]);
        let migrated = history.migrate((1, 3), &json!({"email": "Ann@Example.com", "size": 3}));
        assert_eq!(migrated, json!({"email": "ann@example.com!", "size": 300}), "{format}");
    }
}

#[test]
fn a_type_that_leaves_a_field_out_needs_no_key_and_one_that_has_it_gets_no_ciphertext() {
    for (contract, on_failure) in
        people().into_iter().flat_map(|it| [(it.clone(), "ERROR"), (it, "ERROR,NONE")])
    {
        let topic = Topic::new(contract.with_rule(encrypt().with_on_failure(on_failure)));
        let (record, reader) = (topic.write(&person()).unwrap(), stranger(&topic.registry));
        assert_eq!(reader.deserialize_blocking(&record).unwrap(), Some(Id { id: 7 }));
        assert_eq!(
            reader.deserialize_blocking::<Ssn>(&record).unwrap_err().rule(),
            Some("encrypt")
        );
        assert!(reader.deserialize_blocking::<PlainJson>(&record).is_err());
        match reader.read_blocking::<Ssn>(&record) {
            Ok(Some(read)) => {
                assert_eq!((on_failure, read.encrypted_fields().len()), ("ERROR,NONE", 1));
                assert!(read.value().ssn.as_ref().is_some_and(|it| it.len() > SSN.len()));
            }
            _ => assert_eq!(on_failure, "ERROR"),
        }
    }
}

#[test]
fn a_generated_message_without_the_field_needs_no_key() {
    #[derive(Clone, PartialEq, prost::Message)]
    struct Narrow {
        #[prost(int32, tag = "1")]
        id: i32,
    }
    #[derive(Clone, PartialEq, prost::Message)]
    struct Wide {
        #[prost(string, tag = "2")]
        ssn: String,
    }
    let [_, contract, _] = people();
    let topic = Topic::new(contract.with_rule(encrypt().with_on_failure("ERROR,NONE")));
    let (record, reader) = (topic.write(&person()).unwrap(), stranger(&topic.registry));
    assert_eq!(reader.deserialize_blocking::<Protobuf<Narrow>>(&record).unwrap().unwrap().0.id, 7);
    assert!(reader.deserialize_blocking::<Protobuf<Wide>>(&record).is_err());
}

#[test]
fn a_type_that_swallows_errors_still_gets_no_default_for_ciphertext() {
    #[derive(Deserialize, Debug)]
    struct Lenient {
        #[serde(deserialize_with = "or_empty")]
        ssn: String,
    }
    fn or_empty<'de, D: serde::Deserializer<'de>>(value: D) -> Result<String, D::Error> {
        Ok(String::deserialize(value).unwrap_or_default())
    }
    let [contract, ..] = people();
    let topic = Topic::new(contract.with_rule(encrypt()));
    let record = topic.write(&person()).unwrap();
    assert!(stranger(&topic.registry).deserialize_blocking::<Lenient>(&record).is_err());
    let fresh = crate::support::builder(&topic.registry).build().unwrap().deserializer(TOPIC);
    assert_eq!(fresh.deserialize_blocking::<Lenient>(&record).unwrap().unwrap().ssn, SSN);
}

#[test]
fn a_migration_needs_the_key_only_if_it_computes_with_the_value() {
    for format in FORMATS {
        let first = record(format, "int id = 1; secret ssn = 2")
            .with_rule(encrypt().with_on_failure("ERROR,NONE"));
        let next =
            |expr: &str| record(format, "int id = 1; text code = 2").with_rule(upgrade(expr));
        for (expr, is_computed) in
            [(&*rename("ssn", "code"), false), ("{'id': id, 'code': $substring(ssn, 0, 3)}", true)]
        {
            let history = History::new([first.clone(), next(expr)]);
            let record = history.write(1, &json!({"id": 7, "ssn": SSN}));
            let reader = stranger(&history.registry).with_selection(Selection::Latest);
            assert_eq!(
                reader.deserialize_blocking::<Id>(&record).is_err(),
                is_computed,
                "{format}"
            );
            assert!(reader.deserialize_blocking::<PlainJson>(&record).is_err());
            let left = reader
                .read_blocking::<PlainJson>(&record)
                .map(|it| it.unwrap().encrypted_fields().concat());
            assert_eq!(left.is_ok_and(|path| path.ends_with("code")), !is_computed, "{format}");
        }
    }
}

#[test]
fn an_older_record_still_lends_its_plain_strings() {
    #[derive(Deserialize)]
    struct Borrowing<'a> {
        note: &'a str,
        ssn: String,
    }
    let [contract, ..] = people().map(|it| it.with_rule(encrypt()));
    let history = History::new([contract.clone(), contract.with_property("owner", "crm")]);
    let record = history.write(1, &person());
    let reader = history.clients[0].deserializer(TOPIC).with_selection(Selection::Latest);
    let read: Borrowing<'_> = reader.deserialize_blocking(&record).unwrap().unwrap();
    assert_eq!((read.note, &*read.ssn), ("hello", SSN));
}

#[test]
fn rules_see_plaintext_wherever_they_stand() {
    let lower = Rule::transform("lower", "CEL_FIELD", RuleMode::Write)
        .with_tag("PII")
        .with_expr("value.lowerAscii()");
    for contract in people() {
        let real = condition("real", "message.ssn != '000'");
        let topic = Topic::new(
            contract.clone().with_rule(encrypt()).with_rule(real).with_rule(lower.clone()),
        );
        assert_eq!(
            topic.round_trip(&json!({"id": 1, "ssn": "AB", "note": "n"})).unwrap()["ssn"],
            "ab"
        );
        assert_eq!(
            topic.write(&json!({"id": 1, "ssn": "000", "note": "n"})).unwrap_err().rule(),
            Some("real")
        );
        let last = read_mask().with_expr("value.substring(7)");
        assert_eq!(
            Topic::new(contract.with_rule(encrypt()).with_rule(last))
                .round_trip(&person())
                .unwrap()["ssn"],
            "1120"
        );
    }
}

#[test]
fn a_migration_may_not_carry_a_value_past_a_read_mask() {
    for format in FORMATS {
        let first = record(format, "secret ssn = 1").with_rule(read_mask());
        let next = |rule| {
            record(format, "secret ssn = 1; text label = 2").with_rule(read_mask()).with_rule(rule)
        };
        let copy = upgrade("{'ssn': ssn, 'label': $substring(ssn, 7)}");
        let measure = upgrade("{'ssn': ssn, 'label': $string($length(ssn))}");
        let read = |rule| {
            History::new([first.clone(), next(rule)]).try_migrate((1, 2), &json!({"ssn": SSN}))
        };
        assert_eq!(read(copy.clone()).unwrap_err().kind(), ErrorKind::InvalidContract);
        assert_eq!(read(measure).unwrap(), json!({"ssn": "***", "label": "11"}));
        assert_eq!(
            read(copy.with_param("protection.allow.copy", "true")).unwrap()["label"],
            "1120"
        );
    }
}

#[test]
fn a_failed_migration_of_a_protected_record_sends_the_original_bytes() {
    let failing = upgrade("$error('no')").with_on_failure("DLQ").with_param("dlq.topic", "dead");
    let first = record(Format::Avro, "secret ssn = 1").with_rule(encrypt());
    let sink = MemorySink::new();
    let history = History::with([first.clone(), first.with_rule(failing)], |it| {
        it.dead_letter_sink(sink.clone())
    });
    let record = history.write(1, &json!({"ssn": SSN}));
    history.read(&Selection::Latest, &record).unwrap_err();
    let letter = sink.take().remove(0);
    assert_eq!(
        (letter.payload(), letter.content()),
        (Some(DeadLetterPayload::Original), record.bytes())
    );
}

#[test]
fn a_value_that_two_branches_tag_has_two_layers_and_one_layer_still_opens() {
    let branch = json!({"properties": {"ssn": {"type": "string", "confluent:tags": ["PII"]}}});
    let contract = |schema: serde_json::Value| {
        Contract::new(Format::Json, schema.to_string()).with_rule(encrypt())
    };
    let history =
        History::new([contract(branch.clone()), contract(json!({"allOf": [branch, branch]}))]);
    let [once, twice] =
        [1, 2].map(|version| history.write(version, &json!({"ssn": SSN})).into_bytes().unwrap());
    let reader = history.clients[0].deserializer(TOPIC);
    let read = |id: &[u8], payload: &[u8]| {
        crate::support::read_json(&reader, &[&id[..5], &payload[5..]].concat()).unwrap()
    };
    assert_eq!(
        [read(&twice, &twice), read(&twice, &once)],
        [json!({"ssn": SSN}), json!({"ssn": SSN})]
    );
    // Under the plain schema one layer comes off, and what is left has the length of the other.
    assert_eq!(read(&once, &twice).to_string().len(), once.len() - 5);
}

#[test]
fn what_other_clients_leave_in_clear_is_read_and_damage_is_not() {
    let schema = json!({"properties": {"ssn": {"type": "string", "confluent:tags": ["PII"]},
        "phones": {"additionalProperties": {"type": "string"}, "confluent:tags": ["PII"]}}});
    let topic = Topic::new(Contract::new(Format::Json, schema.to_string()).with_rule(encrypt()));
    let ours = topic.write(&json!({"phones": {"home": "555-0101"}})).unwrap().into_bytes().unwrap();
    let read = |payload: &[u8]| topic.read(&[&ours[..5], payload].concat());
    assert_eq!(read(br#"{"phones":{"home":"555-0101"}}"#).unwrap()["phones"]["home"], "555-0101");
    assert_eq!(read(br#"{"ssn":"555-0101"}"#).unwrap_err().kind(), ErrorKind::Encryption);
    let mut damaged = ours[5..].to_vec();
    damaged[30] = if damaged[30] == b'A' { b'B' } else { b'A' };
    assert_eq!(read(&damaged).unwrap_err().kind(), ErrorKind::Encryption);
}

#[test]
fn a_conversion_never_works_on_ciphertext() {
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2});
    let version = |kind: &serde_json::Value| {
        super::avro(json!([{"name": "v", "type": kind, "confluent:tags": ["PII"]}]))
            .with_rule(encrypt())
    };
    for (written, value, read) in [(decimal, "19.99", "19.99"), (json!("bytes"), "aGk=", "hi")] {
        let history = History::new([version(&written), version(&json!("string"))]);
        assert_eq!(history.migrate((1, 2), &json!({"v": value})), json!({"v": read}));
    }
}

#[test]
fn a_migration_may_not_pass_a_masked_member_on_undeclared() {
    let open = |name: &str| {
        let schema = json!({"properties": {name: {"type": "string", "confluent:tags": ["PII"]}}});
        Contract::new(Format::Json, schema.to_string()).with_rule(read_mask())
    };
    let read = |expr: &str| {
        History::new([open("ssn"), open("tax").with_rule(upgrade(expr))])
            .try_migrate((1, 2), &json!({"ssn": SSN}))
    };
    assert_eq!(read("$merge([$, {'tax': ssn}])").unwrap_err().kind(), ErrorKind::InvalidContract);
    assert_eq!(read(&rename("ssn", "tax")).unwrap(), json!({"tax": "***"}));
}
