//! CEL's values. They borrow from the record, the expression or the arena, so they are `Copy`.

use kafka_contracts_serdes::internal::Provenance;

use super::{List, Map, Variant};

/// From here on, a double no longer tells neighbouring integers apart.
pub(crate) const TWO_TO_53: f64 = 9_007_199_254_740_992.0;

/// A value in an evaluation. It may be the record's data, so it has no `Debug`.
#[derive(Clone, Copy)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    /// With its digits if it is a JSON number, so that it stays exact while it is only moved.
    Double(f64, Option<&'a str>),
    Str(&'a str),
    /// With its scale if it is an Avro decimal.
    Bytes(&'a [u8], Option<u32>),
    Timestamp(Time),
    Duration(Time),
    Decimal(Decimal<'a>),
    List(List<'a>),
    Map(Map<'a>),
    Variant(&'a Variant<'a>),
    Type(&'a str),
    /// Functions and operators see its plain value, so only a result can still hold it.
    Moved(&'a MovedTime<'a>),
}

/// An Avro date or time in a transform, which may move it to a field of another unit.
pub(crate) struct MovedTime<'a> {
    pub plain: Val<'a>,
    pub count: i64,
    pub provenance: Provenance,
}

/// A duration, or the time since the epoch. `nanos` counts forwards and is less than a second.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time {
    pub seconds: i64,
    pub nanos: u32,
}

/// A decimal as Avro and Protobuf store it.
#[derive(Clone, Copy)]
pub(crate) struct Decimal<'a> {
    /// Big-endian two's complement.
    pub unscaled: &'a [u8],
    pub scale: i32,
}

/// What kind of value a [`Val`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Null,
    Bool,
    Int,
    UInt,
    Double,
    String,
    Bytes,
    Timestamp,
    Duration,
    Decimal,
    List,
    Map,
    Variant,
    Meta,
}

impl Val<'_> {
    #[inline]
    pub fn double(number: f64) -> Self {
        Self::Double(number, None)
    }

    pub fn kind(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::UInt(_) => Type::UInt,
            Self::Double(..) => Type::Double,
            Self::Str(_) => Type::String,
            Self::Bytes(..) => Type::Bytes,
            Self::Timestamp(_) => Type::Timestamp,
            Self::Duration(_) => Type::Duration,
            Self::Decimal(_) => Type::Decimal,
            Self::List(_) => Type::List,
            Self::Map(_) => Type::Map,
            Self::Variant(_) => Type::Variant,
            Self::Type(_) => Type::Meta,
            Self::Moved(time) => time.plain.kind(),
        }
    }

    #[inline]
    pub fn plain(self) -> Self {
        if let Self::Moved(time) = self { time.plain } else { self }
    }
}

impl Time {
    pub const NANOS_PER_SECOND: i128 = 1_000_000_000;

    /// Saturates, far outside what a timestamp or a duration may be.
    pub fn from_nanos(nanos: i128) -> Self {
        let seconds = nanos.div_euclid(Self::NANOS_PER_SECOND);
        Self {
            seconds: seconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            nanos: nanos.rem_euclid(Self::NANOS_PER_SECOND) as u32,
        }
    }

    /// `count` units, of which `per_second` make a second.
    pub fn from_units(count: i64, per_second: i64) -> Self {
        Self::from_nanos(i128::from(count) * (Self::NANOS_PER_SECOND / i128::from(per_second)))
    }

    pub fn total_nanos(self) -> i128 {
        i128::from(self.seconds) * Self::NANOS_PER_SECOND + i128::from(self.nanos)
    }
}

impl Type {
    pub const ALL: [Self; 14] = [
        Self::Null,
        Self::Bool,
        Self::Int,
        Self::UInt,
        Self::Double,
        Self::String,
        Self::Bytes,
        Self::Timestamp,
        Self::Duration,
        Self::Decimal,
        Self::List,
        Self::Map,
        Self::Variant,
        Self::Meta,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::UInt => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Duration => "google.protobuf.Duration",
            Self::Decimal => "confluent.type.Decimal",
            Self::List => "list",
            Self::Map => "map",
            Self::Variant => "confluent.type.Variant",
            Self::Meta => "type",
        }
    }
}
