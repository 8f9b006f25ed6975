//! The counters of the open window. A record only adds to them, without a lock.

use std::sync::{
    Arc,
    atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
};

use super::{Measurement, Objective, Probe, ServiceLevels};
use crate::support::now_ms;
use crate::{
    Subject, ValueRef,
    rules::{Halt, MessageRule, Outcome},
};

const NO_AGE: i64 = i64::MIN;

/// The records under one set of service levels.
pub(super) struct Meter {
    pub levels: ServiceLevels,
    pub owner: Option<String>,
    records: AtomicU64,
    clock: Option<Probe>,
    greatest_age_ms: AtomicI64,
    /// Nulls and other values are counted apart, so that no race makes a share above 1.
    nulls: Vec<(Probe, AtomicU64, AtomicU64)>,
}

/// What a plan shows its records to.
pub(super) struct Tap {
    /// The records of every version of the subject.
    pub volume: Arc<AtomicU64>,
    pub meter: Option<Arc<Meter>>,
}

impl Meter {
    pub fn new(levels: ServiceLevels, owner: Option<&str>) -> Self {
        let counters = levels.null_rates.iter().map(|(path, _)| (path.probe(), 0.into(), 0.into()));
        Self {
            owner: owner.map(str::to_owned),
            records: 0.into(),
            clock: levels.freshness.as_ref().map(|(path, _)| path.probe()),
            greatest_age_ms: NO_AGE.into(),
            nulls: counters.collect(),
            levels,
        }
    }

    pub fn has_records(&self) -> bool {
        self.records.load(Relaxed) > 0
    }

    /// Measures the window, in which the subject had `volume` records, and begins the next.
    pub fn close(&self, subject: &Subject, volume: u64) -> Vec<Measurement> {
        let mut all = Vec::new();
        let mut add = |objective, field, values| {
            all.push(Measurement::new((subject, self.owner.as_deref()), objective, field, values));
        };
        let (records, age) =
            (self.records.swap(0, Relaxed), self.greatest_age_ms.swap(NO_AGE, Relaxed));
        // A record that straddles two windows has left its age in the one before, so one is no proof.
        if let Some((field, limit)) =
            self.levels.freshness.as_ref().filter(|_| age != NO_AGE || records > 1)
        {
            let age = if age == NO_AGE { f64::INFINITY } else { age as f64 / 1e3 };
            add(Objective::Freshness, Some(field), (age, limit.as_secs_f64()));
        }
        let bounds = [
            (Objective::MinVolume, self.levels.min_volume),
            (Objective::MaxVolume, self.levels.max_volume),
        ];
        for (objective, limit) in bounds {
            limit.into_iter().for_each(|limit| add(objective, None, (volume as f64, limit as f64)));
        }
        for ((field, limit), (_, nulls, others)) in self.levels.null_rates.iter().zip(&self.nulls) {
            let (nulls, others) = (nulls.swap(0, Relaxed) as f64, others.swap(0, Relaxed) as f64);
            if nulls + others > 0.0 {
                add(Objective::NullRate, Some(field), (nulls / (nulls + others), *limit));
            }
        }
        all
    }

    fn see(&self, record: ValueRef<'_>) {
        if let Some(time) = self.clock.as_ref().and_then(|clock| clock.time_ms(record)) {
            let age = now_ms().saturating_sub(time).max(0);
            if age > self.greatest_age_ms.load(Relaxed) {
                self.greatest_age_ms.fetch_max(age, Relaxed);
            }
        }
        for (probe, nulls, others) in &self.nulls {
            let found = probe.count_nulls(record);
            for (counter, count) in [(nulls, found.0), (others, found.1)] {
                if count > 0 {
                    counter.fetch_add(count, Relaxed);
                }
            }
        }
        self.records.fetch_add(1, Relaxed);
    }
}

impl MessageRule for Tap {
    fn apply(&self, record: ValueRef<'_>) -> Result<Outcome, Halt> {
        self.meter.iter().for_each(|meter| meter.see(record));
        self.volume.fetch_add(1, Relaxed);
        Ok(Outcome::Pass)
    }
}
