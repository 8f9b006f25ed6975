//! Records as lines of JSON, in and out.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Stdout, Write};

use kafka_contracts::{Error, ErrorKind, PlainJson, Received, Result};
use kafka_contracts_serdes::internal::support::printable_lines;
use serde_json::json;

use crate::outcome::{Outcome, io_error};

/// Room for the largest usual record with every byte escaped.
const LONGEST_LINE: u64 = 256 << 20;

/// The lines of a file or a pipe that are not blank.
pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { reader: BufReader::with_capacity(1 << 16, input), line: Vec::new() }
    }

    /// The outer error ends the input, and the inner one only this line.
    pub fn next(&mut self) -> Result<Option<Result<&str>>> {
        let failed = |cause| io_error("read the input", &cause);
        loop {
            self.line.clear();
            let mut bounded = (&mut self.reader).take(LONGEST_LINE);
            match bounded.read_until(b'\n', &mut self.line).map_err(failed)? as u64 {
                0 => return Ok(None),
                LONGEST_LINE if !self.line.ends_with(b"\n") => {
                    self.reader.skip_until(b'\n').map_err(failed)?;
                    let message = format!("the line is longer than {LONGEST_LINE} bytes");
                    return Ok(Some(Err(Error::new(ErrorKind::Limit, message))));
                }
                _ if content(&self.line).is_empty() => {}
                _ => break,
            }
        }
        let not_text = |_| Error::new(ErrorKind::Malformed, "the line is not UTF-8");
        Ok(Some(str::from_utf8(content(&self.line)).map_err(not_text)))
    }

    /// Whether the next line may have to be waited for.
    pub fn is_drained(&self) -> bool {
        content(self.reader.buffer()).is_empty()
    }
}

fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// Standard output, with one line for each record.
pub struct Answers {
    out: BufWriter<Stdout>,
    pub outcome: Outcome,
}

impl Answers {
    pub fn new() -> Self {
        Self { out: BufWriter::new(io::stdout()), outcome: Outcome::Passed }
    }

    /// Prints the line, or the error's. False if nobody reads the output any more.
    pub fn print(&mut self, answer: Result<String>) -> Result<bool> {
        let line = answer.unwrap_or_else(|error| {
            self.outcome = Outcome::Failed;
            error_line(&error)
        });
        is_read(writeln!(self.out, "{}", printable_lines(&line)))
    }

    pub fn flush(&mut self) -> Result<bool> {
        is_read(self.out.flush())
    }
}

fn is_read(result: io::Result<()>) -> Result<bool> {
    match result {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(cause) => Err(io_error("write the output", &cause)),
    }
}

/// Ends a command at the line that met an outage, which every later line would wait for again.
pub fn stopped_by_outage(answered: u64) -> Error {
    let message = format!(
        "stopped at record {answered}, as a service that it needs is down; nothing after it was processed"
    );
    Error::new(ErrorKind::Io, message)
}

/// Answers each line of standard input with one of standard output.
pub fn answer_each(mut answer: impl FnMut(&str) -> Result<String>) -> Result<Outcome> {
    let (mut lines, mut answers) = (Lines::new(io::stdin().lock()), Answers::new());
    let mut answered = 0;
    while let Some(line) = lines.next()? {
        let result = line.and_then(&mut answer);
        let is_outage = result.as_ref().is_err_and(Error::is_retriable);
        let is_read = answers.print(result)?;
        answered += 1;
        if is_outage {
            return answers.flush().and(Err(stopped_by_outage(answered)));
        }
        if !is_read || lines.is_drained() && !answers.flush()? {
            break;
        }
    }
    answers.flush()?;
    Ok(answers.outcome)
}

/// `{"value": …}`, with `"encrypted"` if fields are still ciphertext, and `"erased"` if some are gone.
pub fn value_line(received: Option<&Received<PlainJson>>) -> String {
    let value = received.map_or("null", |received| &received.value().0);
    let lists = received
        .into_iter()
        .flat_map(|it| [("encrypted", it.encrypted_fields()), ("erased", it.erased_fields())]);
    let notes: String = lists
        .filter(|(_, fields)| !fields.is_empty())
        .map(|(name, fields)| format!(r#","{name}":{}"#, json!(fields)))
        .collect();
    format!(r#"{{"value":{value}{notes}}}"#)
}

fn error_line(error: &Error) -> String {
    let mut message = error.message().to_owned();
    message.extend(error.owner().map(|owner| format!(" (contract owner: {owner})")));
    message.extend(error.dead_letter().map(|status| format!("; {status}")));
    let (kind, retriable) = (error.kind().as_str(), error.is_retriable());
    let (rule, path) = (error.rule(), error.path());
    json!({"error": {"kind": kind, "message": message, "rule": rule, "path": path, "retriable": retriable}})
        .to_string()
}
