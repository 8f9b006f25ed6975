//! Turns a contract's rules into steps.

use std::sync::Arc;

use metrics::Counter;

use super::{
    Act, Role, Stage, Stages, Step, Work,
    stand_ins::{LeftEncrypted, Unusable},
};
use crate::{
    Contract, Direction, Error, ErrorKind, Format, Phase, RecordPart, Result, Rule, RuleKind,
    RuleMode, Subject, TagReach,
    config::When,
    coverage::{Coverage, CoveredRule, Disclosure, Need},
    engine::{
        Wiring,
        dead_letter::Destination,
        inline::InlineRules,
        walk::{Selector, Walk},
    },
    rules::{
        CompiledRule, FieldRule, MessageRule, MessageType, Protection, RuleContext, lineage::Kept,
    },
    schema::RecordType,
    support::did_you_mean,
};

/// Compiles the lists of one plan, in the order in which they run.
pub(in crate::engine) struct Compiler<'a> {
    pub wiring: &'a Wiring,
    pub subject: &'a Subject,
    pub part: RecordPart,
    /// The contracts that the plan's records pass through.
    pub disclosure: Disclosure,
    positions: u32,
}

/// One list in its place.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    /// The coverage of the contract that declares it.
    pub coverage: &'a Arc<Coverage>,
    /// The contract that the record has after it.
    pub target: &'a Contract,
    pub direction: Direction,
    pub record: &'a RecordType,
}

