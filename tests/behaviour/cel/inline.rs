//! The validation rules inside a schema.

use kafka_contracts::{Contract, Error, ErrorKind, Format};
use serde_json::{Value as Json, json};

use super::{avro_row, changed, field_transform};
use crate::support::{SSN, Topic, encrypt};

const FITS: &str = "size(this.members) <= this.seats ? '' : 'too many members'";

/// A team with a rule on itself, on an optional field, on a list and on a field inside the list.
fn teams() -> [Contract; 3] {
    let fits = json!([{"name": "fits", "expr": FITS}]);
    let mail = json!([{"name": "mail", "expr": "this.isEmail()", "doc": "not an address"}]);
    let some = json!([{"expr": "size(this) > 0"}]);
    let adult = json!([{"name": "adult", "expr": "this >= 18", "sql": "age >= 18"}]);
    let avro = json!({"type": "record", "name": "Team", "confluent:rules": fits, "fields": [
        {"name": "seats", "type": "int"},
        {"name": "mail", "type": ["null", "string"], "confluent:rules": mail},
        {"name": "members", "confluent:rules": some, "type": {"type": "array", "items": {
            "type": "record", "name": "Member",
            "fields": [{"name": "age", "type": "int", "confluent:rules": adult}]}}}]});
    let protobuf = format!(
        r#"syntax = "proto3"; import "confluent/meta.proto";
        message Team {{
            option (confluent.message_meta) = {{rules: [{{name: "fits", expr: "{FITS}"}}]}};
            int32 seats = 1;
            optional string mail = 2 [(confluent.field_meta) =
                {{rules: [{{name: "mail", expr: "this.isEmail()", doc: "not an address"}}]}}];
            repeated Member members = 3 [(confluent.field_meta) = {{rules: [{{expr: "size(this) > 0"}}]}}];
        }}
        message Member {{
            uint32 age = 1 [(confluent.field_meta) =
                {{rules: [{{name: "adult", expr: "this >= 18", sql: "age >= 18"}}]}}];
        }}"#
    );
    let json = json!({"type": "object", "confluent:rules": fits, "properties": {
        "seats": {"type": "integer"},
        "mail": {"type": ["string", "null"], "confluent:rules": mail},
        "members": {"type": "array", "confluent:rules": some, "items": {"$ref": "#/$defs/member"}}},
        "$defs": {"member": {"properties": {"age": {"type": "integer", "confluent:rules": adult}}}}});
    [
        (Format::Avro, avro.to_string()),
        (Format::Protobuf, protobuf),
        (Format::Json, json.to_string()),
    ]
    .map(|(format, schema)| Contract::new(format, schema))
}

fn team(changes: Json) -> Json {
    changed(json!({"seats": 2, "mail": null, "members": [{"age": 18}]}), changes)
}

fn bad_team() -> Json {
    team(json!({"mail": "nope", "members": [{"age": 0}, {"age": 30}, {"age": 17}]}))
}

/// Each violation as `path: rule: text`, without JSON's `$`.
fn lines(error: &Error) -> Vec<String> {
    assert_eq!(error.kind(), ErrorKind::Violation, "{error}");
    let line = |each: &Error| {
        let path = each.path().unwrap_or_default().trim_start_matches(['$', '.']);
        format!("{path}: {}: {}", each.rule().unwrap(), each.message())
    };
    error.violations().iter().map(line).collect()
}

fn one_field(name: &str, kind: Json, expr: &str) -> Contract {
    avro_row(
        json!([{"name": name, "type": kind, "confluent:rules": [{"name": "check", "expr": expr}]}]),
    )
}

#[test]
fn all_violations_are_reported_with_their_paths() {
    for contract in teams() {
        let topic = Topic::new(contract);
        topic.write(&team(json!({}))).unwrap();
        let error = topic.write(&bad_team()).unwrap_err();
        let expected = [
            ": fits: too many members",
            "mail: mail: not an address",
            "members[0].age: adult: age >= 18",
            "members[2].age: adult: age >= 18",
        ];
        assert_eq!(lines(&error), expected);
        assert!(error.message().starts_with("Validation rule failed (4 violations):\n  - "));
        let error = topic.write(&team(json!({"members": []}))).unwrap_err();
        assert_eq!(lines(&error), ["members: unnamed: size(this) > 0"]);
    }
}

