//! Records in a text file, as people save them.

use std::io::{BufRead, Cursor, Read};

use kafka_contracts_serdes::{
    Error, ErrorKind, Limits, Result,
    internal::{LimitsExt, support::decode_text},
};

/// The text of each JSON value in a file, with the line that it begins on.
///
/// The file holds a value a line, indented values one after another, or one array of objects.
/// Blank lines and lines that begin with `#` or `//` are skipped. A broken line is given as it is,
/// so that it costs only its own record.
pub struct JsonRecords<'a> {
    input: Box<dyn BufRead + 'a>,
    line: usize,
    /// What has been read and not yet given out.
    rest: String,
    taken: usize,
    in_array: Option<bool>,
}

impl<'a> JsonRecords<'a> {
    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn new(mut input: impl BufRead + 'a) -> Result<Self> {
        let is_utf16 =
            matches!(input.fill_buf().map_err(unreadable)?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let input: Box<dyn BufRead> = if is_utf16 {
            let mut bytes = Vec::new();
            input.read_to_end(&mut bytes).map_err(unreadable)?;
            Box::new(Cursor::new(decode_text(&bytes).map_err(not_text)?))
        } else {
            Box::new(input)
        };
        Ok(Self { input, line: 0, rest: String::new(), taken: 0, in_array: None })
    }

    /// For records that are themselves arrays.
    #[must_use]
    pub fn without_outer_array(self) -> Self {
        Self { in_array: Some(false), ..self }
    }

    /// Replaces `rest` with the next line that is not blank or a comment.
    fn advance(&mut self) -> Result<bool> {
        let limits = Limits::default();
        loop {
            let mut bytes = Vec::new();
            let mut input = self.input.by_ref().take(4 * limits.record_bytes as u64);
            if input.read_until(b'\n', &mut bytes).map_err(unreadable)? == 0 {
                (self.rest, self.taken) = (String::new(), 0);
                return Ok(false);
            }
            if input.limit() == 0 {
                return Err(limits.record_too_large());
            }
            self.line += 1;
            let text = String::from_utf8(bytes).map_err(|_| not_text(self.line))?;
            let text = text.trim_start_matches('\u{feff}').trim_end().trim_end_matches('\u{1a}');
            let start = text.trim_start();
            if !(start.is_empty() || start.starts_with('#') || start.starts_with("//")) {
                (self.rest, self.taken) = (text.to_owned(), 0);
                return Ok(true);
            }
        }
    }

    fn read(&mut self) -> Result<Option<(usize, String)>> {
        loop {
            let in_array = self.in_array == Some(true);
            let is_gap = |it: char| it.is_whitespace() || it == ',' || in_array && it == ']';
            let start = self.rest[self.taken..].trim_start_matches(is_gap);
            let opens_array = self.in_array.is_none() && start.starts_with('[');
            self.taken = self.rest.len() - start.len() + usize::from(opens_array);
            if start.is_empty() {
                if !self.advance()? {
                    return Ok(None);
                }
            } else if opens_array {
                self.in_array = Some(true);
            } else {
                self.in_array.get_or_insert(false);
                return self.value().map(Some);
            }
        }
    }

    fn value(&mut self) -> Result<(usize, String)> {
        let (line, mut text, mut depth) = (self.line, String::new(), 0);
        loop {
            let part = &self.rest[self.taken..];
            let end = value_end(part, &mut depth);
            text.push_str(&part[..end.unwrap_or(part.len())]);
            self.taken += end.unwrap_or(part.len());
            if text.len() > Limits::default().record_bytes {
                return Err(Limits::default().record_too_large());
            }
            // An object at the left margin is the next record, so this one was cut short.
            if depth == 0 || !self.advance()? || self.rest.starts_with('{') {
                return Ok((line, text));
            }
            text.push('\n');
        }
    }
}

impl Iterator for JsonRecords<'_> {
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// Where the brackets that are open, or that `line` opens, have closed.
fn value_end(line: &str, depth: &mut usize) -> Option<usize> {
    let (mut in_string, mut escaped) = (false, false);
    for (at, byte) in line.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' | b'[' => *depth += 1,
            b',' | b']' if *depth == 0 && at > 0 => return Some(at),
            b'}' | b']' if *depth > 0 => {
                *depth -= 1;
                if *depth == 0 {
                    return Some(at + 1);
                }
            }
            _ => {}
        }
    }
    None
}

fn unreadable(cause: std::io::Error) -> Error {
    Error::io("read the records", cause)
}

fn not_text(line: usize) -> Error {
    Error::new(
        ErrorKind::InvalidValue,
        format!("line {line}: the text is not UTF-8; save it as that"),
    )
}
