//! `kafka-contracts mcp` with the protocol's own Python client.

use std::{fs, io::Write, os::unix::fs::symlink, path::Path, process::Stdio};

use kafka_contracts::{Contract, Format, registry::RegistryServer};
use rdkafka::{
    ClientConfig,
    message::{Header, OwnedHeaders},
    producer::{BaseProducer, BaseRecord, Producer},
};
use serde_json::{Value as Json, json};

use crate::{
    kafka::broker,
    support::{isolated, service_variable},
};

const SSN: &str = "078-05-1120";
const CONTRACT: &str = "subject: users-value
schemaFile: user.avsc
metadata: {tags: {'**.ssn': PII}, properties: {owner: accounts, pager: s3cret}, sensitive: pager}
ruleSet:
  domainRules:
    - {name: hide, kind: transform, type: encrypt, tags: PII, params: {encrypt.kek.name: kek}}
";
const SCHEMA: &str = r#"{"type": "record", "name": "User", "fields": [
    {"name": "id", "type": "long"}, {"name": "ssn", "type": "string"}]}"#;

/// The tools and the answers of a server that is started in `served`, beside a file `outside.yaml`.
fn session(flags: &[&str], calls: Json) -> (Json, Vec<Json>) {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("served");
    fs::create_dir(&folder).unwrap();
    let samples = format!("{}\n{}\n", json!({"id": 1, "ssn": SSN}), json!({"id": -1, "ssn": SSN}));
    let outside = "subject: s3cret\nschema: '\"string\"'\n";
    for (name, text) in [
        ("users.yaml", CONTRACT),
        ("user.avsc", SCHEMA),
        ("users.jsonl", &samples),
        ("orders.json", &json!({"orders": [SSN]}).to_string()),
        ("event.json", &json!({"type": SSN}).to_string()),
        ("login.properties", "s3cret"),
        ("../outside.yaml", outside),
        ("../outside.proto", "s3cret"),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    symlink("../outside.yaml", folder.join("link.yaml")).unwrap();

    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/services/peers/mcp_peer.py");
    let mut command = isolated(service_variable("PEER_PYTHON"));
    command.arg(script).args([env!("CARGO_BIN_EXE_kafka-contracts"), "mcp"]).args(flags);
    command
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut client = command.spawn().unwrap();
    client.stdin.take().unwrap().write_all(calls.to_string().as_bytes()).unwrap();
    let output = client.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    for secret in [SSN, "s3cret"] {
        assert!(!stdout.contains(secret) && !stderr.contains(secret), "{stdout}{stderr}");
    }
    let mut reply: Json = serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{stderr}"));
    (reply["tools"].take(), serde_json::from_value(reply["answers"].take()).unwrap())
}

#[test]
fn an_assistant_drafts_and_reviews_and_changes_nothing() {
    let server = RegistryServer::start().unwrap();
    server
        .registry()
        .add("users-value", Contract::new(Format::Avro, SCHEMA).with_property("owner", "accounts"))
        .unwrap();
    let (brokers, dead) = (service_variable("KAFKA_BROKERS"), broker::unique());
    let producer: BaseProducer =
        ClientConfig::new().set("bootstrap.servers", &brokers).create().unwrap();
    let _broker = broker::shared();
    broker::create_topic(&dead, 1, &[]);
    let headers = [
        ("__rule.name", "positive"),
        ("__rule.mode", "WRITE"),
        ("__rule.subject", "users-value"),
        ("__rule.exception", SSN),
    ];
    let headers = headers.iter().fold(OwnedHeaders::new(), |all, (key, value)| {
        all.insert(Header { key, value: Some(*value) })
    });
    producer.send(BaseRecord::to(&dead).key(SSN).payload(SSN).headers(headers)).unwrap();
    producer.flush(None).unwrap();

    let unprotected = CONTRACT.split("ruleSet").next().unwrap();
    let (tools, answers) = session(
        &["--registry", server.url(), "--brokers", &brokers],
        json!([
            ["list_contracts", {}],
            ["explain_contract", {"contract": "users.yaml"}],
            ["explain_contract", {"contract": "users-value@1"}],
            ["draft_contract", {"subject": "users-value", "format": "avro", "samples_file": "users.jsonl"}],
            ["lint_contract", {"text": CONTRACT.replace("tags: PII", "tags: PIII")}],
            ["diff_contracts", {"old": "users.yaml", "text": unprotected}],
            ["try_rule", {"contract": "users.yaml", "expr": "message.id > 0", "samples_file": "users.jsonl"}],
            ["try_rule", {"contract": "users.yaml", "expr": "message.idd > 0", "samples": []}],
            ["summarise_dead_letters", {"topic": dead}],
        ]),
    );
    assert!(tools.as_object().unwrap().values().eq([&json!(true); 7]), "{tools}");
    let expected = [
        (
            "",
            json!({"files": [{"path": "users.yaml", "subject": "users-value", "owner": "accounts"}], "subjects": ["users-value"]}),
        ),
        ("/explanation/fields/1/encrypted", json!(true)),
        ("/version", json!(1)),
        ("/notes/0", json!("tagged PII, as it looks personal: Users.ssn")),
        ("/passed", json!(false)),
        ("/breaking", json!(true)),
        ("/violations/0/first", json!("line 2")),
        ("/findings/0/code", json!("compile")),
        ("/groups/0/owner", json!("accounts")),
    ];
    for (answer, (pointer, value)) in answers.iter().zip(expected) {
        assert_eq!(answer.pointer(pointer), Some(&value), "{answer}");
    }
    assert!(server.requests().iter().all(|it| it.method == "GET"));
}

#[test]
fn it_reads_nothing_outside_its_folder_and_shows_no_value() {
    let draft = |rest: &str| json!(["lint_contract", {"text": format!("subject: s\n{rest}")}]);
    let telling = SCHEMA.replace(
        r#""string"}"#,
        r#""string", "confluent:rules": [{"name": "trial", "expr": "this"}]}"#,
    );
    let (_, answers) = session(
        &[],
        json!([
            ["explain_contract", {"contract": "../outside.yaml"}],
            ["explain_contract", {"contract": "../missing.yaml"}],
            ["explain_contract", {"contract": "link.yaml"}],
            ["explain_contract", {"contract": "login.properties"}],
            ["draft_contract", {"subject": "s", "samples_file": "../outside.yaml"}],
            draft("schemaFile: ../outside.proto"),
            draft("schemaFile: login.properties"),
            draft("schema: {$ref: 'a#/orders'}\nreferences: [{name: a, file: orders.json}]"),
            draft("schemaType: AVRO\nschemaFile: event.json"),
            draft("schema: 'import \"outside.proto\";'"),
            draft("schema: '\"string\"'\nreferences: [{name: a, file: link.yaml}]"),
            ["try_rule", {"text": json!({"subject": "s", "schema": {"type": "object", "properties": {"ssn": {"type": "string"}, "m": {"type": "object", "additionalProperties": {"type": "string"}}}}}).to_string(),
                "rule": {"name": "t", "kind": "TRANSFORM", "mode": "WRITE", "type": "CEL", "expr": "{'m': {message.ssn: 1}}"}, "samples_file": "users.jsonl"}],
            ["try_rule", {"text": json!({"subject": "s", "schema": telling}).to_string(), "expr": "true", "samples_file": "users.jsonl"}],
        ]),
    );
    let [refused @ .., keyed, told] = &answers[..] else { panic!("too few answers") };
    assert_eq!(keyed["violations"][0]["field"], "m.*");
    for answer in refused {
        assert!(answer["error"].as_str().is_some_and(|it| it.contains("is not read")), "{answer}");
    }
    assert_eq!(told["failed"], 2);
}

#[test]
fn a_rule_that_never_ran_has_not_passed() {
    let with = |member: &str, value: Json| {
        let rule = json!({"name": "r", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "false", member: value});
        json!(["try_rule", {"contract": "users.yaml", "rule": rule, "samples_file": "users.jsonl"}])
    };
    let without_samples =
        json!(["try_rule", {"contract": "users.yaml", "expr": "false", "samples": []}]);
    let calls = [
        without_samples,
        with("doc", json!("")),
        with("mode", json!("READ")),
        with("tag", json!("PII")),
        with("disabled", json!(true)),
        json!(["try_rule", {"text": format!("{CONTRACT}  enableAt: GATEWAY"), "expr": "false", "samples_file": "users.jsonl"}]),
    ];
    let (_, answers) = session(&[], json!(calls));
    assert_eq!((&answers[0]["passed"], &answers[1]["failed"]), (&json!(false), &json!(2)));
    for (answer, words) in
        answers[2..].iter().zip(["would not run", "`tag`", "would not run", "would not run"])
    {
        assert!(answer["error"].as_str().is_some_and(|it| it.contains(words)), "{answer}");
    }
}
