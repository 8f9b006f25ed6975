//! The schemas that a contract uses, and those that use it.

use std::collections::HashSet;

use kafka_contracts_serdes::{
    Contract, ContractVersion, Deleted, Limits, Reference, Result, Subject, Version,
    internal::LimitsExt,
};

use super::{
    code::Code,
    find::Stored,
    names::{DEFAULT_CONTEXT, canonical, context_of},
    state::State,
    text::Dependencies,
};

impl State {
    /// The ids of the live versions that refer to one version.
    pub fn referenced_by(&self, subject: &Subject, version: Version) -> Result<Vec<u32>> {
        let found = self.version(subject, version, Deleted::Include)?;
        let (subject, version) = (found.subject.as_ref().unwrap_or(subject), found.version);
        let referrers = self.referrers(subject, version.unwrap_or(0), Deleted::Exclude);
        let mut ids: Vec<_> = referrers.map(|(entry, _)| entry.id).collect();
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// What a stored contract uses.
    pub fn dependencies_of(
        &self,
        version: &ContractVersion,
        asked_under: Option<&Subject>,
    ) -> Result<Dependencies> {
        let by_guid = || Some(self.content_with_guid(version.guid?)?.context.as_str());
        let context = version.subject.as_ref().or(asked_under).map(context_of).or_else(by_guid);
        self.dependencies(context.unwrap_or(DEFAULT_CONTEXT), &version.contract)
    }

    pub(super) fn referrers(
        &self,
        subject: &Subject,
        version: u32,
        deleted: Deleted,
    ) -> impl Iterator<Item = Stored<'_>> {
        self.everything(deleted).filter(move |(_, content)| {
            content.contract.references.iter().any(|reference| {
                u32::try_from(reference.version) == Ok(version)
                    && target(&content.context, reference) == *subject
            })
        })
    }

    /// Replaces each version -1 with the number of the latest.
    pub(super) fn pin_references(&self, context: &str, contract: &mut Contract) -> Result<()> {
        for reference in &mut contract.references {
            let (entry, _) = self.referent(context, reference, Deleted::Include)?;
            reference.version = i32::try_from(entry.version).unwrap_or(i32::MAX);
        }
        Ok(())
    }

    pub(super) fn dependencies(&self, context: &str, contract: &Contract) -> Result<Dependencies> {
        let mut found = Dependencies::new();
        self.collect(context, contract, 0, &mut HashSet::new(), &mut found)?;
        Ok(found)
    }

    pub(super) fn referent(
        &self,
        context: &str,
        reference: &Reference,
        deleted: Deleted,
    ) -> Result<Stored<'_>> {
        let version = match reference.version {
            -1 => Version::Latest,
            number => Version::Number(u32::try_from(number).unwrap_or(0)),
        };
        self.stored(&target(context, reference), version, deleted).ok_or_else(|| {
            let Reference { name, subject, version, .. } = reference;
            Code::InvalidSchema.error(format!(
                "the reference `{name}` names version {version} of `{subject}`, which is not there"
            ))
        })
    }

    fn collect<'a>(
        &'a self,
        context: &str,
        contract: &'a Contract,
        depth: usize,
        seen: &mut HashSet<&'a str>,
        found: &mut Dependencies,
    ) -> Result<()> {
        for reference in &contract.references {
            let limits = Limits::default();
            if depth >= limits.reference_depth {
                return Err(Code::InvalidSchema.error(limits.references_too_deep().message()));
            }
            if seen.insert(&reference.name) {
                let (_, content) = self.referent(context, reference, Deleted::Include)?;
                self.collect(&content.context, &content.contract, depth + 1, seen, found)?;
                found.push((reference.name.clone(), content.contract.clone()));
            }
        }
        Ok(())
    }
}

/// A subject that names no context is in that of the contract that refers to it.
fn target(context: &str, reference: &Reference) -> Subject {
    canonical(&reference.subject.in_context(Some(context)))
}
