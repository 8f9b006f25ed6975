//! The errors that serde's traits ask for. Serde's own messages quote values; these do not.

use std::fmt::{self, Display};

use serde::{
    de::{self, Expected, Unexpected},
    ser,
};

use crate::{
    Error,
    error::{mismatch, unfit},
    support::did_you_mean,
};

#[derive(Debug)]
pub(crate) struct SerdeError(pub Error);

/// Why a fast path or a probe gave no result.
#[derive(Debug)]
pub(crate) enum FastPathError {
    /// Nothing is wrong with the value, but the general path must take it.
    Declined,
    Failed(Error),
}

fn refused() -> Error {
    unfit(
        "the Rust type or the schema refused the value (its message may quote it, so is withheld)",
    )
}

impl ser::Error for SerdeError {
    fn custom<T: Display>(_: T) -> Self {
        Self(refused())
    }
}

impl de::Error for SerdeError {
    fn custom<T: Display>(_: T) -> Self {
        Self(refused())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let message = format!("expected {expected}, found {}", describe(found));
        Self(match found {
            Unexpected::Unit | Unexpected::Option => unfit(message),
            _ => mismatch(message),
        })
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self(unfit(format!("expected {expected}, found {} that is not one", describe(found))))
    }

    fn invalid_length(_: usize, expected: &dyn Expected) -> Self {
        Self(unfit(format!("expected {expected}, found another length")))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(unfit(format!("the value is none of the variants {}", expected.join(", "))))
    }

    fn unknown_field(name: &str, expected: &'static [&'static str]) -> Self {
        let hint = did_you_mean(name, expected.iter().copied());
        Self(mismatch(format!("the Rust type has no such field{hint}")).in_member(name))
    }

    fn missing_field(name: &'static str) -> Self {
        Self(mismatch("the record lacks this field of the Rust type").in_field(name))
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self(unfit("the field is given twice").in_field(name))
    }
}

fn describe(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Unsigned(_) | Unexpected::Signed(_) => "an integer",
        Unexpected::Float(_) => "a number",
        Unexpected::Char(_) | Unexpected::Str(_) => "a string",
        Unexpected::Bytes(_) => "bytes",
        Unexpected::Unit | Unexpected::Option => "null",
        Unexpected::Seq => "a list",
        Unexpected::Map => "a map or record",
        _ => "a value",
    }
}

impl ser::Error for FastPathError {
    fn custom<T: Display>(_: T) -> Self {
        Self::Declined
    }
}

impl de::Error for FastPathError {
    fn custom<T: Display>(_: T) -> Self {
        Self::Declined
    }
}

impl From<Error> for SerdeError {
    #[inline]
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Error> for FastPathError {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Display for SerdeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Display for FastPathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not a case for the fast path")
    }
}

impl std::error::Error for SerdeError {}
impl std::error::Error for FastPathError {}

/// Declares the methods of a `Serializer` for the types that it leaves to the general path.
macro_rules! decline {
    ($($method:ident$(<$value:ident>)?($($argument:ty),*) -> $output:ty;)*) => {$(
        #[inline]
        fn $method$(<$value: ?Sized>)?(self, $(_: $argument),*) -> Result<$output, FastPathError> {
            Err(FastPathError::Declined)
        }
    )*};
}
pub(crate) use decline;
