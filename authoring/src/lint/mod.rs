//! What is wrong with a contract, found without a server or a record.

mod encryption;
mod finding;
mod metadata;
mod portability;
mod rules;
mod tags;

use std::{path::Path, sync::Arc};

pub use finding::{Finding, Severity};
use kafka_contracts_serdes::{ErrorKind, Registry, Result, schema::Schema};

use crate::{
    ContractFile,
    coverage::{Place, Placed, Rules, places},
    file::{LoadFailure, Loader},
};

/// The errors and warnings of a contract, in the order of their lines.
///
/// With an error, the contract would be refused by a registry, fail on records, or not do what it
/// says. Warnings include whatever Confluent's clients would treat differently.
pub fn lint(file: &ContractFile) -> Vec<Finding> {
    let mut findings = Findings { file, all: Vec::new() };
    match file.schema().and_then(|schema| Ok((schema, places(schema, &file.contract)?))) {
        Ok((schema, places)) => {
            let review = Review { file, schema, places, rules: Rules::of(file, schema) };
            rules::check(&review, &mut findings);
            encryption::check(&review, &mut findings);
            metadata::check(&review, &mut findings);
            tags::check(&review, &mut findings);
            portability::check(&review, &mut findings);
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

/// Loads and lints a file. What makes it no contract at all is a finding too; the error is for a
/// file that cannot be read, or a `registry` that fails while it resolves references.
pub async fn lint_file(
    path: impl AsRef<Path>,
    registry: Option<&dyn Registry>,
) -> Result<Vec<Finding>> {
    let mut file = match Loader::default().contract(path.as_ref()) {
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
    places: Vec<Place<'a>>,
    rules: Rules<'a>,
}

struct Findings<'a> {
    file: &'a ContractFile,
    all: Vec<Finding>,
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
        (placed, key): (&Placed<'_>, &str),
        severity: Severity,
        code: &'static str,
        message: impl Into<String>,
    ) -> &mut Finding {
        let finding = self.error(code, placed.line_of(&[key]), message);
        finding.severity = severity;
        finding.rule = Some(placed.rule.name.clone());
        finding
    }
}
