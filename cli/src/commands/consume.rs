//! `kafka-contracts consume`

use std::time::{Duration, Instant, UNIX_EPOCH};

use kafka_contracts::{
    Decode, Error, ErrorKind, PlainJson, Result,
    dlq::DeadLetterStatus,
    kafka::{Consumed, Consumer, internal::is_about_the_group},
};
use serde_json::json;

use crate::{
    catalogs::RegistryArgs,
    connection::{ClientArgs, TopicArgs},
    kafka::{BrokerArgs, Client, Ends, POLL, Run, Scope, envelope::Line},
    lines::value_line,
    outcome::Outcome,
};

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    brokers: BrokerArgs,
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    topic: TopicArgs,
    #[command(flatten)]
    other: RegistryArgs,
    /// Read as a member of this group, from its offsets, and commit what was printed
    #[arg(long, value_name = "GROUP")]
    group: Option<String>,
    /// Wait for new records at the end of the topic
    #[arg(long)]
    follow: bool,
    /// Stop after this many records
    #[arg(long, value_name = "N")]
    max: Option<u64>,
    /// Also print each record's partition, offset, timestamp, key and headers
    #[arg(long, conflicts_with = "key")]
    envelope: bool,
    /// An envelope's key has a contract too
    #[arg(long, requires = "envelope")]
    typed_keys: bool,
    /// Send the records that cannot be read to this topic, unless their rule has one
    #[arg(long, value_name = "T")]
    dlq_topic: Option<String>,
    /// With a group, commit past a failed record even if it is in no dead-letter topic
    #[arg(long, requires = "group")]
    skip_failed: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let brokers = args.brokers.brokers(&args.client)?;
    let contracts = brokers.contracts(args.other.builder(&args.client)?)?;
    let scope = args.group.as_deref().map_or(Scope::All, Scope::Member);
    let (client, ends) = brokers.consumer(&args.topic.topic, scope)?;
    let mut consumer = Consumer::new(client, args.topic.deserializer(&contracts))?
        .reporting_dead_letters()
        .accepting_ciphertext();
    if !args.follow {
        consumer = consumer.with_retry_timeout(brokers.timeout);
    }
    if let Some(topic) = &args.dlq_topic {
        consumer = consumer.with_dead_letter_topic(topic)?;
    }
    if args.typed_keys {
        let keys = contracts.deserializer(&args.topic.topic);
        let consumer = consumer.with_typed_keys::<PlainJson>(keys);
        return Reading { args, consumer, ends, key_text: |key| &key.0 }.run();
    }
    Reading { args, consumer, ends, key_text: |()| "null" }.run()
}

/// A consumer on its way through the topic.
struct Reading<'a, K> {
    args: &'a Args,
    consumer: Consumer<PlainJson, Client, K>,
    ends: Ends,
    key_text: fn(&K) -> &str,
}

impl<K: for<'de> Decode<'de> + Send + 'static> Reading<'_, K> {
    fn run(mut self) -> Result<Outcome> {
        let mut run = Run::reading("read")?;
        let result = self.read_all(&mut run);
        let committed = self.commit(&mut run);
        run.finish(result.and(committed))
    }

    fn read_all(&mut self, run: &mut Run) -> Result<()> {
        let mut committed_at = Instant::now();
        while !Run::is_interrupted() && run.has_reader() && self.args.max != Some(run.count()) {
            self.read_one(run)?;
            if !self.args.follow && self.ends.are_reached(self.consumer.client())? {
                break;
            }
            if committed_at.elapsed() >= COMMIT_INTERVAL {
                match self.commit(run) {
                    Err(error) if !error.is_retriable() => return Err(error),
                    // One that meets a rebalance is made up for by the next.
                    _ => committed_at = Instant::now(),
                }
            }
        }
        Ok(())
    }

    fn read_one(&mut self, run: &mut Run) -> Result<()> {
        let polled = self.consumer.poll(POLL);
        self.ends.note_rebalance(self.consumer.client());
        match polled {
            Ok(Some(record)) => {
                run.answer(Ok(line(self.args, &record, self.key_text)))?;
                record.settle();
                self.ends.note(record.partition(), record.offset());
            }
            Ok(None) => run.flush()?,
            Err(error) if self.args.group.is_none() && is_about_the_group(&error) => {}
            Err(error) => {
                self.get_past(error, run)?;
                self.ends.note_news();
            }
        }
        if self.consumer.holds_record() {
            self.ends.note_news();
        }
        self.consumer.take_ends().into_iter().for_each(|partition| self.ends.note_end(partition));
        Ok(())
    }

    /// Reports a failed record. An error ends the run, and the group finds the record again.
    fn get_past(&mut self, error: Error, run: &mut Run) -> Result<()> {
        let is_stored = matches!(error.dead_letter(), Some(DeadLetterStatus::Stored(_)));
        if !is_stored && !self.consumer.holds_record() {
            return Err(error);
        }
        run.answer(Err(error.clone()))?;
        let may_skip = self.args.group.is_none() || self.args.skip_failed;
        if error.is_retriable() {
            Err(error)
        } else if is_stored || may_skip && self.consumer.skip() {
            Ok(())
        } else {
            let message = "the group stays at the record that failed; `--dlq-topic` or \
                           `--skip-failed` gets it past";
            Err(Error::new(ErrorKind::Kafka, message))
        }
    }

    /// Offsets follow the output, so that a crash repeats lines and drops none.
    fn commit(&mut self, run: &mut Run) -> Result<()> {
        run.flush()?;
        let is_due = self.args.group.is_some() && run.has_reader();
        if is_due { self.consumer.commit_blocking() } else { Ok(()) }
    }
}

fn line<K>(args: &Args, record: &Consumed<PlainJson, K>, key_text: fn(&K) -> &str) -> String {
    let value = value_line(record.received());
    if !args.envelope {
        return value;
    }
    let since = record.timestamp().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let line = Line::at(record.partition(), record.offset())
        .with("timestamp", json!(since.map(|it| it.as_millis() as u64)));
    let line = match record.typed_key() {
        Some(key) => line.with("key", key_text(key)),
        None => line.with_bytes("key", record.key()),
    };
    line.with_headers(record.headers()).end_with(&value)
}
