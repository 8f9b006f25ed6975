//! Refuses to write with a version that has lost the protection which an earlier one embeds.
//!
//! Other clients register such versions, as a registry that drops rules has none for them to inherit.

use std::sync::Arc;

use super::{
    Catalog,
    embedded::{numbers_up_to, unless_refused},
    protection,
};
use crate::{Contract, ContractVersion, Result, Subject, schema::Loaded};

impl Catalog {
    /// Checks `chosen`, and each contract that it refers to, against the versions before them.
    pub async fn refuse_lost_rules(
        self: &Arc<Self>,
        subject: &Subject,
        chosen: &Arc<Loaded>,
    ) -> Result<()> {
        if is_plain(&chosen.version)
            && let Some(number) = unless_refused(self.number_of(subject, chosen).await)?
            && let Some(earlier) = self.last_embedded(subject, number, chosen.contract()).await?
        {
            protection::check_embedded(&self.wiring, subject, &earlier, chosen)?;
        }
        for (subject, number) in &chosen.plain_referents {
            if *number == 1 || !self.may_drop_rules().await? {
                continue;
            }
            let plain = self.stored(subject, *number).await?;
            if let Some(earlier) = self.last_embedded(subject, *number, &plain.contract).await? {
                let later = self.by_number(subject, *number).await?;
                protection::check_embedded(&self.wiring, subject, &earlier, &later)?;
            }
        }
        Ok(())
    }

    /// The last version before `number` that embeds rules, or that has them from a subject from
    /// which `plain` gets none.
    async fn last_embedded(
        self: &Arc<Self>,
        subject: &Subject,
        number: u32,
        plain: &Contract,
    ) -> Result<Option<Arc<Loaded>>> {
        for number in numbers_up_to(Some(number)).skip(1) {
            let stored = unless_refused(self.stored(subject, number).await)?;
            let Some(stored) = stored.filter(|it| !it.deleted) else { continue };
            let earlier = Arc::unwrap_or_clone(stored).with_embedded_rules()?;
            if earlier.embedding.is_some()
                || self.has_lost_a_referent(subject, &earlier.contract, plain).await?
            {
                return self.by_number(subject, number).await.map(Some);
            }
        }
        Ok(None)
    }

    async fn has_lost_a_referent(
        &self,
        subject: &Subject,
        earlier: &Contract,
        later: &Contract,
    ) -> Result<bool> {
        let is_kept = earlier.references.iter().all(|it| later.references.contains(it));
        if is_kept || !self.may_drop_rules().await? {
            return Ok(false);
        }
        let before = match self.referents(earlier, Some(subject)).await {
            Err(outage) if outage.is_retriable() => return Err(outage),
            // What an old version referred to may be gone, or closed to this client.
            found => found.unwrap_or_default(),
        };
        let after = self.referents(later, Some(subject)).await?;
        let mut embedded = before.iter().filter(|it| it.version.embedding.is_some());
        Ok(embedded.any(|it| {
            after.iter().all(|kept| kept.subject() != it.subject() || is_plain(&kept.version))
        }))
    }

    /// Following references into the past takes many requests, which other registries are spared.
    async fn may_drop_rules(&self) -> Result<bool> {
        let registry = Arc::clone(&self.registry);
        let load = move || async move { Ok(registry.keeps_rules().await.unwrap_or(false)) };
        Ok(!self.keeps_rules.get((), load).await?)
    }
}

pub(super) fn is_plain(version: &ContractVersion) -> bool {
    version.embedding.is_none() && !version.contract.has_rules()
}
