//! `$fromMillis` and `$toMillis`, whose pictures are those of XPath's `fn:format-dateTime`.

use std::collections::HashMap;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike};

use super::{
    Answer, Failure,
    integer::{Case, IntegerPicture, Style},
};
use crate::{program::Finder, run::meter::Meter};

const ISO_8601: &str = "[Y0001]-[M01]-[D01]T[H01]:[m01]:[s01].[f001][Z01:01t]";
const MONTHS: &str =
    "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";
const WIDEST: usize = 99;

enum Part {
    Literal(String),
    Marker(Marker),
}

/// A part in brackets, such as `[MNn,3-3]`.
struct Marker {
    component: char,
    form: Form,
    most_width: Option<usize>,
    /// Whether it writes an offset of zero as `Z`.
    allows_z: bool,
}

enum Form {
    Name(Case),
    Number(IntegerPicture),
}

pub(super) fn format(millis: i64, picture: Option<&str>, zone: Option<&str>) -> Answer<String> {
    let offset = zone.map_or(Some(0), offset_minutes);
    let offset = offset.ok_or(Failure::Other("a time zone must be written as +HHMM or -HHMM"))?;
    let time = at(millis + offset * 60_000)?;
    let written = parts(picture.unwrap_or(ISO_8601))?.into_iter().map(|part| match part {
        Part::Literal(text) => Ok(text),
        Part::Marker(marker) => marker.format(time, offset),
    });
    written.collect()
}

pub(super) fn parse_iso(text: &str) -> Answer<i64> {
    let zoned = || DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M:%S%.f%#z").ok();
    let completed = ["", ":00", "T00:00:00", "-01T00:00:00", "-01-01T00:00:00"].into_iter();
    let mut local =
        completed.filter_map(|rest| format!("{text}{rest}").parse::<NaiveDateTime>().ok());
    let time = zoned().map(|time| time.to_utc()).or_else(|| Some(local.next()?.and_utc()));
    // `chrono` keeps a leap second as more than a second's nanoseconds.
    let millis = time.filter(|it| it.nanosecond() < 1_000_000_000).map(|it| it.timestamp_millis());
    let has_year = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    millis.filter(|_| has_year).ok_or(Failure::Code("D3110"))
}

/// A text that does not match gives `None`. Leading components that it lacks are those of `now`.
pub(super) fn parse(meter: &Meter, text: &str, picture: &str, now: i64) -> Answer<Option<i64>> {
    let (parts, mut pattern, mut markers) = (parts(picture)?, "(?i)^".to_owned(), Vec::new());
    for (at, part) in parts.iter().enumerate() {
        match part {
            Part::Literal(text) => pattern += &regex_syntax::escape(text),
            Part::Marker(marker) => {
                // Of two numbers side by side, only its width tells where the first ends.
                let next = parts.get(at + 1);
                let is_fixed = matches!(next, Some(Part::Marker(it)) if it.is_digits());
                pattern += &format!("({})", marker.pattern(is_fixed)?);
                markers.push(marker);
            }
        }
    }
    let regex = Finder::new(meter, &(pattern + "$")).map_err(|_| meter.spent())?;
    let found = regex.find(meter, text, 0).map_err(|_| meter.spent())?;
    let Some(found) = found.filter(|_| !markers.is_empty()) else { return Ok(None) };
    let mut given = HashMap::new();
    for (marker, group) in markers.iter().zip(found.groups.into_iter().flatten()) {
        let Some(value) = marker.parse(&text[group])? else { return Ok(None) };
        given.insert(if marker.component == 'z' { 'Z' } else { marker.component }, value);
    }
    fill_in(&mut given, at(now)?)?;
    instant(&given).map(Some).ok_or(Failure::Other("the text is not a date or time that exists"))
}

/// Adds the components before the first that is given, and refuses a gap between two.
fn fill_in(given: &mut HashMap<char, i64>, now: NaiveDateTime) -> Answer<()> {
    let has_any = |components: &str| components.chars().any(|it| given.contains_key(&it));
    if has_any("XxWw") || has_any("h") && !has_any("HP") {
        return Failure::code("D3136");
    }
    let date = if has_any("d") && !has_any("MD") { "Yd" } else { "YMD" };
    let time = if has_any("h") && !has_any("H") { "hmsf" } else { "Hmsf" };
    let order = [date, time].concat();
    let from_first = order.trim_start_matches(|it| !given.contains_key(&it));
    if from_first
        .trim_start_matches(|it| given.contains_key(&it))
        .contains(|it| given.contains_key(&it))
    {
        return Failure::code("D3136");
    }
    given
        .extend(order[..order.len() - from_first.len()].chars().map(|it| (it, component(now, it))));
    Ok(())
}

