//! The field that a service level is about, and what a record holds there.

use std::fmt;

use chrono::{DateTime, NaiveDate, NaiveDateTime};

use crate::{Data, FieldKey, Logical, ValueRef};

/// Field names joined by dots, as in `items.sku`. A list on the way stands for each of its items.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldPath(Vec<String>);

impl FieldPath {
    /// Also takes `$.items[].sku`.
    pub fn new(text: &str) -> Self {
        let text = text.trim().trim_start_matches("$.").replace("[]", "");
        Self(text.split('.').map(str::to_owned).collect())
    }

    /// What reads the field from records.
    pub fn probe(&self) -> Probe {
        Probe(self.0.iter().map(|name| FieldKey::new(name)).collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// Reads one field from records.
#[derive(Debug)]
pub struct Probe(Vec<FieldKey>);

impl Probe {
    /// How many of the field's values are null, absent or unset, and how many are not.
    #[inline]
    pub fn count_nulls(&self, record: ValueRef<'_>) -> (u64, u64) {
        let (mut nulls, mut others) = (0, 0);
        visit(&self.0, Some(record), &mut |value| match value {
            None => nulls += 1,
            Some(_) => others += 1,
        });
        (nulls, others)
    }

    /// The earliest time in the field, in milliseconds since 1970.
    #[inline]
    pub fn time_ms(&self, record: ValueRef<'_>) -> Option<i64> {
        let mut earliest = None;
        visit(&self.0, Some(record), &mut |value| {
            earliest = value.and_then(time_ms).into_iter().chain(earliest).min();
        });
        earliest
    }
}

fn visit<'a>(
    keys: &[FieldKey],
    value: Option<ValueRef<'a>>,
    see: &mut impl FnMut(Option<ValueRef<'a>>),
) {
    let value = value.filter(|value| value.is_set() && !matches!(value.data(), Data::Null));
    match (keys, value) {
        ([_, ..], Some(list)) if matches!(list.data(), Data::List) => {
            list.items().for_each(|item| visit(keys, Some(item), see));
        }
        ([key, rest @ ..], Some(record)) => visit(rest, record.field(key), see),
        _ => see(value),
    }
}

fn time_ms(value: ValueRef<'_>) -> Option<i64> {
    let whole =
        |name| if let Data::Int(number) = value.get(name)?.data() { Some(number) } else { None };
    match (value.data(), value.logical()) {
        (Data::Int(days), Some(Logical::Date)) => days.checked_mul(86_400_000),
        (Data::Int(count), Some(Logical::Timestamp(unit) | Logical::LocalTimestamp(unit))) => {
            Some(count / (unit.per_second() / 1_000))
        }
        (Data::Int(count), _) => by_magnitude(count as f64),
        (Data::UInt(count), _) => by_magnitude(count as f64),
        (Data::Double(count), _) => by_magnitude(count),
        (Data::Number(digits), _) => by_magnitude(digits.parse().ok()?),
        (Data::Str(text), _) => parse_time(text.trim()),
        (Data::Record, _) => {
            whole("seconds")?.checked_mul(1_000)?.checked_add(whole("nanos")? / 1_000_000)
        }
        _ => None,
    }
}

/// Between 1973 and 5138, the size of a count since 1970 tells its unit.
fn by_magnitude(count: f64) -> Option<i64> {
    let units = [(1e11, 1e3), (1e14, 1.0), (1e17, 1e-3), (f64::INFINITY, 1e-6)];
    units.iter().find(|(below, _)| count.abs() < *below).map(|(_, millis)| (count * millis) as i64)
}

/// A time without an offset is in UTC.
fn parse_time(text: &str) -> Option<i64> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.timestamp_millis());
    }
    let naive = (text.replacen(' ', "T", 1).parse::<NaiveDateTime>().ok())
        .or_else(|| text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0));
    naive.map(|time| time.and_utc().timestamp_millis()).or_else(|| by_magnitude(text.parse().ok()?))
}
