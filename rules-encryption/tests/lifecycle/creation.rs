//! Finding and creating keys.

use std::{sync::Arc, time::Duration};

use kafka_contracts_rules_encryption::Keyring;
use kafka_contracts_serdes::{
    Direction, ErrorKind, Kek, Properties, internal::support::runtime::block_on,
    rules::CompiledRule,
};

use crate::{client::*, fakes::*};

#[test]
fn concurrent_first_writes_make_one_key_and_one_wrap_call_whatever_the_cache() {
    for settings in [&[][..], &[("cache.size", "0"), ("cache.expiry.secs", "0")]] {
        let services = Services::default();
        services.state().latency = Duration::from_millis(5);
        let writer = Client::new(&services, settings).writer(&rotating());
        at_once(64, || writer.text("secret").unwrap());
        assert_eq!(services.versions(), [1]);
        assert_eq!(["wrap", "create_dek", "create_kek"].map(|call| services.calls(call)), [1; 3]);
    }
}

#[test]
fn producers_that_lose_the_race_for_the_first_key_use_the_winners() {
    let services = Services::default();
    services.state().latency = Duration::from_millis(30);
    let sealed = at_once(8, || Client::new(&services, &[]).writer(&rule()).text("secret").unwrap());
    assert!(services.calls("create_kek") > 1 && services.calls("create_dek") > 1, "no race");
    let reader = Client::new(&services, &[]).reader(&rule());
    assert!(sealed.iter().all(|sealed| reader.text(sealed).unwrap() == "secret"));
}

#[test]
fn keys_are_told_apart_by_kek_subject_context_and_algorithm() {
    let services = Services::default();
    let client = Client::new(&services, &[]);
    let other_kek = rule().with_param("encrypt.kek.name", "other");
    let places = [
        (rule(), SUBJECT),
        (rule(), "orders-key"),
        (rule().with_param("encrypt.kms.key.id", "eu"), ":.eu:orders-value"),
        (rule().with_param("encrypt.dek.algorithm", "AES128_GCM"), SUBJECT),
        (other_kek.with_param("encrypt.kms.key.id", "second"), SUBJECT),
    ];
    let run = |(rule, subject): &(_, &str), direction, text: &str| {
        client.compile(rule, subject, direction).unwrap().text(text)
    };
    let sealed = places.each_ref().map(|place| run(place, Direction::Write, "secret").unwrap());
    for (reader, place) in places.iter().enumerate() {
        for (writer, sealed) in sealed.iter().enumerate() {
            assert_eq!(run(place, Direction::Read, sealed).is_ok(), reader == writer);
        }
    }
    assert_eq!(services.state().keks.len(), 3);
}

#[test]
fn a_shared_dek_subject_comes_from_the_rule_or_else_the_settings() {
    let services = Services::default();
    let siv = rule().with_param("encrypt.dek.algorithm", "AES256_SIV");
    let shared = siv.clone().with_param("encrypt.dek.subject", "people");
    let write = |rule, subject, settings| {
        let writer = Client::new(&services, settings).compile(rule, subject, Direction::Write);
        writer.unwrap().text("jane").unwrap()
    };
    let joined = write(&shared, "orders-value", &[]);
    assert_eq!(write(&shared, "visits-value", &[("encrypt.dek.subject", "other")]), joined);
    assert_eq!(write(&siv, "calls-value", &[("encrypt.dek.subject", "people")]), joined);
    assert_ne!(write(&siv, "orders-value", &[]), joined);
    assert_ne!(write(&shared, ":.eu:orders-value", &[]), joined);
}

#[test]
fn a_shared_kek_needs_no_provider() {
    let services = Services::default();
    let mut kek = Kek::new("kek", "fake-kms", "main");
    kek.shared = true;
    services.state().keks.insert((None, "kek".into()), kek);
    let store = Arc::new(services);
    let client =
        || Client::of(Keyring::new(Some(store.clone()), vec![], &Properties::new()).unwrap());
    let sealed = client().writer(&rotating()).text("secret").unwrap();
    assert_eq!(client().reader(&rotating()).text(&sealed).unwrap(), "secret");
}

