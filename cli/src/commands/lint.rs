//! `kafka-contracts lint`

use std::path::PathBuf;

use kafka_contracts::{
    Result,
    authoring::{ContractFile, lint_as_stored, lint_files},
    registry::Registry,
};
use serde_json::json;

use crate::{
    connection::ClientArgs,
    contract_files::{ReportArgs, Sources, contract_paths, passed_if, wait_for},
    outcome::Outcome,
};

#[derive(clap::Args)]
pub struct Args {
    /// Contract files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (sources, paths) = (Sources::new(&args.client)?, contract_paths(&args.files)?);
    let registry = sources.registry.as_ref().map(|registry| registry as &dyn Registry);
    let mut findings = wait_for(lint_files(&paths, registry))?;
    // A file that does not load has been reported above.
    let loaded = registry.into_iter().flat_map(|_| ContractFile::load_all(&paths));
    for file in loaded.filter_map(|file| sources.resolved(file.ok()?).ok()) {
        findings.extend(lint_as_stored(&file, &sources.as_stored(file.clone())?));
    }
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let warnings = findings.len() - errors;
    let passed = errors == 0 && !(args.strict && warnings > 0);

    let lines: String = findings.iter().map(|finding| format!("{finding}\n")).collect();
    let counts = [(paths.len(), "file"), (errors, "error"), (warnings, "warning")]
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    let data =
        json!({"passed": passed, "errors": errors, "warnings": warnings, "findings": findings});
    args.report.print(format_args!("{lines}{}", counts.join(", ")), data)?;
    Ok(passed_if(passed))
}
