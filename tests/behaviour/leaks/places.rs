//! The ways in which other clients write a tagged value in clear without an error.

use kafka_contracts::{
    EnableAt, ErrorKind, Header, Outgoing, PlainJson, Rule, RuleMode, Selection, Value,
};
use serde::Serialize;
use serde_json::json;

use super::{assert_hidden, assert_hidden_in, assert_refused, property::Collected};
use crate::support::{
    SSN, Topic, condition, encrypt, people, person,
    protobuf::proto3,
    schemas::{avro, json_schema, object, pii, record, secret},
    shows, with_kek,
};

#[test]
fn a_program_with_its_own_schema_still_runs_the_registered_rules() {
    for contract in people() {
        let topic = Topic::new(contract.clone().with_rule(encrypt()));
        let own = topic.serializer.clone().with_schema(contract);
        let chosen =
            [Selection::LookUp, Selection::AutoRegister].map(|it| own.clone().with_selection(it));
        for serializer in chosen.iter().chain([&own]) {
            let record = serializer.serialize_blocking(&person()).unwrap();
            assert!(!shows(&record, SSN));
            assert_eq!(topic.read(&record).unwrap(), person());
        }
    }
}

#[test]
fn only_the_contract_or_a_setting_lets_a_value_through_in_clear() {
    for contract in people() {
        let unusable = encrypt().with_param("encrypt.kms.type", "no-such-kms");
        assert!(Topic::new(contract.clone().with_rule(unusable.clone())).write(&person()).is_err());

        let tolerant = contract.clone().with_rule(unusable.with_on_failure("NONE"));
        let mut disabled = encrypt();
        disabled.disabled = true;
        let mut elsewhere = contract.clone().with_rule(encrypt());
        elsewhere.rule_set.as_mut().unwrap().enable_at = Some(EnableAt::Gateway);
        for contract in [tolerant, contract.with_rule(disabled), elsewhere] {
            assert!(shows(&Topic::new(contract).write(&person()).unwrap(), SSN));
        }
    }
}

#[test]
fn under_a_tolerated_failure_the_other_tagged_values_are_still_encrypted() {
    let contract = avro(record("R", json!({"age!": "int", "ssn!": "string"})));
    let topic = Topic::new(contract.with_rule(encrypt().with_on_failure("NONE")));
    assert_hidden_in(&topic, json!({"age": 40, "ssn": "SECRET"}));
}

#[test]
fn a_tolerated_rule_without_an_executor_does_not_drop_the_later_rules() {
    for contract in people() {
        let unknown = Rule::transform("unknown", "NO_SUCH_TYPE", RuleMode::WriteRead);
        let contract = contract.with_rule(unknown.with_on_failure("NONE"));
        assert_hidden(contract, json!({"id": 1, "ssn": "SECRET", "note": "public"}));
    }
}

#[test]
fn a_disabled_rule_with_the_same_tags_shadows_nothing() {
    for contract in people() {
        let mut old =
            with_kek(Rule::transform("old", "ENCRYPT", RuleMode::WriteRead).with_tag("PII"));
        old.disabled = true;
        assert_hidden(contract.with_rule(old), json!({"id": 1, "ssn": "SECRET", "note": "public"}));
    }
}

#[test]
fn a_header_that_names_the_encryption_rule_never_skips_it_on_a_write() {
    for contract in people() {
        let contract = contract.with_rule(encrypt());
        let topic = Topic::with(contract, |it| it.property("rule.skip.header.enable", "true"));
        let (value, headers) = (person(), [Header::new("__rule.name", "encrypt")]);
        let serializer = topic.serializer.skipping_failed_rule();
        let record = serializer.serialize_blocking(&Outgoing::new(&value).with_headers(&headers));
        assert!(!shows(&record.unwrap(), SSN));
    }
}

#[test]
fn a_branch_that_is_no_string_is_refused() {
    let union = avro(record("R", json!({"a!": ["null", "string", "int"]})));
    let choice = pii(json!({"oneOf": [{"type": "null"}, {"type": "string"}, {"type": "integer"}]}));
    for (contract, path) in [(union, "a"), (json_schema(object(json!({"a": choice}))), "$.a")] {
        assert_hidden(contract.clone(), json!({"a": "SECRET"}));
        assert_hidden(contract.clone(), json!({"a": null}));
        assert!(assert_refused(contract, json!({"a": 7}), path).message().contains("int"));
    }
}

