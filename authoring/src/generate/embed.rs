//! The part of a contract that its generated type carries.

use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Result, Rule,
    internal::{CONTRACT_PREFIX, EmbeddedContract, MAJOR_VERSION_PROPERTIES, coverage::Coverage},
};

use crate::ContractFile;

/// Parameters and most properties are left out, since they may hold credentials.
pub(super) fn contract(file: &ContractFile, coverage: &Coverage) -> Result<String> {
    let protects =
        |rule: &Rule| coverage.rules().iter().any(|it| it.protection.is_some() && it.rule == *rule);
    let group = file.config.compatibility_group.as_deref();
    let reduce = |mut contract: Contract| {
        if let Some(metadata) = &mut contract.metadata {
            metadata.properties.retain(|name, _| {
                MAJOR_VERSION_PROPERTIES.contains(&&**name) || Some(&**name) == group
            });
            metadata.sensitive.clear();
        }
        if let Some(rules) = &mut contract.rule_set {
            for list in [&mut rules.domain_rules, &mut rules.encoding_rules] {
                list.retain(protects);
                list.iter_mut().for_each(|rule| (rule.params, rule.doc) = Default::default());
            }
        }
        // A reference's number depends on the registry, and the text of each is carried anyway.
        contract.references.iter_mut().for_each(|reference| reference.version = 1);
        contract
    };
    let references =
        file.dependencies()?.into_iter().map(|(name, it)| (name, reduce(it))).collect();
    let text = serde_json::to_string(&EmbeddedContract {
        contract: reduce(file.contract().clone()),
        references,
    });
    Ok(CONTRACT_PREFIX.to_owned()
        + &text.map_err(|cause| Error::new(ErrorKind::InvalidContract, cause.to_string()))?)
}
