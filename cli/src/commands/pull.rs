//! `kafka-contracts pull`

use kafka_contracts::{Result, Version, authoring::ContractFile};

use crate::{
    connection::ClientArgs,
    contract_files::{OutputArgs, Sources, SubjectArgs, version, wait_for},
    outcome::{Outcome, wrong_call},
};

#[derive(clap::Args)]
pub struct Args {
    /// The subject, or SUBJECT@VERSION
    #[arg(value_name = "SUBJECT", conflicts_with_all = ["subject", "topic"])]
    name: Option<String>,
    /// A number, or `latest`
    #[arg(long, value_parser = version, default_value = "latest")]
    version: Version,
    /// Write the values of sensitive properties to the file too
    #[arg(long, requires = "output")]
    include_sensitive: bool,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    client: ClientArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let name = args.name.clone().or(args.subject.subject());
    let name = name.ok_or_else(|| wrong_call("name a subject, or give `--topic T`"))?;
    let versioned =
        name.rsplit_once('@').and_then(|(it, number)| Some((it, version(number).ok()?)));
    let (subject, version) = versioned.unwrap_or((&name, args.version));
    let file =
        wait_for(ContractFile::pull(Sources::new(&args.client)?.registry()?, subject, version))?;
    args.output.write_contract(&if args.include_sensitive { file } else { file.redacted() })?;
    Ok(Outcome::Passed)
}
