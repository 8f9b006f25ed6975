//! What two neighbouring versions say about the way between them.

use crate::{
    Direction, Error, ErrorKind, Format, Phase, Result, Rule, RuleKind,
    formats::avro::Resolution,
    schema::{Field, Record, RecordType},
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
        let (Some(rule), Some(from), Some(to)) = (other_way, top(&self.source), top(&self.target))
        else {
            return Ok(());
        };
        let lost = from.fields.iter().find(|it| !to.fields.iter().any(|to| pairs(it, to)));
        let unfilled = to.fields.iter().find(|it| !from.fields.iter().any(|from| pairs(from, it)));
        let Some((lost, unfilled)) = lost.zip(unfilled) else { return Ok(()) };
        let message = format!(
            "a migration step is missing: `{}` has no {} counterpart, so `{}` would be lost and \
             `{}` left empty",
            rule.name,
            self.direction.as_str().to_ascii_uppercase(),
            lost.name,
            unfilled.name,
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

/// Whether the format itself can read any record of `source` as `target`. JSON Schema has nothing
/// to resolve.
pub(super) fn resolves(source: &RecordType, target: &RecordType) -> bool {
    match (source.format(), target.format(), top(source).zip(top(target))) {
        (Format::Avro, Format::Avro, Some(_)) => {
            Resolution::new((source.shape(), source.node), (target.shape(), target.node), None)
                .is_ok_and(|resolution| resolution.is_total())
        }
        (Format::Protobuf, Format::Protobuf, Some((from, to))) => (from.fields.iter())
            .all(|field| to.field(&field.name).is_none_or(|namesake| pairs(field, namesake))),
        _ => false,
    }
}

fn top(record: &RecordType) -> Option<&Record> {
    record.shape().record(record.node)
}

/// Whether the format reads `written` as `wanted`.
fn pairs(written: &Field, wanted: &Field) -> bool {
    match written.protobuf.as_ref().zip(wanted.protobuf.as_ref()) {
        Some((written, wanted)) => written.number == wanted.number,
        None => written.name == wanted.name || wanted.aliases.contains(&written.name),
    }
}
