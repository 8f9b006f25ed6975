//! Which version a generated type writes with, and what it reads from the others.

use kafka_contracts::{
    Contract, Contracts, ErrorKind, PlainJson, Serialized,
    authoring::ContractFile,
    registry::{Compatibility, EmbeddedRegistry, RegistryConfig},
};

use crate::{
    support::{SUBJECT, TOPIC, builder, condition, shows},
    types::{first, migrated, second},
};

const CARD: &str = "4111111111111111";

fn contract(name: &str) -> Contract {
    let path = format!("{}/tests/typed/versions/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    ContractFile::load(path).unwrap().contract().clone()
}

fn changed(name: &str, from: &str, to: &str) -> Contract {
    let path = format!("tests/typed/versions/{name}.yaml");
    let text = crate::cases::read(&path);
    assert!(text.contains(from));
    ContractFile::parse(&text.replace(from, to), path).unwrap().contract().clone()
}

/// A client of a subject with these versions, whose ids count from 1.
fn client(versions: impl IntoIterator<Item = Contract>) -> Contracts {
    let (registry, mut config) = (EmbeddedRegistry::new(), RegistryConfig::default());
    config.compatibility = Some(Compatibility::None);
    registry.configure(&config).unwrap();
    versions.into_iter().for_each(|it| _ = registry.add(SUBJECT, it).unwrap());
    builder(&registry).build().unwrap()
}

fn order() -> first::Order {
    first::Order { cents: 5, card: CARD.into() }
}

fn id(record: &Serialized) -> u8 {
    record.bytes().unwrap()[4]
}

#[test]
fn it_writes_under_the_newest_version_that_it_fits() {
    let demanding = changed("second", ", default: none", "");
    let contracts = client([contract("first"), contract("second"), demanding]);
    let record = contracts.serializer(TOPIC).serialize_blocking(&order()).unwrap();
    assert_eq!((id(&record), shows(&record, CARD)), (2, false));
    let read = contracts.deserializer(TOPIC).deserialize_blocking(&record).unwrap();
    assert_eq!(read, Some(second::Order { cents: 5, card: CARD.into(), note: "none".into() }));
}

#[test]
fn it_reads_older_and_newer_versions() {
    let contracts = client([contract("first"), contract("second")]);
    let newer = second::Order { cents: 5, card: CARD.into(), note: "gift".into() };
    let record = contracts.serializer(TOPIC).serialize_blocking(&newer).unwrap();
    assert_eq!(contracts.deserializer(TOPIC).deserialize_blocking(&record).unwrap(), Some(order()));
}

#[test]
fn a_migration_runs_between_types_that_have_one_schema() {
    let contracts = client([contract("second"), contract("migrated")]);
    let (serializer, deserializer) = (contracts.serializer(TOPIC), contracts.deserializer(TOPIC));
    let old = second::Order { cents: 5, card: CARD.into(), note: "gift".into() };
    let new = migrated::Order { cents: 50, card: CARD.into(), note: "gift".into() };
    let records = [serializer.serialize_blocking(&old), serializer.serialize_blocking(&new)];
    for (record, version) in records.map(Result::unwrap).iter().zip([1, 2]) {
        assert_eq!(id(record), version);
        assert_eq!(deserializer.deserialize_blocking(record).unwrap(), Some(old.clone()));
        assert_eq!(deserializer.deserialize_blocking(record).unwrap(), Some(new.clone()));
    }
}

#[test]
fn it_never_falls_back_to_a_version_that_protects_less() {
    let mut unprotected = contract("first");
    unprotected.rule_set = None;
    for later in [vec![], vec![changed("second", ", default: none", "")]] {
        let contracts = client([unprotected.clone()].into_iter().chain(later));
        let error = contracts.serializer(TOPIC).serialize_blocking(&order()).unwrap_err();
        assert!(error.to_string().contains("protects less"), "{error}");
    }
}

#[test]
fn the_registrys_rules_decide() {
    let contracts = client([contract("first").with_rule(condition("large", "message.cents > 9"))]);
    let error = contracts.serializer(TOPIC).serialize_blocking(&order()).unwrap_err();
    assert_eq!(error.rule(), Some("large"));
}

#[test]
fn warm_up_names_every_field_that_differs() {
    let mut other = changed("second", "type: long", "type: boolean");
    other.schema = other.schema.replace("\"note\"", "\"remark\"");
    let contracts = client([other]);
    let serializer = contracts.serializer(TOPIC);
    let error = serializer.warm_up_for_blocking::<second::Order>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TypeMismatch);
    assert!(["cents", "note"].iter().all(|it| error.to_string().contains(it)), "{error}");

    let deserializer = contracts.deserializer(TOPIC);
    let error = deserializer.warm_up_for_blocking::<second::Order>().unwrap_err();
    assert!(error.to_string().contains("cents"), "{error}");
    let record = serializer.serialize_blocking(&PlainJson(r#"{"cents": true, "card": "c"}"#));
    let error = deserializer.deserialize_blocking::<second::Order>(&record.unwrap()).unwrap_err();
    assert_eq!(error.path(), Some("cents"), "{error:?}");

    let contracts = client([contract("first"), contract("second")]);
    contracts.serializer(TOPIC).warm_up_for_blocking::<first::Order>().unwrap();
    contracts.deserializer(TOPIC).warm_up_for_blocking::<first::Order>().unwrap();
}
