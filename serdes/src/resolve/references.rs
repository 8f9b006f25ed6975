//! Fetches all that a contract refers to.

use std::{collections::HashSet, sync::Arc};

use super::Catalog;
use crate::{Contract, ContractVersion, Reference, Result, Subject, Version, error::invalid};

/// All the references of one contract may be as large as this many schemas.
const SCHEMAS_IN_ALL: usize = 16;
const MOST_REFERENCES: usize = 10_000;

/// A contract that another one refers to.
pub(super) struct Referent {
    name: String,
    /// Its subject and version, as the reference gives them.
    place: (Subject, i32),
    pub version: ContractVersion,
    /// How many of its own references have been fetched.
    next: usize,
}

impl Referent {
    pub fn subject(&self) -> &Subject {
        &self.place.0
    }

    pub fn named(self) -> (String, Contract) {
        (self.name, self.version.contract)
    }
}

impl Catalog {
    /// By name, each once, with dependencies before their dependants.
    pub(super) async fn referents(
        &self,
        root: &Contract,
        subject: Option<&Subject>,
    ) -> Result<Vec<Referent>> {
        let limits = &self.wiring.settings.limits;
        let (mut done, mut names, mut size) = (Vec::new(), HashSet::new(), 0);
        let mut chain: Vec<Referent> = Vec::new();
        let mut roots = root.references.iter();
        loop {
            let (reference, referrer) = match chain.last_mut() {
                Some(open) => {
                    open.next += 1;
                    (open.version.contract.references.get(open.next - 1), Some(&open.place.0))
                }
                None => (roots.next(), subject),
            };
            let Some(Reference { name, subject, version }) = reference.cloned() else {
                let Some(finished) = chain.pop() else { return Ok(done) };
                done.push(finished);
                continue;
            };
            let place = (subject.in_context(referrer.and_then(Subject::context)), version);
            if let Some(start) = chain.iter().position(|open| open.place == place) {
                let cycle: Vec<_> = chain[start..].iter().map(|open| open.name.as_str()).collect();
                let cycle = cycle.join("` → `");
                return Err(invalid(format!("the references form a cycle: `{cycle}` → `{name}`")));
            }
            if !names.insert(name.clone()) {
                continue;
            }
            if chain.len() >= limits.reference_depth {
                return Err(limits.references_too_deep());
            }
            let version = self.referenced(&place).await.map_err(|error| {
                let (subject, version) = &place;
                error
                    .context(format_args!("the reference `{name}` (`{subject}` version {version})"))
            })?;
            size += version.contract.schema.len();
            if size / SCHEMAS_IN_ALL > limits.schema_bytes || names.len() > MOST_REFERENCES {
                return Err(limits.schema_too_large().context("with its references"));
            }
            chain.push(Referent { name, place, version, next: 0 });
        }
    }

    async fn referenced(&self, (subject, version): &(Subject, i32)) -> Result<ContractVersion> {
        let stored = match u32::try_from(*version) {
            Ok(number) => Arc::unwrap_or_clone(self.stored(subject, number).await?),
            Err(_) => self.registry.version(subject, Version::Latest).await?,
        };
        stored.with_embedded_rules()
    }
}
