//! A contract's rules, with what their executors declare of them.

use std::{collections::BTreeSet, sync::Arc};

use super::Coverage;
use crate::{
    Contract, Direction, EnableAt, Phase, Properties, Result, Rule, RuleKind, RuleMode, Subject,
    config::ALLOW_COPY,
    rules::{
        Executor, Protection, RuleContext,
        lineage::{Analysis, Lineage},
    },
    schema::Loaded,
};

/// The rule types of a client, and its settings for them.
#[derive(Clone, Copy)]
pub struct Executors<'a> {
    /// Of several for one type, the last counts.
    pub all: &'a [Arc<dyn Executor>],
    /// The client's settings.
    pub properties: &'a Properties,
}

/// A rule of the contract, or a protecting rule of one of its references.
pub struct CoveredRule {
    /// The rule as it is declared.
    pub rule: Rule,
    /// The list that it is in.
    pub phase: Phase,
    /// How it keeps values secret, if it does.
    pub protection: Option<Protection>,
    /// Whether it is switched on for this client.
    pub is_enabled: bool,
    /// The position of an earlier field transform with the same type, mode and tags, because of
    /// which this one does not run.
    pub shadowed_by: Option<usize>,
    /// The position of the reference that declares it. It covers only values of that one's types.
    pub(crate) reference: Option<usize>,
    pub(super) analysis: Option<Analysis>,
    /// Whether it may put protected values in places without that protection.
    pub allows_copies: bool,
    /// The client treats its type as encryption.
    is_listed: bool,
}

impl<'a> Executors<'a> {
    /// The executor of a rule type.
    pub fn find(&self, rule_type: &str) -> Option<&'a dyn Executor> {
        let found = self.all.iter().rfind(|it| it.rule_type().eq_ignore_ascii_case(rule_type));
        found.map(|executor| &**executor)
    }

    /// The client's setting `what` for a rule, with its key: by name, by type, or for all rules.
    pub(crate) fn override_of(&self, rule: &Rule, what: &str) -> Option<(String, &'a str)> {
        let by_type = format!("_{}_", rule.rule_type.to_ascii_uppercase());
        [&rule.name, &by_type, "_default_"].into_iter().find_map(|scope| {
            let key = format!("rule.executors.{scope}.{what}");
            self.properties.get(&key).map(|value| (key, value))
        })
    }

    /// The client's override decides, then the rule set's `enableAt`, then the rule's own flag.
    fn is_enabled(&self, rule: &Rule, contract: &Contract) -> Result<bool> {
        if let Some((key, _)) = self.override_of(rule, "disabled")
            && let Some(disabled) = self.properties.flag(&key)?
        {
            return Ok(!disabled);
        }
        let here = self.properties.parsed::<String>("execution.environment", "")?;
        let is_here = |place: &str| here.as_deref().unwrap_or("CLIENT").eq_ignore_ascii_case(place);
        let runs_here = match contract.rule_set.as_ref().and_then(|rules| rules.enable_at) {
            None | Some(EnableAt::All) => true,
            Some(EnableAt::Client) => is_here("CLIENT"),
            Some(EnableAt::Gateway) => is_here("GATEWAY"),
            Some(EnableAt::Server) => is_here("SERVER"),
            Some(EnableAt::None) => false,
        };
        Ok(runs_here && !rule.disabled)
    }

    /// Whether `dlq.redact.rule.types` says that the rule hides values.
    fn is_listed(&self, rule: &Rule) -> bool {
        let settings = self.properties.scoped("rule.actions", "dlq", "DLQ");
        let mut types =
            settings.get("dlq.redact.rule.types").into_iter().flat_map(|it| it.split(','));
        rule.kind == RuleKind::Transform && types.any(|it| rule.has_type(it.trim()))
    }

    fn describe(
        &self,
        rule: &Rule,
        phase: Phase,
        owner: &Contract,
        subject: &Subject,
    ) -> Result<CoveredRule> {
        let directions = [Direction::Write, Direction::Read, Direction::Upgrade];
        let direction = directions.into_iter().find(|it| rule.mode.runs_in(*it));
        let settings = self.properties.for_executor(&rule.name, &rule.rule_type);
        let context = RuleContext::new(
            rule,
            owner,
            subject,
            direction.unwrap_or(Direction::Downgrade),
            &settings,
        );
        let executor = self.find(&rule.rule_type);
        let analysis = executor.and_then(|it| it.analyse(&context));
        let is_listed = self.is_listed(rule);
        let protection = match executor
            .map_or(Protection::presumed(rule), |it| it.protection(&context))
        {
            declared @ Some(Protection::EncryptsFields | Protection::EncryptsPayload) => declared,
            _ if is_listed && phase == Phase::Encoding => Some(Protection::EncryptsPayload),
            _ if is_listed && phase == Phase::Domain => match (rule.mode, &analysis) {
                (RuleMode::WriteRead, None) => Some(Protection::EncryptsFields),
                _ => Some(Protection::Masks),
            },
            // Outside the domain rules, tags alone are no sign of a mask.
            declared => declared.filter(|_| phase == Phase::Domain || analysis.is_some()),
        };
        let allowance =
            settings.get(ALLOW_COPY).or(rule.params.get(ALLOW_COPY).map(String::as_str));
        Ok(CoveredRule {
            rule: rule.clone(),
            phase,
            protection,
            is_enabled: self.is_enabled(rule, owner)?,
            shadowed_by: None,
            reference: None,
            is_listed,
            analysis,
            allows_copies: allowance.is_some_and(|it| it.trim().eq_ignore_ascii_case("true")),
        })
    }
}

