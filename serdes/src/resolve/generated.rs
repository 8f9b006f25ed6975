//! Which version a generated type writes with, and which it reads as.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Catalog, MAJOR_VERSION_PROPERTIES, protection};
use crate::{
    Contract, Error, ErrorKind, Format, Limits, Phase, Result, Subject,
    error::{invalid, mismatch, mismatches, unfit},
    formats::{
        codec::Decoder,
        generated::{Fit, fit},
    },
    record::RustType,
    schema::{Loaded, RecordType},
};

/// What a generated type carries. No rule of it ever runs: the protecting ones say what the registry's
/// version must protect, and the migrations and properties which version the type is.
#[derive(Serialize, Deserialize)]
pub struct EmbeddedContract {
    /// The contract.
    pub contract: Contract,
    /// All that it refers to, as for [`Schema::parse`](crate::schema::Schema::parse).
    pub references: Vec<(String, Contract)>,
}

/// The schema of a generated type.
pub(crate) struct Generated(pub RecordType);

impl EmbeddedContract {
    pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Arc<Loaded>> {
        let damaged = |_| invalid("the contract in a generated type is damaged; generate it again");
        let Self { contract, references } = serde_json::from_str(text).map_err(damaged)?;
        Loaded::parse(contract.into(), &references, limits).map(Arc::new)
    }
}

impl Generated {
    pub fn new(loaded: &Arc<Loaded>, rust_type: RustType) -> Result<Self> {
        let name = Some(rust_type.name).filter(|name| !name.is_empty());
        Ok(Self(RecordType::new(loaded, loaded.schema.message(name)?)))
    }

    pub fn fit(&self, version: &RecordType) -> Fit {
        fit((&self.0.loaded.schema, self.0.node), (&version.loaded.schema, version.node))
    }

    /// The type's message in `version`, if that can take all of the type's values.
    pub fn fitted_to(&self, version: &Arc<Loaded>) -> Result<RecordType> {
        let record = self.0.in_version(version)?;
        mismatches(self.fit(&record).mismatches).map(|()| record)
    }

    /// The type's schema, if a record of `reader` has to be resolved to it.
    pub fn projection_from(&self, reader: &RecordType) -> Result<Option<RecordType>> {
        let fit = self.fit(reader);
        // Protobuf bytes decode as almost any message, and JSON is given as it was written.
        let is_another_message = self.0.loaded.protobuf().is_some()
            && self.0.in_version(&reader.loaded)?.node != reader.node;
        let (name, own) = (reader.name().unwrap_or_default(), self.0.name().unwrap_or_default());
        if is_another_message {
            return Err(unfit(format!("the record is a `{name}`, not a `{own}`")));
        }
        if self.0.format() != reader.format() {
            return mismatches(fit.mismatches).map(|()| None);
        }
        if fit.is_exact || reader.format() == Format::Json {
            return Ok(None);
        }
        // A version that cannot be resolved is the program's trouble, and must make no dead letter.
        if let Err(error) = Decoder::new(reader, &self.0, None) {
            return Err(mismatches(fit.mismatches)
                .err()
                .unwrap_or(error.with_kind(ErrorKind::TypeMismatch)));
        }
        Ok(Some(self.0.clone()))
    }

    /// Fails with each place where a record of `reader` may have a value that the type cannot take.
    pub fn check_reading(&self, reader: &RecordType) -> Result<()> {
        let findings = reader.findings(&self.0).filter(|it| it.has_mismatch).unwrap_or_default();
        mismatches(findings.problems.iter().map(|it| mismatch(it.to_string())).collect())
    }

    /// The newest version that takes the type's values, needs no migration from the type's own, and
    /// protects all that the latest and the type's own contract do.
    pub async fn version_to_write(
        &self,
        catalog: &Arc<Catalog>,
        subject: &Subject,
        latest: Arc<Loaded>,
    ) -> Result<Arc<Loaded>> {
        let all = match self.is_generated_from(&latest) {
            true => vec![Arc::clone(&latest)],
            false => history(catalog, subject, &latest).await?,
        };
        let around = self.own_position(&all).map_or(&all[..], |at| without_migrations(&all, at));
        let mut refusal = None;
        for version in
            around.iter().filter(|it| !it.version.deleted && !self.is_of_another_group(it))
        {
            let checked = self.fitted_to(version).and_then(|_| {
                protection::check(&catalog.wiring, subject, &latest, version)?;
                protection::check_against_own(&catalog.wiring, subject, &self.0.loaded, version)
            });
            match checked {
                Ok(()) => return Ok(Arc::clone(version)),
                // Why a version that fits is refused says more than why a newer one does not fit.
                Err(error) if error.kind() != ErrorKind::TypeMismatch => {
                    drop(refusal.replace(error))
                }
                Err(error) => drop(refusal.get_or_insert(error)),
            }
        }
        Err(refusal.unwrap_or_else(|| no_own_version(subject)))
    }

