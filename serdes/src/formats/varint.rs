//! The variable-length integers of Avro, Protobuf and message indexes.

use crate::{Error, Result, error::malformed};

#[inline(always)]
pub(crate) fn write(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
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
        match *self.0 {
            [only @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(only.into())
            }
            [low, high @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(u64::from(low & 0x7f) | u64::from(high) << 7)
            }
            _ => {
                let (number, length) = long_varint(self.0)?;
                self.0 = &self.0[length..];
                Ok(number)
            }
        }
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

/// The number and its length.
fn long_varint(bytes: &[u8]) -> Result<(u64, usize)> {
    let mut number = 0;
    for (index, &byte) in bytes.iter().enumerate().take(10) {
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 && (index < 9 || byte <= 1) {
            return Ok((number, index + 1));
        }
    }
    Err(if bytes.len() < 10 { cut() } else { malformed("an integer has more than 64 bits") })
}

#[inline(always)]
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str> {
    smoothutf8::from_utf8(bytes).ok_or_else(|| malformed("a string is not UTF-8"))
}

#[cold]
pub(crate) fn cut() -> Error {
    malformed("the record ends too early")
}
