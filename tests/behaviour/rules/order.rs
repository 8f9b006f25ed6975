use kafka_contracts::{
    Contract, EnableAt, ErrorKind, Format, Header, Incoming, Rule,
    RuleMode::{Read, Write, WriteRead},
};
use serde_json::{Value as Json, json};

use super::{append, check};
use crate::support::{
    Topic, condition, people, person, read_json,
    schemas::{avro, json_schema, object, record, secret},
    shows,
};

fn note(topic: &Topic) -> Json {
    topic.round_trip(&person()).unwrap()["note"].clone()
}

/// The people, with the tags `A` to `D` on their note.
fn tagged_people() -> [Contract; 3] {
    people().map(|it| ["A", "B", "C", "D"].iter().fold(it, |it, tag| it.with_tag("**.note", *tag)))
}

#[test]
fn rules_run_in_their_modes_first_to_last_on_write_and_last_to_first_on_read() {
    for contract in tagged_people() {
        let rules =
            [("a", WriteRead, "A"), ("b", Write, "B"), ("c", Read, "C"), ("d", WriteRead, "D")];
        let topic = Topic::new(
            rules
                .iter()
                .fold(contract, |it, (name, mode, tag)| it.with_rule(append(name, *mode, tag))),
        );
        assert!(shows(&topic.write(&person()).unwrap(), "helloabd"));
        assert_eq!(note(&topic), "helloabddca");
    }
}

#[test]
fn a_condition_sees_the_earlier_transforms_and_the_first_failure_names_its_rule() {
    for contract in tagged_people() {
        let contract = (contract.with_rule(append("a", Write, "A")))
            .with_rule(condition("first", "message.note == 'helloa'"))
            .with_rule(condition("second", "message.id > 7").with_doc("ids begin at 8"))
            .with_rule(condition("third", "false"));
        let error = Topic::new(contract).write(&person()).unwrap_err();
        assert_eq!(
            (error.kind(), error.rule(), error.message()),
            (ErrorKind::Violation, Some("second"), "ids begin at 8")
        );
    }
}

#[test]
fn an_earlier_transform_of_the_same_mode_type_and_tags_shadows_a_later_one() {
    let [contract, ..] = tagged_people();
    let with = |rules: [Rule; 2]| {
        Topic::new(rules.into_iter().fold(contract.clone(), Contract::with_rule))
    };
    assert_eq!(note(&with([append("a", WriteRead, "A"), append("b", WriteRead, "A")])), "helloaa");
    assert_eq!(note(&with([append("a", Write, "A"), append("b", WriteRead, "A")])), "helloabb");
    assert_eq!(
        note(&with([append("a", Write, "A"), append("b", Write, "A").with_tag("B")])),
        "helloab"
    );
    let holds =
        |name, expr| Rule::condition(name, "CEL_FIELD", Write).with_tag("A").with_expr(expr);
    let error = with([holds("a", "true"), holds("b", "false")]).write(&person()).unwrap_err();
    assert_eq!((error.rule(), error.path()), (Some("b"), Some("note")));
}

#[test]
fn a_message_transform_replaces_the_record_and_must_fit_the_schema() {
    let replace = |expr| Rule::transform("replace", "CEL", Write).with_expr(expr);
    for contract in people() {
        let fitting =
            contract.clone().with_rule(replace("{'id': message.id + 1, 'ssn': 'a', 'note': 'b'}"));
        assert_eq!(
            Topic::new(fitting).round_trip(&person()).unwrap(),
            json!({"id": 8, "ssn": "a", "note": "b"})
        );
        for expr in ["{'id': 'one', 'ssn': 'a', 'note': 'b'}", "null"] {
            assert!(
                Topic::new(contract.clone().with_rule(replace(expr))).write(&person()).is_err()
            );
        }
    }
}

#[test]
fn a_condition_that_is_no_boolean_is_an_error() {
    let [contract, ..] = people();
    let error =
        Topic::new(contract.with_rule(condition("odd", "dyn(message.id)"))).write(&person());
    assert_eq!(error.unwrap_err().kind(), ErrorKind::RuleFailed);
}

