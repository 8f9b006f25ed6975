//! An offset moves only when its record is settled.

use futures_util::{StreamExt, stream::FuturesUnordered};
use kafka_contracts::{
    ErrorKind,
    dlq::DeadLetter,
    kafka::{
        Consumed, Consumer,
        rdkafka::{
            Offset,
            consumer::BaseConsumer,
            types::{RDKafkaApiKey, RDKafkaRespErr::*},
        },
    },
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::support::{LONG, Order, World, next, next_id, orders};

fn streaming(world: &World) -> Consumer<Order> {
    Consumer::new(world.client(), world.contracts().deserializer("orders")).unwrap()
}

#[test]
fn the_record_in_hand_is_committed_only_once_it_is_settled() {
    let world = World::new(orders());
    world.send([1, 2, 3]);
    let mut consumer = world.consumer();
    assert_eq!([next_id(&mut consumer), next_id(&mut consumer)], [1, 2]);
    consumer.close_blocking().unwrap();
    assert_eq!(world.committed(), Some(1));

    let mut consumer = world.consumer();
    let record = next(&mut consumer).unwrap();
    assert_eq!(record.offset(), 1);
    record.settle();
    consumer.commit_blocking().unwrap();
    consumer.commit_blocking().unwrap();
    assert_eq!(world.committed(), Some(2));
}

#[test]
fn a_record_that_is_still_held_is_not_settled_by_the_next_call() {
    let world = World::new(orders());
    world.send([1, 2, 3]);
    let mut consumer = world.consumer();
    let held = next(&mut consumer).unwrap();
    assert_eq!([next_id(&mut consumer), next_id(&mut consumer)], [2, 3]);
    consumer.commit_blocking().unwrap();
    assert_eq!(world.committed(), None);
    std::thread::spawn(move || held.settle()).join().unwrap();
    consumer.commit_blocking().unwrap();
    assert_eq!(world.committed(), Some(2));
}

#[tokio::test]
async fn a_stream_that_is_read_ahead_commits_nothing_by_itself() {
    let world = World::new(orders());
    world.send(1..=6);
    let mut consumer = streaming(&world);
    let values = consumer.stream().map(|record| record.unwrap().into_value());
    assert_eq!(values.chunks(5).next().await.unwrap().len(), 5);
    consumer.close().await.unwrap();
    assert_eq!(world.committed(), None);
}

#[tokio::test]
async fn the_offset_stops_at_the_first_record_that_is_not_settled_in_any_order() {
    let world = World::new(orders());
    world.send(100..140);
    let mut consumer = streaming(&world);
    for seed in 0..20 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut records: Vec<_> = consumer.stream().map(Result::unwrap).take(40).collect().await;
        records.shuffle(&mut random);
        let mut is_settled = [false; 41];
        for record in records {
            // A record that is dropped stands for a handler that failed.
            if random.random_ratio(19, 20) {
                record.settle();
                is_settled[record.offset() as usize] = true;
            }
            drop(record);
            let first_open = is_settled.iter().position(|it| !it).unwrap() as i64;
            let offsets = consumer.settled_offsets().unwrap();
            let position = offsets.elements().first().map(|it| it.offset());
            assert_eq!(
                position,
                (first_open > 0).then_some(Offset::Offset(first_open)),
                "seed {seed}"
            );
        }
        consumer.seek("orders", 0, Offset::Beginning).unwrap();
    }
}

#[test]
fn a_record_from_before_a_seek_moves_no_offset() {
    let world = World::new(orders());
    world.send([1, 2]);
    let mut consumer = world.consumer();
    let early = next(&mut consumer).unwrap();
    consumer.rewind().unwrap();
    early.settle();
    consumer.commit_blocking().unwrap();
    assert_eq!((world.committed(), next_id(&mut consumer)), (None, 1));
}

#[tokio::test]
async fn a_batch_ends_before_an_error_which_the_next_call_gives() {
    let world = World::new(orders());
    world.send([11, 12, 13, 14]);
    world.send_bytes(b"not framed");
    world.send([15]);
    let (mut consumer, mut ids) = (streaming(&world), Vec::new());
    while ids.len() < 3 {
        let batch = consumer.recv_batch(2).await.unwrap();
        assert!((1..=2).contains(&batch.len()) && !consumer.skip());
        ids.extend(batch.iter().map(|record| record.value().unwrap().id));
        batch.iter().for_each(Consumed::settle);
    }
    assert_eq!(ids, [11, 12, 14]);
    assert_eq!(consumer.recv_batch(9).await.unwrap_err().kind(), ErrorKind::Unframed);
    assert!(consumer.skip());
    assert_eq!(consumer.recv_batch(9).await.unwrap()[0].offset(), 5);
    consumer.commit().await.unwrap();
    assert_eq!(world.committed(), Some(5));
}

#[tokio::test]
async fn a_rejected_record_is_settled_once_its_letter_is_stored() {
    let world = World::new(orders());
    world.send([1, 2]);
    let mut without_topic = streaming(&world);
    let error = without_topic.recv().await.unwrap().dead_letter("no").await.unwrap_err();
    without_topic.recv().await.unwrap();
    without_topic.close().await.unwrap();
    assert_eq!((error.kind(), world.committed()), (ErrorKind::Config, None));

    let mut consumer = streaming(&world).with_dead_letter_topic("dead").unwrap();
    let rejections =
        consumer.stream().take(2).map(|record| record.unwrap().dead_letter("out of stock"));
    let rejections: FuturesUnordered<_> = rejections.collect().await;
    rejections.for_each(async |stored| stored.unwrap()).await;
    consumer.close().await.unwrap();
    let (letters, records) = (world.stored("dead"), world.stored("orders"));
    let first = letters.iter().find(|it| it.header(DeadLetter::OFFSET) == Some("0")).unwrap();
    assert_eq!(
        (first.header(DeadLetter::EXCEPTION), &first.value),
        (Some("out of stock"), &records[0].value)
    );
    assert_eq!((letters.len(), world.committed()), (2, Some(2)));
}

#[test]
fn a_commit_with_a_stale_member_epoch_is_tried_again() {
    let world = World::new(orders());
    world.send([1]);
    let mut consumer = world.consumer();
    consumer.poll_batch(1, LONG).unwrap()[0].settle();
    world
        .cluster
        .request_errors(RDKafkaApiKey::OffsetCommit, &[RD_KAFKA_RESP_ERR_STALE_MEMBER_EPOCH; 3]);
    consumer.commit_blocking().unwrap();
    assert_eq!(world.committed(), Some(1));
}

#[test]
fn closing_commits_nothing_that_may_belong_to_a_transaction() {
    let world = World::new(orders());
    world.send([1]);
    let client: BaseConsumer =
        world.consumer_config().set("enable.auto.commit", "false").create().unwrap();
    let mut consumer = Consumer::new(client, world.contracts().deserializer("orders")).unwrap();
    next(&mut consumer).unwrap().settle();
    consumer.close_blocking().unwrap();
    assert_eq!(world.committed(), None);
}
