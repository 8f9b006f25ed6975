//! Sending dead letters back.

use kafka_contracts::{
    Contract, ErrorKind, Format, Header, PlainJson, Rule, RuleMode, Value,
    dlq::DeadLetter,
    kafka::{Consumer, Producer, Record, Replay, rdkafka::consumer::BaseConsumer},
    kms::LocalKms,
};

use crate::support::{LONG, World, encrypt, next, next_id, order, orders, rule, shows_card};

fn replay(world: &World) -> Replay {
    Replay::new(world.config().create().unwrap(), &world.contracts())
}

fn keeping(contract: Contract) -> Contract {
    contract.with_property("dlq.payload", "encrypted")
}

fn refused(world: &World) -> DeadLetter {
    let value = order(-1);
    let record = Record::new(&value).with_key("k").with_header("trace", "t1");
    world.producer().send_blocking(record).unwrap_err();
    world.stored("dead").remove(0)
}

#[test]
fn an_encrypted_letter_goes_through_the_present_contract() {
    let world = World::new(keeping(orders()));
    let letter = refused(&world);
    assert!(!shows_card(&letter));
    let again = replay(&world).skipping_rule("another").send_blocking(&letter).unwrap_err();
    assert_eq!((again.rule(), world.stored("dead").len()), (Some("positive"), 2));

    let relaxed = Contract::new(Format::Avro, orders().schema).with_rule(encrypt());
    world.server.registry().add("orders-value", relaxed).unwrap();
    replay(&world).send_blocking(&letter).unwrap();
    let record = next(&mut world.consumer()).unwrap();
    assert_eq!((record.value(), record.key()), (Some(&order(-1)), Some(&b"k"[..])));
    assert_eq!(record.headers(), [Header::new("trace", "t1")]);
    assert!(!shows_card(&world.stored("orders")[0]));
}

#[test]
fn a_replay_keeps_bytes_union_branches_and_the_protobuf_message() {
    let avro = r#"{"type": "record", "name": "R", "fields": [
        {"name": "card", "type": "string", "confluent:tags": ["PII"]},
        {"name": "blob", "type": "bytes"},
        {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
        {"name": "size", "type": ["null", "int", "long"]}]}"#;
    let protobuf = r#"syntax = "proto3"; package shop; import "confluent/meta.proto";
        message First { string other = 1; }
        message R { string card = 1 [(confluent.field_meta).tags = "PII"]; bytes blob = 2; int64 big_size = 3; }"#;
    let with_card = |name: &str, size, blob| {
        let fields = [("card", Value::String("4111".into())), ("blob", blob), (name, size)];
        fields.map(|(name, it)| (name.to_owned(), it)).to_vec()
    };
    let long = Value::Branch("long".into(), Box::new(Value::Int(1)));
    let mut record = with_card("size", long, Value::Bytes(vec![0, 200, 65, 65]));
    record.insert(2, ("price".into(), Value::Number("-12.50".into())));
    let message = with_card("big_size", Value::Int(i64::MAX), Value::String("AMhBQQ==".into()));
    let cases = [
        (Format::Avro, avro, "R", Value::Map(record)),
        (Format::Protobuf, protobuf, "shop.R", Value::Map(message)),
    ];
    for (format, schema, name, value) in cases {
        let plain =
            Contract::new(format, schema).with_rule(rule("never", RuleMode::Write, "false"));
        for contract in [plain.clone(), keeping(plain.with_rule(encrypt()))] {
            let (world, value) = (World::new(contract), value.clone());
            let serializer = world.contracts().serializer("orders").with_record_name(name);
            let producer = Producer::new(world.config().create().unwrap(), serializer);
            producer.send_blocking(&value).unwrap_err();
            replay(&world).skipping_rule("never").send_blocking(&world.stored("dead")[0]).unwrap();
            let deserializer = world.contracts().deserializer("orders");
            let mut consumer =
                Consumer::<Value, BaseConsumer>::new(world.client(), deserializer).unwrap();
            let record = consumer.poll(LONG).unwrap().unwrap();
            assert_eq!(record.value(), Some(&value));
            assert_eq!(record.received().unwrap().record_name(), Some(name));
        }
    }
}

#[test]
fn a_letter_from_a_read_goes_back_byte_for_byte() {
    let world = World::new(orders());
    world.send([13, 14]);
    assert_eq!(next_id(&mut world.consumer()), 14);
    replay(&world).skipping_rule("lucky").send_blocking(&world.stored("dead")[0]).unwrap();
    let records = world.stored("orders");
    assert_eq!(records[0].value, records[2].value);

    let deserializer = world.contracts().deserializer("orders").skipping_failed_rule();
    let mut consumer = Consumer::new(world.client(), deserializer).unwrap();
    assert_eq!([next_id(&mut consumer), next_id(&mut consumer)], [14, 13]);
}

