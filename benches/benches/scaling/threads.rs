//! Two threads that share one serializer, against one thread.

use std::{
    hint::black_box,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use benches::workload::{SECRET, Scenario, order_json, typed, v1};
use kafka_contracts::{
    Format, Serializer,
    kms::LocalKms,
    registry::{EmbeddedRegistry, Registry},
};
use kafka_contracts_serdes::internal::support::runtime::block_on;

const ROUNDS: usize = 5;
/// Longer than the key cache's expiry below, so that each round meets a key refresh.
const ROUND_TIME: Duration = Duration::from_millis(1_100);

pub fn run() {
    println!("| Avro `full` writes | one thread, a second | two threads, a second | ratio |");
    println!("| --- | ---: | ---: | ---: |");
    for (name, refreshes) in
        [("steady", false), ("a new contract every 100 ms, a key refresh every second", true)]
    {
        let registry = EmbeddedRegistry::new();
        let topic = Scenario::Full.register(Format::Avro, &registry);
        let mut builder =
            kafka_contracts::builder().registry(registry.clone()).kms(LocalKms::new(SECRET));
        if refreshes {
            builder = builder
                .refresh_interval(Duration::from_millis(100))
                .property("cache.expiry.secs", "1");
        }
        let (serializer, done) =
            (builder.build().unwrap().serializer(&topic), AtomicBool::new(!refreshes));
        let mut best = [0.0_f64; 2];
        thread::scope(|scope| {
            scope.spawn(|| publish_until(&done, &registry, &topic));
            for threads in [1, 2].repeat(ROUNDS) {
                best[threads - 1] = best[threads - 1].max(rate(&serializer, threads));
            }
            done.store(true, Relaxed);
        });
        println!("| {name} | {:.0} | {:.0} | {:.2} |", best[0], best[1], best[1] / best[0]);
    }
}

fn publish_until(done: &AtomicBool, registry: &EmbeddedRegistry, topic: &str) {
    let subject = format!("{topic}-value").into();
    let first = block_on(registry.version(&subject, 1.into())).unwrap().contract;
    for edition in (0..).take_while(|_| !done.load(Relaxed)) {
        registry
            .add(&subject, first.clone().with_property("edition", format!("{edition}")))
            .unwrap();
        thread::sleep(Duration::from_millis(100));
    }
}

fn rate(serializer: &Serializer, threads: usize) -> f64 {
    let write = || {
        let (order, mut out, started): (v1::Order, _, _) =
            (typed(order_json()), Vec::new(), Instant::now());
        let mut records = 0.0;
        while started.elapsed() < ROUND_TIME {
            for _ in 0..1_000 {
                out.clear();
                serializer.serialize_into_blocking(black_box(&order), &mut out).unwrap();
            }
            records += 1_000.0;
        }
        records / started.elapsed().as_secs_f64()
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..threads).map(|_| scope.spawn(write)).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).sum()
    })
}