fn instant(given: &HashMap<char, i64>) -> Option<i64> {
    let get = |component, default| u32::try_from(*given.get(&component).unwrap_or(&default)).ok();
    let year = i32::try_from(get('Y', 0)?).ok()?;
    let date = match given.contains_key(&'d') && !given.contains_key(&'M') {
        true => NaiveDate::from_yo_opt(year, get('d', 1)?)?,
        false => NaiveDate::from_ymd_opt(year, get('M', 1)?, get('D', 1)?)?,
    };
    let hour = get('h', 0).filter(|hour| *hour <= 12)? % 12 + 12 * (get('P', 1)? - 1);
    let time =
        date.and_hms_milli_opt(get('H', hour.into())?, get('m', 0)?, get('s', 0)?, get('f', 0)?)?;
    Some(time.and_utc().timestamp_millis() - given.get(&'Z').unwrap_or(&0) * 60_000)
}

fn at(millis: i64) -> Answer<NaiveDateTime> {
    let time = DateTime::from_timestamp_millis(millis).filter(|it| it.year().abs() < 200_000);
    Ok(time.ok_or(Failure::Other("the time is out of range"))?.naive_utc())
}

fn component(time: NaiveDateTime, letter: char) -> i64 {
    let weekday = time.weekday().number_from_monday();
    // A week belongs to the month and the year of its Thursday.
    let thursday = time + TimeDelta::days(4 - i64::from(weekday));
    i64::from(match letter {
        'Y' => return time.year().into(),
        'X' => return thursday.year().into(),
        'M' => time.month(),
        'D' => time.day(),
        'd' => time.ordinal(),
        'F' => weekday,
        'W' => time.iso_week().week(),
        'w' => thursday.day0() / 7 + 1,
        'x' => thursday.month(),
        'H' => time.hour(),
        'h' => time.hour12().1,
        'P' => time.hour() / 12 + 1,
        'm' => time.minute(),
        's' => time.second(),
        'f' => time.nanosecond() / 1_000_000,
        _ => 1,
    })
}

/// Reads `-0500`, `+05:30` or `-5`.
fn offset_minutes(text: &str) -> Option<i64> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (hours, minutes) = match digits.split_once(|it: char| !it.is_ascii_digit()) {
        Some(halves) => halves,
        None if digits.len() > 2 => digits.split_at(digits.len() - 2),
        None => (digits, "0"),
    };
    let below = |text: &str, end| text.parse::<i64>().ok().filter(|it| (0..end).contains(it));
    let size = 60 * below(hours, 24)? + below(minutes, 60)?;
    Some(if text.starts_with('-') { -size } else { size })
}

fn parts(mut picture: &str) -> Answer<Vec<Part>> {
    let mut parts = Vec::new();
    while !picture.is_empty() {
        let (literal, rest) = picture.split_at(picture.find('[').unwrap_or(picture.len()));
        let (part, rest) = if !literal.is_empty() {
            (Part::Literal(literal.replace("]]", "]")), rest)
        } else if let Some(rest) = rest.strip_prefix("[[") {
            (Part::Literal("[".to_owned()), rest)
        } else {
            let (marker, rest) = rest[1..].split_once(']').ok_or(Failure::Code("D3135"))?;
            (Part::Marker(Marker::new(&marker.split_whitespace().collect::<String>())?), rest)
        };
        parts.push(part);
        picture = rest;
    }
    Ok(parts)
}

