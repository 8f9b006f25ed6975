//! The versions of one key that this process holds.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use arc_swap::{ArcSwap, Guard};
use kafka_contracts_serdes::{
    Algorithm, DekId, Direction, Error, RecordPart, Result, Version, rules::RuleContext,
};
use tokio::sync::Notify;

use super::{
    Key, Loads, Source, count,
    key::{SAFE_USES, between, now_ms},
    source::describe,
    upkeep,
};
use crate::{
    cipher::failure,
    config::{RuleParameters, Sensitive, Settings},
};

/// Everything that decides which keys a rule gets. Rules that agree on it share a [`Line`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Policy {
    pub id: DekId,
    pub parameters: RuleParameters,
    pub settings: Settings,
    pub sensitive: Sensitive,
}

impl Policy {
    /// What a rule asks for. Only a rule that `may_pass_through` can leave a reader with ciphertext.
    pub fn of(context: &RuleContext<'_>, may_pass_through: bool) -> Result<Self> {
        if context.direction == Direction::Write {
            RuleParameters::check_names(context.rule, context.contract)?;
        }
        let mut parameters = RuleParameters::of(context.rule, context.contract)?;
        let mut settings = Settings::parse(context.settings)?;
        parameters.dek_subject = parameters.dek_subject.or(settings.dek_subject.take());
        settings.passthrough &= may_pass_through;
        let (id, sensitive) = (parameters.dek_id(context.subject), Sensitive::of(context.contract));
        Ok(Self { id, parameters, settings, sensitive })
    }

    /// The same for a key that all subjects under the KEK share, and that is stored as `owner`'s.
    pub fn shared_as(mut self, owner: &str) -> Self {
        (self.parameters.algorithm, self.parameters.dek_subject) = (Algorithm::Aes256Siv, None);
        Self { id: DekId::new(self.id.kek_name, owner, Algorithm::Aes256Siv), ..self }
    }

    /// Refuses to write a record's key with random nonces.
    pub fn check_record_key(&self, context: &RuleContext<'_>) -> Result<()> {
        let writes_key = context.direction == Direction::Write && context.part == RecordPart::Key;
        match writes_key && !self.settings.allows_random_record_keys {
            true => self.parameters.check_record_key(),
            false => Ok(()),
        }
    }

    pub fn rotates(&self) -> bool {
        self.parameters.expiry_days.is_some()
    }

    /// Logs an event of this key, without the contract's sensitive values.
    pub(super) fn warn(&self, event: &str, cause: Option<&Error>) {
        let [kek, subject] =
            [&self.id.kek_name, self.id.subject.as_str()].map(|it| self.sensitive.redact(it));
        let error =
            cause.map(|it| tracing::field::display(self.sensitive.redact_error(it.clone())));
        tracing::warn!(kek, %subject, error, "{event}");
    }

    /// The version that writers use.
    pub(super) fn newest(&self) -> Version {
        if self.rotates() { Version::Latest } else { Version::Number(1) }
    }

    /// The time until a key of this age expires; `None` if the rule does not rotate.
    pub(super) fn time_left(&self, created_at_ms: i64) -> Option<Duration> {
        let lifetime_ms = i64::from(self.parameters.expiry_days?.get()) * 86_400_000;
        Some(between(now_ms(), created_at_ms.saturating_add(lifetime_ms)))
    }
}

/// One key's versions. A rule owns its line, so no cache can take a key from a waiting record.
pub struct Line {
    pub policy: Policy,
    pub(super) source: Arc<Source>,
    pub(super) loads: Loads,
    /// Tells this line's loads from those of an evicted one with the same policy.
    pub(super) serial: u64,
    pub(super) wake_upkeep: Arc<Notify>,
    held: ArcSwap<Held>,
    /// The process in which the upkeep runs.
    tended_by: AtomicU32,
}

/// What records see of a [`Line`]. It is replaced, never changed.
#[derive(Clone)]
pub struct Held {
    /// The key for writing. It is among `versions` too.
    pub(super) current: Option<Arc<Key>>,
    /// Sorted by version.
    pub(super) versions: Vec<Arc<Key>>,
    /// The reader asked for passthrough, and the KEK is not shared.
    pub passes_through: bool,
    /// Until that time, versions above that number are refused without asking.
    pub(super) ceiling: Option<(Instant, u32)>,
    fork: forkguard::Guard,
}

