//! Which rules run between two versions, and in which order.

use kafka_contracts::{
    ErrorKind, Protobuf, Version,
    registry::{Deletion, RegistryAdmin},
};

use super::*;
use crate::support::{SSN, encrypt, shows, with_kek};

const NAMES: [&str; 4] = ["size", "height", "length", "extent"];

/// Each version renames a field and, in Protobuf, gives it a new number.
fn renames(format: Format) -> [Contract; 4] {
    std::array::from_fn(|at| {
        let contract = record(format, &format!("string id = 1; int {} = {}", NAMES[at], at + 2));
        let contract = contract.with_property("major", (at + 1).to_string());
        if at == 0 { contract } else { renaming(contract, NAMES[at - 1], NAMES[at]) }
    })
}

fn a_box(version: u32) -> Json {
    json!({"id": "b", NAMES[version as usize - 1]: 12})
}

#[test]
fn every_version_reads_every_other() {
    for format in FORMATS {
        let history = History::new(renames(format));
        for from in 1..=4 {
            let record = history.write(from, &a_box(from));
            assert_eq!(history.read(&Selection::Latest, &record).unwrap(), a_box(4));
            for to in 1..=4 {
                let read = history.read(&Selection::group("major", to.to_string()), &record);
                assert_eq!(read.unwrap(), a_box(to), "{format} from {from}");
            }
        }
    }
}

#[test]
fn confluents_settings_pin_a_consumer_and_without_them_nothing_migrates() {
    let settings = [
        ("use.latest.version", "true", 4),
        ("use.latest.with.metadata", "major=1", 1),
        ("use.latest.version", "false", 2),
    ];
    for format in FORMATS {
        for (key, value, version) in settings {
            let history = History::with(renames(format), |builder| builder.property(key, value));
            let record = history.write(2, &a_box(2));
            let read = read_json(&history.clients[0].deserializer(TOPIC), &record);
            assert_eq!(read.unwrap(), a_box(version), "{format} with {key}={value}");
        }
    }
}

#[test]
fn a_consumer_gets_its_own_rust_type() {
    #[derive(PartialEq, serde::Deserialize, prost::Message)]
    struct Box {
        #[prost(string, tag = "1")]
        id: String,
        #[prost(int32, tag = "4")]
        length: i32,
    }
    for format in FORMATS {
        let history = History::new(renames(format));
        for (client, from) in history.clients.iter().flat_map(|it| [(it, 1), (it, 4)]) {
            let deserializer = client.deserializer(TOPIC).with_selection(Selection::Version(3));
            let record = history.write(from, &a_box(from));
            let read: Option<Box> = match format {
                Format::Protobuf => {
                    deserializer.deserialize_blocking(&record).unwrap().map(|Protobuf(it)| it)
                }
                _ => deserializer.deserialize_blocking(&record).unwrap(),
            };
            assert_eq!(read, Some(Box { id: "b".into(), length: 12 }));
        }
    }
}

#[test]
fn rules_run_first_to_last_going_up_and_last_to_first_going_down() {
    let append = |mark, mode| jsonata(mark, mode, &format!("{{'trail': trail & '{mark}'}}"));
    for format in FORMATS {
        let history = History::new([["a", "b", "c"], ["d", "e", "f"], ["g", "h", "i"]].map(
            |[up, both, down]| {
                record(format, "string trail = 1")
                    .with_rule(append(up, RuleMode::Upgrade))
                    .with_rule(append(both, RuleMode::UpDown))
                    .with_rule(append(down, RuleMode::Downgrade))
            },
        ));
        for (way, trail) in [((1, 3), ">degh"), ((3, 1), ">ihfe"), ((3, 2), ">ih"), ((2, 2), ">")] {
            assert_eq!(history.migrate(way, &json!({"trail": ">"})), json!({"trail": trail}));
        }
    }
}

#[test]
fn no_rule_is_skipped_whichever_versions_a_client_has_read_before() {
    const WITH_RULES: [u32; 2] = [3, 7];
    let version = |number: u32| {
        let contract = record(Format::Avro, "int n = 1").with_property("v", number.to_string());
        let count = jsonata(&format!("to{number}"), RuleMode::UpDown, "{'n': n + 1}");
        if WITH_RULES.contains(&number) { contract.with_rule(count) } else { contract }
    };
    for writers in
        [[1, 2, 3, 4, 5, 6, 7, 8, 9], [9, 8, 7, 6, 5, 4, 3, 2, 1], [5, 8, 4, 2, 6, 9, 1, 7, 3]]
    {
        let history = History::new((1..=9).map(version));
        for (from, to) in writers.into_iter().flat_map(|from| (1..=9).map(move |to| (from, to))) {
            let crossed = WITH_RULES.iter().filter(|&&at| (from < at) != (to < at)).count();
            let read = history.migrate((from, to), &json!({"n": 0}));
            assert_eq!(read, json!({"n": crossed}), "from {from} to {to}");
        }
    }
}

