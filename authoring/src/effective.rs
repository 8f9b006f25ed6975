//! What a contract comes to in a registry, whose config adds rules and metadata of its own.

use kafka_contracts_registry::{RegistryAdmin, RegistryConfig, inherit};
use kafka_contracts_serdes::{Result, Subject};

use crate::ContractFile;

impl ContractFile {
    /// The contract as `registry` would store it, with the default and override rules and metadata
    /// of its subject merged in. A version that came from a registry has them already.
    pub async fn as_stored_by(&self, registry: &dyn RegistryAdmin) -> Result<Self> {
        match self.version() {
            Some(_) => Ok(self.clone()),
            None => Ok(self.merged_with(&readable_config(registry, Some(&self.subject)).await?)),
        }
    }

    pub(crate) fn merged_with(&self, config: &RegistryConfig) -> Self {
        let mut contract = self.contract.clone();
        inherit(&mut contract, None, config);
        let mut merged = Self::new(&self.subject, contract);
        (merged.config, merged.origin) = (self.config.clone(), self.origin.clone());
        merged.referents.clone_from(&self.referents);
        merged
    }
}

/// The config in force. Credentials that may register need not be allowed to read it.
async fn readable_config(
    registry: &dyn RegistryAdmin,
    scope: Option<&Subject>,
) -> Result<RegistryConfig> {
    match registry.config(scope).await {
        Err(error) if !error.is_retriable() => Ok(RegistryConfig::new()),
        config => config,
    }
}

/// The config that `subject` would have without one of its own.
pub(crate) async fn outer_config(
    registry: &dyn RegistryAdmin,
    subject: &Subject,
) -> Result<RegistryConfig> {
    let context = subject.context().map(|_| Subject::from("").in_context(subject.context()));
    readable_config(registry, context.as_ref()).await
}

/// The subject's own config that gives it the file's settings and keeps all else of `in_force`.
///
/// A subject with a config of its own inherits neither the level nor any default or override.
pub(crate) fn own_config(file: &ContractFile, in_force: &RegistryConfig) -> RegistryConfig {
    let mut own = file.config.clone();
    own.compatibility = in_force.compatibility;
    own.default_metadata.clone_from(&in_force.default_metadata);
    own.override_metadata.clone_from(&in_force.override_metadata);
    own.default_rule_set.clone_from(&in_force.default_rule_set);
    own.override_rule_set.clone_from(&in_force.override_rule_set);
    own
}
