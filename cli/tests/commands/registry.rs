//! `registry`.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Child, Stdio},
    sync::mpsc,
    thread,
};

use kafka_contracts::{
    Contract, Format, Result, Rule, RuleMode, Serialized,
    kms::LocalKms,
    registry::{HttpRegistry, Registry},
};
use tempfile::TempDir;

use crate::support::{SECRET, command, run};

/// A registry process, which is killed when dropped: by `kill -9` on Unix.
struct Running {
    process: Child,
    url: String,
}

impl Running {
    fn start(flags: &[&str]) -> Self {
        let arguments = [&["registry", "--listen", "0"], flags].concat();
        let mut process = command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        Self { process, url: lines.next().unwrap().unwrap() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn client(url: &str) -> (HttpRegistry, kafka_contracts::Contracts) {
    let registry = HttpRegistry::builder().url(url).max_retries(0).build().unwrap();
    let builder = kafka_contracts::builder().registry(registry.clone()).kms(LocalKms::new(SECRET));
    (registry, builder.build().unwrap())
}

/// Writes the name of a new topic to it, under a contract and a key of its own.
fn write_to_new_topic(url: &str, topic: &str) -> Result<Serialized> {
    let encrypt = Rule::transform("encrypt", "ENCRYPT_PAYLOAD", RuleMode::WriteRead)
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key");
    let contract =
        Contract::new(Format::Avro, "\"string\"").with_property("topic", topic).with_rule(encrypt);
    let (registry, contracts) = client(url);
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        registry.register(&format!("{topic}-value").into(), &contract).await?;
        contracts.serializer(topic).serialize(topic).await
    })
}

#[test]
fn every_record_can_be_read_after_kill_9_in_the_middle_of_writes() {
    let dir = TempDir::new().unwrap();
    let flags = ["--data-dir", dir.path().to_str().unwrap()];
    let mut records = Vec::new();
    for round in 0..3 {
        let registry = Running::start(&flags);
        let (sender, written) = mpsc::channel();
        for writer in 0..3 {
            let (url, sender) = (registry.url.clone(), sender.clone());
            thread::spawn(move || {
                for topic in (0..).map(|n| format!("topic-{round}-{writer}-{n}")) {
                    let Ok(record) = write_to_new_topic(&url, &topic) else { return };
                    sender.send((topic, record)).unwrap();
                }
            });
        }
        drop(sender);
        records.extend(written.iter().take(5));
        drop(registry);
        records.extend(written);
    }
    assert!(records.len() >= 15);

    let registry = Running::start(&flags);
    let (_, contracts) = client(&registry.url);
    for (topic, record) in records {
        assert!(!String::from_utf8_lossy(record.bytes().unwrap()).contains(&topic));
        let read = contracts.deserializer(&topic).deserialize_blocking::<String>(&record);
        assert_eq!(read.unwrap(), Some(topic));
    }
}

#[test]
fn it_listens_on_loopback_unless_told_otherwise() {
    assert!(run(&["registry", "--help"], "").stdout.contains("[default: 127.0.0.1:8081]"));
    let registry = Running::start(&[]);
    assert!(registry.url.starts_with("http://127.0.0.1:"));
    write_to_new_topic(&registry.url, "topic").unwrap();
}

#[cfg(unix)]
#[test]
fn a_request_to_stop_ends_it_cleanly() {
    let mut registry = Running::start(&[]);
    let kill = format!("kill -TERM {}", registry.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(registry.process.wait().unwrap().success());
}

#[test]
fn it_says_why_it_cannot_start() {
    let dir = TempDir::new().unwrap();
    let folder = dir.path().to_str().unwrap();
    let _first = Running::start(&["--data-dir", folder]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (flags, status, says) in [
        (&["--listen", "no port"][..], 2, "HOST:PORT"),
        (&["--listen", &taken], 1, "cannot listen"),
        (&["--listen", "0", "--data-dir", folder], 1, "another registry is using it"),
    ] {
        let ran = run(&[&["registry"], flags].concat(), "");
        assert_eq!((ran.status, ran.stdout.as_str()), (status, ""));
        assert!(ran.stderr.contains(says), "{}", ran.stderr);
    }
}

#[cfg(unix)]
#[test]
fn a_failed_write_is_forgotten_and_stops_no_other() {
    let dir = TempDir::new().unwrap();
    let script = r#"trap '' XFSZ; ulimit -f 4096; exec "$0" registry --listen 0 --data-dir "$1""#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_kafka-contracts")]).arg(dir.path());
    let mut process = shell.stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let limited = Running { process, url };

    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let large = Contract::new(Format::Avro, "\"int\"").with_property("large", "x".repeat(5 << 20));
    let refused = runtime.block_on(client(&limited.url).0.register(&"large".into(), &large));
    assert!(refused.unwrap_err().message().contains("cannot write to the data folder"));
    let record = write_to_new_topic(&limited.url, "small").unwrap();
    drop(limited);

    let again = Running::start(&["--data-dir", dir.path().to_str().unwrap()]);
    let (registry, contracts) = client(&again.url);
    let read = contracts.deserializer("small").deserialize_blocking::<String>(&record);
    assert_eq!(read.unwrap().unwrap(), "small");
    assert!(runtime.block_on(registry.version(&"large".into(), 1.into())).is_err());
}
