//! `kafka-contracts export`

use kafka_contracts::{
    Result,
    authoring::{ContractFile, export_odcs},
};

use crate::{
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
    output: OutputArgs,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// The Open Data Contract Standard 3.1
    Odcs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let file = Sources::new(&args.client)?.contract(&args.contract, None)?;
    let document = match args.to {
        Target::Odcs => odcs(args, &file)?,
    };
    args.output.write_text(&document)?;
    Ok(Outcome::Passed)
}

fn odcs(args: &Args, file: &ContractFile) -> Result<String> {
    let exported = export_odcs(file)?;
    note_unmapped(&exported.unmapped);
    if args.output.json { Ok(exported.output.to_json()) } else { exported.output.to_yaml() }
}