pub(super) fn of(
    loaded: &Loaded,
    subject: &Subject,
    executors: &Executors<'_>,
) -> Result<Vec<CoveredRule>> {
    let mut all = Vec::<CoveredRule>::new();
    let references = loaded.references.iter().map(|it| (Some(it.position), &it.contract));
    for (reference, owner) in [(None, loaded.contract())].into_iter().chain(references) {
        for phase in [Phase::Migration, Phase::Domain, Phase::Encoding] {
            let first = all.len();
            for rule in owner.rules(phase) {
                let mut covered =
                    CoveredRule { reference, ..executors.describe(rule, phase, owner, subject)? };
                let shadows =
                    |earlier: &CoveredRule| earlier.is_enabled && covered.repeats(&earlier.rule);
                covered.shadowed_by = all[first..].iter().position(shadows).map(|at| first + at);
                if reference.is_none() || covered.protection.is_some() {
                    all.push(covered);
                }
            }
        }
    }
    Ok(all)
}

impl CoveredRule {
    /// Whether it runs in `direction`.
    pub fn runs_in(&self, direction: Direction) -> bool {
        self.is_enabled && self.shadowed_by.is_none() && self.rule.mode.runs_in(direction)
    }

    /// Whether its tags select values. A rule that has tags and says nothing else is taken for one.
    pub fn is_field_rule(&self) -> bool {
        match (&self.analysis, self.protection) {
            (Some(analysis), _) => analysis.selector.is_some(),
            (None, Some(protection)) => protection != Protection::EncryptsPayload,
            (None, None) => !self.rule.tags.is_empty() && self.phase == Phase::Domain,
        }
    }

    /// Whether more than its tags may decide which values it selects.
    pub(super) fn has_guard(&self) -> bool {
        self.analysis.as_ref().is_some_and(|it| it.selector.is_some())
    }

    /// Whether it encrypts fields or the payload.
    pub fn encrypts(&self) -> bool {
        matches!(self.protection, Some(Protection::EncryptsFields | Protection::EncryptsPayload))
    }

    /// Whether it comes from a referenced contract.
    pub fn is_inherited(&self) -> bool {
        self.reference.is_some()
    }

    /// Whether Confluent's clients skip it if `earlier` comes before it in its list.
    pub fn repeats(&self, earlier: &Rule) -> bool {
        let rule = &self.rule;
        self.is_field_rule()
            && rule.kind == RuleKind::Transform
            && !rule.tags.is_empty()
            && (rule.kind, rule.mode, &rule.tags) == (earlier.kind, earlier.mode, &earlier.tags)
            && rule.has_type(&earlier.rule_type)
    }

    /// What it reads and copies, if its executor can tell.
    pub fn lineage(&self) -> Option<&Lineage> {
        self.analysis.as_ref().map(|analysis| &analysis.lineage)
    }

    /// Whether it wants a value that has `tags`, wherever that value stands.
    pub fn wants<'t>(&self, tags: impl IntoIterator<Item = &'t String>) -> bool {
        tags.into_iter().any(|tag| self.rule.tags.contains(tag))
    }

    fn reaches<'t>(&self, tags: impl IntoIterator<Item = &'t String>, within: &[usize]) -> bool {
        (self.rule.tags.is_empty() || self.wants(tags))
            && self.reference.is_none_or(|reference| within.contains(&reference))
    }
}

impl Coverage {
    /// The contract's own rules list by list, then the protecting rules of its references.
    pub fn rules(&self) -> &[CoveredRule] {
        &self.rules
    }

