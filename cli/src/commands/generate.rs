//! `kafka-contracts generate`

use std::path::PathBuf;

use kafka_contracts::{
    Result, Version,
    authoring::{ContractFile, generate},
};

use crate::{
    connection::ClientArgs,
    contract_files::{Sources, SubjectArgs, contract_paths, passed_if, print, version, wait_for},
    outcome::{Outcome, wrong_call},
    terminal::note,
};

#[derive(clap::Args)]
pub struct Args {
    /// Contract files, bare schemas, or folders of contract files
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write the module to this file instead of standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Write nothing, and fail if the file is out of date
    #[arg(long, requires = "output")]
    check: bool,
    /// The version in the registry: a number, or `latest`
    #[arg(long, value_parser = version, default_value = "latest")]
    version: Version,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (sources, mut files) = (Sources::new(&args.client)?, Vec::new());
    for path in contract_paths(&args.files)
        .or_else(|error| if args.files.is_empty() { Ok(Vec::new()) } else { Err(error) })?
    {
        let mut file = ContractFile::load_or_schema(path)?;
        if let Some(registry) = &sources.registry {
            wait_for(file.resolve(registry))?;
        }
        files.push(file);
    }
    if let Some(subject) = args.subject.subject() {
        files.push(wait_for(ContractFile::pull(sources.registry()?, subject, args.version))?);
    }
    if files.is_empty() {
        return Err(wrong_call("name a contract file, or give `--registry URL --topic T`"));
    }
    let generated = generate(&files)?;
    generated.notes().iter().for_each(|it| note(format_args!("{it}")));
    match &args.output {
        Some(path) if args.check => {
            let is_current = generated.is_saved_at(path);
            if !is_current {
                note(format_args!(
                    "{} is out of date; run this again without `--check`",
                    path.display()
                ));
            }
            Ok(passed_if(is_current))
        }
        Some(path) => generated.save(path).map(|()| Outcome::Passed),
        None => print(generated.code().trim_end()).map(|()| Outcome::Passed),
    }
}
