//! A real `fork`, in a process of its own so that no other test holds a lock at that moment.
#![cfg(unix)]

#[allow(dead_code)]
#[path = "lifecycle/client.rs"]
mod client;
#[allow(dead_code)]
#[path = "lifecycle/fakes.rs"]
mod fakes;

use std::{
    collections::HashSet,
    io::{Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
    time::Duration,
};

use fork::Fork;

use crate::{client::*, fakes::*};

#[test]
fn a_forked_child_repeats_no_nonce_and_goes_on_checking_its_keys() {
    let services = Services::default();
    let writer = Client::new(&services, &[("cache.expiry.secs", "2")]).writer(&rule());
    let nonces = || (0..100).flat_map(|_| writer.bytes(b"").unwrap()[..12].to_vec()).collect();
    let mut all: Vec<u8> = nonces();
    // Lets the background threads come to rest.
    thread::sleep(Duration::from_millis(500));

    let (mut from_child, mut to_parent) = std::io::pipe().unwrap();
    let Fork::Parent(child) = fork::fork().unwrap() else {
        let checked = catch_unwind(AssertUnwindSafe(|| {
            to_parent.write_all(&nonces()).unwrap();
            services.fail("unwrap", denial());
            eventually(|| writer.bytes(b"").is_err());
        }));
        std::process::exit(checked.is_err().into());
    };
    drop(to_parent);
    all.extend(nonces());
    from_child.read_to_end(&mut all).unwrap();
    assert_eq!(all.chunks(12).collect::<HashSet<_>>().len(), 300);
    assert_eq!(fork::waitpid(child).unwrap(), 0, "the child kept a revoked key");
}
