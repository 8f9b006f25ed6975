//! The variable-length integers of Avro, Protobuf and message indexes.

use crate::{Error, Result, error::malformed};

#[inline(always)]
pub(crate) fn write(number: u64, out: &mut Vec<u8>) {
    match number {
        ..0x80 => out.push(number as u8),
        0x80..0x4000 => out.extend_from_slice(&[number as u8 | 0x80, (number >> 7) as u8]),
        _ => write_long(number, out),
    }
}

#[inline(never)]
fn write_long(mut number: u64, out: &mut Vec<u8>) {
    // Appending a fixed length and cutting it is quicker than appending each byte.
    let start = out.len();
    out.extend_from_slice(&[0; 10]);
    for (index, byte) in out[start..start + 10].iter_mut().enumerate() {
        *byte = number as u8 | 0x80;
        if number < 0x80 {
            *byte = number as u8;
            return out.truncate(start + index + 1);
        }
        number >>= 7;
    }
}

#[inline(always)]
pub(crate) fn write_signed(number: i64, out: &mut Vec<u8>) {
    write(zigzag(number), out);
}

#[inline(always)]
pub(crate) fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

#[inline(always)]
pub(crate) fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64> {
        let (number, rest) = split(self.0).ok_or_else(|| bad_varint(self.0))?;
        self.0 = rest;
        Ok(number)
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Result<i64> {
        self.varint().map(unzigzag)
    }

    #[inline(always)]
    pub fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        let (taken, rest) = self.0.split_at_checked(length).ok_or_else(cut)?;
        self.0 = rest;
        Ok(taken)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.0.split_first_chunk().ok_or_else(cut)?;
        self.0 = rest;
        Ok(*taken)
    }
}

/// The number that leads `bytes`, and the rest.
#[inline(always)]
pub(crate) fn split(bytes: &[u8]) -> Option<(u64, &[u8])> {
    match *bytes {
        [only @ ..0x80, ref rest @ ..] => Some((only.into(), rest)),
        [low, high @ ..0x80, ref rest @ ..] => {
            Some((u64::from(low & 0x7f) | u64::from(high) << 7, rest))
        }
        _ => {
            let (number, length) = split_long(bytes);
            Some((number, bytes.get(length..)?))
        }
    }
}

/// The number and its length, which is past the end if there is no number.
#[inline(never)]
fn split_long(bytes: &[u8]) -> (u64, usize) {
    let mut number = 0;
    for index in 0..10 {
        let Some(&byte) = bytes.get(index) else { break };
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 && (index < 9 || byte <= 1) {
            return (number, index + 1);
        }
    }
    (0, usize::MAX)
}

#[cold]
fn bad_varint(bytes: &[u8]) -> Error {
    if bytes.len() < 10 { cut() } else { malformed("an integer has more than 64 bits") }
}

#[inline(always)]
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    smoothutf8::from_utf8(bytes).ok_or_else(|| malformed("a string is not UTF-8"))
}

#[cold]
pub(crate) fn cut() -> Error {
    malformed("the record ends too early")
}
