//! 100,000 records through a killed consumer, a restart of the broker and outages of the registry.
//!
//! Two groups of two read them. One is the command line's, which may repeat a record. The other
//! copies each record to a second topic in transactions, and may not.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use kafka_contracts::{
    Contract, Format, PlainJson,
    dlq::DeadLetter,
    kafka::{
        Consumer, KafkaSink, Producer, Record, consumer_config, internal::RawRecord,
        producer_config,
    },
};
use rdkafka::{
    ClientConfig,
    consumer::{BaseConsumer, Consumer as _},
    producer::{BaseProducer, BaseRecord, FutureProducer, Producer as _},
};
use serde_json::{Value as Json, json};

use super::{
    CARD, World,
    broker::{self, LONG, create_topic, plain, stored, wait_until},
    builder, exchange, order,
};

const RECORDS: u64 = 100_000;
const KEYS: u64 = 997;
const CONSUME: &str = "consume --topic @orders --group @shop --follow --dlq-topic @dead --timeout 300 \
    -X session.timeout.ms=10000 -X heartbeat.interval.ms=500 -X max.retries=0";

fn state(id: u64) -> &'static str {
    match id % 1000 {
        7 | 207 | 407 | 607 | 807 => "unwritable",
        113 | 313 | 513 | 713 => "unreadable",
        999 => "junk",
        _ => "new",
    }
}

/// A process that is killed when it is dropped, and prints the orders that it is done with.
struct Member(Child);

type Arrivals = Arc<Mutex<Vec<u64>>>;

impl Member {
    fn start(mut command: Command, arrivals: &Arrivals) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (lines, arrivals) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), Arc::clone(arrivals));
        thread::spawn(move || {
            // The kill may cut the last line.
            for line in lines.filter_map(|line| serde_json::from_str::<Json>(&line.ok()?).ok()) {
                let id = line["value"]["id"].as_u64();
                arrivals.lock().unwrap().extend(id.filter(|id| line["value"] == order(*id, "new")));
            }
        });
        Self(child)
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn nothing_is_lost_reordered_or_leaked_and_transactions_repeat_nothing() {
    let (broker, world) = (broker::exclusive(), World::new(Format::Avro, 6));
    create_topic(&world.name("@copies"), 3, &[]);
    create_topic(&world.name("@dead-copies"), 1, &[]);
    world
        .server
        .registry()
        .add(world.name("@copies-value"), Contract::new(Format::Json, "{}"))
        .unwrap();
    let (printed, copied) = (Arrivals::default(), Arrivals::default());
    let start = |name: &str| {
        let mut copier = Command::new(env::current_exe().unwrap());
        copier.args(["--ignored", "--exact", "kafka::faults::copy_in_transactions", "--nocapture"]);
        copier.envs([
            ("PREFIX", &*world.prefix),
            ("REGISTRY", world.server.url()),
            ("MEMBER", name),
        ]);
        [Member::start(world.ours(CONSUME), &printed), Member::start(copier, &copied)]
    };
    let have_come =
        |count: usize| [&printed, &copied].iter().all(|it| it.lock().unwrap().len() >= count);

    let (mut survivors, victims) = (start("first"), start("second"));
    let _successors = thread::scope(|scope| {
        let producing = during_an_outage(&world, || scope.spawn(|| produce(&world)));
        wait_until(|| have_come(15_000));
        drop(victims);
        let successors = during_an_outage(&world, || start("second"));
        wait_until(|| have_come(30_000));
        assert!(!have_come(90_000));
        broker::restart(&broker);
        producing.join().unwrap();
        successors
    });

    let ids_in = |states: &[&str]| {
        (0..RECORDS).filter(|id| states.contains(&state(*id))).collect::<BTreeSet<_>>()
    };
    let (good, unread) = (ids_in(&["new"]), ids_in(&["unreadable", "junk"]));
    let mut copies = Vec::new();
    wait_until(|| {
        assert!(survivors.iter_mut().all(|member| member.0.try_wait().unwrap().is_none()));
        thread::sleep(Duration::from_secs(1));
        if have_come(good.len() - 2_000) {
            copies = stored(&world.name("@copies"));
        }
        copies.len() >= good.len()
            && printed.lock().unwrap().iter().collect::<BTreeSet<_>>().len() == good.len()
    });
    assert!(ids_in_order(&copies) == good && copies.len() == good.len());
    let records = stored(&world.name("@orders"));
    let written: Vec<_> =
        records.iter().filter(|it| it.value.as_deref() != Some(b"junk")).collect();
    assert!(ids_in_order(written) == ids_in(&["new", "unreadable"]));

    let letters_of = |topic| stored(&world.name(topic)).iter().map(id_of).collect::<BTreeSet<_>>();
    wait_until(|| letters_of("@dead-copies") == unread);
    wait_until(|| letters_of("@dead") == ids_in(&["unreadable", "junk", "unwritable"]));
    for record in records.iter().chain(&stored(&world.name("@dead"))) {
        let headers = record.headers.iter().map(|header| header.value());
        for bytes in headers.chain([record.key.as_deref(), record.value.as_deref()]).flatten() {
            assert!(!String::from_utf8_lossy(bytes).contains(CARD));
        }
    }
    println!("{} records were printed twice", printed.lock().unwrap().len() - good.len());
}

