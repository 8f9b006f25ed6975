//! One unwrapped version of a data encryption key.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use hkdf::Hkdf;
pub(crate) use kafka_contracts_serdes::internal::support::now_ms;
use kafka_contracts_serdes::{Result, Secret};
use sha2::Sha256;

use super::Policy;
use crate::cipher::Cipher;

/// NIST SP 800-38D allows this many AES-GCM encryptions with random nonces under one key.
pub(super) const SAFE_USES: u64 = 1 << 32;

pub struct Key {
    pub version: u32,
    pub cipher: Cipher,
    secret: Secret,
    hasher: OnceLock<Hkdf<Sha256>>,
    pub(super) created_at_ms: i64,
    /// AES-GCM encryptions by this process, counted in batches.
    uses: Arc<AtomicU64>,
    /// One less than the batch size, which is a power of two.
    batch_mask: u16,
    /// Set by records and cleared by the upkeep, which then notes the time.
    touched: AtomicBool,
    touched_at_ms: AtomicI64,
}

impl Key {
    pub fn new(
        policy: &Policy,
        version: u32,
        secret: Secret,
        created_at_ms: i64,
        uses: Arc<AtomicU64>,
    ) -> Result<Self> {
        // At least a thousand batches make up the limit, so the count is within about 3% there.
        let batch: u16 = 1 << (policy.settings.max_uses / 1024).clamp(1, 1 << 14).ilog2();
        Ok(Self {
            version,
            cipher: Cipher::new(policy.id.algorithm, &secret)?,
            secret,
            hasher: OnceLock::new(),
            created_at_ms,
            uses,
            batch_mask: batch - 1,
            touched: AtomicBool::new(true),
            touched_at_ms: AtomicI64::new(now_ms()),
        })
    }

    /// Writes only after the upkeep has cleared the flag, so threads share the cache line.
    #[inline]
    pub fn touch(&self) {
        if !self.touched.load(Relaxed) {
            self.touched.store(true, Relaxed);
        }
    }

    /// Counts the encryption that gave `sealed`, and says whether it passed a multiple of `limit`
    /// or is past the safe number.
    ///
    /// The random nonce picks one use in a batch to count for all. Unlike a counter in each
    /// thread, that loses nothing when a thread ends or alternates between keys.
    #[inline]
    pub fn count_use(&self, sealed: &[u8], limit: u64) -> bool {
        let (Cipher::Gcm(_), Some(nonce)) = (&self.cipher, sealed.first_chunk()) else {
            return false;
        };
        if u16::from_le_bytes(*nonce) & self.batch_mask != 0 {
            return false;
        }
        let batch = u64::from(self.batch_mask) + 1;
        let before = self.uses.fetch_add(batch, Relaxed);
        before / limit != (before + batch) / limit || before + batch >= SAFE_USES
    }

    /// The keyed hash of `value`. `purpose` keeps the hashes of different uses apart.
    #[inline]
    pub fn hash<const N: usize>(&self, purpose: &[u8], value: &[u8]) -> [u8; N] {
        const { assert!(N <= 32) };
        let (hasher, mut hash) =
            (self.hasher.get_or_init(|| Hkdf::new(None, self.secret.expose())), [0; N]);
        hasher
            .expand_multi_info(&[purpose, value], &mut hash)
            .expect("HKDF gives up to 8,160 bytes");
        hash
    }

    pub(super) fn uses(&self) -> u64 {
        self.uses.load(Relaxed)
    }

    pub(super) fn holds(&self, secret: &Secret) -> bool {
        self.secret.expose() == secret.expose()
    }

    /// How long writers may go on with it; `None` if the rule does not rotate.
    pub(super) fn time_left(&self, policy: &Policy) -> Option<Duration> {
        let by_age = policy.time_left(self.created_at_ms)?;
        Some(if self.uses() >= policy.settings.max_uses { Duration::ZERO } else { by_age })
    }

    /// The time since an earlier call last found it touched.
    pub(super) fn idle_time(&self, now_ms: i64) -> Duration {
        if self.touched.load(Relaxed) {
            self.touched.store(false, Relaxed);
            self.touched_at_ms.store(now_ms, Relaxed);
        }
        between(self.touched_at_ms.load(Relaxed), now_ms)
    }
}

/// Zero if `to_ms` is the earlier one.
pub(super) fn between(from_ms: i64, to_ms: i64) -> Duration {
    Duration::from_millis(to_ms.saturating_sub(from_ms).try_into().unwrap_or(0))
}
