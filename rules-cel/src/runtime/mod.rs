//! What an evaluation works with: its values, its budget and memory, and compiled patterns.

mod cause;
mod collections;
mod constant;
pub(crate) mod pattern;
mod read;
mod run;
mod value;
mod variant;

pub(crate) use cause::{Attempt, Cause};
pub(crate) use collections::{List, Map, MapIndex, SMALL_MAP};
pub(crate) use constant::Constant;
pub(crate) use read::{WELL_KNOWN_PACKAGE, is_unwrapped, is_well_known, read, read_converted};
pub(crate) use run::{
    Arena, BYTES_SCANNED_PER_STEP, FieldFacts, FieldVariable, Options, Run, Scope, Text,
};
pub(crate) use value::{Decimal, MovedTime, TWO_TO_53, Time, Type, Val};
pub(crate) use variant::{Held, Variant};
