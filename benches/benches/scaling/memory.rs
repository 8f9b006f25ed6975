//! Memory after a huge record, and with many subjects.

use benches::{
    allocations,
    workload::{Scenario, order_json, typed, v1},
};
use kafka_contracts::{Format, registry::EmbeddedRegistry};

use crate::sizes::{client_of, contract_of};

const SUBJECTS: usize = 10_000;

pub fn run() {
    // A thread of its own starts with no scratch memory.
    std::thread::spawn(scratch).join().unwrap();
    println!();
    subjects();
}

fn scratch() {
    let serializer = client_of(contract_of(Scenario::Full, Format::Avro)).serializer("topic");
    let small: v1::Order = typed(order_json());
    let large = v1::Order { card_number: "x".repeat(1 << 20), ..small.clone() };
    serializer.serialize_blocking(&small).unwrap();
    let start = allocations::held();
    println!(
        "| a thread's scratch memory | KiB more than after the first record |\n| --- | ---: |"
    );
    for (name, order, count) in
        [("after a 1 MiB record", &large, 1), ("after 20 small records more", &small, 20)]
    {
        (0..count).for_each(|_| drop(serializer.serialize_blocking(order).unwrap()));
        println!("| {name} | {} |", (allocations::held() - start) >> 10);
    }
}

fn subjects() {
    let (registry, contract) = (EmbeddedRegistry::new(), contract_of(Scenario::Full, Format::Avro));
    for number in 0..SUBJECTS {
        registry.add(format!("topic{number}-value"), contract.clone()).unwrap();
    }
    // Keys are cached by a bound of their own, whose default is as large as this run.
    let builder = kafka_contracts::builder().property("cache.size", "1000");
    let kms = kafka_contracts::kms::LocalKms::new(benches::workload::SECRET);
    let contracts = builder.registry(registry.clone()).kms(kms).build().unwrap();
    let (order, start): (v1::Order, _) = (typed(order_json()), resident_mib());
    println!(
        "| subjects written and read, caches of 1,000 | resident MiB more than at the start |\n| ---: | ---: |"
    );
    for count in 1..=SUBJECTS {
        let topic = format!("topic{}", count - 1);
        let record = contracts.serializer(&topic).serialize_blocking(&order).unwrap();
        assert!(
            contracts
                .deserializer(&topic)
                .deserialize_blocking::<v1::Order>(&record)
                .unwrap()
                .is_some()
        );
        if [1_000, 2_000, 5_000, SUBJECTS].contains(&count) {
            println!("| {count} | {} |", resident_mib() - start);
        }
    }
}

fn resident_mib() -> i64 {
    status_kib("VmRSS:") >> 10
}

pub fn status_kib(name: &str) -> i64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this part needs Linux");
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.trim().trim_end_matches(" kB").parse::<i64>().unwrap()
}
