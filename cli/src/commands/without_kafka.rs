//! Stands in for the commands that need the `kafka` feature.

use std::ffi::OsString;

use kafka_contracts::Result;

use crate::outcome::{Outcome, wrong_call};

#[derive(clap::Args)]
#[command(after_help = MESSAGE)]
pub struct Args {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    _ignored: Vec<OsString>,
}

pub const MESSAGE: &str = "this build has no Kafka client: build it with `--features kafka`, or pipe \
                       records through `serialize` and `deserialize`";

pub fn run(_: &Args) -> Result<Outcome> {
    Err(wrong_call(MESSAGE))
}
