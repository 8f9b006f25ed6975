//! Bounds on what a record or a contract may ask of the process.

use crate::{Error, ErrorKind};

/// Past any of these comes an [`ErrorKind::Limit`] error that names the setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest record: `limits.record.bytes`, 32 MiB.
    pub record_bytes: usize,
    /// The most fields, items and entries in one record: `limits.record.values`, 8,388,608.
    pub record_values: usize,
    /// The deepest nesting of a record or a schema: `limits.depth`, 128.
    pub depth: usize,
    /// The largest schema: `limits.schema.bytes`, 4 MiB.
    pub schema_bytes: usize,
    /// The longest chain of references: `limits.reference.depth`, 64.
    pub reference_depth: usize,
    /// The steps that one CEL or JSONata evaluation may take: `limits.expression.cost`, 10,000,000.
    pub expression_cost: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Limits {
    pub(crate) const DEFAULT: Self = Self {
        record_bytes: 32 << 20,
        record_values: 8 << 20,
        depth: 128,
        schema_bytes: 4 << 20,
        reference_depth: 64,
        expression_cost: 10_000_000,
    };

    #[cold]
    pub(crate) fn record_too_large(&self) -> Error {
        exceeded("the record is larger", "limits.record.bytes", self.record_bytes)
    }

    #[cold]
    pub(crate) fn too_many_values(&self) -> Error {
        exceeded("the record has more values", "limits.record.values", self.record_values)
    }

    #[cold]
    pub(crate) fn too_deep(&self) -> Error {
        exceeded("the nesting is deeper", "limits.depth", self.depth)
    }

    #[cold]
    pub(crate) fn schema_too_large(&self) -> Error {
        exceeded("the schema is larger", "limits.schema.bytes", self.schema_bytes)
    }

    #[cold]
    pub(crate) fn references_too_deep(&self) -> Error {
        exceeded(
            "the chain of references is longer",
            "limits.reference.depth",
            self.reference_depth,
        )
    }

    /// How deep a value may be while it has no type, as when a rule works on it. The lists and maps
    /// between Protobuf's messages are then levels, as are the wrappers of Avro's unions. The codec
    /// judges the result.
    pub(crate) fn depth_in_rules(&self) -> usize {
        2 * self.depth + 2
    }

    #[cold]
    pub(crate) fn over_budget(&self) -> Error {
        let what = "the expression is over budget: it costs more";
        exceeded(what, "limits.expression.cost", self.expression_cost)
    }

    #[cfg(feature = "json-schema")]
    pub(crate) fn patterns_over_budget(&self) -> Error {
        let what = "matching the record against the schema's patterns costs more";
        exceeded(what, "limits.expression.cost", self.expression_cost)
    }
}

fn exceeded(what: &str, setting: &str, limit: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Limit, format!("{what} than `{setting}` allows ({limit})"))
}
