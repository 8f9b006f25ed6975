//! Refuses to write with a version that protects less than another one does.

use std::sync::Arc;

use crate::{
    Direction, Error, Result, Subject,
    coverage::{Coverage, CoveredRule, Route},
    engine::Wiring,
    error::invalid,
    schema::Loaded,
    shape::NodeId,
    support::with_deep_stack,
};

/// Refuses `chosen`, an earlier version, if it writes in clear what the `latest` one protects.
pub(crate) fn check(
    wiring: &Wiring,
    subject: &Subject,
    latest: &Arc<Loaded>,
    chosen: &Arc<Loaded>,
) -> Result<()> {
    let shortfall = shortfall(wiring, subject, (latest, chosen), Direction::Downgrade)?;
    shortfall.map_or(Ok(()), |it| Err(it.context(against_latest(subject))))
}

/// Refuses a version that is about to follow `latest`, if it drops any of that one's protection.
pub(super) fn check_successor(
    wiring: &Wiring,
    subject: &Subject,
    latest: &Arc<Loaded>,
    next: &Arc<Loaded>,
) -> Result<()> {
    let shortfall = shortfall(wiring, subject, (latest, next), Direction::Upgrade)?;
    shortfall.map_or(Ok(()), |it| Err(it.context(against_latest(subject))))
}

/// Refuses `later`, which has no rules, if `earlier` had embedded ones that protect anything.
pub(super) fn check_embedded(
    wiring: &Wiring,
    subject: &Subject,
    earlier: &Arc<Loaded>,
    later: &Arc<Loaded>,
) -> Result<()> {
    let shortfall = shortfall(wiring, subject, (earlier, later), Direction::Upgrade)?;
    let why = format!(
        "a version of `{subject}` has lost the embedded rules of version {}; delete the version without rules, or publish a changed one with `--embed-rules`",
        earlier.version.version.unwrap_or_default()
    );
    shortfall.map_or(Ok(()), |it| Err(it.context(why)))
}

/// Refuses the registry's version if it lacks protection that the program's own contract has. Only
/// the registry's rules run, so the program would write in clear what it means to protect.
pub(crate) fn check_against_own(
    wiring: &Wiring,
    subject: &Subject,
    own: &Arc<Loaded>,
    stored: &Arc<Loaded>,
) -> Result<()> {
    let shortfall = shortfall(wiring, subject, (own, stored), Direction::Downgrade)?;
    let why = format!(
        "only the registry's rules run, and its version of `{subject}` protects less than the contract given to `with_schema`, or that the type was generated from"
    );
    shortfall.map_or(Ok(()), |it| Err(it.context(why)))
}

fn against_latest(subject: &Subject) -> String {
    format!(
        "the program's schema protects less than the latest version of `{subject}`, so write with that one instead"
    )
}

/// The first protection that `better` has and `other` lacks.
fn shortfall(
    wiring: &Wiring,
    subject: &Subject,
    (better, other): (&Arc<Loaded>, &Arc<Loaded>),
    direction: Direction,
) -> Result<Option<Error>> {
    if better.contract() == other.contract() {
        return Ok(None);
    }
    // This may run on the caller's thread, and analysing a rule parses its expression.
    let (before, after) = with_deep_stack(0, || {
        Ok((wiring.coverage(better, subject)?, wiring.coverage(other, subject)?))
    })?;
    let refusal = |rule: Option<&CoveredRule>, what: String| {
        let error = invalid(what).with_owner(better.contract().owner());
        Ok(Some(rule.into_iter().fold(error, |error, it| error.with_rule(&it.rule.name))))
    };
    let is_kept = |rule: &CoveredRule| {
        let alike: Vec<_> =
            encrypting(&after).filter(|it| it.protection == rule.protection).collect();
        let has = |tag: &String| alike.iter().any(|it| it.rule.tags.contains(tag));
        // A contract that is in no registry may call its tags otherwise, and the values decide.
        let is_local = better.version.id.is_none() && better.version.guid.is_none();
        alike.iter().any(|it| is_local || it.rule.tags.is_empty())
            || !rule.rule.tags.is_empty() && rule.rule.tags.iter().all(has)
    };
    if let Some(rule) = encrypting(&before).find(|it| !it.is_inherited() && !is_kept(it)) {
        return refusal(Some(rule), "it lacks this encryption rule".to_owned());
    }
    for (root, counterpart) in paired_roots(better, other) {
        // A field that only the later version has is no value that the earlier one could write.
        let counts = |route| {
            direction == Direction::Upgrade || matches!(route, Route::Declared | Route::Copied)
        };
        if let Some(loss) = before
            .losses(root, (&after, counterpart), direction)?
            .into_iter()
            .filter(|it| counts(it.route))
            .min_by_key(|it| it.route)
        {
            let rule = before
                .rules()
                .iter()
                .find(|it| it.protection.is_some() && it.encrypts() == (loss.what == "encrypted"));
            return refusal(rule, format!("`{}` would not be {}", loss.to, loss.what));
        }
    }
    Ok(None)
}

fn encrypting(coverage: &Coverage) -> impl Iterator<Item = &CoveredRule> {
    coverage.rules().iter().filter(|it| it.encrypts() && it.runs_in(Direction::Write))
}

/// The types that a record can have in `one`, each with its namesake in `other`.
fn paired_roots(one: &Loaded, other: &Loaded) -> Vec<(NodeId, NodeId)> {
    let messages = one.protobuf().zip(other.protobuf()).into_iter().flat_map(|(one, other)| {
        one.messages.iter().filter_map(|it| {
            Some((
                it.node,
                other
                    .message(it.full_name.rsplit('.').next())
                    .or_else(|_| other.message(Some(&it.full_name)))
                    .ok()?,
            ))
        })
    });
    let pairs: Vec<_> = messages.collect();
    if pairs.is_empty() { vec![(one.schema.root, other.schema.root)] } else { pairs }
}
