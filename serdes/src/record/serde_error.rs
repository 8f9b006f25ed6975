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

/// The error of a quick path: `None` says only that the general path must take this value.
#[derive(Debug)]
pub(crate) struct Unusual(pub Option<Error>);

/// How some of prost-reflect's messages begin, and what they say without the value.
const CAUSES: [(&str, &str); 9] = [
    ("unrecognized enum value", "not a value of the field's enum"),
    ("expected integer value", "expected an integer"),
    ("invalid digit", "expected an integer"),
    ("number too ", "the number does not fit the field's type"),
    ("out of range integral", "the number does not fit the field's type"),
    ("float value out of range", "the number does not fit `float`"),
    ("invalid base64", "expected bytes in base64"),
    ("invalid rfc3339", "expected an RFC 3339 timestamp"),
    ("message '", "the type of the `Any` is not in the schema"),
];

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
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        // prost-reflect reports an unknown member through `custom`, with the record's name for it.
        if let Some(name) = message.strip_prefix("unrecognized field name '") {
            let name = name.strip_suffix('\'').unwrap_or(name);
            return Self(unfit("the message has no such field").in_member(name));
        }
        // The name of a oneof is the schema's.
        if message.starts_with("multiple fields provided for oneof '") {
            return Self(unfit(message));
        }
        let known = CAUSES.iter().find(|(start, _)| message.starts_with(start));
        Self(known.map_or_else(refused, |(_, cause)| unfit(*cause)))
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

impl ser::Error for Unusual {
    fn custom<T: Display>(_: T) -> Self {
        Self(None)
    }
}

impl de::Error for Unusual {
    fn custom<T: Display>(_: T) -> Self {
        Self(None)
    }
}

impl From<Error> for SerdeError {
    #[inline]
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Error> for Unusual {
    #[inline]
    fn from(error: Error) -> Self {
        Self(Some(error))
    }
}

impl Display for SerdeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Display for Unusual {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not a case for the quick path")
    }
}

impl std::error::Error for SerdeError {}
impl std::error::Error for Unusual {}

/// The methods that every quick `Serializer` shares: narrow types widen, wrappers are transparent,
/// and the rest is [`Unusual`].
macro_rules! step_aside {
    () => {
        type SerializeTuple = Impossible<(), Unusual>;
        type SerializeTupleStruct = Impossible<(), Unusual>;
        type SerializeTupleVariant = Impossible<(), Unusual>;
        type SerializeMap = Impossible<(), Unusual>;
        type SerializeStructVariant = Impossible<(), Unusual>;

        step_aside!(@widen serialize_i8 i8, serialize_i16 i16, serialize_i32 i32);
        step_aside!(@widen serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
        step_aside!(@refuse serialize_char(char) -> ());
        step_aside!(@refuse serialize_tuple(usize) -> Self::SerializeTuple);
        step_aside!(@refuse serialize_tuple_struct(&'static str, usize) -> Self::SerializeTupleStruct);
        step_aside!(@refuse serialize_map(Option<usize>) -> Self::SerializeMap);
        step_aside!(@refuse serialize_tuple_variant(&'static str, u32, &'static str, usize)
            -> Self::SerializeTupleVariant);
        step_aside!(@refuse serialize_struct_variant(&'static str, u32, &'static str, usize)
            -> Self::SerializeStructVariant);
        step_aside!(@refuse serialize_unit_struct(&'static str) -> ());

        #[inline]
        fn serialize_unit(self) -> Result<(), Unusual> {
            self.serialize_none()
        }

        #[inline]
        fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Unusual> {
            value.serialize(self)
        }

        #[inline]
        fn serialize_newtype_struct<T: Serialize + ?Sized>(
            self,
            _: &'static str,
            value: &T,
        ) -> Result<(), Unusual> {
            value.serialize(self)
        }

        #[inline]
        fn serialize_unit_variant(
            self,
            _: &'static str,
            _: u32,
            variant: &'static str,
        ) -> Result<(), Unusual> {
            if variant.eq_ignore_ascii_case("null") {
                return Err(Unusual(None));
            }
            self.serialize_str(variant)
        }

        #[inline]
        fn serialize_newtype_variant<T: Serialize + ?Sized>(
            self,
            _: &'static str,
            _: u32,
            _: &'static str,
            _: &T,
        ) -> Result<(), Unusual> {
            Err(Unusual(None))
        }
    };
    (@widen $($method:ident $integer:ty),*) => {$(
        #[inline]
        fn $method(self, number: $integer) -> Result<(), Unusual> {
            self.serialize_i64(i64::try_from(i128::from(number)).map_err(|_| Unusual(None))?)
        }
    )*};
    (@refuse $method:ident($($argument:ty),*) -> $output:ty) => {
        #[inline]
        fn $method(self, $(_: $argument),*) -> Result<$output, Unusual> {
            Err(Unusual(None))
        }
    };
}
pub(crate) use step_aside;
