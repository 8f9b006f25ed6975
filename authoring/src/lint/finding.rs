//! One thing that lint has to say.

use std::fmt;

use kafka_contracts_serdes::internal::support::Printable;
use serde::Serialize;

/// An error or a warning. `Display` gives it as compilers do: `file:line: error: …`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether it stops the contract from being published.
    pub severity: Severity,
    /// A lasting name for its kind, such as `unencryptable`.
    pub code: &'static str,
    /// The file, or `subject@version` for a contract from a registry.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// The rule that it is about.
    pub rule: Option<String>,
    /// The field that it is about.
    pub field: Option<String>,
    /// What is wrong.
    pub message: String,
}

/// How bad a [`Finding`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The contract works, but probably not as its author expects.
    Warning,
    /// The contract does not work.
    Error,
}

impl Finding {
    pub(super) fn new(
        severity: Severity,
        code: &'static str,
        file: String,
        line: Option<usize>,
        message: String,
    ) -> Self {
        Self { severity, code, file, line, rule: None, field: None, message }
    }

    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(&self.file))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        f.write_str(if self.is_error() { ": error: " } else { ": warning: " })?;
        self.rule.iter().try_for_each(|rule| write!(f, "rule `{}`: ", Printable(rule)))?;
        write!(f, "{} [{}]", Printable(&self.message), self.code)
    }
}