#[test]
fn a_letter_that_lost_data_is_refused() {
    let world = World::new(orders());
    let redacted = refused(&world);
    let mut of_confluent = redacted.clone();
    of_confluent.headers.retain(|header| header.name() != DeadLetter::PAYLOAD);
    for letter in [redacted, of_confluent, DeadLetter::new("dead")] {
        let error = replay(&world).skipping_rule("positive").send_blocking(&letter).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    assert_eq!(world.stored("orders"), []);
}

#[test]
fn ciphertext_that_cannot_be_decrypted_is_not_encrypted_again() {
    let tolerant: Rule = encrypt().with_on_failure("ERROR,NONE");
    let contract = Contract::new(Format::Avro, orders().schema)
        .with_rule(rule("never", RuleMode::Write, "false"))
        .with_rule(tolerant);
    let world = World::new(keeping(contract));
    world.producer().send_blocking(&PlainJson(r#"{"id": 1, "card": "4111"}"#)).unwrap_err();
    let contracts = world.builder().kms(LocalKms::new("another secret")).build().unwrap();
    let replay = Replay::new(world.config().create().unwrap(), &contracts).skipping_rule("never");
    let error = replay.send_blocking(&world.stored("dead")[0]).unwrap_err();
    assert_eq!((error.rule(), world.stored("orders")), (Some("encrypt"), vec![]));
}

#[test]
fn a_letter_goes_only_to_a_topic_that_expects_it_or_is_named() {
    let world = World::new(keeping(orders()));
    world.cluster.create_topic("payroll", 1, 1).unwrap();
    world.server.registry().add("payroll-value", Contract::new(Format::Json, "{}")).unwrap();
    let letter = refused(&world);
    let with = |changes: &[(&str, &str)]| {
        let mut forged = letter.clone();
        forged.headers.extend(changes.iter().map(|(name, value)| Header::new(*name, *value)));
        forged
    };
    let to_payroll = with(&[(DeadLetter::TOPIC, "payroll")]);
    let usual = replay(&world).skipping_rule("positive");
    for forged in [
        to_payroll.clone(),
        with(&[(DeadLetter::TOPIC, "payroll"), (DeadLetter::SUBJECT, "payroll-value")]),
        with(&[(DeadLetter::TOPIC, "unknown"), (DeadLetter::SUBJECT, "unknown-value")]),
        with(&[(DeadLetter::SUBJECT, "payroll-value")]),
    ] {
        let error = usual.send_blocking(&forged).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("to_topic"));
    }
    assert_eq!((world.stored("payroll"), world.stored("orders")), (vec![], vec![]));

    let named = usual.to_topic("payroll");
    assert_eq!(named.send_blocking(&letter).unwrap_err().kind(), ErrorKind::Unsupported);
    named.send_blocking(&to_payroll).unwrap();
    assert_eq!(world.stored("payroll").len(), 1);
}

/// The headers are those of format version 2, which later releases must go on following.
#[test]
fn a_stored_pointer_is_followed_to_its_record() {
    let world = World::new(orders());
    world.send_bytes(b"first");
    world.send_bytes(b"second");
    let fixture: Vec<(String, String)> =
        serde_json::from_str(include_str!("pointer-letter-v2.json")).unwrap();
    let mut letter = DeadLetter::new("dead");
    letter.headers = fixture.into_iter().map(|(name, value)| Header::new(name, value)).collect();
    letter.key = Some(b"k".to_vec());
    assert_eq!(replay(&world).send_blocking(&letter).unwrap_err().kind(), ErrorKind::Config);

    let replay = replay(&world).following_pointers(&world.config());
    replay.send_blocking(&letter).unwrap();
    assert_eq!(world.stored("orders")[2], world.stored("orders")[1]);
    for (name, value) in [
        (DeadLetter::OFFSET, "0"),
        (DeadLetter::OFFSET, "3"),
        (DeadLetter::OFFSET, "99"),
        (DeadLetter::OFFSET, "-1"),
        (DeadLetter::PARTITION, "x"),
    ] {
        let mut letter = letter.clone();
        letter.headers.push(Header::new(name, value));
        assert_eq!(
            replay.send_blocking(&letter).unwrap_err().kind(),
            ErrorKind::Unsupported,
            "{value}"
        );
    }
}

#[test]
fn a_record_goes_back_to_the_partition_that_it_came_from_or_was_meant_for() {
    let world = World::with_partitions(keeping(orders()), 8);
    let producer = world.producer();
    for partition in 0..8 {
        producer
            .send_blocking(Record::new(&order(13)).with_key("k").with_partition(partition))
            .unwrap();
        producer
            .send_blocking(Record::new(&order(-1)).with_key("k").with_partition(partition))
            .unwrap_err();
    }
    let mut consumer = world.consumer().reporting_dead_letters();
    (0..8).for_each(|_| drop(next(&mut consumer).unwrap_err()));
    let replay = replay(&world).skipping_rule("positive");
    let replayed = |letter: &DeadLetter| replay.send_blocking(letter).unwrap().partition();
    let mut partitions: Vec<_> = world.stored("dead").iter().map(replayed).collect();
    partitions[8..].sort_unstable();
    assert!(partitions.into_iter().eq((0..8).chain(0..8)));
}
