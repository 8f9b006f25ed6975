//! One module for each command.

mod completions;
mod deserialize;
mod keys;
mod registry;
mod serialize;

use clap::Subcommand;
use kafka_contracts::Result;

use crate::outcome::Outcome;

#[derive(Subcommand)]
pub enum Command {
    /// Turn lines of plain JSON into framed records, under the topic's contract
    Serialize(serialize::Args),

    /// Turn the lines that `serialize` prints back into plain JSON
    Deserialize(deserialize::Args),

    /// List, rotate and rewrap data encryption keys
    Keys(keys::Args),

    /// Serve a registry that keeps rules and keys, for development and CI
    Registry(registry::Args),

    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::Serialize(args) => serialize::run(&args),
            Self::Deserialize(args) => deserialize::run(&args),
            Self::Keys(args) => keys::run(&args),
            Self::Registry(args) => registry::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}
