//! A service level beside what was measured.

use std::fmt;

use serde::Serialize;

use super::FieldPath;
use crate::Subject;

/// One service level of one subject, as it was measured. It holds no value of a record.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The subject whose contract declares it.
    pub subject: Subject,
    /// That contract's `owner` property.
    pub owner: Option<String>,
    /// What is measured.
    pub objective: Objective,
    /// The field that it is about.
    pub field: Option<String>,
    /// Seconds, records or a share from 0 to 1, as the objective says.
    pub measured: f64,
    /// What the contract promises, in the same unit.
    pub limit: f64,
    /// Whether the promise is broken.
    pub breached: bool,
}

/// What a service level is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Objective {
    /// `slo.freshness.max`: a record's age in seconds. It is infinite if no record told a time.
    Freshness,
    /// `slo.volume.min`: the records in a window.
    MinVolume,
    /// `slo.volume.max`: the records in a window.
    MaxVolume,
    /// `slo.null.rate.FIELD`: the share of a field's values that are null, absent or unset.
    NullRate,
}

impl Objective {
    /// The objective in `snake_case`, as metrics and the command line spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Freshness => "freshness",
            Self::MinVolume => "min_volume",
            Self::MaxVolume => "max_volume",
            Self::NullRate => "null_rate",
        }
    }
}

impl Measurement {
    pub(crate) fn new(
        (subject, owner): (&Subject, Option<&str>),
        objective: Objective,
        field: Option<&FieldPath>,
        (measured, limit): (f64, f64),
    ) -> Self {
        Self {
            subject: subject.clone(),
            owner: owner.map(str::to_owned),
            objective,
            field: field.map(FieldPath::to_string),
            measured,
            limit,
            breached: if objective == Objective::MinVolume {
                measured < limit
            } else {
                measured > limit
            },
        }
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { measured, limit, .. } = self;
        let field = self.field.as_deref().unwrap_or_default();
        match self.objective {
            Objective::Freshness if measured.is_infinite() => {
                write!(f, "freshness: no record has a time in `{field}`")
            }
            Objective::Freshness => {
                write!(f, "freshness: `{field}` is {measured:.1} s old, at most {limit} s")
            }
            Objective::MinVolume => write!(f, "volume: {measured} in a window, at least {limit}"),
            Objective::MaxVolume => write!(f, "volume: {measured} in a window, at most {limit}"),
            Objective::NullRate => {
                let [measured, limit] = [measured, limit].map(|share| (share * 1e6).round() / 1e4);
                write!(f, "null rate: {measured}% of `{field}`, at most {limit}%")
            }
        }
    }
}
