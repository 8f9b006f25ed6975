//! Sending a dead letter's record to the topic that it was for, or came from.

use std::{collections::BTreeSet, fmt, str::FromStr, time::Duration};

use kafka_contracts_serdes::{
    Contracts, Direction, Encode, Error, ErrorKind, Header, Incoming, Received, RecordPart, Result,
    SubjectStrategy, Value,
    internal::{
        DeadLetterExt, JsonForm, SerializerExt,
        support::runtime::{block_on, spawn_blocking},
    },
    rules::{DeadLetter, DeadLetterPayload as Payload},
};
use rdkafka::{
    ClientConfig, ClientContext, client::DefaultClientContext, error::RDKafkaErrorCode,
    producer::FutureProducer,
};

use super::pointer;
use crate::{
    Producer, Receipt, Record,
    failure::code_of,
    producer::{RETRY_TIMEOUT, broker_timeout, cluster, enqueue, wire_record},
    waiting::Retries,
};

/// Sends the records of dead letters to their topics again.
///
/// A record that failed on a write goes through the topic's present contract, and may fail again.
/// One that failed on a read goes back byte for byte, to its own partition. A redacted letter is
/// refused: it has lost data.
///
/// A letter goes only to a topic whose contract names the dead-letter topic that it is in, unless
/// the topics are [named](Self::to_topic).
pub struct Replay<C: ClientContext + 'static = DefaultClientContext> {
    client: FutureProducer<C>,
    contracts: Contracts,
    topics: BTreeSet<String>,
    skipped_rules: BTreeSet<String>,
    retry_timeout: Duration,
    reading: Option<ClientConfig>,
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
            reading: None,
        }
    }

    /// Lets it fetch the record of a letter that only [points](Payload::Pointer) to it, with a
    /// consumer made from the settings of any client of the cluster.
    #[must_use]
    pub fn following_pointers(self, config: &ClientConfig) -> Self {
        Self { reading: Some(config.clone()), ..self }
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
        self.send_to(topic, letter, (payload, direction)).await.map_err(|error| {
            match code_of(&error) {
                Some(RDKafkaErrorCode::MessageSizeTooLarge) => refusal("its record is larger than the producer or the topic allows; see `message.max.bytes` and `compression.type`"),
            Some(RDKafkaErrorCode::UnknownPartition) => {
                    refusal("its topic has no such partition")
                }
                _ => error,
            }
        })
    }

    /// As [`send`](Self::send). It needs no runtime.
    pub fn send_blocking(&self, letter: &DeadLetter) -> Result<Receipt> {
        block_on(self.send(letter))
    }

    async fn send_to(
        &self,
        topic: &str,
        letter: &DeadLetter,
        kind: (Payload, Direction),
    ) -> Result<Receipt> {
        match kind {
            (Payload::Original | Payload::Pointer, Direction::Write) => {
                Err(refusal("its headers disagree"))
            }
            (Payload::Original, _) => self.send_back(topic, letter).await,
            (Payload::Pointer, _) => {
                self.send_back(topic, &self.follow(topic, letter).await?).await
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

    async fn send_back(&self, topic: &str, letter: &DeadLetter) -> Result<Receipt> {
        let (key, value) = (letter.key.as_deref(), letter.value.as_deref());
        let mut record = wire_record(topic, key, value, &self.headers(letter));
        record.partition = number(letter, DeadLetter::PARTITION)?;
        enqueue(&self.client, record, self.retry_timeout).await?.await
    }

    /// The letter as it would have been, had there been room for its record.
    async fn follow(&self, topic: &str, letter: &DeadLetter) -> Result<DeadLetter> {
        let config = self.reading.clone().ok_or_else(|| {
            let message = "the letter only points to its record, which takes `following_pointers`";
            Error::new(ErrorKind::Config, message)
        })?;
        let (Some(partition), Some(offset), false) = (
            number(letter, DeadLetter::PARTITION)?,
            number(letter, DeadLetter::OFFSET)?,
            topic.contains('\0'),
        ) else {
            return Err(refusal("it does not say where its record is"));
        };
        let size = number(letter, DeadLetter::SIZE)?;
        let (topic, timeout) = (topic.to_owned(), broker_timeout(self.retry_timeout));
        let fetch = move || pointer::fetch(config, (&topic, partition, offset), timeout);
        // A topic that was deleted and made again has other records at the same offsets.
        let record = (spawn_blocking(fetch).await?)
            .filter(|record| letter.key.is_none() || record.key == letter.key)
            .filter(|record| Some(record.size()) == size)
            .ok_or_else(|| refusal("the topic no longer has the record that it points to"))?;
        let mut whole = DeadLetter::from(record);
        whole.headers.retain(|header| !DeadLetter::explains(header));
        whole.headers.extend(letter.headers.iter().filter(|it| DeadLetter::explains(it)).cloned());
        Ok(whole)
    }

    async fn check_destination(&self, topic: &str, letter: &DeadLetter) -> Result<()> {
        if !self.topics.is_empty() {
            let unnamed = || refusal(&format!("`{topic}` is not among the topics that were named"));
            return self.topics.contains(topic).then_some(()).ok_or_else(unnamed);
        }
        let mut retries = Retries::new(&letter.topic, self.retry_timeout);
        let serializer = self.contracts.serializer(topic).in_cluster(cluster(&self.client));
        loop {
            match serializer.expects_letter(letter).await {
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
            None if !received.erased_fields().is_empty() => {
                Err(refusal("its person was forgotten"))
            }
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
        if let Some(partition) = number(letter, DeadLetter::PARTITION)? {
            record = record.with_partition(partition);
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

fn number<T: FromStr + Default + Ord>(letter: &DeadLetter, header: &str) -> Result<Option<T>> {
    let parse = |text: &str| {
        let number = text.parse().ok().filter(|number| *number >= T::default());
        number.ok_or_else(|| refusal(&format!("its `{header}` is not a number from 0")))
    };
    letter.header(header).map(parse).transpose()
}

fn refusal(reason: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the letter cannot be replayed: {reason}"))
}

impl<C: ClientContext + 'static> fmt::Debug for Replay<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("skipped_rules", &self.skipped_rules).finish_non_exhaustive()
    }
}
