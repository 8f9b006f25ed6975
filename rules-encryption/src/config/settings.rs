//! The client's settings for encryption.

use std::{num::NonZeroU64, time::Duration};

use kafka_contracts_serdes::{Properties, Result, Subject, internal::PropertiesExt};

use super::{DEK_SUBJECT, RANDOM_RECORD_KEYS};

/// The client settings that encryption reads. Each may also follow a `rule.executors.….param.`
/// prefix.
pub const PROPERTY_NAMES: &[&str] = &[
    CACHE_SIZE,
    CACHE_EXPIRY,
    PERSON_CACHE_SIZE,
    MISSING_KEK,
    MISSING_DEK,
    ALTERNATES,
    PASSTHROUGH,
    DEK_SUBJECT,
    MAX_USES,
    RANDOM_RECORD_KEYS,
];

pub(crate) const ALTERNATES: &str = "encrypt.alternate.kms.key.ids";
const CACHE_SIZE: &str = "cache.size";
const PERSON_CACHE_SIZE: &str = "person.cache.size";
const CACHE_EXPIRY: &str = "cache.expiry.secs";
const MISSING_KEK: &str = "missing.kek.cache.ttl.sec";
const MISSING_DEK: &str = "missing.dek.cache.ttl.sec";
const PASSTHROUGH: &str = "encrypt.nonshared.kek.passthrough";
const MAX_USES: &str = "encrypt.dek.max.uses";

/// A quarter of what NIST SP 800-38D allows, as other producers use the same key uncounted.
const DEFAULT_MAX_USES: u64 = 1 << 30;
/// Longer times would overflow an `Instant`.
const LONGEST_SECS: u64 = 100 * 365 * 86_400;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Settings {
    pub cache_size: u64,
    pub person_cache_size: usize,
    /// How long a key is used before the registry and the KMS are asked for it again.
    pub cache_expiry: Duration,
    pub refusal_expiry: Duration,
    pub alternates: String,
    pub passthrough: bool,
    pub dek_subject: Option<Subject>,
    pub max_uses: u64,
    pub allows_random_record_keys: bool,
}

impl Settings {
    pub fn parse(properties: &Properties) -> Result<Self> {
        const EXPIRY: &str = "a number of seconds, or -1 for never";
        let cache_expiry = match properties.parsed::<i64>(CACHE_EXPIRY, EXPIRY)?.unwrap_or(300) {
            -1 => LONGEST_SECS,
            secs => u64::try_from(secs).map_err(|_| Properties::bad_value(CACHE_EXPIRY, EXPIRY))?,
        };
        let seconds = |name| properties.parsed::<u64>(name, "a number of seconds");
        let refusal_expiry = seconds(MISSING_KEK)?.max(seconds(MISSING_DEK)?).unwrap_or(1);
        let max_uses = properties.parsed::<NonZeroU64>(MAX_USES, "a number above 0")?;
        Ok(Self {
            cache_size: properties.parsed(CACHE_SIZE, "a number of keys")?.unwrap_or(10_000),
            person_cache_size: properties
                .parsed(PERSON_CACHE_SIZE, "a number of keys")?
                .unwrap_or(100_000),
            cache_expiry: Duration::from_secs(cache_expiry.clamp(1, LONGEST_SECS)),
            refusal_expiry: Duration::from_secs(refusal_expiry.min(LONGEST_SECS)),
            alternates: properties.get(ALTERNATES).unwrap_or_default().to_owned(),
            passthrough: properties.flag(PASSTHROUGH)?.unwrap_or(false),
            dek_subject: properties.parsed::<String>(DEK_SUBJECT, "a subject")?.map(Subject::from),
            max_uses: max_uses.map_or(DEFAULT_MAX_USES, NonZeroU64::get),
            allows_random_record_keys: properties.flag(RANDOM_RECORD_KEYS)?.unwrap_or(false),
        })
    }
}
