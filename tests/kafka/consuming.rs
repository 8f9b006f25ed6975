//! Reading from a topic, and where the offsets go.

use std::{collections::BTreeMap, io::Write, net::TcpStream, time::Duration};

use futures_util::{FutureExt, StreamExt};
use kafka_contracts::{
    Contract, ErrorKind, Format, Header, Selection,
    dlq::{DeadLetter, DeadLetterSink, MemorySink},
    kafka::{
        Consumed, Consumer, Producer, Record,
        rdkafka::{
            Offset,
            consumer::{BaseConsumer, Consumer as _},
            types::{RDKafkaApiKey, RDKafkaRespErr::*},
        },
    },
    kms::LocalKms,
    registry::Fault,
};

use crate::support::{LONG, Order, World, encrypt, next, next_id, order, orders, wait_until};

const MOMENT: Duration = Duration::from_millis(50);

#[test]
fn a_client_that_would_lose_records_is_refused() {
    let world = World::new(orders());
    for setting in ["enable.auto.offset.store", "group.id"] {
        let client: BaseConsumer = world.consumer_config().remove(setting).create().unwrap();
        let error = Consumer::<Order, _>::new(client, world.contracts().deserializer("orders"));
        assert!(error.unwrap_err().message().contains(setting));
    }
    assert_eq!(
        world.consumer().with_dead_letter_topic("orders").unwrap_err().kind(),
        ErrorKind::Config
    );
    let without_sink = world.builder().build().unwrap().deserializer("orders");
    let consumer = Consumer::<Order, BaseConsumer>::new(world.client(), without_sink).unwrap();
    assert_eq!(consumer.with_dead_letter_topic("dead").unwrap_err().kind(), ErrorKind::Config);
}

#[tokio::test]
async fn a_stream_joins_its_group_and_passes_dead_letters_by() {
    let world = World::new(orders());
    world.send([12, 13, 14]);
    let client = world.consumer_config().create().unwrap();
    let mut consumer: Consumer<Order> =
        Consumer::new(client, world.contracts().deserializer("orders")).unwrap();
    let reading = tokio::spawn(async move {
        let records = consumer.stream().map(Result::unwrap).inspect(Consumed::settle);
        let ids = records.map(|record| record.into_value().unwrap().id);
        let ids: Vec<_> = ids.take(2).collect().await;
        consumer.commit().await.unwrap();
        ids
    });
    assert_eq!(reading.await.unwrap(), [12, 14]);
    assert_eq!(world.committed(), Some(3));
    let letters = world.stored("dead");
    assert_eq!((letters.len(), &letters[0].value), (1, &world.stored("orders")[1].value));
}

#[tokio::test]
async fn dropped_calls_lose_no_record_and_repeat_no_letter() {
    let world = World::new(orders());
    world.send(10..16);
    world.server.inject(Fault::delay(MOMENT).always());
    let mut consumer: Consumer<Order> =
        Consumer::new(world.client(), world.contracts().deserializer("orders")).unwrap();
    let mut ids = Vec::new();
    wait_until(|| {
        ids.extend(consumer.recv().now_or_never().map(|it| it.unwrap().into_value().unwrap().id));
        ids.len() == 5
    });
    assert_eq!((ids, world.stored("dead").len()), (vec![10, 11, 12, 14, 15], 1));
}

#[test]
fn an_unreadable_record_stays_until_it_is_skipped() {
    let world = World::new(orders());
    world.send([1]);
    world.send_bytes(b"not framed");
    world.send([2]);
    let mut consumer = world.consumer();
    assert_eq!((next_id(&mut consumer), consumer.skip()), (1, false));
    for _ in 0..2 {
        let error = next(&mut consumer).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unframed);
        assert!(error.message().starts_with("`orders` partition 0 offset 1: "), "{error}");
        consumer.commit_blocking().unwrap();
        assert_eq!(world.committed(), Some(1));
    }
    assert_eq!([consumer.skip(), consumer.skip()], [true, false]);
    assert_eq!(next_id(&mut consumer), 2);
}

#[test]
fn undecodable_records_go_to_the_consumers_own_topic_as_they_came() {
    let world = World::new(orders());
    let junk: [&[u8]; 5] = [
        b"not framed",
        b"",
        b"\0\0\0\0\x01\x02",
        b"\0\0\0\x09\x09unknown id",
        b"\0\0\0\x08\x08another",
    ];
    junk.iter().for_each(|bytes| world.send_bytes(bytes));
    world.send([13, 1]);
    world.cluster.create_topic("junk", 1, 1).unwrap();
    let mut consumer =
        world.consumer().with_dead_letter_topic("junk").unwrap().reporting_dead_letters();
    let kinds = [(); 6].map(|()| next(&mut consumer).unwrap_err().kind());
    use ErrorKind::*;
    assert_eq!(kinds, [Unframed, Unframed, Malformed, NotFound, NotFound, Violation]);
    // The second unknown id was written before the wait for the first, so it has none of its own.
    let asks = |id: &str| world.server.requests().iter().filter(|it| it.path.ends_with(id)).count();
    assert!(asks("/2313") > asks("/2056") && asks("/2056") > 0);
    assert_eq!((consumer.skip(), next_id(&mut consumer)), (false, 1));

    let letters = world.stored("junk");
    assert!(letters.iter().map(|letter| letter.content().unwrap()).eq(junk));
    assert_eq!(letters[0].header(DeadLetter::TOPIC), Some("orders"));
    assert_eq!(world.stored("dead").len(), 1);
}

