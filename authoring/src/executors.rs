//! The built-in rule types, for the tools that have no client.

use std::sync::Arc;

use kafka_contracts_rules_cel::{CelExecutor, CelFieldExecutor};
use kafka_contracts_rules_encryption::Keyring;
use kafka_contracts_rules_migration::JsonataExecutor;
use kafka_contracts_serdes::{Properties, rules::Executor};

/// The rule types that every client has. Those that encrypt have no keys here, and only describe
/// their rules.
pub fn built_in_executors() -> Vec<Arc<dyn Executor>> {
    let encryption = Keyring::new(None, Vec::new(), &Properties::new()).map(|it| it.executors());
    let expressions: [Arc<dyn Executor>; 3] = [
        Arc::new(CelExecutor::new()),
        Arc::new(CelFieldExecutor::new()),
        Arc::new(JsonataExecutor::new()),
    ];
    encryption.unwrap_or_default().into_iter().chain(expressions).collect()
}
