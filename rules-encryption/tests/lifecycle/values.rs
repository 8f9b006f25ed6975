//! What becomes of a value.

use std::collections::HashSet;

use base64_simd::STANDARD;
use kafka_contracts_rules_encryption::{Keyring, RuleParameters, open};
use kafka_contracts_serdes::{
    Algorithm, Contract, Direction, ErrorKind, Format, Kek, RuleKind, Value,
    rules::{FieldOutcome, FieldType},
};
use rand::{Rng, RngExt, SeedableRng, rngs::StdRng};

use crate::{client::*, fakes::*};

#[test]
fn every_algorithm_and_layout_round_trips_with_confluents_overhead() {
    let layouts = [("AES128_GCM", 28), ("AES256_GCM", 28), ("AES256_SIV", 16)];
    for ((algorithm, overhead), days) in layouts.into_iter().flat_map(|it| [(it, 0), (it, 30)]) {
        let services = Services::default();
        let mut rule = (rule().with_param("encrypt.dek.algorithm", algorithm))
            .with_param("encrypt.dek.expiry.days", days.to_string());
        let overhead = overhead + if days > 0 { 5 } else { 0 };
        let (producer, consumer) = (Client::new(&services, &[]), Client::new(&services, &[]));
        for text in ["", "a", "zwölf Boxkämpfer", &"x".repeat(5000)] {
            let sealed = producer.writer(&rule).text(text).unwrap();
            let raw = STANDARD.decode_to_vec(&sealed).unwrap();
            assert_eq!(raw.len(), text.len() + overhead);
            let reader = consumer.reader(&rule);
            assert_eq!(reader.text(&sealed).unwrap(), text);
            assert_eq!(reader.text(sealed.trim_end_matches('=')).unwrap(), text);
            assert_eq!(reader.bytes(&raw).unwrap(), text.as_bytes());
        }
        rule.rule_type = "ENCRYPT_PAYLOAD".into();
        let sealed = producer.writer(&rule).bytes(b"\0payload").unwrap();
        assert_eq!(sealed.len(), 8 + overhead);
        assert_eq!(consumer.reader(&rule).bytes(&sealed).unwrap(), b"\0payload");
    }
}

#[test]
fn the_stored_key_is_tinks_message_and_opens_the_value() {
    let services = Services::default();
    let sealed = Client::new(&services, &[]).writer(&rule()).bytes(b"secret").unwrap();
    let wrapped = services.state().deks.values().next().unwrap().wrapped.clone().unwrap();
    let message = open(&master_key("main", 0), &wrapped[1..]).unwrap();
    let (header, key) = message.expose().split_at(2);
    assert_eq!((header, key.len()), (&[0x1a, 32][..], 32));
    assert_eq!(open(key, &sealed).unwrap().expose(), b"secret");
}

#[test]
fn other_leaves_are_refused_on_write_and_pass_on_read() {
    let client = Client::new(&Services::default(), &[]);
    for (value, as_type) in [
        (Value::Int(4711), FieldType::Int),
        (Value::Double(47.11), FieldType::Double),
        (Value::Bool(true), FieldType::Boolean),
        (Value::String("4711".into()), FieldType::Enum),
        (Value::Bytes(b"4711".to_vec()), FieldType::Fixed),
    ] {
        let error = client.writer(&rule()).run(&value, as_type).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Encryption);
        assert!(!error.to_string().contains("47"), "{error}");
        let (outcome, _) = client.reader(&rule()).run(&value, as_type).unwrap();
        assert!(matches!(outcome, FieldOutcome::Pass));
    }
}

#[test]
fn damaged_values_fail_for_good() {
    let mut random = StdRng::seed_from_u64(1);
    for rule in [rule(), rotating(), rotating().with_param("encrypt.dek.algorithm", "AES256_SIV")] {
        let client = Client::new(&Services::default(), &[]);
        let (good, reader) =
            (client.writer(&rule).bytes(b"\xff\xfe").unwrap(), client.reader(&rule));
        let not_text = reader.text(&STANDARD.encode_to_string(&good)).unwrap_err();
        assert!(not_text.message().contains("UTF-8"));
        for text in ["", "A", "====", "jane@example.org", "AAAA\nAAA"] {
            assert_eq!(reader.text(text).unwrap_err().kind(), ErrorKind::Encryption);
        }
        for at in 0..good.len() {
            let (mut changed, mut noise) = (good.clone(), vec![0; at]);
            changed[at] ^= random.random_range(1..=255);
            random.fill_bytes(&mut noise);
            for bad in [&changed, &noise, &good[..at]] {
                assert!(!reader.bytes(bad).unwrap_err().is_retriable());
                assert!(reader.text(&STANDARD.encode_to_string(bad)).is_err());
            }
        }
    }
}

