//! What follows a rule: `onSuccess` and `onFailure`.

use std::sync::Arc;

use super::{Role, Step, Work, rule_failed};
use crate::{
    Direction, Error, ErrorKind, RuleKind, ValueRef,
    engine::{
        Attempt, Content, Refusal, Stop,
        ciphertexts::{self, Left},
        dead_letter::Destination,
        journal::Wait,
    },
    error::Segment,
    rules::{Action, Halt, Reason, RuleEvent},
};

pub(in crate::engine) enum Act {
    Continue,
    Fail,
    DeadLetter(Destination),
    Custom(Arc<dyn Action>),
    /// The action is unknown or misspelt.
    Broken(Error),
}

impl Step {
    /// Runs the action that `result` calls for. After `Ok` the record goes on.
    #[inline(never)]
    pub(super) fn settle(
        &self,
        result: Result<(), Halt>,
        message: Option<ValueRef<'_>>,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        let position = run.first_position + self.position;
        let error = match result.map_err(|halt| *halt.0) {
            Ok(()) => None,
            Err(Reason::Failed(error)) => Some(error),
            Err(Reason::Deferred) => return Ok(()),
            Err(Reason::NeedsPlaintext(rule)) => {
                let left = Left { rule, reason: ciphertexts::Reason::Deferred };
                return Err(run.journal.demand(left, position, "a rule reads the value"));
            }
            Err(Reason::Waiting(load)) => match run.journal.failed_load(position) {
                Some(error) => Some(error.clone()),
                None => {
                    return Err(Stop::Waiting(Box::new(Wait {
                        rule: position,
                        reached: position,
                        load: Some(load),
                    })));
                }
            },
        };
        let error = error.map(|error| run.disclosure.apply(self.blame(error)));
        let error = match error {
            Some(error) if !run.journal.erased.is_empty() && !error.is_retriable() => {
                let error = error
                    .remark("the record's person was forgotten, so its sealed fields are empty");
                // A condition was written for whole records, and must not keep an erased one from being read.
                if self.rule.kind == RuleKind::Condition && !matches!(self.work, Work::Broken(_)) {
                    run.journal.tolerated.push(error);
                    return Ok(());
                }
                Some(error)
            }
            other => other,
        };
        self.count(if error.is_some() { &self.failed } else { &self.passed }, run);
        let is_first_time = run.journal.is_unsettled(position);
        let or_success = |error: Option<Error>| {
            error.unwrap_or_else(|| self.blame(rule_failed("its `onSuccess` refuses the record")))
        };
        match if error.is_some() { &self.on_failure } else { &self.on_success } {
            Act::Continue => {}
            Act::Fail => return Err(or_success(error).into()),
            Act::DeadLetter(_) => return Err(self.refuse(error.is_some(), or_success(error))),
            Act::Broken(broken) => return Err(self.blame(broken.clone()).into()),
            Act::Custom(action) if is_first_time => {
                let (rule, subject, direction) = (&self.rule, &self.subject, self.direction);
                let (topic, error) = (run.topic, error.as_ref());
                let event = RuleEvent { rule, subject, topic, direction, error, message };
                action.run(&event).map_err(|error| error.with_rule(&rule.name))?;
            }
            Act::Custom(_) => {}
        }
        let Some(error) = error else { return Ok(()) };
        // An outage says nothing about the record, so it is no reason to pass it on without the rule.
        if error.is_retriable() || !self.may_go_on() || self.is_slip(&error) {
            return Err(error.into());
        }
        if is_first_time && self.hides() {
            let subject = self.subject.as_str();
            tracing::warn!(subject, %error, "the rule's `onFailure` lets values pass in clear");
        }
        if let (Role::Decrypts { .. }, Some(ciphertexts)) =
            (self.role, &mut run.journal.ciphertexts)
        {
            ciphertexts.refusals.push((position, error.clone()));
        }
        run.journal.tolerated.push(error);
        Ok(())
    }

    /// Whether an action may let a record go on after the rule has failed. A protecting rule that
    /// does not compile is a slip in the contract, and a payload that stays encrypted cannot be decoded.
    /// Sealed fields that stay empty would pass for erased ones.
    pub(super) fn may_go_on(&self) -> bool {
        !matches!(
            (self.role, &self.work),
            (Role::Encrypts | Role::Masks { .. } | Role::Decrypts { .. }, Work::Broken(_))
                | (Role::Decrypts { .. }, Work::Payload(_))
                | (_, Work::Seal(_))
        )
    }

    /// Whether a protecting rule has failed for what it says, and not for the record.
    pub(super) fn is_slip(&self, error: &Error) -> bool {
        self.hides() && error.kind() == ErrorKind::InvalidRule
    }

    /// Ends the record as the action does, if that is `DLQ`. An outage makes no dead letter.
    pub fn refuse(&self, has_failed: bool, error: Error) -> Stop {
        match if has_failed { &self.on_failure } else { &self.on_success } {
            Act::DeadLetter(destination) if !error.is_retriable() => {
                Stop::Refused(Box::new(Refusal {
                    error,
                    has_failed,
                    direction: self.direction,
                    subject: self.subject.clone(),
                    destination: destination.clone(),
                    content: Content::Consumed,
                    message: None,
                }))
            }
            _ => Stop::Failed(error),
        }
    }

    pub fn blame(&self, error: Error) -> Error {
        let migrates = matches!(self.direction, Direction::Upgrade | Direction::Downgrade);
        let error = match error.kind() {
            ErrorKind::RuleFailed | ErrorKind::InvalidValue if migrates => {
                error.with_kind(ErrorKind::Migration)
            }
            _ => error,
        };
        // A name that the expression spells out is the contract's own, and no value of the record.
        let is_spelt_out = |name: &str| {
            self.rule.expr.as_ref().is_some_and(|it| {
                ["'", "\""].iter().any(|quote| it.contains(&format!("{quote}{name}{quote}")))
            })
        };
        let path = error.segments().iter().map(|segment| match segment {
            Segment::Member(name) if is_spelt_out(name) => segment.clone().shown(),
            _ => segment.clone(),
        });
        let path = path.collect();
        error.at(path).with_rule(&self.rule.name)
    }
}
