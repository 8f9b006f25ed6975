//! Protobuf's enums, times and decimals: as on the wire for the library's own codec, and as in the
//! JSON mapping for any format that people read.

use std::fmt;

use bigdecimal::{BigDecimal, num_bigint::BigInt};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, Visitor},
    ser,
};
use serde_with::{As, Bytes, DeserializeAs, SerializeAs};

const OUT_OF_RANGE: &str = "the value is out of range";

/// A `Timestamp`, a `Duration` or a `confluent.type.Decimal`.
pub struct Message;

#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
struct Time {
    seconds: i64,
    nanos: i32,
}

#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
struct Decimal {
    #[serde(with = "As::<Bytes>")]
    value: Vec<u8>,
    precision: u32,
    scale: i32,
}

impl SerializeAs<DateTime<Utc>> for Message {
    fn serialize_as<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
        /// From the year 1 to the year 9999.
        const SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
        if serializer.is_human_readable() {
            return time.serialize(serializer);
        }
        if !SECONDS.contains(&time.timestamp()) {
            return Err(ser::Error::custom(OUT_OF_RANGE));
        }
        // A leap second has more than a second of nanoseconds, and counts as the second before it.
        Time {
            seconds: time.timestamp(),
            nanos: time.timestamp_subsec_nanos().min(999_999_999) as i32,
        }
        .serialize(serializer)
    }
}

impl<'de> DeserializeAs<'de, DateTime<Utc>> for Message {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<DateTime<Utc>, D::Error> {
        if deserializer.is_human_readable() {
            return DateTime::deserialize(deserializer);
        }
        let Time { seconds, nanos } = Time::deserialize(deserializer)?;
        let time =
            u32::try_from(nanos).ok().and_then(|nanos| DateTime::from_timestamp(seconds, nanos));
        time.ok_or_else(|| de::Error::custom(OUT_OF_RANGE))
    }
}

impl SerializeAs<TimeDelta> for Message {
    fn serialize_as<S: Serializer>(span: &TimeDelta, serializer: S) -> Result<S::Ok, S::Error> {
        let (seconds, nanos) = (span.num_seconds(), span.subsec_nanos());
        if !serializer.is_human_readable() {
            return Time { seconds, nanos }.serialize(serializer);
        }
        let sign = if *span < TimeDelta::zero() { "-" } else { "" };
        serializer.collect_str(&format_args!("{sign}{}.{:09}s", seconds.abs(), nanos.abs()))
    }
}

impl<'de> DeserializeAs<'de, TimeDelta> for Message {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<TimeDelta, D::Error> {
        let time = match deserializer.is_human_readable() {
            true => parse_duration(&String::deserialize(deserializer)?),
            false => Some(Time::deserialize(deserializer)?),
        };
        let span = time.and_then(|it| {
            TimeDelta::try_seconds(it.seconds)?
                .checked_add(&TimeDelta::nanoseconds(it.nanos.into()))
        });
        span.ok_or_else(|| de::Error::custom("expected a duration such as `1.5s`"))
    }
}

fn parse_duration(text: &str) -> Option<Time> {
    let number = text.strip_suffix('s')?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let nanos: i32 = format!("{fraction:0<9}")
        .parse()
        .ok()
        .filter(|_| fraction.len() <= 9 && !fraction.contains(['+', '-']))?;
    Some(Time {
        seconds: whole.parse().ok()?,
        nanos: if whole.starts_with('-') { -nanos } else { nanos },
    })
}

impl SerializeAs<BigDecimal> for Message {
    fn serialize_as<S: Serializer>(number: &BigDecimal, serializer: S) -> Result<S::Ok, S::Error> {
        let (digits, scale) = number.as_bigint_and_scale();
        let (Ok(precision), Ok(scale)) = (number.digits().try_into(), scale.try_into()) else {
            return Err(ser::Error::custom(OUT_OF_RANGE));
        };
        Decimal { value: digits.to_signed_bytes_be(), precision, scale }.serialize(serializer)
    }
}

impl<'de> DeserializeAs<'de, BigDecimal> for Message {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<BigDecimal, D::Error> {
        let Decimal { value, scale, .. } = Decimal::deserialize(deserializer)?;
        Ok(BigDecimal::new(BigInt::from_signed_bytes_be(&value), scale.into()))
    }
}

/// The member of a oneof that is set.
#[inline]
pub fn only_one<T, E: de::Error>(
    members: impl IntoIterator<Item = Option<T>>,
) -> Result<Option<T>, E> {
    let mut set = members.into_iter().flatten();
    match (set.next(), set.next()) {
        (_, Some(_)) => Err(E::custom("several fields of a oneof are given")),
        (only, None) => Ok(only),
    }
}

type Symbols = &'static [(&'static str, i32)];

/// Gives the value of an enum that has these symbols.
#[inline]
pub fn serialize_enum<S: Serializer>(
    number: i32,
    symbols: Symbols,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let known = serializer.is_human_readable().then(|| symbols.iter().find(|it| it.1 == number));
    match known.flatten() {
        Some((symbol, _)) => serializer.serialize_str(symbol),
        None => serializer.serialize_i32(number),
    }
}

/// Takes the value of an enum that has these symbols.
#[inline]
pub fn deserialize_enum<'de, D: Deserializer<'de>>(
    symbols: Symbols,
    deserializer: D,
) -> Result<i32, D::Error> {
    match deserializer.is_human_readable() {
        true => deserializer.deserialize_any(SymbolOrNumber(symbols)),
        false => i32::deserialize(deserializer),
    }
}

struct SymbolOrNumber(Symbols);

impl Visitor<'_> for SymbolOrNumber {
    type Value = i32;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value of the enum")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<i32, E> {
        self.0
            .iter()
            .find(|it| it.0 == text)
            .map(|it| it.1)
            .ok_or_else(|| E::custom("not a value of the enum"))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<i32, E> {
        number.try_into().map_err(|_| E::custom(OUT_OF_RANGE))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<i32, E> {
        number.try_into().map_err(|_| E::custom(OUT_OF_RANGE))
    }
}
