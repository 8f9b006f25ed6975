//! 100,000 records through broker errors, registry outages and a consumer that is killed.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    thread,
    time::{Duration, Instant},
};

use kafka_contracts::{Format, dlq::DeadLetter, kafka::dead_letter};
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
    producer::{BaseProducer, BaseRecord, Producer},
    types::{RDKafkaApiKey as Request, RDKafkaRespErr::*},
};
use serde_json::{Value as Json, json};

use super::{CARD, World, exchange, order};

const RECORDS: u64 = 100_000;
/// The mock keeps 5 MiB of each.
const PARTITIONS: i32 = 12;
const CONSUME: &str = "consume --topic orders --group shop --dlq-topic dead --timeout 120 \
    -X session.timeout.ms=6000 -X heartbeat.interval.ms=500 -X max.retries=0 -X fetch.wait.max.ms=50";

fn state(id: u64) -> &'static str {
    match id % 1000 {
        7 | 207 | 407 | 607 | 807 => "unwritable",
        113 | 313 | 513 | 713 => "unreadable",
        999 => "junk",
        _ => "new",
    }
}

#[test]
fn nothing_is_lost_and_nothing_leaks() {
    let world = World::new(Format::Avro, 3, PARTITIONS);
    produce(&world);

    let mut arrived = Vec::new();
    consume_until_killed(&world, &mut arrived);
    let before_the_kill = arrived.len();
    assert!(before_the_kill < RECORDS as usize / 2);
    let restart = world.ours(CONSUME);
    let lines = during_an_outage(&world, move || exchange(restart, &[]));
    arrived.extend(lines.iter().filter_map(id_of));

    let (good, bad): (BTreeSet<_>, BTreeSet<_>) = (0..RECORDS).partition(|id| state(*id) == "new");
    assert_eq!(bad.len() as u64, RECORDS / 100);
    let distinct: BTreeSet<_> = arrived.iter().copied().collect();
    assert!(distinct == good, "{} of {} arrived", distinct.len(), good.len());
    let (records, letters) = (stored(&world, "orders", PARTITIONS), stored(&world, "dead", 1));
    let key = |it: &DeadLetter| str::from_utf8(it.key.as_ref().unwrap()).unwrap().parse().unwrap();
    assert_eq!(letters.iter().map(key).collect::<BTreeSet<u64>>(), bad);
    assert!(records.len() as u64 >= RECORDS - 500);
    for record in records.iter().chain(&letters) {
        let headers = record.headers.iter().map(|header| header.value());
        for bytes in headers.chain([record.key.as_deref(), record.value.as_deref()]).flatten() {
            assert!(!String::from_utf8_lossy(bytes).contains(CARD));
        }
    }
    let (repeats, letters) = (arrived.len() - good.len(), letters.len());
    println!("killed after {before_the_kill} records; {repeats} came twice; {letters} letters");
}

fn produce(world: &World) {
    let (junk, orders): (Vec<_>, Vec<_>) = (0..RECORDS).partition(|id| state(*id) == "junk");
    let raw: BaseProducer = config(world).create().unwrap();
    for id in junk {
        raw.send(BaseRecord::to("orders").key(&id.to_string()).payload("junk")).unwrap();
    }
    raw.flush(None).unwrap();

    trouble(world);
    let line = |id: &u64| json!({"key": id.to_string(), "value": order(*id, state(*id))});
    let lines: Vec<_> = orders.iter().map(line).collect();
    let command = world.ours("produce --topic orders --envelope --timeout 120 -X max.retries=0");
    let answers = during_an_outage(world, move || exchange(command, &lines));
    assert_eq!(answers.len(), orders.len());
    for (id, answer) in orders.into_iter().zip(answers) {
        assert_eq!(answer["error"].is_object(), state(id) == "unwritable", "{answer}");
    }
}

fn consume_until_killed(world: &World, arrived: &mut Vec<u64>) {
    let mut consumer = world.ours(&format!("{CONSUME} --follow")).spawn().unwrap();
    let lines = BufReader::new(consumer.stdout.take().unwrap()).lines();
    for (number, line) in lines.enumerate() {
        match number {
            5_000 => trouble(world),
            10_000 => world.cluster.broker_down(2).unwrap(),
            10_001 => {
                thread::sleep(Duration::from_secs(2));
                world.cluster.broker_up(2).unwrap();
            }
            30_000 => consumer.kill().unwrap(),
            _ => {}
        }
        // The kill may cut the last line.
        arrived.extend(serde_json::from_str(&line.unwrap()).ok().as_ref().and_then(id_of));
    }
    assert_eq!(consumer.wait().unwrap().code(), None);
    trouble(world);
}

/// The id of a good order, which must have come whole.
fn id_of(line: &Json) -> Option<u64> {
    let id = line["value"]["id"].as_u64()?;
    assert_eq!(line["value"], order(id, "new"));
    Some(id)
}

fn trouble(world: &World) {
    let moved = RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION;
    let (cut, slow) = (RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT);
    let cluster = &world.cluster;
    cluster.request_errors(
        Request::Produce,
        &[moved, cut, RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS, slow],
    );
    cluster.request_errors(Request::Fetch, &[moved, cut, slow]);
    cluster
        .request_errors(Request::OffsetCommit, &[RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS]);
}

/// The registry comes back once `work` has run into its absence several times.
fn during_an_outage<T: Send + 'static>(
    world: &World,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    world.server.clear_requests();
    world.server.set_outage(true);
    let (working, started) = (thread::spawn(work), Instant::now());
    while world.server.request_count() < 6 {
        assert!(!working.is_finished() && started.elapsed() < Duration::from_secs(120));
        thread::sleep(Duration::from_millis(50));
    }
    world.server.set_outage(false);
    working.join().unwrap()
}

fn config(world: &World) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", world.cluster.bootstrap_servers());
    config
}

/// A topic's records as they are on the brokers.
fn stored(world: &World, topic: &str, partitions: i32) -> Vec<DeadLetter> {
    let mut config = config(world);
    config.set("group.id", "audit").set("enable.auto.commit", "false");
    let client: BaseConsumer = config.set("enable.partition.eof", "true").create().unwrap();
    let mut all = TopicPartitionList::new();
    all.add_partition_range(topic, 0, partitions - 1);
    all.set_all_offsets(Offset::Beginning).unwrap();
    client.assign(&all).unwrap();
    let (mut records, mut ended) = (Vec::new(), BTreeSet::new());
    while ended.len() < partitions as usize {
        match client.poll(Duration::from_secs(60)).expect("an event in time") {
            Ok(message) => records.push(dead_letter(&message)),
            Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
            Err(_) => {}
        }
    }
    records
}
