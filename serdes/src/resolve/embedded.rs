//! Does for versions with embedded rules what a registry does for those whose rules it keeps.

use std::{collections::BTreeMap, sync::Arc};

use super::{Catalog, history::MOST_VERSIONS, protection};
use crate::{
    Contract, ContractVersion, Deleted, ErrorKind, Result, Subject, Version,
    model::{EmbeddedRules, Embedding},
    schema::Loaded,
};

impl Catalog {
    /// The highest version whose metadata, in the registry or embedded, has all of `properties`.
    pub(super) async fn latest_with_metadata(
        &self,
        subject: &Subject,
        properties: &BTreeMap<String, String>,
    ) -> Result<ContractVersion> {
        let miss = match self.registry.latest_with_metadata(subject, properties).await {
            Err(error) if !error.is_retriable() => error,
            answer => return answer,
        };
        let Some(latest) = unless_refused(self.registry.version(subject, Version::Latest).await)?
        else {
            return Err(miss);
        };
        for number in numbers_up_to(latest.version) {
            if let Some(version) = self.if_embedded(subject, number).await?
                && properties.iter().all(|(name, it)| version.contract.property(name) == Some(it))
            {
                return Ok(version);
            }
        }
        Err(miss)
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

    /// Refuses a version without rules that follows one with embedded protection. Other clients
    /// register such a version, as the registry has no rules that it could inherit.
    pub async fn refuse_lost_rules(
        self: &Arc<Self>,
        subject: &Subject,
        chosen: &Arc<Loaded>,
    ) -> Result<()> {
        if chosen.contract().has_rules() || chosen.version.embedding.is_some() {
            return Ok(());
        }
        let own = unless_refused(self.number_of(subject, chosen).await)?;
        for number in numbers_up_to(own).skip(1) {
            if self.if_embedded(subject, number).await?.is_some_and(|it| !it.deleted) {
                let earlier = self.by_number(subject, number).await?;
                return protection::check_embedded(&self.wiring, subject, &earlier, chosen);
            }
        }
        Ok(())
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

fn numbers_up_to(last: Option<u32>) -> impl Iterator<Item = u32> {
    (1..=last.unwrap_or(0)).rev().take(MOST_VERSIONS)
}

/// `None` for a version that the registry does not have or will not serve. An outage is an error.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if !error.is_retriable() && error.kind() != ErrorKind::Denied => Ok(None),
        result => result.map(Some),
    }
}
