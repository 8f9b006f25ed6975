//! Timers that work under any executor or none, and waiting out an outage.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use futures_util::future::{Either, select};
use kafka_contracts_serdes::{Error, Result, support::runtime};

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
    pause: Duration,
}

impl<'a> Retries<'a> {
    const FIRST_PAUSE: Duration = Duration::from_millis(50);
    const LONGEST_PAUSE: Duration = Duration::from_secs(5);

    pub fn new(topic: &'a str, timeout: Duration) -> Self {
        Self { topic, timeout, first_failure: None, pause: Self::FIRST_PAUSE }
    }

    /// Waits until the next try, or gives `error` back if there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        let spent = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let pause = self.pause.min(self.timeout.saturating_sub(spent));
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
        self.pause = (self.pause * 2).min(Self::LONGEST_PAUSE);
        sleep(pause).await
    }
}
