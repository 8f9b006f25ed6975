//! The background task of a line: it rotates the current key, checks that access to each key
//! still stands, and drops idle keys. Records therefore never read a clock.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use kafka_contracts_serdes::{Deleted, Error, Result, internal::support::runtime};
use tokio::sync::Notify;

use super::{Key, Line, count, key::now_ms, source::no_such_dek};

/// Timers stand still while a machine is suspended and keys age on, so no sleep is longer.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// Each held key costs KMS calls, which an unused one is not worth for long.
const LONGEST_IDLE: Duration = Duration::from_secs(3600);
/// With more versions than this, only those in use are kept.
const MOST_IDLE_VERSIONS: u64 = 64;

pub fn start(line: &Arc<Line>, first_check_in: Duration) {
    let next_check = Instant::now() + first_check_in;
    runtime::detach(run(Arc::downgrade(line), Arc::clone(&line.wake_upkeep), next_check));
}

async fn run(line: Weak<Line>, wake: Arc<Notify>, mut next_check: Instant) {
    let (mut next_try, mut backoff) = (Instant::now(), FIRST_RETRY);
    let mut next_sweep = Instant::now() + LONGEST_SLEEP;
    while let Some(line) = line.upgrade() {
        let now = Instant::now();
        if now >= next_sweep {
            line.drop_idle(now_ms());
            next_sweep = now + LONGEST_SLEEP;
        }
        let expiry = line.policy.settings.cache_expiry;
        let check_due = now >= next_check;
        if now >= next_try && (check_due || line.time_to_rotation() == Some(Duration::ZERO)) {
            // A task of its own, so that a panic in a user's KMS does not end the upkeep.
            let outcome = runtime::spawn(Arc::clone(&line).check(check_due)).await;
            match &outcome {
                Err(error) if error.is_retriable() => line.report_outage(error),
                Err(error) => line.drop_keys(error, |_| true),
                Ok(()) if check_due => next_check = now + expiry,
                Ok(()) => {}
            }
            if outcome.is_ok() && line.time_to_rotation() != Some(Duration::ZERO) {
                backoff = FIRST_RETRY;
            } else {
                next_try = Instant::now() + backoff.min(expiry);
                backoff = LONGEST_SLEEP.min(backoff * 2);
            }
        }
        let until = |time: Instant| time.saturating_duration_since(Instant::now());
        let work = until(next_check).min(line.time_to_rotation().unwrap_or(Duration::MAX));
        let sleep = work.max(until(next_try)).min(until(next_sweep));
        drop(line);
        let _ = tokio::time::timeout(sleep, wake.notified()).await;
    }
}

impl Line {
    fn time_to_rotation(&self) -> Option<Duration> {
        self.snapshot().current.as_ref()?.time_left(&self.policy)
    }

    /// Fetches the current key anew, and the others too if `all`. It drops each one that is
    /// refused; an error is an outage, or a refusal that concerns them all.
    async fn check(self: Arc<Self>, all: bool) -> Result<()> {
        let held = self.snapshot();
        if held.versions.is_empty() && !held.passes_through {
            return Ok(());
        }
        let kek = self.source.kek_for(&self.policy, Deleted::Include).await?;
        if self.policy.settings.passthrough && held.passes_through == kek.shared {
            self.update(|held| {
                held.passes_through = !kek.shared;
                held.retain(|_| false);
            });
            return Ok(());
        }
        let mut checked = None;
        let mut outage = None;
        if let Some(current) = &held.current {
            let newest = self.source.dek(&self.policy.id, self.policy.newest(), Deleted::Exclude);
            let next = match newest.await {
                Ok(Some(newest)) if !kek.deleted => self.rotate_if_due(&kek, newest).await,
                Ok(_) => Err(no_such_dek(&self.policy.id, None)),
                Err(error) => Err(error),
            };
            match next {
                Ok(next) => {
                    checked = Some(next.version);
                    self.update(|held| {
                        if held.is_current(current) {
                            held.insert(&next);
                            held.current = Some(Arc::clone(&next));
                        }
                    });
                }
                Err(error) if error.is_retriable() => outage = Some(error),
                // It may still serve for reading, which is asked below.
                Err(error) => {
                    self.report_refusal(&error);
                    self.update(|held| _ = held.current.take_if(|key| Arc::ptr_eq(key, current)));
                }
            }
        }
        for key in held.versions.iter().filter(|key| all && Some(key.version) != checked) {
            let fetched = self.fetch_version(&kek, key.version).await;
            let gone = || no_such_dek(&self.policy.id, Some(key.version));
            match fetched.and_then(|found| found.ok_or_else(gone)) {
                Ok(found) if Arc::ptr_eq(&found, key) => {}
                Ok(found) => self.update(|held| held.insert(&found)),
                Err(error) if error.is_retriable() => outage = Some(error),
                Err(error) => self.drop_keys(&error, |other| Arc::ptr_eq(other, key)),
            }
        }
        outage.map_or(Ok(()), Err)
    }

