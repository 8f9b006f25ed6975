//! Avro orders through rdkafka and its mock cluster, with and without rules.
//!
//! `cargo bench -p benches --features kafka --bench kafka`

use std::time::{Duration, Instant};

use benches::workload::{Scenario, client, order_json, typed, v1::Order};
use kafka_contracts::{
    Contracts, Format,
    kafka::{
        Consumer, Producer,
        rdkafka::{
            ClientConfig, Offset, TopicPartitionList,
            consumer::{BaseConsumer, Consumer as _},
            mocking::MockCluster,
            producer::Producer as _,
        },
    },
    registry::EmbeddedRegistry,
};

/// The mock cluster keeps about 5 MB of each partition.
const PARTITIONS: i32 = 16;
const RECORDS: u32 = 100_000;
const ROUNDS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(60);

fn main() {
    let registry = EmbeddedRegistry::new();
    let scenarios =
        [Scenario::Plain, Scenario::Full].map(|it| (it, it.register(Format::Avro, &registry)));
    let mut best = [[0.0_f64; 2]; 2];
    for _ in 0..ROUNDS {
        for ((scenario, topic), best) in scenarios.iter().zip(&mut best) {
            let rates = round(&client(&registry), topic, &typed(scenario.expected()));
            *best = [best[0].max(rates[0]), best[1].max(rates[1])];
        }
    }
    println!(
        "| records a second | `plain` | `full` | `full` ÷ `plain` |\n| --- | ---: | ---: | ---: |"
    );
    for (way, name) in ["produced and acknowledged", "consumed"].into_iter().enumerate() {
        let (plain, full) = (best[0][way], best[1][way]);
        println!("| {name} | {plain:.0} | {full:.0} | {:.2} |", full / plain);
    }
}

/// Records a second, produced and then consumed.
fn round(contracts: &Contracts, topic: &str, expected: &Order) -> [f64; 2] {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic(topic, PARTITIONS, 1).unwrap();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap_servers());
    let rate = |started: Instant| f64::from(RECORDS) / started.elapsed().as_secs_f64();

    let spread = config.clone().set("sticky.partitioning.linger.ms", "0").create().unwrap();
    let producer: Producer = Producer::new(spread, contracts.serializer(topic));
    let order: Order = typed(order_json());
    producer.send_blocking(&order).unwrap();
    let started = Instant::now();
    (0..RECORDS).for_each(|_| drop(producer.enqueue_blocking(&order).unwrap()));
    producer.client().flush(PATIENCE).unwrap();
    let produced = rate(started);

    config.set("group.id", "bench").set("enable.auto.offset.store", "false");
    let (source, mut all): (BaseConsumer, _) =
        (config.create().unwrap(), TopicPartitionList::new());
    all.add_partition_range(topic, 0, PARTITIONS - 1);
    all.set_all_offsets(Offset::Beginning).unwrap();
    source.assign(&all).unwrap();
    let mut consumer = Consumer::<Order, _>::new(source, contracts.deserializer(topic)).unwrap();
    let mut consume =
        || assert_eq!(consumer.poll(PATIENCE).unwrap().unwrap().value(), Some(expected));
    consume();
    let started = Instant::now();
    (0..RECORDS).for_each(|_| consume());
    [produced, rate(started)]
}
