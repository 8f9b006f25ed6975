//! Rules and metadata that a registry holds inside a schema's text.

use kafka_contracts::{
    Contract, ErrorKind, Format, PlainJson, Reference, Selection, Version,
    registry::{Compatibility, Deletion, EmbeddedRegistry, RegistryAdmin, RegistryConfig},
};
use kafka_contracts_registry::RegistryServer;
use kafka_contracts_serdes::internal::EmbeddedRules;
use serde_json::json;

use crate::support::{
    SSN, SUBJECT, TOPIC, Topic, builder, condition, encrypt, people, person, shows,
};

/// What a registry without rules holds for `contract`.
fn embedded(contract: &Contract) -> Contract {
    EmbeddedRules::of(contract).embed_beside(contract, &Contract::new(contract.format, "")).unwrap()
}

fn guarded(contract: &Contract) -> Contract {
    contract.clone().with_rule(condition("positive", "message.id > 0")).with_rule(encrypt())
}

fn with_one_more_field(contract: &Contract) -> Contract {
    let schema = match contract.format {
        Format::Avro => {
            contract.schema.replace("}]}", r#"}, {"name": "x", "type": "int", "default": 0}]}"#)
        }
        Format::Protobuf => contract.schema.replace("= 3;", "= 3; int32 x = 4;"),
        _ => contract.schema.replace(r#""id":"#, r#""x": {"type": "integer"}, "id":"#),
    };
    Contract::new(contract.format, schema)
}

fn unchecked_registry() -> EmbeddedRegistry {
    let registry = EmbeddedRegistry::new();
    registry.configure(&RegistryConfig::new().with_compatibility(Compatibility::None)).unwrap();
    registry
}

#[test]
fn every_kind_of_schema_gives_back_its_rules_and_its_text() {
    let record = r#"{"type": "record", "name": "R", "fields": [], "x": 1.10}"#;
    for (format, schema, plain) in [
        (Format::Avro, record, None),
        (Format::Avro, &format!(r#"["null", {record}, "int"]"#), None),
        (Format::Avro, r#""string""#, Some(r#"{"type":"string"}"#)),
        (Format::Avro, r#"["null", "long"]"#, Some(r#"["null", {"type":"long"}]"#)),
        (Format::Json, "{ }", None),
        (Format::Json, "{\n  \"properties\": {\"kafka-contracts:rules\": {}}\n}\n", None),
        (Format::Json, "true", Some("{}")),
        (Format::Protobuf, "syntax = 'proto3'; message R {} // the end", None),
        (Format::Protobuf, "syntax = 'proto3'; option swift_prefix = 'A'; message R {}\n", None),
    ] {
        let contract = Contract::new(format, schema).with_rule(condition("r", "'\"}' != '\\n'"));
        assert_eq!(EmbeddedRules::find_in(&contract).unwrap(), None);
        let (rules, text) = EmbeddedRules::find_in(&embedded(&contract)).unwrap().unwrap();
        assert_eq!((&rules.rule_set, &*text), (&contract.rule_set, plain.unwrap_or(schema)));
        for normalize in [false, true] {
            let (registry, mut config) = (EmbeddedRegistry::new(), RegistryConfig::new());
            config.normalize = Some(normalize);
            registry.configure(&config).unwrap();
            let stored =
                registry.add(SUBJECT, embedded(&contract)).unwrap().with_embedded_rules().unwrap();
            assert_eq!(stored.contract.rule_set, contract.rule_set, "{schema}");
            registry.add("plain", stored.contract).unwrap();
        }
    }
}

#[test]
fn what_cannot_be_embedded_is_refused() {
    let unclosed = guarded(&Contract::new(Format::Protobuf, "message R {} /* "));
    assert!(EmbeddedRules::of(&unclosed).embed_in(&unclosed).is_err());
    let rule = condition("r", "true");
    let mut sensitive = people()[0].clone().with_property("token", "s3cret");
    sensitive.metadata.as_mut().unwrap().sensitive.insert("token".into());
    for (contract, words) in [
        (sensitive, "`token` is sensitive"),
        (Contract::new(Format::Avro, r#"["a.A", "a.B"]"#).with_rule(rule.clone()), "no place"),
        (
            Contract::new(
                Format::Protobuf,
                "option swift_prefix = ''; option php_class_prefix = '';",
            ),
            "remove one",
        ),
    ] {
        let error = EmbeddedRules::of(&contract).embed_in(&contract).unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("s3cret"), "{error}");
    }
}

#[test]
fn embedded_rules_run_with_no_setting() {
    for contract in people() {
        let topic = Topic::new(embedded(&guarded(&contract)));
        let record = topic.write(&person()).unwrap();
        assert!(!shows(&record, SSN));
        assert_eq!(topic.read(&record).unwrap(), person());
        let refused = topic.write(&json!({"id": -1, "ssn": SSN, "note": ""})).unwrap_err();
        assert_eq!(refused.rule(), Some("positive"));
    }
}

#[test]
fn the_rules_of_a_referenced_contract_may_be_embedded() {
    let registry = EmbeddedRegistry::new();
    registry.add("person", embedded(&people()[0].clone().with_rule(encrypt()))).unwrap();
    let root =
        r#"{"type": "record", "name": "R", "fields": [{"name": "p", "type": "test.Person"}]}"#;
    let root = Contract::new(Format::Avro, root).with_reference(Reference::new(
        "test.Person",
        "person",
        1,
    ));
    registry.add(SUBJECT, root).unwrap();
    let serializer = builder(&registry).build().unwrap().serializer(TOPIC);
    assert!(!shows(&serializer.serialize_blocking(&json!({"p": person()})).unwrap(), SSN));
}

#[test]
fn rules_of_both_kinds_must_agree() {
    let whole = guarded(&people()[0]).with_property("owner", "shop");
    let both = EmbeddedRules::of(&whole).embed_beside(&whole, &whole).unwrap();
    assert_eq!(Topic::new(both.clone()).round_trip(&person()).unwrap(), person());
    for differing in
        [both.clone().with_rule(condition("more", "true")), both.with_tag("**.note", "PII")]
    {
        let error = Topic::new(differing).write(&person()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidContract && error.message().contains("differ"),
            "{error}"
        );
    }
}

#[test]
fn a_damaged_or_later_form_is_an_error_and_never_a_contract_without_rules() {
    let [avro, protobuf, _] = people().map(|it| embedded(&guarded(&it)));
    for (contract, from, to, words) in [
        (&avro, r#""version":1"#, r#""version":2"#, "upgrade"),
        (&avro, r#""ruleSet""#, r#""ruleset""#, "damaged"),
        (&avro, r#""version":1"#, r#""version":"1""#, "damaged"),
        (&protobuf, "rules:e", "rules:!", "damaged"),
    ] {
        let changed = Contract::new(contract.format, contract.schema.replace(from, to));
        assert_ne!(changed.schema, contract.schema);
        let error = Topic::new(changed).write(&person()).unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn a_version_that_has_lost_embedded_protection_is_refused_until_that_is_meant() {
    for contract in people() {
        let registry = unchecked_registry();
        let write = || {
            let serializer = builder(&registry).build().unwrap().serializer(TOPIC);
            serializer.serialize_blocking(&PlainJson(person().to_string()))
        };
        registry.add(SUBJECT, embedded(&guarded(&contract))).unwrap();
        for plain in [contract.clone(), with_one_more_field(&contract)] {
            registry.add(SUBJECT, plain).unwrap();
            let error = write().unwrap_err();
            assert!(error.message().contains("--embed-rules"), "{error}");
        }
        registry.add(SUBJECT, embedded(&contract)).unwrap();
        assert!(shows(&write().unwrap(), SSN));
    }
}

#[tokio::test]
async fn a_programs_own_schema_finds_and_inherits_embedded_rules() {
    use kafka_contracts::registry::Registry;
    for contract in people() {
        let registry = unchecked_registry();
        registry.add(SUBJECT, contract.clone()).unwrap();
        registry.add(SUBJECT, embedded(&guarded(&contract))).unwrap();
        for (own, selection, latest) in [
            (contract.clone(), Selection::LookUp, 2),
            (contract.clone(), Selection::AutoRegister, 2),
            (with_one_more_field(&contract), Selection::AutoRegister, 3),
            (contract.clone(), Selection::LookUp, 3),
        ] {
            let serializer = builder(&registry).build().unwrap().serializer(TOPIC);
            let serializer = serializer.with_schema(own).with_selection(selection);
            assert!(!shows(
                &serializer.serialize(&PlainJson(person().to_string())).await.unwrap(),
                SSN
            ));
            let stored = registry.version(&SUBJECT.into(), Version::Latest).await.unwrap();
            assert_eq!((stored.version, stored.contract.rule_set), (Some(latest), None));
        }
    }
}

/// A registry without rules, and a new client of it for each call.
fn community() -> (RegistryServer, impl Fn() -> kafka_contracts::Serializer) {
    let server = RegistryServer::start().unwrap();
    server.set_community_edition(true);
    let unchecked = RegistryConfig::new().with_compatibility(Compatibility::None);
    server.registry().configure(&unchecked).unwrap();
    let url = server.url().to_owned();
    (server, move || kafka_contracts::connect(&url).unwrap().serializer(TOPIC))
}

fn masked(contract: &Contract) -> Contract {
    let mask =
        kafka_contracts::Rule::transform("mask", "CEL_FIELD", kafka_contracts::RuleMode::Write);
    contract.clone().with_rule(mask.with_tag("PII").with_expr("'***'"))
}

#[test]
fn embedded_protection_is_not_lost_through_a_reference() {
    let [plain, ..] = people();
    let root = |of_p: &str| {
        let fields = format!(r#"[{{"name": "p", "type": {of_p}}}]"#);
        Contract::new(
            Format::Avro,
            format!(r#"{{"type": "record", "name": "R", "fields": {fields}}}"#),
        )
    };
    let referring = |subject, version| {
        root(r#""test.Person""#).with_reference(Reference::new("test.Person", subject, version))
    };
    let (server, serializer) = community();
    let write = || serializer().serialize_blocking(&json!({"p": person()}));
    let registry = server.registry();
    for version in [embedded(&masked(&plain)), plain.clone()] {
        registry.add("person", version).unwrap();
    }
    registry.add("copy", plain.clone()).unwrap();
    registry.add(SUBJECT, referring("person", 1)).unwrap();
    assert!(!shows(&write().unwrap(), SSN));
    for lost in [root(&plain.schema), referring("copy", 1), referring("person", 2)] {
        registry.add(SUBJECT, lost).unwrap();
        let error = write().unwrap_err();
        assert!(error.message().contains("has lost the embedded rules of version 1"), "{error}");
    }
    // This version says that it has no rules.
    registry.add("person", embedded(&plain)).unwrap();
    registry.add(SUBJECT, referring("person", 3)).unwrap();
    assert!(shows(&write().unwrap(), SSN));
    // The rules may also be lost by a step back.
    registry.add("copy", embedded(&masked(&plain))).unwrap();
    registry.add(SUBJECT, referring("copy", 2).with_property("try", "2")).unwrap();
    assert!(!shows(&write().unwrap(), SSN));
    registry.add(SUBJECT, referring("copy", 1).with_property("try", "3")).unwrap();
    assert!(write().unwrap_err().message().contains("has lost the embedded rules of version 6"));
}

#[tokio::test]
async fn a_deleted_version_takes_no_protection_from_its_group() {
    let [plain, ..] = people();
    for drops_rules in [true, false] {
        let (server, serializer) = community();
        server.set_community_edition(drops_rules);
        let (registry, guarded) = (server.registry(), masked(&plain));
        for (contract, major) in [(&guarded, "1"), (&plain, "1"), (&plain, "2"), (&guarded, "3")] {
            let mut contract = contract.clone().with_property("major", major);
            contract.rule_set.get_or_insert_default();
            registry
                .add(SUBJECT, if drops_rules { embedded(&contract) } else { contract })
                .unwrap();
        }
        for number in [2, 3] {
            registry.delete_version(&SUBJECT.into(), number.into(), Deletion::Soft).await.unwrap();
        }
        let write = |major| {
            serializer()
                .with_selection(Selection::group("major", major))
                .serialize_blocking(&person())
        };
        assert!(!shows(&write("1").unwrap(), SSN));
        assert!(write("2").unwrap_err().message().contains("only a deleted version"));
    }
}

#[test]
fn a_schema_that_was_copied_with_its_rules_is_registered_with_them_once() {
    let (server, serializer) = community();
    let stored = embedded(&masked(&people()[0]));
    server.registry().add(SUBJECT, stored.clone()).unwrap();
    let copying = serializer().with_schema(stored).with_selection(Selection::AutoRegister);
    let record = copying.serialize_blocking(&person()).unwrap();
    assert_eq!(record, serializer().serialize_blocking(&person()).unwrap());
    assert!(!shows(&record, SSN));
}
