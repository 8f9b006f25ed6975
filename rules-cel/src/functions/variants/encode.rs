//! Writes Parquet's Variant encoding, in one fixed way for each content.

use std::collections::{BTreeMap, HashMap};

use serde_json::value::RawValue;

use super::held;
use crate::runtime::{Attempt, Cause, Held, Run, Variant};

/// The most digits of a decimal.
const PRECISION: u32 = 38;

pub(super) fn from_json<'a>(run: &Run<'a>, json: &str) -> Attempt<Variant<'a>> {
    let mut encoder = Encoder::new(run);
    encoder.json(parse(json)?, 0)?;
    encoder.finish()
}

/// A part of a variant shares its bytes and its keys with the rest, and must take none of them
/// along into a record.
pub(crate) fn standing_alone<'a>(run: &Run<'a>, variant: Variant<'a>) -> Attempt<Variant<'a>> {
    let mut encoder = Encoder::new(run);
    encoder.copy(variant, 0)?;
    encoder.finish()
}

struct Encoder<'r, 'a> {
    run: &'r Run<'a>,
    value: Vec<u8>,
    key_ids: HashMap<String, usize>,
    keys: String,
    key_ends: Vec<usize>,
}

impl<'r, 'a> Encoder<'r, 'a> {
    fn new(run: &'r Run<'a>) -> Self {
        Self {
            run,
            value: Vec::new(),
            key_ids: HashMap::new(),
            keys: String::new(),
            key_ends: vec![0],
        }
    }

