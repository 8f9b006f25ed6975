//! The `slo.*` properties of a contract.

use std::time::Duration;

use super::FieldPath;
use crate::{Contract, Error, ErrorKind, Result, support::did_you_mean};

/// What the names of service level properties begin with.
const PROPERTY_PREFIX: &str = "slo.";

/// Longer times would overflow an `Instant`.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// The service levels of a contract.
#[derive(Debug, Clone, PartialEq)]
pub struct ServiceLevels {
    /// The time over which each is measured.
    pub window: Duration,
    /// The field that says when a record came about, and the greatest age that it may show.
    pub freshness: Option<(FieldPath, Duration)>,
    /// The fewest records in a window.
    pub min_volume: Option<u64>,
    /// The most records in a window.
    pub max_volume: Option<u64>,
    /// The greatest share of each field's values that may be null, from 0 to 1.
    pub null_rates: Vec<(FieldPath, f64)>,
}

#[allow(missing_docs, reason = "each is the name of a property")]
impl ServiceLevels {
    pub const WINDOW: &str = "slo.window";
    pub const FRESHNESS_FIELD: &str = "slo.freshness.field";
    pub const FRESHNESS_MAX: &str = "slo.freshness.max";
    pub const VOLUME_MIN: &str = "slo.volume.min";
    pub const VOLUME_MAX: &str = "slo.volume.max";
    /// A field's path follows it.
    pub const NULL_RATE: &str = "slo.null.rate.";
}

impl ServiceLevels {
    /// Those of `contract`, if it declares any. An error's path is the property at fault.
    pub fn of(contract: &Contract) -> Result<Option<Self>> {
        let mut levels = Self {
            window: Duration::from_secs(60),
            freshness: None,
            min_volume: None,
            max_volume: None,
            null_rates: Vec::new(),
        };
        let (mut clock, mut oldest) = (None, None);
        let properties = contract.metadata.iter().flat_map(|metadata| &metadata.properties);
        for (name, value) in properties.filter(|(name, _)| name.starts_with(PROPERTY_PREFIX)) {
            let must_be = |what: &str| invalid(name, format!("it must be {what}"));
            let time = || parse_duration(value).ok_or_else(|| must_be("a time such as 30s or 5m"));
            let count = || value.trim().parse().map_err(|_| must_be("a number of records"));
            match (name.as_str(), name.strip_prefix(Self::NULL_RATE)) {
                (Self::WINDOW, _) => levels.window = time()?,
                (Self::FRESHNESS_FIELD, _) => clock = Some(FieldPath::new(value)),
                (Self::FRESHNESS_MAX, _) => oldest = Some(time()?),
                (Self::VOLUME_MIN, _) => levels.min_volume = Some(count()?),
                (Self::VOLUME_MAX, _) => levels.max_volume = Some(count()?),
                (_, Some(path)) => {
                    let rate = parse_rate(value).ok_or_else(|| must_be("0 to 1, or 0% to 100%"))?;
                    levels.null_rates.push((FieldPath::new(path), rate));
                }
                _ => {
                    let (field, max) = (Self::FRESHNESS_FIELD, Self::FRESHNESS_MAX);
                    let rate = "slo.null.rate.FIELD";
                    let known =
                        [Self::WINDOW, field, max, Self::VOLUME_MIN, Self::VOLUME_MAX, rate];
                    let advice = did_you_mean(name, known);
                    return Err(invalid(name, format!("it is no service level{advice}")));
                }
            }
        }
        let needs = |name, other| Err(invalid(name, format!("it needs `{other}` beside it")));
        match (clock, oldest) {
            (Some(_), None) => return needs(Self::FRESHNESS_FIELD, Self::FRESHNESS_MAX),
            (None, Some(_)) => return needs(Self::FRESHNESS_MAX, Self::FRESHNESS_FIELD),
            (clock, oldest) => levels.freshness = clock.zip(oldest),
        }
        if levels.min_volume.zip(levels.max_volume).is_some_and(|(min, max)| min > max) {
            return Err(invalid(Self::VOLUME_MIN, format!("it is above `{}`", Self::VOLUME_MAX)));
        }
        let has_volume = levels.min_volume.or(levels.max_volume).is_some();
        let has_any = has_volume || levels.freshness.is_some() || !levels.null_rates.is_empty();
        Ok(has_any.then_some(levels))
    }
}

/// A time such as `500ms`, `30s`, `1.5 hours` or `7d`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|it: char| it.is_ascii_alphabetic())?);
    let seconds = match unit {
        "ms" | "millisecond" | "milliseconds" => 0.001,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600.0,
        "d" | "day" | "days" => 86_400.0,
        "w" | "week" | "weeks" => 604_800.0,
        "y" | "yr" | "year" | "years" => 31_536_000.0,
        _ => return None,
    };
    let millis = (number.trim().parse::<f64>().ok()? * seconds * 1e3).round();
    Some(Duration::from_millis(millis as u64)).filter(|time| !time.is_zero() && *time <= LONGEST)
}

/// A time as a whole number of the largest unit that fits.
pub fn duration_text(time: Duration) -> (u128, &'static str) {
    let millis = time.as_millis();
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1_000, "s")];
    let fitting = units.into_iter().find(|(size, _)| millis.is_multiple_of(*size));
    fitting.map_or((millis, "ms"), |(size, unit)| (millis / size, unit))
}

fn parse_rate(text: &str) -> Option<f64> {
    let rate = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().ok()? / 100.0,
        None => text.trim().parse().ok()?,
    };
    (0.0..=1.0).contains(&rate).then_some(rate)
}

fn invalid(property: &str, message: String) -> Error {
    Error::new(ErrorKind::InvalidContract, message).with_path(property)
}
