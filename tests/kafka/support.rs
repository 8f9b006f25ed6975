//! A cluster with a registry, and an order's contract.

use std::time::{Duration, Instant};

use kafka_contracts::{
    Builder, Contract, Contracts, Format, Result, Rule, RuleMode,
    dlq::DeadLetter,
    kafka::{
        Consumed, Consumer, KafkaSink, Producer, dead_letter,
        rdkafka::{
            ClientConfig, Offset, TopicPartitionList,
            config::FromClientConfig,
            consumer::{BaseConsumer, Consumer as Client},
            error::KafkaError,
            mocking::MockCluster,
            producer::{DefaultProducerContext, FutureProducer, FutureRecord, Producer as _},
        },
    },
    kms::LocalKms,
    registry::RegistryServer,
};
use serde::{Deserialize, Serialize};

pub const CARD: &str = "4111111111111111";
/// Only a broken test waits this long.
pub const LONG: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub id: i64,
    pub card: String,
}

pub fn order(id: i64) -> Order {
    Order { id, card: CARD.into() }
}

pub fn encrypt() -> Rule {
    Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key")
}

pub fn rule(name: &str, mode: RuleMode, expr: &str) -> Rule {
    let rule = Rule::condition(name, "CEL", mode).with_expr(expr);
    rule.with_on_failure("DLQ").with_param("dlq.topic", "dead")
}

/// A negative id fails the write, and 13 the read.
pub fn orders() -> Contract {
    let schema = r#"{"type": "record", "name": "Order", "fields": [
        {"name": "id", "type": "long"},
        {"name": "card", "type": "string", "confluent:tags": ["PII"]}]}"#;
    Contract::new(Format::Avro, schema)
        .with_rule(rule("positive", RuleMode::Write, "message.id >= 0"))
        .with_rule(rule("lucky", RuleMode::Read, "message.id != 13"))
        .with_rule(encrypt())
}

pub struct World {
    pub cluster: MockCluster<'static, DefaultProducerContext>,
    pub server: RegistryServer,
    partitions: i32,
}

impl World {
    pub fn new(contract: Contract) -> Self {
        Self::with_partitions(contract, 1)
    }

    pub fn with_partitions(contract: Contract, partitions: i32) -> Self {
        let (cluster, server) = (MockCluster::new(1).unwrap(), RegistryServer::start().unwrap());
        cluster.create_topic("orders", partitions, 1).unwrap();
        cluster.create_topic("dead", 1, 1).unwrap();
        server.registry().add("orders-value", contract).unwrap();
        Self { cluster, server, partitions }
    }

    pub fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.cluster.bootstrap_servers());
        config
    }

    pub fn builder(&self) -> Builder {
        (kafka_contracts::builder().property("schema.registry.url", self.server.url()))
            .property("max.retries", "0")
            .kms(LocalKms::new("a secret for tests"))
    }

    /// A client with empty caches.
    pub fn contracts(&self) -> Contracts {
        self.builder().dead_letter_sink(KafkaSink::new(&self.config()).unwrap()).build().unwrap()
    }

    pub fn producer(&self) -> Producer {
        Producer::new(self.config().create().unwrap(), self.contracts().serializer("orders"))
    }

    pub fn send(&self, ids: impl IntoIterator<Item = i64>) {
        let producer = self.producer();
        for id in ids {
            producer.send_blocking(&order(id)).unwrap();
        }
    }

    pub fn send_bytes(&self, bytes: &[u8]) {
        let client: FutureProducer = self.config().create().unwrap();
        drop(client.send_result(FutureRecord::to("orders").key("k").payload(bytes)).unwrap());
        client.flush(LONG).unwrap();
    }

    pub fn consumer_config(&self) -> ClientConfig {
        let mut config = self.config();
        config.set("group.id", "group").set("auto.offset.reset", "earliest");
        config.set("enable.auto.offset.store", "false").set("fetch.wait.max.ms", "20");
        config
    }

    /// It is assigned every partition, since joining a group takes the mock seconds.
    pub fn client<S: FromClientConfig + Client>(&self) -> S {
        let client: S = self.consumer_config().create().unwrap();
        client.assign(&self.all("orders", Offset::Stored)).unwrap();
        client
    }

    pub fn consumer(&self) -> Consumer<Order, BaseConsumer> {
        Consumer::new(self.client(), self.contracts().deserializer("orders")).unwrap()
    }

    /// The group's offset in the first partition.
    pub fn committed(&self) -> Option<i64> {
        let client: BaseConsumer = self.consumer_config().create().unwrap();
        let offsets = client.committed_offsets(self.all("orders", Offset::Invalid), LONG).unwrap();
        offsets.elements()[0].offset().to_raw().filter(|offset| *offset >= 0)
    }

    /// The records of a topic with one partition, as they are on the broker.
    pub fn stored(&self, topic: &str) -> Vec<DeadLetter> {
        let client: BaseConsumer =
            self.consumer_config().set("enable.partition.eof", "true").create().unwrap();
        let mut first = TopicPartitionList::new();
        first.add_partition_offset(topic, 0, Offset::Beginning).unwrap();
        client.assign(&first).unwrap();
        let events = client.iter().take_while(|it| !matches!(it, Err(KafkaError::PartitionEOF(_))));
        events.map(|it| dead_letter(&it.unwrap())).collect()
    }

    fn all(&self, topic: &str, offset: Offset) -> TopicPartitionList {
        let mut all = TopicPartitionList::new();
        all.add_partition_range(topic, 0, self.partitions - 1);
        all.set_all_offsets(offset).unwrap();
        all
    }
}

pub fn next<K>(consumer: &mut Consumer<Order, BaseConsumer, K>) -> Result<Consumed<Order, K>>
where
    K: serde::de::DeserializeOwned + Send + 'static,
{
    consumer.poll(LONG).map(|record| record.expect("a record in time"))
}

pub fn next_id(consumer: &mut Consumer<Order, BaseConsumer>) -> i64 {
    next(consumer).unwrap().into_value().unwrap().id
}

pub fn shows_card(record: &DeadLetter) -> bool {
    String::from_utf8_lossy(record.value.as_deref().unwrap_or_default()).contains(CARD)
}

pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < LONG, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
