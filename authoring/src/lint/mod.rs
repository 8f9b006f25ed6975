//! What is wrong with a contract, found without a server or a record.

mod allowed;
mod encryption;
mod finding;
mod metadata;
mod portability;
mod rules;
mod slips;
mod tags;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
    sync::Arc,
};

pub use finding::{Finding, Severity};
use kafka_contracts_serdes::{
    Direction, ErrorKind, Registry, Result,
    internal::{
        coverage::{Slip, SlipKind},
        schema::Schema,
    },
};

use crate::{
    ContractFile,
    file::{LoadFailure, Loader},
    listing::{ListedField, ListedRule, Rules, list_fields, roots},
};

/// The errors and warnings of a contract, in the order of their lines.
///
/// With an error, the contract would be refused by a registry, fail on records, or not do what it
/// says. Warnings include whatever Confluent's clients would treat differently.
pub fn lint(file: &ContractFile) -> Vec<Finding> {
    let mut findings = Findings { file, all: Vec::new(), allowances: allowed::of(file) };
    match Review::of(file) {
        Ok(review) => {
            if let Err(error) = review.schema.refuse_invalid_names() {
                findings.error("schema", file.schema_line(), error.message());
            }
            slips::check(&review, &mut findings);
            rules::check(&review, &mut findings);
            encryption::check(&review, &mut findings);
            metadata::check(&review, &mut findings);
            tags::check(&review, &mut findings);
            portability::check(&review, &mut findings);
            allowed::apply(&mut findings);
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            findings.error("reference", file.line_of(&["references"]), error.message());
        }
        Err(error) => {
            let source = file.origin.schema_path.as_ref().map(|it| format!("{}: ", it.display()));
            let message = format!("{}{error}", source.unwrap_or_default());
            findings.error("schema", file.schema_line(), message);
        }
    }
    findings.all.sort_by_key(|finding| finding.line);
    findings.all
}

/// The errors that `file` has only as `stored`, which is the same contract with a registry's default
/// and override rules and metadata merged in by [`ContractFile::as_stored_by`].
pub fn lint_as_stored(file: &ContractFile, stored: &ContractFile) -> Vec<Finding> {
    let mut findings = Findings { file, all: Vec::new(), allowances: allowed::of(file) };
    if let (Ok(own), Ok(mut merged)) = (Review::of(file), Review::of(stored)) {
        merged.slips.retain(|slip| own.slips.iter().all(|it| it.message != slip.message));
        merged
            .slips
            .iter_mut()
            .for_each(|it| it.message.insert_str(0, "with the registry's defaults, "));
        slips::check(&merged, &mut findings);
    }
    findings.all
}

/// Loads and lints a file. What makes it no contract at all is a finding too; the error is for a
/// file that cannot be read, or a `registry` that fails while it resolves references.
pub async fn lint_file(
    path: impl AsRef<Path>,
    registry: Option<&dyn Registry>,
) -> Result<Vec<Finding>> {
    lint_files(&[path], registry).await
}

/// As [`lint_file`] for each of `paths`. A file that several refer to is read once.
pub async fn lint_files(
    paths: &[impl AsRef<Path>],
    registry: Option<&dyn Registry>,
) -> Result<Vec<Finding>> {
    let (mut loader, mut findings) = (Loader::default(), Vec::new());
    for path in paths {
        findings.extend(lint_with(&mut loader, path.as_ref(), registry).await?);
    }
    Ok(findings)
}

async fn lint_with(
    loader: &mut Loader,
    path: &Path,
    registry: Option<&dyn Registry>,
) -> Result<Vec<Finding>> {
    let mut file = match loader.contract(path) {
        Ok(file) => Arc::unwrap_or_clone(file),
        Err(LoadFailure::Unreadable(error)) => return Err(error),
        Err(LoadFailure::Invalid(path, misread)) => {
            let (file, line) = (path.display().to_string(), Some(misread.line));
            return Ok(vec![Finding::new(Severity::Error, "syntax", file, line, misread.message)]);
        }
    };
    if let Some(registry) = registry {
        match file.resolve(registry).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let (line, message) = (file.line_of(&["references"]), error.message().to_owned());
                return Ok(vec![Finding::new(
                    Severity::Error,
                    "reference",
                    file.label(),
                    line,
                    message,
                )]);
            }
            result => result?,
        }
    }
    Ok(lint(&file))
}

/// A contract whose schema parses.
struct Review<'a> {
    file: &'a ContractFile,
    schema: &'a Schema,
    places: Vec<ListedField<'a>>,
    /// The positions in `places` of those that have a value with the tag.
    by_tag: HashMap<String, BTreeSet<usize>>,
    rules: Rules<'a>,
    /// The mistakes for which a client refuses to write.
    slips: Vec<Slip>,
}

impl<'a> Review<'a> {
    fn of(file: &'a ContractFile) -> Result<Self> {
        let (schema, rules) = (file.schema()?, Rules::of(file)?);
        schema.refuse_repeated_keys()?;
        let (mut slips, mut seen) =
            (rules.coverage.slips(&roots(schema), Direction::Write)?, HashSet::new());
        slips.retain(|slip| seen.insert((slip.rule, slip.message.clone())));
        let (places, mut by_tag) = (list_fields(file)?, HashMap::<_, BTreeSet<_>>::new());
        for (position, field) in places.iter().enumerate() {
            for tag in field.values.iter().flat_map(|(place, _)| &place.tags) {
                by_tag.entry(tag.clone()).or_default().insert(position);
            }
        }
        Ok(Self { file, schema, places, by_tag, rules, slips })
    }

    /// The fields that have one of a rule's tags, or all for a rule without any.
    fn candidates(&self, entry: &ListedRule<'_>) -> Vec<&ListedField<'a>> {
        if entry.rule.tags.is_empty() {
            return self.places.iter().collect();
        }
        let tagged = entry.rule.tags.iter().filter_map(|tag| self.by_tag.get(tag)).flatten();
        tagged.collect::<BTreeSet<_>>().into_iter().map(|&at| &self.places[at]).collect()
    }

    /// Whether a slip of this kind is reported for the rule already.
    fn has_slip(&self, entry: &ListedRule<'_>, kind: &SlipKind) -> bool {
        self.slips.iter().any(|slip| slip.rule == entry.number && slip.kind == *kind)
    }
}

struct Findings<'a> {
    file: &'a ContractFile,
    all: Vec<Finding>,
    allowances: Vec<allowed::Allowance<'a>>,
}

impl Findings<'_> {
    fn error(
        &mut self,
        code: &'static str,
        line: Option<usize>,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = Finding::new(Severity::Error, code, self.file.label(), line, message.into());
        self.all.push_mut(finding)
    }

    fn warning(
        &mut self,
        code: &'static str,
        line: Option<usize>,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.error(code, line, message);
        finding.severity = Severity::Warning;
        finding
    }

    /// A finding about the member `key` of a rule.
    fn about(
        &mut self,
        (entry, key): (&ListedRule<'_>, &str),
        severity: Severity,
        code: &'static str,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.error(code, entry.line_of(&[key]), message);
        finding.severity = severity;
        finding.rule = Some(entry.rule.name.clone());
        finding
    }
}
