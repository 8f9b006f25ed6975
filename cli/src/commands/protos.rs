//! `kafka-contracts protos`

use std::path::PathBuf;

use kafka_contracts::Result;

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to, which then serves as an include path
    folder: PathBuf,
}

pub fn run(args: &Args) -> Result<Outcome> {
    kafka_contracts::write_builtin_imports(&args.folder).map(|()| Outcome::Passed)
}
