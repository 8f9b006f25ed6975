//! Untyped cells to compact JSON text.

use crate::{
    Result,
    error::unfit,
    record::{Cell, Slot, Tape},
};

/// What becomes of NaN and the infinities, which JSON lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NonFinite {
    Refuse,
    Quote,
}

#[inline]
pub(crate) fn print(
    tape: &Tape<'_>,
    cell: &Cell<'_>,
    non_finite: NonFinite,
    out: &mut Vec<u8>,
) -> Result<()> {
    Printer { tape, non_finite, out }.value(cell)
}

struct Printer<'s, 'a> {
    tape: &'s Tape<'a>,
    non_finite: NonFinite,
    out: &'s mut Vec<u8>,
}

impl Printer<'_, '_> {
    #[inline(always)]
    fn value(&mut self, cell: &Cell<'_>) -> Result<()> {
        match cell.slot {
            Slot::Str(text) => string(text.as_bytes(), self.out),
            Slot::Text(span) => string(&self.tape.text.as_bytes()[span.range()], self.out),
            Slot::Int(number) => self.raw(itoa::Buffer::new().format(number)),
            Slot::Map(span) => return self.object(&self.tape.cells[span.range()]),
            _ => return self.other(cell),
        }
        Ok(())
    }

    #[inline(never)]
    fn object(&mut self, members: &[Cell<'_>]) -> Result<()> {
        let (tape, mut separator) = (self.tape, b'{');
        for [key, value] in members.as_chunks().0 {
            let out = &mut *self.out;
            out.extend_from_slice(&[std::mem::replace(&mut separator, b','), b'"']);
            match key {
                Cell { slot: Slot::Str(name), is_plain_name: true, .. } => {
                    out.extend_from_slice(name.as_bytes())
                }
                _ => characters(tape.key(key), out),
            }
            if let Slot::Text(span) = value.slot {
                out.extend_from_slice(b"\":\"");
                characters(&tape.text.as_bytes()[span.range()], out);
                out.push(b'"');
                continue;
            }
            out.extend_from_slice(b"\":");
            self.value(value)
                .map_err(|error| error.in_member(tape.str(&key.slot).unwrap_or_default()))?;
        }
        if members.is_empty() {
            self.raw("{}")
        } else {
            self.out.push(b'}')
        }
        Ok(())
    }

    fn other(&mut self, cell: &Cell<'_>) -> Result<()> {
        let tape = self.tape;
        match cell.slot {
            Slot::List(span) => {
                let mut separator = b'[';
                for (index, item) in tape.cells[span.range()].iter().enumerate() {
                    self.out.push(std::mem::replace(&mut separator, b','));
                    self.value(item).map_err(|error| error.in_item(index))?;
                }
                self.raw(if span.len == 0 { "[]" } else { "]" });
            }
            Slot::Absent | Slot::Null | Slot::Withheld(_) => self.raw("null"),
            Slot::Bool(flag) => self.raw(if flag { "true" } else { "false" }),
            Slot::UInt(number) => self.raw(itoa::Buffer::new().format(number)),
            Slot::Number(span) => self.raw(&tape.text[span.range()]),
            Slot::Float(number) if number.is_finite() => {
                self.raw(zmij::Buffer::new().format_finite(number));
            }
            Slot::Double(number) if number.is_finite() => {
                self.raw(zmij::Buffer::new().format_finite(number));
            }
            Slot::Float(number) => self.non_finite(number.into())?,
            Slot::Double(number) => self.non_finite(number)?,
            Slot::Bytes(_) | Slot::Blob(_) => {
                self.out.push(b'"');
                let bytes = tape.bytes(&cell.slot).unwrap_or_default();
                base64_simd::STANDARD.encode_append(bytes, self.out);
                self.out.push(b'"');
            }
            Slot::Named(_) => self.value(&tape.unnamed(*cell))?,
            Slot::Str(_) | Slot::Text(_) | Slot::Int(_) | Slot::Map(_) => self.value(cell)?,
            Slot::Enum(_) | Slot::Record(_) => return Err(unfit("a typed value has no JSON text")),
        }
        Ok(())
    }

    #[inline(always)]
    fn raw(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn non_finite(&mut self, number: f64) -> Result<()> {
        self.raw(match number {
            _ if self.non_finite == NonFinite::Refuse => {
                return Err(unfit("JSON has no NaN or infinity"));
            }
            f64::INFINITY => "\"Infinity\"",
            f64::NEG_INFINITY => "\"-Infinity\"",
            _ => "\"NaN\"",
        });
        Ok(())
    }
}

#[inline(always)]
fn string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    characters(text, out);
    out.push(b'"');
}

#[inline(always)]
fn characters(text: &[u8], out: &mut Vec<u8>) {
    if is_plain(text) { out.extend_from_slice(text) } else { escape(text, out) }
}

#[inline(never)]
fn escape(mut text: &[u8], out: &mut Vec<u8>) {
    loop {
        let (plain, rest) = text.split_at(plain_run(text));
        out.extend_from_slice(plain);
        let Some((&special, rest)) = rest.split_first() else { return };
        match special {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', special]),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            _ => {
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble & 15)];
                out.extend_from_slice(&[
                    b'\\',
                    b'u',
                    b'0',
                    b'0',
                    digit(special >> 4),
                    digit(special),
                ]);
            }
        }
        text = rest;
    }
}

/// Whether JSON escapes nothing in it.
#[inline(always)]
pub(crate) fn is_plain(text: &[u8]) -> bool {
    // Without an early exit, the compiler tests sixteen bytes at once.
    #[inline(always)]
    fn all_plain<const N: usize>(bytes: &[u8; N]) -> bool {
        !bytes
            .iter()
            .fold(false, |found, &byte| found | (byte < 0x20) | (byte == b'"') | (byte == b'\\'))
    }
    match (text.last_chunk::<16>(), text.first_chunk::<8>().zip(text.last_chunk::<8>())) {
        (Some(last), _) => text.as_chunks::<16>().0.iter().all(all_plain) && all_plain(last),
        (_, Some((first, last))) => all_plain(first) & all_plain(last),
        _ => text.iter().all(|byte| all_plain(&[*byte])),
    }
}

/// The number of bytes before the first quote, backslash or control character.
#[inline(always)]
pub(super) fn plain_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Eight bytes at a time. Subtracting makes a byte's top bit rise if it was below the operand;
    // a borrow can mark later bytes wrongly, but never one before the first true mark.
    let marks = |word: [u8; 8]| {
        let word = u64::from_le_bytes(word);
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        (below(word, 0x20) | equal(b'"') | equal(b'\\')) & (ONES << 7)
    };
    let (words, rest) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        if let found @ 1.. = marks(*word) {
            return 8 * index + found.trailing_zeros() as usize / 8;
        }
    }
    match bytes.last_chunk() {
        Some(last) => bytes.len() - 8 + marks(*last).trailing_zeros() as usize / 8,
        None => {
            rest.iter().take_while(|&&byte| byte >= 0x20 && byte != b'"' && byte != b'\\').count()
        }
    }
}
