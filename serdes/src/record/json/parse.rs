//! JSON text to untyped cells. Strings stay borrowed, and numbers keep their digits.

use super::print::plain_run;
use crate::{
    Error, Result,
    error::malformed,
    record::{Cell, Slot, Span, Tape, key_bit, number},
};

#[inline]
pub(crate) fn parse<'a>(tape: &mut Tape<'a>, text: &'a str) -> Result<Cell<'a>> {
    Parser { tape, text, at: 0, keep: |_: &mut Tape<'a>, text| Ok(Slot::Str(text)) }.document(0)
}

/// As [`parse`], for text that does not live as long as the tape.
pub(crate) fn parse_copied<'a>(tape: &mut Tape<'a>, text: &str, depth: usize) -> Result<Cell<'a>> {
    let keep = |tape: &mut Tape<'a>, text: &str| tape.add_text(text).map(Slot::Text);
    Parser { tape, text, at: 0, keep }.document(depth)
}

struct Parser<'s, 't, 'a, K> {
    tape: &'s mut Tape<'a>,
    text: &'t str,
    at: usize,
    /// Stores a string that has no escapes.
    keep: K,
}

impl<'t, 'a, K: Fn(&mut Tape<'a>, &'t str) -> Result<Slot<'a>>> Parser<'_, 't, 'a, K> {
    fn document(mut self, depth: usize) -> Result<Cell<'a>> {
        if self.text.starts_with('\u{feff}') {
            self.at = '\u{feff}'.len_utf8();
        }
        let value = self.value(depth)?;
        match self.peek() {
            None => Ok(Cell::untyped(value)),
            Some(_) => Err(self.expected("the end")),
        }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        match self.text.as_bytes().get(self.at) {
            Some(&byte) if byte > b' ' => Some(byte),
            _ => self.skip_blanks(),
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(self.at) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.text.as_bytes().get(self.at) == Some(&byte) || self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<Slot<'a>> {
        match self.peek() {
            Some(b'"') => self.string(),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b'{') => self.object(depth),
            Some(b'[') => self.array(depth),
            _ => self.word(),
        }
    }

    #[inline(never)]
    fn object(&mut self, depth: usize) -> Result<Slot<'a>> {
        let (depth, mark) = (self.tape.descend(depth)?, self.tape.open.len());
        self.at += 1;
        let (mut more, mut key_bits, mut may_repeat) = (!self.eat(b'}'), 0, false);
        while more {
            if self.peek() != Some(b'"') {
                return Err(self.expected("a member's name"));
            }
            let key = Cell::untyped(self.string()?);
            let bit = key_bit(self.tape.key(&key));
            (may_repeat, key_bits) = (may_repeat | (key_bits & bit != 0), key_bits | bit);
            self.tape.open.push(key);
            if !self.eat(b':') {
                return Err(self.expected("`:`"));
            }
            let value = self.value(depth)?;
            self.tape.add_child(Cell::untyped(value))?;
            more = self.eat(b',');
            if !more && !self.eat(b'}') {
                return Err(self.expected("`,` or `}`"));
            }
        }
        Ok(Slot::Map(if may_repeat { self.tape.close_object(mark) } else { self.tape.close(mark) }))
    }

    #[inline(never)]
    fn array(&mut self, depth: usize) -> Result<Slot<'a>> {
        let (depth, mark) = (self.tape.descend(depth)?, self.tape.open.len());
        self.at += 1;
        let mut more = !self.eat(b']');
        while more {
            let item = self.value(depth)?;
            self.tape.add_child(Cell::untyped(item))?;
            more = self.eat(b',');
            if !more && !self.eat(b']') {
                return Err(self.expected("`,` or `]`"));
            }
        }
        Ok(Slot::List(self.tape.close(mark)))
    }

    #[inline(never)]
    fn word(&mut self) -> Result<Slot<'a>> {
        let words =
            [("true", Slot::Bool(true)), ("false", Slot::Bool(false)), ("null", Slot::Null)];
        let rest = &self.text.as_bytes()[self.at..];
        let (word, slot) = (words.into_iter().find(|(word, _)| rest.starts_with(word.as_bytes())))
            .ok_or_else(|| self.expected("a value"))?;
        self.at += word.len();
        Ok(slot)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Slot<'a>> {
        let rest = &self.text.as_bytes()[self.at..];
        // Up to 18 digits cannot overflow, and most numbers are no more than that.
        let (mut small, mut length) = (0, 0);
        while let Some(digit @ b'0'..=b'9') = rest.get(length).filter(|_| length < 18) {
            small = small * 10 + i64::from(digit - b'0');
            length += 1;
        }
        let ends = !matches!(rest.get(length), Some(b'0'..=b'9' | b'.' | b'e' | b'E'));
        if ends && (length == 1 || length > 1 && rest[0] != b'0') {
            self.at += length;
            return Ok(Slot::Int(small));
        }
        self.long_number()
    }

    #[inline(never)]
    fn long_number(&mut self) -> Result<Slot<'a>> {
        let (length, integer) = number::scan(&self.text.as_bytes()[self.at..])
            .ok_or_else(|| self.expected("a number"))?;
        self.at += length;
        number::store(self.tape, &self.text[self.at - length..self.at], integer)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Slot<'a>> {
        let start = self.at + 1;
        self.at = start + plain_run(&self.text.as_bytes()[start..]);
        if self.text.as_bytes().get(self.at) != Some(&b'"') {
            return self.escaped_string(start);
        }
        self.at += 1;
        (self.keep)(self.tape, &self.text[start..self.at - 1])
    }

    #[inline(never)]
    fn escaped_string(&mut self, mut run: usize) -> Result<Slot<'a>> {
        let start = self.tape.text.len();
        loop {
            self.tape.add_text(&self.text[run..self.at])?;
            match self.text.as_bytes().get(self.at) {
                Some(b'"') => break,
                Some(b'\\') => {
                    let character = self.escape().ok_or_else(|| self.expected("a valid escape"))?;
                    self.tape.text.push(character);
                }
                _ => return Err(self.expected("the end of the string")),
            }
            run = self.at;
            self.at += plain_run(&self.text.as_bytes()[run..]);
        }
        self.at += 1;
        Ok(Slot::Text(Span::new(start..self.tape.text.len())))
    }

    fn escape(&mut self) -> Option<char> {
        let unit = |at: usize| {
            let digits = self.text.get(at..at + 6)?.strip_prefix("\\u")?;
            digits.chars().try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)? as u16))
        };
        let (character, length) = match self.text.as_bytes().get(self.at + 1)? {
            plain @ (b'"' | b'\\' | b'/') => (char::from(*plain), 2),
            b'b' => ('\u{8}', 2),
            b'f' => ('\u{c}', 2),
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            _ => {
                let units = [unit(self.at)?].into_iter().chain(unit(self.at + 6));
                let character = char::decode_utf16(units).next()?.ok()?;
                (character, 6 * character.len_utf16())
            }
        };
        self.at += length;
        Some(character)
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        let before = &self.text.as_bytes()[..self.at.min(self.text.len())];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let column = 1 + before.iter().rev().take_while(|&&byte| byte != b'\n').count();
        malformed(format!("invalid JSON: expected {what} at line {line}, column {column}"))
    }
}
