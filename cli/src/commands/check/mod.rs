//! `kafka-contracts check`

#[cfg(feature = "kafka")]
mod topic;

use std::{
    fs::File,
    io::{self, BufReader},
    path::PathBuf,
};

use kafka_contracts::{Result, authoring::Check};

use crate::{
    catalogs::RegistryArgs,
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, SubjectArgs, existing, passed_if},
    outcome::{Outcome, io_error, wrong_call},
};

#[derive(clap::Args)]
pub struct Args {
    /// A contract file, or with a registry SUBJECT[@VERSION]; without one, the topic's latest
    #[arg(value_name = "CONTRACT")]
    name: Option<String>,
    /// Plain JSON records; without a file or brokers, standard input
    #[arg(value_name = "RECORDS", conflicts_with = "brokers")]
    records: Option<PathBuf>,
    /// The same as RECORDS
    #[arg(long, value_name = "RECORDS", conflicts_with_all = ["records", "brokers"])]
    file: Option<PathBuf>,
    #[cfg(feature = "kafka")]
    #[command(flatten)]
    brokers: crate::kafka::BrokerArgs,
    #[cfg(not(feature = "kafka"))]
    #[arg(long, hide = true)]
    brokers: Option<String>,
    /// The Protobuf message
    #[arg(long, value_name = "FULL.NAME")]
    message: Option<String>,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    other: RegistryArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let sources =
        Sources { other: args.other.registry(&args.client)?, ..Sources::new(&args.client)? };
    // Glue and Iglu name the schema of a topic's values after the topic alone.
    let bare = args.subject.topic.clone().filter(|_| sources.other.is_some() && !args.subject.key);
    let subject = bare.or(args.subject.subject());
    let contract = match (&args.name, &subject) {
        (Some(name), _) => sources.contract(name, subject.as_deref())?,
        (None, Some(subject)) => {
            if sources.other.is_none() {
                sources.registry()?;
            }
            sources.contract("latest", Some(subject))?
        }
        (None, None) => return Err(wrong_call("name a contract file, or give `--topic T`")),
    };
    let mut check = Check::new(&contract, args.message.as_deref())?;
    match args.records.as_ref().or(args.file.as_ref()) {
        Some(path) if path.as_os_str() != "-" => {
            let records = File::open(existing(path)?);
            let records = records.map_err(|cause| io_error("read the records", &cause))?;
            check.add_file(BufReader::new(records))?;
        }
        #[cfg(feature = "kafka")]
        None if topic::is_meant(args)? => topic::read(args, &contract, &mut check)?,
        #[cfg(not(feature = "kafka"))]
        None if args.brokers.is_some() => return Err(wrong_call(super::without_kafka::MESSAGE)),
        _ => check.add_file(io::stdin().lock())?,
    }
    let report = check.report();
    args.report.print(&report, &report)?;
    Ok(passed_if(report.passed))
}
