//! Writers and readers run through contract changes, key rotations, and registry and KMS outages.
//!
//! `SOAK_SECONDS=600 cargo test --test soak -- --nocapture` makes the run longer. It needs Linux.

#[allow(dead_code)]
#[path = "../behaviour/support/mod.rs"]
mod support;

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use kafka_contracts::{
    Contracts, Error, ErrorKind, Result, Selection, async_trait,
    kms::{Algorithm, DekId, Kms, KmsKey, LocalKms, Secret},
    registry::RegistryServer,
};
use serde_json::{Value as Json, json};
use support::{SSN, SUBJECT, TOPIC, condition, encrypt, people, shows};
use tokio::runtime::Runtime;

const TICK: Duration = Duration::from_millis(250);

#[test]
fn nothing_is_lost_and_memory_stays_flat() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(30, |text| text.parse().unwrap());
    let (server, kms) = (RegistryServer::start().unwrap(), FlakyKms::default());
    let [avro, ..] = people();
    let contract = avro
        .with_rule(condition("positive", "message.id >= 0"))
        .with_rule(encrypt().with_param("encrypt.dek.expiry.days", "1"));
    server.registry().add(SUBJECT, contract.clone()).unwrap();
    let (done, (sender, receiver)) = (AtomicBool::new(false), mpsc::sync_channel(100));
    let serializer = client(&server, &kms).serializer(TOPIC);
    let deserializer = client(&server, &kms).deserializer(TOPIC).with_selection(Selection::Latest);
    serializer.warm_up_blocking().unwrap();

    let operator = support::builder(server.registry()).kms(LocalKms::new("secret"));
    let (keyring, runtime) = (operator.build_keyring().unwrap(), Runtime::new().unwrap());
    let mut resident = Vec::new();
    let (written, (read, versions)) = thread::scope(|scope| {
        let write = |note: &'static str| {
            let (sender, serializer, done) = (sender.clone(), &serializer, &done);
            scope.spawn(move || {
                let mut count = 0;
                while !done.load(Relaxed) {
                    let person = json!({"id": count, "ssn": SSN, "note": note});
                    let record = retrying(|| serializer.serialize_blocking(&person));
                    assert!(!shows(&record, SSN));
                    sender.send((person, record)).unwrap();
                    count += 1;
                }
                count
            })
        };
        let writers = ["first", "second"].map(write);
        drop(sender);
        let reader = scope.spawn(|| {
            let (mut count, mut versions) = (0, BTreeSet::new());
            for (person, record) in receiver {
                let received = retrying(|| deserializer.read_blocking::<Json>(&record)).unwrap();
                assert_eq!(*received.value(), person);
                versions.insert(received.contract().id);
                count += 1;
            }
            (count, versions.len())
        });

        let started = Instant::now();
        for tick in (0..).take_while(|_| started.elapsed().as_secs() < seconds) {
            server.set_outage(matches!(tick % 13, 5..8));
            kms.is_down.store(matches!(tick % 17, 9..14), Relaxed);
            if tick % 4 == 0 {
                let edition = contract.clone().with_property("edition", format!("{tick}"));
                server.registry().add(SUBJECT, edition).unwrap();
            }
            if tick % 8 == 0 {
                let key = DekId::new("kek", SUBJECT, Algorithm::Aes256Gcm);
                runtime.block_on(keyring.rotate(&key)).unwrap();
            }
            server.clear_requests();
            resident.push(resident_kib());
            thread::sleep(TICK);
        }
        server.set_outage(false);
        kms.is_down.store(false, Relaxed);
        done.store(true, Relaxed);
        (writers.map(|it| it.join().unwrap()).iter().sum::<i32>(), reader.join().unwrap())
    });

    let keys = runtime.block_on(keyring.deks("kek", None)).unwrap().len();
    let (halfway, last) = (resident[resident.len() / 2], resident[resident.len() - 1]);
    println!(
        "{read} records, {versions} contracts, {keys} keys; {halfway} KiB halfway, {last} at the end"
    );
    assert_eq!(read, written);
    assert!(versions >= 5 && keys >= 3);
    // The registry in this process keeps every version and key.
    assert!(last <= halfway + 4_096 + 16 * seconds);
}

fn client(server: &RegistryServer, kms: &FlakyKms) -> Contracts {
    (kafka_contracts::builder().kms(kms.clone()).refresh_interval(TICK))
        .property("schema.registry.url", server.url())
        .property("max.retries", "0")
        .property("max.schemas.per.subject", "8")
        .property("cache.expiry.secs", "1")
        .property("encrypt.dek.max.uses", "10000")
        .build()
        .unwrap()
}

/// An outage may hold a record up, and nothing may fail it.
fn retrying<T>(call: impl Fn() -> Result<T>) -> T {
    loop {
        match call() {
            Err(error) if error.is_retriable() => thread::sleep(Duration::from_millis(20)),
            result => return result.unwrap(),
        }
    }
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

#[derive(Clone, Default)]
struct FlakyKms {
    is_down: Arc<AtomicBool>,
}

impl FlakyKms {
    fn reach(&self) -> Result<LocalKms> {
        match self.is_down.load(Relaxed) {
            true => Err(Error::new(ErrorKind::Kms, "the KMS is down").retriable()),
            false => Ok(LocalKms::new("secret")),
        }
    }
}

#[async_trait]
impl Kms for FlakyKms {
    fn kms_type(&self) -> &str {
        "local-kms"
    }

    async fn wrap(&self, key: &KmsKey, dek: &Secret) -> Result<Vec<u8>> {
        self.reach()?.wrap(key, dek).await
    }

    async fn unwrap(&self, key: &KmsKey, wrapped: &[u8]) -> Result<Secret> {
        self.reach()?.unwrap(key, wrapped).await
    }
}