    /// The version that a record is read as before it is resolved to the type. That is the writer's
    /// own, whose rules on read then run, unless a migration lies between the two.
    pub async fn version_to_read(
        &self,
        catalog: &Arc<Catalog>,
        subject: &Subject,
        writer: &RecordType,
    ) -> Result<RecordType> {
        if self.is_generated_from(&writer.loaded) {
            return Ok(writer.clone());
        }
        let all = history(catalog, subject, &writer.loaded).await?;
        let migrates = |it: &Arc<Loaded>| !it.contract().rules(Phase::Migration).is_empty();
        let Some(at) = self.own_position(&all) else {
            let lacks_migration =
                self.is_of_another_group(&writer.loaded) || migrates(&self.0.loaded);
            return if lacks_migration { Err(no_own_version(subject)) } else { Ok(writer.clone()) };
        };
        if !all.iter().chain([&writer.loaded]).any(migrates) {
            return Ok(writer.clone());
        }
        let own = writer.in_version(&all[at])?;
        let hops = catalog.hops(subject, writer, &own).await?;
        Ok(if hops.iter().any(|hop| hop.rules().next().is_some()) { own } else { writer.clone() })
    }

    /// The version that is most like the type's own contract, and of those the newest.
    fn own_position(&self, versions: &[Arc<Loaded>]) -> Option<usize> {
        let candidates =
            versions.iter().enumerate().filter(|(_, it)| !self.is_of_another_group(it));
        let ranked =
            candidates.filter_map(|(at, it)| Some((self.likeness(it)?, std::cmp::Reverse(at))));
        ranked.max().map(|(_, at)| at.0)
    }

    fn is_generated_from(&self, version: &Arc<Loaded>) -> bool {
        self.likeness(version) == Some([true; 3])
    }

    /// Whether a version that fits has the same migrations, group and schema. Two versions with one
    /// schema can differ in what a field means.
    fn likeness(&self, version: &Arc<Loaded>) -> Option<[bool; 3]> {
        let fit = self.fit(&self.0.in_version(version).ok()?);
        let (own, other) = (self.0.contract(), version.contract());
        let is_same_group = !self.is_of_another_group(version)
            && MAJOR_VERSION_PROPERTIES
                .iter()
                .all(|name| own.property(name) == other.property(name));
        let has_same_migrations = !adds_migration(own, other) && !adds_migration(other, own);
        fit.mismatches.is_empty().then_some([has_same_migrations, is_same_group, fit.is_exact])
    }

    fn is_of_another_group(&self, version: &Loaded) -> bool {
        let mut stated = self.0.contract().metadata.iter().flat_map(|it| &it.properties);
        stated.any(|(name, own)| version.contract().property(name).is_some_and(|it| it != own))
    }
}

/// The subject's versions, the latest first. Credentials may allow no more than `known`.
async fn history(
    catalog: &Arc<Catalog>,
    subject: &Subject,
    known: &Arc<Loaded>,
) -> Result<Vec<Arc<Loaded>>> {
    match catalog.history(subject).await {
        Ok(versions) => Ok(versions.into_iter().map(|(_, version)| version).collect()),
        Err(outage) if outage.is_retriable() => Err(outage),
        Err(_) => Ok(vec![Arc::clone(known)]),
    }
}

/// The run of versions around the one at `at` that no migration divides.
fn without_migrations(versions: &[Arc<Loaded>], at: usize) -> &[Arc<Loaded>] {
    let divides =
        |newer: &usize| adds_migration(versions[newer + 1].contract(), versions[*newer].contract());
    let start = (0..at).rev().find(divides).map_or(0, |newer| newer + 1);
    let end = (at..versions.len() - 1).find(divides).map_or(versions.len(), |newer| newer + 1);
    &versions[start..end]
}

fn adds_migration(older: &Contract, newer: &Contract) -> bool {
    newer.rules(Phase::Migration).iter().any(|rule| !rule.disabled && !older.has_migration(rule))
}

fn no_own_version(subject: &Subject) -> Error {
    let message = format!(
        "`{subject}` has no version in the compatibility group that the Rust type was generated from; publish its contract"
    );
    Error::new(ErrorKind::TypeMismatch, message)
}
