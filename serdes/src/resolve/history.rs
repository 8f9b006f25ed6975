//! A subject's versions, and the compatibility groups that they fall into.

use std::{collections::BTreeMap, sync::Arc};

use super::{Catalog, protection, register::if_found};
use crate::{Contract, ErrorKind, Lifecycle, Result, Subject, schema::Loaded};

/// The metadata properties that customarily hold the major version, where no config names one.
pub const MAJOR_VERSION_PROPERTIES: [&str; 4] =
    ["application.major.version", "major_version", "major.version", "majorVersion"];

/// How far a search goes back in a subject.
pub(super) const MOST_VERSIONS: usize = 500;

/// The latest version of one compatibility group.
pub(crate) struct Group {
    pub property: String,
    pub number: u32,
    pub loaded: Arc<Loaded>,
}

impl Catalog {
    /// The versions of `subject` with their numbers, the latest first. Each is fetched once.
    pub async fn history(self: &Arc<Self>, subject: &Subject) -> Result<Vec<(u32, Arc<Loaded>)>> {
        let latest = self.latest(subject, &BTreeMap::new()).await?.loaded;
        let last = self.number_of(subject, &latest).await?;
        let mut versions = vec![(last, latest)];
        for number in (1..last).rev().take(MOST_VERSIONS) {
            match self.by_number(subject, number).await {
                Ok(loaded) => versions.push((number, loaded)),
                Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::InvalidContract) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(versions)
    }

    /// The version that a serializer goes on with, which has used `current` and now sees `latest`.
    pub async fn within_group(
        self: &Arc<Self>,
        subject: &Subject,
        current: &Loaded,
        latest: Arc<Loaded>,
    ) -> Result<Arc<Loaded>> {
        let (own, new) = (current.contract(), latest.contract());
        if properties(own) == properties(new) {
            return Ok(latest);
        }
        let property = self.group_property(subject, &[&latest, current]).await?;
        let Some(property) = property.filter(|it| own.property(it) != new.property(it)) else {
            return Ok(latest);
        };
        let groups = self.groups(subject, &property).await?;
        let is_own =
            |it: &&Group| it.loaded.contract().property(&property) == own.property(&property);
        let reason = match groups.iter().find(is_own).map(|group| &group.loaded) {
            None => "it has no version left",
            Some(kept) if kept.contract().lifecycle().is_ok_and(|it| it == Lifecycle::Retired) => {
                "it is retired"
            }
            Some(kept) if protection::check(&self.wiring, subject, &latest, kept).is_err() => {
                "the latest version protects more"
            }
            Some(kept) => return Ok(Arc::clone(kept)),
        };
        tracing::warn!(%subject, reason, "a serializer leaves its compatibility group");
        Ok(latest)
    }

    /// Refuses `chosen` if it was deleted, and protects less than the latest version does.
    pub async fn refuse_weaker_deleted(
        self: &Arc<Self>,
        subject: &Subject,
        chosen: &Arc<Loaded>,
    ) -> Result<()> {
        if chosen.version.deleted
            && let Some(latest) = if_found(self.latest(subject, &BTreeMap::new()).await)?
        {
            let checked = protection::check(&self.wiring, subject, &latest.loaded, chosen);
            checked.map_err(|error| error.context("only a deleted version has that metadata"))?;
        }
        Ok(())
    }

    /// The groups other than that of `current`, the one with the latest version first.
    pub async fn other_groups(
        self: &Arc<Self>,
        subject: &Subject,
        current: &Loaded,
    ) -> Result<Vec<Group>> {
        let own = current.contract();
        if properties(own).is_none() {
            return Ok(Vec::new());
        }
        let Some(property) = self.group_property(subject, &[current]).await? else {
            return Ok(Vec::new());
        };
        let mut groups = self.groups(subject, &property).await?;
        groups.retain(|it| it.loaded.contract().property(&property) != own.property(&property));
        Ok(groups)
    }

    async fn groups(self: &Arc<Self>, subject: &Subject, property: &str) -> Result<Vec<Group>> {
        let mut groups = Vec::<Group>::new();
        for (number, loaded) in self.history(subject).await? {
            let value = loaded.contract().property(property);
            let is_known = groups.iter().any(|it| it.loaded.contract().property(property) == value);
            if !is_known && !loaded.version.deleted {
                groups.push(Group { property: property.to_owned(), number, loaded });
            }
        }
        Ok(groups)
    }

    /// The `compatibilityGroup` that one of `versions` embeds, else the subject's, else the
    /// customary property that one of them has.
    async fn group_property(
        &self,
        subject: &Subject,
        versions: &[&Loaded],
    ) -> Result<Option<String>> {
        let mut embedded = versions.iter().flat_map(|it| &it.version.embedding);
        if let Some(property) = embedded.find_map(|it| it.rules.compatibility_group.clone()) {
            return Ok(Some(property));
        }
        let (registry, owned) = (Arc::clone(&self.registry), subject.clone());
        let load = move || async move { registry.compatibility_group(&owned).await };
        let configured = match self.group_properties.get(subject.clone(), load).await {
            Err(outage) if outage.is_retriable() => return Err(outage),
            // A producer's credentials need not allow it to read the config.
            answer => answer.ok().flatten(),
        };
        let is_stated =
            |name: &&str| versions.iter().any(|it| it.contract().property(name).is_some());
        let customary = || MAJOR_VERSION_PROPERTIES.into_iter().find(is_stated).map(str::to_owned);
        Ok(configured.or_else(customary))
    }
}

fn properties(contract: &Contract) -> Option<&BTreeMap<String, String>> {
    contract.metadata.as_ref().map(|metadata| &metadata.properties).filter(|it| !it.is_empty())
}
