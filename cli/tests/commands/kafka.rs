//! `produce`, `consume` and `dlq`, on librdkafka's mock cluster.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use kafka_contracts::{Contract, Format, Rule, RuleMode, registry::RegistryServer};
use rdkafka::{
    ClientConfig,
    mocking::MockCluster,
    producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer},
};
use serde_json::{Value as Json, json};

use crate::support::{Ran, command, finish, run};

const SSN: &str = "078-05-1120";

struct World {
    cluster: MockCluster<'static, DefaultProducerContext>,
    server: RegistryServer,
}

impl World {
    /// A negative id fails the write, and 13 the read.
    fn new(payload: &str) -> Self {
        let schema = r#"{"type": "record", "name": "User", "fields": [
            {"name": "id", "type": "long"},
            {"name": "ssn", "type": "string", "confluent:tags": ["PII"]}]}"#;
        let check = |name, mode, expr| {
            Rule::condition(name, "CEL", mode).with_expr(expr).with_on_failure("DLQ")
        };
        let encrypt = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
            .with_tag("PII")
            .with_param("encrypt.kek.name", "kek")
            .with_param("encrypt.kms.type", "local-kms")
            .with_param("encrypt.kms.key.id", "key");
        let contract = Contract::new(Format::Avro, schema)
            .with_property("dlq.topic", "dead")
            .with_property("dlq.payload", payload)
            .with_rule(check("positive", RuleMode::Write, "message.id > 0"))
            .with_rule(check("lucky", RuleMode::Read, "message.id != 13"))
            .with_rule(encrypt);
        let (cluster, server) = (MockCluster::new(1).unwrap(), RegistryServer::start().unwrap());
        server.registry().add("users-value", contract).unwrap();
        server.registry().add("users-key", Contract::new(Format::Avro, r#""long""#)).unwrap();
        cluster.create_topic("users", 1, 1).unwrap();
        cluster.create_topic("dead", 1, 1).unwrap();
        Self { cluster, server }
    }

    fn command(&self, words: &str) -> Command {
        let mut command = command(&words.split(' ').collect::<Vec<_>>());
        let topic = if words.starts_with("dlq") { "dead" } else { "users" };
        command.args(["--topic", topic, "--registry", self.server.url()]);
        command.args(["--brokers", &self.cluster.bootstrap_servers()]);
        command.args(["-X", "fetch.wait.max.ms=20", "-X", "max.retries=0"]);
        // The mock waits this long for a member that has left.
        command.args(["-X", "session.timeout.ms=4000", "-X", "heartbeat.interval.ms=300"]);
        command
    }

    fn run(&self, words: &str, input: &str) -> Ran {
        finish(&mut self.command(words), input)
    }

    fn produce(&self, ids: &[i64]) -> Ran {
        self.run("produce", &ids.iter().map(|id| format!("{}\n", user(*id))).collect::<String>())
    }

    fn send_junk(&self) {
        let brokers = self.cluster.bootstrap_servers();
        let client: BaseProducer =
            ClientConfig::new().set("bootstrap.servers", brokers).create().unwrap();
        client.send(BaseRecord::to("users").key("k").payload("junk")).unwrap();
        client.flush(None).unwrap();
    }
}

fn user(id: i64) -> Json {
    json!({"id": id, "ssn": SSN})
}

/// Each line's id, or its error's kind.
fn gist(ran: &Ran) -> Json {
    let gist = |line: &Json| line.pointer("/error/kind").unwrap_or(&line["value"]["id"]).clone();
    ran.lines().iter().map(gist).collect()
}