impl<'a> Compiler<'a> {
    /// `records` are the types that the plan gives a record, one after another.
    pub fn new<'r>(
        wiring: &'a Wiring,
        subject: &'a Subject,
        records: impl IntoIterator<Item = &'r RecordType>,
    ) -> Result<Self> {
        let mut contracts = Vec::<(Arc<Coverage>, _)>::new();
        for record in records {
            if contracts
                .last()
                .is_none_or(|(known, _)| !Arc::ptr_eq(known.loaded(), &record.loaded))
            {
                contracts.push((wiring.coverage(&record.loaded, subject)?, record.node));
            }
        }
        Ok(Self {
            wiring,
            subject,
            part: RecordPart::Value,
            disclosure: Disclosure(contracts),
            positions: 0,
        })
    }

    /// The coverage of one of the plan's contracts.
    pub fn coverage(&self, record: &RecordType) -> Result<Arc<Coverage>> {
        self.wiring.coverage(&record.loaded, self.subject)
    }

    /// The domain rules of a write, with the checks that must see the record in clear.
    pub fn write_stages(&mut self, record: &RecordType) -> Result<Stages> {
        let (settings, coverage) = (&self.wiring.settings, self.coverage(record)?);
        let monitor_position = self.next_positions(1);
        let stages = self.own_rules(record, Phase::Domain, Direction::Write)?;
        let guards = |step: &Step| matches!(step.work, Work::Field { guards_branches: true, .. });
        let surveys = stages.steps().any(guards);
        let mut stages = stages.0;
        let mut later = stages.iter().skip_while(|it| !matches!(it, Stage::Rule(it) if guards(it)));
        if later.nth(1).is_some() {
            stages.push(Stage::CheckBranches);
        }
        let is_clear = |stage: &&Stage| !matches!(stage, Stage::Rule(step) if step.is_outermost);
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
            Some(when) => {
                InlineRules::new(self, record, &coverage)?.map(|rules| (when, Stage::Inline(rules)))
            }
            None => None,
        };
        let validation = validation
            .map(|when| (when, Stage::Validate { fast_paths: self.wiring.settings.fast_paths }));
        let (first, later): (Vec<_>, Vec<_>) =
            validation.into_iter().chain(inline).partition(|(when, _)| *when == When::First);
        for (at, checks) in [(in_clear, later), (0, first)] {
            stages.splice(at..at, checks.into_iter().map(|(_, stage)| stage));
        }
        let has_person =
            |step: &Step| matches!(&step.work, Work::Seal(seal) if seal.person.is_some());
        if stages.iter().any(|it| matches!(it, Stage::Rule(step) if has_person(step))) {
            stages.insert(0, Stage::Identify);
        }
        Ok(Stages(stages))
    }

    /// Undoes the protection that `writer` put on its fields. `later` are the rules that follow, each
    /// with the coverage that it is in.
    pub fn decryption(
        &mut self,
        (writer, reader): (&RecordType, &RecordType),
        later: &[(Arc<Coverage>, usize)],
    ) -> Result<Stages> {
        let (coverage, of_reader) = (self.coverage(writer)?, self.coverage(reader)?);
        let list = List {
            coverage: &coverage,
            target: writer.contract(),
            direction: Direction::Read,
            record: writer,
        };
        let has_twin = |coverage: &Coverage, rule: &CoveredRule, direction| {
            let mut running =
                coverage.rules().iter().filter(|it| it.encrypts() && it.runs_in(direction));
            running.any(|it| {
                it.rule.has_type(&rule.rule.rule_type)
                    && (it.wants(&rule.rule.tags) || it.rule.tags.is_empty())
            })
        };
        let mut stages = Vec::new();
        for (at, rule) in coverage.rules().iter().enumerate().rev() {
            let is_one_way = rule.protection == Some(Protection::EncryptsFields)
                && rule.runs_in(Direction::Write)
                && !has_twin(&coverage, rule, Direction::Read);
            let undoes =
                rule.runs_in(Direction::Read) && coverage.is_outermost(at, Direction::Read);
            if rule.phase != Phase::Domain || !self.is_in_reach(rule) || !(undoes || is_one_way) {
                continue;
            }
            let work = match is_one_way && !has_twin(&of_reader, rule, Direction::Read) {
                true => self.field_work(at, Box::new(LeftEncrypted), list),
                false => self.work(at, list, true),
            };
            let mut step = self.step(at, list, work)?;
            if let Role::Decrypts { need, is_portable } = &mut step.role {
                *need =
                    coverage.need_of(at, writer.node, later.iter().map(|(it, at)| (&**it, *at)))?;
                // Another version may convert a decimal, and would make a number of its ciphertext.
                if writer.contract() != reader.contract()
                    && coverage.covers_a_decimal(at, writer.node)?
                {
                    *need = Need::Yes;
                }
                *is_portable = has_twin(&coverage, rule, Direction::Write);
            }
            stages.push(Stage::Rule(Box::new(step)));
        }
        Ok(Stages(stages))
    }

    /// The reader's domain rules, but for those that undo the writer's encryption.
    pub fn read_rules(&self, (writer, reader): (&RecordType, &RecordType)) -> Result<Vec<usize>> {
        let (of_writer, coverage) = (self.coverage(writer)?, self.coverage(reader)?);
        let has_run = |at: usize| {
            let is_same = |(other, it): (usize, &CoveredRule)| {
                it.rule == coverage.rules()[at].rule && of_writer.wraps_ciphertext(other)
            };
            coverage.wraps_ciphertext(at) && of_writer.rules().iter().enumerate().any(is_same)
        };
        let mut rules = coverage.running(Phase::Domain, Direction::Read);
        rules.retain(|&at| !coverage.rules()[at].encrypts() && !has_run(at));
        Ok(rules)
    }

    /// The [`read_rules`](Self::read_rules), then the checks.
    pub fn read_stages(
        &mut self,
        record: &RecordType,
        rules: &[usize],
        is_migrated: bool,
    ) -> Result<Stages> {
        let coverage = self.coverage(record)?;
        let list = List {
            coverage: &coverage,
            target: record.contract(),
            direction: Direction::Read,
            record,
        };
        let mut stages = self.list(rules, list)?;
        if record.format() == Format::Json && (is_migrated || self.wiring.settings.validates_reads)
        {
            stages.0.push(Stage::Validate { fast_paths: self.wiring.settings.fast_paths });
        }
        if let Some(monitor) = self.monitor(record, Direction::Read)? {
            stages.0.push(Stage::Monitor(self.next_positions(1), monitor));
        }
        Ok(stages)
    }

    pub fn own_rules(
        &mut self,
        record: &RecordType,
        phase: Phase,
        direction: Direction,
    ) -> Result<Stages> {
        let coverage = &self.coverage(record)?;
        self.list(
            &coverage.running(phase, direction),
            List { coverage, target: record.contract(), direction, record },
        )
    }

    /// The rules between two neighbouring versions, as positions in the coverage of the newer one.
    pub fn rules_between(
        &self,
        source: &RecordType,
        target: &RecordType,
        direction: Direction,
    ) -> Result<(Arc<Coverage>, Vec<usize>)> {
        let (older, newer) =
            if direction == Direction::Upgrade { (source, target) } else { (target, source) };
        let coverage = self.coverage(newer)?;
        let rules = coverage.migrations_from(older.contract(), direction);
        Ok((coverage, rules))
    }

    /// Their positions count from zero, so that any plan can take them.
    pub fn migration_rules(
        &mut self,
        source: &RecordType,
        target: &RecordType,
        direction: Direction,
    ) -> Result<Stages> {
        let (coverage, rules) = self.rules_between(source, target, direction)?;
        let list =
            List { coverage: &coverage, target: target.contract(), direction, record: source };
        let positions = std::mem::take(&mut self.positions);
        let stages = self.list(&rules, list);
        self.positions = positions;
        stages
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
    ) -> Result<Option<Box<dyn MessageRule>>> {
        let Some(monitor) = &self.wiring.monitor else { return Ok(None) };
        let rule = Rule::condition("monitor", "MONITOR", RuleMode::WriteRead);
        let message_type =
            MessageType { shape: record.shape(), node: record.node, json_form: false };
        self.in_context((&rule, record.contract(), direction), Some(message_type), |context| {
            monitor.attach(context)
        })
    }

    /// Confluent's clients take no rule from a reference.
    fn is_in_reach(&self, rule: &CoveredRule) -> bool {
        !rule.is_inherited() || self.wiring.settings.tag_reach == TagReach::Everywhere
    }

    fn list(&mut self, rules: &[usize], list: List<'_>) -> Result<Stages> {
        let (mut stages, mut has_known_type) = (Vec::new(), true);
        for &at in rules {
            let rule = &list.coverage.rules()[at];
            if self.is_in_reach(rule) {
                let work = self.work(at, list, has_known_type);
                stages.push(Stage::Rule(Box::new(self.step(at, list, work)?)));
            }
            // Between the rules of a migration, the record has neither version's type.
            has_known_type &=
                rule.phase != Phase::Migration || rule.rule.kind == RuleKind::Condition;
        }
        Ok(Stages(stages))
    }

    fn step(&mut self, at: usize, list: List<'_>, work: Result<Work>) -> Result<Step> {
        let covered = &list.coverage.rules()[at];
        let rule = &covered.rule;
        let role = match covered.protection {
            None => Role::Other,
            Some(Protection::Masks) => Role::Masks {
                reads_value: covered.lineage().is_none_or(|it| it.own_value != Kept::Nothing),
            },
            _ if list.direction == Direction::Write => Role::Encrypts,
            _ => Role::Decrypts { need: Need::Unknown, is_portable: true },
        };
        let work = match work {
            Ok(work) => work,
            Err(error) if error.is_retriable() => return Err(error),
            // A reader that takes none of the rule's values can do without it.
            Err(error)
                if matches!(role, Role::Decrypts { .. })
                    && covered.is_field_rule()
                    && covered.phase == Phase::Domain =>
            {
                self.field_work(at, Box::new(Unusable(error)), list)?
            }
            Err(error) => Work::Broken(error),
        };
        Ok(Step {
            rule: rule.clone(),
            position: self.next_positions(1),
            direction: list.direction,
            subject: self.subject.clone(),
            role,
            is_outermost: list.coverage.is_outermost(at, list.direction),
            surveys: false,
            work,
            on_success: self.act(rule, list, "onSuccess", &rule.on_success, Act::Continue),
            on_failure: self.act(rule, list, "onFailure", &rule.on_failure, Act::Fail),
            passed: self.counter(rule, list.direction, "passed"),
            failed: self.counter(rule, list.direction, "failed"),
        })
    }

    fn work(&self, at: usize, list: List<'_>, is_typed: bool) -> Result<Work> {
        let covered = &list.coverage.rules()[at];
        let (rule, phase) = (&covered.rule, covered.phase);
        let executor = self.wiring.executors().find(&rule.rule_type).ok_or_else(|| {
            let known = self.wiring.executors.iter().map(|executor| executor.rule_type());
            let hint = did_you_mean(&rule.rule_type, known);
            invalid_rule(format!("no executor runs rules of type `{}`{hint}", rule.rule_type))
        })?;
        let (record, json_form) = (list.record, phase == Phase::Migration);
        let message_type = MessageType { shape: record.shape(), node: record.node, json_form };
        // Expressions are checked against the JSON form whose unions are wrapped.
        let is_bare = json_form && self.wiring.settings.bare_unions;
        let is_typed = is_typed && !(is_bare && record.format() == Format::Avro);
        let contract =
            if covered.is_inherited() { list.coverage.owner_of(covered) } else { list.target };
        let place = (rule, contract, list.direction);
        let compiled =
            self.in_context(place, is_typed.then_some(message_type), |it| executor.compile(it))?;
        match (compiled, phase) {
            (CompiledRule::Payload(compiled), Phase::Encoding) => Ok(Work::Payload(compiled)),
            (CompiledRule::Payload(_), _) => Err(invalid_rule("it belongs in `encodingRules`")),
            (CompiledRule::Message(_), Phase::Encoding) => {
                Err(invalid_rule("it cannot run on bytes, so not in `encodingRules`"))
            }
            (CompiledRule::Message(_), _) if covered.is_inherited() => {
                Err(invalid_rule("a referenced contract's rule must be a field rule"))
            }
            (CompiledRule::Message(compiled), _) => Ok(Work::Message(compiled)),
            (CompiledRule::Field(compiled), Phase::Domain) => self.field_work(at, compiled, list),
            (CompiledRule::Seal(compiled), Phase::Domain) => {
                // An error here must not leave a reader with empty fields, so it is no stand-in's.
                Ok(self.seal_work(at, compiled, list).unwrap_or_else(Work::Broken))
            }
            (CompiledRule::Field(_) | CompiledRule::Seal(_), _) => {
                Err(invalid_rule("it belongs in `domainRules`"))
            }
        }
    }

    fn field_work(&self, at: usize, rule: Box<dyn FieldRule>, list: List<'_>) -> Result<Work> {
        let (settings, covered) = (&self.wiring.settings, &list.coverage.rules()[at]);
        let selector = Selector {
            coverage: list.coverage,
            rule: at,
            direction: list.direction,
            reach: settings.tag_reach,
            could_act: &|site| !settings.fast_paths || rule.selects(site),
            needs_full_names: rule.reads_full_name(),
            takes_null: rule.takes_null(),
        };
        let walk = Walk::new(list.record.node, &selector)?;
        let guards_branches =
            covered.encrypts() && list.direction == Direction::Write && walk.depends_on_values();
        Ok(Work::Field { rule, walk, guards_branches })
    }

    fn act(&self, rule: &Rule, list: List<'_>, key: &str, own: &Option<String>, usual: Act) -> Act {
        let text =
            self.wiring.executors().override_of(rule, key).map(|(_, text)| text).or(own.as_deref());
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

    /// Takes the next `count` positions, and gives the first.
    pub fn next_positions(&mut self, count: u32) -> u32 {
        self.positions += count;
        self.positions - count
    }
}

pub(super) fn invalid_rule(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidRule, message)
}
