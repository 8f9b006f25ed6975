//! One list of rules, compiled: their order, what each does, and what follows it.

mod actions;
mod branches;
mod compile;
mod fields;
mod message;
mod seal;
mod stand_ins;

use futures_util::future::BoxFuture;
use metrics::Counter;

pub(super) use self::{actions::Act, compile::Compiler, seal::Buffers as SealBuffers};
use super::{
    Attempt, Stop,
    inline::InlineRules,
    scratch::{Draft, Tools},
    walk::Walk,
};
use crate::{
    Direction, Error, ErrorKind, Result, Rule, RuleKind, Subject,
    coverage::Need,
    record::Document,
    rules::{FieldOutcome, FieldRule, Halt, MessageRule, PayloadRule},
    schema::{Detail, RecordType},
    shape::NodeId,
};

/// The domain rules of one direction with the checks among them, or a chain's migration rules.
#[derive(Default)]
pub(super) struct Stages(pub Vec<Stage>);

pub(super) enum Stage {
    Rule(Box<Step>),
    /// JSON Schema validation.
    Validate {
        fast_paths: bool,
    },
    /// Makes sure that the rules after an encryption rule left its JSON branches as they were.
    CheckBranches,
    /// Finds out, for the sealing rules, whom the record is about.
    Identify,
    Inline(Box<InlineRules>),
    Monitor(u32, Box<dyn MessageRule>),
}

pub(super) struct Step {
    pub rule: Rule,
    /// Its place among all the rules of a plan, from [`Attempt::first_position`].
    position: u32,
    direction: Direction,
    subject: Subject,
    role: Role,
    /// It runs after the checks on write, or under the writer's version on read.
    is_outermost: bool,
    /// It is the first encryption rule, and one of them guards its branches.
    surveys: bool,
    pub work: Work,
    pub on_success: Act,
    pub on_failure: Act,
    passed: Counter,
    failed: Counter,
}

/// What a rule has to do with keeping values secret.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Encrypts,
    Decrypts {
        /// Whether a later rule reads one of its values.
        need: Need,
        /// Whether the same contract encrypts those values. If not, a record may have them in clear.
        is_portable: bool,
    },
    Masks {
        reads_value: bool,
    },
    Other,
}

#[repr(u8)]
pub(super) enum Work {
    Message(Box<dyn MessageRule>),
    Field {
        rule: Box<dyn FieldRule>,
        walk: Walk,
        guards_branches: bool,
    },
    Payload(Box<dyn PayloadRule>),
    Seal(Box<seal::Seal>),
    /// It covers nothing in this schema.
    Idle,
    /// It fails on every record.
    Broken(Error),
}

