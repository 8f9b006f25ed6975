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

pub fn fixture(name: &str) -> ContractFile {
    ContractFile::load(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub const ENCRYPT: &str =
    "{name: encrypt, type: ENCRYPT, tags: [PII], params: {encrypt.kek.name: kek}}";

/// A rule set whose first rule is on the third of its lines.
pub fn domain_rules(rules: &[&str]) -> String {
    format!("ruleSet:\n  domainRules:\n  - {}\n", rules.join("\n  - "))
}

pub fn condition(name: &str, expr: &str) -> String {
    format!("{{name: {name}, kind: CONDITION, mode: WRITE, type: CEL, expr: {expr:?}}}")
}

/// [`ORDER`] with `total` renamed to `amount`.
pub fn renamed_order() -> String {
    ORDER.replace("total", "amount")
}

pub const UP: &str = "{name: up, type: JSONATA, mode: UPGRADE, \
    expr: \"$merge([$sift($, function($v, $k) {$k != 'total'}), {'amount': total}])\"}";
pub const DOWN: &str = "{name: down, type: JSONATA, mode: DOWNGRADE, \
    expr: \"$merge([$sift($, function($v, $k) {$k != 'amount'}), {'total': amount}])\"}";
