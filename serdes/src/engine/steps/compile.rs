//! Turns a contract's rules into steps.

use std::sync::Arc;

use metrics::Counter;

use super::{Act, Stage, Stages, Step, Work};
use crate::{
    Contract, Direction, EnableAt, Error, ErrorKind, Format, Phase, Result, Rule, RuleKind,
    RuleMode, Subject,
    config::When,
    engine::{
        Wiring,
        dead_letter::Destination,
        inline::InlineRules,
        migration::Decimals,
        walk::{Selector, Walk},
    },
    rules::{CompiledRule, FieldRule, MessageType, RuleContext},
    schema::RecordType,
    support::did_you_mean,
};

/// Compiles the lists of one plan, in the order in which they run.
pub(in crate::engine) struct Compiler<'a> {
    pub wiring: &'a Wiring,
    subject: &'a Subject,
    pub part: crate::RecordPart,
    positions: u32,
}

/// One list in its place.
#[derive(Clone, Copy)]
struct List<'a> {
    /// The contract that declares it, and the one that the record has after it.
    owner: &'a Contract,
    target: &'a Contract,
    phase: Phase,
    direction: Direction,
    record: &'a RecordType,
}

impl<'a> Compiler<'a> {
    pub fn new(wiring: &'a Wiring, subject: &'a Subject) -> Self {
        Self { wiring, subject, part: crate::RecordPart::Value, positions: 0 }
    }

    /// The domain rules of a write, with the checks that must see the record in clear.
    pub fn write_stages(&mut self, record: &RecordType) -> Result<Stages> {
        let settings = &self.wiring.settings;
        let monitor_position = self.next_position();
        let stages = self.own_rules(record, Phase::Domain, Direction::Write)?;
        let guards = |step: &Step| matches!(step.work, Work::Field { guards_branches: true, .. });
        let surveys = stages.steps().any(guards);
        let mut stages = stages.0;
        let mut later = stages.iter().skip_while(|it| !matches!(it, Stage::Rule(it) if guards(it)));
        if later.nth(1).is_some() {
            stages.push(Stage::CheckBranches);
        }
        let is_clear = |stage: &&Stage| !matches!(stage, Stage::Rule(step) if step.protects);
        let in_clear = stages.iter().take_while(is_clear).count();
        if let Some(Stage::Rule(first_encryption)) = stages.get_mut(in_clear) {
            first_encryption.surveys = surveys;
        }
        if let Some(monitor) = self.monitor(record, Direction::Write)? {
            // It counts as settled along with the rule before it.
            let before = stages[..in_clear].iter().rev().find_map(|stage| match stage {
                Stage::Rule(step) => Some(step.position),
                _ => None,
            });
            stages.insert(in_clear, Stage::Monitor(before.unwrap_or(monitor_position), monitor));
        }
        let validation = settings.validates_writes.filter(|_| record.format() == Format::Json);
        let inline = match settings.inline_rules {
            Some(when) => InlineRules::new(self, record)?.map(|rules| (when, Stage::Inline(rules))),
            None => None,
        };
        let validation = validation.map(|when| (when, Stage::Validate));
        let (first, later): (Vec<_>, Vec<_>) =
            validation.into_iter().chain(inline).partition(|(when, _)| *when == When::First);
        for (at, checks) in [(in_clear, later), (0, first)] {
            stages.splice(at..at, checks.into_iter().map(|(_, stage)| stage));
        }
        Ok(Stages(stages))
    }

    /// The domain rules of a read, then the checks.
    pub fn read_stages(&mut self, record: &RecordType, is_migrated: bool) -> Result<Stages> {
        let mut stages = self.own_rules(record, Phase::Domain, Direction::Read)?;
        if record.format() == Format::Json && (is_migrated || self.wiring.settings.validates_reads)
        {
            stages.0.push(Stage::Validate);
        }
        if let Some(monitor) = self.monitor(record, Direction::Read)? {
            stages.0.push(Stage::Monitor(self.next_position(), monitor));
        }
        Ok(stages)
    }

    pub fn own_rules(
        &mut self,
        record: &RecordType,
        phase: Phase,
        direction: Direction,
    ) -> Result<Stages> {
        let owner = record.contract();
        self.list(List { owner, target: owner, phase, direction, record })
    }

    /// The rules between two neighbouring versions, which the newer one declares.
    pub fn migration_rules(
        &mut self,
        source: &RecordType,
        target: &RecordType,
        direction: Direction,
    ) -> Result<Stages> {
        let newer = if direction == Direction::Upgrade { target } else { source };
        let (owner, target, phase) = (newer.contract(), target.contract(), Phase::Migration);
        self.list(List { owner, target, phase, direction, record: source })
    }