#[test]
fn soft_deleted_versions_are_on_the_way_and_may_have_written_the_record() {
    for format in FORMATS {
        let history = History::new(renames(format));
        let records = [1, 2, 4].map(|version| history.write(version, &a_box(version)));
        for version in [2, 3] {
            history.registry.soft_delete(SUBJECT, version).unwrap();
        }
        for (record, to) in records.iter().flat_map(|it| [(it, 1), (it, 4)]) {
            assert_eq!(history.read(&Selection::Version(to), record).unwrap(), a_box(to));
        }
    }
}

#[tokio::test]
async fn a_version_that_is_gone_for_good_is_an_error() {
    for format in FORMATS {
        let history = History::new(renames(format));
        for deletion in [Deletion::Soft, Deletion::Permanent] {
            let subject = SUBJECT.into();
            history.registry.delete_version(&subject, Version::from(2), deletion).await.unwrap();
        }
        for (from, to) in [(1, 4), (4, 1)] {
            let error = history.refusal((from, to), &a_box(from));
            assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Migration, false));
            assert!(error.message().contains("version 2 of `orders-value` is missing"), "{error}");
        }
        assert_eq!(history.migrate((3, 4), &a_box(3)), a_box(4));
    }
}

#[test]
fn compatible_versions_on_the_way_are_resolved_by_the_format() {
    let int =
        |name, aliases| json!({"name": name, "type": "int", "default": 0, "aliases": aliases});
    let unit = json!({"name": "unit", "type": "string", "default": "cm"});
    let in_avro = [
        json!([int("size", ["x"]), int("old", ["y"])]),
        json!([int("height", ["size"]), unit]),
        json!([{"name": "label", "type": "string"}]),
        json!([{"name": "text", "type": "string", "default": "", "aliases": ["label"]}]),
    ];
    let in_protobuf = [
        "int32 size = 1; int32 old = 2;",
        "int32 height = 1; string unit = 3;",
        "string label = 4;",
        "string text = 4;",
    ];
    for (mut versions, text) in [(in_avro.map(avro), "12cm"), (in_protobuf.map(protobuf), "12")] {
        versions[2] = versions[2].clone().with_rule(upgrade("{'label': height & unit}"));
        let migrated = History::new(versions).migrate((1, 4), &json!({"size": 12, "old": 5}));
        assert_eq!(migrated, json!({"text": text}));
    }
}

#[test]
fn a_rule_that_a_later_version_inherits_does_no_harm() {
    for format in FORMATS {
        let [first, second, ..] = renames(format);
        let third = Contract::new(format, second.schema.clone()).with_property("owner", "boxes");
        let history = History::new([first, second]);
        let third = history.registry.add(SUBJECT, third).unwrap();
        assert_eq!((third.version, third.contract.rule_set.iter().count()), (Some(3), 1));
        assert_eq!(history.migrate((1, 3), &a_box(1)), a_box(2));
        assert_eq!(history.migrate((3, 1), &a_box(2)), a_box(1));
    }
}

#[test]
fn encrypted_fields_are_decrypted_before_they_move() {
    let names = ["ssn", "taxid", "code"];
    for format in FORMATS {
        let history = History::new([0, 1, 2].map(|at| {
            let contract = record(format, &format!("secret {} = {}", names[at], at + 1));
            let plain = format!("{} = '{SSN}'", names[at]);
            let plain = Rule::condition("plain", "JSONATA", RuleMode::Downgrade).with_expr(plain);
            match at {
                0 => contract,
                1 => renaming(contract, names[0], names[1]),
                _ => renaming(contract, names[1], names[2]).with_rule(plain),
            }
            .with_rule(encrypt())
        }));
        let value = |version: u32| json!({names[version as usize - 1]: SSN});
        for (from, to) in [(1, 2), (1, 3), (3, 1), (2, 1)] {
            assert!(!shows(&history.write(from, &value(from)), SSN));
            assert_eq!(history.migrate((from, to), &value(from)), value(to), "{format}");
        }
    }
}

#[test]
fn an_encrypted_payload_is_opened_under_the_writers_contract() {
    for format in FORMATS {
        let [mut first, second, ..] = renames(format);
        let seal = with_kek(Rule::transform("seal", "ENCRYPT_PAYLOAD", RuleMode::WriteRead));
        first.rule_set.get_or_insert_default().encoding_rules.push(seal);
        let history = History::new([first, second]);
        let value = json!({"id": SSN, "size": 12});
        assert!(!shows(&history.write(1, &value), SSN));
        assert_eq!(history.migrate((1, 2), &value), json!({"id": SSN, "height": 12}));
    }
}

#[test]
fn the_default_of_a_tagged_field_added_on_the_way_is_not_decrypted() {
    let secret = |name| json!({"name": name, "type": "string", "default": "none", "confluent:tags": ["PII"]});
    let history = History::new([
        avro(json!([secret("ssn")])).with_rule(encrypt()),
        avro(json!([secret("ssn"), secret("phone")])).with_rule(encrypt()),
        renaming(avro(json!([secret("taxid"), secret("phone")])), "ssn", "taxid")
            .with_rule(encrypt()),
    ]);
    let migrated = history.migrate((1, 3), &json!({"ssn": SSN}));
    assert_eq!(migrated, json!({"taxid": SSN, "phone": "none"}));
}
