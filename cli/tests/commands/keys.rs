//! `keys`, and producers in processes of their own that race through rotations.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
    time::Duration,
};

use kafka_contracts::{
    Contract, Format, Rule, RuleMode,
    kms::{Algorithm, DekId, KeyStore},
    registry::{Deleted, Fault, RegistryServer},
};
use serde_json::{Value as Json, json};

use crate::support::{Ran, command, run};

const DAY: Duration = Duration::from_secs(86_400);

/// `orders` and `users` rotate under `pii`; `cards` does not, and has a KEK of its own.
fn server() -> RegistryServer {
    let server = RegistryServer::start().unwrap();
    for (topic, kek, algorithm, days) in [
        ("orders", "pii", "AES256_GCM", "30"),
        ("users", "pii", "AES256_SIV", "30"),
        ("cards", "pci", "AES256_GCM", "0"),
    ] {
        let rule = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
            .with_param("encrypt.kek.name", kek)
            .with_param("encrypt.kms.type", "local-kms")
            .with_param("encrypt.kms.key.id", "key")
            .with_param("encrypt.dek.algorithm", algorithm)
            .with_param("encrypt.dek.expiry.days", days);
        let schema =
            r#"{"type": "record", "name": "R", "fields": [{"name": "v", "type": "bytes"}]}"#;
        let contract = Contract::new(Format::Avro, schema).with_rule(rule);
        server.registry().add(format!("{topic}-value"), contract).unwrap();
    }
    server
}

/// A server with version 1 of each key, and the record that made the key of `orders`.
fn server_with_keys() -> (RegistryServer, Json) {
    let server = server();
    let [record, ..] = ["orders", "users", "cards"].map(|topic| write(&server, topic));
    (server, record)
}

fn orders_key() -> DekId {
    DekId::new("pii", "orders-value", Algorithm::Aes256Gcm)
}

fn value(number: usize) -> Json {
    json!({"v": base64_simd::STANDARD.encode_to_string(number.to_string())})
}

fn write(server: &RegistryServer, topic: &str) -> Json {
    let ran =
        run(&["serialize", "--registry", server.url(), "--topic", topic], value(0).to_string());
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    ran.lines().remove(0)
}

fn read_orders(server: &RegistryServer, records: &[Json]) -> Vec<Json> {
    let input: String = records.iter().map(|record| format!("{record}\n")).collect();
    let ran = run(&["deserialize", "--registry", server.url(), "--topic", "orders"], input);
    assert_eq!(ran.status, 0, "{}", ran.stdout);
    ran.lines().into_iter().map(|mut line| line["value"].take()).collect()
}

/// The version after the frame's five bytes, the field's length and a zero.
fn key_version(record: &Json) -> u32 {
    let bytes = base64_simd::STANDARD.decode_to_vec(record["value"].as_str().unwrap()).unwrap();
    u32::from_be_bytes(bytes[7..11].try_into().unwrap())
}

fn keys(server: &RegistryServer, arguments: &str) -> Ran {
    let arguments = arguments.split(' ').chain(["--registry", server.url()]);
    run(&["keys"].into_iter().chain(arguments).collect::<Vec<_>>(), "")
}

/// `subject version` for each line, or the kind of its error.
fn summary(ran: &Ran) -> Vec<String> {
    let summary = |line: &Json| match line["error"]["kind"].as_str() {
        Some(kind) => kind.to_owned(),
        None => format!("{} {}", line["subject"].as_str().unwrap(), line["version"]),
    };
    ran.lines().iter().map(summary).collect()
}

#[tokio::main(flavor = "current_thread")]
async fn wrapped(server: &RegistryServer, version: u32) -> Vec<u8> {
    let dek = server.registry().dek(&orders_key(), version.into(), Deleted::Exclude).await;
    dek.unwrap().wrapped.unwrap()
}

#[test]
fn the_list_is_a_table_or_json_and_can_be_narrowed() {
    let (server, _) = server_with_keys();
    server.registry().age_dek(&orders_key(), 12 * DAY).unwrap();
    let table = "\
KEK  SUBJECT       ALGORITHM   VERSION  DAYS  KMS
pci  cards-value   AES256_GCM        1     0  local-kms://key
pii  orders-value  AES256_GCM        1    12  local-kms://key
pii  users-value   AES256_SIV        1     0  local-kms://key
";
    assert_eq!(keys(&server, "list").stdout, table);

    let mut line = keys(&server, "list --json --kek pci").lines().remove(0);
    assert!(line["ts"].take().is_i64());
    let expected = json!({"kekName": "pci", "subject": "cards-value", "algorithm": "AES256_GCM",
        "version": 1, "ts": null, "kmsType": "local-kms", "kmsKeyId": "key", "shared": false});
    assert_eq!(line, expected);

    for (flags, expected) in [
        ("--kek pii", &["orders-value 1", "users-value 1"][..]),
        ("--topic orders", &["orders-value 1"]),
        ("--topic orders --key", &[]),
        ("--subject cards-value --kek pii", &[]),
        ("--algorithm AES256_SIV", &["users-value 1"]),
    ] {
        let ran = keys(&server, &format!("list --json {flags}"));
        assert_eq!(
            (ran.status, summary(&ran)),
            (0, expected.iter().map(|it| it.to_string()).collect())
        );
    }
}