#[test]
fn a_field_condition_judges_each_item_and_no_field_that_it_does_not_select() {
    let short =
        Rule::condition("short", "CEL_FIELD", Write).with_tag("PII").with_expr("size(value) < 2");
    let in_avro = avro(record(
        "R",
        json!({"flag": "boolean", "list!": {"type": "array", "items": "string"}}),
    ));
    let in_json =
        json_schema(object(json!({"flag": {"type": "boolean"}, "list": {"items": secret()}})));
    for (contract, path) in [(in_avro, "list[1]"), (in_json, "$.list[1]")] {
        let topic = Topic::new(contract.with_rule(short.clone()));
        topic.write(&json!({"flag": false, "list": ["a"]})).unwrap();
        assert_eq!(
            topic.write(&json!({"flag": false, "list": ["a", "bb"]})).unwrap_err().path(),
            Some(path)
        );
    }
}

#[test]
fn a_field_rule_without_tags_visits_every_field_under_its_full_name() {
    for contract in people() {
        let prefix = if contract.format == Format::Json { "$" } else { "test.Person" };
        let rule = Rule::transform("name", "CEL_FIELD", Write)
            .with_expr("typeName == 'STRING' ; fullName");
        let expected =
            json!({"id": 7, "ssn": format!("{prefix}.ssn"), "note": format!("{prefix}.note")});
        assert_eq!(Topic::new(contract.with_rule(rule)).round_trip(&person()).unwrap(), expected);
    }
}

#[test]
fn an_override_decides_then_enable_at_then_the_rule_s_own_flag() {
    let [by_name, by_type, by_default] =
        ["no", "_CEL_", "_default_"].map(|it| format!("rule.executors.{it}.disabled"));
    let environment = "execution.environment".to_owned();
    for (enable_at, disabled, settings, runs) in [
        (None, false, vec![], true),
        (None, true, vec![], false),
        (Some(EnableAt::All), false, vec![], true),
        (Some(EnableAt::Client), false, vec![], true),
        (Some(EnableAt::None), false, vec![], false),
        (Some(EnableAt::Gateway), false, vec![], false),
        (Some(EnableAt::Gateway), false, vec![(&environment, "GATEWAY")], true),
        (Some(EnableAt::Client), false, vec![(&environment, "GATEWAY")], false),
        (Some(EnableAt::None), true, vec![(&by_name, "false")], true),
        (None, false, vec![(&by_default, "true")], false),
        (None, false, vec![(&by_default, "true"), (&by_type, "false")], true),
        (None, false, vec![(&by_type, "false"), (&by_name, "true")], false),
    ] {
        let mut contract = avro(json!("int")).with_rule(condition("no", "false"));
        let rules = contract.rule_set.as_mut().unwrap();
        (rules.enable_at, rules.domain_rules[0].disabled) = (enable_at, disabled);
        let topic = Topic::with(contract, |it| it.properties(&settings.iter().copied().collect()));
        assert_eq!(topic.write(&json!(1)).is_err(), runs, "{enable_at:?} {disabled} {settings:?}");
    }
}

#[test]
fn a_header_skips_a_rule_only_for_a_reader_that_opts_in() {
    let topic = Topic::new(avro(json!("int")).with_rule(check("no", Read, "false")));
    let (record, headers) = (topic.write(&json!(1)).unwrap(), [Header::new("__rule.name", "no")]);
    let named = Incoming::from(&record).with_headers(&headers);
    assert_eq!(topic.read(named).unwrap_err().kind(), ErrorKind::Violation);
    let replaying = topic.deserializer.skipping_failed_rule();
    assert_eq!(read_json(&replaying, named).unwrap(), 1);
    assert!(read_json(&replaying, &record).is_err());
}

#[test]
fn json_schema_validation_follows_the_transforms_unless_a_setting_puts_it_first() {
    let contract = json_schema(object(json!({"a": {"type": "string", "minLength": 2}})));
    let contract = contract.with_tag("$.a", "A").with_rule(append("x", Write, "A"));
    assert_eq!(
        Topic::new(contract.clone()).round_trip(&json!({"a": "a"})).unwrap(),
        json!({"a": "ax"})
    );
    let first =
        Topic::with(contract, |it| it.property("json.validate.before.domain.rules", "true"));
    assert_eq!(first.write(&json!({"a": "a"})).unwrap_err().kind(), ErrorKind::InvalidValue);
}