    /// Gives `use_it` the context of a rule on a value of `message_type`.
    pub fn in_context<T>(
        &self,
        (rule, contract, direction): (&Rule, &Contract, Direction),
        message_type: Option<MessageType<'_>>,
        use_it: impl FnOnce(&RuleContext<'_>) -> T,
    ) -> T {
        let settings = &self.wiring.settings;
        let properties = settings.properties.for_executor(&rule.name, &rule.rule_type);
        use_it(&RuleContext {
            limits: settings.limits,
            fast_paths: settings.fast_paths,
            part: self.part,
            message_type,
            ..RuleContext::new(rule, contract, self.subject, direction, &properties)
        })
    }

    fn monitor(
        &self,
        record: &RecordType,
        direction: Direction,
    ) -> Result<Option<Box<dyn crate::rules::MessageRule>>> {
        let Some(monitor) = &self.wiring.monitor else { return Ok(None) };
        let rule = Rule::condition("monitor", "MONITOR", RuleMode::WriteRead);
        let message_type =
            MessageType { shape: record.shape(), node: record.node, json_form: false };
        self.in_context((&rule, record.contract(), direction), Some(message_type), |context| {
            monitor.attach(context)
        })
    }

    fn list(&mut self, list: List<'_>) -> Result<Stages> {
        let mut rules = Vec::new();
        for rule in list.owner.rules(list.phase) {
            if rule.mode.runs_in(list.direction) && self.wiring.is_enabled(rule, list.owner)? {
                rules.push(rule);
            }
        }
        let mut order: Vec<_> = (0..rules.len()).collect();
        if list.direction.is_reverse() {
            order.reverse();
        }
        let scales_at_risk = Decimals::scales_at_risk(list.record.shape(), list.record.shape());
        let (mut stages, mut has_known_type) = (Vec::new(), true);
        for index in order {
            let rule = rules[index];
            let protects = self.wiring.protects(rule);
            let is_typed = has_known_type && !is_inherited(rule, list);
            let work = match self.work(rule, list, is_typed, protects) {
                Ok(Work::Field { .. }) if is_shadowed(rule, &rules[..index]) => Work::Shadowed,
                Ok(work) => work,
                Err(error) if error.is_retriable() => return Err(error),
                Err(error) => {
                    let seals = protects && list.phase == Phase::Domain;
                    let walk = (seals && list.direction == Direction::Read)
                        .then(|| self.walk(rule, None, list, protects).ok());
                    Work::Broken(error, walk.flatten())
                }
            };
            // Between the rules of a migration, the record has neither version's type.
            has_known_type &= list.phase != Phase::Migration || rule.kind == RuleKind::Condition;
            stages.push(Stage::Rule(Box::new(Step {
                rule: rule.clone(),
                position: self.next_position(),
                direction: list.direction,
                subject: self.subject.clone(),
                protects,
                surveys: false,
                scales_at_risk: scales_at_risk.clone(),
                work,
                on_success: self.act(rule, list, "onSuccess", &rule.on_success, Act::Continue),
                on_failure: self.act(rule, list, "onFailure", &rule.on_failure, Act::Fail),
                passed: self.counter(rule, list.direction, "passed"),
                failed: self.counter(rule, list.direction, "failed"),
            })));
        }
        Ok(Stages(stages))
    }

    fn work(&self, rule: &Rule, list: List<'_>, is_typed: bool, protects: bool) -> Result<Work> {
        let executor = self.wiring.executor(&rule.rule_type).ok_or_else(|| {
            let known = self.wiring.executors.iter().map(|executor| executor.rule_type());
            let hint = did_you_mean(&rule.rule_type, known);
            invalid_rule(format!("no executor runs rules of type `{}`{hint}", rule.rule_type))
        })?;
        let (record, json_form) = (list.record, list.phase == Phase::Migration);
        let message_type = MessageType { shape: record.shape(), node: record.node, json_form };
        // Expressions are checked against the JSON form whose unions are wrapped.
        let is_bare = json_form && self.wiring.settings.bare_unions;
        let is_typed = is_typed && !(is_bare && record.format() == Format::Avro);
        let place = (rule, list.target, list.direction);
        let compiled =
            self.in_context(place, is_typed.then_some(message_type), |it| executor.compile(it))?;
        match (compiled, list.phase) {
            (CompiledRule::Payload(compiled), Phase::Encoding) => Ok(Work::Payload(compiled)),
            (CompiledRule::Payload(_), _) => Err(invalid_rule("it belongs in `encodingRules`")),
            (CompiledRule::Message(_), Phase::Encoding) => {
                Err(invalid_rule("it cannot run on bytes, so not in `encodingRules`"))
            }
            (CompiledRule::Message(compiled), _) => Ok(Work::Message(compiled)),
            (CompiledRule::Field(compiled), Phase::Domain) => {
                let walk = self.walk(rule, Some(&*compiled), list, protects)?;
                let guards_branches =
                    protects && list.direction == Direction::Write && walk.depends_on_values();
                Ok(Work::Field { rule: compiled, walk, guards_branches })
            }
            (CompiledRule::Field(_), _) => Err(invalid_rule("it belongs in `domainRules`")),
        }
    }

    fn walk(
        &self,
        rule: &Rule,
        compiled: Option<&dyn FieldRule>,
        list: List<'_>,
        protects: bool,
    ) -> Result<Walk> {
        let prunes = self.wiring.settings.fast_paths;
        Walk::new(
            list.record,
            &Selector {
                tags: &rule.tags,
                reach: self.wiring.settings.tag_reach,
                protects: protects.then_some(list.direction),
                could_act: &|site| !prunes || compiled.is_none_or(|rule| rule.selects(site)),
                needs_full_names: compiled.is_some_and(|rule| rule.reads_full_name()),
                all_branches: false,
            },
        )
    }

    fn act(&self, rule: &Rule, list: List<'_>, key: &str, own: &Option<String>, usual: Act) -> Act {
        let text = self.wiring.override_of(rule, key).map(|(_, text)| text).or(own.as_deref());
        let text = text.unwrap_or_default();
        let name = match text.split_once(',') {
            Some((_, backward)) if list.direction.is_reverse() => backward,
            Some((forward, _)) => forward,
            None => text,
        };
        let custom = |action: &&Arc<dyn crate::rules::Action>| {
            action.action_type().eq_ignore_ascii_case(name.trim())
        };
        match (name.trim(), self.wiring.actions.iter().rfind(custom)) {
            ("", _) => usual,
            ("NONE", _) => Act::Continue,
            ("ERROR", _) => Act::Fail,
            (_, Some(action)) => Act::Custom(Arc::clone(action)),
            (name, None) if name.eq_ignore_ascii_case("DLQ") => {
                Destination::of(&self.wiring.settings.properties, rule, list.target)
                    .map_or_else(Act::Broken, Act::DeadLetter)
            }
            (name, None) => {
                let known = self.wiring.actions.iter().map(|action| action.action_type());
                let hint = did_you_mean(name, known.chain(["NONE", "ERROR", "DLQ"]));
                Act::Broken(invalid_rule(format!(
                    "`{key}` names the unknown action `{name}`{hint}"
                )))
            }
        }
    }

    fn counter(&self, rule: &Rule, direction: Direction, outcome: &'static str) -> Counter {
        if !self.wiring.settings.counts_rules {
            return Counter::noop();
        }
        metrics::counter!(
            "kafka_contracts_rule_total",
            "subject" => self.subject.to_string(),
            "rule" => rule.name.clone(),
            "direction" => direction.as_str(),
            "outcome" => outcome,
        )
    }

    fn next_position(&mut self) -> u32 {
        self.positions += 1;
        self.positions - 1
    }
}

impl Wiring {
    /// The client's override decides, then the rule set's `enableAt`, then the rule's own flag.
    pub fn is_enabled(&self, rule: &Rule, contract: &Contract) -> Result<bool> {
        if let Some((key, _)) = self.override_of(rule, "disabled")
            && let Some(disabled) = self.settings.properties.flag(&key)?
        {
            return Ok(!disabled);
        }
        let here = self.settings.environment.as_deref().unwrap_or("CLIENT");
        let runs_here = match contract.rule_set.as_ref().and_then(|rules| rules.enable_at) {
            None | Some(EnableAt::All) => true,
            Some(EnableAt::Client) => here.eq_ignore_ascii_case("CLIENT"),
            Some(EnableAt::Gateway) => here.eq_ignore_ascii_case("GATEWAY"),
            Some(EnableAt::Server) => here.eq_ignore_ascii_case("SERVER"),
            Some(EnableAt::None) => false,
        };
        Ok(runs_here && !rule.disabled)
    }

    fn override_of(&self, rule: &Rule, what: &str) -> Option<(String, &str)> {
        let by_type = format!("_{}_", rule.rule_type.to_ascii_uppercase());
        [&rule.name, &by_type, "_default_"].into_iter().find_map(|scope| {
            let key = format!("rule.executors.{scope}.{what}");
            self.settings.properties.get(&key).map(|value| (key, value))
        })
    }
}

/// A version that is registered without rules gets those of the one before. An upgrade then runs
/// once more, on a record that lacks the fields which it moved.
fn is_inherited(rule: &Rule, list: List<'_>) -> bool {
    list.direction == Direction::Upgrade && list.record.contract().rules(list.phase).contains(rule)
}

fn is_shadowed(rule: &Rule, earlier: &[&Rule]) -> bool {
    let is_twin = |other: &&Rule| {
        (other.kind, other.mode, &other.tags) == (rule.kind, rule.mode, &rule.tags)
            && other.has_type(&rule.rule_type)
    };
    rule.kind == RuleKind::Transform && !rule.tags.is_empty() && earlier.iter().any(is_twin)
}

fn invalid_rule(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidRule, message)
}
