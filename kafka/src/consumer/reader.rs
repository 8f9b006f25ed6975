//! From a record's bytes to its value, a dead letter or an error.

use std::{sync::Arc, time::Duration};

use kafka_contracts_serdes::{
    Decode, Deserializer, Direction, Error, ErrorKind, Received, RecordPart, Result,
    internal::{
        Application, ContractsExt, DeadLetterExt, DeadLetterStatusExt, DeserializerExt, ErrorExt,
        Origin,
    },
    rules::{DeadLetter, DeadLetterPayload, DeadLetterSink, DeadLetterStatus},
};

use super::replica_lag::ReplicaLag;
use crate::{
    RawRecord,
    waiting::{Retries, sleep},
};

/// A longer reason is cut, so that even a letter that only points to its record can be stored.
const LONGEST_REASON: usize = 2_000;

/// Reads the records of one topic.
#[derive(Clone)]
pub(super) struct Reader {
    pub values: Deserializer,
    pub keys: Option<Deserializer>,
    /// Where the records go that no rule sends anywhere.
    pub dead_letters: Option<(String, Arc<dyn DeadLetterSink>)>,
    pub retry_timeout: Duration,
    /// Whether a value may have fields that are still ciphertext.
    pub accepts_ciphertext: bool,
    pub replica_lag: Arc<ReplicaLag>,
}

pub(super) type Halves<V, K> = (Option<K>, Option<Received<V>>);

impl Reader {
    pub fn for_topic(&self, topic: &str) -> Self {
        let (values, keys) = (self.values.clone(), self.keys.clone());
        let keys = keys.map(|keys| keys.for_topic(topic));
        Self { values: values.for_topic(topic), keys, ..self.clone() }
    }

    /// Reads both halves, and waits out outages.
    pub async fn read<V, K>(&self, record: &RawRecord) -> Result<Halves<V, K>>
    where
        V: for<'de> Decode<'de>,
        K: for<'de> Decode<'de>,
    {
        let mut retries = Retries::new(&record.topic, self.retry_timeout);
        let key = match &self.keys {
            Some(keys) => self.half(keys, record, &mut retries).await?.map(Received::into_value),
            None => None,
        };
        Ok((key, self.half(&self.values, record, &mut retries).await?))
    }

    async fn half<T: for<'de> Decode<'de>>(
        &self,
        deserializer: &Deserializer,
        record: &RawRecord,
        retries: &mut Retries<'_>,
    ) -> Result<Option<Received<T>>> {
        let (part, mut has_waited) = (deserializer.part(), false);
        loop {
            let error = match self.attempt(deserializer, record).await {
                Ok(received) if has_waited => {
                    self.replica_lag.has_caught_up();
                    return Ok(received);
                }
                Ok(received) => return Ok(received),
                Err(error) => error,
            };
            if names_the_unknown(&error)
                && !is_stored(&error)
                && self.replica_lag.may_explain(record)
            {
                if !std::mem::replace(&mut has_waited, true) {
                    tracing::warn!(topic = record.topic, %error, "a record waits for the registry to catch up");
                }
                Box::pin(sleep(Duration::from_millis(250))).await?;
                continue;
            }
            // Boxed, so that the usual record does not carry their state.
            Box::pin(async { retries.after(self.set_aside(record, part, error).await).await })
                .await?;
        }
    }

    async fn attempt<T: for<'de> Decode<'de>>(
        &self,
        deserializer: &Deserializer,
        record: &RawRecord,
    ) -> Result<Option<Received<T>>> {
        let part = deserializer.part();
        // A key has no `Received` that could name its encrypted fields.
        let accepts_ciphertext = self.accepts_ciphertext && part == RecordPart::Value;
        let received = deserializer.read::<T>(record.half(part)).await?;
        if !accepts_ciphertext && received.iter().any(|it| !it.encrypted_fields().is_empty()) {
            // This fails if the type has one of those fields.
            Box::pin(deserializer.deserialize::<T>(record.half(part))).await?;
        }
        Ok(received)
    }

    /// Stores a letter for a record that the program rejects, and waits out outages.
    pub async fn reject(&self, record: &RawRecord, reason: &str) -> Result<()> {
        let Some((topic, sink)) = &self.dead_letters else {
            let message = "a consumer needs `with_dead_letter_topic` to reject a record";
            return Err(Error::new(ErrorKind::Config, message));
        };
        let reason = &reason[..reason.floor_char_boundary(LONGEST_REASON)];
        let application = self.values.contracts().application();
        let error = Error::new(ErrorKind::Violation, reason);
        let letter = letter(topic, record, RecordPart::Value, &error, application);
        let mut retries = Retries::new(&record.topic, self.retry_timeout);
        loop {
            // The reason stays out of logs and errors, since nothing has checked what it holds.
            let rejection = Error::new(ErrorKind::Violation, "the program rejected the record");
            let sent = letter.clone().store(Arc::clone(sink), record.size()).await;
            match DeadLetterStatus::settle(rejection, ("", application), sent) {
                error if is_stored(&error) => return Ok(()),
                error => retries.after(error.with_kind(ErrorKind::Kafka)).await?,
            }
        }
    }

    /// Sends a record that is at fault to the consumer's own dead-letter topic, if there is one.
    async fn set_aside(&self, record: &RawRecord, part: RecordPart, error: Error) -> Error {
        let is_due = !is_stored(&error) && is_records_fault(&error);
        let Some((topic, sink)) = self.dead_letters.as_ref().filter(|_| is_due) else {
            return error;
        };
        let application = self.values.contracts().application();
        let sent = letter(topic, record, part, &error, application)
            .store(Arc::clone(sink), record.size())
            .await;
        DeadLetterStatus::settle(error, ("", application), sent)
    }
}

/// A letter for `topic` that holds the record as it came.
fn letter(
    topic: &str,
    record: &RawRecord,
    part: RecordPart,
    error: &Error,
    application: &Application,
) -> DeadLetter {
    let mut letter = DeadLetter::new(topic);
    (letter.key, letter.value) = (record.key.clone(), record.value.clone());
    letter.headers.clone_from(&record.headers);
    let (partition, offset) = (Some(record.partition), Some(record.offset));
    let origin = Origin { topic: &record.topic, part, partition, offset };
    letter.explain(
        error,
        Direction::Read,
        None,
        (origin, application),
        DeadLetterPayload::Original,
    );
    letter
}

pub(super) fn is_stored(error: &Error) -> bool {
    matches!(error.dead_letter(), Some(DeadLetterStatus::Stored(_)))
}

/// A wrong setting, a broken contract or a refused credential would fail every record.
fn is_records_fault(error: &Error) -> bool {
    use ErrorKind::*;
    let kinds =
        [Unframed, Malformed, InvalidValue, Violation, RuleFailed, Encryption, Migration, Limit];
    !error.is_retriable() && (kinds.contains(&error.kind()) || names_the_unknown(error))
}

/// The record names a schema or a key that is not there. A missing version is the reader's choice.
fn names_the_unknown(error: &Error) -> bool {
    error.kind() == ErrorKind::NotFound && (error.is_about_writer() || error.rule().is_some())
}