impl Marker {
    fn new(text: &str) -> Answer<Self> {
        let mut letters = text.chars();
        let (component, rest) = (letters.next().unwrap_or_default(), letters.as_str());
        let usual = match component {
            'Y' | 'M' | 'D' | 'd' | 'W' | 'w' | 'X' | 'x' | 'H' | 'h' | 'f' => "1",
            'm' | 's' => "01",
            'Z' | 'z' => "01:01",
            'F' | 'P' => "n",
            'C' | 'E' => "N",
            _ => return Failure::code("D3132"),
        };
        let (presentation, widths) = rest.rsplit_once(',').unwrap_or((rest, ""));
        let (least, most) = widths.split_once('-').unwrap_or((widths, ""));
        let [least, most_width] = [least, most].map(|it| it.parse::<usize>().ok());
        if least.max(most_width).is_some_and(|width| width > WIDEST) {
            return Err(Failure::OverBudget);
        }
        let first = presentation.strip_suffix(['a', 't', 'c', 'o']).filter(|it| !it.is_empty());
        let (first, modifier) = presentation.split_at(first.unwrap_or(presentation).len());
        let form = match if first.is_empty() { usual } else { first } {
            "n" => Form::Name(Case::Lower),
            "N" => Form::Name(Case::Upper),
            "Nn" => Form::Name(Case::Title),
            first => {
                let mut number = IntegerPicture::new(&format!("{first};{modifier}"))?;
                let of_year = most_width.filter(|_| component == 'Y');
                number.mandatory = of_year.unwrap_or(number.mandatory.max(least.unwrap_or(0)));
                Form::Number(number)
            }
        };
        Ok(Self { component, form, most_width, allows_z: modifier == "t" })
    }

    fn is_digits(&self) -> bool {
        !"Zz".contains(self.component)
            && matches!(&self.form, Form::Number(it) if it.style == Style::Digits)
    }

    /// The names of the component's values from 1 on, cut to the marker's width.
    fn names(&self) -> Answer<impl Iterator<Item = &'static str>> {
        let all = match self.component {
            'M' | 'x' => MONTHS,
            'F' => WEEKDAYS,
            'P' => "am pm",
            'C' | 'E' => "ISO",
            _ => return Failure::code("D3133"),
        };
        let width = self.most_width.unwrap_or(WIDEST);
        Ok(all.split(' ').map(move |name| &name[..name.len().min(width)]))
    }

    fn format(&self, time: NaiveDateTime, offset: i64) -> Answer<String> {
        let value = component(time, self.component);
        let number = match &self.form {
            Form::Number(number) => number,
            Form::Name(case) => {
                return Ok(case.apply(self.names()?.nth(value as usize - 1).unwrap_or_default()));
            }
        };
        let places = self.most_width.unwrap_or(number.mandatory + number.optional);
        match self.component {
            'Z' | 'z' => self.format_offset(number, offset),
            'Y' if places >= 2 || self.most_width.is_some() => {
                number.format(value % 10i64.saturating_pow(places as u32))
            }
            _ => number.format(value),
        }
    }

    fn format_offset(&self, number: &IntegerPicture, offset: i64) -> Answer<String> {
        let (hours, minutes) = (offset.abs() / 60, offset.abs() % 60);
        let size = match (number.digits.separators.is_empty(), number.mandatory, minutes) {
            (false, ..) | (_, 3 | 4, _) => number.format(100 * hours + minutes)?,
            (_, 1 | 2, 0) => number.format(hours)?,
            (_, 1 | 2, _) => format!("{}:{minutes:02}", number.format(hours)?),
            _ => return Failure::code("D3134"),
        };
        let zone = if self.component == 'z' { "GMT" } else { "" };
        Ok(match offset {
            0 if self.allows_z => "Z".to_owned(),
            ..0 => format!("{zone}-{size}"),
            _ => format!("{zone}+{size}"),
        })
    }

    fn pattern(&self, is_fixed: bool) -> Answer<String> {
        Ok(match (self.component, &self.form) {
            ('Z' | 'z', _) => "Z|(?:GMT)?[-+][0-9]+(?:[:.][0-9]+)?".into(),
            ('f', _) => "[0-9]+".into(),
            (_, Form::Number(number)) => number.pattern(is_fixed),
            (_, Form::Name(_)) => self.names().map(|_| "[a-z]+")?.into(),
        })
    }

    fn parse(&self, text: &str) -> Answer<Option<i64>> {
        Ok(match (self.component, &self.form) {
            ('Z' | 'z', _) => {
                text.find(['+', '-']).map_or(Some(0), |at| offset_minutes(&text[at..]))
            }
            ('f', _) => format!("{text:0<3.3}").parse().ok(),
            ('P', Form::Number(_)) => None,
            ('Y', _) if self.is_digits() && text.len() <= 2 => {
                return Err(Failure::Other("a year of two digits does not tell its century"));
            }
            (_, Form::Number(number)) => Some(number.parse(text)?),
            (_, Form::Name(_)) => self
                .names()?
                .position(|name| name.eq_ignore_ascii_case(text))
                .map(|at| at as i64 + 1),
        })
    }
}
