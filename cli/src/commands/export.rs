//! `kafka-contracts export`

use std::path::PathBuf;

use kafka_contracts::{
    Result,
    authoring::{ContractFile, export_odcs},
};

use crate::{
    catalogs::{DocumentArgs, Service},
    connection::ClientArgs,
    contract_files::{OutputArgs, Sources, note_unmapped},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// A contract file; or with a registry SUBJECT or SUBJECT@VERSION
    contract: String,
    /// The kind of document
    #[arg(long, value_enum, ignore_case = true)]
    to: Target,
    #[command(flatten)]
    document: DocumentArgs,
    /// The Iglu schema before this one; or each earlier contract file, oldest first
    #[arg(long, value_name = "FILE")]
    previous: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// The Open Data Contract Standard 3.1
    Odcs,
    /// A self-describing schema for Snowplow
    Iglu,
    /// A rule of a Segment tracking plan
    Segment,
    /// An event of a RudderStack tracking plan
    Rudderstack,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let file = Sources::new(&args.client)?.contract(&args.contract, None)?;
    let translated = |to| args.document.document(to, file.clone(), &args.previous);
    let document = match args.to {
        Target::Odcs => odcs(args, &file)?,
        Target::Iglu => translated(Service::Iglu)?,
        Target::Segment => translated(Service::Segment)?,
        Target::Rudderstack => translated(Service::RudderStack)?,
    };
    args.output.write_text(&document)?;
    Ok(Outcome::Passed)
}

fn odcs(args: &Args, file: &ContractFile) -> Result<String> {
    let exported = export_odcs(file)?;
    note_unmapped(&exported.unmapped);
    args.output.choose(|| exported.output.to_yaml(), || exported.output.to_json())
}
