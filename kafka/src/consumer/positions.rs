//! Committing a consumer's offsets, moving them, and stopping it.

use std::{sync::Arc, time::Duration};

use kafka_contracts_serdes::{
    Result,
    internal::support::runtime::{block_on, spawn_blocking},
};
use rdkafka::{Offset, TopicPartitionList, consumer::CommitMode, error::RDKafkaErrorCode as Code};

use super::{Consumer, source::Source};
use crate::{failure::code_of, kafka_error, waiting::Retries};

const BROKER_TIMEOUT: Duration = Duration::from_secs(30);

impl<V, S: Source, K> Consumer<V, S, K> {
    /// Commits the offsets of the settled records, and waits for the broker. A record that you have
    /// not [settled](super::Consumed::settle) comes again after a restart.
    pub async fn commit(&mut self) -> Result<()> {
        let mut retries = Retries::new(self.reader.values.topic(), BROKER_TIMEOUT);
        loop {
            let client = Arc::clone(&self.progress.client);
            let commit = move || {
                let committed = client.commit_consumer_state(CommitMode::Sync);
                committed.map_err(|cause| kafka_error("commit", &cause))
            };
            let Err(error) = spawn_blocking(commit).await else { return Ok(()) };
            match code_of(&error) {
                Some(Code::NoOffset) => return Ok(()),
                // The next heartbeat brings the new epoch. Other rebalances need a poll to end.
                Some(Code::StaleMemberEpoch) => retries.after(error).await?,
                _ => return Err(error),
            }
        }
    }

    /// As [`commit`](Self::commit). It needs no runtime.
    pub fn commit_blocking(&mut self) -> Result<()> {
        block_on(self.commit())
    }

    /// Leaves the group, so that its partitions go to the other members at once.
    ///
    /// The settled offsets are committed on the way unless `enable.auto.commit` is off, as they may
    /// then belong to a transaction that was aborted. To learn whether a commit worked, call
    /// [`commit`](Self::commit) first.
    pub async fn close(self) -> Result<()> {
        let client = Arc::clone(&self.progress.client);
        drop(self);
        // rdkafka leaves the group when it drops the client, and blocks while it does.
        let leave = move || {
            drop(client);
            Ok(())
        };
        spawn_blocking(leave).await
    }

    /// As [`close`](Self::close). It needs no runtime.
    pub fn close_blocking(self) -> Result<()> {
        block_on(self.close())
    }

    /// The offsets that [`commit`](Self::commit) would commit, for `send_offsets_to_transaction`.
    pub fn settled_offsets(&mut self) -> Result<TopicPartitionList> {
        self.release_revoked()?;
        let mut offsets = TopicPartitionList::new();
        for it in self.progress.partitions() {
            if let Some(position) = it.position() {
                (offsets.add_partition_offset(&it.topic, it.partition, Offset::Offset(position)))
                    .map_err(|cause| kafka_error("list the offsets", &cause))?;
            }
        }
        Ok(offsets)
    }

    /// Goes back to the group's committed offsets, as is needed after an aborted transaction. It
    /// blocks while it asks the brokers.
    pub fn rewind(&mut self) -> Result<()> {
        self.release_revoked()?;
        let committed = self.client().committed(BROKER_TIMEOUT);
        let committed =
            committed.map_err(|cause| kafka_error("get the committed offsets", &cause))?;
        // The record that is being read may have a letter in the aborted transaction.
        self.end_reading();
        let passes: Vec<_> = self.progress.partitions().cloned().collect();
        for pass in passes {
            let found = committed.find_partition(&pass.topic, pass.partition);
            let offset = found.and_then(|it| it.offset().to_raw()).filter(|offset| *offset >= 0);
            self.seek(&pass.topic, pass.partition, Offset::Offset(offset.unwrap_or(pass.first)))?;
        }
        Ok(())
    }

    /// Reads an assigned partition from `offset` on. Settling a record that the partition gave
    /// before no longer moves its offset.
    pub fn seek(&mut self, topic: &str, partition: i32, offset: Offset) -> Result<()> {
        let sought = self.client().seek(topic, partition, offset, BROKER_TIMEOUT);
        sought.map_err(|cause| kafka_error("seek", &cause))?;
        self.batch.retain(|it| (it.topic(), it.partition()) != (topic, partition));
        if !self.progress.forget(|name, number| (name, number) == (topic, partition)) {
            self.end_reading();
        }
        Ok(())
    }

    pub(super) fn release_revoked(&mut self) -> Result<()> {
        if !self.progress.release_revoked()? {
            self.end_reading();
        }
        Ok(())
    }
}
