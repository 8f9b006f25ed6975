//! A record that cannot be migrated is an error, never an unmigrated record.

use std::time::Duration;

use kafka_contracts::{ErrorKind, dlq::MemorySink, registry::RegistryServer};

use super::*;
use crate::support::{SSN, encrypt};

fn from_size_to_height(format: Format, rule: Rule) -> [Contract; 2] {
    [
        record(format, "string ssn = 1; int size = 2"),
        record(format, "string ssn = 1; int height = 3").with_rule(rule),
    ]
}

fn a_box() -> Json {
    json!({"ssn": SSN, "size": 12})
}

#[test]
fn a_result_that_does_not_fit_names_the_rule_and_no_value() {
    let results = [
        "{'ssn': ssn, 'height': ssn}",
        "{'ssn': ssn, 'height': 1.5}",
        "{'ssn': {'a': ssn}, 'height': size}",
        "{'ssn': ssn, 'heigth': size}",
        "$merge([$, {'height': size}])",
        "[ssn]",
        "ssn",
        "null",
        "$lookup($, 'nothing')",
        "$error(ssn)",
        "{'ssn': ssn, 'height': $number(ssn)}",
    ];
    for (format, expr) in FORMATS.into_iter().flat_map(|it| results.map(|expr| (it, expr))) {
        let history = History::new(from_size_to_height(format, upgrade(expr)));
        let error = history.try_migrate((1, 2), &a_box());
        let error = error.err().unwrap_or_else(|| panic!("{format} accepts {expr}"));
        let case = format!("{format} {expr}: {error} {error:?}");
        assert_eq!((error.kind(), error.rule()), (ErrorKind::Migration, Some("up")), "{case}");
        assert!(!case.contains(SSN), "{case}");
    }
}

#[test]
fn a_misfit_has_its_path() {
    for format in FORMATS {
        let rule = upgrade("{'ssn': ssn, 'height': [size]}");
        let error = History::new(from_size_to_height(format, rule)).refusal((1, 2), &a_box());
        assert!(error.path().is_some_and(|path| path.ends_with("height")), "{format}: {error}");
    }
}

#[test]
fn a_rename_with_no_rule_for_the_way_back_is_a_missing_step() {
    for format in FORMATS {
        let history = History::new(from_size_to_height(format, upgrade(&rename("size", "height"))));
        let error = history.refusal((2, 1), &json!({"ssn": SSN, "height": 12}));
        assert_eq!(error.kind(), ErrorKind::Migration, "{format}");
        assert!(error.message().contains("`up` has no DOWNGRADE counterpart"), "{error}");
    }
}

#[test]
fn an_added_field_needs_no_rule_for_the_way_back() {
    for format in [Format::Avro, Format::Protobuf] {
        let history = History::new([
            record(format, "int size = 1"),
            record(format, "int size = 1; string unit = 2")
                .with_rule(upgrade("$merge([$, {'unit': 'cm'}])")),
        ]);
        let (old, new) = (json!({"size": 12}), json!({"size": 12, "unit": "cm"}));
        assert_eq!((history.migrate((2, 1), &new), history.migrate((1, 2), &old)), (old, new));
    }
}

#[test]
fn a_rule_that_is_disabled_or_may_fail_lets_no_unmigrated_record_through() {
    let mut disabled = upgrade(&rename("size", "height"));
    disabled.disabled = true;
    for rule in [disabled, upgrade("$error('no')").with_on_failure("NONE")] {
        for format in FORMATS {
            let history = History::new(from_size_to_height(format, rule.clone()));
            assert_eq!(history.refusal((1, 2), &a_box()).kind(), ErrorKind::Migration, "{format}");
        }
    }
}

#[test]
fn a_faulty_expression_is_reported_with_its_rule_and_position() {
    let faults = [
        ("{'ssn': ssn, 'height' size}", "position 23"),
        (
            "{'ssn': ssn, 'height': sise}",
            "position 24: the message has no field `sise`; did you mean `size`?",
        ),
    ];
    for (format, (expr, text)) in FORMATS.into_iter().flat_map(|it| faults.map(|fault| (it, fault)))
    {
        let error =
            History::new(from_size_to_height(format, upgrade(expr))).refusal((1, 2), &a_box());
        assert_eq!((error.kind(), error.rule()), (ErrorKind::InvalidRule, Some("up")));
        assert!(error.message().contains(text), "{format}: {error}");
    }
}

