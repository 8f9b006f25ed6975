//! What follows a rule: `onSuccess` and `onFailure`.

use std::sync::Arc;

use super::{Step, Work, rule_failed};
use crate::{
    Direction, Error, ErrorKind, ValueRef,
    engine::{Content, Refusal, Run, Stop, dead_letter::Destination},
    rules::{Action, Halt, RuleEvent},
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
        run: &mut Run<'_>,
    ) -> Result<(), Stop> {
        let error = match result.map_err(Halt::into_load) {
            Ok(()) => None,
            Err(Err(error)) => Some(error),
            Err(Ok(load)) => match run.journal.failed_load(self.position) {
                Some(error) => Some(error.clone()),
                None => return Err(Stop::Waiting(Box::new((self.position, load)))),
            },
        };
        let error = error.map(|error| self.blame(error));
        self.count(if error.is_some() { &self.failed } else { &self.passed }, run);
        let is_first_time = self.position >= run.journal.settled;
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
        if self.protects && self.cannot_go_on_after(&error) {
            return Err(error.into());
        }
        if is_first_time && self.protects && self.direction == Direction::Write {
            let subject = self.subject.as_str();
            tracing::warn!(subject, %error, "the rule's `onFailure` lets values be written in clear");
        }
        run.journal.tolerated.push(error);
        Ok(())
    }

    /// An outage is no reason to write in clear, and a payload that stays sealed cannot be decoded.
    fn cannot_go_on_after(&self, error: &Error) -> bool {
        match self.direction {
            Direction::Write => error.is_retriable(),
            _ => matches!(self.work, Work::Payload(_) | Work::Broken(_, None)),
        }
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
        error.with_rule(&self.rule.name)
    }
}
