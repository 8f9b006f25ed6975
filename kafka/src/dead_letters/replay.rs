//! Sending a dead letter's record to the topic that it was for, or came from.

use std::{collections::BTreeSet, fmt, time::Duration};

use kafka_contracts_serdes::{
    Contracts, Direction, Encode, Error, ErrorKind, Header, Incoming, Received, RecordPart, Result,
    SubjectStrategy, Value,
    internal::{ContractsExt, DeadLetterExt, JsonForm, support::runtime::block_on},
    rules::{DeadLetter, DeadLetterPayload as Payload},
};
use rdkafka::{ClientContext, client::DefaultClientContext, producer::FutureProducer};

use crate::{
    Producer, Receipt, Record,
    producer::{RETRY_TIMEOUT, enqueue, wire_record},
    waiting::Retries,
};

/// Sends the records of dead letters to their topics again.
///
/// A record that failed on a write goes through the topic's present contract, and may fail again.
/// One that failed on a read goes back byte for byte. A redacted letter is refused: it has lost data.
///
/// A letter goes only to a topic whose contract names the dead-letter topic that it is in, unless
/// the topics are [named](Self::to_topic).
pub struct Replay<C: ClientContext + 'static = DefaultClientContext> {
    client: FutureProducer<C>,
    contracts: Contracts,
    topics: BTreeSet<String>,
    skipped_rules: BTreeSet<String>,
    retry_timeout: Duration,
}

impl<C: ClientContext + 'static> Replay<C> {
    /// A replay that writes with `client`.
    pub fn new(client: FutureProducer<C>, contracts: &Contracts) -> Self {
        let (contracts, skipped_rules) = (contracts.clone(), BTreeSet::new());
        Self {
            client,
            contracts,
            topics: BTreeSet::new(),
            skipped_rules,
            retry_timeout: RETRY_TIMEOUT,
        }
    }

    /// Replays the letters of `topic` whatever its contract says, and none of a topic that is not
    /// named in this way. Call it once for each topic.
    #[must_use]
    pub fn to_topic(mut self, topic: impl Into<String>) -> Self {
        self.topics.insert(topic.into());
        self
    }

    /// Leaves out the rule called `name` for the letters that failed it; encryption still runs.
    /// Their records keep the `__rule.name` header, for readers that honour it.
    #[must_use]
    pub fn skipping_rule(mut self, name: impl Into<String>) -> Self {
        self.skipped_rules.insert(name.into());
        self
    }

    /// See [`Producer::with_retry_timeout`].
    #[must_use]
    pub fn with_retry_timeout(self, retry_timeout: Duration) -> Self {
        Self { retry_timeout, ..self }
    }

    /// Sends the record of `letter`, and waits until the broker has it. A letter that this replay
    /// can never send gives [`ErrorKind::Unsupported`].
    pub async fn send(&self, letter: &DeadLetter) -> Result<Receipt> {
        let (Some(topic), Some(direction), Some(payload)) =
            (letter.header(DeadLetter::TOPIC), letter.direction(), letter.payload())
        else {
            return Err(refusal("its `__rule.*` headers are missing or unknown"));
        };
        self.check_destination(topic, letter).await?;
        match (payload, direction) {
            (Payload::Original, Direction::Write) => Err(refusal("its headers disagree")),
            (Payload::Original, _) => {
                let (key, value) = (letter.key.as_deref(), letter.value.as_deref());
                let record = wire_record(topic, key, value, &self.headers(letter));
                enqueue(&self.client, record, self.retry_timeout).await?.await
            }
            _ if letter.part() == RecordPart::Key => {
                Err(refusal("its key failed, so it holds no whole record"))
            }
            (Payload::Encrypted, Direction::Write) => {
                let record = self.decrypt(topic, letter).await?;
                self.write(topic, letter, record.value()).await
            }
            (Payload::Json, Direction::Write) => {
                let text = letter.content().and_then(|bytes| str::from_utf8(bytes).ok());
                let text = text.ok_or_else(|| refusal("it does not hold JSON"))?;
                self.write(topic, letter, &JsonForm(text)).await
            }
            _ => Err(refusal("it lacks the whole record, which `dlq.payload=encrypted` keeps")),
        }
    }

    /// As [`send`](Self::send). It needs no runtime.
    pub fn send_blocking(&self, letter: &DeadLetter) -> Result<Receipt> {
        block_on(self.send(letter))
    }

    async fn check_destination(&self, topic: &str, letter: &DeadLetter) -> Result<()> {
        if !self.topics.is_empty() {
            let unnamed = || refusal(&format!("`{topic}` is not among the topics that were named"));
            return self.topics.contains(topic).then_some(()).ok_or_else(unnamed);
        }
        let mut retries = Retries::new(&letter.topic, self.retry_timeout);
        loop {
            match self.contracts.expects_letter(topic, letter).await {
                Ok(true) => return Ok(()),
                Ok(false) => {
                    return Err(refusal(&format!(
                        "it is not from a contract of `{topic}` that has `{}` as its `dlq.topic`; if \
                         it belongs there, name the topic with `--to` or `Replay::to_topic`",
                        letter.topic
                    )));
                }
                Err(error) => retries.after(error).await?,
            }
        }
    }

    async fn decrypt(&self, topic: &str, letter: &DeadLetter) -> Result<Received<Value>> {
        let deserializer = self.contracts.letter_reader(letter);
        let record = Incoming::new(letter.content()).with_headers(&letter.headers);
        let mut retries = Retries::new(topic, self.retry_timeout);
        let received = loop {
            match deserializer.read::<Value>(record).await {
                Ok(received) => break received.ok_or_else(|| refusal("it is empty"))?,
                Err(error) => retries.after(error).await?,
            }
        };
        // What stayed ciphertext would be encrypted a second time.
        match received.tolerated_failures().first() {
            Some(failure) => Err(failure.clone()),
            None if received.encrypted_fields().is_empty() => Ok(received),
            None => {
                Err(Error::new(ErrorKind::Config, "a replay needs the key to decrypt a letter"))
            }
        }
    }

    async fn write<V: Encode>(
        &self,
        topic: &str,
        letter: &DeadLetter,
        value: &V,
    ) -> Result<Receipt> {
        let mut serializer = self.contracts.serializer(topic).skipping_failed_rule();
        if let Some(subject) = letter.header(DeadLetter::SUBJECT) {
            serializer = serializer.with_subject_strategy(SubjectStrategy::Fixed(subject.into()));
        }
        if let Some(message) = letter.header(DeadLetter::RECORD) {
            serializer = serializer.with_record_name(message);
        }
        let mut record = Record::new(value).with_headers(self.headers(letter));
        if let Some(key) = &letter.key {
            record = record.with_key(key);
        }
        let producer = Producer::new(self.client.clone(), serializer);
        producer.with_retry_timeout(self.retry_timeout).send(record).await
    }

    /// The record's own headers, and the name of the rule that is to be left out.
    fn headers(&self, letter: &DeadLetter) -> Vec<Header> {
        let own = letter.headers.iter().filter(|header| !DeadLetter::explains(header)).cloned();
        let skipped = letter.header(DeadLetter::RULE).filter(|it| self.skipped_rules.contains(*it));
        own.chain(skipped.map(|rule| Header::new(DeadLetter::RULE, rule))).collect()
    }
}

fn refusal(reason: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the letter cannot be replayed: {reason}"))
}

impl<C: ClientContext + 'static> fmt::Debug for Replay<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("skipped_rules", &self.skipped_rules).finish_non_exhaustive()
    }
}