#[test]
fn a_runaway_expression_is_over_budget() {
    let runaways = ["($f := function($n) {$f($n + 1)}; $f(size))", "$pad(ssn, 2e9)", "[1..2e9]"];
    for (format, expr) in FORMATS.into_iter().zip(runaways) {
        let history = History::with(from_size_to_height(format, upgrade(expr)), |builder| {
            builder.property("limits.expression.cost", "100000")
        });
        let error = history.refusal((1, 2), &a_box());
        assert_eq!((error.kind(), error.rule()), (ErrorKind::Limit, Some("up")), "{error}");
    }
}

#[test]
fn the_executors_settings_reach_it() {
    let recursive =
        "($f := function($n) {$n = 0 ? 0 : 1 + $f($n - 1)}; {'ssn': ssn, 'height': $f(size)})";
    let versions = from_size_to_height(Format::Avro, upgrade(recursive));
    assert_eq!(History::new(versions.clone()).migrate((1, 2), &a_box())["height"], 12);
    let shallow = History::with(versions, |builder| {
        builder.property("rule.executors._default_.param.jsonata.max.depth", "5")
    });
    assert!(shallow.refusal((1, 2), &a_box()).message().contains("jsonata.max.depth"));
}

#[test]
fn a_failed_migration_makes_a_dead_letter_without_tagged_values() {
    for format in FORMATS {
        for expr in ["$error('no')", "{'ssn': ssn, 'height': 'tall'}"] {
            let rule = upgrade(expr).with_on_failure("DLQ").with_param("dlq.topic", "dead");
            let versions = [
                record(format, "secret ssn = 1; int size = 2").with_rule(encrypt()),
                record(format, "secret ssn = 1; int height = 3")
                    .with_rule(encrypt())
                    .with_rule(rule),
            ];
            let letters = MemorySink::new();
            let history =
                History::with(versions, |builder| builder.dead_letter_sink(letters.clone()));
            assert_eq!(history.refusal((1, 2), &a_box()).kind(), ErrorKind::Migration);
            let letters = letters.take();
            assert_eq!(letters.len(), history.clients.len(), "{format} {expr}");
            for letter in letters.iter() {
                let value = String::from_utf8_lossy(letter.value.as_deref().unwrap());
                assert!(letter.topic == "dead" && !value.contains(SSN), "{format} {expr}");
            }
        }
    }
}

#[test]
fn an_outage_gives_migrated_records_or_a_retriable_error() {
    let [first, second] = from_size_to_height(Format::Json, upgrade(&rename("size", "height")));
    let third =
        renaming(record(Format::Json, "string ssn = 1; int length = 4"), "height", "length");
    let history = History::new([first, second, third]);
    let (seen, unseen) =
        (history.write(2, &json!({"ssn": SSN, "height": 12})), history.write(1, &a_box()));
    let server = RegistryServer::serve(history.registry.clone()).unwrap();
    let builder = kafka_contracts::builder().property("schema.registry.url", server.url());
    let builder = builder.property("max.retries", "0").refresh_interval(Duration::from_millis(10));
    let deserializer =
        builder.build().unwrap().deserializer(TOPIC).with_selection(Selection::Latest);
    let migrated = json!({"ssn": SSN, "length": 12});
    assert_eq!(read_json(&deserializer, &seen).unwrap(), migrated);

    server.set_outage(true);
    server.clear_requests();
    // Until the refresh of the latest version has failed.
    for _ in 0..3_000 {
        assert_eq!(read_json(&deserializer, &seen).unwrap(), migrated);
        if server.request_count() > 1 {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(server.request_count() > 1);
    assert!(read_json(&deserializer, &unseen).unwrap_err().is_retriable());
    server.set_outage(false);
    assert_eq!(read_json(&deserializer, &unseen).unwrap(), migrated);
}
