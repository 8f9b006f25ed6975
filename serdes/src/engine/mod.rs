//! Plans: what a contract asks of each record, compiled once and run without I/O or locks.

mod dead_letter;
mod inline;
mod journal;
mod migration;
mod read;
mod scratch;
mod steps;
mod walk;
mod write;

use std::sync::Arc;

pub(crate) use dead_letter::{Content, Refusal};
pub(crate) use journal::{Journal, Run, Stop};
pub(crate) use migration::Hop;
pub(crate) use read::{ReadPlan, Source};
pub(crate) use walk::patterns;
pub(crate) use write::{Envelope, Sink, WritePlan};

use crate::{
    Rule,
    config::Settings,
    rules::{Action, DeadLetterSink, Executor, Monitor},
};

/// All that plans are compiled with.
pub(crate) struct Wiring {
    pub settings: Settings,
    pub executors: Vec<Arc<dyn Executor>>,
    pub actions: Vec<Arc<dyn Action>>,
    pub sink: Option<Arc<dyn DeadLetterSink>>,
    pub monitor: Option<Arc<dyn Monitor>>,
}

impl Wiring {
    /// Of several executors for one type, the last given.
    fn executor(&self, rule_type: &str) -> Option<&dyn Executor> {
        let found =
            self.executors.iter().rfind(|it| it.rule_type().eq_ignore_ascii_case(rule_type));
        found.map(|executor| &**executor)
    }

    /// Whether the rule keeps values secret: the two encryption types, and any that the client adds.
    pub fn protects(&self, rule: &Rule) -> bool {
        let settings = self.settings.properties.scoped("rule.actions", "dlq", "DLQ");
        let added = settings.get("dlq.redact.rule.types").unwrap_or_default().split(',');
        let mut types = added.map(str::trim).chain(["ENCRYPT", "ENCRYPT_PAYLOAD"]);
        types.any(|rule_type| !rule_type.is_empty() && rule.has_type(rule_type))
    }
}
