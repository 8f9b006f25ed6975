//! `kafka-contracts explain`

use kafka_contracts::{Result, authoring::explain};

use crate::{
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// A contract file; or with a registry SUBJECT or SUBJECT@VERSION
    contract: String,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let sources = Sources::new(&args.client)?;
    let explanation = explain(&sources.as_stored(sources.contract(&args.contract, None)?)?)?;
    args.report.print(&explanation, &explanation)?;
    Ok(Outcome::Passed)
}
