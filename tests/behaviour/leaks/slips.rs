//! A slip in a contract refuses the write, and a rule that merely has nothing to cover does not.

use kafka_contracts::{Contract, ErrorKind, Format, Rule, RuleMode, RuleSet};
use serde_json::json;

use crate::support::{SSN, Topic, encrypt, people, person, shows, with_kek};

fn encrypting(tag: &str, mode: RuleMode) -> Rule {
    with_kek(Rule::transform("encrypt", "ENCRYPT", mode).with_tag(tag))
}

fn untagged(contract: Contract) -> Contract {
    Contract::new(contract.format, contract.schema.replace("PII", "OTHER"))
}

#[track_caller]
fn assert_slip(contract: Contract, says: &str) {
    let topic = Topic::new(contract);
    let error = topic.write(&person()).unwrap_err();
    assert_eq!(
        (error.kind(), error.rule()),
        (ErrorKind::InvalidContract, Some("encrypt")),
        "{error}"
    );
    assert!(error.message().contains(says), "{error}");
    assert!(topic.serializer.warm_up_blocking().is_err());
}

#[test]
fn a_tag_that_nearly_selects_a_field_is_refused() {
    for contract in people() {
        for tag in ["pii", "PIII", "PI", "P_II"] {
            // A slip is no word that the value may be written in clear, whatever the action says.
            assert_slip(
                contract
                    .clone()
                    .with_rule(encrypting(tag, RuleMode::WriteRead).with_on_failure("NONE")),
                "ssn",
            );
        }
        let distinct = contract.clone().with_property("protection.distinct.names", "PII");
        for (contract, tag) in [(&contract, "PCI"), (&contract, "SECRET"), (&distinct, "PIII")] {
            let topic =
                Topic::new(contract.clone().with_rule(encrypting(tag, RuleMode::WriteRead)));
            assert!(shows(&topic.write(&person()).unwrap(), SSN));
        }
    }
}

