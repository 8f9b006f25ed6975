//! What is wrong with an expression is found before any record, with its place and a suggestion.

use kafka_contracts_rules_cel::undeclared_names;
use kafka_contracts_serdes::{ErrorKind, Format};
use serde_json::json;

use crate::support::{Trial, record};

const AVRO: &str = r#"{"type": "record", "name": "shop.Order", "fields": [
    {"name": "total", "type": "long"},
    {"name": "buyer", "type": ["null", {"type": "record", "name": "Person", "fields": [
        {"name": "email", "type": "string"}]}]},
    {"name": "guests", "type": {"type": "array", "items": "Person"}},
    {"name": "by_role", "type": {"type": "map", "values": "Person"}}]}"#;

const PROTOBUF: &str = r#"syntax = "proto3"; package shop;
    message Order {
        int64 total = 1; Person buyer = 2; repeated Person guests = 3;
        map<string, Person> by_role = 4;
    }
    message Person { string email = 1; }"#;

const JSON: &str = r##"{"type": "object", "additionalProperties": false, "properties": {
    "total": {"type": "integer"},
    "buyer": {"$ref": "#/$defs/person"},
    "guests": {"type": "array", "items": {"$ref": "#/$defs/person"}}},
    "$defs": {"person": {"type": "object", "additionalProperties": false,
        "properties": {"email": {"type": "string"}}}}}"##;

const SCHEMAS: [(Format, &str); 3] =
    [(Format::Avro, AVRO), (Format::Protobuf, PROTOBUF), (Format::Json, JSON)];

#[track_caller]
fn refusal(trial: &Trial) -> String {
    let Err(error) = trial.compile(true) else { panic!("{:?} compiles", trial.rule.expr) };
    assert_eq!(error.kind(), ErrorKind::InvalidRule, "{error}");
    error.message().to_owned()
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    for (expr, start) in [
        ("1 +", "line 1, column 4: syntax error"),
        ("'é' == 'é' &&\n  (1 + ) > 2", "line 2, column 8: syntax error"),
        ("true ; 1 ==* 2", "line 1, column 12: syntax error"),
        ("message.a = 1", "line 1, column 11: syntax error"),
        ("message == 'open", "line 1, column 12: syntax error: this string is not closed"),
        ("true ; ", "line 1, column 7: the expression is empty"),
    ] {
        let message = refusal(&Trial::condition(expr));
        assert!(message.starts_with(start), "{expr}: {message}");
    }
}

#[test]
fn a_wrong_name_or_call_says_what_was_meant() {
    for (expr, expected) in [
        ("mesage.a", "column 1: unknown variable `mesage`; did you mean `message`?"),
        ("'éé' == mesage", "column 9: unknown variable `mesage`; did you mean `message`?"),
        ("this", "column 1: unknown variable `this`; the variables here are `message`, `now`"),
        ("message.isEmial()", "column 9: unknown function `isEmial`; did you mean `isEmail`?"),
        ("math.flor(1.0)", "column 1: unknown function `math.flor`; did you mean `math.floor`?"),
        ("isEmail(message)", "column 1: `isEmail` is a method: write `x.isEmail(...)`"),
        ("message.substring()", "column 9: `substring` takes 1 or 2 arguments"),
        ("message.all(true)", "column 9: `all` is written `list.all(item, condition)`"),
        ("has(message)", "column 1: `has` is written `has(record.field)`"),
        ("message.matches('(')", "column 17: invalid regular expression: unclosed group"),
        (
            "message.matches('(?=a)')",
            "column 17: invalid regular expression: look-around and back-references need `cel.regex.engine=pcre`",
        ),
        (
            "variants.parseJsn('1')",
            "column 1: unknown function `variants.parseJsn`; did you mean `variants.parseJson`?",
        ),
    ] {
        assert_eq!(refusal(&Trial::condition(expr)), format!("line 1, {expected}"));
    }
}

#[test]
fn a_field_that_the_schema_lacks_is_refused_wherever_it_is_reached() {
    for (format, schema) in SCHEMAS {
        for expr in [
            "message.buyer.FIELD == ''",
            "has(message.buyer.FIELD)",
            "message.buyer.FIELD == '' ; true",
            "message.guests[0].FIELD == ''",
            "message.guests.all(guest, guest.FIELD == '')",
            "message.guests.filter(guest, true)[0].FIELD == ''",
            "cel.bind(who, message.buyer, who.FIELD == '')",
            "(message.total > 0 ? message.buyer : message.guests[0]).FIELD == ''",
        ] {
            let trial =
                |name| Trial::condition(&expr.replace("FIELD", name)).schema(format, schema);
            assert!(trial("email").compile(true).is_ok(), "{format}: {expr}");
            let (message, column) = (refusal(&trial("emial")), expr.find("FIELD").unwrap() + 1);
            assert!(message.starts_with(&format!("line 1, column {column}: ")), "{message}");
            assert!(message.contains("`emial`") && message.ends_with("mean `email`?"), "{message}");
        }
        let message = refusal(&Trial::condition("message.total.cents > 0").schema(format, schema));
        assert!(message.contains("cannot read `cents` of a value that has no fields"), "{message}");
    }
}

#[test]
fn a_map_has_any_key_and_its_values_are_checked() {
    for (format, schema) in &SCHEMAS[..2] {
        let trial = Trial::condition("message.by_role['host'].emial == ''").schema(*format, schema);
        assert!(
            refusal(&trial).ends_with("`shop.Person` has no field `emial`; did you mean `email`?")
        );
    }
}

#[test]
fn the_message_of_a_field_rule_may_be_any_record_of_the_schema() {
    for (format, schema) in &SCHEMAS[..2] {
        let trial = |expr| Trial::condition(expr).on_fields().schema(*format, schema);
        assert!(trial("message.email != '' || message.total > 0").compile(true).is_ok());
        assert!(refusal(&trial("message.totl > 0")).ends_with("did you mean `total`?"));
    }
}

#[test]
fn an_unchecked_name_is_an_error_only_where_it_is_evaluated() {
    let message = record(json!({"total": 1}));
    for (unknown, expected) in [
        ("other", "unknown name `other`"),
        ("message.isOdd()", "unknown name `isOdd`"),
        ("message.totl", "no such key in `totl`"),
    ] {
        let trial = |expr: &str| {
            Trial::condition(expr).schema(Format::Json, JSON).param("cel.check.names", "false")
        };
        trial(&format!("{unknown} || true")).gives(&message, "pass");
        let error = trial(unknown).error(&message);
        assert_eq!(error.kind(), ErrorKind::RuleFailed);
        assert!(error.message().ends_with(expected), "{error}");
    }
}

#[test]
fn an_open_json_object_may_hold_what_it_does_not_declare() {
    let schema = r#"{"type": "object", "properties": {"total": {"type": "integer"}}}"#;
    let trial = Trial::condition("message.total > message.totl").schema(Format::Json, schema);
    assert!(trial.compile(true).is_ok());
    let names = trial.with_context(true, undeclared_names).unwrap();
    assert_eq!(
        names.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["line 1, column 25: the schema does not declare `totl`; did you mean `total`?"]
    );
}
