//! The JSON form, CEL as a migration, and JSONata as a domain rule.

use kafka_contracts::ErrorKind;

use super::*;
use crate::support::{SSN, Topic, encrypt, people, person, shows};

fn cel(name: &str, mode: RuleMode, expr: &str) -> Rule {
    Rule::transform(name, "CEL", mode).with_expr(expr)
}

#[test]
fn cel_and_jsonata_steps_mix_in_one_chain() {
    for format in FORMATS {
        let up = "{'ssn': message.ssn, 'mm': message.cm * 10}";
        let down = "{'ssn': message.ssn, 'cm': message.mm / 10}";
        let history = History::new(
            [
                record(format, "secret ssn = 1; int cm = 2"),
                (record(format, "secret ssn = 1; int mm = 3"))
                    .with_rule(cel("up", RuleMode::Upgrade, up))
                    .with_rule(cel("down", RuleMode::Downgrade, down)),
                renaming(record(format, "secret ssn = 1; int length = 4"), "mm", "length"),
            ]
            .map(|contract| contract.with_rule(encrypt())),
        );
        let values = [("cm", 12), ("mm", 120), ("length", 120)];
        let values = values.map(|(name, number)| json!({"ssn": SSN, name: number}));
        for (from, to) in [(1, 2), (1, 3), (2, 1), (3, 1)] {
            let migrated = history.migrate((from, to), &values[from as usize - 1]);
            assert_eq!(migrated, values[to as usize - 1], "{format}");
        }
    }
}

#[test]
fn a_condition_refuses_the_records_that_have_no_older_form() {
    for format in FORMATS {
        for (language, expr) in [("JSONATA", "size < 100"), ("CEL", "message.size < 100")] {
            let small = Rule::condition("small", language, RuleMode::Downgrade).with_expr(expr);
            let contract = record(format, "int size = 1");
            let history = History::new([contract.clone(), contract.with_rule(small)]);
            assert_eq!(history.migrate((2, 1), &json!({"size": 5})), json!({"size": 5}));
            assert_eq!(history.migrate((1, 2), &json!({"size": 500})), json!({"size": 500}));
            let error = history.refusal((2, 1), &json!({"size": 500}));
            assert_eq!((error.kind(), error.rule()), (ErrorKind::Violation, Some("small")));
        }
    }
}

#[test]
fn rules_see_the_json_form_that_java_gives_them() {
    let in_avro = avro(json!([
        {"name": "unit_name", "type": ["null", "string"]},
        {"name": "inner", "type": ["null", {"type": "record", "name": "Inner", "fields": []}]},
        {"name": "none", "type": ["null", "int"]},
        {"name": "total", "type": "long"},
        {"name": "raw", "type": "bytes"},
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["A", "B"]}}]));
    let in_protobuf = protobuf(
        "enum Kind { A = 0; B = 1; } string unit_name = 1; optional int32 none = 2; int64 total = 3;
        bytes raw = 4; Kind kind = 5; int32 zero = 6; repeated int32 empty = 7;",
    );
    let cases = [
        (
            in_avro,
            json!({"unit_name": "cm", "inner": {}, "none": null, "total": 5, "raw": "/0E=", "kind": "B"}),
            json!({"unit_name": {"string": "cm"}, "inner": {"test.Inner": {}}, "none": null,
                "total": 5, "raw": "ÿA", "kind": "B"}),
        ),
        (
            in_protobuf,
            json!({"unit_name": "cm", "total": "5", "raw": "/0E=", "kind": "B"}),
            json!({"unitName": "cm", "total": "5", "raw": "/0E=", "kind": "B", "zero": 0, "empty": []}),
        ),
    ];
    for (contract, value, expected) in cases {
        let printer = record(contract.format, "string seen = 1");
        let history = History::new([contract, printer.with_rule(upgrade("{'seen': $string($)}"))]);
        let seen = history.migrate((1, 2), &value);
        assert_eq!(serde_json::from_str::<Json>(seen["seen"].as_str().unwrap()).unwrap(), expected);
    }
}

#[test]
fn avro_unions_are_bare_where_a_setting_says_so() {
    let optional = |name| avro(json!([{"name": name, "type": ["null", "string"]}]));
    for (form, a) in [("wrapped", "a.string"), ("bare", "a")] {
        let rule = upgrade(&format!("{{'b': $uppercase({a})}}"));
        let history = History::with([optional("a"), optional("b").with_rule(rule)], |builder| {
            builder.property("migration.avro.json.form", form)
        });
        assert_eq!(history.migrate((1, 2), &json!({"a": "x"})), json!({"b": "X"}));
    }
}

#[test]
fn bare_unions_reach_into_optional_records() {
    let inner =
        json!({"type": "record", "name": "Inner", "fields": [{"name": "n", "type": "int"}]});
    let versions = [
        avro(json!([{"name": "inner", "type": ["null", inner]}])),
        record(Format::Avro, "int n = 1").with_rule(upgrade("{'n': inner.n}")),
    ];
    let value = json!({"inner": {"n": 3}});
    let error = History::new(versions.clone()).refusal((1, 2), &value);
    assert!(error.message().contains("its value is under `test.Inner`"), "{error}");
    let bare = History::with(versions, |it| it.property("migration.avro.json.form", "bare"));
    assert_eq!(bare.migrate((1, 2), &value), json!({"n": 3}));
}

#[test]
fn jsonata_checks_and_transforms_as_a_domain_rule() {
    for contract in people() {
        let positive = Rule::condition("positive", "JSONATA", RuleMode::Write).with_expr("id > 0");
        let shout = jsonata("shout", RuleMode::Write, "$merge([$, {'note': $uppercase(note)}])");
        let sign = jsonata("sign", RuleMode::Read, "$ ~> |$|{'note': note & '!'}|");
        let rules = [positive, shout, sign, encrypt()];
        let topic = Topic::new(rules.into_iter().fold(contract, Contract::with_rule));
        let record = topic.write(&person()).unwrap();
        assert!(shows(&record, "HELLO") && !shows(&record, SSN));
        assert_eq!(topic.read(&record).unwrap(), json!({"id": 7, "ssn": SSN, "note": "HELLO!"}));
        let error = topic.write(&json!({"id": -1, "ssn": SSN, "note": ""})).unwrap_err();
        assert_eq!((error.kind(), error.rule()), (ErrorKind::Violation, Some("positive")));
    }
}

#[test]
fn a_domain_transform_whose_result_does_not_fit_fails_the_write() {
    for contract in people() {
        let rule = jsonata("spoil", RuleMode::Write, "$merge([$, {'id': ssn}])");
        let error = Topic::new(contract.with_rule(rule)).write(&person()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidValue, "{error}");
        assert!(!format!("{error:?}").contains(SSN));
    }
}
