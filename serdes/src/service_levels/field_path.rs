//! The field that a service level is about.

use std::fmt;

/// Field names joined by dots, as in `items.sku`. A list on the way stands for each of its items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldPath(Vec<String>);

impl FieldPath {
    /// Also takes `$.items[].sku`.
    pub fn new(text: &str) -> Self {
        let text = text.trim().trim_start_matches("$.").replace("[]", "");
        Self(text.split('.').map(str::to_owned).collect())
    }

    pub(super) fn names(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
