//! Clients that cannot reach a key, or reach it another way.

use kafka_contracts::{
    ErrorKind, Format,
    kms::{Kek, KeyStore},
};
use serde_json::json;

use super::{fake_kms::*, *};

/// A client whose credentials the KMS refuses.
fn outsider(site: &Site) -> Builder {
    let kms = FakeKms::default();
    kms.fail("key", denial());
    site.client().kms(kms)
}

#[test]
fn without_a_key_the_error_says_whether_to_retry() {
    for fault in [outage("down"), outage("throttled"), denial()] {
        let site = Site::new(avro_person(encrypt()));
        let check = |error: kafka_contracts::Error| {
            assert_eq!((error.kind(), error.is_retriable()), (fault.kind(), fault.is_retriable()));
            assert_eq!(error.rule(), Some("encrypt"));
            assert!(!format!("{error} {error:?}").contains(SSN));
        };
        let producer = site.producer();
        site.kms.fail("key", fault.clone());
        check(producer.warm_up_blocking().unwrap_err());
        check(write(&producer).unwrap_err());
        assert_eq!(site.stores(), 0);

        site.kms.state().faults.clear();
        let record = match fault.is_retriable() {
            true => write(&producer).unwrap(),
            false => eventually(|| write(&producer).ok()),
        };
        site.kms.fail("key", fault.clone());
        check(read(site.client(), TOPIC, &record).unwrap_err());
    }
}

#[test]
fn held_keys_outlast_outages_but_not_a_revocation() {
    let site = Site::new(avro_person(rotating()));
    let contracts = site.client().property("cache.expiry.secs", "1").build().unwrap();
    let (producer, consumer) = (contracts.serializer(TOPIC), contracts.deserializer(TOPIC));
    let record = write(&producer).unwrap();
    let round_trip = || read_json(&consumer, &write(&producer).unwrap()).unwrap();
    assert_eq!(round_trip(), person());

    site.kms.fail("key", outage("throttled"));
    let calls = || site.kms.state().unwraps.len();
    // By the second call the first has failed.
    let two_checks = calls() + 2;
    eventually(|| (calls() >= two_checks).then_some(()));
    assert_eq!(round_trip(), person());

    site.server.set_outage(true);
    site.server.clear_requests();
    eventually(|| (site.server.request_count() > 0).then_some(()));
    assert_eq!(round_trip(), person());

    site.server.set_outage(false);
    site.kms.fail("key", denial());
    assert_eq!(eventually(|| write(&producer).err()).kind(), ErrorKind::Denied);
    assert_eq!(eventually(|| read_json(&consumer, &record).err()).kind(), ErrorKind::Denied);
}

#[test]
fn a_tolerant_reader_without_access_is_told_which_fields_are_ciphertext() {
    for contract in people() {
        let path = if contract.format == Format::Json { "$.ssn" } else { "ssn" };
        let site = Site::new(contract.with_rule(encrypt().with_on_failure("ERROR,NONE")));
        let record = write(&site.producer()).unwrap();
        let received = read(outsider(&site), TOPIC, &record).unwrap();
        assert_eq!(received.encrypted_fields(), [path]);
        let kinds: Vec<_> = received.tolerated_failures().iter().map(|it| it.kind()).collect();
        assert_eq!(kinds, [ErrorKind::Denied]);
        let value = json_of(&received);
        assert!(shows(&record, value["ssn"].as_str().unwrap()));
        assert_eq!(value, json!({"id": 7, "ssn": value["ssn"], "note": "hello"}));

        assert!(read(site.client(), TOPIC, &record).unwrap().encrypted_fields().is_empty());
        let refusal = write(&outsider(&site).build().unwrap().serializer(TOPIC)).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Denied);
    }
}

#[test]
fn a_reader_with_one_of_two_keys_gets_that_keys_fields() {
    let schema = r#"{"type": "object", "properties": {
        "card": {"type": "string", "confluent:tags": ["PCI"]},
        "phones": {"type": "array", "items": {"type": "string"}, "confluent:tags": ["PII"]},
        "nick": {"type": ["string", "null"], "confluent:tags": ["PII"]}}}"#;
    let cards = with_kek(Rule::transform("cards", "ENCRYPT", RuleMode::WriteRead).with_tag("PCI"))
        .with_param("encrypt.kek.name", "pci")
        .with_param("encrypt.kms.key.id", "pci");
    // The rule that fails comes first on a read.
    let contract = (Contract::new(Format::Json, schema).with_rule(cards))
        .with_rule(encrypt().with_on_failure("ERROR,NONE"));
    let site = Site::new(contract);
    let value = PlainJson(r#"{"card": "4111", "phones": ["555-1", "555-2"], "nick": null}"#);
    let record = site.producer().serialize_blocking(&value).unwrap();
    let received = read(outsider(&site), TOPIC, &record).unwrap();
    assert_eq!(received.encrypted_fields(), ["$.phones[0]", "$.phones[1]"]);
    assert_eq!(json_of(&received)["card"], "4111");
}