impl Stages {
    #[inline]
    pub fn run(
        &self,
        record: &RecordType,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        for stage in &self.0 {
            match stage {
                Stage::Rule(step) if step.is_left_out(run) => {}
                Stage::Rule(step) => {
                    let result = self.apply(step, record, draft, tools, run);
                    if result.is_ok() && matches!(step.on_success, Act::Continue) {
                        step.count(&step.passed, run);
                    } else {
                        let document = Document { tape: &draft.tape, shape: record.shape() };
                        step.settle(result, Some(document.at(draft.root)), run)?;
                    }
                }
                Stage::Identify => seal::identify(self, record, draft, tools),
                _ if run.only_protecting => {}
                Stage::Validate { fast_paths } => {
                    validate(record, draft, *fast_paths, run.journal)?
                }
                Stage::CheckBranches => branches::check_all(self, record, draft, tools, run)?,
                Stage::Inline(rules) => {
                    rules.check(record, draft, &mut tools.trail, run.disclosure)?
                }
                Stage::Monitor(position, monitor) if *position >= run.journal.settled => {
                    let document = Document { tape: &draft.tape, shape: record.shape() };
                    let _ = monitor.apply(document.at(draft.root));
                }
                Stage::Monitor(..) => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn apply(
        &self,
        step: &Step,
        record: &RecordType,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<(), Halt> {
        if step.surveys {
            branches::survey(self, draft, tools)?;
        }
        match &step.work {
            Work::Message(rule) => message::apply(step, &**rule, record, draft),
            Work::Field { rule, walk, guards_branches: false } => {
                fields::apply(step, (&**rule, walk), record, draft, tools, run.journal)
            }
            Work::Field { rule, walk, .. } => {
                branches::check(step, walk, record, draft, tools)?;
                fields::apply(step, (&**rule, walk), record, draft, tools, run.journal)?;
                branches::check(step, walk, record, draft, tools)
            }
            Work::Broken(error) => Err(error.clone().into()),
            Work::Seal(seal) => seal.apply(step, record, draft, tools, run),
            Work::Payload(_) | Work::Idle => Ok(()),
        }
    }

    /// Fails if these rules have left a value encrypted that a later rule reads.
    #[cold]
    pub fn refuse_needed_ciphertext(&self, journal: &mut super::Journal) -> Result<(), Stop> {
        let is_needed = |rule: u32| {
            self.steps().any(|it| {
                it.position == rule && matches!(it.role, Role::Decrypts { need: Need::Yes, .. })
            })
        };
        let left = journal
            .left_encrypted()
            .and_then(|it| it.iter().map(|(_, left)| left).find(|it| is_needed(it.rule)));
        left.map_or(Ok(()), |left| Err(journal.demand(left, 0, "a later rule reads the value")))
    }

    /// The fields that the rules go to or through, by record and position, if neither they nor their
    /// actions can look at any other.
    pub fn fields_in_reach(&self) -> Option<Vec<(NodeId, usize)>> {
        let is_plain = |action| matches!(action, &Act::Continue | &Act::Fail);
        let fields = self.0.iter().map(|stage| {
            let Stage::Rule(step) = stage else { return None };
            let Work::Field { rule, walk: Walk::Typed(walk), .. } = &step.work else { return None };
            (!rule.reads_parent() && is_plain(&step.on_success) && is_plain(&step.on_failure))
                .then_some(&walk.fields[..])
        });
        Some(fields.collect::<Option<Vec<_>>>()?.concat())
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.0.iter().filter_map(|it| if let Stage::Rule(step) = it { Some(&**step) } else { None })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs encoding rules on `original`, or on `current` if there is none. If the result is not
    /// `original`, it is in `current`, and this returns true.
    pub fn run_on_payload(
        &self,
        mut original: Option<&[u8]>,
        current: &mut Vec<u8>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<bool, Stop> {
        for step in self.steps() {
            if step.is_left_out(run) {
                continue;
            }
            let output = &mut tools.output;
            output.bytes.clear();
            output.text.clear();
            let outcome = match &step.work {
                Work::Payload(rule) => rule.apply(original.unwrap_or(current), output),
                Work::Broken(error) => Err(error.clone().into()),
                _ => Ok(FieldOutcome::Pass),
            };
            let result = outcome.and_then(|outcome| match outcome {
                FieldOutcome::Pass => Ok(()),
                FieldOutcome::Fail => Err(step.violation().into()),
                FieldOutcome::Bytes => {
                    step.may_replace()?;
                    std::mem::swap(current, &mut output.bytes);
                    original = None;
                    Ok(())
                }
                _ => Err(rule_failed("the result of an encoding rule must be bytes").into()),
            });
            step.settle(result, None, run)?;
        }
        Ok(original.is_none())
    }

    /// What the first record would wait for, and the failures that every record would meet.
    pub fn warm_ups(&self) -> impl Iterator<Item = BoxFuture<'static, Result<()>>> {
        self.0.iter().filter_map(|stage| match stage {
            Stage::Rule(step) => step.warm_up(),
            Stage::Inline(rules) => {
                rules.broken().map(|error| Box::pin(std::future::ready(Err(error))) as _)
            }
            _ => None,
        })
    }
}

impl Step {
    /// A header can switch a rule off, but never one that keeps values secret.
    #[inline]
    fn is_left_out(&self, run: &Attempt<'_>) -> bool {
        match self.role {
            Role::Other => {
                run.only_protecting && !self.is_outermost
                    || run.skipped == Some(self.rule.name.as_bytes())
            }
            Role::Masks { .. } => run.only_protecting && self.direction == Direction::Read,
            _ => false,
        }
    }

    #[inline]
    fn count(&self, counter: &Counter, run: &Attempt<'_>) {
        if run.journal.is_unsettled(run.first_position + self.position) {
            counter.increment(1);
        }
    }

    /// Whether it puts protection on values, so that going past its failure leaves them in clear.
    fn hides(&self) -> bool {
        matches!(self.role, Role::Encrypts | Role::Masks { .. })
    }

    /// The error that it would give for each value of this type, unless its action goes past that.
    pub fn check_type(&self, field_type: crate::rules::FieldType) -> Result<()> {
        let Work::Field { rule, .. } = &self.work else { return Ok(()) };
        let goes_on = matches!(self.on_failure, Act::Continue | Act::Custom(_));
        rule.check_type(field_type)
            .or_else(|error| if goes_on && !self.is_slip(&error) { Ok(()) } else { Err(error) })
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        let fail = |error: &Error| {
            Some(Box::pin(std::future::ready(Err(error.clone()))) as BoxFuture<'static, _>)
        };
        let load = match (&self.work, &self.on_success, &self.on_failure) {
            (_, Act::Broken(error), _) | (_, _, Act::Broken(error)) => fail(error),
            (_, Act::Fail | Act::DeadLetter(_), _) => {
                fail(&rule_failed("its `onSuccess` refuses every record"))
            }
            (Work::Broken(error), ..) => fail(error),
            (Work::Field { rule, .. }, ..) => rule.warm_up(),
            (Work::Payload(rule), ..) => rule.warm_up(),
            (Work::Seal(seal), ..) => Some(seal.rule.warm_up()),
            (Work::Message(_) | Work::Idle, ..) => None,
        }?;
        let name = self.rule.name.clone();
        let is_tolerated = matches!(self.on_failure, Act::Continue)
            && matches!(self.on_success, Act::Continue | Act::Custom(_))
            && self.may_go_on();
        Some(Box::pin(async move {
            match load.await {
                Err(error) if !is_tolerated || error.is_retriable() => Err(error.with_rule(name)),
                _ => Ok(()),
            }
        }))
    }

    #[inline]
    fn may_replace(&self) -> Result<()> {
        match self.rule.kind {
            RuleKind::Transform => Ok(()),
            RuleKind::Condition => Err(rule_failed("the result of a condition must be a boolean")),
        }
    }

    /// In the words of Confluent's clients, which put them in dead letters.
    #[cold]
    fn violation(&self) -> Error {
        let Rule { name, doc, expr, .. } = &self.rule;
        let message = (doc.clone().filter(|doc| !doc.is_empty()))
            .or_else(|| expr.as_ref().map(|expr| format!("Expr failed: '{expr}'")))
            .unwrap_or_else(|| format!("Condition failed: '{name}'"));
        Error::new(ErrorKind::Violation, message)
    }
}

/// Ciphertext that a reader may not decrypt cannot be held to the schema's rules for strings.
#[inline]
fn validate(
    record: &RecordType,
    draft: &Draft<'_>,
    fast_paths: bool,
    journal: &super::Journal,
) -> Result<()> {
    let Detail::Json(schema) = &record.loaded.schema.detail else { return Ok(()) };
    let (tape, root) = (&draft.tape, &draft.tape.cells[draft.root]);
    if fast_paths && schema.vouches_for(tape, root)
        || journal.left_encrypted().is_some() && schema.test.passes_but_for_strings(tape, root)?
    {
        return Ok(());
    }
    schema.test.check(tape, root)
}

#[cold]
fn rule_failed(message: &str) -> Error {
    Error::new(ErrorKind::RuleFailed, message)
}
