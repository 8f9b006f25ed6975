//! `export --to` and `publish --to` for other registries, and records under Iglu.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
};

use kafka_contracts::registry::RegistryServer;
use serde_json::{Value as Json, json};

use crate::support::{Ran, command, finish};

const TOKEN: &str = "the-secret-token";

/// `v1.yaml`, `v2.yaml` with one more optional property, and `v3.yaml` where `id` is a string.
fn contracts() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let ssn = json!({"type": "string", "confluent:tags": ["PII"]});
    let params = json!({"encrypt.kek.name": "k", "encrypt.kms.type": "local-kms", "encrypt.kms.key.id": "k"});
    let hide = json!({"name": "hide", "kind": "TRANSFORM", "mode": "WRITEREAD", "type": "ENCRYPT", "tags": ["PII"], "params": params});
    for (name, properties) in [
        ("v1.yaml", json!({"id": {"type": "integer"}, "ssn": ssn})),
        ("v2.yaml", json!({"id": {"type": "integer"}, "ssn": ssn, "note": {"type": "string"}})),
        ("v3.yaml", json!({"id": {"type": "string"}, "ssn": ssn})),
    ] {
        let schema = json!({"title": "User", "type": "object", "properties": properties, "additionalProperties": false});
        let file = json!({"subject": "users-value", "schemaType": "JSON", "schema": schema.to_string(), "ruleSet": {"domainRules": [hide]}});
        fs::write(folder.path().join(name), file.to_string()).unwrap();
    }
    fs::create_dir(folder.path().join("iglu")).unwrap();
    folder
}

fn run(folder: impl AsRef<Path>, line: &str, input: &str) -> Ran {
    let mut command = command(&line.split(' ').collect::<Vec<_>>());
    command.env("SEGMENT_PUBLIC_API_TOKEN", TOKEN).env_remove("RUDDERSTACK_ACCESS_TOKEN");
    finish(command.current_dir(folder), input)
}

#[test]
fn export_prints_the_document_alone_and_lists_the_rules_beside_it() {
    let folder = contracts();
    let export = |flags: &str| {
        let ran = run(&folder, &format!("export --to {flags}"), "");
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        assert!(ran.stderr.starts_with("not enforced: rule `hide`"), "{}", ran.stderr);
        serde_json::from_str::<Json>(&ran.stdout).unwrap()
    };
    assert_eq!(export("segment v1.yaml")["key"], "User");
    assert_eq!(export("rudderstack --event Signup v1.yaml")["name"], "Signup");
    let iglu = |flags: &str| export(&format!("iglu --vendor org.example {flags}"));
    assert_eq!(iglu("v1.yaml")["self"]["version"], "1-0-0");
    assert_eq!(iglu("--previous v1.yaml --previous v2.yaml v3.yaml")["self"]["version"], "2-0-0");
    fs::write(folder.path().join("2-0-0"), iglu("--previous v3.yaml v1.yaml").to_string()).unwrap();
    assert_eq!(iglu("--previous 2-0-0 v2.yaml")["self"]["version"], "2-0-1");
}

#[test]
fn contracts_are_published_to_a_folder_once_and_then_serve_records() {
    let folder = contracts();
    let publish = "publish --to iglu --vendor org.example --registry iglu";
    let planned = run(&folder, &format!("{publish} --dry-run v1.yaml"), "");
    assert_eq!(planned.stdout, "would publish iglu:org.example/users/jsonschema/1-0-0\n");
    assert!(!folder.path().join("iglu/schemas").exists());
    for changed in [true, false] {
        let ran = run(&folder, &format!("{publish} --json v1.yaml v2.yaml"), "");
        let second = serde_json::from_str::<Json>(&ran.stdout).unwrap()["published"][1].take();
        assert_eq!(second["location"], "iglu:org.example/users/jsonschema/1-0-1");
        assert_eq!(
            (&second["changed"], &second["unenforced"][0]["rule"]),
            (&json!(changed), &json!("hide"))
        );
    }

    let keys = RegistryServer::start().unwrap();
    let flags = "--iglu iglu --vendor org.example --contract v2.yaml --topic users --registry";
    let user = json!({"id": 7, "ssn": "078-05-1120"});
    let wire = run(&folder, &format!("serialize {flags} {}", keys.url()), &user.to_string());
    let record = base64_simd::STANDARD.decode_to_vec(wire.lines()[0]["value"].as_str().unwrap());
    let record: Json = serde_json::from_slice(&record.unwrap()).unwrap();
    assert!(record["data"]["id"] == 7 && record["data"]["ssn"] != user["ssn"]);
    let back = run(&folder, &format!("deserialize {flags} {}", keys.url()), &wire.stdout);
    assert_eq!(back.lines(), [json!({"value": user})]);
}