fn produce(world: &World) {
    let (junk, orders): (Vec<_>, Vec<_>) = (0..RECORDS).partition(|id| state(*id) == "junk");
    let raw: BaseProducer = plain(ClientConfig::new()).create().unwrap();
    for id in junk {
        let header = rdkafka::message::Header { key: "id", value: Some(&id.to_string()) };
        let headers = rdkafka::message::OwnedHeaders::new().insert(header);
        raw.send(BaseRecord::<(), _>::to(&world.name("@orders")).payload("junk").headers(headers))
            .unwrap();
    }
    raw.flush(LONG).unwrap();

    let line = |id: &u64| {
        let header = base64_simd::STANDARD.encode_to_string(id.to_string());
        json!({"key": (id % KEYS).to_string(), "headers": {"id": header}, "value": order(*id, state(*id))})
    };
    let lines: Vec<_> = orders.iter().map(line).collect();
    let command = world.ours("produce --topic @orders --envelope --timeout 300 -X max.retries=0");
    let answers = exchange(command, &lines);
    assert_eq!(answers.len(), orders.len());
    for (id, answer) in orders.into_iter().zip(answers) {
        assert_eq!(answer["error"].is_object(), state(id) == "unwritable", "{answer}");
    }
}

/// The registry comes back once what `start` began has run into its absence several times.
fn during_an_outage<T>(world: &World, start: impl FnOnce() -> T) -> T {
    world.server.clear_requests();
    world.server.set_outage(true);
    let started = start();
    wait_until(|| world.server.request_count() >= 8);
    world.server.set_outage(false);
    started
}

fn id_of(record: &RawRecord) -> u64 {
    let mut letter = DeadLetter::new("");
    letter.headers.clone_from(&record.headers);
    letter.header("id").unwrap().parse().unwrap()
}

/// The records' ids, which must rise for each key.
fn ids_in_order<'a>(records: impl IntoIterator<Item = &'a RawRecord>) -> BTreeSet<u64> {
    let mut last = BTreeMap::new();
    let checked = |record: &'a RawRecord| {
        let (id, key) = (id_of(record), &record.key);
        assert!(last.insert(key, id) < Some(id), "{id} is repeated or out of order");
        id
    };
    records.into_iter().map(checked).collect()
}

/// The loop of `docs/kafka.md`.
#[test]
#[ignore = "the test above runs it, in processes that it can kill"]
fn copy_in_transactions() {
    let [prefix, registry, member] =
        ["PREFIX", "REGISTRY", "MEMBER"].map(|it| env::var(it).unwrap());
    let name = |name: &str| format!("{prefix}{name}");
    let client: FutureProducer =
        plain(producer_config()).set("transactional.id", name(&member)).create().unwrap();
    client.init_transactions(LONG).unwrap();
    let contracts =
        builder(&registry).property("dlq.topic", name("dead-copies")).property("max.retries", "0");
    let contracts =
        contracts.dead_letter_sink(KafkaSink::with_client(client.clone())).build().unwrap();
    let copies = Producer::new(client.clone(), contracts.serializer(&name("copies")));
    let mut config = plain(consumer_config());
    config.set("group.id", name("copiers")).set("enable.auto.commit", "false");
    config.set("session.timeout.ms", "10000").set("heartbeat.interval.ms", "500");
    let source: BaseConsumer = config.create().unwrap();
    let orders =
        Consumer::<PlainJson, _>::new(source, contracts.deserializer(&name("orders"))).unwrap();
    let mut orders = orders.with_dead_letter_topic(name("dead-copies")).unwrap();
    println!();
    loop {
        client.begin_transaction().unwrap();
        let mut copy = || -> Result<_, Box<dyn std::error::Error>> {
            let batch = orders.poll_batch(500, Duration::from_secs(1))?;
            for record in &batch {
                let copy = Record::new("copy")
                    .with_key(record.key().unwrap())
                    .with_headers(record.headers().to_vec());
                drop(copies.enqueue_blocking(copy)?);
                record.settle();
            }
            let group = orders.client().group_metadata().unwrap();
            client.send_offsets_to_transaction(&orders.settled_offsets()?, &group, LONG)?;
            client.commit_transaction(LONG)?;
            Ok(batch)
        };
        match copy() {
            Ok(batch) => {
                batch.iter().for_each(|it| println!(r#"{{"value":{}}}"#, it.value().unwrap().0))
            }
            Err(cause) => {
                eprintln!("{member} aborts: {cause}");
                client.abort_transaction(LONG).unwrap();
                wait_until(|| orders.rewind().is_ok());
            }
        }
    }
}
