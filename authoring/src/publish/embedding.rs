//! What publishing does differently when rules and metadata go inside the schema.

use kafka_contracts_registry::{
    Compatibility, RegistryAdmin, RegistryConfig, compatibility, normalized_schema,
};
use kafka_contracts_serdes::{
    Contract, ContractVersion, Deleted, Error, ErrorKind, Result, Subject,
    internal::{EmbeddedRules, ErrorExt},
};

use super::kept::{check_kept, stored_form};
use crate::{Change, ContractFile, diff, wording::listed};

/// The error of a plain `publish` to a registry that drops rules.
pub(super) fn is_needed(file: &ContractFile) -> Error {
    let rules = file.contract.rule_set.iter().flat_map(|it| it.iter());
    let lost = match listed(rules.map(|it| it.name.clone())) {
        none if none.is_empty() => "the subject's embedded rules would be lost".to_owned(),
        names => format!("the registry would drop {names}"),
    };
    let message = format!("not published, as {lost}; publish with `--embed-rules`");
    Error::new(ErrorKind::Unsupported, message)
}

/// What is registered for `file`. A registry that keeps rules gets them beside the schema too, so
/// that Confluent's clients go on running them.
pub(super) fn sent(
    file: &ContractFile,
    config: &RegistryConfig,
    latest: Option<&ContractFile>,
    drops_rules: bool,
) -> Result<Contract> {
    let compatibility_group = config.compatibility_group.clone();
    let rules = EmbeddedRules { compatibility_group, ..EmbeddedRules::of(&file.contract) };
    let mut kept = Contract::new(file.contract.format, "");
    for contract in
        latest.map(stored_form).into_iter().chain(Some(&file.contract).filter(|_| !drops_rules))
    {
        kept.metadata = kept.metadata.or(contract.metadata.clone());
        kept.rule_set = kept.rule_set.or(contract.rule_set.clone().filter(|_| !drops_rules));
    }
    rules.embed_beside(&file.contract, &kept)
}

/// The version that has the schema and the rules of `sent`.
pub(super) async fn look_up(
    registry: &dyn RegistryAdmin,
    file: &ContractFile,
    sent: &Contract,
    latest: Option<&ContractFile>,
) -> Result<Option<ContractVersion>> {
    let Some((latest, number)) = latest.and_then(|it| Some((stored_form(it), it.version()?)))
    else {
        return Ok(None);
    };
    // Some registries compare texts, and a change of layout deserves no new version.
    let dependencies = file.dependencies()?;
    let is_latest = (latest.format, &latest.references) == (sent.format, &sent.references)
        && normalized_schema(latest, &dependencies).ok()
            == Some(normalized_schema(sent, &dependencies)?);
    let found = match is_latest {
        true => registry.version(&file.subject, number.into()).await,
        false => registry.look_up(&file.subject, sent, Deleted::Exclude).await,
    };
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => Ok(Some(found?).filter(|it| check_kept(sent, it).is_ok())),
    }
}

/// The last version with embedded rules before `version`, if that is a plain one which another
/// client has added since. Compared with that one alone, a file could drop any protection.
pub(super) async fn before_loss(
    registry: &dyn RegistryAdmin,
    version: &ContractFile,
) -> Result<Option<ContractFile>> {
    let Some(own) = version.version().filter(|it| *it > 1) else { return Ok(None) };
    if version.contract.has_rules() || version.origin.embedding.is_some() {
        return Ok(None);
    }
    let numbers = super::run::found(registry.versions(&version.subject, Deleted::Exclude).await)?;
    for number in numbers.unwrap_or_default().into_iter().rev().filter(|it| *it < own) {
        let earlier = ContractFile::pull(registry, &version.subject, number).await?;
        if earlier.origin.embedding.is_some() {
            return Ok(Some(earlier));
        }
    }
    Ok(None)
}

/// Refuses to build on `version` if writers refuse it, as it has lost embedded protection.
pub(super) async fn refuse_loss(
    registry: &dyn RegistryAdmin,
    version: &ContractFile,
) -> Result<()> {
    let Some(earlier) = before_loss(registry, version).await? else { return Ok(()) };
    if !diff(&earlier, version)?.changes().iter().any(Change::drops_protection) {
        return Ok(());
    }
    let ([earlier, later], subject) =
        ([&earlier, version].map(|it| it.version().unwrap_or(0)), &version.subject);
    let message = format!(
        "not published, as version {later} of `{subject}` has lost the embedded rules of version \
         {earlier}; delete version {later}"
    );
    Err(Error::new(ErrorKind::Conflict, message))
}

/// The check that a registry with compatibility groups would make. `None` if the versions that
/// count are all in the file's group, so that the registry's own verdict stands.
pub(super) async fn problems_in_group(
    registry: &dyn RegistryAdmin,
    file: &ContractFile,
    config: &RegistryConfig,
) -> Result<Option<Vec<String>>> {
    let Some(property) = &config.compatibility_group else { return Ok(None) };
    let (mut problems, mut has_other_group) = (Vec::new(), false);
    for number in registry.versions(&file.subject, Deleted::Exclude).await?.into_iter().rev() {
        let earlier = ContractFile::pull(registry, &file.subject, number).await?;
        if earlier.contract.property(property) != file.contract.property(property) {
            has_other_group = true;
            continue;
        }
        let earlier = (number, earlier.schema()?);
        problems.extend(compatibility::problems_following(file.schema()?, earlier, config));
        if !config.compatibility.unwrap_or_default().is_transitive() {
            break;
        }
    }
    Ok(has_other_group.then_some(problems))
}

/// Runs `register` with the subject's check switched off, and gives it `config` again in any case.
pub(super) async fn unchecked<T>(
    registry: &dyn RegistryAdmin,
    subject: &Subject,
    config: &RegistryConfig,
    register: impl Future<Output = Result<T>>,
) -> Result<T> {
    let level = config.compatibility.unwrap_or_default();
    let set = async |level| {
        registry.set_config(Some(subject), &config.clone().with_compatibility(level)).await
    };
    let registered = match set(Compatibility::None).await {
        Err(error) if !error.is_retriable() => return Err(error),
        // The change may have been made although its reply was lost.
        Err(outage) => Err(outage),
        Ok(()) => register.await,
    };
    let left =
        format!("the compatibility of `{subject}` may be NONE, and must be set to {level} again");
    set(level).await.map_err(|error| error.context(left))?;
    registered
}
