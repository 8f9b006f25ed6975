//! Turns a sealing rule into its step.

use super::{Person, Seal};
use crate::{
    Direction, Result, Rule, RuleMode, TagReach,
    engine::{
        steps::{
            Work,
            compile::{Compiler, List, invalid_rule},
        },
        walk::{Selector, Walk},
    },
    rules::{CompiledRule, MessageType, Protection, SealRule},
};

impl Compiler<'_> {
    pub(in crate::engine::steps) fn seal_work(
        &self,
        at: usize,
        rule: Box<dyn SealRule>,
        list: List<'_>,
    ) -> Result<Work> {
        let (coverage, record) = (list.coverage, list.record);
        let Some(plan) = coverage.sealing(at, record.node, rule.field())? else {
            return Ok(Work::Idle);
        };
        let writes = list.direction == Direction::Write;
        let selector = Selector {
            coverage,
            rule: at,
            direction: list.direction,
            reach: TagReach::Everywhere,
            could_act: &|_| true,
            needs_full_names: false,
            takes_null: false,
        };
        let person = rule
            .person()
            .filter(|_| writes)
            .map(|expr| self.person(expr, &coverage.rules()[at].rule, list));
        let is_checked = writes && !(plan.is_plain && self.wiring.settings.fast_paths);
        // Another rule's ciphertext is not held to the schema.
        let follows_encryption = coverage.rules()[..at].iter().any(|it| {
            it.protection == Some(Protection::EncryptsFields) && it.runs_in(Direction::Write)
        });
        Ok(Work::Seal(Box::new(Seal {
            person: person.transpose().map_err(|error| error.context("`seal.person`"))?,
            leftovers: is_checked.then(|| Walk::new(record.node, &selector)).transpose()?,
            validates: is_checked
                && self.wiring.settings.validates_writes.is_some()
                && !follows_encryption,
            target: rule.field()?.to_owned(),
            rule,
            plan,
        })))
    }

    fn person(&self, expr: &str, of: &Rule, list: List<'_>) -> Result<Person> {
        let rule = Rule::transform(&of.name, "CEL", RuleMode::Write).with_expr(expr);
        let message_type =
            MessageType { shape: list.record.shape(), node: list.record.node, json_form: false };
        let executor = self
            .wiring
            .executors()
            .find("CEL")
            .ok_or_else(|| invalid_rule("it needs the `cel` feature"))?;
        match self.in_context((&rule, list.target, list.direction), Some(message_type), |it| {
            executor.compile(it)
        })? {
            CompiledRule::Message(compiled) => {
                Ok(Person::new(compiled, expr, self.wiring.settings.fast_paths))
            }
            _ => Err(invalid_rule("the `CEL` executor gives no rule on the whole message")),
        }
    }
}
