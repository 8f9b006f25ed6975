//! The broker of `scripts/services`, through clients that have none of our code.

use std::{
    collections::BTreeSet,
    io::Write,
    process::{Command, Stdio},
    sync::{
        PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant, UNIX_EPOCH},
};

use kafka_contracts::kafka::internal::RawRecord;
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, NewTopic, TopicReplication},
    consumer::{BaseConsumer, Consumer},
    error::KafkaError,
};

use crate::support::service_variable;

/// Only a broken test waits this long.
pub const LONG: Duration = Duration::from_secs(180);

static BROKER: RwLock<()> = RwLock::new(());

/// Keeps the broker from being restarted.
pub fn shared() -> RwLockReadGuard<'static, ()> {
    BROKER.read().unwrap_or_else(PoisonError::into_inner)
}

pub fn exclusive() -> RwLockWriteGuard<'static, ()> {
    BROKER.write().unwrap_or_else(PoisonError::into_inner)
}

pub fn restart(_: &RwLockWriteGuard<'_, ()>) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/services");
    assert!(Command::new(script).arg("restart-kafka").status().unwrap().success());
}

/// A prefix that no other test has, in this run or an earlier one.
pub fn unique() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("t{}-{}-", UNIX_EPOCH.elapsed().unwrap().as_millis(), COUNT.fetch_add(1, Relaxed))
}

/// `config` for the listener that needs no login.
pub fn plain(mut config: ClientConfig) -> ClientConfig {
    config.set("bootstrap.servers", service_variable("KAFKA_BROKERS"));
    config
}

pub fn create_topic(name: &str, partitions: i32, settings: &[(&str, &str)]) {
    let admin: AdminClient<_> = plain(ClientConfig::new()).create().unwrap();
    let mut topic = NewTopic::new(name, partitions, TopicReplication::Fixed(1));
    topic.config = settings.to_vec();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime
        .block_on(admin.create_topics([&topic], &AdminOptions::new()))
        .unwrap()
        .remove(0)
        .unwrap();
    let is_served = |partition| admin.inner().fetch_watermarks(name, partition, LONG).is_ok();
    wait_until(|| (0..partitions).all(is_served));
}

/// A topic's committed records, each partition's in order.
pub fn stored(topic: &str) -> Vec<RawRecord> {
    let mut config = plain(ClientConfig::new());
    config
        .set("group.id", "audit")
        .set("enable.auto.commit", "false")
        .set("fetch.wait.max.ms", "20");
    let client: BaseConsumer = config.set("enable.partition.eof", "true").create().unwrap();
    let partitions =
        client.fetch_metadata(Some(topic), LONG).unwrap().topics()[0].partitions().len();
    let mut all = TopicPartitionList::new();
    all.add_partition_range(topic, 0, partitions as i32 - 1);
    all.set_all_offsets(Offset::Beginning).unwrap();
    client.assign(&all).unwrap();
    let (mut records, mut ended) = (Vec::new(), BTreeSet::new());
    while ended.len() < partitions {
        match client.poll(LONG).expect("an event in time") {
            Ok(message) => records.push(RawRecord::of(&message)),
            Err(KafkaError::PartitionEOF(partition)) => drop(ended.insert(partition)),
            Err(_) => {}
        }
    }
    records
}

/// Runs one of Kafka's own command-line tools.
pub fn java_tool(class: &str, arguments: &str, input: &str) {
    let mut command = Command::new("java");
    command.args(["-XX:TieredStopAtLevel=1", "-cp", &service_variable("KAFKA_CLASSPATH")]);
    command.arg(format!("org.apache.kafka.tools.{class}")).args(arguments.split(' '));
    command.args(["--bootstrap-server", &service_variable("KAFKA_BROKERS")]);
    let mut tool = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    tool.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = tool.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < LONG, "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}
