//! The time of day.

use std::time::UNIX_EPOCH;

/// The time now, in milliseconds since 1970.
pub fn now_ms() -> i64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or(i64::MAX)
}
