//! Makes sure that a registry holds just what a file says.

use kafka_contracts_serdes::{
    Contract, ContractVersion, Error, ErrorKind, Result, internal::EmbeddedRules,
};

use crate::{ContractFile, file::REDACTED, wording::listed};

pub(super) fn restore_redacted(
    contract: &mut Contract,
    latest: Option<&ContractFile>,
) -> Result<()> {
    let properties = contract.metadata.iter_mut().flat_map(|metadata| &mut metadata.properties);
    for (name, value) in properties.filter(|(_, value)| *value == REDACTED) {
        let stored = latest.and_then(|latest| latest.contract.property(name)).ok_or_else(|| {
            let message =
                format!("the property `{name}` is redacted, and the registry has no value");
            Error::new(ErrorKind::InvalidContract, message)
        })?;
        stored.clone_into(value);
    }
    Ok(())
}

/// A registry fills in an absent member from the version before, but the file is the whole truth.
pub(super) fn without_inheritance(contract: &Contract, latest: Option<&ContractFile>) -> Contract {
    let mut sent = contract.clone();
    let stored = latest.map(stored_form);
    if stored.is_some_and(|it| it.metadata.is_some()) {
        sent.metadata.get_or_insert_default();
    }
    if stored.is_some_and(|it| it.rule_set.is_some()) {
        sent.rule_set.get_or_insert_default();
    }
    sent
}

/// A version as its registry has it, with embedded rules still in its schema.
pub(super) fn stored_form(version: &ContractFile) -> &Contract {
    version.origin.embedding.as_ref().map_or(&version.contract, |it| &it.stored)
}

/// A registry may add to a contract and override parts of it, but not lose any.
pub(super) fn check_kept(sent: &Contract, stored: &ContractVersion) -> Result<()> {
    if let Some((rules, _)) = EmbeddedRules::find_in(sent)? {
        let stored = stored.clone().with_embedded_rules()?;
        let message =
            "the embedded rules did not survive the registry's own spelling of the schema";
        let are_kept = stored.embedding.is_some_and(|it| it.rules == rules);
        return if are_kept { Ok(()) } else { Err(Error::new(ErrorKind::Unsupported, message)) };
    }
    let names = |contract: &Contract| -> Vec<String> {
        let rules =
            contract.rule_set.iter().flat_map(|rules| rules.iter().map(|it| it.name.clone()));
        let metadata = contract.metadata.iter();
        let keys = metadata.flat_map(|it| it.tags.keys().chain(it.properties.keys())).cloned();
        rules.chain(keys).collect()
    };
    let kept = names(&stored.contract);
    let lost = listed(names(sent).into_iter().filter(|name| !kept.contains(name)));
    if lost.is_empty() {
        return Ok(());
    }
    let message = format!(
        "the registry dropped {lost}, so no client would enforce them; publish with `--embed-rules`"
    );
    Err(Error::new(ErrorKind::Unsupported, message))
}