    /// The positions in [`rules`](Self::rules) of those of one list that run, in their order.
    ///
    /// Fields are encrypted last and decrypted first, so all other rules see them in clear.
    pub fn running(&self, phase: Phase, direction: Direction) -> Vec<usize> {
        let runs = |at: &usize| {
            let rule = &self.rules[*at];
            // A reference says how its own values are protected, and nothing about the record.
            rule.phase == phase
                && rule.runs_in(direction)
                && (phase == Phase::Domain || !rule.is_inherited())
        };
        let mut running: Vec<_> = (0..self.rules.len()).filter(runs).collect();
        if phase == Phase::Domain {
            running.sort_by_cached_key(|&at| self.is_outermost(at, direction));
        }
        if direction.is_reverse() {
            running.reverse();
        }
        running
    }

    /// Whether a domain rule runs after the checks on write, or under the writer's version on read.
    pub(crate) fn is_outermost(&self, at: usize, direction: Direction) -> bool {
        let rule = &self.rules[at];
        rule.encrypts()
            || rule.is_listed && direction == Direction::Write
            || self.wraps_ciphertext(at)
    }

    /// Whether the rule is half of a pair that changes ciphertext on write and changes it back on
    /// read. No such record is written, but Confluent's clients and format version 1 wrote them.
    pub(crate) fn wraps_ciphertext(&self, at: usize) -> bool {
        let follows_encryption = |at: usize| {
            let rule = &self.rules[at];
            let overlaps = |earlier: &CoveredRule| {
                earlier.protection == Some(Protection::EncryptsFields)
                    && earlier.runs_in(Direction::Write)
                    && earlier.wants(&rule.rule.tags)
            };
            rule.is_field_rule()
                && rule.rule.kind == RuleKind::Transform
                && !(rule.encrypts() || rule.is_inherited())
                && self.rules[..at].iter().any(overlaps)
        };
        let has_half = |direction| {
            (0..self.rules.len())
                .any(|it| self.rules[it].runs_in(direction) && follows_encryption(it))
        };
        follows_encryption(at) && has_half(Direction::Write) && has_half(Direction::Read)
    }

    /// Whether a rule's tags select a value that has `tags` and lies `within` these references.
    ///
    /// A rule from a reference leaves a value to an earlier one that protects it in the same way, so
    /// that a contract which repeats its reference's rule does not encrypt twice.
    pub(crate) fn tags_select<'t>(
        &self,
        at: usize,
        tags: impl IntoIterator<Item = &'t String> + Clone,
        within: &[usize],
    ) -> bool {
        let rule = &self.rules[at];
        let takes_over = |earlier: &CoveredRule| {
            let is_alike = match rule.protection {
                Some(Protection::EncryptsFields) => {
                    earlier.encrypts() && earlier.rule.mode.runs_in(Direction::Write)
                }
                _ => {
                    (&earlier.rule.expr, earlier.rule.mode) == (&rule.rule.expr, rule.rule.mode)
                        && earlier.rule.has_type(&rule.rule.rule_type)
                }
            };
            let reaches = match earlier.protection {
                Some(Protection::EncryptsPayload) => !earlier.is_inherited(),
                _ => earlier.reaches(tags.clone(), within),
            };
            is_alike && !earlier.rule.disabled && reaches
        };
        (rule.is_field_rule() || rule.analysis.is_none() && rule.protection.is_none())
            && rule.reaches(tags.clone(), within)
            && !(rule.is_inherited() && self.rules[..at].iter().any(takes_over))
    }

    /// The contract that declares a rule, whose metadata has the rule's further parameters.
    pub fn owner_of(&self, rule: &CoveredRule) -> &Contract {
        let found = self.loaded.references.iter().find(|it| Some(it.position) == rule.reference);
        found.map_or(self.contract(), |reference| &reference.contract)
    }

    /// The positions of the migration rules that take a record of `older` to this version, or back.
    /// A version that is registered without rules inherits those of the one before, whose work is
    /// done by then.
    pub fn migrations_from(&self, older: &Contract, direction: Direction) -> Vec<usize> {
        let mut running = self.running(Phase::Migration, direction);
        running.retain(|&at| !older.has_migration(&self.rules[at].rule));
        running
    }

    /// Whether any rule keeps anything secret, even one that is switched off.
    pub fn protects_anything(&self) -> bool {
        self.rules.iter().any(|rule| rule.protection.is_some())
    }

    /// The tags that protecting rules name.
    pub(super) fn protected_tags(&self) -> BTreeSet<&String> {
        let protecting =
            self.rules.iter().filter(|it| it.protection.is_some() && it.is_field_rule());
        protecting.flat_map(|it| &it.rule.tags).collect()
    }
}
