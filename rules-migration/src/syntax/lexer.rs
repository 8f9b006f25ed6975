//! Splits the source into tokens, one at a time, since only the parser knows what a `/` begins.

use kafka_contracts_serdes::Result;

use super::invalid;
use crate::program::Position;

const PAIRS: [&str; 9] = ["..", ":=", "!=", "<=", ">=", "**", "~>", "?:", "??"];
const SYMBOLS: &str = ".[]{}(),@#;:?+-*/%|=<>^&!~";

#[derive(Clone, PartialEq)]
pub(super) enum Token<'s> {
    /// Punctuation, or an operator that is not a word.
    Symbol(&'s str),
    /// A name, a keyword or an operator such as `and`.
    Word(&'s str),
    /// A name in backticks.
    Quoted(&'s str),
    /// Its name, without the `$`.
    Variable(&'s str),
    String(String),
    Number(&'s str),
    End,
}

pub(super) struct Lexer<'s> {
    rest: &'s str,
    /// The position of the first character of `rest`.
    position: Position,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str) -> Self {
        Self { rest: source, position: 1 }
    }

    pub fn next(&mut self) -> Result<(Token<'s>, Position)> {
        self.skip_blanks()?;
        let (rest, position) = (self.rest, self.position);
        let ends_name = |it: char| it.is_whitespace() || SYMBOLS.contains(it);
        let token = match rest.chars().next() {
            None => Token::End,
            Some(_) if PAIRS.iter().any(|it| rest.starts_with(it)) => Token::Symbol(self.take(2)),
            Some(symbol) if SYMBOLS.contains(symbol) => Token::Symbol(self.take(1)),
            Some(quote @ ('"' | '\'')) => {
                Token::String(self.string(quote).map_err(|why| invalid(position, why))?)
            }
            Some('`') => {
                let unclosed = || invalid(position, "S0105: a name has no closing backtick");
                let length = rest[1..].find('`').ok_or_else(unclosed)?;
                Token::Quoted(&self.take(length + 2)[1..=length])
            }
            Some('0'..='9') => Token::Number(self.take(number_length(rest.as_bytes()))),
            Some(_) => {
                let word = self.take(rest.find(ends_name).unwrap_or(rest.len()));
                word.strip_prefix('$').map_or(Token::Word(word), Token::Variable)
            }
        };
        Ok((token, position))
    }

    /// The pattern and the flags of a regular expression whose first `/` was the last token.
    pub fn regex(&mut self) -> Option<(&'s str, &'s str)> {
        let (mut depth, mut is_escaped) = (0i32, false);
        let length = self.rest.find(|letter| {
            let is_plain = !is_escaped;
            is_escaped = is_plain && letter == '\\';
            depth += i32::from(is_plain && "([{".contains(letter));
            depth -= i32::from(is_plain && ")]}".contains(letter));
            is_plain && letter == '/' && depth <= 0
        })?;
        let pattern = &self.take(length + 1)[..length];
        let flags = self.rest.len() - self.rest.trim_start_matches(['i', 'm', 's']).len();
        Some((pattern, self.take(flags)))
    }

    /// The rest of a signature whose `<` was the last token.
    pub fn signature(&mut self) -> Option<&'s str> {
        let mut depth = 1;
        let length = self.rest.find(|letter| {
            depth += i32::from(letter == '<') - i32::from(letter == '>');
            depth == 0
        })?;
        Some(self.take(length + 1))
    }

    fn take(&mut self, length: usize) -> &'s str {
        let (taken, rest) = self.rest.split_at(length);
        (self.rest, self.position) = (rest, self.position + taken.chars().count());
        taken
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.take(self.rest.len() - self.rest.trim_start().len());
            let Some(comment) = self.rest.strip_prefix("/*") else { return Ok(()) };
            let unclosed = || invalid(self.position, "S0106: a comment has no end");
            let length = comment.find("*/").ok_or_else(unclosed)?;
            self.take(length + 4);
        }
    }

    fn string(&mut self, quote: char) -> Result<String, &'static str> {
        const BAD_UNIT: &str = "S0104: `\\u` needs the four hexadecimal digits of a character";
        let (mut units, mut letters) = (Vec::new(), self.rest[1..].chars());
        loop {
            let letter = letters.next().ok_or("S0101: a string has no closing quote")?;
            let letter = match (letter == '\\').then(|| letters.next()).flatten() {
                None if letter == quote => break,
                None => letter,
                Some(plain @ ('"' | '\'' | '\\' | '/')) => plain,
                Some('b') => '\u{8}',
                Some('f') => '\u{c}',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('u') => {
                    let digit = |unit, _| Some(unit * 16 + letters.next()?.to_digit(16)? as u16);
                    units.push((0..4).try_fold(0, digit).ok_or(BAD_UNIT)?);
                    continue;
                }
                Some(_) => return Err("S0103: a string has an unknown escape"),
            };
            units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
        }
        self.take(self.rest.len() - letters.as_str().len());
        String::from_utf16(&units).or(Err(BAD_UNIT))
    }
}

fn number_length(text: &[u8]) -> usize {
    let digits = |from: usize| {
        let count = text.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut end = if text.first() == Some(&b'0') { 1 } else { digits(0).unwrap_or(1) };
    if text.get(end) == Some(&b'.') {
        end = digits(end + 1).unwrap_or(end);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let sign = usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        end = digits(end + 1 + sign).unwrap_or(end);
    }
    end
}
