//! A real `fork`, in a process of its own so that no other test holds a lock at that moment.
#![cfg(all(unix, feature = "http"))]

use std::{
    io::{Read, Write},
    thread,
    time::{Duration, Instant},
};

use fork::Fork;
use kafka_contracts::{Contract, Format, PlainJson, registry::RegistryServer};

#[test]
fn a_forked_child_follows_the_latest_version_over_connections_of_its_own() {
    let server = RegistryServer::start().unwrap();
    let publish = |title: &str| {
        let contract = Contract::new(Format::Json, format!(r#"{{"title": "{title}"}}"#));
        server.registry().add("t-value", contract).unwrap();
    };
    publish("first");
    let builder = kafka_contracts::builder().property("schema.registry.url", server.url());
    let contracts = builder.refresh_interval(Duration::from_secs(2)).build().unwrap();
    let serializer = contracts.serializer("t");
    let id = || Some(serializer.serialize_blocking(&PlainJson("{}")).ok()?.bytes()?[4]);
    assert_eq!(id(), Some(1));
    publish("second");
    // Lets the background threads come to rest.
    thread::sleep(Duration::from_millis(300));

    let (mut from_child, mut to_parent) = std::io::pipe().unwrap();
    let Fork::Parent(child) = fork::fork().unwrap() else {
        let started = Instant::now();
        let began_afresh = id() == Some(2);
        let _ = to_parent.write_all(b"!");
        // A request on one of the parent's connections would take ten seconds to time out.
        let is_in_time = || started.elapsed() < Duration::from_secs(9);
        while id() != Some(3) && is_in_time() {
            thread::sleep(Duration::from_millis(20));
        }
        std::process::exit(i32::from(!(began_afresh && is_in_time())));
    };
    drop(to_parent);
    from_child.read_exact(&mut [0]).unwrap();
    publish("third");
    assert_eq!(fork::waitpid(child).unwrap(), 0, "the child kept an old version");
}
