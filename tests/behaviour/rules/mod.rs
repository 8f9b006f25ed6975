//! The order of rules, what switches them on, and what follows them.

mod actions;
mod custom;
mod order;

use std::sync::{Arc, Mutex};

use kafka_contracts::{
    Builder, Contract, Error, ErrorKind, Result, Rule, RuleMode,
    rules::{Action, RuleEvent},
};

use crate::support::Topic;

/// Appends its name to the fields tagged `tag`.
fn append(name: &str, mode: RuleMode, tag: &str) -> Rule {
    Rule::transform(name, "CEL_FIELD", mode).with_tag(tag).with_expr(format!("value + '{name}'"))
}

fn check(name: &str, mode: RuleMode, expr: &str) -> Rule {
    Rule::condition(name, "CEL", mode).with_expr(expr)
}

fn on_success(mut rule: Rule, action: &str) -> Rule {
    rule.on_success = Some(action.into());
    rule
}

/// The action `NOTE`, which keeps a line for each call. It fails for a rule called `fatal`.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    fn topic(contract: Contract, set_up: impl FnOnce(Builder) -> Builder) -> (Topic, Self) {
        let notes = Self::default();
        (Topic::with(contract, |it| set_up(it.action(notes.clone()))), notes)
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Action for Notes {
    fn action_type(&self) -> &str {
        "NOTE"
    }

    fn run(&self, event: &RuleEvent<'_>) -> Result<()> {
        let outcome = event.error.map_or("passed", |error| error.kind().as_str());
        self.0.lock().unwrap().push(format!(
            "{} {} {outcome}",
            event.direction.as_str(),
            event.rule.name
        ));
        match &*event.rule.name {
            "fatal" => Err(Error::new(ErrorKind::Io, "the pager is broken")),
            _ => Ok(()),
        }
    }
}