#[test]
fn a_json_value_that_matches_no_branch_is_refused_or_else_encrypted() {
    let branch = |kind: &str| object(json!({"kind": {"const": kind}, "ssn": secret()}));
    for keyword in ["oneOf", "anyOf"] {
        let contract =
            json_schema(json!({keyword: [branch("a"), branch("b")]})).with_rule(encrypt());
        let value = json!({"kind": "public", "ssn": "SECRET"});
        let error = Topic::new(contract.clone()).write(&value).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidValue);
        let unchecked =
            Topic::with(contract, |it| it.property("json.fail.invalid.schema", "false"));
        assert_hidden_in(&unchecked, value);
    }
}

#[test]
fn a_json_tag_counts_wherever_it_stands() {
    let inner = object(json!({"b": secret()}));
    for (schema, value) in [
        (json!({"type": "array", "items": secret()}), json!(["SECRET", "SECRET"])),
        (json!({"type": "array", "items": inner}), json!([{"b": "SECRET", "c": "public"}])),
        (json!({"$ref": "#/definitions/secret"}), json!("SECRET")),
        (json!({"oneOf": [{"type": "null"}, secret()]}), json!("SECRET")),
        (json!({"anyOf": [secret(), secret()]}), json!("SECRET")),
        (pii(json!({})), json!({"any": ["SECRET", null]})),
        (json!({"additionalProperties": secret()}), json!({"x": "SECRET"})),
        (json!({"additionalProperties": inner}), json!({"x": {"b": "SECRET"}})),
        (json!({"patternProperties": {"^s_": secret()}}), json!({"s_1": "SECRET", "t": "public"})),
        (json!({"items": [{}, secret()]}), json!(["public", "SECRET", "public"])),
        (json!({"items": [{}], "additionalItems": secret()}), json!(["public", "SECRET"])),
        (json!({"if": {"required": ["x"]}, "then": inner}), json!({"x": 1, "b": "SECRET"})),
        (json!({"if": {"required": ["x"]}, "then": inner}), json!({"b": "public"})),
        (json!({"if": {"required": ["x"]}, "else": inner}), json!({"b": "SECRET"})),
        (json!({"dependencies": {"x": inner}}), json!({"x": 1, "b": "SECRET"})),
        (json!({"contains": secret()}), json!([1, "SECRET"])),
    ] {
        let mut schema = object(json!({"a": schema}));
        schema["definitions"] = json!({"secret": secret()});
        assert_hidden(json_schema(schema), json!({"a": value}));
    }
}

#[test]
fn what_no_valid_branch_evaluates_takes_the_tags_of_the_unevaluated() {
    let named = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
    let unmet = json!({"properties": {"b": true}, "required": ["absent"]});
    let rest = json!({"unevaluatedProperties": secret()});
    let members = json!({"a": "public", "b": "SECRET"});
    for (mut schema, value) in [
        (json!({"allOf": [named("a")], "unevaluatedProperties": secret()}), &members),
        (json!({"anyOf": [named("a"), unmet], "unevaluatedProperties": secret()}), &members),
        (json!({"if": unmet, "else": named("a"), "unevaluatedProperties": secret()}), &members),
        (json!({"allOf": [named("b"), rest]}), &json!({"b": "SECRET"})),
        (
            json!({"prefixItems": [true], "unevaluatedItems": secret()}),
            &json!(["public", "SECRET"]),
        ),
        (json!({"allOf": [{"items": true}, {"unevaluatedItems": secret()}]}), &json!(["SECRET"])),
    ] {
        schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
        assert_hidden(json_schema(schema), value.clone());
    }
}

#[test]
fn ciphertext_that_would_change_the_branch_is_refused() {
    let test = json!({"properties": {"country": {"const": "SECRET"}}});
    let mut schema = object(json!({"country": secret()}));
    schema["if"] = test;
    schema["then"] = object(json!({"ssn": secret()}));
    assert_refused(json_schema(schema), json!({"country": "SECRET", "ssn": "SECRET"}), "$.ssn");
}

#[test]
fn every_level_of_a_recursive_record_is_encrypted() {
    let value = json!({"ssn": "SECRET", "next": {"ssn": "SECRET", "next": {"ssn": "SECRET", "next": null}}});
    assert_hidden(
        avro(record("Link", json!({"ssn!": "string", "next": ["null", "Link"]}))),
        value.clone(),
    );
    let next = json!({"oneOf": [{"type": "null"}, {"$ref": "#"}]});
    assert_hidden(json_schema(object(json!({"ssn": secret(), "next": next}))), value);
    let value = json!({"ssn": "SECRET", "next": {"ssn": "SECRET", "next": {"ssn": "SECRET"}}});
    assert_hidden(proto3("message Link { string ssn = 1 [PII]; Link next = 2; }"), value);
}

