//! Parses JSONata into a [`Program`].

mod lexer;
mod parser;
mod paths;

use std::fmt::Display;

use kafka_contracts_serdes::{Error, ErrorKind, Result};

use crate::program::{Position, Program, with_parser_stack};

const LONGEST_SOURCE: usize = 256 << 10;

/// A program whose syntax is right.
pub(crate) struct Parsed {
    program: Program,
    unknown_function: Option<Error>,
}

impl Parsed {
    /// Refuses it if it calls a function that is neither built in nor bound anywhere.
    pub fn checked(self) -> Result<Program> {
        self.unknown_function.map_or(Ok(self.program), Err)
    }
}

/// `given` names the variables that are bound around the expression.
pub(crate) fn parse<'a>(
    source: &'a str,
    given: impl IntoIterator<Item = &'a str>,
) -> Result<Parsed> {
    if source.len() > LONGEST_SOURCE {
        let message = format!("a JSONata expression may have at most {LONGEST_SOURCE} bytes");
        return Err(Error::new(ErrorKind::InvalidRule, message));
    }
    with_parser_stack(|| parser::parse(source, given.into_iter().collect()))
}

/// A fault of the expression itself.
pub(crate) fn invalid(position: Position, what: impl Display) -> Error {
    Error::new(ErrorKind::InvalidRule, format!("invalid JSONata at position {position}: {what}"))
}