impl Line {
    pub fn new(policy: Policy, source: Arc<Source>, loads: Loads) -> Result<Self> {
        let fork = forkguard::Guard::try_new().map_err(|_| failure("cannot watch for a fork"))?;
        let held = Held {
            current: None,
            versions: Vec::new(),
            passes_through: false,
            ceiling: None,
            fork,
        };
        Ok(Self {
            policy,
            source,
            serial: loads.next_serial(),
            loads,
            wake_upkeep: Arc::default(),
            held: ArcSwap::from_pointee(held),
            tended_by: AtomicU32::new(0),
        })
    }

    #[inline(always)]
    pub fn held(self: &Arc<Self>) -> Guard<Arc<Held>> {
        let held = self.held.load();
        // A forked child inherits the keys, but not the task that rotates and drops them.
        if held.fork.clone().detected_fork() {
            self.update(|held| _ = held.fork.detected_fork());
        }
        held
    }

    /// Makes the next write ask the registry which version is the newest.
    pub fn forget_current(self: &Arc<Self>) {
        self.update(|held| held.current = None);
    }

    /// Appends the ciphertext under one of the line's keys, and counts the use.
    #[inline(always)]
    pub fn encrypt(
        self: &Arc<Self>,
        key: &Key,
        aad: &[u8],
        plaintext: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let start = out.len();
        key.cipher.seal(aad, plaintext, out)?;
        if key.count_use(&out[start..], self.policy.settings.max_uses) {
            self.report_use_limit(key);
        }
        Ok(())
    }

    /// `key` has passed a multiple of `encrypt.dek.max.uses`, or the safe number of uses.
    #[cold]
    fn report_use_limit(self: &Arc<Self>, key: &Key) {
        count("use_limit");
        if key.uses() >= SAFE_USES {
            self.update(|held| _ = held.current.take_if(|it| it.version == key.version));
        } else if self.policy.rotates() {
            self.wake_upkeep.notify_one();
        } else {
            let event = "AES-GCM is safe for 2^32 values under one key, over all producers, and this \
                         rule never rotates its key: publish a version with `encrypt.dek.expiry.days` \
                         before writes are refused";
            self.policy.warn(event, None);
        }
    }

    /// The error for a value that `key` does not open.
    ///
    /// A ciphertext names no more than its key's version, and a write after a permanent deletion
    /// makes that version anew. Only the record's age tells the two keys apart.
    #[cold]
    pub fn explain_mismatch(&self, key: &Key) -> Error {
        let stored = chrono::DateTime::from_timestamp_millis(key.created_at_ms).unwrap_or_default();
        self.policy.sensitive.redact_error(failure(&format!(
            "version {} of {} does not open the value: the key that encrypted it was deleted and \
             is gone, or the value was altered (the present key was stored at {stored})",
            key.version,
            describe(&self.policy.id),
        )))
    }

    /// The state for use across an `await`.
    pub(super) fn snapshot(&self) -> Arc<Held> {
        self.held.load_full()
    }

    /// Replaces the state, and sees to it that an upkeep task runs in this process.
    #[cold]
    pub(super) fn update(self: &Arc<Self>, change: impl Fn(&mut Held)) {
        self.held.rcu(|held| {
            let mut next = Held::clone(held);
            change(&mut next);
            next
        });
        let process = std::process::id();
        match self.tended_by.swap(process, Relaxed) {
            tender if tender == process => {}
            0 => upkeep::start(self, self.policy.settings.cache_expiry),
            // The keys of a forked child have gone unchecked for an unknown time.
            _ => upkeep::start(self, Duration::ZERO),
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.wake_upkeep.notify_one();
    }
}

impl Held {
    #[inline]
    pub fn for_writing(&self) -> Option<&Key> {
        self.current.as_deref().inspect(|key| key.touch())
    }

    #[inline]
    pub fn for_reading(&self, version: u32) -> Option<&Key> {
        self.version(version).map(Arc::as_ref).inspect(|key| key.touch())
    }

    #[inline]
    pub(super) fn version(&self, version: u32) -> Option<&Arc<Key>> {
        self.versions.get(self.position(version).ok()?)
    }

    pub(super) fn is_current(&self, key: &Arc<Key>) -> bool {
        self.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, key))
    }

    pub(super) fn insert(&mut self, key: &Arc<Key>) {
        self.retain(|other| other.version != key.version || Arc::ptr_eq(other, key));
        if let Err(at) = self.position(key.version) {
            self.versions.insert(at, Arc::clone(key));
        }
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Arc<Key>) -> bool) {
        self.versions.retain(&keep);
        self.current.take_if(|key| !keep(key));
    }

    #[inline]
    fn position(&self, version: u32) -> Result<usize, usize> {
        self.versions.binary_search_by_key(&version, |key| key.version)
    }
}
