//! Timestamps and durations.

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, NaiveDateTime, TimeDelta, Timelike};
use chrono_tz::Tz;

use super::{Function, global, method, strings::receiver};
use crate::runtime::{Attempt, Cause, Run, Time, Val};

/// The years 1 to 9999.
const TIMESTAMP_SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// Ten thousand years either way.
const DURATION_SECONDS: RangeInclusive<i64> = -315_576_000_000..=315_576_000_000;
const SECOND: i128 = Time::NANOS_PER_SECOND;

const DURATION_UNITS: [(&str, i128); 7] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

pub(super) const FUNCTIONS: &[Function] = &[
    global("timestamp", 1, |run, arguments| match *arguments {
        [Val::Int(seconds)] => timestamp(i128::from(seconds) * SECOND),
        _ => timestamp_of(run, arguments),
    }),
    global("timestamp.of", 1, timestamp_of).or_up_to(2),
    global("duration", 1, |run, arguments| match *arguments {
        [span @ Val::Duration(_)] => Ok(span),
        _ => duration(parse_duration(receiver(run, arguments)?).ok_or(Cause::Unparsable)?),
    }),
    method("getFullYear", 1, |run, x| part(run, x, |time| time.year().unsigned_abs())).or_up_to(2),
    method("getMonth", 1, |run, x| part(run, x, |time| time.month0())).or_up_to(2),
    method("getDate", 1, |run, x| part(run, x, |time| time.day())).or_up_to(2),
    method("getDayOfMonth", 1, |run, x| part(run, x, |time| time.day0())).or_up_to(2),
    method("getDayOfYear", 1, |run, x| part(run, x, |time| time.ordinal0())).or_up_to(2),
    method("getDayOfWeek", 1, |run, x| part(run, x, |time| time.weekday().num_days_from_sunday()))
        .or_up_to(2),
    method("getHours", 1, |run, x| count(run, x, 3600, |time| time.hour())).or_up_to(2),
    method("getMinutes", 1, |run, x| count(run, x, 60, |time| time.minute())).or_up_to(2),
    method("getSeconds", 1, |run, x| count(run, x, 1, |time| time.second())).or_up_to(2),
    method("getMilliseconds", 1, |run, arguments| match *arguments {
        [Val::Duration(span)] => Ok(Val::Int((span.total_nanos() % SECOND / 1_000_000) as i64)),
        _ => part(run, arguments, |time| time.nanosecond() / 1_000_000),
    })
    .or_up_to(2),
];

pub(super) fn timestamp<'a>(nanos: i128) -> Attempt<Val<'a>> {
    within(Time::from_nanos(nanos), TIMESTAMP_SECONDS).map(Val::Timestamp)
}

pub(super) fn duration<'a>(nanos: i128) -> Attempt<Val<'a>> {
    within(Time::from_nanos(nanos), DURATION_SECONDS).map(Val::Duration)
}

/// RFC 3339 in UTC.
pub(super) fn timestamp_text<'a>(run: &Run<'a>, time: Time) -> Attempt<&'a str> {
    let utc = calendar(time)?;
    let (date, hour, minute, second) = (utc.date(), utc.hour(), utc.minute(), utc.second());
    let fraction = fraction(run, time.nanos)?;
    run.print(format_args!("{date}T{hour:02}:{minute:02}:{second:02}{fraction}Z"))
}

/// Seconds, as in `-1.500s`.
pub(super) fn duration_text<'a>(run: &Run<'a>, span: Time) -> Attempt<&'a str> {
    let sign = if span.seconds < 0 { "-" } else { "" };
    let Time { seconds, nanos } = Time::from_nanos(span.total_nanos().abs());
    run.print(format_args!("{sign}{seconds}{}s", fraction(run, nanos)?))
}

