//! The timeouts and retries of every provider.

use std::time::{Duration, Instant};

use kafka_contracts_serdes::{
    Properties, Result,
    internal::{
        ErrorExt, PropertiesExt,
        support::{RetryPolicy, runtime},
    },
};

use super::fault::Fault;

/// How long a KMS call may take, and how it is repeated after throttling or an outage.
///
/// After throttling the waits are 1, 2, 4, 8 and 16 seconds, after an outage a tenth of that, each
/// with up to a quarter added at random. A longer `Retry-After` is honoured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct KmsRetry {
    /// The longest that one attempt may take: `kms.timeout.ms`, 10 seconds.
    pub timeout: Duration,
    /// The longest that all attempts and waits may take: `kms.deadline.ms`, 45 seconds.
    pub deadline: Duration,
    /// The most attempts after the first: `kms.max.retries`, 5.
    pub max_retries: u32,
    /// The first wait after throttling, which then doubles: `kms.retries.wait.ms`, 1 second.
    pub first_wait: Duration,
}

impl Default for KmsRetry {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            deadline: Duration::from_secs(45),
            max_retries: 5,
            first_wait: Duration::from_secs(1),
        }
    }
}

impl KmsRetry {
    pub(crate) fn from_properties(properties: &Properties) -> Result<Self> {
        let millis = |name| {
            let value = properties.parsed(name, "a positive number of milliseconds")?;
            Ok(value.map(|value: std::num::NonZeroU64| Duration::from_millis(value.get())))
        };
        let usual = Self::default();
        let max_retries = properties.parsed("kms.max.retries", "a whole number")?;
        Ok(Self {
            timeout: millis("kms.timeout.ms")?.unwrap_or(usual.timeout),
            deadline: millis("kms.deadline.ms")?.unwrap_or(usual.deadline),
            max_retries: max_retries.unwrap_or(usual.max_retries),
            first_wait: millis("kms.retries.wait.ms")?.unwrap_or(usual.first_wait),
        })
    }

    /// Repeats `attempt` until it succeeds or may not be repeated. It runs on the library's
    /// runtime, which then owns the pooled connections, whatever executor the caller has.
    pub(crate) async fn run<T, F>(
        self,
        call: &'static str,
        attempt: impl Fn() -> F + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Fault>> + Send,
    {
        runtime::spawn(async move {
            let started = Instant::now();
            let left = || self.deadline.saturating_sub(started.elapsed());
            let mut retries = 0;
            loop {
                let fault = match tokio::time::timeout(self.timeout.min(left()), attempt()).await {
                    Ok(Ok(value)) => return Ok(value),
                    Ok(Err(fault)) => fault,
                    Err(_) => Fault::outage("timed out (`kms.timeout.ms`, `kms.deadline.ms`)"),
                };
                let Some(wait) = self.wait(&fault, retries, started.elapsed()) else {
                    return Err(fault.error.context(call));
                };
                tracing::debug!(call, error = %fault.error, ?wait, "a KMS call will be repeated");
                tokio::time::sleep(wait).await;
                retries += 1;
            }
        })
        .await
    }

    fn wait(&self, fault: &Fault, retries: u32, elapsed: Duration) -> Option<Duration> {
        let policy = RetryPolicy {
            first_wait: if fault.throttled { self.first_wait } else { self.first_wait / 10 },
            longest_wait: Duration::MAX,
            jitter_percent: 100..=125,
            max_retries: self.max_retries,
            deadline: self.deadline,
        };
        let wait = policy.wait(retries, fault.retry_after.unwrap_or_default(), elapsed);
        wait.filter(|_| fault.error.is_retriable())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_waits(fault: &Fault, least_ms: [u128; 5]) {
        for (retries, least) in (0..).zip(least_ms) {
            let wait = KmsRetry::default().wait(fault, retries, Duration::ZERO).unwrap();
            assert!((least..=least * 5 / 4).contains(&wait.as_millis()), "{wait:?}");
        }
    }

    #[test]
    fn waits_double_and_are_shorter_after_an_outage() {
        assert_waits(&Fault::throttled(""), [1000, 2000, 4000, 8000, 16000]);
        assert_waits(&Fault::outage(""), [100, 200, 400, 800, 1600]);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_waits(&Fault::throttled("").after(Some("3")), [3000, 3000, 4000, 8000, 16000]);
        let date = Fault::throttled("").after(Some("Fri, 01 Jan 2500 00:00:00 GMT"));
        assert!(date.retry_after > Some(Duration::from_secs(86_400)));
        assert_eq!(Fault::throttled("").after(Some("-1")).retry_after, None);
    }
}
