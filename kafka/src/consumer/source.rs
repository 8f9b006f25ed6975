//! rdkafka's two consumers behind one trait.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use rdkafka::{
    consumer::{BaseConsumer, Consumer, ConsumerContext, StreamConsumer},
    error::KafkaResult,
};

use crate::RawRecord;

/// rdkafka's [`StreamConsumer`] or [`BaseConsumer`], with any context.
pub trait Source: Consumer<Self::Context> + Send + Sync + 'static {
    type Context: ConsumerContext;

    /// Serves one event, if there is one.
    fn poll_now(&self) -> Option<KafkaResult<RawRecord>>;

    /// Waits for a record. Only a blocking consumer gives up after `timeout`.
    fn fetch(
        &self,
        timeout: Duration,
    ) -> impl Future<Output = Option<KafkaResult<RawRecord>>> + Send;
}

impl<C: ConsumerContext + 'static> Source for StreamConsumer<C> {
    type Context = C;

    fn poll_now(&self) -> Option<KafkaResult<RawRecord>> {
        Some(self.stream().next().now_or_never()??.map(|message| RawRecord::of(&message)))
    }

    async fn fetch(&self, _: Duration) -> Option<KafkaResult<RawRecord>> {
        Some(self.recv().await.map(|message| RawRecord::of(&message)))
    }
}

impl<C: ConsumerContext + 'static> Source for BaseConsumer<C> {
    type Context = C;

    fn poll_now(&self) -> Option<KafkaResult<RawRecord>> {
        Some(self.poll(Duration::ZERO)?.map(|message| RawRecord::of(&message)))
    }

    async fn fetch(&self, timeout: Duration) -> Option<KafkaResult<RawRecord>> {
        // librdkafka takes an `int` of milliseconds.
        let timeout = timeout.min(Duration::from_secs(1));
        Some(self.poll(timeout)?.map(|message| RawRecord::of(&message)))
    }
}
