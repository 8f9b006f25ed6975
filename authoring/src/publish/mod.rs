//! Contracts from files into a registry.

mod embedding;
mod kept;
mod run;

use std::fmt;

use kafka_contracts_registry::RegistryAdmin;
#[cfg(doc)]
use kafka_contracts_serdes::ErrorKind;
use kafka_contracts_serdes::{Result, Subject, internal::support::Printable};
use run::Run;
pub use run::check_successor;
use serde::Serialize;

#[cfg(doc)]
use crate::diff;
use crate::{Change, ContractFile};

/// Registers contracts. Publishing the same files again changes nothing.
///
/// Every file is linted and compared with its subject's latest version before the first is
/// registered. References go first, and each new version is read back.
#[derive(Clone, Copy)]
pub struct Publisher<'a> {
    registry: &'a dyn RegistryAdmin,
    dry_run: bool,
    allow_breaking: bool,
    embed_rules: bool,
    reviewed: &'a [ContractFile],
}

/// What became of one contract.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// Its subject.
    pub subject: Subject,
    /// What was done.
    pub outcome: PublishOutcome,
    /// Its version; in a dry run, the one that it would probably get.
    pub version: u32,
    /// The id that its records carry, if it has one yet.
    pub id: Option<u32>,
    /// Whether the subject's compatibility settings were, or would be, set to the file's.
    pub configured: bool,
    /// How a new version differs from the one before it.
    pub changes: Vec<Change>,
}

/// What [`Publisher`] did with a contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PublishOutcome {
    /// It is a new version.
    Registered,
    /// Without the dry run it would be a new version.
    WouldRegister,
    /// It is the latest version already.
    Unchanged,
    /// It is an earlier version. Producers go on using the latest.
    Superseded,
}

impl<'a> Publisher<'a> {
    /// A publisher that refuses breaking changes.
    pub fn new(registry: &'a dyn RegistryAdmin) -> Self {
        Self { registry, dry_run: false, allow_breaking: false, embed_rules: false, reviewed: &[] }
    }

    /// Makes every check and changes nothing.
    #[must_use]
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Accepts what [`diff`] marks as breaking. The registry's own check still applies.
    #[must_use]
    pub fn allow_breaking(self, allow_breaking: bool) -> Self {
        Self { allow_breaking, ..self }
    }

    /// Stores rules and metadata inside the schema's text, for a registry that would drop them.
    #[must_use]
    pub fn embed_rules(self, embed_rules: bool) -> Self {
        Self { embed_rules, ..self }
    }

    /// Accepts a breaking change only if [`diff`] also shows it between one of `files` and the new
    /// file of its subject. Give the files that a review has compared the new ones with: what the
    /// review could not see, as in a version that only the registry has, is still refused.
    #[must_use]
    pub fn reviewed_against(self, files: &'a [ContractFile]) -> Self {
        Self { reviewed: files, ..self }
    }

    /// Publishes `files` and the files that they refer to, lower major versions first.
    ///
    /// A lint error is [`ErrorKind::InvalidContract`], and a refused change
    /// [`ErrorKind::Conflict`]. A registry that would drop the rules gets nothing, and the error is
    /// [`ErrorKind::Unsupported`]. If that shows only afterwards, the new version is soft-deleted.
    pub async fn publish(&self, files: &[ContractFile]) -> Result<Vec<Published>> {
        let plan = Run::all(self.dry_run(true), files).await?;
        if self.dry_run { Ok(plan) } else { Run::all(*self, files).await }
    }
}

impl fmt::Debug for Publisher<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Publisher").field("dry_run", &self.dry_run))
            .field("allow_breaking", &self.allow_breaking)
            .field("embed_rules", &self.embed_rules)
            .finish_non_exhaustive()
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (subject, version) = (Printable(&self.subject), self.version);
        match self.outcome {
            PublishOutcome::Registered => write!(f, "{subject}: registered version {version}"),
            PublishOutcome::WouldRegister => {
                write!(f, "{subject}: would register version {version}")
            }
            PublishOutcome::Unchanged => write!(f, "{subject}: unchanged at version {version}"),
            PublishOutcome::Superseded => {
                write!(f, "{subject}: this is version {version}, and a later one is in force")
            }
        }?;
        f.write_str(if self.configured { ", with new compatibility settings" } else { "" })?;
        self.changes.iter().try_for_each(|change| write!(f, "\n  {change}"))
    }
}
