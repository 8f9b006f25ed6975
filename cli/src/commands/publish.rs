//! `kafka-contracts publish`

use std::path::PathBuf;

use kafka_contracts::{
    Result,
    authoring::{ContractFile, Publisher},
};
use serde_json::json;

use crate::{
    catalogs::{Service, ServiceArgs},
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, contract_paths, contracts_under, existing, wait_for},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// Contract files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The kind of registry
    #[arg(long, value_enum, default_value_t = Target::Confluent)]
    to: Target,
    /// Make every check and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Store rules and metadata inside the schema, for a registry that would drop them
    #[arg(long, conflicts_with = "plan")]
    embed_rules: bool,
    /// Accept what `diff` marks as breaking
    #[arg(long)]
    allow_breaking: bool,
    /// Accept only those breaking changes that `diff FOLDER` shows too, as a review has approved them
    #[arg(long, value_name = "FOLDER", conflicts_with = "allow_breaking")]
    reviewed_against: Option<PathBuf>,
    #[command(flatten)]
    service: ServiceArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// A registry with Confluent's API
    Confluent,
    /// AWS Glue; `--registry` is the registry's name
    Glue,
    /// Snowplow's Iglu; `--registry` is a server's URL or a folder
    Iglu,
    /// A Segment tracking plan
    Segment,
    /// A RudderStack tracking plan
    Rudderstack,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let paths = contract_paths(&args.files)?;
    let elsewhere = |to| {
        args.service.publish(
            to,
            &paths,
            (args.dry_run, args.embed_rules, args.allow_breaking),
            (&args.client, &args.report),
        )
    };
    let published = match args.to {
        Target::Confluent => args.service.check_unused().and_then(|()| to_confluent(args, &paths)),
        Target::Glue => elsewhere(None),
        Target::Iglu => elsewhere(Some(Service::Iglu)),
        Target::Segment => elsewhere(Some(Service::Segment)),
        Target::Rudderstack => elsewhere(Some(Service::RudderStack)),
    };
    if let (Err(error), true) = (&published, args.report.json) {
        let (kind, retriable) = (error.kind().as_str(), error.is_retriable());
        let error = json!({"kind": kind, "message": error.message(), "retriable": retriable});
        args.report.print("", json!({"error": error}))?;
    }
    published.map(|()| Outcome::Passed)
}

fn to_confluent(args: &Args, paths: &[PathBuf]) -> Result<()> {
    let sources = Sources::new(&args.client)?;
    let reviewed = match &args.reviewed_against {
        Some(folder) => contracts_under(existing(folder)?)?,
        None => Vec::new(),
    };
    let reviewed: Vec<_> = ContractFile::load_all(&reviewed).into_iter().collect::<Result<_>>()?;
    let publisher = Publisher::new(sources.registry()?)
        .reviewed_against(&reviewed)
        .embed_rules(args.embed_rules);
    let publisher = publisher.dry_run(args.dry_run).allow_breaking(args.allow_breaking);
    let files: Vec<_> = ContractFile::load_all(paths).into_iter().collect::<Result<_>>()?;
    let published = wait_for(publisher.publish(&files))?;
    let text: Vec<_> = published.iter().map(ToString::to_string).collect();
    args.report.print(text.join("\n"), json!({"published": published}))
}
