//! Conditions on the whole record, and what follows when they fail.

use std::sync::{Arc, Mutex};

use kafka_contracts::{
    Error, ErrorKind, Result, Rule, RuleMode,
    rules::{Action, RuleEvent},
};
use serde_json::json;

use super::{field_condition, field_transform, order, order_with, orders, transform};
use crate::support::{SSN, Topic, condition, people, person};

/// Notes each failure, and fails in its turn on the rule `fatal`.
#[derive(Clone, Default)]
struct Note(Arc<Mutex<Vec<Failure>>>);

type Failure = (String, Option<ErrorKind>);

impl Action for Note {
    fn action_type(&self) -> &str {
        "NOTE"
    }

    fn run(&self, event: &RuleEvent<'_>) -> Result<()> {
        self.0.lock().unwrap().push((event.rule.name.clone(), event.error.map(Error::kind)));
        match event.rule.name.as_str() {
            "fatal" => Err(Error::new(ErrorKind::Io, "the notebook is full")),
            _ => Ok(()),
        }
    }
}

#[test]
fn a_failure_names_the_rule_that_failed() {
    for contract in orders() {
        let contract = (contract.with_rule(condition("hasId", "message.id > 0")))
            .with_rule(condition("counts", "message.items.all(i, i.count > 0)"))
            .with_rule(condition("isPaid", "message.paid").with_doc("pay first"));
        let topic = Topic::new(contract);
        assert_eq!(topic.round_trip(&order()).unwrap(), order());
        for (changes, rule, message) in [
            (
                json!({"items": [{"sku": "a", "count": 0}]}),
                "counts",
                "Expr failed: 'message.items.all(i, i.count > 0)'",
            ),
            (json!({"paid": false}), "isPaid", "pay first"),
        ] {
            let error = topic.write(&order_with(changes)).unwrap_err();
            assert_eq!((error.kind(), error.rule()), (ErrorKind::Violation, Some(rule)));
            assert_eq!(error.message(), message);
        }
    }
}

#[test]
fn a_false_condition_runs_the_action_that_it_names() {
    for contract in orders() {
        let note = Note::default();
        let contract = (contract
            .with_rule(condition("quiet", "message.id < 0").with_on_failure("NONE")))
        .with_rule(condition("noted", "message.id < 0").with_on_failure("NOTE"))
        .with_rule(condition("fatal", "message.id == 7").with_on_failure("NOTE"));
        let topic = Topic::with(contract, |builder| builder.action(note.clone()));
        assert_eq!(topic.round_trip(&order()).unwrap(), order());
        assert_eq!(*note.0.lock().unwrap(), [("noted".to_owned(), Some(ErrorKind::Violation))]);
        let error = topic.write(&order_with(json!({"id": 8}))).unwrap_err();
        assert!(error.to_string().contains("the notebook is full"), "{error}");
    }
}

#[test]
fn an_optional_is_seen_whether_or_not_it_is_there() {
    let [avro, protobuf, json] = orders();
    for (contract, expr) in [
        (avro, "message.mail == null || message.mail.isEmail()"),
        (protobuf, "!has(message.mail) || message.mail.isEmail()"),
        (json, "message.mail == null || message.mail.isEmail()"),
    ] {
        let topic = Topic::new(contract.with_rule(condition("mail", expr)));
        topic.write(&order()).unwrap();
        topic.write(&order_with(json!({"mail": null}))).unwrap();
        let error = topic.write(&order_with(json!({"mail": "nope"}))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Violation);
    }
}

#[test]
fn a_read_condition_judges_only_on_read() {
    for contract in orders() {
        let rule = Rule::condition("small", "CEL", RuleMode::Read).with_expr("message.id < 8");
        let topic = Topic::new(contract.with_rule(rule));
        assert_eq!(topic.round_trip(&order()).unwrap(), order());
        let record = topic.write(&order_with(json!({"id": 8}))).unwrap();
        assert_eq!(topic.read(&record).unwrap_err().rule(), Some("small"));
    }
}

#[test]
fn a_misspelt_field_is_reported_before_the_first_record() {
    for contract in orders() {
        let topic = Topic::new(contract.with_rule(condition("isPaid", "true || message.payd")));
        let errors = [topic.serializer.warm_up_blocking().err(), topic.write(&order()).err()];
        for error in errors.map(Option::unwrap) {
            assert_eq!((error.kind(), error.rule()), (ErrorKind::InvalidRule, Some("isPaid")));
            let message = error.message();
            assert!(
                message.contains("line 1, column 17") && message.ends_with("`paid`?"),
                "{error}"
            );
        }
    }
}

#[test]
fn an_error_gives_rule_and_path_and_never_the_value() {
    for contract in people() {
        for (rule, path) in [
            (condition("check", "int(message.ssn) > 0"), None),
            (condition("check", "message.ssn"), None),
            (field_condition("int(value) > 0").with_tag("PII"), Some("ssn")),
            (field_condition("value == ''").with_tag("PII"), Some("ssn")),
            (field_transform("name == 'id' ; message.ssn"), Some("id")),
            (transform("{'id': message.ssn, 'ssn': '', 'note': ''}"), None),
            (transform("message.ssn"), None),
            (transform("{'id': {message.ssn: 1}, 'ssn': '', 'note': ''}"), None),
        ] {
            let error = Topic::new(contract.clone().with_rule(rule)).write(&person()).unwrap_err();
            assert!(!format!("{error:?}").contains(SSN), "{error}");
            assert!(path.is_none_or(|path| error.path().unwrap().ends_with(path)), "{error}");
        }
    }
}

#[test]
fn a_runaway_rule_meets_the_budget_and_the_serializer_goes_on() {
    let pairs = "message.labels.all(a, message.labels.all(b, a <= b || a > b))";
    let each_label = "message.labels.all(other, other <= value || other > value)";
    for contract in orders() {
        for rule in [
            condition("check", pairs),
            field_condition(&format!("name == 'labels' ; {each_label}")),
        ] {
            let contract = contract.clone().with_rule(rule);
            let topic = Topic::with(contract, |it| it.property("limits.expression.cost", "10000"));
            let error = topic.write(&order_with(json!({"labels": vec!["a"; 200]}))).unwrap_err();
            assert_eq!((error.kind(), error.rule()), (ErrorKind::Limit, Some("check")));
            for _ in 0..5 {
                topic.write(&order_with(json!({"labels": vec!["a"; 60]}))).unwrap();
            }
        }
    }
}

#[test]
fn a_cheap_field_rule_passes_more_values_than_the_budget_has_steps() {
    for contract in orders() {
        let contract = contract.with_rule(field_transform("value + '!'").with_tag("TEXT"));
        let topic = Topic::with(contract, |it| it.property("limits.expression.cost", "100"));
        let back = topic.round_trip(&order_with(json!({"labels": vec!["a"; 500]}))).unwrap();
        assert_eq!(back["labels"], json!(vec!["a!"; 500]));
    }
}