/// 0, 3, 6 or 9 digits, as in Protobuf's JSON.
fn fraction<'a>(run: &Run<'a>, nanos: u32) -> Attempt<&'a str> {
    match nanos {
        0 => Ok(""),
        _ if nanos.is_multiple_of(1_000_000) => {
            run.print(format_args!(".{:03}", nanos / 1_000_000))
        }
        _ if nanos.is_multiple_of(1_000) => run.print(format_args!(".{:06}", nanos / 1_000)),
        _ => run.print(format_args!(".{nanos:09}")),
    }
}

fn within(time: Time, seconds: RangeInclusive<i64>) -> Attempt<Time> {
    if seconds.contains(&time.seconds) { Ok(time) } else { Err(Cause::Overflow) }
}

fn calendar(time: Time) -> Attempt<NaiveDateTime> {
    let Time { seconds, nanos } = within(time, TIMESTAMP_SECONDS)?;
    Ok(DateTime::from_timestamp(seconds, nanos).ok_or(Cause::Overflow)?.naive_utc())
}

fn timestamp_of<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    match *arguments {
        [time @ Val::Timestamp(_)] => Ok(time),
        [Val::Str(_)] => {
            let time = DateTime::parse_from_rfc3339(receiver(run, arguments)?);
            let time = time.map_err(|_| Cause::Unparsable)?;
            timestamp(i128::from(time.timestamp()) * SECOND + i128::from(time.nanosecond()))
        }
        [Val::Int(count), Val::Str(unit)] => {
            let per_second = match unit {
                "seconds" => 1,
                "millis" => 1_000,
                "micros" => 1_000_000,
                "nanos" => 1_000_000_000,
                _ => return Err(Cause::BadUnit),
            };
            timestamp(Time::from_units(count, per_second).total_nanos())
        }
        _ => Err(Cause::Overload),
    }
}

/// The nanoseconds in `1h30m`, `-1.5s` or `0`.
fn parse_duration(text: &str) -> Option<i128> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut total: i128 = 0;
    if rest == "0" {
        return Some(0);
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (unit, nanos) = DURATION_UNITS.into_iter().find(|(unit, _)| after.starts_with(unit))?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let fraction = &fraction[..fraction.len().min(18)];
        let value = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse().ok() };
        let parts: i128 = value(fraction)? * nanos / 10_i128.pow(fraction.len() as u32);
        total = total.checked_add(nanos.checked_mul(value(whole)?)?)?.checked_add(parts)?;
        rest = &after[unit.len()..];
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

/// A part of a timestamp, in UTC or in the zone that is given.
fn part<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    take: fn(NaiveDateTime) -> u32,
) -> Attempt<Val<'a>> {
    let local = match *arguments {
        [Val::Timestamp(time)] => calendar(time)?,
        [Val::Timestamp(time), Val::Str(_)] => {
            in_zone(calendar(time)?, receiver(run, &arguments[1..])?).ok_or(Cause::BadZone)?
        }
        _ => return Err(Cause::Overload),
    };
    Ok(Val::Int(take(local).into()))
}

/// The whole units in a duration, or the part of a timestamp.
fn count<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    seconds_per_unit: i128,
    take: fn(NaiveDateTime) -> u32,
) -> Attempt<Val<'a>> {
    match *arguments {
        [Val::Duration(span)] => {
            Ok(Val::Int((span.total_nanos() / SECOND / seconds_per_unit) as _))
        }
        _ => part(run, arguments, take),
    }
}

/// `zone` is an IANA name or an offset such as `-02:30`.
fn in_zone(utc: NaiveDateTime, zone: &str) -> Option<NaiveDateTime> {
    let Some((hours, minutes)) = zone.strip_prefix(['-', '+']).unwrap_or(zone).split_once(':')
    else {
        return Some(utc.and_utc().with_timezone(&zone.parse::<Tz>().ok()?).naive_local());
    };
    let below = |digits: &str, bound| digits.parse::<u8>().ok().filter(|number| *number < bound);
    let minutes = 60 * i64::from(below(hours, 24)?) + i64::from(below(minutes, 60)?);
    utc.checked_add_signed(TimeDelta::minutes(if zone.starts_with('-') {
        -minutes
    } else {
        minutes
    }))
}