#[test]
fn a_tag_beside_the_name_of_an_avro_type_covers_that_use() {
    let recursive =
        record("Link", json!({"text": "string", "next": ["null", pii(json!({"type": "Link"}))]}));
    assert_hidden(avro(recursive), json!({"text": "", "next": {"text": "SECRET", "next": null}}));
    let fields =
        json!({"a": record("Name", json!({"text": "string"})), "b": pii(json!({"type": "Name"}))});
    assert_hidden(avro(record("R", fields)), json!({"a": {"text": ""}, "b": {"text": "SECRET"}}));
}

#[test]
fn a_union_value_that_names_its_branch_is_encrypted() {
    #[derive(Serialize)]
    struct Card {
        number: &'static str,
    }
    #[derive(Serialize)]
    enum Payment {
        Card(Card),
    }
    let union = json!([secret(), record("Card", json!({"number!": "string"}))]);
    let topic = Topic::new(avro(union).with_rule(encrypt()));
    let named = Value::Branch("string".into(), Box::new(Value::String(SSN.into())));
    assert!(!shows(&topic.serializer.serialize_blocking(&named).unwrap(), SSN));
    let payment = Payment::Card(Card { number: SSN });
    assert!(!shows(&topic.serializer.serialize_blocking(&payment).unwrap(), SSN));
}

#[test]
fn a_rust_variant_named_after_the_record_is_that_record() {
    #[derive(Serialize)]
    enum Event {
        Person { id: i32, ssn: &'static str, note: &'static str },
    }
    for contract in people() {
        let topic = Topic::new(contract.with_rule(encrypt()));
        let event = Event::Person { id: 7, ssn: SSN, note: "hello" };
        let record = topic.serializer.serialize_blocking(&event).unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(topic.read(&record).unwrap(), person());
    }
}

#[test]
fn a_json_member_that_is_given_twice_leaves_no_copy_in_clear() {
    let [.., contract] = people();
    let topic = Topic::new(contract.with_rule(encrypt()));
    let text = PlainJson(r#"{"ssn": "SECRET 1", "s\u0073n": "SECRET 2"}"#);
    let record = topic.serializer.serialize_blocking(&text).unwrap();
    assert!(!shows(&record, "SECRET"));
    assert_eq!(topic.read(&record).unwrap(), json!({"ssn": "SECRET 2"}));
}

#[test]
fn protobuf_messages_maps_and_wrappers_are_entered() {
    let contract = proto3(
        "import 'google/protobuf/wrappers.proto';
        message R {
          Inner one = 1; repeated Inner many = 2; map<string, Inner> by_name = 3;
          map<string, string> notes = 4 [PII]; google.protobuf.StringValue wrapped = 5 [PII];
          message Inner { string ssn = 1 [PII]; string note = 2; }
        }",
    );
    let inner = json!({"ssn": "SECRET", "note": "public"});
    let value = json!({"one": inner, "many": [inner, inner], "by_name": {"public": inner},
        "notes": {"public": "SECRET"}, "wrapped": "SECRET"});
    assert_hidden(contract, value);
}

#[test]
fn a_tagged_message_inside_a_protobuf_any_is_refused() {
    let contract = proto3(
        "import 'google/protobuf/any.proto';
        message R { google.protobuf.Any detail = 1; }
        message Private { string ssn = 1 [PII]; }
        message Open { string note = 1; }",
    );
    let open = json!({"detail": {"@type": "type.googleapis.com/test.Open", "note": "public"}});
    assert_hidden(contract.clone(), open);
    let private = json!({"detail": {"@type": "type.googleapis.com/test.Private", "ssn": "SECRET"}});
    assert_refused(contract.clone(), private.clone(), "detail");
    assert_hidden(contract.clone().with_tag("test.R.detail", "PII"), private.clone());

    let letters = Collected::default();
    let refuse =
        condition("refuse", "false").with_on_failure("DLQ").with_param("dlq.topic", "dead");
    let topic = Topic::with(contract.with_rule(refuse).with_rule(encrypt()), |it| {
        it.dead_letter_sink(letters.clone())
    });
    topic.write(&private).unwrap_err();
    assert!(letters.text().contains("withheld") && !letters.text().contains("SECRET"));
}

#[test]
fn tags_that_are_not_a_list_of_strings_refuse_the_contract() {
    let field = json!({"name": "a", "type": "string", "confluent:tags": "PII"});
    let schemas = [
        avro(json!({"type": "record", "name": "R", "fields": [field]})),
        json_schema(object(json!({"a": {"confluent:tags": "PII"}}))),
    ];
    for contract in schemas {
        let error = crate::support::stored::write_under(contract, &json!({"a": ""})).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidContract);
        assert!(error.message().contains("confluent:tags"), "{error}");
    }
}
