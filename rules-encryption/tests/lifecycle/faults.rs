//! Outages, denials and deletions.

use kafka_contracts_serdes::{ErrorKind, Kek, Value, rules::FieldType};

use crate::{client::*, fakes::*};

const QUICK: &[(&str, &str)] = &[("cache.expiry.secs", "1")];

/// A writer and a reader in two processes, both with their key, and a value.
fn warm(services: &Services) -> (Running, Running, String) {
    let writer = Client::new(services, QUICK).writer(&rotating());
    let reader = Client::new(services, QUICK).reader(&rotating());
    let sealed = writer.text("secret").unwrap();
    reader.text(&sealed).unwrap();
    (writer, reader, sealed)
}

#[test]
fn without_a_key_the_error_says_whether_to_retry_and_an_outage_is_not_remembered() {
    for call in ["kek", "create_kek", "dek", "wrap", "create_dek", "unwrap"] {
        for fault in [outage(), denial()] {
            let services = Services::default();
            services.fail(call, fault.clone());
            let writer = Client::new(&services, &[]).writer(&rule());
            let error = writer.text("secret").unwrap_err();
            assert_eq!((error.kind(), error.is_retriable()), (fault.kind(), fault.is_retriable()));
            services.recover();
            if fault.is_retriable() {
                let sealed = writer.text("secret").unwrap();
                let read = Client::new(&services, &[]).reader(&rule()).text(&sealed);
                assert_eq!(read.unwrap(), "secret", "the key was not stored");
            }
        }
    }
}

#[test]
fn cached_keys_outlast_an_outage_without_a_wait() {
    for call in ["kek", "dek", "unwrap"] {
        let services = Services::default();
        let (writer, reader, sealed) = warm(&services);
        services.fail(call, outage());
        let before = services.calls(call);
        eventually(|| {
            assert_eq!(writer.version_in_use(), 1);
            assert!(reader.attempt(&Value::String(sealed.clone()), FieldType::String).is_ok());
            services.calls(call) >= before + 4
        });
    }
}

#[test]
fn a_rule_compiled_during_an_outage_finds_the_cached_key() {
    let services = Services::default();
    let client = Client::new(&services, &[]);
    let sealed = client.writer(&rule()).text("secret").unwrap();
    services.fail("kek", outage());
    assert_eq!(client.reader(&rule().with_tag("PII")).text(&sealed).unwrap(), "secret");
}

#[test]
fn revoked_access_takes_effect_and_so_does_its_return() {
    let services = Services::default();
    let (writer, reader, sealed) = warm(&services);
    services.fail("unwrap", denial());
    eventually(|| writer.text("x").is_err_and(|error| error.kind() == ErrorKind::Denied));
    eventually(|| reader.text(&sealed).is_err_and(|error| error.kind() == ErrorKind::Denied));
    let before = services.calls("unwrap");
    assert!((0..1000).all(|_| reader.text(&sealed).is_err()));
    assert!(services.calls("unwrap") < before + 20, "each record asks the KMS");
    services.recover();
    eventually(|| reader.text(&sealed).is_ok() && writer.text("x").is_ok());
}

#[test]
fn soft_deletion_stops_writers_and_permanent_deletion_stops_readers() {
    let services = Services::default();
    let (writer, reader, sealed) = warm(&services);
    services.state().deks.values_mut().for_each(|dek| dek.deleted = true);
    eventually(|| writer.text("x").is_err());
    assert_eq!(reader.text(&sealed).unwrap(), "secret");
    services.state().deks.clear();
    eventually(|| reader.text(&sealed).is_err_and(|error| error.kind() == ErrorKind::NotFound));
}

#[test]
fn a_key_that_was_deleted_and_made_anew_replaces_the_cached_one() {
    let services = Services::default();
    let (writer, reader, _) = warm(&services);
    services.state().deks.clear();
    let fresh = Client::new(&services, &[]);
    let sealed = fresh.writer(&rotating()).text("new").unwrap();
    eventually(|| reader.text(&sealed).is_ok());
    eventually(|| fresh.reader(&rotating()).text(&writer.text("x").unwrap()).is_ok());
}

#[test]
fn alternate_keys_are_tried_in_order_and_any_outage_makes_the_failure_retriable() {
    let services = Services::default();
    let mut kek = Kek::new("kek", "fake-kms", "main");
    kek.kms_props.insert("encrypt.alternate.kms.key.ids".into(), "second, third".into());
    services.state().keks.insert((None, "kek".into()), kek);
    services.fail("wrap main", outage());
    services.fail("wrap second", denial());
    let sealed = Client::new(&services, &[]).writer(&rule()).text("secret").unwrap();
    let read = |settings| Client::new(&services, settings).reader(&rule()).text(&sealed);
    assert_eq!(read(&[]).unwrap(), "secret");

    services.state().keks.values_mut().for_each(|kek| kek.kms_props.clear());
    assert!(!read(&[]).unwrap_err().is_retriable());
    let setting = [("encrypt.alternate.kms.key.ids", "third")];
    assert_eq!(read(&setting).unwrap(), "secret");
    services.fail("unwrap third", outage());
    assert!(read(&setting).unwrap_err().is_retriable());
}

#[test]
fn a_key_under_the_wrong_number_is_refused() {
    let services = Services::default();
    Client::new(&services, &[]).writer(&rotating()).text("x").unwrap();
    for version in [0, u32::MAX] {
        services.state().deks.values_mut().for_each(|dek| dek.version = version);
        let error = Client::new(&services, &[]).writer(&rotating()).text("x").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Registry);
    }
}

#[test]
fn nothing_holds_the_keys_once_their_client_is_gone() {
    let services = std::sync::Arc::new(Services::default());
    let (store, none) = (Some(services.clone() as _), Default::default());
    let keyring =
        kafka_contracts_rules_encryption::Keyring::new(store, vec![services.clone()], &none);
    Client::of(keyring.unwrap()).writer(&rule()).text("x").unwrap();
    eventually(|| std::sync::Arc::strong_count(&services) == 1);
}
