//! Contracts on disk for the tests.

use std::path::PathBuf;

use kafka_contracts_authoring::ContractFile;

pub const ORDER: &str = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
  {"name": "id", "type": "string"},
  {"name": "email", "type": "string", "confluent:tags": ["PII"]},
  {"name": "note", "type": ["null", "string"], "default": null},
  {"name": "total", "type": "long"}]}"#;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn load(&self, name: &str, text: &str) -> ContractFile {
        ContractFile::load(self.write(name, text)).unwrap()
    }
}

/// A contract for `orders-value` whose schema is on line 2 and whose `rest` begins on line 3.
pub fn contract(schema: &str, rest: &str) -> ContractFile {
    ContractFile::parse(&contract_text(schema, rest), "orders.yaml").unwrap()
}

pub fn contract_text(schema: &str, rest: &str) -> String {
    format!("subject: orders-value\nschema: {}\n{rest}", serde_json::Value::from(schema))
}
