//! Standard error. Contracts, registries and records choose parts of what is written here.

use std::{
    fmt::Display,
    io::{self, Write},
};

use kafka_contracts::Error;
use kafka_contracts_serdes::internal::support::Printable;

/// One line, which keeps standard output for the result.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", Printable(text));
}

/// An error, and the details that it lists on indented lines. No other line break is kept.
pub fn report(error: &Error) {
    let text = error.to_string();
    let mut shown = String::from("error: ");
    for (at, line) in text.split('\n').enumerate() {
        let is_detail = line.strip_prefix("  ").is_some_and(|it| !it.starts_with([' ', '`', '~']));
        if at > 0 {
            shown.push_str(if is_detail { "\n" } else { "\\n" });
        }
        shown.push_str(&Printable(line).to_string());
    }
    let _ = writeln!(io::stderr(), "{shown}");
}

/// Writes each event of the log as one line. The subscriber hands over an event in one call.
pub struct Log;

impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        note(String::from_utf8_lossy(event).trim_end_matches('\n'));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
