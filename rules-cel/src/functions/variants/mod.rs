//! `variant` and the `variants.` functions. CEL's null stands for a value that is absent, and
//! passes through them. A variant that holds null is present.

mod encode;
mod json;
mod path;

pub(crate) use encode::standing_alone;
use json::to_json;

use super::{Function, global, strings::receiver, time::timestamp};
use crate::runtime::{Attempt, Cause, Decimal, Held, Run, Val, Variant};

pub(super) const FUNCTIONS: &[Function] = &[
    global("variant", 1, |run, it| match *it {
        [Val::Bytes(value, _), Val::Bytes(metadata, _)] => {
            wrap(run, Some(Variant::new(metadata, value)?))
        }
        [only] => wrap(run, variant_of(run, only)?),
        _ => Err(Cause::Overload),
    })
    .or_up_to(2),
    global("variants.parseJson", 1, |run, it| {
        wrap(run, Some(encode::from_json(run, receiver(run, it)?)?))
    }),
    global("variants.tryParseJson", 1, |run, it| {
        match encode::from_json(run, receiver(run, it)?) {
            Err(Cause::Unparsable | Cause::Overflow) => Ok(Val::Null),
            parsed => wrap(run, Some(parsed?)),
        }
    }),
    global("variants.toJson", 1, |run, it| {
        with(run, it, |variant| to_json(run, variant).map(Val::Str))
    }),
    global("variants.type", 1, |run, it| {
        with(run, it, |variant| Ok(Val::Str(label(held(run, variant)?))))
    }),
    global("variants.isNull", 1, |run, it| {
        let found = variant_of(run, it[0])?.map(|variant| held(run, variant)).transpose()?;
        Ok(Val::Bool(matches!(found, Some(Held::Null))))
    }),
    global("variants.field", 2, |run, it| {
        with(run, it, |variant| wrap(run, field(run, variant, receiver(run, &it[1..])?)?))
    }),
    global("variants.index", 2, |run, it| match it[1] {
        Val::Int(index) => with(run, it, |variant| wrap(run, item(run, variant, index)?)),
        _ => Err(Cause::Overload),
    }),
    global("variants.path", 2, |run, it| {
        with(run, it, |variant| wrap(run, path::follow(run, variant, receiver(run, &it[1..])?)?))
    }),
    global("variants.as", 2, |run, it| {
        with(run, it, |variant| convert(run, variant, it)?.ok_or(Cause::Unparsable))
    }),
    global("variants.tryAs", 2, |run, it| {
        with(run, it, |variant| Ok(convert(run, variant, it)?.unwrap_or(Val::Null)))
    }),
];

/// Whether two variants have one type and one content, however they are encoded.
pub(super) fn are_equal<'a>(run: &Run<'a>, left: Variant<'a>, right: Variant<'a>) -> Attempt<bool> {
    let [left, right] = [left, right].map(|it| standing_alone(run, it));
    let (left, right) = (left?, right?);
    Ok((left.metadata, left.value) == (right.metadata, right.value))
}

/// A variant, or a record or map with the bytes `metadata` and `value`.
fn variant_of<'a>(run: &Run<'a>, value: Val<'a>) -> Attempt<Option<Variant<'a>>> {
    match value {
        Val::Null => Ok(None),
        Val::Variant(variant) => Ok(Some(*variant)),
        Val::Map(map) => {
            match (map.get(run, Val::Str("metadata"))?, map.get(run, Val::Str("value"))?) {
                (Some(Val::Null | Val::Bytes([], _)), Some(_)) => Ok(None),
                (Some(Val::Bytes(metadata, _)), Some(Val::Bytes(value, _))) => {
                    Variant::new(metadata, value).map(Some)
                }
                _ => Err(Cause::Overload),
            }
        }
        _ => Err(Cause::Overload),
    }
}

fn with<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    work: impl FnOnce(Variant<'a>) -> Attempt<Val<'a>>,
) -> Attempt<Val<'a>> {
    variant_of(run, arguments[0])?.map_or(Ok(Val::Null), work)
}

fn wrap<'a>(run: &Run<'a>, variant: Option<Variant<'a>>) -> Attempt<Val<'a>> {
    variant.map_or(Ok(Val::Null), |it| run.store(it).map(Val::Variant))
}

/// Offsets may lead to one value many times, so each visit is paid for.
fn held<'a>(run: &Run<'a>, variant: Variant<'a>) -> Attempt<Held<'a>> {
    let held = variant.held()?;
    run.pay(1)?;
    run.pay_to_scan(if let Held::Str(text) = held { text.len() } else { 0 }).map(|()| held)
}

fn field<'a>(run: &Run<'a>, variant: Variant<'a>, name: &str) -> Attempt<Option<Variant<'a>>> {
    let Held::Object(members) = held(run, variant)? else { return Ok(None) };
    // Writers disagree on the order of keys outside ASCII, so a binary search could miss one.
    for position in 0..members.count {
        let key = members.key(position)?;
        run.pay(1).and_then(|()| run.pay_to_scan(key.len()))?;
        if key == name {
            return members.value(position).map(Some);
        }
    }
    Ok(None)
}

fn item<'a>(run: &Run<'a>, variant: Variant<'a>, index: i64) -> Attempt<Option<Variant<'a>>> {
    let Held::Array(items) = held(run, variant)? else { return Ok(None) };
    usize::try_from(index).ok().filter(|it| *it < items.count).map(|it| items.value(it)).transpose()
}

fn label(held: Held<'_>) -> &'static str {
    match held {
        Held::Null => "null",
        Held::Bool(_) => "boolean",
        Held::Int(_) => "int",
        Held::Double(_) | Held::Float(_) => "double",
        Held::Decimal { .. } => "decimal",
        Held::Date { .. } => "date",
        Held::Time { .. } => "time",
        Held::Timestamp { .. } => "timestamp",
        Held::Str(_) => "string",
        Held::Bytes(_) => "bytes",
        Held::Uuid(_) => "uuid",
        Held::Array(_) => "array",
        Held::Object(_) => "object",
    }
}

/// The CEL value, if the variant has the type that the second argument names.
fn convert<'a>(
    run: &Run<'a>,
    variant: Variant<'a>,
    arguments: &[Val<'a>],
) -> Attempt<Option<Val<'a>>> {
    let (held, wanted) = (held(run, variant)?, receiver(run, &arguments[1..])?);
    if ["object", "array", "null", "date", "time", "uuid"].contains(&wanted) {
        return Err(Cause::Unparsable);
    }
    Ok(match held {
        _ if label(held) != wanted => None,
        Held::Bool(flag) => Some(Val::Bool(flag)),
        Held::Int(number) => Some(Val::Int(number)),
        Held::Double(number) => Some(Val::double(number)),
        Held::Float(number) => Some(Val::double(number.into())),
        Held::Decimal { unscaled, scale } => Some(Val::Decimal(decimal(run, unscaled, scale)?)),
        Held::Timestamp { nanos, .. } => timestamp(nanos).ok(),
        Held::Str(text) => Some(Val::Str(text)),
        Held::Bytes(bytes) => Some(Val::Bytes(bytes, None)),
        _ => None,
    })
}

fn decimal<'a>(run: &Run<'a>, unscaled: i128, scale: u8) -> Attempt<Decimal<'a>> {
    Ok(Decimal { unscaled: run.store(unscaled.to_be_bytes())?, scale: scale.into() })
}