    fn drop_idle(self: &Arc<Self>, now_ms: i64) {
        let held = self.snapshot();
        let room = MOST_IDLE_VERSIONS.min(self.policy.settings.cache_size).max(1);
        let crowded = held.versions.len() as u64 > room;
        let is_idle = |key: &&Arc<Key>| {
            let limit =
                if crowded && !held.is_current(key) { Duration::ZERO } else { LONGEST_IDLE };
            key.idle_time(now_ms) > limit
        };
        let idle: Vec<u32> = held.versions.iter().filter(is_idle).map(|key| key.version).collect();
        if !idle.is_empty() {
            self.update(|held| held.retain(|key| idle.binary_search(&key.version).is_err()));
        }
    }

    fn drop_keys(self: &Arc<Self>, error: &Error, refused: impl Fn(&Arc<Key>) -> bool) {
        self.report_refusal(error);
        self.update(|held| {
            held.passes_through = false;
            held.retain(|key| !refused(key));
        });
    }

    fn report_refusal(&self, error: &Error) {
        count("revoked");
        self.policy.warn("a key is no longer used", Some(error));
    }

    fn report_outage(&self, error: &Error) {
        count("check_failed");
        self.policy.warn("a cached key cannot be checked, and stays in use", Some(error));
    }
}

#[cfg(test)]
mod tests {
    use kafka_contracts_serdes::{Contract, Format, Properties, Rule, RuleMode};

    use super::*;
    use crate::{Keyring, RuleParameters, cipher::Cipher, config::Settings, keys::Policy};

    const MINUTE: i64 = 60_000;

    fn line_with(versions: u32) -> Arc<Line> {
        let rule = Rule::transform("pii", "ENCRYPT", RuleMode::WriteRead)
            .with_param("encrypt.kek.name", "kek");
        let parameters = RuleParameters::of(&rule, &Contract::new(Format::Json, "{}")).unwrap();
        let (id, none) = (parameters.dek_id(&"orders-value".into()), Properties::new());
        let settings = Settings::parse(&none).unwrap();
        let policy = Policy { id, parameters, settings, sensitive: Default::default() };
        let line = Keyring::new(None, Vec::new(), &none).unwrap().line(policy).unwrap();
        for version in 1..=versions {
            let secret = Cipher::generate(line.policy.id.algorithm).unwrap();
            let key = Arc::new(
                Key::new(&line.policy, version, secret, now_ms(), line.uses_of(version)).unwrap(),
            );
            line.update(|held| {
                held.insert(&key);
                held.current = Some(Arc::clone(&key));
            });
        }
        line
    }

    fn versions(line: &Line) -> Vec<u32> {
        line.snapshot().versions.iter().map(|key| key.version).collect()
    }

    #[test]
    fn a_key_is_dropped_after_an_hour_without_use() {
        let (line, start) = (line_with(3), now_ms());
        line.drop_idle(start);
        line.drop_idle(start + 59 * MINUTE);
        assert_eq!(versions(&line), [1, 2, 3]);
        line.held().for_reading(2).unwrap();
        line.drop_idle(start + 61 * MINUTE);
        assert_eq!(versions(&line), [2]);
        assert!(line.held().for_writing().is_none());
    }

    #[test]
    fn of_many_versions_only_the_current_one_and_those_in_use_are_kept() {
        let (line, start) = (line_with(100), now_ms());
        line.drop_idle(start);
        assert_eq!(versions(&line).len(), 100, "a record may be waiting for any of them");
        line.held().for_reading(7).unwrap();
        line.drop_idle(start + MINUTE);
        assert_eq!(versions(&line), [7, 100]);
    }
}
