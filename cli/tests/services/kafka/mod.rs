//! Whole pipelines on a real Apache Kafka broker.

pub mod broker;
mod faults;
mod groups;
mod java;
mod letters;
mod python;
mod security;

use std::{
    io::Write,
    process::{Command, Stdio},
};

use kafka_contracts::{
    Builder, Contract, Format, Rule, RuleMode, kms::LocalKms, registry::RegistryServer,
};
use serde_json::{Value as Json, json};

use self::broker::{create_topic, unique};
use crate::support::{our_command, service_variable};

const SECRET: &str = "a secret for tests";
/// Every card number begins so.
const CARD: &str = "4111-1111-";

struct World {
    /// What the names of this test's topics and groups begin with.
    prefix: String,
    server: RegistryServer,
}

impl World {
    /// An order whose state is `unwritable` or `unreadable` goes from `@orders` to `@dead`.
    fn new(format: Format, partitions: i32) -> Self {
        let prefix = unique();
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
            rule.with_on_failure("DLQ").with_param("dlq.topic", format!("{prefix}dead"))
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
        create_topic(&format!("{prefix}orders"), partitions, &[]);
        create_topic(&format!("{prefix}dead"), 1, &[]);
        let server = RegistryServer::start().unwrap();
        server.registry().add(format!("{prefix}orders-value"), contract).unwrap();
        Self { prefix, server }
    }

    /// `text` with this test's prefix in place of each `@`.
    fn name(&self, text: &str) -> String {
        text.replace('@', &self.prefix)
    }

    fn builder(&self) -> Builder {
        builder(self.server.url())
    }

    fn ours(&self, words: &str) -> Command {
        self.ours_at("KAFKA_BROKERS", words)
    }

    fn ours_at(&self, brokers: &str, words: &str) -> Command {
        let mut command = our_command();
        command.env("LOCAL_SECRET", SECRET).args(self.name(words).split(' '));
        command.args(["--registry", self.server.url(), "--brokers", &service_variable(brokers)]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }
}

fn builder(registry: &str) -> Builder {
    kafka_contracts::builder().property("schema.registry.url", registry).kms(LocalKms::new(SECRET))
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