#[test]
fn an_id_that_one_answer_does_not_know_makes_no_letter() {
    let world = World::new(orders());
    world.send(100..150);
    world.server.inject(Fault::status(404).on_path("/schemas/ids"));
    let mut consumer = world.consumer().with_dead_letter_topic("dead").unwrap();
    assert!((0..50).map(|_| next_id(&mut consumer)).eq(100..150));
    assert_eq!(world.stored("dead"), []);
}

#[test]
fn the_consumers_own_faults_make_no_letters() {
    let world = World::new(orders());
    world.send([1]);
    let consumer = |deserializer| {
        let consumer = Consumer::new(world.client(), deserializer).unwrap();
        consumer.with_dead_letter_topic("dead").unwrap()
    };
    let sink = MemorySink::new();
    let builder = || world.builder().dead_letter_sink(sink.clone());
    let usual = || builder().build().unwrap().deserializer("orders");
    let wrong_secret = builder().kms(kafka_contracts::kms::LocalKms::new("another secret"));
    for deserializer in [
        usual().with_selection(Selection::Version(9)),
        usual().with_selection(Selection::group("major", "9")),
        wrong_secret.build().unwrap().deserializer("orders"),
    ] {
        let error = next(&mut consumer(deserializer)).unwrap_err();
        assert_eq!(error.dead_letter(), None, "{error}");
    }
    world.server.inject(Fault::status(401).always());
    assert_eq!(next(&mut consumer(usual())).unwrap_err().kind(), ErrorKind::Denied);
    assert_eq!((sink.take(), world.committed()), (vec![], None));
}

#[test]
fn the_offset_waits_for_the_dead_letter() {
    let world = World::new(orders());
    world.send([12, 13, 14]);
    let sink = MemorySink::with_capacity(1);
    sink.send(DeadLetter::new("filler")).now_or_never().unwrap().unwrap();
    let contracts = world.builder().dead_letter_sink(sink.clone()).build().unwrap();
    let consumer = Consumer::new(world.client(), contracts.deserializer("orders")).unwrap();
    let mut consumer = consumer.with_retry_timeout(MOMENT);
    assert_eq!(next_id(&mut consumer), 12);
    assert!(next(&mut consumer).unwrap_err().is_retriable());
    consumer.commit_blocking().unwrap();
    assert_eq!((world.committed(), sink.take().len()), (Some(1), 1));
    assert_eq!((next_id(&mut consumer), sink.take().len()), (14, 1));
}

#[test]
fn a_letter_that_the_broker_refuses_keeps_the_record() {
    let world = World::new(orders());
    world.send([13, 14]);
    world.cluster.request_errors(RDKafkaApiKey::Produce, &[RD_KAFKA_RESP_ERR_INVALID_RECORD]);
    let mut consumer = world.consumer();
    assert_eq!(next(&mut consumer).unwrap_err().rule(), Some("lucky"));
    consumer.commit_blocking().unwrap();
    assert_eq!(world.committed(), None);
    assert_eq!((next_id(&mut consumer), world.stored("dead").len()), (14, 1));
}

#[test]
fn an_outage_longer_than_the_poll_interval_costs_neither_records_nor_membership() {
    let world = World::with_partitions(orders(), 3);
    let producer = world.producer();
    for id in 100..130 {
        producer.send_blocking(Record::new(&order(id)).with_partition(id as i32 % 3)).unwrap();
    }
    let mut config = world.consumer_config();
    config.set("max.poll.interval.ms", "4000").set("session.timeout.ms", "4000");
    let client: BaseConsumer = config.set("heartbeat.interval.ms", "300").create().unwrap();
    let consumer = Consumer::new(client, world.contracts().deserializer("orders")).unwrap();
    let mut consumer = consumer.with_dead_letter_topic("dead").unwrap();
    world.server.set_outage(true);
    world.server.clear_requests();
    wait_until(|| consumer.poll(MOMENT).unwrap().is_none() && world.server.request_count() > 0);
    assert!(consumer.poll(Duration::from_secs(6)).unwrap().is_none());
    assert_eq!(consumer.client().assignment().unwrap().count(), 3);

    world.server.set_outage(false);
    let mut by_partition = BTreeMap::<_, Vec<_>>::new();
    for id in (0..30).map(|_| next_id(&mut consumer)) {
        by_partition.entry(id % 3).or_default().push(id);
    }
    for (partition, ids) in by_partition {
        assert!(ids.into_iter().eq((100..130).filter(|id| id % 3 == partition)));
    }
    assert_eq!(world.stored("dead"), []);
}