#[test]
fn an_encrypted_payload_shows_only_its_frame_and_any_change_is_noticed() {
    for contract in people() {
        let plain = write(&Site::new(contract.clone()).producer()).unwrap().into_bytes().unwrap();
        let frame = if contract.format == Format::Protobuf { 6 } else { 5 };
        let site = Site::new(contract.with_rule(encrypt_payload()));
        let record = write(&site.producer()).unwrap();
        let bytes = record.bytes().unwrap();
        assert_eq!((&bytes[..frame], bytes.len()), (&plain[..frame], plain.len() + 28));
        assert!(!shows(&record, "hello"));
        site.assert_readable([&record]);

        let consumer = site.client().build().unwrap().deserializer(TOPIC);
        for at in frame..bytes.len() {
            let mut changed = bytes.to_vec();
            changed[at] ^= 1;
            assert_eq!(read_json(&consumer, &changed).unwrap_err().kind(), ErrorKind::Encryption);
        }
    }
}

#[test]
fn a_payload_that_stays_ciphertext_is_never_decoded() {
    for contract in people() {
        let site = Site::new(contract.with_rule(encrypt_payload().with_on_failure("ERROR,NONE")));
        let record = write(&site.producer()).unwrap();
        let error = read(outsider(&site), TOPIC, &record).unwrap_err();
        assert_eq!((error.kind(), error.rule()), (ErrorKind::Denied, Some("seal")), "{error}");
    }
}

#[test]
fn under_a_shared_kek_clients_never_call_the_kms() {
    let site =
        Site::with_registry(avro_person(rotating()), |kms| EmbeddedRegistry::new().with_kms(kms));
    let mut kek = Kek::new("kek", "local-kms", "key");
    kek.shared = true;
    block_on(site.server.registry().create_kek(&kek, None)).unwrap();
    let write = || write(&outsider(&site).build().unwrap().serializer(TOPIC)).unwrap();

    let old = write();
    let keyring = outsider(&site).build_keyring().unwrap();
    block_on(keyring.rotate(&usual_key())).unwrap();
    site.kms.state().newest = 1;
    block_on(keyring.rewrap(&usual_key())).unwrap();
    site.kms.state().oldest = 1;
    for record in [&old, &write()] {
        assert_eq!(json_of(&read(outsider(&site), TOPIC, record).unwrap()), person());
    }

    site.kms.fail("key", denial());
    assert_eq!(read(outsider(&site), TOPIC, &old).unwrap_err().kind(), ErrorKind::Denied);
}

#[test]
fn passthrough_leaves_fields_encrypted_without_asking_the_kms() {
    let site = Site::new(avro_person(encrypt()));
    let record = write(&site.producer()).unwrap();
    site.kms.state().unwraps.clear();
    let client = site.client().property("encrypt.nonshared.kek.passthrough", "true");
    assert_eq!(read(client, TOPIC, &record).unwrap().encrypted_fields(), ["ssn"]);
    assert!(site.kms.state().unwraps.is_empty());
}

#[test]
fn alternate_key_ids_come_from_the_kek_or_else_the_client() {
    const ALTERNATES: &str = "encrypt.alternate.kms.key.ids";
    for (in_kek, in_client) in [(Some("key@east, key@west"), "other"), (None, "key@east,key@west")]
    {
        let site = Site::new(avro_person(encrypt()));
        let mut kek = Kek::new("kek", "local-kms", "key");
        kek.kms_props.extend(in_kek.map(|ids| (ALTERNATES.to_owned(), ids.to_owned())));
        block_on(site.server.registry().create_kek(&kek, None)).unwrap();
        site.kms.fail("key", outage("down"));
        site.kms.fail("key@east", denial());

        let client = || site.client().property(ALTERNATES, in_client);
        let record = write(&client().build().unwrap().serializer(TOPIC)).unwrap();
        assert_eq!(site.kms.state().wraps, ["key", "key@east", "key@west"]);
        assert_eq!(json_of(&read(client(), TOPIC, &record).unwrap()), person());
        site.kms.state().faults.clear();
        site.assert_readable([&record]);
    }
}
