//! `kafka-contracts test`

use std::path::PathBuf;

use kafka_contracts::{ErrorKind, Result, authoring::Examples};
use serde_json::json;

use crate::{
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, contract_paths, existing, passed_if},
    outcome::{Outcome, wrong_call},
    terminal::note,
};

#[derive(clap::Args)]
pub struct Args {
    /// Contract files, or folders of them. The examples of NAME.yaml are in NAME.examples.yaml
    #[arg(value_name = "FILE", default_value = ".")]
    files: Vec<PathBuf>,
    /// Take the examples from this file
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,
    /// Migrate to and from this version: a file; or with a registry a number or `latest`
    #[arg(long, value_name = "CONTRACT")]
    previous: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (sources, mut reports) = (Sources::new(&args.client)?, Vec::new());
    for path in contract_paths(&args.files)? {
        let examples = match &args.examples {
            Some(examples) => Examples::load(existing(examples)?),
            None => Examples::beside(&path),
        };
        let mut examples = match examples {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                note(format_args!("{} is not tested: {error}", path.display()));
                continue;
            }
            examples => examples?,
        };
        let contract = sources.file(&path)?;
        if let Some(previous) = &args.previous {
            examples = examples
                .with_previous(sources.contract(previous, Some(contract.subject().as_str()))?);
        }
        reports.push(examples.run(&contract)?);
    }
    if reports.is_empty() {
        return Err(wrong_call("none of the contracts has examples"));
    }
    let passed = reports.iter().all(|report| report.passed);
    let text: Vec<_> = reports.iter().map(ToString::to_string).collect();
    args.report.print(text.join("\n"), json!({"passed": passed, "files": reports}))?;
    Ok(passed_if(passed))
}