#[test]
fn a_missing_store_or_provider_is_named_and_nothing_is_stored() {
    let none = Client::of(Keyring::new(None, Vec::new(), &Properties::new()).unwrap());
    assert!(none.writer(&rule()).text("x").unwrap_err().message().contains("key store"));
    let services = Services::default();
    for (kms_type, advice) in [("hcvault", "`kms-vault` feature"), ("fake-kmss", "`fake-kms`?")] {
        let rule = rule().with_param("encrypt.kms.type", kms_type);
        let error = Client::new(&services, &[]).writer(&rule).text("x").unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.message().contains(advice), "{error}");
    }
    assert!(services.state().keks.is_empty());
}

#[test]
fn the_later_provider_of_a_type_is_used() {
    let (first, second) = (Arc::new(Services::default()), Arc::new(Services::default()));
    let none = Properties::new();
    let keyring = Keyring::new(Some(first.clone()), vec![first.clone(), second.clone()], &none);
    Client::of(keyring.unwrap()).writer(&rule()).text("x").unwrap();
    assert_eq!((first.calls("wrap"), second.calls("wrap")), (0, 1));
}

#[test]
fn a_kek_must_be_the_one_that_the_rule_describes() {
    let services = Services::default();
    let client = Client::new(&services, &[]);
    let bare = rule().with_param("encrypt.kms.type", "").with_param("encrypt.kms.key.id", "");
    let error = Client::new(&services, &[]).writer(&bare).text("x").unwrap_err();
    assert!(error.message().contains("`encrypt.kms.key.id` to create it"), "{error}");

    let sealed = client.writer(&rule()).text("secret").unwrap();
    assert_eq!(client.reader(&bare).text(&sealed).unwrap(), "secret");
    for name in ["encrypt.kms.type", "encrypt.kms.key.id"] {
        let other = rule().with_param(name, "other");
        assert_eq!(client.writer(&other).text("x").unwrap_err().kind(), ErrorKind::InvalidRule);
        assert_eq!(client.reader(&other).text(&sealed).unwrap_err().kind(), ErrorKind::InvalidRule);
    }
}

#[test]
fn a_reader_creates_nothing() {
    let sealed = Client::new(&Services::default(), &[]).writer(&rule()).text("x").unwrap();
    let empty = Services::default();
    let error = Client::new(&empty, &[]).reader(&rule()).text(&sealed).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert_eq!(empty.calls("create_kek") + empty.calls("create_dek"), 0);
}

#[test]
fn soft_deleted_keys_decrypt_but_are_neither_written_with_nor_revived() {
    let deletions: [fn(&mut State); 2] = [
        |state| state.keks.values_mut().for_each(|kek| kek.deleted = true),
        |state| state.deks.values_mut().for_each(|dek| dek.deleted = true),
    ];
    for (delete, rule) in deletions.into_iter().flat_map(|it| [(it, rule()), (it, rotating())]) {
        let services = Services::default();
        let sealed = Client::new(&services, &[]).writer(&rule).text("secret").unwrap();
        delete(&mut services.state());
        let client = Client::new(&services, &[]);
        assert_eq!(client.reader(&rule).text(&sealed).unwrap(), "secret");
        let error = client.writer(&rule).text("x").unwrap_err();
        assert!(error.message().contains("is deleted") && !error.is_retriable(), "{error}");
    }
}

#[test]
fn warming_up_fetches_the_key_and_a_reader_may_come_first() {
    let warm_up = |running: &Running| {
        let CompiledRule::Field(rule) = &running.0 else { panic!("not a field rule") };
        block_on(rule.warm_up().unwrap()).unwrap();
    };
    let services = Services::default();
    let (producer, consumer) = (Client::new(&services, &[]), Client::new(&services, &[]));
    let (writer, reader) = (producer.writer(&rotating()), consumer.reader(&rotating()));
    for running in [&reader, &writer, &reader] {
        warm_up(running);
    }
    services.fail("kek", outage());
    assert_eq!(reader.text(&writer.text("secret").unwrap()).unwrap(), "secret");
}
