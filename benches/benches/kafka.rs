//! Avro orders through a real broker under the `full` contract, beside the same bytes sent raw.
//!
//! It needs `scripts/services start`, and the variables of `scripts/services env`.
//!
//! `cargo bench -p benches --features kafka --bench kafka`

use std::{
    hint::black_box,
    thread,
    time::{Duration, Instant, UNIX_EPOCH},
};

use benches::workload::{Scenario, client, order_json, typed, v1::Order};
use kafka_contracts::{
    Contracts, Format, SubjectStrategy,
    kafka::{
        Consumer, Producer, consumer_config, producer_config,
        rdkafka::{
            Message, Offset, TopicPartitionList,
            consumer::{BaseConsumer, Consumer as _},
            producer::{FutureProducer, FutureRecord, Producer as _},
        },
    },
    registry::EmbeddedRegistry,
};

const RECORDS: u32 = 500_000;
const ROUNDS: usize = 7;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
enum Side {
    Raw,
    Full,
}

struct Bench {
    brokers: String,
    contracts: Contracts,
    subject: SubjectStrategy,
    /// Records as the `full` contract writes them. Each has other nonces, so they compress alike.
    written: Vec<Vec<u8>>,
}

fn main() {
    let brokers = std::env::var("KAFKA_BROKERS").expect("the variables of `scripts/services env`");
    let registry = EmbeddedRegistry::new();
    let topic = Scenario::Full.register(Format::Avro, &registry);
    let (contracts, order): (_, Order) = (client(&registry), typed(order_json()));
    let serializer = contracts.serializer(&topic);
    let write = |_| serializer.serialize_blocking(&order).unwrap().into_bytes().unwrap();
    let subject = SubjectStrategy::Fixed(format!("{topic}-value").into());
    let bench = Bench { brokers, written: (0..1_000).map(write).collect(), contracts, subject };

    let mut rates = [const { [const { Vec::new() }; 2] }; 3];
    for _ in 0..ROUNDS {
        for side in [Side::Raw, Side::Full] {
            for (rates, rate) in rates.iter_mut().zip(bench.round(side)) {
                rates[side as usize].push(rate);
            }
        }
    }
    println!("| records a second | raw | `full` | `full` ÷ raw |\n| --- | ---: | ---: | ---: |");
    for (name, rates) in
        ["produced and acknowledged", "consumed", "end to end, both at once"].iter().zip(rates)
    {
        let [raw, full] =
            rates.map(|mut rates| *rates.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        println!("| {name} | {raw:.0} | {full:.0} | {:.2} |", full / raw);
    }
}

impl Bench {
    /// Records a second: produced, then consumed, and then both at once.
    fn round(&self, side: Side) -> [f64; 3] {
        let topic = format!("bench-{}", UNIX_EPOCH.elapsed().unwrap().as_millis());
        let mut produce = self.producer(side, &topic);
        // The first record makes the topic, and loads the contract and the key.
        produce(1);
        let mut consume = self.consumer(side, &topic);
        consume(1);
        let rate = |work: &mut dyn FnMut()| {
            let started = Instant::now();
            work();
            f64::from(RECORDS) / started.elapsed().as_secs_f64()
        };
        // A consumer fetches ahead, so the one above would share the cores with the producer.
        drop(consume);
        let produced = rate(&mut || produce(RECORDS));
        let mut consume = self.consumer(side, &topic);
        consume(1);
        let consumed = rate(&mut || consume(RECORDS));
        let both = rate(&mut || {
            thread::scope(|scope| {
                scope.spawn(|| produce(RECORDS));
                consume(RECORDS);
            });
        });
        [produced, consumed, both]
    }

    /// Sends so many records, and waits for the broker.
    fn producer(&self, side: Side, topic: &str) -> Box<dyn FnMut(u32) + Send + '_> {
        let mut config = producer_config();
        config
            .set("bootstrap.servers", &self.brokers)
            .set("queue.buffering.max.messages", "1000000");
        let (client, topic): (FutureProducer, _) = (config.create().unwrap(), topic.to_owned());
        let serializer =
            self.contracts.serializer(&topic).with_subject_strategy(self.subject.clone());
        let (producer, order): (_, Order) =
            (Producer::new(client.clone(), serializer), typed(order_json()));
        match side {
            Side::Raw => Box::new(move |count| {
                for bytes in self.written.iter().cycle().take(count as usize) {
                    drop(
                        client
                            .send_result(FutureRecord::<(), _>::to(&topic).payload(bytes))
                            .unwrap(),
                    );
                }
                client.flush(PATIENCE).unwrap();
            }),
            Side::Full => Box::new(move |count| {
                (0..count).for_each(|_| drop(producer.enqueue_blocking(&order).unwrap()));
                producer.flush_blocking().unwrap();
            }),
        }
    }

    /// Takes so many records, and stores the offset of each.
    fn consumer(&self, side: Side, topic: &str) -> Box<dyn FnMut(u32) + '_> {
        let mut config = consumer_config();
        config.set("bootstrap.servers", &self.brokers).set("group.id", topic);
        // By default librdkafka stops fetching for a second whenever its queue is full.
        let client: BaseConsumer = config.set("fetch.queue.backoff.ms", "10").create().unwrap();
        let mut only = TopicPartitionList::new();
        only.add_partition_offset(topic, 0, Offset::Beginning).unwrap();
        client.assign(&only).unwrap();
        match side {
            Side::Raw => Box::new(move |count| {
                for message in client.iter().take(count as usize).map(Result::unwrap) {
                    black_box(message.payload().unwrap());
                    client.store_offset_from_message(&message).unwrap();
                }
            }),
            Side::Full => {
                let deserializer =
                    self.contracts.deserializer(topic).with_subject_strategy(self.subject.clone());
                let mut consumer = Consumer::<Order, _>::new(client, deserializer).unwrap();
                let expected: Order = typed(Scenario::Full.expected());
                Box::new(move |count| {
                    for _ in 0..count {
                        assert_eq!(
                            consumer.poll(PATIENCE).unwrap().unwrap().value(),
                            Some(&expected)
                        );
                    }
                })
            }
        }
    }
}
