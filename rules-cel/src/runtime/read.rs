//! How the three formats look to CEL.

use kafka_contracts_serdes::{
    Data, Format, ValueRef,
    internal::{Logical, Provenance, ValueRefExt},
};

use super::{Attempt, Cause, Decimal, List, Map, MovedTime, Run, Time, Val};

pub(crate) const WELL_KNOWN_PACKAGE: &str = "google.protobuf.";

/// A well-known Protobuf type that CEL sees as something other than a message.
#[derive(Clone, Copy)]
enum Unwrapped {
    Wrapper,
    Timestamp,
    Duration,
    Struct,
    List,
    Value,
}

/// A part of the record as a CEL value. Nothing is copied.
#[inline(always)]
pub(crate) fn read<'a>(run: &Run<'a>, view: ValueRef<'a>) -> Attempt<Val<'a>> {
    Ok(match view.data() {
        Data::Str(text) if !run.options.reads_provenance => Val::Str(text),
        Data::Int(number) if !run.options.reads_provenance => Val::Int(number),
        Data::Bool(flag) => Val::Bool(flag),
        Data::Double(number) => Val::double(number),
        Data::Null => Val::Null,
        Data::List => Val::List(List::View(view)),
        Data::Map => Val::Map(Map::View(view)),
        Data::Record if !is_well_known(view) => Val::Map(Map::View(view)),
        _ => return read_converted(run, view, run.options.logical_types),
    })
}

/// Whether the Protobuf message of this name is seen as something else.
pub(crate) fn is_unwrapped(full_name: &str) -> bool {
    Unwrapped::named(full_name).is_some()
}

/// As [`read`], with Avro's logical types converted or not.
#[inline(never)]
pub(crate) fn read_converted<'a>(
    run: &Run<'a>,
    view: ValueRef<'a>,
    logical_types: bool,
) -> Attempt<Val<'a>> {
    Ok(match (view.data(), view.provenance()) {
        (Data::Null, _) => Val::Null,
        (Data::Bool(flag), _) => Val::Bool(flag),
        (Data::Int(count), Some(provenance)) => {
            let plain = match view.logical() {
                Some(Logical::Timestamp(unit)) if logical_types => {
                    Val::Timestamp(Time::from_units(count, unit.per_second()))
                }
                _ => Val::Int(count),
            };
            if !run.options.may_change_units {
                return Ok(plain);
            }
            Val::Moved(run.store(MovedTime { plain, count, provenance })?)
        }
        (Data::Int(number), _) => Val::Int(number),
        (Data::UInt(number), _) => Val::UInt(number),
        (Data::Double(number), _) => Val::double(number),
        (Data::Number(digits), _) => {
            run.pay_to_scan(digits.len())?;
            Val::Double(digits.parse().map_err(|_| Cause::Unparsable)?, Some(digits))
        }
        // The JSON form has a character for each byte.
        (Data::Str(text), Some(Provenance::Decimal { scale })) => {
            let mut unscaled = run.buffer(text.len())?;
            unscaled.extend(text.chars().map(|byte| byte as u8));
            Val::Bytes(unscaled.into_bump_slice(), Some(scale))
        }
        (Data::Str(text), Some(Provenance::Bytes)) => {
            run.note_text_of_bytes(text)?;
            Val::Str(text)
        }
        (Data::Str(text), _) => Val::Str(text),
        (Data::Bytes(unscaled), Some(Provenance::Decimal { scale }))
            if logical_types && view.logical().is_some() =>
        {
            Val::Decimal(Decimal {
                unscaled,
                scale: scale.try_into().map_err(|_| Cause::Overflow)?,
            })
        }
        (Data::Bytes(bytes), Some(Provenance::Decimal { scale })) => Val::Bytes(bytes, Some(scale)),
        (Data::Bytes(bytes), _) => Val::Bytes(bytes, None),
        (Data::Enum(number), _) if view.format() == Format::Protobuf => Val::Int(number.into()),
        (Data::Enum(number), _) => view.symbol().map_or(Val::Int(number.into()), Val::Str),
        (Data::List, _) => Val::List(List::View(view)),
        (Data::Record, _) if is_well_known(view) => return unwrap(run, view),
        (Data::Map | Data::Record, _) => Val::Map(Map::View(view)),
        _ => return Err(Cause::Overload),
    })
}

#[inline(always)]
pub(crate) fn is_well_known(record: ValueRef<'_>) -> bool {
    record.format() == Format::Protobuf
        && record.type_name().is_some_and(|name| name.starts_with(WELL_KNOWN_PACKAGE))
}

/// A contract may define its own types under these names, so nothing about them is assumed.
fn unwrap<'a>(run: &Run<'a>, message: ValueRef<'a>) -> Attempt<Val<'a>> {
    let as_message = Val::Map(Map::View(message));
    let Some(unwrapped) = message.type_name().and_then(Unwrapped::named) else {
        return Ok(as_message);
    };
    let time = || match (message.get("seconds")?.data(), message.get("nanos")?.data()) {
        (Data::Int(seconds), Data::Int(nanos)) => {
            Some(Time::from_nanos(i128::from(seconds) * Time::NANOS_PER_SECOND + i128::from(nanos)))
        }
        _ => None,
    };
    let inner = match unwrapped {
        Unwrapped::Timestamp => return Ok(time().map_or(as_message, Val::Timestamp)),
        Unwrapped::Duration => return Ok(time().map_or(as_message, Val::Duration)),
        Unwrapped::Wrapper if !message.is_set() => return Ok(Val::Null),
        Unwrapped::Wrapper => message.get("value"),
        Unwrapped::Struct => message.get("fields"),
        Unwrapped::List => message.get("values"),
        Unwrapped::Value => match message.fields().find(|(_, value)| value.is_set()) {
            None | Some(("null_value", _)) => return Ok(Val::Null),
            Some((_, value)) => Some(value),
        },
    };
    match inner {
        Some(inner) if inner.is_set() || !matches!(inner.data(), Data::Record) => read(run, inner),
        _ => Ok(as_message),
    }
}

impl Unwrapped {
    fn named(full_name: &str) -> Option<Self> {
        Some(match full_name.strip_prefix(WELL_KNOWN_PACKAGE)? {
            "BoolValue" | "BytesValue" | "DoubleValue" | "FloatValue" | "Int32Value"
            | "Int64Value" | "StringValue" | "UInt32Value" | "UInt64Value" => Self::Wrapper,
            "Timestamp" => Self::Timestamp,
            "Duration" => Self::Duration,
            "Struct" => Self::Struct,
            "ListValue" => Self::List,
            "Value" => Self::Value,
            _ => return None,
        })
    }
}
