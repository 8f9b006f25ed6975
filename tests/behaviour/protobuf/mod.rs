//! Protobuf records from and to generated types, dynamic messages and JSON.

mod agreement;
mod files;
mod messages;

use kafka_contracts::{Contract, Rule, RuleMode};

/// A rule that holds, so that each record is taken apart and put together again.
fn with_a_rule(contract: Contract) -> Contract {
    contract.with_rule(
        Rule::condition("holds", "CEL", RuleMode::WriteRead).with_expr("message == message"),
    )
}
