//! Contracts on free registries: embedded rules and keys in PostgreSQL where they keep neither.

use std::{fs, io::Write, process::Stdio};

use kafka_contracts::{Contract, Format, registry::RegistryServer};
use serde_json::{Value as Json, json};

use crate::support::{
    Case, FORMATS, PYTHON, empty_postgres_schema, isolated, service_variable, unique_name,
};

const SSN: &str = "078-05-1120";

/// A folder of contract files for a topic of its own.
struct Project {
    folder: tempfile::TempDir,
    topic: String,
    format: &'static str,
    keys: String,
    knows_meta_proto: bool,
}

impl Project {
    fn new(format: &'static str, knows_meta_proto: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self {
            folder,
            topic: unique_name(),
            format,
            keys: empty_postgres_schema(),
            knows_meta_proto,
        };
        project.write("v1.yaml", "total", 0);
        project.write("stricter.yaml", "total", 1);
        project.write("v2.yaml", "amount", 1);
        project
    }

    /// A contract whose number is called `field`, and must be above `least`.
    fn write(&self, name: &str, field: &str, least: u32) {
        let is_second = field == "amount";
        // Apicurio gives one id to one text, whatever the subject.
        let topic = &self.topic;
        let (import, tag, tag_paths) = match self.knows_meta_proto {
            true => (
                r#"import "confluent/meta.proto";"#,
                r#"[(confluent.field_meta).tags = "PII"]"#,
                json!({}),
            ),
            false => ("", "", json!({"**.ssn": ["PII"]})),
        };
        let schema = match self.format {
            "avro" => json!({"type": "record", "name": "Order", "doc": topic, "fields": [
                {"name": field, "type": "int"},
                {"name": "ssn", "type": "string", "confluent:tags": ["PII"]}]}).to_string(),
            "json" => json!({"title": "Order", "description": topic, "type": "object", "required": [field],
                "additionalProperties": false, "properties": {
                    field: {"type": "integer"}, "ssn": {"type": "string", "confluent:tags": ["PII"]}}}).to_string(),
            _ => format!(
                r#"syntax = "proto3"; {import} option java_package = "{topic}";
                message Order {{ {} {field} = 1; string ssn = 2 {tag}; }}"#,
                if is_second { "sint32" } else { "int32" }
            ),
        };
        let params = json!({"encrypt.kek.name": "k", "encrypt.kms.type": "local-kms", "encrypt.kms.key.id": "k"});
        let mut rules = json!({"domainRules": [
            {"name": "enough", "kind": "CONDITION", "mode": "WRITE", "type": "CEL",
             "doc": "Say \"no\" to 'this' \\ é\n", "expr": format!("message.{field} > {least}")},
            {"name": "hide", "type": "ENCRYPT", "tags": ["PII"], "params": params}]});
        if is_second {
            rules["migrationRules"] = json!([
                {"name": "up", "type": "JSONATA", "mode": "UPGRADE", "expr": "{'amount': total, 'ssn': ssn}"},
                {"name": "down", "type": "JSONATA", "mode": "DOWNGRADE", "expr": "{'total': amount, 'ssn': ssn}"}]);
        }
        let file = json!({
            "subject": format!("{topic}-value"), "schemaType": self.format.to_uppercase(), "schema": schema,
            "compatibility": "BACKWARD", "compatibilityGroup": "generation", "ruleSet": rules,
            "metadata": {"tags": tag_paths, "properties": {"owner": "shop", "generation": if is_second { "2" } else { "1" }}}});
        fs::write(self.folder.path().join(name), file.to_string()).unwrap();
    }

    /// Whether it passed, and all that it printed.
    fn attempt(&self, registry: &str, line: &str, input: &str) -> (bool, String) {
        let line = line
            .replace("TOPIC", &self.topic)
            .replace("KEYS", &format!("-X key.store.url={}", self.keys));
        let mut command = isolated(env!("CARGO_BIN_EXE_kafka-contracts"));
        command.args(line.split(' ')).args(["--registry", registry]).env("LOCAL_SECRET", secret());
        command.current_dir(&self.folder).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }
}