#[test]
fn a_path_that_names_nothing_is_refused_with_the_likely_one() {
    for (contract, record) in
        people().map(untagged).into_iter().zip(["test.Person", "test.Person", "$"])
    {
        let tagged = |path: &str| contract.clone().with_tag(path, "PII").with_rule(encrypt());
        assert_slip(tagged(&format!("{record}.SSN")), &format!("`{record}.ssn`"));
        assert_slip(tagged("**.snn"), "`**.ssn`");
        assert_slip(tagged("ssn"), "names no field");
        assert_eq!(Topic::new(tagged("**.iban")).round_trip(&person()).unwrap(), person());
        let unprotected = contract.clone().with_tag("nothing", "DOCS").with_rule(encrypt());
        assert!(Topic::new(unprotected).write(&person()).is_ok());
    }
    let [avro, ..] = people().map(untagged);
    assert_slip(
        avro.clone().with_tag("test.Person", "PII").with_rule(encrypt()),
        "`test.Person.*`",
    );
    let renamed =
        avro.schema.replace(r#""name": "ssn""#, r#""name": "tax_id", "aliases": ["ssn"]"#);
    assert_slip(
        Contract::new(Format::Avro, renamed).with_tag("**.ssn", "PII").with_rule(encrypt()),
        "`**.tax_id`",
    );
}

#[test]
fn a_misspelt_keyword_is_refused() {
    let [avro, _, json] = people();
    for (contract, keyword) in [(avro, "confluent:tag"), (json, "Confluent.Tags")] {
        let schema = contract.schema.replace("confluent:tags", keyword);
        assert_slip(Contract::new(contract.format, schema).with_rule(encrypt()), keyword);
    }
}

#[test]
fn a_rule_that_no_write_runs_is_refused() {
    for contract in people() {
        assert_slip(contract.clone().with_rule(encrypting("PII", RuleMode::Read)), "`WRITEREAD`");
        assert_slip(
            contract.clone().with_rule(encrypting("PII", RuleMode::UpDown)),
            "`domainRules`",
        );
        let mut misplaced = contract.clone();
        misplaced
            .rule_set
            .get_or_insert_with(RuleSet::default)
            .encoding_rules
            .push(encrypt().with_on_failure("NONE"));
        assert_slip(misplaced, "`domainRules`");
        let mut reading = encrypting("PII", RuleMode::Read);
        reading.name = "decrypt".into();
        let topic =
            Topic::new(contract.with_rule(encrypting("PII", RuleMode::Write)).with_rule(reading));
        assert_eq!(topic.round_trip(&person()).unwrap(), person());
    }
}

#[test]
fn a_warm_up_fails_if_every_record_has_a_value_that_cannot_be_encrypted() {
    let schema = |kind| json!({"type": "record", "name": "R", "fields": [{"name": "age", "type": kind, "confluent:tags": ["PII"]}]});
    let warm_up = |kind| {
        Topic::new(Contract::new(Format::Avro, schema(kind).to_string()).with_rule(encrypt()))
            .serializer
            .warm_up_blocking()
    };
    assert_eq!(warm_up(json!("int")).unwrap_err().path(), Some("age"));
    assert!(warm_up(json!(["null", "int"])).is_ok());
}

#[test]
fn several_tags_in_one_string_are_refused() {
    for contract in people() {
        assert_slip(contract.clone().with_rule(encrypting("PII, PCI", RuleMode::WriteRead)), "ssn");
        let joined = Contract::new(contract.format, contract.schema.replace("PII", "PCI,PII"));
        assert_slip(joined.with_rule(encrypt()), "ssn");
    }
}

#[test]
fn a_path_that_ends_in_a_field_which_stands_elsewhere_is_refused() {
    let user = json!({"properties": {"user": {"properties": {"ssn": {"type": "string"}}}}});
    for path in ["$.ssn", "$..ssn", "$.properties.user.properties.ssn"] {
        let contract = Contract::new(Format::Json, user.to_string()).with_tag(path, "PII");
        assert_slip(contract.with_rule(encrypt()), "`$.user.ssn`");
    }
    let user =
        json!({"type": "record", "name": "Account", "fields": [{"name": "ssn", "type": "string"}]});
    let top = json!({"type": "record", "name": "Top", "fields": [{"name": "user", "type": user}]});
    let contract = Contract::new(Format::Avro, top.to_string()).with_tag("**.user.ssn", "PII");
    assert_slip(contract.with_rule(encrypt()), "`Account.ssn`");
}

#[test]
fn a_default_path_passes_over_a_field_that_is_another_word() {
    for contract in people().map(untagged) {
        let topic = Topic::new(contract.with_tag("**.ssl", "PII").with_rule(encrypt()));
        assert_eq!(topic.round_trip(&person()).unwrap(), person());
    }
}

#[test]
fn a_guard_that_nearly_names_a_field_is_refused() {
    let mask = |guard: &str| {
        Rule::transform("encrypt", "CEL_FIELD", RuleMode::Write).with_expr(format!("{guard} ; '*'"))
    };
    for contract in people() {
        for (guard, meant) in [
            ("name == 'SSN'", "`ssn`"),
            ("name in ['snn', 'iban']", "`ssn`"),
            ("'pii' in tags", "`PII`"),
            ("typeName == 'string'", "`STRING`"),
        ] {
            assert_slip(contract.clone().with_rule(mask(guard)), meant);
        }
        for guard in ["name == 'iban'", "name == 'ssl'", "'PCI' in tags"] {
            let topic = Topic::new(contract.clone().with_rule(mask(guard)));
            assert_eq!(topic.round_trip(&person()).unwrap(), person());
        }
    }
}

#[test]
fn a_random_record_key_is_refused_whatever_the_action_says() {
    for contract in people() {
        let registry = kafka_contracts::registry::EmbeddedRegistry::new();
        registry.add("people-key", contract.with_rule(encrypt().with_on_failure("NONE"))).unwrap();
        let serializer =
            crate::support::builder(&registry).build().unwrap().serializer("people").for_keys();
        let error = serializer
            .serialize_blocking(&kafka_contracts::PlainJson(person().to_string()))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidRule);
    }
}
