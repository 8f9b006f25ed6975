//! Random nonces from a generator that each thread keeps for itself.

use std::cell::RefCell;

use kafka_contracts_serdes::Result;
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{failure, gcm::NONCE_LEN};

/// Bounds what a copy of the process that no fork handler sees, such as a VM snapshot, repeats.
const NONCES_PER_SEED: u32 = 4096;

thread_local! {
    static SOURCE: RefCell<Option<Source>> = const { RefCell::new(None) };
}

#[inline]
pub fn next() -> Result<[u8; NONCE_LEN]> {
    SOURCE.with_borrow_mut(|slot| {
        let fresh = slot.as_mut().is_some_and(|it| it.left > 0 && !it.fork.detected_fork());
        let source = match slot {
            Some(source) if fresh => source,
            _ => Source::renew(slot)?,
        };
        source.left -= 1;
        let mut nonce = [0; NONCE_LEN];
        nonce[..8].copy_from_slice(&source.random.next_u64().to_le_bytes());
        nonce[8..].copy_from_slice(&source.random.next_u32().to_le_bytes());
        Ok(nonce)
    })
}

/// Fills `bytes` from the operating system.
pub fn fill_from_os(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|_| failure("the operating system gave no random bytes"))
}

struct Source {
    random: StdRng,
    left: u32,
    fork: forkguard::Guard,
}

impl Source {
    #[cold]
    fn renew(slot: &mut Option<Self>) -> Result<&mut Self> {
        // The guard reports a fork once, so the old state must go even if seeding fails.
        *slot = None;
        let fork = forkguard::Guard::try_new().map_err(|_| failure("cannot watch for a fork"))?;
        let mut seed = [0; 32];
        fill_from_os(&mut seed)?;
        Ok(slot.insert(Self { random: StdRng::from_seed(seed), left: NONCES_PER_SEED, fork }))
    }
}