/// The Python peer keeps its first local KMS, so all tests must give it one secret.
fn secret() -> String {
    Case::named("avro-full").json["secret"].as_str().unwrap().to_owned()
}

fn community() -> RegistryServer {
    let server = RegistryServer::start().unwrap();
    server.set_community_edition(true);
    server
}

fn parsed(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
}

fn life_of_a_contract(registry: &str, format: &'static str, serves_descriptors: bool) {
    let project = Project::new(format, true);
    let run = |line: &str, input: &str| {
        let (passed, output) = project.attempt(registry, line, input);
        assert!(passed, "{format}: {line}: {output}");
        output
    };
    let fails = |line: &str, input: &str, words: &str| {
        let (passed, output) = project.attempt(registry, line, input);
        assert!(
            !passed && output.contains(words) && !output.contains(SSN),
            "{format}: {line}: {output}"
        );
    };
    let order = |field: &str, number: i32| json!({field: number, "ssn": SSN});

    fails("publish v1.yaml", "", "--embed-rules");
    assert!(run("publish --embed-rules v1.yaml", "").contains("registered version 1"));
    assert!(run("publish --embed-rules v1.yaml", "").ends_with("unchanged at version 1\n"));
    run("pull TOPIC-value -o pulled.yaml", "");
    assert!(
        !fs::read_to_string(project.folder.path().join("pulled.yaml"))
            .unwrap()
            .contains("kafka-contracts:")
    );
    assert!(run("publish --embed-rules pulled.yaml", "").contains("unchanged"));
    assert!(run("diff latest v1.yaml", "").contains("no changes"));

    fails("serialize --topic TOPIC", &order("total", 1).to_string(), "key.store.url");
    fails("serialize --topic TOPIC KEYS", &order("total", 0).to_string(), "enough");
    let old = run("serialize --topic TOPIC KEYS", &order("total", 1).to_string());
    assert_eq!(parsed(&run("deserialize --topic TOPIC KEYS", &old))["value"], order("total", 1));

    let mut request = json!({"registry": registry, "topic": project.topic, "version": 1, "settings": {},
        "message": (format == "protobuf").then_some("Order"), "records": [parsed(&old)]});
    let compiler = community();
    if format == "protobuf" && !serves_descriptors {
        assert!(project.attempt(compiler.url(), "publish --embed-rules v1.yaml", "").0);
        request["descriptors"] = compiler.url().into();
    }
    let seen = PYTHON.call("read", request).unwrap()[0].take();
    assert!(seen["total"] == 1 && seen["ssn"].is_string() && seen["ssn"] != SSN, "{seen}");

    assert!(
        run("publish --embed-rules --allow-breaking stricter.yaml", "")
            .contains("registered version 2")
    );
    fails("serialize --topic TOPIC KEYS", &order("total", 1).to_string(), "enough");

    assert!(run("publish --embed-rules v2.yaml", "").contains("registered version 3"));
    assert!(run("publish --embed-rules v2.yaml", "").ends_with("unchanged at version 3\n"));
    assert_eq!(
        parsed(&run("deserialize --topic TOPIC KEYS -X use.latest.version=true", &old))["value"],
        order("amount", 1)
    );
    let new = run("serialize --topic TOPIC KEYS", &order("amount", 5).to_string());
    let pinned = "deserialize --topic TOPIC KEYS -X use.latest.with.metadata=generation=1";
    assert_eq!(parsed(&run(pinned, &new))["value"], order("total", 5));
}

#[test]
fn a_contract_lives_on_the_community_edition() {
    FORMATS.iter().for_each(|format| life_of_a_contract(community().url(), format, true));
}

