//! Plans: what a contract asks of each record, compiled once and run without I/O or locks.

mod ciphertexts;
mod dead_letter;
mod delivery;
mod inline;
mod journal;
mod migration;
mod read;
mod redaction;
mod scratch;
mod steps;
mod walk;
mod write;

use std::sync::Arc;

pub(crate) use dead_letter::{Content, Refusal};
pub(crate) use delivery::{BarePayload, Delivery, contains};
pub(crate) use journal::{Attempt, Journal, Stop};
pub(crate) use migration::Hop;
pub(crate) use read::ReadPlan;
pub(crate) use write::{Envelope, Sink, WritePlan};

use crate::{
    Result, Subject,
    config::Settings,
    coverage::{Coverage, Executors},
    rules::{Action, DeadLetterSink, Executor, Monitor},
    schema::Loaded,
    support::WeakCache,
};

/// All that plans are compiled with.
pub(crate) struct Wiring {
    pub settings: Settings,
    pub executors: Vec<Arc<dyn Executor>>,
    pub actions: Vec<Arc<dyn Action>>,
    pub sink: Option<Arc<dyn DeadLetterSink>>,
    pub monitor: Option<Arc<dyn Monitor>>,
    /// By a contract's serial. The plans that pass through a version share its coverage.
    pub coverages: WeakCache<(u64, Subject), Coverage>,
    pub migrations: migration::Compiled,
}

impl Wiring {
    fn executors(&self) -> Executors<'_> {
        Executors { all: &self.executors, properties: &self.settings.properties }
    }

    /// The coverage of a contract under this client's rule types and settings.
    pub fn coverage(&self, loaded: &Arc<Loaded>, subject: &Subject) -> Result<Arc<Coverage>> {
        let key = (loaded.serial, subject.clone());
        self.coverages.get(key, || Coverage::new(loaded, subject, &self.executors()))
    }
}
