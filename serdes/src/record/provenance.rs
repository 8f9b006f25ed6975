//! How a cell remembers what its scalar stood for in Avro, for as long as a rule only moves it.

use crate::{Logical, Provenance, TimeUnit, shape::NodeId};

const TIMES: [Logical; 10] = {
    use {Logical::*, TimeUnit::*};
    [
        Date,
        Time(Millis),
        Time(Micros),
        Time(Nanos),
        Timestamp(Millis),
        Timestamp(Micros),
        Timestamp(Nanos),
        LocalTimestamp(Millis),
        LocalTimestamp(Micros),
        LocalTimestamp(Nanos),
    ]
};

// An untyped cell keeps its provenance in place of a type, under ids that no schema reaches.
const BYTES_ID: u32 = 1 << 31;
const FIRST_TIME_ID: u32 = BYTES_ID + 1;
const FIRST_DECIMAL_ID: u32 = FIRST_TIME_ID + TIMES.len() as u32;

impl Provenance {
    /// That of a value of this logical type.
    pub(crate) fn of(logical: Logical) -> Option<Self> {
        match logical {
            Logical::Decimal { scale, .. } => Some(Self::Decimal { scale }),
            Logical::Uuid => None,
            time => Some(Self::Time(time)),
        }
    }

    #[inline]
    pub(crate) fn from_id(NodeId(id): NodeId) -> Option<Self> {
        match id {
            ..BYTES_ID | u32::MAX => None,
            BYTES_ID => Some(Self::Bytes),
            FIRST_TIME_ID..FIRST_DECIMAL_ID => {
                Some(Self::Time(TIMES[(id - FIRST_TIME_ID) as usize]))
            }
            _ => Some(Self::Decimal { scale: id - FIRST_DECIMAL_ID }),
        }
    }

    /// An id that indexes as no type, as [`NodeId::UNTYPED`] does.
    pub(crate) fn id(self) -> NodeId {
        match self {
            Self::Bytes => NodeId(BYTES_ID),
            Self::Time(time) => (TIMES.iter().position(|known| *known == time))
                .map_or(NodeId::UNTYPED, |at| NodeId(FIRST_TIME_ID + at as u32)),
            Self::Decimal { scale } => {
                NodeId(FIRST_DECIMAL_ID.saturating_add(scale).min(u32::MAX - 1))
            }
        }
    }
}
