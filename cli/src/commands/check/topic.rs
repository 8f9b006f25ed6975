//! The records of a topic, for `check`.

use kafka_contracts::{
    Error, ErrorKind, PlainJson, RecordPart, Result, Selection, SubjectStrategy,
    authoring::{Check, ContractFile},
};

use super::Args;
use crate::{kafka::Scope, outcome::wrong_call};

/// Whether the call names brokers, or a topic while the settings name them.
pub fn is_meant(args: &Args) -> Result<bool> {
    let is_configured = args.client.properties()?.get("bootstrap.servers").is_some();
    Ok(args.brokers.brokers.is_some() || is_configured && args.subject.topic.is_some())
}

/// Reads outside any group and sends no dead letter, so it leaves no trace.
pub fn read(args: &Args, contract: &ContractFile, check: &mut Check) -> Result<()> {
    let topic = args.subject.topic.as_ref().ok_or_else(|| wrong_call("give `--topic T`"))?;
    let brokers = args.brokers.brokers(&args.client)?;
    let mut deserializer =
        (brokers.beside(args.other.builder(&args.client)?).build()?.deserializer(topic))
            .with_selection(contract.version().map_or(Selection::Latest, Selection::Version));
    // A file's subject is not the name under which Glue and Iglu clients keep their keys.
    if !args.other.is_given() {
        deserializer =
            deserializer.with_subject_strategy(SubjectStrategy::Fixed(contract.subject().clone()));
    }
    let mut part = RecordPart::Value;
    if args.subject.key {
        (deserializer, part) = (deserializer.for_keys(), RecordPart::Key);
    }
    let mut reader = brokers.reader(topic, Scope::All)?;
    while let Some(record) = reader.next(|| false)? {
        let position = format_args!("partition {}, offset {}", record.partition, record.offset);
        let read = match deserializer.read_blocking::<PlainJson>(record.half(part)) {
            Ok(None) => continue,
            Err(outage) if outage.is_retriable() => return Err(outage),
            Ok(Some(read)) if !read.encrypted_fields().is_empty() => {
                let error = Error::new(ErrorKind::Encryption, "it cannot be decrypted here");
                Err(error.with_path(&read.encrypted_fields()[0]))
            }
            Ok(Some(read)) => Ok(read.into_value().0),
            Err(error) => Err(error),
        };
        check.add_consumed(&position, read.as_deref().map_err(Error::clone), record.timestamp);
    }
    Ok(())
}
