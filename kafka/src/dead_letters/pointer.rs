//! Fetching the record that a letter points to.

use std::time::{Duration, Instant};

use kafka_contracts_serdes::Result;
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::{KafkaError, RDKafkaErrorCode as Code},
};

use crate::{
    RawRecord, consumer_config, failure::is_about_the_group, is_passing, kafka_error, with_defaults,
};

/// The record at that place, or `None` if the topic no longer has it. It blocks.
pub(super) fn fetch(
    config: ClientConfig,
    (topic, partition, offset): (&str, i32, i64),
    timeout: Duration,
) -> Result<Option<RawRecord>> {
    let failed = |cause| kafka_error(&format!("read `{}`", topic.escape_debug()), &cause);
    let client: BaseConsumer = with_defaults(config, &consumer_config())
        // librdkafka assigns partitions only with a group, which is never joined.
        .set("group.id", "kafka-contracts")
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "error")
        .create()
        .map_err(failed)?;
    let metadata = client.fetch_metadata(Some(topic), timeout).map_err(failed)?;
    if metadata
        .topics()
        .iter()
        .any(|it| it.error().map(Code::from) == Some(Code::UnknownTopicOrPartition))
    {
        return Ok(None);
    }
    let mut place = TopicPartitionList::new();
    place.add_partition_offset(topic, partition, Offset::Offset(offset)).map_err(failed)?;
    client.assign(&place).map_err(failed)?;
    let started = Instant::now();
    while started.elapsed() < timeout {
        match client.poll(Duration::from_millis(100)) {
            // After compaction, the record that comes first is a later one.
            Some(Ok(message)) => {
                return Ok(Some(RawRecord::of(&message)).filter(|it| it.offset == offset));
            }
            Some(Err(KafkaError::PartitionEOF(_)))
            | Some(Err(KafkaError::MessageConsumption(
                Code::AutoOffsetReset | Code::UnknownPartition,
            ))) => return Ok(None),
            Some(Err(cause)) if !is_passing(&cause) => {
                let error = failed(cause);
                if !is_about_the_group(&error) {
                    return Err(error);
                }
            }
            _ => {}
        }
    }
    Err(failed(KafkaError::MessageConsumption(Code::OperationTimedOut)))
}