#[test]
fn after_a_rotation_new_records_use_the_new_version_and_old_ones_still_read() {
    let (server, old) = server_with_keys();
    assert_eq!(summary(&keys(&server, "rotate --json --topic orders")), ["orders-value 2"]);
    let new = write(&server, "orders");
    assert_eq!([&old, &new].map(key_version), [1, 2]);
    assert_eq!(read_orders(&server, &[old, new]), [value(0), value(0)]);
    let under_kek = keys(&server, "rotate --json --kek pii");
    assert_eq!(summary(&under_kek), ["orders-value 3", "users-value 2"]);
}

#[test]
fn a_rotation_that_no_writer_would_use_is_refused() {
    let (server, _) = server_with_keys();
    let ran = keys(&server, "rotate --topic cards");
    assert!(ran.status == 1 && ran.stderr.contains("encrypt.dek.expiry.days"), "{}", ran.stderr);
    assert_eq!(summary(&keys(&server, "list --json --topic cards")), ["cards-value 1"]);
}

#[test]
fn a_rewrap_replaces_every_wrapped_version_and_keeps_the_keys() {
    let (server, old) = server_with_keys();
    keys(&server, "rotate --topic orders");
    let new = write(&server, "orders");
    let before = [1, 2].map(|version| wrapped(&server, version));
    let ran = keys(&server, "rewrap --json --kek pii");
    assert_eq!(summary(&ran), ["orders-value 1", "orders-value 2", "users-value 1"]);
    assert!(wrapped(&server, 1) != before[0] && wrapped(&server, 2) != before[1]);
    assert_eq!(read_orders(&server, &[old, new]), [value(0), value(0)]);
}

#[test]
fn with_the_wrong_secret_nothing_changes() {
    let (server, _) = server_with_keys();
    server.clear_requests();
    for action in ["rotate", "rewrap"] {
        let ran = keys(&server, &format!("{action} --json --kek pii -X secret=another"));
        assert_eq!((ran.status, summary(&ran)), (1, vec!["kms".to_owned(); 2]));
    }
    assert!(server.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn one_key_that_fails_stops_no_other() {
    let (server, _) = server_with_keys();
    server.inject(Fault::status(403).on_method("POST"));
    let ran = keys(&server, "rewrap --json --kek pii");
    assert_eq!(summary(&ran), ["denied", "users-value 1"]);
    assert!(ran.status == 1 && ran.stdout.contains("`orders-value`"));
}

#[test]
fn a_call_that_names_no_key_or_an_unknown_one_says_so() {
    let (server, _) = server_with_keys();
    for (arguments, status, says) in [
        ("rotate", 2, "--kek"),
        ("rewrap --algorithm AES256_GCM", 2, "--subject"),
        ("list --algorithm DES", 2, "AES256_SIV"),
        ("list --kek typo", 1, "`typo`"),
        ("rotate --topic typo", 1, "no data encryption key"),
    ] {
        let ran = keys(&server, arguments);
        assert_eq!((ran.status, ran.stdout.as_str()), (status, ""), "{arguments}");
        assert!(ran.stderr.contains(says), "{}", ran.stderr);
    }
}

#[test]
fn processes_that_race_through_rotations_leave_every_record_readable() {
    const ROUNDS: u32 = 3;
    let server = server();
    // Each racer has looked for the key before the first of them stores one.
    server.inject(Fault::delay(Duration::from_millis(500)).on_method("POST").always());
    let (mut producers, mut values, mut records) = (Vec::new(), Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        // Those of earlier rounds write on with the key that they hold.
        producers.extend((0..4).map(|_| Producer::start(&server)));
        for producer in &mut producers {
            for _ in 0..5 {
                values.push(value(values.len()));
                producer.send(&values[values.len() - 1]);
            }
        }
        for producer in &mut producers {
            records.extend((0..5).map(|_| producer.receive()));
        }
        assert!(records.iter().rev().take(20).all(|record| key_version(record) == round));
        server.registry().age_dek(&orders_key(), 30 * DAY).unwrap();
    }
    assert_eq!(read_orders(&server, &records), values);

    let listed = summary(&keys(&server, "list --json"));
    assert_eq!(listed, ["orders-value 1", "orders-value 2", "orders-value 3"]);
    let stores =
        server.requests().into_iter().filter(|it| it.method == "POST" && it.path.contains("/deks"));
    assert!(stores.count() > listed.len(), "no process lost a race");
}

/// A running `serialize`, which ends with its input.
struct Producer(Child, BufReader<ChildStdout>);

impl Producer {
    fn start(server: &RegistryServer) -> Self {
        let mut command = command(&["serialize", "--registry", server.url(), "--topic", "orders"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut producer = Self(process, output);
        // A tombstone shows that it is running, and loads nothing.
        producer.send(&Json::Null);
        producer.receive();
        producer
    }

    fn send(&mut self, value: &Json) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{value}").unwrap();
    }

    fn receive(&mut self) -> Json {
        let line = (&mut self.1).lines().next().unwrap().unwrap();
        assert!(!line.contains("\"error\""), "{line}");
        serde_json::from_str(&line).unwrap()
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
