//! Replacing keys by age and by use.

use std::{
    io::Write,
    sync::{Arc, Mutex},
    time::Duration,
};

use kafka_contracts_serdes::{Error, ErrorKind};

use crate::{client::*, fakes::*};

/// Services whose only key is this old, and a value under it.
fn with_key_aged(age_ms: i64) -> (Services, Vec<u8>) {
    let services = Services::default();
    let sealed = Client::new(&services, &[]).writer(&rotating()).bytes(b"old").unwrap();
    services.age_keys(age_ms);
    services.state().calls.clear();
    (services, sealed)
}

#[test]
fn an_expired_key_is_replaced_before_the_first_write_and_still_reads() {
    let (services, old) = with_key_aged(DAY_MS);
    let writer = Client::new(&services, &[]).writer(&rotating());
    let new: Vec<_> = (0..100).map(|_| writer.bytes(b"new").unwrap()).collect();
    assert_eq!((services.versions(), services.calls("wrap")), (vec![1, 2], 1));
    let reader = Client::new(&services, &[]).reader(&rotating());
    assert!(new.iter().all(|new| version_of(new) == 2 && reader.bytes(new).unwrap() == b"new"));
    assert_eq!(reader.bytes(&old).unwrap(), b"old");
}

#[test]
fn a_running_writer_rotates_on_time_without_records_and_without_waiting() {
    let (services, _) = with_key_aged(DAY_MS - 1500);
    let writer = Client::new(&services, &[("cache.expiry.secs", "-1")]).writer(&rotating());
    assert_eq!(version_of(&writer.bytes(b"x").unwrap()), 1);
    eventually(|| services.versions() == [1, 2]);
    eventually(|| writer.version_in_use() == 2);
    assert_eq!(services.calls("wrap"), 1);
}

#[test]
fn producers_that_race_to_rotate_agree_on_the_next_key() {
    let (services, _) = with_key_aged(DAY_MS);
    services.state().latency = Duration::from_millis(30);
    let sealed =
        at_once(8, || Client::new(&services, &[]).writer(&rotating()).bytes(b"x").unwrap());
    assert!(services.calls("create_dek") > 1, "no race");
    assert_eq!(services.versions(), [1, 2]);
    let reader = Client::new(&services, &[]).reader(&rotating());
    assert!(sealed.iter().all(|it| version_of(it) == 2 && reader.bytes(it).unwrap() == b"x"));
}

#[test]
fn a_rule_without_expiry_stays_on_the_first_version() {
    let (services, _) = with_key_aged(1000 * DAY_MS);
    Client::new(&services, &[]).writer(&rotating()).bytes(b"x").unwrap();
    let sealed = Client::new(&services, &[]).writer(&rule()).bytes(b"x").unwrap();
    let labelled = [&[0, 0, 0, 0, 1], &sealed[..]].concat();
    assert_eq!(Client::new(&services, &[]).reader(&rotating()).bytes(&labelled).unwrap(), b"x");
}

#[test]
fn a_rotation_that_cannot_be_stored_keeps_the_old_key_and_is_tried_again() {
    let too_many = Error::new(ErrorKind::Conflict, "too many keys").with_code(40972);
    for (call, fault) in [("create_dek", too_many), ("create_dek", outage()), ("wrap", outage())] {
        let (services, _) = with_key_aged(DAY_MS);
        services.fail(call, fault);
        let writer = Client::new(&services, &[]).writer(&rotating());
        assert!((0..200).all(|_| version_of(&writer.bytes(b"x").unwrap()) == 1));
        assert!(services.calls("wrap") < 10, "it is tried for each value");
        services.recover();
        eventually(|| writer.version_in_use() == 2);
    }
}

#[test]
fn rotation_steps_over_a_deleted_version() {
    let (services, _) = with_key_aged(DAY_MS);
    Client::new(&services, &[]).writer(&rotating()).bytes(b"x").unwrap();
    services.state().deks.values_mut().last().unwrap().deleted = true;
    let sealed = Client::new(&services, &[]).writer(&rotating()).bytes(b"x").unwrap();
    assert_eq!(version_of(&sealed), 3);
}

#[test]
fn a_registry_whose_clock_is_days_behind_causes_no_endless_rotation() {
    let services = Services::default();
    services.state().clock_offset_ms = -10 * DAY_MS;
    let writer = Client::new(&services, &[("cache.expiry.secs", "1")]).writer(&rotating());
    writer.bytes(b"x").unwrap();
    eventually(|| services.calls("unwrap") >= 3);
    assert_eq!(services.versions(), [1]);
}

#[test]
fn a_much_used_key_is_rotated_early_unless_it_has_no_nonces() {
    // The larger limit is counted in batches.
    for (limit, short_of_it) in [(100, 99), (16_384, 13_000)] {
        let services = Services::default();
        let client = Client::new(&services, &[("encrypt.dek.max.uses", &limit.to_string())]);
        let siv = client.writer(&rotating().with_param("encrypt.dek.algorithm", "AES256_SIV"));
        (0..200).for_each(|_| drop(siv.bytes(b"x").unwrap()));
        let writer = client.writer(&rotating());
        (0..short_of_it).for_each(|_| drop(writer.bytes(b"x").unwrap()));
        assert_eq!(services.versions(), [1, 1]);
        (0..2 * (limit - short_of_it)).for_each(|_| drop(writer.bytes(b"x").unwrap()));
        eventually(|| services.versions() == [1, 2, 1]);
    }
}

#[test]
fn a_much_used_key_that_cannot_rotate_gives_a_warning() {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);
    impl Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let (log, services) = (Log::default(), Services::default());
    let sink = log.clone();
    let subscriber = tracing_subscriber::fmt().with_writer(move || sink.clone()).finish();
    let writer = Client::new(&services, &[("encrypt.dek.max.uses", "100")]).writer(&rule());
    tracing::subscriber::with_default(subscriber, || {
        (0..250).for_each(|_| drop(writer.bytes(b"x").unwrap()));
    });
    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert_eq!(log.matches("2^32").count(), 2, "{log}");
    assert_eq!(services.versions(), [1]);
}

#[test]
fn damaged_versions_neither_flood_the_registry_nor_hide_a_new_one() {
    let (services, good) = with_key_aged(DAY_MS);
    let settings = [("missing.dek.cache.ttl.sec", "600")];
    let reader = Client::new(&services, &settings).reader(&rotating());
    for version in (1..2000_u32).flat_map(|n| [3 + n % 5, n * 1_000_003]) {
        let damaged = [&[0], &version.to_be_bytes()[..], &good[5..]].concat();
        assert_eq!(reader.bytes(&damaged).unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert!(services.state().calls.len() < 20);
    let new = Client::new(&services, &[]).writer(&rotating()).bytes(b"new").unwrap();
    assert_eq!((version_of(&new), reader.bytes(&new).unwrap()), (2, b"new".to_vec()));
}
