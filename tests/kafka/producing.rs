//! Writing to a topic.

use std::time::{Duration, UNIX_EPOCH};

use kafka_contracts::{
    Contract, ErrorKind, Format, Header, IdLocation,
    dlq::{DeadLetterPayload, DeadLetterStatus},
    kafka::{
        KafkaSink, Producer, Record,
        rdkafka::{
            Offset, TopicPartitionList,
            consumer::Consumer as _,
            producer::Producer as _,
            types::{RDKafkaApiKey::Produce, RDKafkaRespErr::*},
        },
    },
};

use crate::support::{LONG, World, next, next_id, order, orders, shows_card, wait_until};

#[test]
fn keys_headers_timestamps_and_tombstones_arrive() {
    let world = World::with_partitions(orders(), 3);
    let (producer, time) = (world.producer(), UNIX_EPOCH + Duration::from_millis(1_234_567));
    let value = order(1);
    let record = Record::new(&value).with_key("k1").with_header("trace", "t1");
    let record = record.with_headers([Header::null("flag")]).with_timestamp(time);
    assert!(!format!("{record:?}").contains("k1"));
    let receipt = producer.send_blocking(record.with_partition(2)).unwrap();
    assert_eq!((receipt.partition(), receipt.offset()), (2, 0));
    producer.send_blocking(Record::tombstone().with_key("k1").with_partition(2)).unwrap();

    let mut consumer = world.consumer();
    let first = next(&mut consumer).unwrap();
    assert_eq!((first.value(), first.key()), (Some(&value), Some(&b"k1"[..])));
    assert_eq!(first.headers(), [Header::new("trace", "t1"), Header::null("flag")]);
    assert_eq!((first.topic(), first.partition(), first.timestamp()), ("orders", 2, Some(time)));
    assert_eq!(first.received().unwrap().record_name(), Some("Order"));
    let second = next(&mut consumer).unwrap();
    assert_eq!((second.value(), second.key(), second.offset()), (None, Some(&b"k1"[..]), 1));
}

