//! `kafka-contracts completions`

use clap::CommandFactory;
use clap_complete::Shell;
use kafka_contracts::Result;

use crate::{Cli, lines::Answers, outcome::Outcome};

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (mut script, mut answers) = (Vec::new(), Answers::new());
    clap_complete::generate(args.shell, &mut Cli::command(), "kafka-contracts", &mut script);
    answers.print(Ok(String::from_utf8_lossy(&script).into_owned()))?;
    answers.flush().map(|_| Outcome::Passed)
}
