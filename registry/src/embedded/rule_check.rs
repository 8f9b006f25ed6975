//! What a registry demands of a rule set before it stores it.

use std::collections::HashSet;

use kafka_contracts_serdes::{Phase, Result, RuleMode, RuleSet};

use super::{code::Code, names::is_identifier};

/// Fails at the first rule that a registry would refuse.
pub fn check(rule_set: &RuleSet) -> Result<()> {
    let mut names = HashSet::new();
    for phase in [Phase::Migration, Phase::Domain, Phase::Encoding] {
        for rule in rule_set.rules(phase) {
            let migrates =
                matches!(rule.mode, RuleMode::Upgrade | RuleMode::Downgrade | RuleMode::UpDown);
            let two_way = matches!(rule.mode, RuleMode::WriteRead | RuleMode::UpDown);
            let mut actions = rule.on_success.iter().chain(&rule.on_failure);
            let problem = if !is_identifier(&rule.name) {
                "a name is a letter or `_`, then up to 255 letters, digits, `_` or `-`"
            } else if !names.insert(&rule.name) {
                "another rule has the same name"
            } else if rule.rule_type.trim().is_empty() {
                "it has no type"
            } else if phase == Phase::Migration && !migrates {
                "the mode of a migration rule is UPGRADE, DOWNGRADE or UPDOWN"
            } else if phase != Phase::Migration && migrates {
                "the mode of a domain or encoding rule is WRITE, READ or WRITEREAD"
            } else if actions.any(|action| action.matches(',').count() > usize::from(two_way)) {
                "a rule has one action, or two in the modes WRITEREAD and UPDOWN"
            } else {
                continue;
            };
            return Err(
                Code::InvalidRuleSet.error(format!("invalid rule `{}`: {problem}", rule.name))
            );
        }
    }
    Ok(())
}
