//! What the providers share.

// Each provider uses a part of this, so only a build with all of them can tell what is unused.
#![cfg_attr(
    not(all(feature = "aws", feature = "azure", feature = "gcp", feature = "vault")),
    allow(dead_code)
)]

#[cfg(any(feature = "azure", feature = "vault"))]
pub mod address;
pub mod fault;
mod retry;
pub mod settings;

use std::time::Duration;

use kafka_contracts_serdes::internal::support::{CachePolicy, Loader};
pub use retry::KmsRetry;

/// SDK clients by the region or address that key ids name. Bounded, as the registry chooses those.
pub fn client_cache<C: Clone + Send + Sync + 'static>() -> Loader<String, C> {
    let policy = CachePolicy { capacity: 256, expiry: None, refusal_expiry: Duration::ZERO };
    Loader::new("kms_client", policy)
}

/// Whether a part of a key id can go into a URL's path without changing its meaning.
pub fn is_plain_segment(segment: &str) -> bool {
    segment.bytes().any(|byte| byte != b'.')
        && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte))
}
