//! What two neighbouring versions say about the way between them.

use crate::{
    Direction, Error, ErrorKind, Format, Phase, Result, Rule, RuleKind, schema::RecordType,
};

/// The way between two neighbouring versions.
pub(crate) struct Hop {
    pub source: RecordType,
    pub target: RecordType,
    pub direction: Direction,
}

impl Hop {
    /// The rules for this direction, disabled ones too, but not those that are only inherited.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        let [_, newer] = self.older_and_newer_rules();
        let older = if self.direction == Direction::Upgrade { &self.source } else { &self.target };
        newer.iter().filter(|rule| {
            rule.mode.runs_in(self.direction) && !older.contract().has_migration(rule)
        })
    }

    pub(super) fn transforms(&self) -> bool {
        self.rules().any(|rule| rule.kind == RuleKind::Transform)
    }

    /// If a change needs a rule one way and has none for the way back, the format would drop the
    /// moved value and fill in a default.
    pub(super) fn refuse_missing_step(&self) -> Result<()> {
        let [older, newer] = self.older_and_newer_rules();
        let is_own_transform = |it: &&Rule| it.kind == RuleKind::Transform && !older.contains(it);
        let other_way = newer.iter().find(is_own_transform).filter(|_| !self.transforms());
        let Some(rule) = other_way else { return Ok(()) };
        let findings = self.source.findings(&self.target).unwrap_or_default();
        let Some((lost, unfilled)) = findings.dropped.zip(findings.unfilled) else { return Ok(()) };
        let message = format!(
            "a migration step is missing: `{}` has no {} counterpart, so `{lost}` would be lost \
             and `{unfilled}` left empty",
            rule.name,
            self.direction.as_str().to_ascii_uppercase(),
        );
        Err(Error::new(ErrorKind::Migration, message))
    }

    fn older_and_newer_rules(&self) -> [&[Rule]; 2] {
        let ends = match self.direction {
            Direction::Upgrade => [&self.source, &self.target],
            _ => [&self.target, &self.source],
        };
        ends.map(|end| end.contract().rules(Phase::Migration))
    }
}

/// Whether a record of `source` goes to `target` through the format's decoder. If not, it goes by
/// name through the JSON form, where a later rule may still mend it. JSON Schema has no other way.
pub(super) fn resolves(source: &RecordType, target: &RecordType) -> bool {
    source.format() != Format::Json
        && source.findings(target).is_some_and(|it| !it.has_mismatch || it.needs_decoder)
}