#[test]
fn a_waiting_record_is_let_go_with_its_partition_or_on_a_seek() {
    let world = World::new(orders());
    world.send([1, 2, 3]);
    let waiting = || {
        let mut consumer = world.consumer();
        world.server.set_outage(true);
        world.server.clear_requests();
        wait_until(|| consumer.poll(MOMENT).unwrap().is_none() && world.server.request_count() > 0);
        consumer
    };
    let mut consumer = waiting();
    consumer.client().unassign().unwrap();
    assert!(consumer.poll(Duration::from_millis(1500)).unwrap().is_none());
    world.server.set_outage(false);
    assert!(consumer.poll(Duration::from_secs(2)).unwrap().is_none());
    assert_eq!(world.committed(), None);

    let mut consumer = waiting();
    assert!(consumer.poll(Duration::from_secs(1)).unwrap().is_none());
    consumer.seek("orders", 0, Offset::Offset(2)).unwrap();
    world.server.set_outage(false);
    assert_eq!(next_id(&mut consumer), 3);
}

#[test]
fn broker_trouble_is_passed_over_and_a_refusal_is_told() {
    let world = World::new(orders());
    world.send([1]);
    let errors = [RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, RD_KAFKA_RESP_ERR__TRANSPORT];
    world.cluster.request_errors(RDKafkaApiKey::Fetch, &errors);
    let mut consumer = world.consumer();
    assert_eq!(next_id(&mut consumer), 1);
    world
        .cluster
        .request_errors(RDKafkaApiKey::Fetch, &[RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED]);
    let error = consumer.poll(LONG).unwrap_err();
    assert_eq!(
        (error.kind(), error.is_retriable(), consumer.skip()),
        (ErrorKind::Kafka, false, false)
    );
}

#[test]
fn each_topic_of_a_subscription_is_read_with_its_own_keys() {
    let world = World::new(orders());
    world.cluster.create_topic("returns", 1, 1).unwrap();
    world.server.registry().add("returns-value", orders()).unwrap();
    world.send([1]);
    let returns = world.contracts().serializer("returns");
    Producer::new(world.config().create().unwrap(), returns).send_blocking(&order(2)).unwrap();
    let client: BaseConsumer = world.consumer_config().create().unwrap();
    client.subscribe(&["orders", "returns"]).unwrap();
    let mut consumer = Consumer::new(client, world.contracts().deserializer("orders")).unwrap();
    let mut values = [(); 2].map(|()| next(&mut consumer).unwrap().into_value().unwrap());
    values.sort_by_key(|order| order.id);
    assert_eq!(values, [order(1), order(2)]);
}

/// No Rust client can write such a header, so this speaks Kafka's protocol itself.
#[test]
fn a_header_whose_name_is_not_text_is_kept() {
    // Lengths in a record are zigzag varints: a null key and value, then three headers.
    let record =
        [&[0, 0, 0, 1, 1, 6][..], &[2, 0xff, 2, b'1'], &[2, b'a', 0], &[2, b'b', 1]].concat();
    let sized = |bytes: Vec<u8>| [(bytes.len() as u32).to_be_bytes().to_vec(), bytes].concat();
    let one = 1_u32.to_be_bytes();
    // Leader epoch, magic, then zeros for the checksum and times, and -1 for the producer.
    let batch =
        [&[0, 0, 0, 0, 2][..], &[0; 26], &[0xff; 14], &one, &[record.len() as u8 * 2], &record];
    let batch = [vec![0; 8], sized(batch.concat())].concat();
    // Produce, version 3, with no client or transaction id, and `acks=1`.
    let head = [0, 0, 0, 3, 0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff, 0, 1, 0, 0, 0x10, 0];
    let request = [&head[..], &one, b"\0\x06orders", &one, &[0; 4], &sized(batch)].concat();

    let world = World::new(orders());
    let mut broker = TcpStream::connect(world.cluster.bootstrap_servers()).unwrap();
    broker.write_all(&sized(request)).unwrap();
    let expected = [Header::new("\u{fffd}", "1"), Header::new("a", ""), Header::null("b")];
    assert_eq!(next(&mut world.consumer()).unwrap().headers(), expected);
}

#[test]
fn a_consumer_without_the_key_gets_ciphertext_only_on_request() {
    #[derive(serde::Deserialize)]
    struct Id {
        id: i64,
    }

    let tolerant = encrypt().with_on_failure("ERROR,NONE");
    let world = World::new(Contract::new(Format::Avro, orders().schema).with_rule(tolerant));
    world.send([1]);
    let keyless = world.builder().kms(LocalKms::new("another secret")).build().unwrap();
    let consumer = || Consumer::new(world.client(), keyless.deserializer("orders")).unwrap();
    assert_eq!(next(&mut consumer()).unwrap_err().rule(), Some("encrypt"));
    let record = next(&mut consumer().accepting_ciphertext()).unwrap();
    assert_eq!(record.received().unwrap().encrypted_fields().len(), 1);

    let mut ids =
        Consumer::<Id, BaseConsumer>::new(world.client(), keyless.deserializer("orders")).unwrap();
    assert_eq!(ids.poll(LONG).unwrap().unwrap().into_value().unwrap().id, 1);
}
