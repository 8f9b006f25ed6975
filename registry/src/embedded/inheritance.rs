//! The metadata and rules that a new version takes from the last one and from the config.

use kafka_contracts_serdes::{Contract, Metadata, Rule, RuleSet};

use crate::RegistryConfig;

/// What the request states replaces what `previous` had. The config is then merged around it.
pub fn inherit(contract: &mut Contract, previous: Option<&Contract>, config: &RegistryConfig) {
    let metadata = contract.metadata.take().or_else(|| previous?.metadata.clone());
    let layers = [config.default_metadata.clone(), metadata, config.override_metadata.clone()];
    contract.metadata = layers.into_iter().flatten().reduce(merge_metadata);

    let rule_set = contract.rule_set.take().or_else(|| previous?.rule_set.clone());
    let layers = [config.default_rule_set.clone(), rule_set, config.override_rule_set.clone()];
    contract.rule_set = layers.into_iter().flatten().reduce(merge_rule_sets);
}

pub(super) fn adds_anything(config: &RegistryConfig) -> bool {
    config.default_metadata.is_some()
        || config.override_metadata.is_some()
        || config.default_rule_set.is_some()
        || config.override_rule_set.is_some()
}

fn merge_metadata(mut earlier: Metadata, later: Metadata) -> Metadata {
    earlier.tags.extend(later.tags);
    earlier.properties.extend(later.properties);
    earlier.sensitive.extend(later.sensitive);
    earlier
}

fn merge_rule_sets(mut earlier: RuleSet, later: RuleSet) -> RuleSet {
    merge_rules(&mut earlier.migration_rules, later.migration_rules);
    merge_rules(&mut earlier.domain_rules, later.domain_rules);
    merge_rules(&mut earlier.encoding_rules, later.encoding_rules);
    earlier.enable_at = later.enable_at.or(earlier.enable_at);
    earlier
}

fn merge_rules(earlier: &mut Vec<Rule>, later: Vec<Rule>) {
    earlier.retain(|rule| later.iter().all(|other| other.name != rule.name));
    earlier.extend(later);
}
