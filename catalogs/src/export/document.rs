//! An exported document, and what was lost on the way.

use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

/// A contract as another service takes it. It displays as indented JSON.
#[derive(Debug, Clone)]
pub struct Document {
    pub(crate) json: Json,
    pub(crate) unenforced: Vec<Unenforced>,
}

impl Document {
    /// What the contract asks and the service will not check.
    pub fn unenforced(&self) -> &[Unenforced] {
        &self.unenforced
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.json)
    }
}

/// A rule, or a part of the schema, that a service cannot enforce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Unenforced {
    rule: Option<String>,
    path: Option<String>,
    reason: String,
}

impl Unenforced {
    pub(crate) fn of_rule(rule: &str, path: &str, reason: impl Into<String>) -> Self {
        Self { rule: Some(rule.to_owned()), ..Self::of_schema(path, reason) }
    }

    pub(crate) fn of_schema(path: &str, reason: impl Into<String>) -> Self {
        let path = Some(path.trim_start_matches('.').to_owned()).filter(|path| !path.is_empty());
        Self { rule: None, path, reason: reason.into() }
    }

    /// The rule's name, unless this is about a keyword of the schema.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// The field, as in `items[].sku`, unless this is about the whole record.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// What does not happen.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for Unenforced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rule {
            Some(rule) => write!(f, "rule `{rule}`")?,
            None => f.write_str("the schema")?,
        }
        if let Some(path) = &self.path {
            write!(f, " at `{path}`")?;
        }
        write!(f, ": {}", self.reason)
    }
}
