//! Confluent's clients register contracts on the development registry, and create their keys there.

use kafka_contracts::{
    RuleSet,
    registry::{Compatibility, Registry, RegistryConfig, RegistryServer},
};
use serde_json::{Value, json};

use crate::support::{Case, Client, FORMATS, check_each};

/// How a Protobuf schema is sent: people paste its text, and clients send protoc's descriptor.
const SCHEMA_FORMS: [&str; 2] = ["schema", "schemaSerialized"];

#[test]
fn python_registers_contracts_and_exchanges_records_with_us() {
    let kinds = ["full", "reference", "aes256-siv", "payload-encryption", "upgrade-encrypted"];
    check_each(cases(&kinds), |case| register_and_exchange(Client::Python, &case));
}

#[test]
fn javascript_registers_contracts_and_exchanges_records_with_us() {
    let mut cases = cases(&["aes128-gcm", "aes256-siv", "payload-encryption", "dek-rotation"]);
    // Not in Protobuf, where this client leaves the tagged fields of nested messages in clear.
    cases.extend(["avro-full", "avro-reference", "json-full", "json-reference"].map(Case::named));
    check_each(cases, |case| register_and_exchange(Client::JavaScript, &case));
}

#[test]
fn go_registers_contracts_and_exchanges_records_with_us() {
    let kinds = ["aes128-gcm", "aes256-siv", "payload-encryption", "upgrade-encrypted"];
    check_each(cases(&kinds), |case| register_and_exchange(Client::Go, &case));
}

fn cases(kinds: &[&str]) -> Vec<Case> {
    let in_each_format = |kind| FORMATS.map(|format| Case::named(&format!("{format}-{kind}")));
    kinds.iter().flat_map(in_each_format).collect()
}

fn register_and_exchange(peer: Client, case: &Case) -> Result<(), String> {
    // Two rounds, so that each side creates the keys once.
    for (form, clients) in
        SCHEMA_FORMS.into_iter().zip([[peer, Client::Ours], [Client::Ours, peer]])
    {
        let server = RegistryServer::start().unwrap();
        let config = (RegistryConfig::new().with_compatibility(Compatibility::Backward))
            .with_compatibility_group("major");
        server.registry().configure(&config).unwrap();
        for version in case.json["registry"]["schemas"].as_array().unwrap() {
            register(peer, &server, version, form)?;
        }
        case.exchange(clients, &server).map_err(|why| format!("from `{form}`: {why}"))?;
    }
    Ok(())
}

fn register(
    peer: Client,
    server: &RegistryServer,
    version: &Value,
    form: &str,
) -> Result<(), String> {
    let mut contract = json!({"schema": version.get(form).unwrap_or(&version["schema"])});
    for member in ["schemaType", "references", "metadata", "ruleSet"] {
        if let Some(value) = version.get(member) {
            contract[member] = value.clone();
        }
    }
    let request =
        json!({"registry": server.url(), "subject": version["subject"], "contract": contract});
    let id = peer.call("register", request)?;

    let subject = version["subject"].as_str().unwrap().into();
    let number = u32::try_from(version["version"].as_u64().unwrap()).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let stored = runtime.block_on(server.registry().version(&subject, number.into())).unwrap();
    let rules: Option<RuleSet> = serde_json::from_value(version["ruleSet"].clone()).unwrap();
    if json!(stored.id) != id || stored.contract.rule_set != rules {
        return Err(format!(
            "{peer:?} got the id {id} for {contract}, but this is kept: {stored:?}"
        ));
    }
    Ok(())
}
