//! Protection follows a value that a transform copies.

use kafka_contracts::{Contract, ErrorKind, Format, Rule, RuleMode, Value};
use serde_json::json;

use crate::support::{SSN, Topic, encrypt, people, person, shows};

#[test]
fn a_copy_to_an_unprotected_field_is_refused_unless_the_rule_allows_it() {
    let rule = |kind, expr: &str| Rule::transform("copy", kind, RuleMode::Write).with_expr(expr);
    let noting = |note: &str| {
        rule("CEL", &format!("{{'id': message.id, 'ssn': message.ssn, 'note': {note}}}"))
    };
    for contract in people() {
        let write = |rule: Rule| {
            Topic::new(contract.clone().with_rule(rule).with_rule(encrypt())).write(&person())
        };
        for copy in [
            noting("message.ssn"),
            noting("message.ssn.substring(7)"),
            rule("CEL_FIELD", "name == 'note' ; value + message.ssn"),
            rule("JSONATA", "$merge([$, {'note': $string($)}])"),
        ] {
            let error = write(copy.clone()).unwrap_err();
            assert_eq!(
                (error.kind(), error.rule()),
                (ErrorKind::InvalidContract, Some("copy")),
                "{error}"
            );
            assert!(shows(
                &write(copy.with_param("protection.allow.copy", "true")).unwrap(),
                "1120"
            ));
        }
        for harmless in [
            noting("message.ssn.startsWith('0') ? 'old' : string(size(message.ssn))"),
            rule("JSONATA", "$merge([$, {'ssn': note & ssn}])"),
        ] {
            assert!(!shows(&write(harmless).unwrap(), SSN));
        }
    }
}

#[test]
fn a_value_that_fits_a_protected_branch_too_has_to_name_its_own() {
    let branch = |name, tags| json!({"type": "record", "name": name, "fields": [{"name": "id", "type": "string", "confluent:tags": tags}]});
    let schema = json!([branch("Company", json!([])), branch("Person", json!(["PII"]))]);
    let topic = Topic::new(Contract::new(Format::Avro, schema.to_string()).with_rule(encrypt()));
    assert!(topic.write(&json!({"id": SSN})).unwrap_err().message().contains("fits both"));
    for (name, is_shown) in [("Company", true), ("Person", false)] {
        let value = Value::Branch(
            name.into(),
            Box::new(Value::Map(vec![("id".into(), Value::String(SSN.into()))])),
        );
        assert_eq!(shows(&topic.serializer.serialize_blocking(&value).unwrap(), SSN), is_shown);
    }
}

#[test]
fn a_generated_message_may_not_have_a_field_that_the_schema_lacks() {
    #[derive(Clone, PartialEq, prost::Message)]
    struct Other {
        #[prost(string, tag = "9")]
        ssn: String,
    }
    let ([_, contract, _], message) = (people(), Other { ssn: SSN.into() });
    let write = |contract| {
        Topic::new(contract).serializer.serialize_blocking(&kafka_contracts::Protobuf(&message))
    };
    assert_eq!(write(contract.clone().with_rule(encrypt())).unwrap_err().rule(), Some("encrypt"));
    assert!(write(contract).is_ok());
}
