//! The Python client and we unwrap each other's keys, and so read each other's records.

use std::time::{SystemTime, UNIX_EPOCH};

use kafka_contracts::registry::RegistryServer;
use serde_json::{Value, json};

use crate::support::{Case, Client, FORMATS, check_each, run_ours, service_variable};

#[test]
fn records_are_exchanged_under_the_local_kms() {
    exchange_in_every_format(|case| case);
}

#[test]
fn records_are_exchanged_under_vault() {
    let key = VaultKey::create("exchange");
    exchange_in_every_format(|case| key.wrapping(case));
}

#[test]
fn records_are_exchanged_under_aws() {
    let headers = [
        ("content-type", "application/x-amz-json-1.1"),
        ("x-amz-target", "TrentService.CreateKey"),
        // Moto finds the service and the region here, and checks no signature.
        ("authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/kms/aws4_request"),
    ];
    let created = post(&service_variable("MOTO_URL"), &headers, &json!({}));
    let arn = created["KeyMetadata"]["Arn"].as_str().unwrap();
    exchange_in_every_format(|case| {
        (case.with_parameter("encrypt.kms.type", "aws-kms"))
            .with_parameter("encrypt.kms.key.id", arn)
            .with_setting("aws.endpoint", &service_variable("MOTO_URL"))
            .with_setting("access.key.id", "test")
            .with_setting("secret.access.key", "test")
    });
}

#[test]
fn python_follows_our_rotation_and_reads_its_old_records() {
    let case = Case::named("avro-dek-rotation").without_keys();
    let server = case.serve();
    let old = case.write(Client::Python, &server).unwrap();
    assert_eq!(keys("rotate", &case, &server)[0]["version"], 2);
    server.clear_requests();
    let new = case.write(Client::Python, &server).unwrap();
    assert!(server.requests().iter().all(|request| request.method == "GET"));

    for (records, version) in [(old, 1), (new, 2)] {
        server.clear_requests();
        case.read(Client::Python, &server, &records).unwrap();
        let asked_for = format!("/deks/events-value/versions/{version}");
        assert!(server.requests().iter().any(|request| request.path.ends_with(&asked_for)));
        case.read(Client::Ours, &server, &records).unwrap();
    }
}

#[test]
fn after_a_rewrap_nobody_needs_the_old_version_of_vaults_key() {
    let key = VaultKey::create("rewrap");
    let case = key.wrapping(Case::named("json-dek-rotation").without_keys());
    let server = case.serve();
    let records = case.write(Client::Python, &server).unwrap();
    key.post("/rotate", &json!({}));
    key.post("/config", &json!({"min_decryption_version": 2}));
    let refusal = case.read(Client::Ours, &server, &records).unwrap_err();
    assert!(refusal.contains("disallowed by policy"), "{refusal}");

    key.post("/config", &json!({"min_decryption_version": 1}));
    keys("rewrap", &case, &server);
    key.post("/config", &json!({"min_decryption_version": 2}));
    case.read(Client::Python, &server, &records).unwrap();
    case.read(Client::Ours, &server, &records).unwrap();
}

fn exchange_in_every_format(with_kms: impl Fn(Case) -> Case) {
    let cases =
        FORMATS.map(|format| with_kms(Case::named(&format!("{format}-full")).without_keys()));
    check_each(cases.into(), |case| {
        case.exchange([Client::Python, Client::Ours], &case.serve())?;
        case.exchange([Client::Ours, Client::Python], &case.serve())
    });
}

/// Runs `kafka-contracts keys` on the case's one key.
fn keys(action: &str, case: &Case, server: &RegistryServer) -> Vec<Value> {
    let subject = case.json["subject"].as_str().unwrap();
    run_ours(&["keys", action, "--subject", subject, "--json"], &case.reader(server), &[]).unwrap()
}

struct VaultKey(String);

impl VaultKey {
    fn create(purpose: &str) -> Self {
        let run = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos();
        let key = Self(format!("transit/keys/{purpose}-{run}"));
        key.post("", &json!({}));
        key
    }

    fn post(&self, action: &str, body: &Value) {
        let url = format!("{}/v1/{}{action}", service_variable("VAULT_ADDR"), self.0);
        post(&url, &[("x-vault-token", &service_variable("VAULT_TOKEN"))], body);
    }

    fn wrapping(&self, case: Case) -> Case {
        let address = service_variable("VAULT_ADDR");
        (case.with_parameter("encrypt.kms.type", "hcvault"))
            .with_parameter("encrypt.kms.key.id", &format!("{address}/{}", self.0))
            .with_setting("vault.allowed.addresses", &address)
            .with_setting("token.id", &service_variable("VAULT_TOKEN"))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn post(url: &str, headers: &[(&str, &str)], body: &Value) -> Value {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = (headers.iter())
        .fold(http.post(url).body(body.to_string()), |request, (name, value)| {
            request.header(*name, *value)
        });
    let reply = request.send().await.unwrap().error_for_status().unwrap();
    reply.json().await.unwrap_or_default()
}
