//! Parsing, with what the parser's tree lacks: positions, and the digits of long numbers.

mod tokens;

use std::{collections::HashMap, fmt::Display};

use jsonata_core::{
    ast::{AstNode, PathStep},
    parser::{self, ParserError, Token},
};
use kafka_contracts_serdes::{Error, ErrorKind, Result};

pub(crate) use tokens::{Lexeme, Positions};

use crate::digits::fits_a_double;

const LONGEST_SOURCE: usize = 256 << 10;

/// A parsed expression.
pub(crate) struct Syntax {
    pub tree: AstNode,
    pub source: String,
    pub lexemes: Vec<Lexeme>,
    /// The digits of each literal that `f64` would round, by the variable that stands for it.
    pub long_numbers: HashMap<String, String>,
}

impl Syntax {
    /// Call it, and drop the result, inside [`with_parser_stack`].
    pub fn parse(source: &str) -> Result<Self> {
        if source.len() > LONGEST_SOURCE {
            let message = format!("a JSONata expression may have at most {LONGEST_SOURCE} bytes");
            return Err(Error::new(ErrorKind::InvalidRule, message));
        }
        let (lexemes, stopped_at) = tokens::scan(source);
        let refuse = |error| syntax_error(source, &lexemes, stopped_at, &error);
        let mut tree = parser::parse(source).map_err(refuse)?;

        // No variable of the source can have this many underscores.
        let longest_run = source.split(|c| c != '_').map(str::len).max().unwrap_or(0);
        let prefix = "_".repeat(longest_run.min(64) + 1);
        let (mut long_numbers, mut replaced, mut copied) = (HashMap::new(), String::new(), 0);
        for lexeme in lexemes.iter().filter(|lexeme| matches!(lexeme.token, Token::Number(_))) {
            let digits = &source[lexeme.bytes.clone()];
            if !fits_a_double(digits) {
                let name = format!("{prefix}{}", long_numbers.len());
                replaced += &format!("{} ${name} ", &source[copied..lexeme.bytes.start]);
                copied = lexeme.bytes.end;
                long_numbers.insert(name, digits.to_owned());
            }
        }
        if !long_numbers.is_empty() {
            tree = parser::parse(&(replaced + &source[copied..])).map_err(refuse)?;
        }
        Ok(Self { tree, source: source.to_owned(), lexemes, long_numbers })
    }
}

/// Runs `work` on a stack that holds any walk of a tree as deep as the parser allows.
pub(crate) fn with_parser_stack<T>(work: impl FnOnce() -> T) -> T {
    const SIZE: usize = if cfg!(debug_assertions) { 64 << 20 } else { 16 << 20 };
    stacker::grow(SIZE, work)
}

/// A fault of the expression itself. Positions count characters from 1.
pub(crate) fn invalid(position: Option<usize>, what: impl Display) -> Error {
    let place = position.map(|position| format!(" at position {position}")).unwrap_or_default();
    Error::new(ErrorKind::InvalidRule, format!("invalid JSONata{place}: {what}"))
}

/// Whether the step only selects, with no filter or binding.
pub(crate) fn is_bare(step: &PathStep) -> bool {
    step.stages.is_empty() && !step.is_tuple && step.focus.is_none() && step.index_var.is_none()
}

/// The parser does not say where it stopped, so that is found with prefixes of the source.
fn syntax_error(source: &str, lexemes: &[Lexeme], stopped_at: usize, error: &ParserError) -> Error {
    let gets_past = |lexeme: &Lexeme| {
        let prefix = &source[..lexeme.bytes.end];
        match error {
            // The parser reads one token ahead, so it meets the backtick if it takes the last one.
            ParserError::UnexpectedToken(_) | ParserError::Expected { .. } => {
                matches!(parser::parse(&format!("{prefix} `")), Err(ParserError::UnclosedBacktick))
            }
            _ => !parser::parse(prefix).is_err_and(|other| other.to_string() == error.to_string()),
        }
    };
    let culprit = lexemes.get(lexemes.partition_point(gets_past));
    let what = match error {
        ParserError::InvalidSyntax(what) | ParserError::InvalidNumber(what) => what.clone(),
        ParserError::UnclosedComment => "S0106: a comment has no end".to_owned(),
        other => other.to_string(),
    };
    invalid(Some(culprit.map_or(stopped_at, |lexeme| lexeme.position)), what)
}
