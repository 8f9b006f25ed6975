//! `kafka-contracts export`

use std::path::PathBuf;

use kafka_contracts::{
    Result,
    authoring::{ContractFile, OdcsTable, export_odcs},
};

use crate::{
    catalogs::{DocumentArgs, Service},
    connection::ClientArgs,
    contract_files::{OutputArgs, Sources, note_unmapped},
    outcome::{Outcome, wrong_call},
    terminal::note,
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
    /// With `--to odcs`, write checks for a table on this server: postgres://HOST[:PORT]/DATABASE
    #[arg(long, value_name = "URL", requires = "table")]
    server: Option<String>,
    /// The table that holds the records, with a column for each top-level field
    #[arg(long, value_name = "[SCHEMA.]NAME", requires = "server")]
    table: Option<String>,
    /// Check that no two rows agree in these columns; repeat it for each key
    #[arg(long, value_name = "COLUMN[,COLUMN]", requires = "table")]
    unique: Vec<String>,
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
    let table = table(args)?;
    let file = Sources::new(&args.client)?.contract(&args.contract, None)?;
    let translated = |to| args.document.document(to, file.clone(), &args.previous);
    let document = match args.to {
        Target::Odcs => odcs(args, &file, table)?,
        Target::Iglu => translated(Service::Iglu)?,
        Target::Segment => translated(Service::Segment)?,
        Target::Rudderstack => translated(Service::RudderStack)?,
    };
    args.output.write_text(&document)?;
    Ok(Outcome::Passed)
}

fn table(args: &Args) -> Result<Option<OdcsTable>> {
    let (Some(server), Some(name)) = (&args.server, &args.table) else { return Ok(None) };
    if !matches!(args.to, Target::Odcs) {
        return Err(wrong_call("`--server` and `--table` need `--to odcs`"));
    }
    let add_key = |table: OdcsTable, key: &String| table.unique(key.split(',').map(str::trim));
    Ok(Some(args.unique.iter().fold(OdcsTable::new(server, name)?, add_key)))
}

fn odcs(args: &Args, file: &ContractFile, table: Option<OdcsTable>) -> Result<String> {
    let exported = table.as_ref().map_or_else(|| export_odcs(file), |table| table.export(file))?;
    match table {
        Some(_) => exported.unmapped.iter().for_each(|it| note(format_args!("not enforced: {it}"))),
        None => note_unmapped(&exported.unmapped),
    }
    args.output.choose(|| exported.output.to_yaml(), || exported.output.to_json())
}