/// Answers every request with one plan and no rules, if it has the token.
fn read_only_segment() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
            let status = if head.iter().any(|line| line.ends_with(TOKEN)) { 200 } else { 401 };
            let body =
                json!({"data": {"trackingPlans": [{"id": "tp_1", "name": "Shop"}], "rules": []}});
            write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    url
}

#[test]
fn a_plans_token_comes_from_the_environment_and_wrong_calls_exit_with_2() {
    let (folder, url) = (contracts(), read_only_segment());
    let ran = run(
        &folder,
        &format!("publish --to segment --registry {url} --plan Shop --dry-run v1.yaml"),
        "",
    );
    assert_eq!(ran.stdout, "would publish event `User` of the plan tp_1\n", "{}", ran.stderr);
    for (line, words) in [
        ("export --to iglu v1.yaml".to_owned(), "--vendor"),
        ("export --to segment --previous v1.yaml v2.yaml".to_owned(), "is for Iglu"),
        ("publish --to iglu --vendor v v1.yaml".to_owned(), "--registry"),
        (format!("publish --to segment --registry {url} v1.yaml"), "--plan"),
        (format!("publish --to segment --registry {url} --plan Shop v1.yaml v2.yaml"), "two files"),
        (
            format!("publish --to rudderstack --registry {url} --plan Shop v1.yaml"),
            "RUDDERSTACK_ACCESS_TOKEN",
        ),
        (format!("publish --registry {url} --plan Shop v1.yaml"), "--to"),
        (format!("serialize --registry {url} --contract v1.yaml --topic users"), "--glue"),
    ] {
        let ran = run(&folder, &line, "");
        assert_eq!(ran.status, 2, "{line}: {}", ran.stderr);
        assert!(
            ran.stderr.contains(words) && !ran.stderr.contains(TOKEN),
            "{line}: {}",
            ran.stderr
        );
    }
}

#[test]
fn embedded_rules_serve_records_and_checks_with_no_file() {
    let (folder, keys) = (contracts(), RegistryServer::start().unwrap());
    let publish = |flags: &str| {
        run(&folder, &format!("publish --to iglu --vendor org.example --registry iglu {flags}"), "")
    };
    assert!(publish("v1.yaml").stdout.ends_with("1-0-0\n"));
    for outcome in ["published", "unchanged:"] {
        let expected = format!("{outcome} iglu:org.example/users/jsonschema/1-0-1\n");
        assert_eq!(publish("--embed-rules v1.yaml").stdout, expected);
    }
    assert!(publish("v2.yaml").stderr.contains("--embed-rules"));

    let flags = format!("--iglu iglu --vendor org.example --topic users --registry {}", keys.url());
    let user = json!({"id": 7, "ssn": "078-05-1120"});
    let wire = run(&folder, &format!("serialize {flags}"), &user.to_string());
    let record = base64_simd::STANDARD.decode_to_vec(wire.lines()[0]["value"].as_str().unwrap());
    assert!(!String::from_utf8(record.unwrap()).unwrap().contains("078-05"));
    assert_eq!(
        run(&folder, &format!("deserialize {flags}"), &wire.stdout).lines(),
        [json!({"value": user})]
    );
    let checked =
        run(&folder, &format!("check {flags}"), &format!("{user}\n{}", json!({"id": "x"})));
    assert!(checked.stdout.contains("2 records, 1 failed"), "{}{}", checked.stdout, checked.stderr);

    let stored = folder.path().join("iglu/schemas/org.example/users/jsonschema/1-0-1");
    let mut edited: Json = serde_json::from_slice(&fs::read(&stored).unwrap()).unwrap();
    edited["properties"]["added"] = json!({"type": "string"});
    fs::write(stored, edited.to_string()).unwrap();
    assert!(
        run(&folder, &format!("serialize {flags}"), &user.to_string())
            .stdout
            .contains("--embed-rules")
    );
}

#[test]
fn embedded_rules_are_linted_and_lose_protection_only_when_that_is_meant() {
    let folder = contracts();
    let first = fs::read_to_string(folder.path().join("v1.yaml")).unwrap();
    let clear = first.replace(r#""name":"hide""#, r#""name":"hide","disabled":true"#);
    fs::write(folder.path().join("clear.yaml"), clear).unwrap();
    fs::write(
        folder.path().join("slip.yaml"),
        first.replace(r#""tags":["PII"]"#, r#""tags":["PPI"]"#),
    )
    .unwrap();
    let publish = |flags: &str| {
        let line =
            format!("publish --embed-rules --to iglu --vendor org.example --registry iglu {flags}");
        let ran = run(&folder, &line, "");
        ran.stdout + &ran.stderr
    };
    assert!(publish("slip.yaml").contains("lint found errors"));
    assert!(publish("v1.yaml").starts_with("published"));
    assert!(publish("clear.yaml").contains("it would break version 1"));
    assert!(publish("--allow-breaking clear.yaml").starts_with("published"));
    assert!(publish("v1.yaml").contains("a later version is in force"));
}
