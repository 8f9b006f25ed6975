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
use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError, Weak},
};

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
};

/// All that plans are compiled with.
pub(crate) struct Wiring {
    pub settings: Settings,
    pub executors: Vec<Arc<dyn Executor>>,
    pub actions: Vec<Arc<dyn Action>>,
    pub sink: Option<Arc<dyn DeadLetterSink>>,
    pub monitor: Option<Arc<dyn Monitor>>,
    /// By a contract's serial. The plans that pass through a version share its coverage.
    pub coverages: Mutex<HashMap<(u64, Subject), Weak<Coverage>>>,
}

impl Wiring {
    fn executors(&self) -> Executors<'_> {
        Executors { all: &self.executors, properties: &self.settings.properties }
    }

    /// The coverage of a contract under this client's rule types and settings.
    pub fn coverage(&self, loaded: &Arc<Loaded>, subject: &Subject) -> Result<Arc<Coverage>> {
        let all = || self.coverages.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (loaded.serial, subject.clone());
        if let Some(known) = all().get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let coverage = Arc::new(Coverage::new(loaded, subject, &self.executors())?);
        let mut all = all();
        if all.len() == all.capacity() {
            all.retain(|_, it| it.strong_count() > 0);
            let live = all.len();
            all.reserve(live);
        }
        all.insert(key, Arc::downgrade(&coverage));
        Ok(coverage)
    }
}
