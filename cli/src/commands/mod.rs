//! One module for each command.

mod check;
mod completions;
#[cfg(feature = "kafka")]
mod consume;
mod deserialize;
mod diff;
#[cfg(feature = "kafka")]
mod dlq;
mod explain;
mod export;
mod generate;
mod import;
mod init;
mod keys;
mod lint;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "kafka")]
mod produce;
mod protos;
mod publish;
mod pull;
mod registry;
mod serialize;
mod test;
#[cfg(not(feature = "kafka"))]
mod without_kafka;

use clap::Subcommand;
use kafka_contracts::Result;

#[cfg(not(feature = "kafka"))]
use self::{without_kafka as consume, without_kafka as dlq, without_kafka as produce};
use crate::outcome::Outcome;

#[derive(Subcommand)]
pub enum Command {
    /// Turn lines of plain JSON into framed records, under the topic's contract
    Serialize(serialize::Args),

    /// Turn the lines that `serialize` prints back into plain JSON
    Deserialize(deserialize::Args),

    /// Send lines of plain JSON to a topic, under its contract
    Produce(produce::Args),

    /// Print a topic's records as plain JSON
    Consume(consume::Args),

    /// Show, summarise and replay dead letters
    Dlq(dlq::Args),

    /// List, rotate and rewrap data encryption keys
    Keys(keys::Args),

    /// Serve a registry that keeps rules and keys, for development and CI
    Registry(registry::Args),

    /// Start a contract from a schema or from sample records
    Init(init::Args),

    /// Find what is wrong with contract files
    Lint(lint::Args),

    /// Show which rules touch each field, and in what order
    Explain(explain::Args),

    /// Run a contract's example records through its rules and migrations
    Test(test::Args),

    /// Compare two versions of a contract, and fail on a breaking change
    Diff(diff::Args),

    /// Register contract files, with their references first
    Publish(publish::Args),

    /// Write a version from the registry as a contract file
    Pull(pull::Args),

    /// Hold a file of records, or a topic, to a contract's rules and service levels
    Check(check::Args),

    /// Make a contract file from an ODCS document
    Import(import::Args),

    /// Write a contract in another tool's format
    Export(export::Args),

    /// Generate Rust types from contracts
    Generate(generate::Args),

    /// Write confluent/meta.proto and the other built-in imports, for protoc
    Protos(protos::Args),

    /// Let an AI assistant draft and review contracts, over the Model Context Protocol
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),

    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::Serialize(args) => serialize::run(&args),
            Self::Deserialize(args) => deserialize::run(&args),
            Self::Produce(args) => produce::run(&args),
            Self::Consume(args) => consume::run(&args),
            Self::Dlq(args) => dlq::run(&args),
            Self::Keys(args) => keys::run(&args),
            Self::Registry(args) => registry::run(&args),
            Self::Init(args) => init::run(&args),
            Self::Lint(args) => lint::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Test(args) => test::run(&args),
            Self::Diff(args) => diff::run(&args),
            Self::Publish(args) => publish::run(&args),
            Self::Pull(args) => pull::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Import(args) => import::run(&args),
            Self::Export(args) => export::run(&args),
            Self::Generate(args) => generate::run(&args),
            Self::Protos(args) => protos::run(&args),
            #[cfg(feature = "mcp")]
            Self::Mcp(args) => mcp::run(&args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}
