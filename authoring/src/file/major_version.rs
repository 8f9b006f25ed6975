//! The major version that a contract states.

use super::ContractFile;

/// The property that `init` gives the major version in.
pub(crate) const MAJOR_VERSION: &str = "application.major.version";

/// The property that holds the major version: the `compatibilityGroup`, else a customary one.
pub(crate) fn major_version_property(file: &ContractFile) -> Option<&str> {
    let customary = kafka_contracts_serdes::internal::MAJOR_VERSION_PROPERTIES;
    let stated = |name: &&str| file.contract.property(name).is_some();
    file.config.compatibility_group.as_deref().or_else(|| customary.into_iter().find(stated))
}

/// A contract that states no major version is at the first.
pub(crate) fn major_version<'a>(file: &'a ContractFile, property: &str) -> &'a str {
    file.contract.property(property).map_or("1", str::trim)
}