#[test]
fn nonces_are_unique_across_threads() {
    let writer = Client::new(&Services::default(), &[]).writer(&rule());
    let nonce = |_| writer.bytes(b"").unwrap()[..12].to_vec();
    let nonces = at_once(4, || (0..5000).map(nonce).collect::<Vec<_>>());
    assert_eq!(nonces.iter().flatten().collect::<HashSet<_>>().len(), 20_000);
}

#[test]
fn passthrough_leaves_ciphertext_unless_the_kek_is_shared() {
    let services = Services::default();
    let client = Client::new(&services, &[("encrypt.nonshared.kek.passthrough", "true")]);
    let sealed = client.writer(&rule()).text("secret").unwrap();
    services.fail("unwrap", denial());
    let read = client.reader(&rule()).run(&Value::String(sealed), FieldType::String);
    assert!(matches!(read.unwrap().0, FieldOutcome::Sealed));

    let mut kek = Kek::new("shared", "fake-kms", "main");
    kek.shared = true;
    services.state().keks.insert((None, "shared".into()), kek);
    let rule = rule().with_param("encrypt.kek.name", "shared");
    let sealed = client.writer(&rule).text("secret").unwrap();
    assert_eq!(client.reader(&rule).text(&sealed).unwrap(), "secret");
}

#[test]
fn a_rule_that_could_not_encrypt_does_not_compile() {
    let client = Client::new(&Services::default(), &[]);
    let mut condition = rule();
    condition.kind = RuleKind::Condition;
    let with = |name, value| (rule().with_param(name, value), name);
    for (rule, named) in [
        (condition, "TRANSFORM"),
        with("encrypt.kek.name", ""),
        with("encrypt.kek.name", "1st"),
        with("encrypt.kek.name", "a/../b"),
        with("encrypt.dek.algorithm", "aes256_gcm"),
        with("encrypt.dek.expiry.days", "-1"),
        with("encrypt.dek.expiry.days", "2147483648"),
    ] {
        let error = client.compile(&rule, SUBJECT, Direction::Write).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::InvalidRule);
        assert!(error.message().contains(named), "{error}");
    }
    assert!(client.compile(&rule(), SUBJECT, Direction::Upgrade).is_err());
}

#[test]
fn parameters_come_from_the_rule_then_the_metadata_and_empty_ones_are_defaults() {
    let contract = (Contract::new(Format::Json, "{}").with_property("encrypt.kek.name", "other"))
        .with_property("encrypt.dek.expiry.days", "7");
    let parameters = RuleParameters::of(&rule().with_param("encrypt.dek.algorithm", ""), &contract);
    let RuleParameters { kek_name, algorithm, expiry_days, .. } = parameters.unwrap();
    assert_eq!((&*kek_name, algorithm), ("kek", Algorithm::Aes256Gcm));
    assert_eq!(expiry_days.map(u32::from), Some(7));
}

#[test]
fn a_wrong_setting_is_named_when_the_keyring_is_built() {
    for (name, value) in [
        ("cache.size", "many"),
        ("cache.expiry.secs", "-2"),
        ("encrypt.dek.max.uses", "0"),
        ("encrypt.nonshared.kek.passthrough", "yes"),
    ] {
        for prefix in ["", "rule.executors._ENCRYPT_PAYLOAD_.param."] {
            let settings = [(format!("{prefix}{name}"), value)].into_iter().collect();
            let error = Keyring::new(None, Vec::new(), &settings).unwrap_err();
            assert!(error.kind() == ErrorKind::Config && error.message().contains(name), "{error}");
        }
    }
}
