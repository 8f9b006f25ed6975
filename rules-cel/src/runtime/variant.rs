//! Reads Parquet's Variant encoding in place. The bytes come from a record, so every offset is checked.

use super::{Attempt, Cause};

/// One value, and the dictionary of the keys in it.
#[derive(Clone, Copy)]
pub(crate) struct Variant<'a> {
    pub metadata: &'a [u8],
    /// It may go on past the value's end.
    pub value: &'a [u8],
}

/// What a [`Variant`] holds.
#[derive(Clone, Copy)]
pub(crate) enum Held<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    Float(f32),
    Decimal { unscaled: i128, scale: u8 },
    Date { days: i64 },
    Time { micros: i64 },
    Timestamp { nanos: i128, has_zone: bool },
    Str(&'a str),
    Bytes(&'a [u8]),
    Uuid(u128),
    Array(Children<'a>),
    Object(Children<'a>),
}

/// The items of an array, or the members of an object in the order of their keys.
#[derive(Clone, Copy)]
pub(crate) struct Children<'a> {
    pub count: usize,
    metadata: &'a [u8],
    key_ids: Numbers<'a>,
    offsets: Numbers<'a>,
    values: &'a [u8],
}

/// Unsigned little-endian numbers of one width.
#[derive(Clone, Copy)]
struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
}

/// The bytes that are still to be read.
struct Rest<'a>(&'a [u8]);

impl<'a> Variant<'a> {
    pub fn new(metadata: &'a [u8], value: &'a [u8]) -> Attempt<Self> {
        let is_version_1 = metadata.first().is_some_and(|header| header & 15 == 1);
        is_version_1.then_some(Self { metadata, value }).ok_or(Cause::BadVariant)
    }

    pub fn held(self) -> Attempt<Held<'a>> {
        let mut rest = Rest(self.value);
        let first = rest.take(1)?[0];
        let header = usize::from(first >> 2);
        let text = |bytes| str::from_utf8(bytes).map(Held::Str).map_err(|_| Cause::BadVariant);
        Ok(match (first & 3, header) {
            (1, length) => text(rest.take(length)?)?,
            (2, _) => Held::Object(self.children(
                rest,
                header & 16 != 0,
                (header >> 2 & 3) + 1,
                header,
            )?),
            (3, _) => Held::Array(self.children(rest, header & 4 != 0, 0, header)?),
            (_, 0) => Held::Null,
            (_, 1 | 2) => Held::Bool(header == 1),
            (_, 3..=6) => Held::Int(rest.signed(1 << (header - 3))? as i64),
            (_, 7) => Held::Double(f64::from_bits(rest.signed(8)? as u64)),
            (_, 8..=10) => {
                Held::Decimal { scale: rest.take(1)?[0], unscaled: rest.signed(4 << (header - 8))? }
            }
            (_, 11) => Held::Date { days: rest.signed(4)? as i64 },
            (_, 12 | 13) => {
                Held::Timestamp { nanos: rest.signed(8)? * 1_000, has_zone: header == 12 }
            }
            (_, 14) => Held::Float(f32::from_bits(rest.signed(4)? as u32)),
            (_, 15 | 16) => {
                let length = rest.numbers(1, 4)?.get(0)?;
                if header == 15 {
                    Held::Bytes(rest.take(length)?)
                } else {
                    text(rest.take(length)?)?
                }
            }
            (_, 17) => Held::Time { micros: rest.signed(8)? as i64 },
            (_, 18 | 19) => Held::Timestamp { nanos: rest.signed(8)?, has_zone: header == 18 },
            (_, 20) => Held::Uuid((rest.signed(16)? as u128).swap_bytes()),
            _ => return Err(Cause::BadVariant),
        })
    }

    fn children(
        self,
        mut rest: Rest<'a>,
        is_large: bool,
        id_width: usize,
        header: usize,
    ) -> Attempt<Children<'a>> {
        let count = rest.numbers(1, if is_large { 4 } else { 1 })?.get(0)?;
        let (key_ids, offsets) = (
            rest.numbers(count, id_width)?,
            rest.numbers(count.saturating_add(1), (header & 3) + 1)?,
        );
        Ok(Children {
            count,
            metadata: self.metadata,
            key_ids,
            offsets,
            values: rest.take(offsets.get(count)?)?,
        })
    }
}

impl<'a> Children<'a> {
    pub fn value(self, position: usize) -> Attempt<Variant<'a>> {
        let value = self.values.get(self.offsets.get(position)?..).ok_or(Cause::BadVariant)?;
        Ok(Variant { metadata: self.metadata, value })
    }

    pub fn key(self, position: usize) -> Attempt<&'a str> {
        let (mut rest, id) = (Rest(self.metadata), self.key_ids.get(position)?);
        let width = usize::from(rest.take(1)?[0] >> 6) + 1;
        let count = rest.numbers(1, width)?.get(0)?;
        let offsets = rest.numbers(count.saturating_add(1), width)?;
        let key = rest.0.get(offsets.get(id)?..offsets.get(id.saturating_add(1))?);
        key.and_then(|it| str::from_utf8(it).ok()).ok_or(Cause::BadVariant)
    }
}

impl Numbers<'_> {
    fn get(self, position: usize) -> Attempt<usize> {
        let start = position.saturating_mul(self.width);
        let bytes =
            self.bytes.get(start..start.saturating_add(self.width)).ok_or(Cause::BadVariant)?;
        Ok(bytes.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte)))
    }
}

impl<'a> Rest<'a> {
    fn take(&mut self, length: usize) -> Attempt<&'a [u8]> {
        self.0.split_off(..length).ok_or(Cause::BadVariant)
    }

    fn numbers(&mut self, count: usize, width: usize) -> Attempt<Numbers<'a>> {
        Ok(Numbers { bytes: self.take(count.saturating_mul(width))?, width })
    }

    fn signed(&mut self, width: usize) -> Attempt<i128> {
        let mut bytes = [0; 16];
        bytes[16 - width..].copy_from_slice(self.take(width)?);
        Ok(i128::from_le_bytes(bytes) >> (8 * (16 - width)))
    }
}