#[test]
fn what_is_produced_is_consumed_and_each_line_has_its_answer() {
    let world = World::new("redacted");
    assert_eq!(world.run("consume", "").stderr, "0 read, 0 failed\n");
    let input = format!("{}\n{}\n{{{SSN}\nnull\n{}", user(i64::MAX), user(-1), user(13));
    let sent = world.run("produce", &input);
    let lines = sent.lines();
    assert_eq!((sent.status, &lines[0]), (1, &json!({"partition": 0, "offset": 0})));
    assert_eq!((&lines[1]["error"]["rule"], &lines[4]["offset"]), (&json!("positive"), &json!(2)));
    assert_eq!(sent.stderr, "3 sent, 2 failed (1 stored as dead letters)\n");
    assert!(!sent.stdout.contains(SSN));

    let read = world.run("consume", "");
    assert_eq!(read.lines()[..2], [json!({"value": user(i64::MAX)}), json!({"value": null})]);
    assert_eq!((read.status, &read.lines()[2]["error"]["rule"]), (1, &json!("lucky")));
    assert_eq!(read.stderr, "2 read, 1 failed (1 stored as dead letters)\n");
    let first = world.run("consume --max 1", "");
    assert_eq!((first.status, gist(&first)), (0, json!([i64::MAX])));
}

#[test]
fn an_envelope_carries_keys_and_headers_both_ways() {
    let world = World::new("redacted");
    let records = [
        json!({"timestamp": 1000, "key": "k1", "headers": {"a": "AQ==", "b": null}, "value": user(1)}),
        json!({"timestamp": 2000, "key_base64": "/w==", "headers": {}, "value": null}),
    ];
    let bad =
        [json!(user(1)), json!({"key": 1, "value": null}), json!({"key": "k"}), json!([null])];
    let input: String = records.iter().chain(&bad).map(|line| format!("{line}\n")).collect();
    let sent = world.run("produce --envelope", &input);
    assert_eq!(
        gist(&sent),
        json!([null, null, "malformed", "malformed", "malformed", "malformed"])
    );
    assert!(!sent.stdout.contains(SSN));

    let read = world.run("consume --envelope", "");
    for (offset, mut record) in records.into_iter().enumerate() {
        (record["partition"], record["offset"]) = (json!(0), json!(offset));
        assert_eq!(read.lines()[offset], record);
    }
    assert_eq!(world.run("produce --envelope", &read.stdout).stderr, "2 sent, 0 failed\n");
}

#[test]
fn keys_can_have_a_contract() {
    let world = World::new("redacted");
    let line = json!({"key": 7, "value": user(1)}).to_string();
    assert_eq!(world.run("produce --envelope --typed-keys", &line).status, 0);
    assert_eq!(world.run("produce --key", "8").status, 0);
    assert_eq!(world.run("consume --key", "").stdout, "{\"value\":7}\n{\"value\":8}\n");
    let lines = world.run("consume --envelope --typed-keys", "").lines();
    let halves: Json = lines.iter().map(|line| json!([line["key"], line["value"]])).collect();
    assert_eq!(halves, json!([[7, user(1)], [8, null]]));
}

#[test]
fn a_group_never_moves_past_a_record_that_is_nowhere() {
    let world = World::new("redacted");
    world.produce(&[1]);
    world.send_junk();
    world.produce(&[2]);
    assert_eq!(gist(&world.run("consume", "")), json!([1, "unframed", 2]));
    let stopped = world.run("consume --group g", "");
    assert_eq!((stopped.status, gist(&stopped)), (1, json!([1, "unframed"])));
    assert!(stopped.stderr.contains("--dlq-topic"), "{}", stopped.stderr);
    assert_eq!(gist(&world.run("consume --group g --dlq-topic dead", "")), json!(["unframed", 2]));
    assert_eq!(world.run("dlq show", "").lines()[0]["value_base64"], "anVuaw==");
    world.send_junk();
    assert_eq!(gist(&world.run("consume --group g --skip-failed", "")), json!(["unframed"]));
}

