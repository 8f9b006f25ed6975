//! `kafka-contracts dlq`

mod table;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use kafka_contracts::{
    Contracts, Error, ErrorKind, Incoming, PlainJson, Result,
    dlq::{DeadLetter, DeadLetterPayload as Payload, DeadLetterStatus},
    kafka::Replay,
};
use kafka_contracts_serdes::internal::{DeadLetterExt, ErrorExt};
use serde_json::{json, value::RawValue};

use crate::{
    catalogs::RegistryArgs,
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, print},
    kafka::{
        BrokerArgs, LetterSummary, Run, Scope, TopicReader,
        envelope::{Line, base64},
    },
    lines::value_line,
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print each letter with the reason it is there
    Show {
        #[command(flatten)]
        source: Source,
        /// Only the letters of this rule
        #[arg(long, value_name = "NAME")]
        rule: Option<String>,
        /// Decode framed records with the registry, and print their tagged values in clear
        #[arg(long)]
        decrypt: bool,
    },
    /// Count the letters by rule, field, application and release
    Summary {
        #[command(flatten)]
        source: Source,
        /// Print a table for an issue or a pull request
        #[arg(long, conflicts_with = "json")]
        markdown: bool,
        #[command(flatten)]
        report: ReportArgs,
    },
    /// Send each letter that was not yet replayed to the topic that it was for, or came from
    Replay {
        #[command(flatten)]
        source: Source,
        /// The group that remembers how far replays have come; a new one starts over
        #[arg(long, value_name = "GROUP", default_value = "kafka-contracts-replay")]
        group: String,
        /// Replay only to this topic, whether or not its contract names the dead-letter topic
        #[arg(long, value_name = "T")]
        to: Vec<String>,
        /// Leave out this rule for the letters that failed it; encryption still runs
        #[arg(long, value_name = "NAME")]
        skip_rule: Vec<String>,
    },
}

#[derive(clap::Args)]
struct Source {
    #[command(flatten)]
    brokers: BrokerArgs,
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    other: RegistryArgs,
    /// The dead-letter topic
    #[arg(long, value_name = "T")]
    topic: String,
}

pub fn run(args: &Args) -> Result<Outcome> {
    match &args.command {
        Command::Show { source, rule, decrypt } => show(source, rule.as_deref(), *decrypt),
        Command::Summary { source, markdown, report } => summarise(source, *markdown, report),
        Command::Replay { source, group, to, skip_rule } => replay(source, group, to, skip_rule),
    }
}

fn summarise(source: &Source, markdown: bool, report: &ReportArgs) -> Result<Outcome> {
    let sources =
        Sources { other: source.other.registry(&source.client)?, ..Sources::new(&source.client)? };
    let summary = LetterSummary::read(
        &source.brokers.brokers(&source.client)?,
        &source.topic,
        sources.versions(),
    )?;
    match markdown {
        true => print(table::markdown(&summary))?,
        false => report.print(table::text(&summary), &summary)?,
    }
    Ok(Outcome::Passed)
}

fn show(source: &Source, rule: Option<&str>, decrypts: bool) -> Result<Outcome> {
    let brokers = source.brokers.brokers(&source.client)?;
    // With no sink: looking at a letter must not make another.
    let contracts = decrypts
        .then(|| brokers.beside(source.other.builder(&source.client)?).build())
        .transpose()?;
    let mut reader = brokers.reader(&source.topic, Scope::All)?;
    let mut run = Run::reading("shown")?;
    let mut show_all = || {
        while let Some(record) = reader.next(|| Run::is_interrupted() || !run.has_reader())? {
            let line = Line::at(record.partition, record.offset);
            let line = line.with("timestamp", json!(record.timestamp));
            let letter = DeadLetter::from(record);
            if rule.is_none() || rule == letter.header(DeadLetter::RULE) {
                run.answer(Ok(describe(line, &letter, contracts.as_ref())))?;
            }
        }
        Ok(())
    };
    let result = show_all();
    run.finish(result)
}

