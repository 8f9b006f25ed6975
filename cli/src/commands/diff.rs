//! `kafka-contracts diff`

use std::path::Path;

use kafka_contracts::{
    Result,
    authoring::{ContractFile, diff},
};

use crate::{
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, SubjectArgs, passed_if, print},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// A contract file; or with a registry SUBJECT@VERSION, or a bare number or `latest`
    old: String,
    /// The same for the new version
    new: String,
    /// Print a table for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let sources = Sources::new(&args.client)?;
    let in_file = |name| ContractFile::load(Path::new(name)).ok().map(|it| it.subject().to_string());
    let subject = args.subject.subject().or_else(|| in_file(&args.new)).or_else(|| in_file(&args.old));
    let [old, new] = [&args.old, &args.new].map(|name| sources.contract(name, subject.as_deref()));
    let changes = diff(&old?, &new?)?;
    if args.markdown {
        print(changes.to_markdown())?;
    } else {
        args.report.print(&changes, &changes)?;
    }
    Ok(passed_if(!changes.is_breaking()))
}
