//! The text of a rule, and positions in it.

use std::fmt::Display;

use kafka_contracts_serdes::{Error, ErrorKind};

/// The whole `expr`, guard included.
pub(crate) struct Source(pub Box<str>);

impl Source {
    /// The line and column, both from 1, of the byte at `offset`.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let before = &self.0[..self.0.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    pub fn error(&self, kind: ErrorKind, offset: usize, problem: impl Display) -> Error {
        let (line, column) = self.position(offset);
        Error::new(kind, format!("line {line}, column {column}: {problem}"))
    }

    pub fn invalid(&self, offset: usize, problem: impl Display) -> Error {
        self.error(ErrorKind::InvalidRule, offset, problem)
    }
}
