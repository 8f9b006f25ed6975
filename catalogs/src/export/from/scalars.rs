//! The scalars of Avro and Protobuf, as plain JSON spells them.

use kafka_contracts_serdes::internal::shape::{Enum, Kind};
use serde_json::{Value as Json, json};

/// The shortest decimal that is not below the largest `float`.
const LARGEST_FLOAT: f64 = 3.402_823_5e38;

pub(super) fn scalar(kind: &Kind) -> Json {
    let integer = |low: i64, high: u64| json!({"type": "integer", "minimum": low, "maximum": high});
    match kind {
        Kind::Null => json!({"type": "null"}),
        Kind::Bool => json!({"type": "boolean"}),
        Kind::Int => integer(i32::MIN.into(), i32::MAX.unsigned_abs().into()),
        Kind::UInt => integer(0, u32::MAX.into()),
        Kind::Long => integer(i64::MIN, i64::MAX.unsigned_abs()),
        Kind::ULong => integer(0, u64::MAX),
        Kind::Float => {
            json!({"type": "number", "minimum": -LARGEST_FLOAT, "maximum": LARGEST_FLOAT})
        }
        Kind::Double => json!({"type": "number"}),
        Kind::String => json!({"type": "string"}),
        _ => json!({}),
    }
}

pub(super) fn symbols(declared: &Enum) -> Json {
    let names: Vec<_> = declared.symbols.iter().map(|(name, _)| name).collect();
    json!({"type": "string", "enum": names})
}

pub(super) fn text(pattern: &str) -> Json {
    json!({"type": "string", "pattern": format!("^{pattern}$")})
}

/// Any number of bytes, with or without padding. `digit` is the class of one base64 digit.
pub(super) fn base64(digit: &str) -> Json {
    text(&format!("(?:{digit}{{4}})*(?:{digit}{{2}}(?:==)?|{digit}{{3}}=?)?"))
}
