//! Marks a stored schema whose records are encrypted.
//!
//! The store keeps no rules. Without the mark, a client that has no contract file would return
//! ciphertext as the value, and write in clear.

use kafka_contracts_authoring::{ContractFile, explain};
use kafka_contracts_serdes::{Phase, Result};

/// A keyword of an Avro or JSON schema, and a comment in a Protobuf one.
pub const KEYWORD: &str = "kafka-contracts:encrypted";

/// Whether the file's records are not readable without its rules.
pub fn encrypts(file: &ContractFile) -> Result<bool> {
    let contract = file.contract();
    if contract.rules(Phase::Encoding).iter().any(|rule| !rule.disabled) {
        return Ok(true);
    }
    let may_have_rules = contract.rule_set.is_some() || !contract.references.is_empty();
    Ok(may_have_rules && explain(file)?.fields.iter().any(|field| field.encrypted))
}

/// Whether a schema has the mark, or tags of its own, which only rules give a meaning.
pub fn needs_rules(schema: &str) -> bool {
    schema.contains(KEYWORD)
        || schema.contains("\"confluent:tags\"")
        || schema.contains("confluent.field_meta") && schema.contains("tags")
}