#[test]
fn a_contract_lives_on_apicurio() {
    let registry = service_variable("APICURIO_URL");
    FORMATS.iter().for_each(|format| life_of_a_contract(&registry, format, false));
}

#[test]
fn a_plain_version_from_another_client_hides_no_loss_of_protection() {
    let (server, project) = (community(), Project::new("avro", true));
    let attempt = |line: &str, input: &str| project.attempt(server.url(), line, input);
    assert!(attempt("publish --embed-rules v1.yaml", "").0);
    assert!(
        attempt("serialize --topic TOPIC KEYS", &json!({"total": 1, "ssn": SSN}).to_string()).0
    );
    let (rotated, why) = attempt("keys rotate --topic TOPIC KEYS", "");
    assert!(!rotated && why.contains("always uses version 1"), "{why}");

    let mut file = parsed(&fs::read_to_string(project.folder.path().join("v1.yaml")).unwrap());
    let plain = Contract::new(Format::Avro, file["schema"].as_str().unwrap());
    server.registry().add(format!("{}-value", project.topic), plain).unwrap();
    file["ruleSet"]["domainRules"].as_array_mut().unwrap().pop();
    fs::write(project.folder.path().join("clear.yaml"), file.to_string()).unwrap();
    let (published, why) = attempt("publish --embed-rules clear.yaml", "");
    assert!(!published && why.contains("it would break version 1"), "{why}");
}

#[test]
fn a_transitive_level_on_apicurio_looks_only_at_the_group() {
    let project = Project::new("avro", true);
    project.write("v3.yaml", "amount", 2);
    for name in ["v1.yaml", "v2.yaml", "v3.yaml"] {
        let path = project.folder.path().join(name);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("BACKWARD", "FULL_TRANSITIVE"))
            .unwrap();
        let line = format!("publish --embed-rules --allow-breaking {name}");
        let (passed, output) = project.attempt(&service_variable("APICURIO_URL"), &line, "");
        assert!(passed, "{name}: {output}");
    }
}

#[test]
fn a_damaged_sqlite_store_is_not_taken_for_a_new_one_or_an_outage() {
    let (server, project) = (community(), Project::new("avro", true));
    let list = || project.attempt(server.url(), "keys list -X key.store.url=sqlite:keys.db", "");
    assert!(list().0);
    let path = project.folder.path().join("keys.db");
    let whole = fs::read(&path).unwrap();
    for (length, words) in [(0, "it is empty"), (1, "cut short"), (4096, "malformed")] {
        fs::write(&path, &whole[..length]).unwrap();
        let (passed, why) = list();
        assert!(!passed && why.contains(words) && !why.contains("is down"), "{why}");
    }
}

/// This registry keeps rules and keys, so it also shows that our calls for them are the usual ones.
#[test]
fn axonops_keeps_the_rules_and_keys_that_we_and_python_share() {
    let registry = service_variable("AXONOPS_URL");
    for format in FORMATS {
        let project = Project::new(format, false);
        let run = |line: &str, input: &str| {
            let (passed, output) = project.attempt(&registry, line, input);
            assert!(passed, "{format}: {line}: {output}");
            output
        };
        assert!(run("publish v1.yaml", "").contains("registered version 1"));
        assert!(run("publish v1.yaml", "").ends_with("unchanged at version 1\n"));
        let order = json!({"total": 1, "ssn": SSN});
        let old = run("serialize --topic TOPIC", &order.to_string());
        if format != "protobuf" {
            let request = json!({"registry": registry, "topic": project.topic, "version": 1,
                "settings": {"secret": secret()}, "message": null, "records": [parsed(&old)]});
            assert_eq!(PYTHON.call("read", request).unwrap()[0], order);
        }
        assert!(run("publish v2.yaml", "").contains("registered version 2"));
        let read = run("deserialize --topic TOPIC -X use.latest.version=true", &old);
        assert_eq!(parsed(&read)["value"], json!({"amount": 1, "ssn": SSN}));
    }
}
