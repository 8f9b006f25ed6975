//! Rules as a contract declares them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::contract::null_as_default;

/// A contract's rules.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleSet {
    /// Rules that take a record between the previous version and this one.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub migration_rules: Vec<Rule>,
    /// Rules on the record's values.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub domain_rules: Vec<Rule>,
    /// Rules on the encoded payload.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub encoding_rules: Vec<Rule>,
    /// Where the rules run; everywhere if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enable_at: Option<EnableAt>,
}

impl RuleSet {
    /// One of the three lists.
    pub fn rules(&self, phase: Phase) -> &[Rule] {
        match phase {
            Phase::Migration => &self.migration_rules,
            Phase::Domain => &self.domain_rules,
            Phase::Encoding => &self.encoding_rules,
        }
    }

    /// Every rule: migration, domain, then encoding.
    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.migration_rules.iter().chain(&self.domain_rules).chain(&self.encoding_rules)
    }

    pub(super) fn push(&mut self, rule: Rule) {
        let list = match rule.mode {
            RuleMode::Upgrade | RuleMode::Downgrade | RuleMode::UpDown => &mut self.migration_rules,
            _ if rule.has_type("ENCRYPT_PAYLOAD") => &mut self.encoding_rules,
            _ => &mut self.domain_rules,
        };
        list.push(rule);
    }
}

/// One rule.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rule {
    /// Unique within the rule set.
    #[serde(default, deserialize_with = "null_as_default")]
    pub name: String,
    /// What the rule is for. It is the error text of a failed condition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
    /// Whether it checks or changes the record.
    #[serde(default, deserialize_with = "null_as_default")]
    pub kind: RuleKind,
    /// When it runs.
    #[serde(default, deserialize_with = "null_as_default")]
    pub mode: RuleMode,
    /// Its executor: `CEL`, `CEL_FIELD`, `JSONATA`, `ENCRYPT`, `ENCRYPT_PAYLOAD` or your own.
    #[serde(rename = "type", default, deserialize_with = "null_as_default")]
    pub rule_type: String,
    /// A field rule applies to fields with any of these tags, or to all fields if there are none.
    #[serde(default, deserialize_with = "null_as_default")]
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tags: BTreeSet<String>,
    /// Parameters for the executor and the actions.
    #[serde(default, deserialize_with = "null_as_default")]
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
    /// The expression.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expr: Option<String>,
    /// The action after success; none if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_success: Option<String>,
    /// The action after failure; `ERROR` if absent. `A,B` gives one for each direction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<String>,
    /// Whether it is switched off.
    #[serde(default, deserialize_with = "null_as_default")]
    pub disabled: bool,
}

impl Rule {
    /// A rule that checks records.
    pub fn condition(
        name: impl Into<String>,
        rule_type: impl Into<String>,
        mode: RuleMode,
    ) -> Self {
        Self { kind: RuleKind::Condition, ..Self::transform(name, rule_type, mode) }
    }

    /// A rule that changes records.
    pub fn transform(
        name: impl Into<String>,
        rule_type: impl Into<String>,
        mode: RuleMode,
    ) -> Self {
        Self {
            name: name.into(),
            doc: None,
            kind: RuleKind::Transform,
            mode,
            rule_type: rule_type.into(),
            tags: BTreeSet::new(),
            params: BTreeMap::new(),
            expr: None,
            on_success: None,
            on_failure: None,
            disabled: false,
        }
    }

    /// Sets the expression.
    #[must_use]
    pub fn with_expr(mut self, expr: impl Into<String>) -> Self {
        self.expr = Some(expr.into());
        self
    }

    /// Sets the description.
    #[must_use]
    pub fn with_doc(mut self, doc: impl Into<String>) -> Self {
        self.doc = Some(doc.into());
        self
    }

    /// Adds a tag.
    #[must_use]
    pub fn with_tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.insert(tag.into());
        self
    }

    /// Sets a parameter.
    #[must_use]
    pub fn with_param(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.params.insert(name.into(), value.into());
        self
    }

    /// Sets the action after failure.
    #[must_use]
    pub fn with_on_failure(mut self, action: impl Into<String>) -> Self {
        self.on_failure = Some(action.into());
        self
    }

    /// Whether its type is `rule_type`, in any case.
    pub fn has_type(&self, rule_type: &str) -> bool {
        self.rule_type.eq_ignore_ascii_case(rule_type)
    }
}

/// Whether a rule checks or changes the record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum RuleKind {
    /// Its result replaces the record or field.
    #[default]
    Transform,
    /// It fails if its result is false.
    Condition,
}

/// The directions in which a rule runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum RuleMode {
    /// When serializing.
    Write,
    /// When deserializing.
    Read,
    /// Both.
    #[default]
    WriteRead,
    /// When a newer reader meets an older record.
    Upgrade,
    /// When an older reader meets a newer record.
    Downgrade,
    /// Both.
    UpDown,
}

impl RuleMode {
    /// Whether a rule of this mode runs in `direction`.
    pub fn runs_in(self, direction: Direction) -> bool {
        match direction {
            Direction::Write => matches!(self, Self::Write | Self::WriteRead),
            Direction::Read => matches!(self, Self::Read | Self::WriteRead),
            Direction::Upgrade => matches!(self, Self::Upgrade | Self::UpDown),
            Direction::Downgrade => matches!(self, Self::Downgrade | Self::UpDown),
        }
    }
}

/// The way a record is travelling while a rule runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Direction {
    /// To a topic.
    Write,
    /// From a topic.
    Read,
    /// To the next version.
    Upgrade,
    /// To the previous version.
    Downgrade,
}

impl Direction {
    /// The direction in upper case, as the `__rule.mode` header spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Write => "WRITE",
            Self::Read => "READ",
            Self::Upgrade => "UPGRADE",
            Self::Downgrade => "DOWNGRADE",
        }
    }

    /// Reads and downgrades undo, so they run a list from its last rule to its first.
    pub(crate) fn is_reverse(self) -> bool {
        matches!(self, Self::Read | Self::Downgrade)
    }
}

/// One of a rule set's lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// `migrationRules`.
    Migration,
    /// `domainRules`.
    Domain,
    /// `encodingRules`.
    Encoding,
}

/// Where a rule set runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum EnableAt {
    /// Everywhere.
    All,
    /// In clients such as this one.
    Client,
    /// In a gateway.
    Gateway,
    /// In the broker.
    Server,
    /// Nowhere.
    None,
}
