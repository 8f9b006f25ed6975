//! The `kafka-contracts` command line.

mod catalogs;
mod commands;
mod connection;
mod contract_files;
#[cfg(feature = "kafka")]
mod kafka;
mod lines;
mod outcome;
mod terminal;
mod usage;

use std::process::ExitCode;

use clap::Parser;
use commands::Command;
use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt, util::SubscriberInitExt};

/// Write, read, review and publish Kafka records and their data contracts.
///
/// Exit status: 0, 1 if a record or a check failed, 2 for a wrong call.
#[derive(Parser)]
#[command(name = "kafka-contracts", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = usage::parse::<Cli>();
    tracing_subscriber::fmt()
        .with_writer(|| terminal::Log)
        .with_max_level(tracing_subscriber::filter::LevelFilter::WARN)
        .without_time()
        .with_target(false)
        .finish()
        // The protocol's SDK quotes a message that it cannot use, and that may hold samples.
        .with(filter_fn(|event| !event.target().starts_with("rmcp")))
        .init();
    outcome::exit_code(cli.command.run())
}
