//! The checks that a schema's text declares.

use crate::{Rule, RuleMode};

/// A check inside the schema text: an entry of `confluent:rules`, or a constraint of protovalidate.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default)]
pub struct InlineRule {
    /// Its name.
    pub name: Option<String>,
    /// The text of a violation.
    pub doc: Option<String>,
    /// CEL over `this`.
    pub expr: Option<String>,
    /// The same in SQL; used only in messages.
    pub sql: Option<String>,
    /// Set if it is protovalidate's.
    #[serde(skip)]
    pub constraint: Option<Constraint>,
}

/// What protovalidate says of a check beside its expression.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Constraint {
    /// What `this` is.
    pub part: Part,
    /// Whether a value that is zero or empty passes.
    pub skips_zero: bool,
    /// What is asked.
    pub test: Test,
}

/// A part of a field's value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    #[default]
    Whole,
    /// Each item of a list, or each value of a map.
    Items,
    /// Each key of a map.
    Keys,
}

/// What a [`Constraint`] asks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Test {
    /// The rule's expression holds.
    #[default]
    Expression,
    /// The field is set. Without presence, that means that it is not zero or empty.
    Required,
    /// At most one of these fields of the message is set, and exactly one if that is required.
    OneOf {
        /// The fields' names.
        fields: Vec<String>,
        /// Whether one must be set.
        is_required: bool,
    },
    /// No constraint inside the value counts.
    Ignored,
    /// The constraint makes no sense, as the rule's `doc` explains, so no message passes.
    Invalid,
}

impl InlineRule {
    /// The CEL condition that it stands for, if it has an expression.
    pub fn to_rule(&self) -> Option<Rule> {
        let expr = self.expr.as_ref().filter(|expr| !expr.trim().is_empty())?;
        let rule = Rule::condition(self.name(), "CEL", RuleMode::Write).with_expr(expr);
        Some(if self.constraint.is_some() {
            rule.with_param("cel.library", "protovalidate")
        } else {
            rule
        })
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("unnamed")
    }

    /// The part of the value that it is about.
    pub fn part(&self) -> Part {
        self.constraint.as_ref().map_or(Part::Whole, |it| it.part)
    }
}