#[test]
fn typed_keys_have_their_own_contract() {
    let world = World::new(orders());
    world.server.registry().add("orders-key", Contract::new(Format::Avro, r#""long""#)).unwrap();
    let (producer, value) = (world.producer(), order(1));
    producer.send_blocking(Record::new(&value).with_typed_key(&21_i64)).unwrap();
    let error = producer.send_blocking(Record::new(&value).with_typed_key("text")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidValue);

    let keys = world.contracts().deserializer("orders");
    let record = next(&mut world.consumer().with_typed_keys::<i64>(keys)).unwrap();
    assert_eq!((record.typed_key(), record.key()), (Some(&21), Some(&[0, 0, 0, 0, 2, 42][..])));
}

#[test]
fn a_forwarded_schema_header_gives_way_to_the_new_contract() {
    let (world, value) = (World::new(orders()), order(1));
    let stale = || Record::new(&value).with_header("__value_schema_id", [1; 17]);
    let serializer = world.contracts().serializer("orders").with_id_location(IdLocation::Header);
    Producer::new(world.config().create().unwrap(), serializer).send_blocking(stale()).unwrap();
    world.producer().send_blocking(stale()).unwrap();
    let mut consumer = world.consumer();
    for headers in [1, 0] {
        let record = next(&mut consumer).unwrap();
        assert_eq!((record.value(), record.headers().len()), (Some(&value), headers));
    }
}

#[tokio::test]
async fn a_refused_record_is_in_the_dead_letter_topic_when_the_call_returns() {
    let world = World::new(orders());
    let producer = world.producer();
    let sending = tokio::spawn(async move {
        producer.send(&order(1)).await.unwrap();
        producer.send(Record::new(&order(-1)).with_key("k")).await.unwrap_err()
    });
    let status = sending.await.unwrap().dead_letter();
    assert_eq!(status, Some(DeadLetterStatus::Stored(DeadLetterPayload::Redacted)));
    let (records, letters) = (world.stored("orders"), world.stored("dead"));
    assert_eq!((records.len(), shows_card(&records[0]), letters.len()), (1, false, 1));
    assert_eq!(letters[0].value.as_deref(), Some(&br#"{"id":-1,"card":"<REDACTED>"}"#[..]));
    assert_eq!(letters[0].key.as_deref(), Some(&b"k"[..]));
}

#[test]
fn the_call_learns_what_the_broker_refused() {
    let world = World::new(orders());
    let producer = world.producer();
    world.cluster.request_errors(Produce, &[RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE; 2]);
    let error = producer.send_blocking(&order(-1)).unwrap_err();
    assert_eq!(
        (error.rule(), error.dead_letter()),
        (Some("positive"), Some(DeadLetterStatus::NotStored))
    );
    assert!(error.message().contains("cannot send to `dead`"), "{error}");
    let error = producer.send_blocking(&order(1)).unwrap_err();
    assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Kafka, false));
}

#[test]
fn a_flush_reports_the_failures_that_nobody_waited_for() {
    let world = World::new(orders());
    let producer = world.producer();
    world.cluster.request_errors(Produce, &[RD_KAFKA_RESP_ERR_INVALID_RECORD]);
    drop(producer.enqueue_blocking(&order(1)).unwrap());
    let error = producer.flush_blocking().unwrap_err();
    assert!(error.message().starts_with("1 of the queued records failed: cannot send"), "{error}");
    (2..5).for_each(|id| drop(producer.enqueue_blocking(&order(id)).unwrap()));
    producer.with_retry_timeout(Duration::MAX).close_blocking().unwrap();
    assert_eq!(world.stored("orders").len(), 3);
}

#[test]
fn a_full_queue_holds_the_caller_back_and_keeps_the_order() {
    let world = World::new(orders());
    let mut config = world.config();
    config.set("queue.buffering.max.messages", "3").set("enable.idempotence", "true");
    let producer = Producer::new(config.create().unwrap(), world.contracts().serializer("orders"));
    world.cluster.request_errors(Produce, &[RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 2]);
    let queued: Vec<_> =
        (20..50).map(|id| producer.enqueue_blocking(&order(id)).unwrap()).collect();
    let offsets = queued.into_iter().map(|delivery| delivery.wait().unwrap().offset());
    assert!(offsets.eq(0..30));

    world.cluster.broker_down(1).unwrap();
    let hasty = producer.with_retry_timeout(Duration::ZERO);
    let queued: Vec<_> = (0..4).map(|id| hasty.enqueue_blocking(&order(id))).collect();
    assert!(queued[2].is_ok() && queued[3].as_ref().unwrap_err().is_retriable());
}

#[test]
fn a_registry_outage_is_waited_out() {
    let world = World::new(orders());
    let producer = world.producer();
    world.server.set_outage(true);
    let hasty = producer.clone().with_retry_timeout(Duration::from_millis(20));
    assert!(hasty.send_blocking(&order(1)).unwrap_err().is_retriable());

    world.server.clear_requests();
    let sending = std::thread::spawn(move || producer.send_blocking(&order(2)));
    wait_until(|| world.server.request_count() >= 3);
    world.server.set_outage(false);
    assert_eq!(sending.join().unwrap().unwrap().offset(), 0);
    assert_eq!(world.stored("dead"), []);
}

#[test]
fn a_transaction_carries_records_and_offsets_and_an_abort_can_be_read_again() {
    let world = World::new(orders());
    world.send([1]);
    let mut config = world.config();
    config.set("transactional.id", "copier");
    let contracts = world.builder().dead_letter_sink(KafkaSink::new(&config).unwrap());
    let serializer = contracts.build().unwrap().serializer("orders");
    let (producer, mut consumer) =
        (Producer::new(config.create().unwrap(), serializer), world.consumer());
    let client = producer.client();
    client.init_transactions(LONG).unwrap();
    assert_eq!(producer.send_blocking(&order(2)).unwrap_err().kind(), ErrorKind::Kafka);

    client.begin_transaction().unwrap();
    assert_eq!(next_id(&mut consumer), 1);
    producer.send_blocking(&order(-1)).unwrap_err();
    client.abort_transaction(LONG).unwrap();
    assert_eq!(world.stored("dead").len(), 1);
    consumer.seek("orders", 0, Offset::Offset(0)).unwrap();

    client.begin_transaction().unwrap();
    let record = next(&mut consumer).unwrap();
    producer.send_blocking(&order(record.value().unwrap().id + 100)).unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset("orders", 0, Offset::Offset(record.offset() + 1)).unwrap();
    let group = consumer.client().group_metadata().unwrap();
    client.send_offsets_to_transaction(&offsets, &group, LONG).unwrap();
    client.commit_transaction(LONG).unwrap();
    assert_eq!(next_id(&mut consumer), 101);
}

#[test]
fn bad_settings_and_topic_names_give_errors_without_the_value() {
    let world = World::new(orders());
    let error = KafkaSink::new(world.config().set("sasl.pasword", "hunter2")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.message().contains("sasl.pasword") && !error.message().contains("hunter2"));

    let producer =
        Producer::new(world.config().create().unwrap(), world.contracts().serializer("a\0"));
    assert_eq!(producer.send_blocking(Record::tombstone()).unwrap_err().kind(), ErrorKind::Kafka);
}

#[test]
fn a_key_goes_to_the_partition_that_java_chooses() {
    const PARTITIONS: i32 = 7;
    let world = World::with_partitions(orders(), PARTITIONS);
    world.cluster.create_topic("wide", PARTITIONS, 1).unwrap();
    let mut config = kafka_contracts::kafka::producer_config();
    config.set("bootstrap.servers", world.cluster.bootstrap_servers());
    // None of these may keep the sink from being idempotent.
    let mut careless = world.config();
    careless.set("enable.idempotence", "false").set("retries", "0").set("max.in.flight", "100");
    let sink = KafkaSink::new(&careless).unwrap();
    let contracts =
        world.builder().property("dlq.topic", "wide").dead_letter_sink(sink).build().unwrap();
    let producer = Producer::new(config.create().unwrap(), contracts.serializer("orders"));

    // These are the results of Java's `Utils.murmur2`.
    for (key, hash) in [("21", -973_932_308), ("foobar", -790_332_482), ("abc", 479_470_107)] {
        let partition = (hash & i32::MAX) % PARTITIONS;
        let receipt = producer.send_blocking(Record::new(&order(1)).with_key(key)).unwrap();
        assert_eq!(receipt.partition(), partition, "{key}");

        let letters =
            || producer.client().client().fetch_watermarks("wide", partition, LONG).unwrap().1;
        let before = letters();
        world.cluster.request_errors(Produce, &[RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS]);
        producer.send_blocking(Record::new(&order(-1)).with_key(key)).unwrap_err();
        assert_eq!(letters(), before + 1, "{key}");
    }
}