fn describe(mut line: Line, letter: &DeadLetter, contracts: Option<&Contracts>) -> String {
    let reasons = [
        ("topic", DeadLetter::TOPIC),
        ("subject", DeadLetter::SUBJECT),
        ("rule", DeadLetter::RULE),
        ("mode", DeadLetter::MODE),
        ("exception", DeadLetter::EXCEPTION),
    ];
    for (name, header) in reasons {
        line = line.with(name, json!(letter.header(header)));
    }
    let release = [
        ("application", DeadLetter::APPLICATION),
        ("application_version", DeadLetter::APPLICATION_VERSION),
    ];
    for (name, text) in
        release.into_iter().filter_map(|(name, header)| Some((name, letter.header(header)?)))
    {
        line = line.with(name, json!(text));
    }
    for (name, header) in
        [("source_partition", DeadLetter::PARTITION), ("source_offset", DeadLetter::OFFSET)]
    {
        if let Some(number) = letter.header(header).and_then(|text| text.parse::<i64>().ok()) {
            line = line.with(name, number);
        }
    }
    let (part, content) = (letter.part().as_str(), letter.content());
    line = line
        .with("part", json!(part))
        .with("payload", json!(letter.payload().map(Payload::as_str)));
    line = match part {
        "key" => line.with("value_base64", base64(letter.value.as_deref())),
        _ => line.with_bytes("key", letter.key.as_deref()),
    };
    line = line.with_headers(letter.headers.iter().filter(|it| !DeadLetter::explains(it)));
    match (letter.payload(), contracts) {
        (Some(Payload::Json | Payload::Redacted), _) => {
            if let Ok(text) = serde_json::from_slice::<&RawValue>(content.unwrap_or_default()) {
                // Python's client indents Protobuf's JSON. A string holds no bare line break.
                return line.with(part, text.get().replace(['\n', '\r'], "")).end();
            }
        }
        (Some(Payload::Encrypted | Payload::Original), Some(contracts)) => {
            let record = Incoming::new(content).with_headers(&letter.headers);
            match contracts.letter_reader(letter).read_blocking::<PlainJson>(record) {
                Ok(it) => {
                    return line.end_with(&value_line(it.as_ref()).replacen("value", part, 1));
                }
                Err(error) => line = line.with("unreadable", json!(error.to_string())),
            }
        }
        _ => {}
    }
    line.with(&format!("{part}_base64"), base64(content)).end()
}

fn replay(
    source: &Source,
    group: &str,
    topics: &[String],
    skipped_rules: &[String],
) -> Result<Outcome> {
    let brokers = source.brokers.brokers(&source.client)?;
    let contracts = brokers.contracts(source.other.builder(&source.client)?)?;
    let replay = Replay::new(brokers.producer()?, &contracts).with_retry_timeout(brokers.timeout);
    let replay = replay.following_pointers(&brokers.config);
    let replay = topics.iter().fold(replay, Replay::to_topic);
    let replay = skipped_rules.iter().fold(replay, Replay::skipping_rule);
    let mut reader = brokers.reader(&source.topic, Scope::After(group))?;
    let (mut run, mut done) = (Run::writing("replayed")?, BTreeMap::new());
    let mut replay_all = || {
        let mut committed_at = Instant::now();
        while let Some(record) = reader.next(Run::is_interrupted)? {
            let (partition, offset) = (record.partition, record.offset);
            let letter = DeadLetter::from(record);
            let place = format!("the letter at partition {partition} offset {offset}");
            let receipt = match replay.send_blocking(&letter).map_err(|it| it.context(place)) {
                Err(error) if !is_the_letters_end(&error) => return Err(error),
                receipt => receipt,
            };
            done.insert(partition, offset);
            let topic = json!(letter.header(DeadLetter::TOPIC));
            let line = |it: kafka_contracts::kafka::Receipt| Line::at(it.partition(), it.offset());
            run.answer(receipt.map(|it| line(it).with("topic", topic).end()))?;
            if committed_at.elapsed() >= Duration::from_secs(1) {
                commit(&reader, &mut done)?;
                committed_at = Instant::now();
            }
        }
        Ok(())
    };
    let result = replay_all();
    run.finish(result.and(commit(&reader, &mut done)))
}

/// Whether the group may move past a letter that failed so. After an outage, a refused credential
/// or a wrong setting, the next replay must find it again.
fn is_the_letters_end(error: &Error) -> bool {
    use ErrorKind::*;
    match error.dead_letter() {
        Some(status) => matches!(status, DeadLetterStatus::Stored(_)),
        None => {
            let kinds = [Unsupported, Unframed, Malformed, InvalidValue, Violation, RuleFailed];
            !error.is_retriable() && kinds.contains(&error.kind())
        }
    }
}

fn commit(reader: &TopicReader, done: &mut BTreeMap<i32, i64>) -> Result<()> {
    std::mem::take(done)
        .into_iter()
        .try_for_each(|(partition, offset)| reader.commit(partition, offset))
}
