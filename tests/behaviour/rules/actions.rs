use kafka_contracts::{
    ErrorKind, PlainJson, Rule,
    RuleMode::{Write, WriteRead},
};
use serde_json::json;

use super::{Notes, check, on_success};
use crate::support::{SSN, Topic, condition, encrypt, people, person, schemas::avro, shows};

#[test]
fn none_lets_the_record_go_on_to_the_later_rules_and_the_reader_is_told() {
    for contract in people() {
        let failing = check("never", WriteRead, "message.id < 0").with_on_failure("NONE");
        let topic = Topic::new(contract.with_rule(failing).with_rule(encrypt()));
        let record = topic.write(&person()).unwrap();
        assert!(!shows(&record, SSN));
        let read = topic.deserializer.read_blocking::<PlainJson>(&record).unwrap().unwrap();
        let failures: Vec<_> =
            read.tolerated_failures().iter().map(|it| (it.kind(), it.rule())).collect();
        assert_eq!(failures, [(ErrorKind::Violation, Some("never"))]);
        assert!(read.value().0.contains(SSN));
    }
}

#[test]
fn after_a_tolerated_transform_the_record_is_as_before_it() {
    for contract in people() {
        let misfit =
            Rule::transform("misfit", "CEL", Write).with_expr("{'id': 1 / (message.id - 7)}");
        let topic = Topic::new(contract.with_rule(misfit.with_on_failure("NONE")));
        assert_eq!(topic.round_trip(&person()).unwrap(), person());
    }
}

#[test]
fn a_pair_of_actions_gives_one_to_each_direction() {
    let with = |actions| {
        Topic::new(
            avro(json!("int")).with_rule(check("no", WriteRead, "false").with_on_failure(actions)),
        )
    };
    let (lenient_writer, lenient_reader) = (with("NONE,ERROR"), with("ERROR,NONE"));
    let record = lenient_writer.write(&json!(1)).unwrap();
    assert!(lenient_writer.read(&record).is_err() && lenient_reader.write(&json!(1)).is_err());
    assert_eq!(lenient_reader.read(&record).unwrap(), 1);
}

#[test]
fn error_on_success_refuses_what_the_condition_finds() {
    let banned = on_success(condition("banned", "message == 13"), "ERROR").with_on_failure("NONE");
    let topic = Topic::new(avro(json!("int")).with_rule(banned));
    assert_eq!(topic.write(&json!(13)).unwrap_err().rule(), Some("banned"));
    assert_eq!(topic.round_trip(&json!(12)).unwrap(), 12);
}

#[test]
fn a_custom_action_runs_for_success_or_failure_and_never_both() {
    let rule =
        on_success(check("positive", WriteRead, "message > 0"), "NOTE").with_on_failure("note");
    let (topic, notes) = Notes::topic(avro(json!("int")).with_rule(rule), |it| it);
    for (value, outcome) in [(1, "passed"), (-1, "violation")] {
        assert_eq!(topic.round_trip(&json!(value)).unwrap(), value);
        assert_eq!(notes.take(), ["WRITE", "READ"].map(|way| format!("{way} positive {outcome}")));
    }
}

#[test]
fn an_action_s_own_error_reaches_the_caller_with_the_rule() {
    let contract =
        avro(json!("int")).with_rule(condition("fatal", "false").with_on_failure("NOTE"));
    let error = Notes::topic(contract, |it| it).0.write(&json!(1)).unwrap_err();
    assert_eq!(
        (error.kind(), error.rule(), error.message()),
        (ErrorKind::Io, Some("fatal"), "the pager is broken")
    );
}

#[test]
fn the_client_s_actions_come_before_the_contract_s() {
    let contract = avro(json!("int")).with_rule(condition("no", "false").with_on_failure("ERROR"));
    let (topic, notes) = Notes::topic(contract, |it| {
        it.property("rule.executors._CEL_.onFailure", "NONE")
            .property("rule.executors.no.onFailure", "NOTE")
    });
    topic.write(&json!(1)).unwrap();
    assert_eq!(notes.take(), ["WRITE no violation"]);
}

#[test]
fn an_unknown_action_or_rule_type_is_an_error_with_a_hint() {
    let unknown_action = condition("rule", "false").with_on_failure("none");
    for (rule, hint) in
        [(unknown_action, "`NONE`"), (Rule::condition("rule", "CELL", Write), "`CEL`")]
    {
        let error = Topic::new(avro(json!("int")).with_rule(rule)).write(&json!(1)).unwrap_err();
        assert_eq!((error.kind(), error.rule()), (ErrorKind::InvalidRule, Some("rule")));
        assert!(error.message().contains(&format!("did you mean {hint}")), "{error}");
    }
}
