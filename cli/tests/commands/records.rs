//! `serialize`, `deserialize` and `completions`.

use kafka_contracts::{Contract, Format, Rule, RuleMode, registry::RegistryServer};
use serde_json::json;

use crate::support::run;

fn server() -> RegistryServer {
    let schema = r#"{"type": "record", "name": "User", "fields": [
        {"name": "id", "type": "long"},
        {"name": "ssn", "type": "string", "confluent:tags": ["PII"]}]}"#;
    let encrypt = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key");
    let contract = Contract::new(Format::Avro, schema)
        .with_rule(Rule::condition("positive", "CEL", RuleMode::Write).with_expr("message.id > 0"))
        .with_rule(encrypt);
    let server = RegistryServer::start().unwrap();
    server.registry().add("users-value", contract).unwrap();
    server.registry().add("users-key", Contract::new(Format::Avro, r#""string""#)).unwrap();
    server
}

#[test]
fn each_line_gets_its_answer_and_a_failed_one_stops_nothing() {
    let server = server();
    let flags = ["--registry", server.url(), "--topic", "users"];
    let input = b"\xef\xbb\xbf{\"id\": 9007199254740993, \"ssn\": \"078-05-1120\"}\r\n\r\n\
                  {\"id\": -1, \"ssn\": \"078-05-1120\"}\n{078-05-1120\n\xff\nnull";
    let written = run(&[&["serialize"], &flags[..]].concat(), input);
    let lines = written.lines();
    assert_eq!((written.status, lines.len()), (1, 5));
    assert!(!written.stdout.contains("078-05") && written.stderr.is_empty());
    let refusal = json!({"kind": "violation", "message": "Expr failed: 'message.id > 0'",
                         "rule": "positive", "path": null, "retriable": false});
    assert_eq!(lines[1]["error"], refusal);
    assert_eq!(
        (&lines[2]["error"]["kind"], &lines[3]["error"]["kind"]),
        (&json!("malformed"), &json!("malformed"))
    );
    assert_eq!(lines[4], json!({"value": null, "headers": {}}));

    let input =
        format!("{}\n{}\n{{\"value\": \"!\"}}\n{{\"value\": \"AAAAAAE=\"}}", lines[0], lines[4]);
    let read = run(&[&["deserialize"], &flags[..]].concat(), input);
    let lines = read.lines();
    assert_eq!(lines[0], json!({"value": {"id": 9007199254740993_i64, "ssn": "078-05-1120"}}));
    assert_eq!(lines[1], json!({"value": null}));
    assert!(lines[2..].iter().all(|line| line["error"]["kind"] == "malformed"));
    assert_eq!((read.status, lines.len()), (1, 4));
}

#[test]
fn keys_and_id_headers_go_there_and_back() {
    let server = server();
    let flags = ["--registry", server.url(), "--topic", "users", "--key"];
    let header = ["serialize", "-X", "key.schema.id.serializer=header"];
    let written = run(&[&header, &flags[..]].concat(), "\"k\"");
    assert_eq!(written.lines()[0]["value"], "Ams=");
    assert!(written.lines()[0]["headers"]["__key_schema_id"].is_string());
    let read = run(&[&["deserialize"], &flags[..]].concat(), written.stdout);
    assert_eq!((read.status, read.lines()), (0, vec![json!({"value": "k"})]));
}

#[test]
fn a_wrong_call_exits_with_2() {
    let server = server();
    let base = ["serialize", "--topic", "users", "--registry", server.url()];
    for (arguments, says) in [
        (base[..3].to_vec(), "--registry"),
        ([&base[..], &["-X", "use.latest.versoin=true"]].concat(), "`use.latest.version`"),
        ([&base[..], &["-X", "use.latest.version=maybe"]].concat(), "true or false"),
        ([&base[..], &["-X", "no equals sign"]].concat(), "KEY=VALUE"),
        ([&base[..], &["--config", "missing.properties"]].concat(), "missing.properties"),
    ] {
        let ran = run(&arguments, "{}");
        assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{arguments:?}");
        assert!(ran.stderr.contains(says), "{}", ran.stderr);
    }
}

#[test]
fn completions_name_the_commands() {
    let ran = run(&["completions", "bash"], "");
    assert!(ran.status == 0 && ran.stdout.contains("deserialize"));
}

#[cfg(not(feature = "kafka"))]
#[test]
fn a_build_without_kafka_says_how_to_get_it() {
    for command in [&["produce"][..], &["consume"], &["dlq", "show"]] {
        let ran = run(&[command, &["--brokers", "127.0.0.1:1", "--topic", "t"]].concat(), "");
        assert!(ran.status == 2 && ran.stderr.contains("--features kafka"), "{}", ran.stderr);
    }
}
