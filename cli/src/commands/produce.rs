//! `kafka-contracts produce`

use std::{
    collections::VecDeque,
    io,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::{Duration, UNIX_EPOCH},
};

use futures_util::FutureExt;
use kafka_contracts::{
    Error, ErrorKind, PlainJson, Result,
    kafka::{Delivery, Producer, Receipt, Record},
};
use rdkafka::ClientContext;

use crate::{
    catalogs::RegistryArgs,
    connection::{ClientArgs, TopicArgs},
    kafka::{
        BrokerArgs, Run,
        envelope::{Envelope, Line},
    },
    lines::{Lines, stopped_by_outage},
    outcome::Outcome,
};

/// How many lines may wait for the broker's answer.
const WINDOW: usize = 10_000;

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
    /// Each line is {"value": …, "key": …, "headers": {name: base64}}
    #[arg(long, conflicts_with = "key")]
    envelope: bool,
    /// An envelope's key has a contract too
    #[arg(long, requires = "envelope")]
    typed_keys: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let brokers = args.brokers.brokers(&args.client)?;
    let contracts = brokers.contracts(args.other.builder(&args.client)?)?;
    let (client, serializer) = (brokers.producer()?, args.topic.serializer(&contracts));
    let producer = match args.topic.key {
        true => Producer::new(client, contracts.serializer(&args.topic.topic))
            .with_key_serializer(serializer),
        false => Producer::new(client, serializer),
    };
    let producer = producer.with_retry_timeout(brokers.timeout);
    let (mut run, mut pending) = (Run::writing("sent")?, VecDeque::new());
    let queued = queue_lines(args, &producer, &mut pending, &mut run);
    let answered = answer(&mut pending, 0, &mut run);
    run.finish(queued.and(answered))
}

fn queue_lines<C: ClientContext>(
    args: &Args,
    producer: &Producer<C>,
    pending: &mut VecDeque<Result<Delivery>>,
    run: &mut Run,
) -> Result<()> {
    let lines = read_lines();
    while !Run::is_interrupted() {
        match lines.recv_timeout(Duration::from_millis(20)) {
            Ok(line) => {
                let queued = line?.and_then(|line| queue(args, producer, &line));
                let is_outage = queued.as_ref().is_err_and(Error::is_retriable);
                pending.push_back(queued);
                if is_outage {
                    return Err(stopped_by_outage(run.count() + pending.len() as u64));
                }
                answer(pending, WINDOW, run)?;
            }
            Err(RecvTimeoutError::Timeout) => {
                answer(pending, WINDOW, run)?;
                run.flush()?;
            }
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(())
}

/// Standard input from a thread of its own, so that a silent pipe does not hold up Ctrl-C.
fn read_lines() -> Receiver<Result<Result<String>>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut lines = Lines::new(io::stdin().lock());
        while let Some(line) = lines.next().transpose() {
            if sender.send(line.map(|line| line.map(str::to_owned))).is_err() {
                break;
            }
        }
    });
    receiver
}

fn queue<C: ClientContext>(args: &Args, producer: &Producer<C>, line: &str) -> Result<Delivery> {
    if args.topic.key {
        return producer.enqueue_blocking(Record::tombstone().with_typed_key(&PlainJson(line)));
    }
    if !args.envelope {
        return producer.enqueue_blocking(&PlainJson(line));
    }
    let envelope = Envelope::parse(line)?;
    let value = PlainJson(envelope.value.get());
    let mut record = Record::new(&value).with_headers(envelope.headers()?);
    if let Some(millis) = envelope.timestamp {
        let time =
            i64::try_from(millis).ok().and(UNIX_EPOCH.checked_add(Duration::from_millis(millis)));
        let too_late = || Error::new(ErrorKind::Malformed, "`timestamp` is out of range");
        record = record.with_timestamp(time.ok_or_else(too_late)?);
    }
    if let Some(key) = envelope.key.filter(|_| args.typed_keys) {
        return producer.enqueue_blocking(record.with_typed_key(&PlainJson(key.get())));
    }
    match envelope.plain_key()? {
        Some(key) => producer.enqueue_blocking(record.with_key(&key)),
        None => producer.enqueue_blocking(record),
    }
}

/// Prints the answers that are in, in order, and waits for those beyond the newest `keep`.
fn answer(pending: &mut VecDeque<Result<Delivery>>, keep: usize, run: &mut Run) -> Result<()> {
    let line = |receipt: Receipt| Line::at(receipt.partition(), receipt.offset()).end();
    while let Some(oldest) = pending.pop_front() {
        let receipt = match oldest {
            Ok(mut delivery) if pending.len() < keep => match (&mut delivery).now_or_never() {
                Some(receipt) => receipt,
                None => {
                    pending.push_front(Ok(delivery));
                    break;
                }
            },
            oldest => oldest.and_then(Delivery::wait),
        };
        run.answer(receipt.map(line))?;
    }
    Ok(())
}
