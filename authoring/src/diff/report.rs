//! A diff for people, for a pull request, and for programs.

use std::fmt;

use kafka_contracts_serdes::internal::support::{Printable, markdown_code, markdown_text};
use serde::Serialize;

use crate::wording::counted;

/// The changes from one version of a contract to another. `Display` gives a line for each, and
/// `{:#}` also names the two versions.
#[derive(Debug, Clone, Serialize)]
pub struct Diff {
    old: String,
    new: String,
    breaking: bool,
    changes: Vec<Change>,
}

/// One change. It never holds the value of a sensitive property.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Whether it makes records unreadable, stops writes, or exposes a protected value.
    pub breaking: bool,
    /// The part of the contract.
    pub area: Area,
    /// The field, rule or property, if it is about one.
    pub target: Option<String>,
    /// What changed, and what follows from it.
    pub description: String,
}

/// The part of a contract that a [`Change`] is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Area {
    /// Fields, types and references.
    Schema,
    /// The tags that reach a field.
    Tags,
    /// What is encrypted, and how.
    Encryption,
    /// Rules and migrations.
    Rules,
    /// Properties, the subject and its compatibility settings.
    Metadata,
}

impl Diff {
    pub(crate) fn new(old: String, new: String, changes: Vec<Change>) -> Self {
        Self { old, new, breaking: changes.iter().any(|change| change.breaking), changes }
    }

    /// The changes, breaking ones first. It is empty if the two mean the same.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Whether any change is breaking.
    pub fn is_breaking(&self) -> bool {
        self.breaking
    }

    /// A heading and a table, for a pull request.
    pub fn to_markdown(&self) -> String {
        let mut text = format!("### {}: {}\n", markdown_code(&self.new), self.summary());
        if !self.changes.is_empty() {
            text.push_str("\n| Impact | Area | Where | Change |\n| --- | --- | --- | --- |\n");
        }
        for Change { breaking, area, target, description } in &self.changes {
            let impact = if *breaking { "**breaking**" } else { "safe" };
            let target = target.as_deref().map(markdown_code).unwrap_or_default();
            text.push_str(&format!(
                "| {impact} | {area} | {target} | {} |\n",
                markdown_text(description)
            ));
        }
        text
    }

    fn summary(&self) -> String {
        let breaking = self.changes.iter().filter(|change| change.breaking).count();
        match (breaking, self.changes.len() - breaking) {
            (0, 0) => "no changes".to_owned(),
            (0, safe) => counted(safe, "safe change"),
            (_, safe) => format!("{}, {safe} safe", counted(breaking, "breaking change")),
        }
    }
}

impl Change {
    pub(crate) fn drops_protection(&self) -> bool {
        self.breaking && self.area == Area::Encryption
    }

    pub(super) fn safe(area: Area, target: &str, description: impl Into<String>) -> Self {
        let target = Some(target.to_owned()).filter(|target| !target.is_empty());
        Self { breaking: false, area, target, description: description.into() }
    }

    pub(super) fn breaking(area: Area, target: &str, description: impl Into<String>) -> Self {
        Self { breaking: true, ..Self::safe(area, target, description) }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            writeln!(f, "{} to {}:", Printable(&self.old), Printable(&self.new))?;
        }
        self.changes.iter().try_for_each(|change| writeln!(f, "{change}"))?;
        f.write_str(&self.summary())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<9} {:<11} ", if self.breaking { "breaking" } else { "safe" }, self.area)?;
        self.target.iter().try_for_each(|target| write!(f, "{}: ", Printable(target)))?;
        write!(f, "{}", Printable(&self.description))
    }
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Schema => "schema",
            Self::Tags => "tags",
            Self::Encryption => "encryption",
            Self::Rules => "rules",
            Self::Metadata => "metadata",
        })
    }
}
