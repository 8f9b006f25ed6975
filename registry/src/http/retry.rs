//! The registry client's timeouts and retries.

use std::time::Duration;

use kafka_contracts_serdes::{Result, internal::support};

use super::builder::config_error;

const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// A registry that asks for more patience than this gets the error passed on to the caller.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Default)]
pub(super) struct RetrySettings {
    pub request_timeout: Option<Duration>,
    pub call_timeout: Option<Duration>,
    pub max_retries: Option<u32>,
    pub first_wait: Option<Duration>,
    pub longest_wait: Option<Duration>,
}

pub(super) struct RetryPolicy {
    pub request_timeout: Duration,
    pub call_timeout: Duration,
    waits: support::RetryPolicy,
}

impl RetrySettings {
    pub fn policy(&self, urls: usize) -> Result<RetryPolicy> {
        let timeouts = [("read", self.request_timeout), ("call", self.call_timeout)];
        if let Some((name, _)) = timeouts.iter().find(|(_, t)| *t == Some(Duration::ZERO)) {
            return Err(config_error(format!("`http.{name}.timeout.ms` must be above zero")));
        }
        // A default deadline must not cut short the patience that someone asked for.
        let tuned =
            self.max_retries.is_some() || self.request_timeout.or(self.first_wait).is_some();
        let default_call_timeout = match tuned {
            true => Duration::MAX,
            false => DEFAULT_REQUEST_TIMEOUT.saturating_mul(urls as u32 + 1),
        };
        let call_timeout = self.call_timeout.unwrap_or(default_call_timeout);
        Ok(RetryPolicy {
            request_timeout: self.request_timeout.unwrap_or(DEFAULT_REQUEST_TIMEOUT),
            call_timeout,
            waits: support::RetryPolicy {
                jitter_percent: 50..=100,
                deadline: call_timeout,
                max_retries: self.max_retries.unwrap_or(3),
                first_wait: self.first_wait.unwrap_or(Duration::from_millis(500)),
                longest_wait: self.longest_wait.unwrap_or(Duration::from_secs(20)),
            },
        })
    }
}

impl RetryPolicy {
    /// The wait after `retries` retries, or `None` if the call is over. `asked` is `Retry-After`.
    pub fn wait(&self, retries: u32, asked: Duration, elapsed: Duration) -> Option<Duration> {
        let is_bearable = asked <= self.waits.longest_wait.max(LONGEST_RETRY_AFTER);
        self.waits.wait(retries, asked, elapsed).filter(|_| is_bearable)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const NONE: Duration = Duration::ZERO;

    #[test]
    fn waits_double_with_jitter_up_to_the_longest() {
        let settings = RetrySettings { max_retries: Some(100), ..RetrySettings::default() };
        let policy = settings.policy(1).unwrap();
        for (retries, full) in [(0, 500), (1, 1000), (2, 2000), (6, 20_000), (99, 20_000)] {
            let waits: BTreeSet<_> =
                (0..50).map(|_| policy.wait(retries, NONE, NONE).unwrap().as_millis()).collect();
            assert!(waits.len() > 10);
            assert!(waits.iter().all(|wait| (full / 2..=full).contains(wait)), "{waits:?}");
        }
    }

    #[test]
    fn by_default_a_call_ends_after_twenty_seconds_but_reaches_every_url() {
        let settings = RetrySettings::default();
        let twenty = Duration::from_secs(20);
        assert_eq!(settings.policy(1).unwrap().wait(1, NONE, twenty), None);
        let of_five = settings.policy(5).unwrap();
        assert!(of_five.call_timeout > of_five.request_timeout * 5);
    }
}
