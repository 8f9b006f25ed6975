//! Does for versions with embedded rules what a registry does for those whose rules it keeps.

use std::{collections::BTreeMap, sync::Arc};

use super::{Catalog, history::MOST_VERSIONS};
use crate::{
    Contract, ContractVersion, Deleted, ErrorKind, Result, Subject, Version,
    model::{EmbeddedRules, Embedding},
};

impl Catalog {
    /// The highest version whose metadata, in the registry or embedded, has all of `properties`.
    /// A deleted one counts only if no other has them.
    pub(super) async fn latest_with_metadata(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        let mut fallback = match self.registry.latest_with_metadata(subject, properties).await {
            Err(error) if !error.is_retriable() => Err(error),
            answer => return answer,
        };
        let latest = unless_refused(self.registry.version(subject, Version::Latest).await)?;
        for number in numbers_up_to(latest.and_then(|it| it.version)) {
            if let Some(version) = self.if_embedded(subject, number).await?
                && let Some(embedding) = &version.embedding
                && properties.iter().all(|(name, it)| version.contract.property(name) == Some(it))
            {
                // The cached version does not know of a deletion, and not every registry tells of one.
                let deleted =
                    match self.registry.look_up(subject, &embedding.stored, Deleted::Exclude).await
                    {
                        Err(outage) if outage.is_retriable() => return Err(outage),
                        Err(error) if error.kind() == ErrorKind::NotFound => true,
                        _ => version.deleted,
                    };
                if !deleted {
                    return Ok(version);
                }
                fallback = fallback.or(Ok(ContractVersion { deleted, ..version }));
            }
        }
        fallback
    }

    /// The version that is `contract`, with any rules and metadata if `contract` leaves them out.
    pub(super) async fn look_up(
        &self,
        subject: &Subject,
        contract: &Contract,
    ) -> Result<ContractVersion> {
        if let Some(latest) = self.embedded_latest(subject).await?
            && let Some(found) = self.look_up_embedded(subject, contract, &latest).await?
        {
            return Ok(found);
        }
        self.registry.look_up(subject, contract, Deleted::Exclude).await
    }

    /// Registers `contract`. After a version with embedded rules it inherits them, and embeds them.
    pub(super) async fn register(
        &self,
        subject: &Subject,
        contract: &Contract,
    ) -> Result<ContractVersion> {
        let latest = self.embedded_latest(subject).await?;
        let Some((latest, embedding)) =
            latest.as_ref().and_then(|it| Some((it, it.embedding.as_ref()?)))
        else {
            return self.registry.register(subject, contract).await;
        };
        match self.look_up_embedded(subject, contract, latest).await? {
            Some(found) => Ok(found),
            None => self.registry.register(subject, &embedded_like(embedding, contract)?).await,
        }
    }

    /// Only the registry knows which texts are one schema to it, so it is asked for the schema with
    /// the rules of each version in turn.
    async fn look_up_embedded(
        &self,
        subject: &Subject,
        contract: &Contract,
        latest: &ContractVersion,
    ) -> Result<Option<ContractVersion>> {
        let mut asked = Vec::new();
        for number in numbers_up_to(latest.version) {
            let version = self.if_embedded(subject, number).await?;
            let Some(embedding) = version.and_then(|it| it.embedding) else { continue };
            let candidate = embedded_like(&embedding, contract)?;
            if !asked.contains(&candidate) {
                let found = self.registry.look_up(subject, &candidate, Deleted::Exclude).await;
                match found {
                    Err(error) if error.kind() == ErrorKind::NotFound => asked.push(candidate),
                    found => return found.map(Some),
                }
            }
        }
        Ok(None)
    }

    async fn embedded_latest(&self, subject: &Subject) -> Result<Option<ContractVersion>> {
        embedded(unless_refused(self.registry.version(subject, Version::Latest).await)?)
    }

    async fn if_embedded(&self, subject: &Subject, number: u32) -> Result<Option<ContractVersion>> {
        embedded(unless_refused(self.stored(subject, number).await)?.map(Arc::unwrap_or_clone))
    }
}

/// `contract` in the form of an earlier version, whose rules and metadata fill in what it leaves out.
fn embedded_like(earlier: &Embedding, contract: &Contract) -> Result<Contract> {
    // A schema that was copied out of the registry has rules in it already.
    let contract = &ContractVersion::from(contract.clone()).with_embedded_rules()?.contract;
    let whole = Contract {
        metadata: contract.metadata.clone().or(earlier.rules.metadata.clone()),
        rule_set: contract.rule_set.clone().or(earlier.rules.rule_set.clone()),
        ..contract.clone()
    };
    let compatibility_group = earlier.rules.compatibility_group.clone();
    let rules = EmbeddedRules { compatibility_group, ..EmbeddedRules::of(&whole) };
    rules.embed_beside(&whole, &earlier.stored)
}

fn embedded(version: Option<ContractVersion>) -> Result<Option<ContractVersion>> {
    let version = version.map(ContractVersion::with_embedded_rules).transpose()?;
    Ok(version.filter(|it| it.embedding.is_some()))
}

pub(super) fn numbers_up_to(last: Option<u32>) -> impl Iterator<Item = u32> {
    (1..=last.unwrap_or(0)).rev().take(MOST_VERSIONS)
}

/// `None` for a version that the registry does not have or will not serve. An outage is an error.
pub(super) fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if !error.is_retriable() && error.kind() != ErrorKind::Denied => Ok(None),
        result => result.map(Some),
    }
}