#[test]
fn letters_are_shown_without_tagged_values_unless_asked() {
    let world = World::new("redacted");
    world.produce(&[-1, 13]);
    world.run("consume", "");
    let shown = world.run("dlq show", "");
    let mut letter = shown.lines().remove(0);
    assert!(letter["timestamp"].take().is_u64() && !shown.stdout.contains(SSN));
    let expected = json!({"partition": 0, "offset": 0, "timestamp": null, "topic": "users",
        "subject": "users-value", "rule": "positive", "mode": "WRITE",
        "exception": "Expr failed: 'message.id > 0'", "part": "value", "payload": "redacted",
        "key": null, "headers": {}, "value": {"id": -1, "ssn": "<REDACTED>"}});
    assert_eq!((letter, shown.stderr.as_str()), (expected, "2 shown, 0 failed\n"));
    let opened = world.run("dlq show --decrypt --rule lucky", "").lines();
    assert_eq!((opened.len(), &opened[0]["value"]), (1, &user(13)));

    let replayed = world.run("dlq replay", "");
    assert_eq!((replayed.status, gist(&replayed)), (1, json!(["unsupported", null])));
    assert_eq!(replayed.lines()[1], json!({"partition": 0, "offset": 1, "topic": "users"}));
}

#[test]
fn each_letter_is_replayed_once_and_an_outage_loses_none() {
    let world = World::new("encrypted");
    world.produce(&[-1, -2]);
    // They fail again, and their new letters wait for the next replay.
    assert_eq!(gist(&world.run("dlq replay", "")), json!(["violation", "violation"]));
    world.server.set_outage(true);
    let away = world.run("dlq replay --skip-rule positive --timeout 1", "");
    assert_eq!((away.status, away.stdout.as_str()), (1, ""));
    world.server.set_outage(false);
    let replayed = world.run("dlq replay --skip-rule positive", "");
    assert_eq!((replayed.status, replayed.stderr.as_str()), (0, "2 replayed, 0 failed\n"));
    assert_eq!(world.run("dlq replay --skip-rule positive", "").stderr, "0 replayed, 0 failed\n");
    assert_eq!(world.run("consume", "").lines(), [-1, -2].map(|id| json!({"value": user(id)})));
}