    fn finish(self) -> Attempt<Variant<'a>> {
        // Version 1, with offsets of four bytes.
        let mut metadata = vec![0b1100_0001];
        for number in [self.key_ids.len()].into_iter().chain(self.key_ends) {
            metadata.extend(four_bytes(number)?);
        }
        Variant::new(
            self.run.joined_bytes(&metadata, self.keys.as_bytes())?,
            self.run.joined_bytes(&self.value, &[])?,
        )
    }

    /// The text is taken apart a level at a time, as a number must keep its digits.
    fn json(&mut self, json: &RawValue, depth: usize) -> Attempt<()> {
        let text = json.get();
        self.run.pay_for_memory(text.len())?;
        match text.as_bytes()[0] {
            b'{' => {
                let members: BTreeMap<String, &RawValue> = parse(text)?;
                self.container(
                    Some(members.keys().map(String::as_str).collect()),
                    members.values().copied().collect(),
                    depth,
                    Self::json,
                )
            }
            b'[' => self.container(None, parse(text)?, depth, Self::json),
            b'"' => self.scalar(Held::Str(&parse::<String>(text)?)),
            b'n' => self.scalar(Held::Null),
            b't' | b'f' => self.scalar(Held::Bool(text == "true")),
            _ if text.contains(['.', 'e', 'E']) => {
                self.scalar(Held::Double(text.parse().map_err(|_| Cause::Unparsable)?))
            }
            _ => {
                let unscaled = text
                    .parse()
                    .ok()
                    .filter(|it: &i128| it.unsigned_abs() < 10u128.pow(PRECISION))
                    .ok_or(Cause::Overflow)?;
                self.scalar(
                    i64::try_from(unscaled).map_or(Held::Decimal { unscaled, scale: 0 }, Held::Int),
                )
            }
        }
    }

    fn copy(&mut self, variant: Variant<'a>, depth: usize) -> Attempt<()> {
        let (children, is_object) = match held(self.run, variant)? {
            Held::Object(members) => (members, true),
            Held::Array(items) => (items, false),
            scalar => return self.scalar(scalar),
        };
        self.run.pay_for_memory(children.count.saturating_mul(size_of::<(&str, Variant<'_>)>()))?;
        let mut members = Vec::with_capacity(children.count);
        for at in 0..children.count {
            let key = if is_object { children.key(at)? } else { "" };
            self.run.pay_to_scan(key.len())?;
            members.push((key, children.value(at)?));
        }
        members.sort_by_key(|(key, _)| *key);
        let (keys, values) = members.into_iter().unzip();
        self.container(Some(keys).filter(|_| is_object), values, depth, Self::copy)
    }

    /// An object if there are `keys`, which are sorted, and else an array.
    fn container<T>(
        &mut self,
        keys: Option<Vec<&str>>,
        values: Vec<T>,
        depth: usize,
        child: fn(&mut Self, T, usize) -> Attempt<()>,
    ) -> Attempt<()> {
        // The count, the key ids and the offsets all take four bytes.
        self.push(&[if keys.is_some() { 0b0111_1110 } else { 0b0001_1111 }])?;
        self.push(&four_bytes(values.len())?)?;
        for key in keys.into_iter().flatten() {
            let id = self.key_id(key)?;
            self.push(&four_bytes(id)?)?;
        }
        let offsets = self.value.len();
        (0..=values.len()).try_for_each(|_| self.push(&[0; 4]))?;
        let start = self.value.len();
        for (value, end) in values.into_iter().zip((offsets + 4..).step_by(4)) {
            child(self, value, self.run.descend(depth)?)?;
            let length = four_bytes(self.value.len() - start)?;
            self.value[end..end + 4].copy_from_slice(&length);
        }
        Ok(())
    }

    fn key_id(&mut self, key: &str) -> Attempt<usize> {
        if let Some(known) = self.key_ids.get(key) {
            return Ok(*known);
        }
        self.run.pay_for_memory(2 * key.len() + 64)?;
        let id = self.key_ids.len();
        self.key_ids.insert(key.to_owned(), id);
        self.keys.push_str(key);
        self.key_ends.push(self.keys.len());
        Ok(id)
    }

    fn scalar(&mut self, held: Held<'_>) -> Attempt<()> {
        let mut primitive = |type_id: u8, parts: &[&[u8]]| {
            self.push(&[type_id << 2])?;
            parts.iter().try_for_each(|part| self.push(part))
        };
        match held {
            Held::Null | Held::Array(_) | Held::Object(_) => primitive(0, &[]),
            Held::Bool(flag) => primitive(if flag { 1 } else { 2 }, &[]),
            Held::Int(number) => primitive(6, &[&number.to_le_bytes()]),
            Held::Double(number) => primitive(7, &[&number.to_le_bytes()]),
            Held::Decimal { unscaled, scale } => {
                primitive(10, &[&[scale], &unscaled.to_le_bytes()])
            }
            Held::Date { days } => primitive(11, &[&days.to_le_bytes()[..4]]),
            Held::Timestamp { nanos, has_zone } => {
                let (type_id, count) =
                    if nanos % 1_000 == 0 { (12, nanos / 1_000) } else { (18, nanos) };
                primitive(type_id + u8::from(!has_zone), &[&count.to_le_bytes()[..8]])
            }
            Held::Float(number) => primitive(14, &[&number.to_le_bytes()]),
            Held::Bytes(bytes) => primitive(15, &[&four_bytes(bytes.len())?, bytes]),
            Held::Str(text) => primitive(16, &[&four_bytes(text.len())?, text.as_bytes()]),
            Held::Time { micros } => primitive(17, &[&micros.to_le_bytes()]),
            Held::Uuid(bits) => primitive(20, &[&bits.to_be_bytes()]),
        }
    }

    fn push(&mut self, bytes: &[u8]) -> Attempt<()> {
        self.run.pay_for_memory(bytes.len()).map(|()| self.value.extend(bytes))
    }
}

fn parse<'t, T: serde::Deserialize<'t>>(json: &'t str) -> Attempt<T> {
    serde_json::from_str(json).map_err(|_| Cause::Unparsable)
}

fn four_bytes(number: usize) -> Attempt<[u8; 4]> {
    u32::try_from(number).map(u32::to_le_bytes).map_err(|_| Cause::Overflow)
}
