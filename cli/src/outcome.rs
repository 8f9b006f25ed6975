//! How a command ends.

use std::process::ExitCode;

use kafka_contracts::{Error, ErrorKind, Result};

/// The end of a command that ran. It has already said why it failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Failed,
}

/// A [`Config`](ErrorKind::Config) error is a wrong call.
pub fn exit_code(result: Result<Outcome>) -> ExitCode {
    match result {
        Ok(Outcome::Passed) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::FAILURE,
        Err(error) => {
            crate::terminal::report(&error);
            ExitCode::from(if error.kind() == ErrorKind::Config { 2 } else { 1 })
        }
    }
}

pub fn wrong_call(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}

pub fn io_error(what: &str, cause: &std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {what}: {cause}"))
}