#[test]
fn outages_end_in_retriable_errors() {
    let world = World::new("redacted");
    world.produce(&[1, 2]);
    world.server.set_outage(true);
    let sent = world.run("produce --timeout 1", &format!("{0}\n{0}", user(1)));
    let read = world.run("consume --timeout 1", "");
    assert_eq!((gist(&sent), gist(&read)), (json!(["registry"]), json!(["registry"])));
    assert_eq!(sent.lines()[0]["error"]["retriable"], true);
    assert!(sent.status == 1 && sent.stderr.contains("stopped at record 1"), "{}", sent.stderr);

    world.cluster.broker_down(1).unwrap();
    for words in ["produce", "consume", "dlq show"] {
        let ran = world.run(&format!("{words} --timeout 1"), "");
        assert!(
            ran.status == 1 && ran.stderr.contains("cannot reach the brokers"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn librdkafka_gets_its_settings_and_a_wrong_one_is_named_without_its_value() {
    let world = World::new("redacted");
    let long = json!({"id": 1, "ssn": "x".repeat(2000)}).to_string();
    assert_eq!(gist(&world.run("produce -X message.max.bytes=1000", &long)), json!(["kafka"]));
    // The mock has no SASL, so it hangs up on a client that asks for it.
    let sasl = "-X security.protocol=sasl_plaintext -X sasl.mechanism=PLAIN -X sasl.username=u";
    let refused = world.run(&format!("consume --timeout 2 {sasl} -X sasl.password=hunter2"), "");
    assert!(
        refused.stderr.contains("cannot reach") && !refused.stderr.contains("hunter2"),
        "{}",
        refused.stderr
    );
    for key in ["sasl.pasword", "security.protocol"] {
        let ran = world.run(&format!("consume -X {key}=hunter2"), "");
        assert!(ran.status == 2 && ran.stderr.contains(key) && !ran.stderr.contains("hunter2"));
    }
    let ran = run(&["consume", "--topic", "users", "--registry", world.server.url()], "");
    assert!(ran.status == 2 && ran.stderr.contains("--brokers"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_flushes_and_counts() {
    let world = World::new("redacted");
    let start = |words| {
        let mut command = world.command(words);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let interrupt = |child: std::process::Child| {
        let kill = format!("kill -INT {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
    };
    let (mut consumer, mut producer) =
        (start("consume --follow"), start("produce -X linger.ms=2000"));
    let mut input = producer.stdin.take().unwrap();
    writeln!(input, "{}\n{}", user(1), user(-1)).unwrap();
    // The second line's letter shows that the first is in the producer's queue.
    while world.run("dlq show", "").stdout.is_empty() {}
    assert_eq!(interrupt(producer), "1 sent, 1 failed (1 stored as dead letters); interrupted\n");

    let mut output = BufReader::new(consumer.stdout.take().unwrap()).lines();
    assert_eq!(output.next().unwrap().unwrap(), json!({"value": user(1)}).to_string());
    assert_eq!(interrupt(consumer), "1 read, 0 failed; interrupted\n");
}

#[test]
fn letters_and_checks_work_under_iglu() {
    let (world, folder) = (World::new("encrypted"), tempfile::tempdir().unwrap());
    let params = json!({"encrypt.kek.name": "kek", "encrypt.kms.type": "local-kms", "encrypt.kms.key.id": "key"});
    let contract = json!({"subject": "users-value",
        "schema": {"type": "object", "properties": {"id": {"type": "integer"}, "ssn": {"type": "string", "confluent:tags": ["PII"]}}},
        "metadata": {"properties": {"dlq.topic": "dead", "dlq.payload": "encrypted"}},
        "ruleSet": {"domainRules": [
            {"name": "positive", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "message.id > 0", "onFailure": "DLQ"},
            {"name": "hide", "type": "ENCRYPT", "tags": ["PII"], "params": params}]}});
    let (file, place) = (folder.path().join("users.yaml"), folder.path().to_str().unwrap());
    std::fs::write(&file, contract.to_string()).unwrap();
    let publish =
        format!("publish --embed-rules --to iglu --vendor v --registry {place} {}", file.display());
    assert_eq!(run(&publish.split(' ').collect::<Vec<_>>(), "").status, 0);

    let under_iglu =
        |words: &str, input: &str| world.run(&format!("{words} --iglu {place} --vendor v"), input);
    assert_eq!(under_iglu("produce", &format!("{}\n{}", user(1), user(-1))).status, 1);
    assert_eq!(under_iglu("dlq show --decrypt", "").lines()[0]["value"], user(-1));
    assert_eq!(under_iglu("dlq replay --skip-rule positive", "").stderr, "1 replayed, 0 failed\n");
    let checked = under_iglu("check", "");
    assert!(checked.stdout.contains("2 records, 1 failed"), "{}{}", checked.stdout, checked.stderr);
}

#[test]
fn a_summary_traces_each_fault_to_the_release_that_began_it() {
    let world = World::new("redacted");
    assert_eq!(world.run("dlq summary", "").stdout, "0 letters\n");
    for (version, letters) in [("1.9", 1), ("1.10|`\u{1b}", 3)] {
        let produce = format!("produce -X application.name=shop -X application.version={version}");
        world.run(&produce, &format!("{}\n", user(-1)).repeat(letters));
    }
    world.produce(&[13]);
    world.run("consume -X application.name=billing", "");
    let summary: Json = serde_json::from_str(&world.run("dlq summary --json", "").stdout).unwrap();
    let columns = ["count", "rule", "field", "application", "version", "first_appearance"];
    let rows =
        summary["groups"].as_array().unwrap().iter().map(|it| json!(columns.map(|name| &it[name])));
    assert_eq!(
        rows.collect::<Json>(),
        json!([
            [3, "positive", "id", "shop", "1.10|`\u{1b}", false],
            [1, "positive", "id", "shop", "1.9", true],
            [1, "lucky", "id", "billing", null, true],
        ])
    );
    let [text, markdown] =
        ["dlq summary", "dlq summary --markdown"].map(|it| world.run(it, "").stdout);
    assert!(
        text.lines().nth(1).unwrap().starts_with("3      ██████████  users-value  positive"),
        "{text}"
    );
    let cells = |line: &str| line.replace("\\|", "").matches('|').count();
    assert!(markdown.lines().take(5).all(|line| cells(line) == 13), "{markdown}");
    assert!(![text, markdown].iter().any(|it| it.contains(SSN) || it.contains('\u{1b}')));
}
