//! Avro's dates and times as the integers that they are on the wire.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};
use serde::{Deserialize, Deserializer, Serializer, de, ser};
use serde_with::{DeserializeAs, SerializeAs};

const NANOS: i64 = 1_000_000_000;
const OUT_OF_RANGE: &str = "the time is out of range";

/// A `date`.
pub struct Days;

/// A time or a timestamp in units of which a second has so many. Finer digits are cut.
pub struct Ticks<const PER_SECOND: i64>;

impl SerializeAs<NaiveDate> for Days {
    fn serialize_as<S: Serializer>(date: &NaiveDate, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32(date.to_epoch_days())
    }
}

impl<'de> DeserializeAs<'de, NaiveDate> for Days {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<NaiveDate, D::Error> {
        NaiveDate::from_epoch_days(i32::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom(OUT_OF_RANGE))
    }
}

impl<const PER_SECOND: i64> Ticks<PER_SECOND> {
    #[inline]
    fn write<S: Serializer>(seconds: i64, nanos: u32, serializer: S) -> Result<S::Ok, S::Error> {
        // A leap second has more than a second of nanoseconds, and counts as the second before it.
        let fraction = i64::from(nanos).min(NANOS - 1) / (NANOS / PER_SECOND);
        let ticks =
            i64::try_from(i128::from(seconds) * i128::from(PER_SECOND) + i128::from(fraction));
        serializer.serialize_i64(ticks.map_err(|_| ser::Error::custom(OUT_OF_RANGE))?)
    }

    #[inline]
    fn read<'de, D: Deserializer<'de>, T>(
        deserializer: D,
        make: impl Fn(i64, u32) -> Option<T>,
    ) -> Result<T, D::Error> {
        let ticks = i64::deserialize(deserializer)?;
        let nanos = ticks.rem_euclid(PER_SECOND) * (NANOS / PER_SECOND);
        make(ticks.div_euclid(PER_SECOND), nanos as u32)
            .ok_or_else(|| de::Error::custom(OUT_OF_RANGE))
    }
}

macro_rules! in_ticks {
    ($($type:ty: $time:ident => $seconds:expr, $make:expr;)*) => {$(
        impl<const PER_SECOND: i64> SerializeAs<$type> for Ticks<PER_SECOND> {
            #[inline]
            fn serialize_as<S: Serializer>($time: &$type, serializer: S) -> Result<S::Ok, S::Error> {
                Self::write($seconds, $time.nanosecond(), serializer)
            }
        }

        impl<'de, const PER_SECOND: i64> DeserializeAs<'de, $type> for Ticks<PER_SECOND> {
            #[inline]
            fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<$type, D::Error> {
                Self::read(deserializer, $make)
            }
        }
    )*};
}

in_ticks! {
    DateTime<Utc>: time => time.timestamp(), DateTime::from_timestamp;
    NaiveDateTime: time => time.and_utc().timestamp(),
        |seconds, nanos| DateTime::from_timestamp(seconds, nanos).map(|it| it.naive_utc());
    NaiveTime: time => time.num_seconds_from_midnight().into(),
        |seconds, nanos| NaiveTime::from_num_seconds_from_midnight_opt(seconds.try_into().ok()?, nanos);
}
