//! Timers that work under any executor or none, and waiting out an outage.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::future::{Either, select};
use kafka_contracts_serdes::{
    Error, Result,
    internal::support::{RetryPolicy, runtime},
};

pub(crate) async fn sleep(duration: Duration) -> Result<()> {
    let timer = {
        let _inside = runtime::handle()?.enter();
        tokio::time::sleep(duration)
    };
    timer.await;
    Ok(())
}

/// `None` if `future` takes longer than `limit`. One that is ready sets no timer.
pub(crate) async fn within<F: Future>(limit: Duration, future: F) -> Result<Option<F::Output>> {
    match select(pin!(future), pin!(sleep(limit))).await {
        Either::Left((output, _)) => Ok(Some(output)),
        Either::Right((slept, _)) => slept.map(|()| None),
    }
}

/// The pauses between the tries of one record.
pub(crate) struct Retries<'a> {
    topic: &'a str,
    timeout: Duration,
    first_failure: Option<Instant>,
    retries: u32,
}

impl<'a> Retries<'a> {
    /// The timeout is applied apart from this, so that a last try is made just as it ends.
    const POLICY: RetryPolicy = RetryPolicy {
        first_wait: Duration::from_millis(50),
        longest_wait: Duration::from_secs(5),
        jitter_percent: 75..=100,
        max_retries: u32::MAX,
        deadline: Duration::MAX,
    };

    pub fn new(topic: &'a str, timeout: Duration) -> Self {
        Self { topic, timeout, first_failure: None, retries: 0 }
    }

    /// Waits until the next try, or gives `error` back if there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        let spent = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let pause = Self::POLICY.wait(self.retries, Duration::ZERO, spent).unwrap_or_default();
        let pause = pause.min(self.timeout.saturating_sub(spent));
        if !error.is_retriable() || pause.is_zero() {
            return Err(error);
        }
        tracing::warn!(topic = self.topic, %error, ?pause, "a record waits for an outage to end");
        metrics::counter!(
            "kafka_contracts_record_retries_total",
            "topic" => self.topic.to_owned(),
            "kind" => error.kind().as_str(),
        )
        .increment(1);
        self.retries = self.retries.saturating_add(1);
        sleep(pause).await
    }
}