#[test]
fn settings_stop_at_the_first_violation_or_turn_the_rules_off() {
    for contract in teams() {
        let with = |key, value| Topic::with(contract.clone(), |it| it.property(key, value));
        let error = with("validation.rules.fail.fast", "true").write(&bad_team()).unwrap_err();
        assert_eq!(lines(&error), [": fits: too many members"]);
        let record = with("validation.rules.execution", "DISABLED").write(&bad_team()).unwrap();
        // They never run on read.
        assert_eq!(Topic::new(contract.clone()).read(&record).unwrap()["mail"], "nope");
    }
}

#[test]
fn they_see_the_record_after_transforms_unless_set_to_come_first() {
    for contract in teams() {
        let contract = contract.with_rule(field_transform("name == 'mail' ; value.trim()"));
        let padded = team(json!({"mail": " ada@example.com "}));
        Topic::new(contract.clone()).write(&padded).unwrap();
        let first = |it: kafka_contracts::Builder| {
            it.property("validation.rules.execution", "BEFORE_DOMAIN_RULES")
        };
        let error = Topic::with(contract, first).write(&padded).unwrap_err();
        assert_eq!(lines(&error), ["mail: mail: not an address"]);
    }
}

#[test]
fn they_see_plaintext_and_do_not_repeat_it() {
    let contract = one_field("ssn", json!("string"), "size(this) == 11 ? '' : 'bad: ' + this");
    let bad = json!({"ssn": format!("{SSN}0")});
    let error = Topic::new(contract.clone()).write(&bad).unwrap_err();
    assert_eq!(lines(&error), [format!("ssn: check: bad: {SSN}0")]);

    let topic = Topic::new(contract.with_tag("**.ssn", "PII").with_rule(encrypt()));
    topic.write(&json!({"ssn": SSN})).unwrap();
    let error = topic.write(&bad).unwrap_err();
    assert!(!format!("{error:?} {:?}", lines(&error)).contains(SSN), "{error}");
}

#[test]
fn a_rule_that_cannot_be_compiled_or_run_is_a_violation() {
    for (expr, words) in [
        ("this +", "syntax error"),
        ("this.cents > 0", "cannot read `cents`"),
        ("1 / this > 0", "division by zero"),
        ("this", "a bool or a string"),
    ] {
        let error =
            Topic::new(one_field("n", json!("int"), expr)).write(&json!({"n": 0})).unwrap_err();
        assert!(matches!(&lines(&error)[..], [line] if line.contains(words)), "{error}");
    }
}

#[test]
fn a_path_goes_through_a_map() {
    let price = json!({"type": "record", "name": "Price", "fields": [{"name": "cents", "type": "int"}],
        "confluent:rules": [{"name": "positive", "expr": "this.cents > 0"}]});
    let row = avro_row(json!([{"name": "prices", "type": {"type": "map", "values": price}}]));
    let error = Topic::new(row).write(&json!({"prices": {"a": {"cents": 1}, "b": {"cents": 0}}}));
    assert_eq!(lines(&error.unwrap_err()), [r#"prices["b"]: positive: this.cents > 0"#]);
}

#[test]
fn the_checks_of_one_record_share_a_budget() {
    let rules = json!([{"name": "pairs", "expr": "this.all(a, this.all(b, a == b))"}]);
    let schema = json!({"properties": {"rows": {"items": {"confluent:rules": rules}}}});
    let contract = Contract::new(Format::Json, schema.to_string());
    let topic = Topic::with(contract, |it| it.property("limits.expression.cost", "10000"));
    let rows = |count| json!({"rows": vec![vec![1; 30]; count]});
    let error = topic.write(&rows(20)).unwrap_err();
    assert_eq!((error.kind(), error.rule()), (ErrorKind::Limit, Some("pairs")));
    topic.write(&rows(5)).unwrap();
}
