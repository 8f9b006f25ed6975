//! The interoperability cases of the root package: contracts, with values to write and to read.

use std::{fs, path::Path};

use base64_simd::STANDARD;
use kafka_contracts::registry::RegistryServer;
use serde_json::{Value, json};

use super::{Client, Setup};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/interop/cases");

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub json: Value,
}

impl Case {
    pub fn named(name: &str) -> Self {
        let text = fs::read(Path::new(FOLDER).join(format!("{name}.json"))).expect(name);
        Self { name: name.to_owned(), json: serde_json::from_slice(&text).unwrap() }
    }

    pub fn all() -> Vec<Self> {
        let files = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().file_name());
        let mut cases: Vec<Self> = files
            .filter_map(|file| file.to_str()?.strip_suffix(".json").map(Self::named))
            .collect();
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        cases
    }

    /// A registry with the case's contracts and keys.
    pub fn serve(&self) -> RegistryServer {
        let server = RegistryServer::start().unwrap();
        server.registry().import(&self.json["registry"].to_string()).unwrap();
        server
    }

    /// Leaves it to the first writer to create the keys.
    pub fn without_keys(mut self) -> Self {
        self.json["registry"] = json!({"schemas": self.json["registry"]["schemas"]});
        self
    }

    /// Sets a parameter of each encryption rule.
    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        let schemas = self.json["registry"]["schemas"].as_array_mut().unwrap().iter_mut();
        let lists = schemas.filter_map(|schema| schema.get_mut("ruleSet")?.as_object_mut());
        let rules = lists.flatten().filter_map(|(_, list)| list.as_array_mut()).flatten();
        for rule in rules.filter(|rule| rule["type"].as_str().unwrap().starts_with("ENCRYPT")) {
            rule["params"][name] = value.into();
        }
        self
    }

    /// Adds a setting for both the writer and the reader.
    pub fn with_setting(mut self, name: &str, value: &str) -> Self {
        for side in ["write", "read"] {
            self.json[side]["config"][name] = value.into();
        }
        self
    }

    pub fn writer(&self, server: &RegistryServer) -> Setup {
        self.setup("write", server)
    }

    pub fn reader(&self, server: &RegistryServer) -> Setup {
        self.setup("read", server)
    }

    /// The values that a writer accepts.
    pub fn inputs(&self) -> Vec<Value> {
        self.accepted("input")
    }

    /// What a reader gets for the inputs.
    pub fn outputs(&self) -> Vec<Value> {
        self.accepted("output")
    }

    /// The records of the inputs, none of which shows a value that should be encrypted.
    pub fn write(&self, client: Client, server: &RegistryServer) -> Result<Vec<Value>, String> {
        let records = client.write(&self.writer(server), &self.inputs())?;
        let secrets = self.json["neverOnWire"].as_array().into_iter().flatten();
        for secret in secrets.map(|secret| secret.as_str().unwrap()) {
            for record in &records {
                let bytes = STANDARD.decode_to_vec(record["value"].as_str().unwrap()).unwrap();
                if String::from_utf8_lossy(&bytes).contains(secret) {
                    return Err(format!("{client:?} writes `{secret}` in clear"));
                }
            }
        }
        Ok(records)
    }

    /// Checks that `client` reads the records as the outputs.
    pub fn read(
        &self,
        client: Client,
        server: &RegistryServer,
        records: &[Value],
    ) -> Result<(), String> {
        let mut both = [json!(client.read(&self.reader(server), records)?), json!(self.outputs())];
        if self.json["message"].is_string() {
            both.iter_mut().for_each(quote_integers);
        }
        let [read, expected] = both;
        if read != expected {
            return Err(format!("{client:?} reads\n{read}\nin place of\n{expected}"));
        }
        Ok(())
    }

    /// Each of two clients reads what the other wrote. The first one creates any missing key.
    pub fn exchange(&self, clients: [Client; 2], server: &RegistryServer) -> Result<(), String> {
        let [first, second] = clients;
        self.read(second, server, &self.write(first, server)?)?;
        self.read(first, server, &self.write(second, server)?)
    }

    fn setup(&self, side: &str, server: &RegistryServer) -> Setup {
        let mut settings = self.json[side]["config"].clone();
        settings["secret"] = self.json["secret"].clone();
        Setup {
            registry: server.url().to_owned(),
            topic: self.json["topic"].as_str().unwrap().to_owned(),
            message: self.json["message"].as_str().map(str::to_owned),
            version: serde_json::from_value(self.json[side]["version"].clone()).unwrap(),
            settings: serde_json::from_value(settings).unwrap(),
        }
    }

    fn accepted(&self, member: &str) -> Vec<Value> {
        let records = self.json["records"].as_array().unwrap().iter();
        let accepted = records.filter(|record| record.get("writeError").is_none());
        accepted.map(|record| record[member].clone()).collect()
    }
}

/// In Protobuf's JSON form an integer means the same with quotes and without.
fn quote_integers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_f64() => *value = number.to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(quote_integers),
        Value::Object(members) => members.values_mut().for_each(quote_integers),
        _ => {}
    }
}
