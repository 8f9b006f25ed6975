//! Whole pipelines on librdkafka's mock cluster.

mod faults;
mod python;

use std::{
    io::Write,
    process::{Command, Stdio},
};

use kafka_contracts::{Contract, Format, Rule, RuleMode, registry::RegistryServer};
use rdkafka::{mocking::MockCluster, producer::DefaultProducerContext};
use serde_json::{Value as Json, json};

use crate::support::our_command;

const SECRET: &str = "a secret for tests";
/// Every card number begins so.
const CARD: &str = "4111-1111-";

struct World {
    cluster: MockCluster<'static, DefaultProducerContext>,
    server: RegistryServer,
}

impl World {
    /// An order whose state is `unwritable` or `unreadable` goes to `dead`.
    fn new(format: Format, brokers: i32, partitions: i32) -> Self {
        let avro = r#"{"type": "record", "name": "Order", "fields": [
            {"name": "id", "type": "long"},
            {"name": "card", "type": "string", "confluent:tags": ["PII"]},
            {"name": "state", "type": "string"}]}"#;
        let json = r#"{"title": "Order", "type": "object", "properties": {
            "id": {"type": "integer"},
            "card": {"type": "string", "confluent:tags": ["PII"]},
            "state": {"type": "string"}}}"#;
        let check = |name: &str, mode| {
            let rule = Rule::condition(name, "CEL", mode);
            let rule = rule.with_expr(format!("message.state != 'un{name}'"));
            rule.with_on_failure("DLQ").with_param("dlq.topic", "dead")
        };
        let encrypt = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
            .with_tag("PII")
            .with_param("encrypt.kek.name", "kek")
            .with_param("encrypt.kms.type", "local-kms")
            .with_param("encrypt.kms.key.id", "key");
        let contract = Contract::new(format, if format == Format::Avro { avro } else { json })
            .with_rule(check("writable", RuleMode::Write))
            .with_rule(check("readable", RuleMode::Read))
            .with_rule(encrypt);
        let cluster = MockCluster::new(brokers).unwrap();
        cluster.create_topic("orders", partitions, brokers).unwrap();
        cluster.create_topic("dead", 1, brokers).unwrap();
        let server = RegistryServer::start().unwrap();
        server.registry().add("orders-value", contract).unwrap();
        Self { cluster, server }
    }

    fn ours(&self, words: &str) -> Command {
        let mut command = our_command();
        command.env("LOCAL_SECRET", SECRET).args(words.split(' '));
        command.args(["--registry", self.server.url()]);
        command.args(["--brokers", &self.cluster.bootstrap_servers()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }
}

fn order(id: u64, state: &str) -> Json {
    json!({"id": id, "card": format!("{CARD}{id}"), "state": state})
}

/// Runs `command` on lines of JSON, and gives those that it prints.
fn exchange(mut command: Command, input: &[Json]) -> Vec<Json> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let text: String = input.iter().map(|line| format!("{line}\n")).collect();
    let mut stdin = child.stdin.take().unwrap();
    let feeder = std::thread::spawn(move || stdin.write_all(text.as_bytes()));
    let output = child.wait_with_output().unwrap();
    feeder.join().unwrap().unwrap();
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}
