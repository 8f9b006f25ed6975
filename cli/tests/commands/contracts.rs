//! The commands on contract files: exit statuses, JSON, and what they must not print or replace.

use std::fs;

use kafka_contracts::registry::RegistryServer;
use serde_json::{Value as Json, json};

use crate::support::{Ran, command, finish};

const CONTRACT: &str = "subject: users-value
schema: {type: record, name: User, fields: [{name: id, type: long}, {name: ssn, type: string}]}
metadata:
  tags: {'**.ssn': PII}
  properties: {owner: accounts, pager: s3cret}
  sensitive: pager
ruleSet:
  domainRules:
    - {name: positive, kind: condition, mode: write, type: cel, expr: message.id > 0}
    - {name: encrypt, type: encrypt, tags: PII, params: {encrypt.kek.name: kek}}
";

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(&self, line: &str) -> Ran {
        let arguments: Vec<_> = line.split(' ').collect();
        let ran = finish(command(&arguments).current_dir(self.0.path()), "");
        assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("s3cret"), "{line}");
        ran
    }

    #[track_caller]
    fn json(&self, line: &str, status: i32) -> Json {
        let ran = self.run(&format!("{line} --json"));
        assert_eq!(ran.status, status, "{}{}", ran.stdout, ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

#[test]
fn lint_exits_0_for_warnings_1_for_errors_and_2_for_a_wrong_call() {
    let folder = Folder::with(&[
        ("good.yaml", CONTRACT),
        ("good.examples.yaml", "- record: {id: 1, ssn: x}"),
        ("record.json", "{}"),
        ("unowned.yaml", &CONTRACT.replace("owner: accounts, ", "")),
        ("wrong.yaml", &CONTRACT.replace("message.id", "message.idd")),
    ]);
    let calls = [
        "good.yaml good.examples.yaml",
        "unowned.yaml",
        "--strict unowned.yaml",
        "wrong.yaml",
        "gone.yaml",
    ];
    assert_eq!(calls.map(|call| folder.run(&format!("lint {call}")).status), [0, 0, 1, 1, 2]);
    let report = folder.json("lint .", 1);
    assert_eq!((&report["errors"], &report["warnings"]), (&json!(1), &json!(1)));
    let error = &report["findings"][1];
    assert_eq!(
        [&error["file"], &error["line"], &error["rule"]],
        [&json!("./wrong.yaml"), &json!(9), &json!("positive")]
    );
}

#[test]
fn test_and_check_exit_1_for_a_failed_record() {
    let folder = Folder::with(&[
        ("c.yaml", CONTRACT),
        (
            "c.examples.yaml",
            "- record: {id: 1, ssn: x}\n- {record: {id: 1, ssn: s3cret}, reads: {ssn: y}}",
        ),
        ("good.jsonl", "{\"id\": 1, \"ssn\": \"s3cret\"}"),
        ("bad.jsonl", "{\"id\": 0, \"ssn\": \"s3cret\"}\n{\"id\": 1, \"ssn\": s3cret}"),
    ]);
    let examples = &folder.json("test", 1)["files"][0]["examples"];
    assert!(examples[0]["failure"].is_null() && examples[1]["failure"].is_string());
    assert_eq!(folder.json("check c.yaml good.jsonl", 0)["records"], 1);
    let report = folder.json("check c.yaml bad.jsonl", 1);
    assert_eq!(report["failed"], 2);
    assert_eq!(
        [&report["violations"][1]["rule"], &report["violations"][1]["field"]],
        ["positive", "id"]
    );
}

#[test]
fn versions_in_a_registry_are_published_compared_and_pulled() {
    let server = RegistryServer::start().unwrap();
    let clear = CONTRACT.split("    - {name: encrypt").next().unwrap();
    let folder = Folder::with(&[("c.yaml", CONTRACT), ("clear.yaml", clear)]);
    let at = |line: &str| format!("{line} --registry {}", server.url());
    assert_eq!(folder.run("publish c.yaml").status, 2);
    assert_eq!(
        folder.json(&at("publish c.yaml --dry-run"), 0)["published"][0]["outcome"],
        "would_register"
    );
    assert_eq!(folder.json(&at("publish c.yaml"), 0)["published"][0]["version"], 1);
    assert_eq!(folder.json(&at("publish clear.yaml"), 1)["error"]["kind"], "conflict");
    assert_eq!(
        folder.json(&at("publish clear.yaml --allow-breaking"), 0)["published"][0]["version"],
        2
    );

    assert_eq!(folder.json(&at("diff 1 2 --topic users"), 1)["changes"][0]["area"], "encryption");
    assert_eq!(folder.json(&at("diff users-value@1 c.yaml"), 0)["changes"], json!([]));
    assert_eq!(folder.json(&at("explain users-value@1"), 0)["fields"][1]["encrypted"], true);
    assert_eq!(
        folder.json(&at("pull --topic users"), 0)["metadata"]["properties"]["pager"],
        "<REDACTED>"
    );
    assert_eq!(folder.run(&at("pull users-value -o c.yaml")).status, 2);
    assert_eq!(fs::read_to_string(folder.0.path().join("c.yaml")).unwrap(), CONTRACT);
    assert_eq!(folder.run(&at("pull users-value@1 -o p.yaml --include-sensitive")).status, 0);
    assert!(fs::read_to_string(folder.0.path().join("p.yaml")).unwrap().contains("s3cret"));
}

#[test]
fn a_registry_that_drops_rules_is_not_left_with_a_version_that_lacks_them() {
    let server = RegistryServer::start().unwrap();
    server.set_community_edition(true);
    let folder = Folder::with(&[("c.yaml", CONTRACT)]);
    let misled =
        folder.run(&format!("publish c.yaml -X keeps.rules=true --registry {}", server.url()));
    assert!(misled.stderr.contains("version 1 was deleted again"), "{}", misled.stderr);
    for _ in 0..2 {
        let ran = folder.run(&format!("publish c.yaml --registry {}", server.url()));
        assert!(
            ran.status == 1
                && ran.stderr.contains("drop `positive`, `encrypt`; publish with `--embed-rules`"),
            "{}",
            ran.stderr
        );
        assert_eq!(folder.run(&format!("pull users-value --registry {}", server.url())).status, 1);
    }
}

#[test]
fn publish_builds_on_no_version_that_has_lost_its_embedded_rules() {
    let server = RegistryServer::start().unwrap();
    server.set_community_edition(true);
    let user = r#"{"type": "record", "name": "User", "fields": [{"name": "ssn", "type": "string", "confluent:tags": ["PII"]}]}"#;
    let plain = format!("subject: user\nschema: {user}\n");
    let masked = format!(
        "{plain}ruleSet: {{domainRules: [{{name: mask, kind: transform, mode: write, type: CEL_FIELD, tags: PII, expr: '\"*\"'}}]}}"
    );
    let order = "subject: order\nreferences: [{name: User, subject: user}]
schema: {type: record, name: Order, fields: [{name: by, type: User}]}";
    let publish = |text: &str, flag: &str| {
        Folder::with(&[("c.yaml", text)])
            .run(&format!("publish c.yaml {flag} --registry {}", server.url()))
    };
    assert_eq!(publish(&masked, "--embed-rules").status, 0);
    let lost = kafka_contracts::Contract::new(kafka_contracts::Format::Avro, user);
    server.registry().add("user", lost).unwrap();
    for (text, flag, words) in [
        (&*masked, "--embed-rules", "delete version 2"),
        (order, "--embed-rules", "delete version 2"),
        (&plain, "--allow-breaking", "embedded rules would be lost"),
    ] {
        let ran = publish(text, flag);
        assert!(ran.status == 1 && ran.stderr.contains(words), "{}", ran.stderr);
    }
}

#[test]
fn an_export_to_odcs_imports_and_says_what_it_left_out() {
    let folder = Folder::with(&[("c.yaml", CONTRACT)]);
    let exported = folder.run("export --to odcs c.yaml -o c.odcs.yaml");
    assert!(
        exported.stderr.contains("not mapped: metadata.properties.pager"),
        "{}",
        exported.stderr
    );
    assert_eq!(
        folder.json("import c.odcs.yaml", 0)["ruleSet"]["domainRules"][1]["name"],
        "encrypt"
    );
    assert_eq!(folder.run("import c.yaml").status, 1);
    assert_eq!(folder.json("lint .", 0)["findings"], json!([]));
}

#[test]
fn a_deprecated_contract_writes_with_one_warning_that_names_its_owner() {
    let server = RegistryServer::start().unwrap();
    let plain = CONTRACT.split("ruleSet").next().unwrap();
    let folder =
        Folder::with(&[("c.yaml", &plain.replace("owner:", "lifecycle: deprecated, owner:"))]);
    folder.json(&format!("publish c.yaml --registry {}", server.url()), 0);
    let arguments = ["serialize", "--topic", "users", "--registry", server.url()];
    let ran = finish(&mut command(&arguments), "{\"id\": 1, \"ssn\": \"x\"}\n".repeat(3));
    assert_eq!((ran.status, ran.lines().len(), ran.stderr.lines().count()), (0, 3, 1));
    assert!(ran.stderr.contains("deprecated") && ran.stderr.contains("accounts"), "{}", ran.stderr);
}

#[cfg(feature = "kafka")]
#[test]
fn check_reads_a_topic_in_clear_and_says_where_its_violations_are() {
    let (cluster, server) =
        (rdkafka::mocking::MockCluster::new(1).unwrap(), RegistryServer::start().unwrap());
    cluster.create_topic("users", 1, 1).unwrap();
    let keyed =
        CONTRACT.replace("kek}", "kek, encrypt.kms.type: local-kms, encrypt.kms.key.id: k}");
    let stricter = keyed.replace("message.id > 0", "message.id > 1 && size(message.ssn) == 6");
    let folder = Folder::with(&[("c.yaml", &keyed), ("stricter.yaml", &stricter)]);
    folder.json(&format!("publish c.yaml --registry {}", server.url()), 0);
    let flags = format!(
        "--topic users --registry {} --brokers {}",
        server.url(),
        cluster.bootstrap_servers()
    );
    let records = [2, 1, 3].map(|id| format!("{}\n", json!({"id": id, "ssn": "s3cret"}))).concat();
    let produce = format!("produce {flags}");
    assert_eq!(finish(&mut command(&produce.split(' ').collect::<Vec<_>>()), records).status, 0);

    assert_eq!(folder.json(&format!("check {flags}"), 0)["records"], 3);
    let report = folder.json(&format!("check stricter.yaml {flags}"), 1);
    assert_eq!(report["failed"], 1);
    assert_eq!(report["violations"][0]["first"], "partition 0, offset 1");
}

#[test]
fn text_from_a_contract_stays_text() {
    const ODD: &str = "x\u{1b}[2K\u{9b}\u{202e}\r\n```\nforged` ![i](i.png) <b> `";
    let contract = |owner: &str| {
        let schema = json!({"type": "object", "properties": {ODD: {"type": "string"}}});
        let rule = json!({"name": ODD, "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": "false"});
        let properties = json!({"owner": owner, "lifecycle": "deprecated"});
        let metadata = json!({"tags": {ODD: ["NOTE"]}, "properties": properties});
        json!({"subject": "t-value", "schemaType": "JSON", "schema": schema, "metadata": metadata,
               "ruleSet": {"domainRules": [rule]}})
    };
    let text = |json: Json| json.to_string().replace('\u{9b}', "\\u009b");
    let folder = Folder::with(&[
        ("old.json", &text(contract("team"))),
        ("c.json", &text(contract(ODD))),
        ("c.examples.yaml", &json!([{"name": "a\u{1b}\nforged", "record": {}}]).to_string()),
        ("broken.json", &text(json!({"subject": "t", "schemaFile": ODD}))),
        ("records.jsonl", "{}"),
    ]);
    let server = RegistryServer::start().unwrap();
    let file = kafka_contracts::authoring::ContractFile::load(folder.0.path().join("c.json"));
    let mut stored = file.unwrap().contract().clone();
    stored.rule_set = None;
    server.registry().add("t-value", stored).unwrap();
    let at = |line: &str| format!("{line} --registry {}", server.url());
    let serialize = ["serialize", "--topic", "t", "--registry", server.url()];
    let calls = [
        "lint c.json",
        "lint c.json --json",
        "explain c.json",
        "explain broken.json",
        "test c.json",
        "check c.json records.jsonl",
        "diff old.json c.json",
        "diff old.json c.json --markdown",
        "export --to segment c.json",
        "export --to odcs c.json",
        &at("publish c.json"),
        &at("pull t-value"),
    ];
    for ran in calls
        .map(|call| folder.run(call))
        .into_iter()
        .chain([finish(&mut command(&serialize), "{}")])
    {
        let shown = ran.stdout + &ran.stderr;
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{shown:?}");
        assert!(!shown.contains("\n```") && !shown.contains("\nforged"), "{shown}");
    }
    let markdown = folder.run("diff old.json c.json --markdown").stdout;
    let outside: String = markdown.split('`').step_by(2).collect();
    assert!(markdown.contains("i.png") && !outside.contains(['!', '<']), "{markdown}");
    let pulled = folder.run(&at("pull t-value")).stdout;
    let pulled = kafka_contracts::authoring::ContractFile::parse(&pulled, "p.yaml").unwrap();
    assert_eq!(pulled.contract().owner(), Some(ODD));
}

#[test]
fn a_deleted_contract_that_protects_is_breaking_and_does_not_come_back_bare() {
    let (server, folder) = (RegistryServer::start().unwrap(), Folder::with(&[]));
    let clear = CONTRACT.split("    - {name: encrypt").next().unwrap();
    for (name, text) in [("first", CONTRACT), ("second", ""), ("third", clear)] {
        fs::create_dir(folder.0.path().join(name)).unwrap();
        fs::write(folder.0.path().join(name).join("c.yaml"), text).unwrap();
    }
    let publish =
        |rest: &str| folder.run(&format!("publish --registry {} {rest}", server.url())).status;
    assert_eq!(publish("first"), 0);
    assert_eq!(folder.json("diff first second", 1)["changed"][0]["changes"][0]["target"], "ssn");
    folder.json("diff third second", 0);
    assert_eq!(publish("third --reviewed-against second"), 1);
    assert_eq!(publish("third --reviewed-against first"), 0);
}

#[test]
fn a_contract_allows_one_warning_and_no_error() {
    let lint = |allowed: &str, expr: &str, status| {
        let text = format!(
            "subject: s\nschema: {{type: record, name: R, fields: [{{name: id, type: long}}]}}\n\
             metadata: {{properties: {{lint.allow: '{allowed}'}}}}\n\
             ruleSet: {{domainRules: [{{name: a, kind: condition, mode: write, type: cel, tags: T, expr: {expr}}}]}}"
        );
        let findings =
            Folder::with(&[("c.yaml", &text)]).json("lint --strict c.yaml", status)["findings"]
                .take();
        findings.as_array().unwrap().iter().map(|it| it["code"].clone()).collect::<Json>()
    };
    assert_eq!(lint("missing-owner", "message.id > 0", 1), json!(["unused-tag"]));
    assert_eq!(lint("missing-owner, unused-tag:a", "message.id > 0", 0), json!([]));
    assert_eq!(
        lint("missing-owner, unused-tag:b", "message.id > 0", 1),
        json!(["unused-allowance", "unused-tag"])
    );
    assert_eq!(
        lint("missing-owner, unused-tag, compile", "message.id >", 1),
        json!(["unused-allowance", "compile"])
    );
}

#[test]
fn init_tags_personal_data_that_is_not_text_and_names_seal() {
    let avro = r#"{"type": "record", "name": "U", "fields": [{"name": "has_email", "type": "boolean"},
        {"name": "date_of_birth", "type": ["null", {"type": "int", "logicalType": "date"}]}]}"#;
    let protobuf = r#"syntax = "proto3"; import "google/type/date.proto";
        message U { bool has_email = 1; google.type.Date date_of_birth = 2; }"#;
    let samples = r#"{"has_email": true, "date_of_birth": 19840101}"#;
    let folder = Folder::with(&[("u.avsc", avro), ("u.proto", protobuf), ("u.jsonl", samples)]);
    for file in ["u.avsc", "u.proto", "u.jsonl"] {
        let notes = folder.run(&format!("init {file}")).stderr;
        assert!(
            notes.ends_with("date_of_birth (not text, so protect it with SEAL)\n")
                && notes.lines().count() == 1,
            "{notes}"
        );
    }
}

#[test]
fn a_contract_allows_one_field_of_personal_data_in_clear() {
    let text = "subject: s\nschema: {type: record, name: R, fields: [{name: a, type: string}, {name: b, type: string}]}\n\
        metadata: {tags: {'**': [PII]}, properties: {owner: o, lint.allow: 'unencrypted-personal-data:a'}}";
    let report = Folder::with(&[("c.yaml", text)]).json("lint --strict c.yaml", 1);
    let messages: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|it| &it["message"]).collect();
    assert_eq!(messages, ["no rule encrypts what is tagged `PII`: `b`"]);
}
