//! The result of a transform, as the engine takes it.

use kafka_contracts_serdes::{
    Data, Format, Value, ValueRef,
    internal::{Provenance, ValueRefExt, shape::Kind},
};

use crate::{
    functions::conversions::text_of,
    functions::variants::standing_alone,
    runtime::Variant,
    runtime::{Attempt, Cause, List, Map, Run, Val, read_converted},
};

/// What the allocator adds to each string, roughly.
const ALLOCATION_OVERHEAD: usize = 16;

/// Copies `value` out of its evaluation. Timestamps and durations become their text.
pub(crate) fn export<'a>(run: &Run<'a>, value: Val<'a>) -> Attempt<Value> {
    export_at(run, value, 0)
}

fn export_at<'a>(run: &Run<'a>, value: Val<'a>, depth: usize) -> Attempt<Value> {
    Ok(match value {
        Val::Null => Value::Null,
        Val::Bool(flag) => Value::Bool(flag),
        Val::Int(number) => Value::Int(number),
        Val::UInt(number) => Value::UInt(number),
        Val::Double(_, Some(digits)) => Value::Number(copy(run, digits)?),
        Val::Double(number, None) => Value::Double(number),
        Val::Moved(time) => with_provenance(run, time.provenance, Value::Int(time.count))?,
        Val::Str(text) if run.is_text_of_bytes(text) => {
            with_provenance(run, Provenance::Bytes, Value::String(copy(run, text)?))?
        }
        Val::Bytes(unscaled, Some(scale)) => {
            let unscaled = export_at(run, Val::Bytes(unscaled, None), depth)?;
            with_provenance(run, Provenance::Decimal { scale }, unscaled)?
        }
        Val::Str(_) | Val::Timestamp(_) | Val::Duration(_) => {
            Value::String(copy(run, text_of(run, value)?)?)
        }
        Val::Decimal(_) => Value::Number(copy(run, text_of(run, value)?)?),
        Val::Bytes(bytes, None) => {
            run.pay_for_memory(bytes.len() + ALLOCATION_OVERHEAD)?;
            Value::Bytes(bytes.to_vec())
        }
        Val::List(list) => {
            let (mut items, depth) = (reserve(run, list.len())?, run.descend(depth)?);
            for index in 0..list.len() {
                items.push(match list {
                    List::View(view) => moved(run, view.item(index), depth)?,
                    _ => export_at(run, list.get(run, index)?, depth)?,
                });
            }
            Value::List(items)
        }
        Val::Map(map) => {
            let entries = Value::Map(export_entries(run, map, run.descend(depth)?)?);
            if let Map::View(view) = map { named(run, view, entries)? } else { entries }
        }
        Val::Variant(variant) => {
            let Variant { metadata, value } = standing_alone(run, *variant)?;
            let member = |name: &str, bytes| -> Attempt<_> {
                Ok((name.to_owned(), export_at(run, Val::Bytes(bytes, None), depth)?))
            };
            Value::Map(vec![member("metadata", metadata)?, member("value", value)?])
        }
        Val::Type(_) => return Err(Cause::TypeInResult),
    })
}

fn export_entries<'a>(run: &Run<'a>, map: Map<'a>, depth: usize) -> Attempt<Vec<(String, Value)>> {
    let mut entries = reserve(run, map.len())?;
    if let Map::View(view) = map
        && let (Data::Record, Kind::Record(record)) = (view.data(), &view.node().kind)
    {
        for ((name, value), field) in view.fields().zip(&record.fields) {
            if value.is_set() || field.protobuf.is_none() {
                entries.push((copy(run, name)?, moved(run, Some(value), depth)?));
            }
        }
        return Ok(entries);
    }
    for (position, entry) in map.iter(run).enumerate() {
        let (key, value) = entry?;
        let name = text_of(run, key)?;
        let value = match map {
            Map::View(view) => moved(run, view.entry(position).map(|(_, value)| value), depth)?,
            _ if !matches!(key, Val::Str(_)) && map.has(run, Val::Str(name))? => {
                return Err(Cause::RepeatedKey);
            }
            _ => export_at(run, value, depth)?,
        };
        entries.push((copy(run, name)?, value));
    }
    Ok(entries)
}

/// What lies inside a moved container keeps its underlying Avro value, which is always exact.
fn moved<'a>(run: &Run<'a>, view: Option<ValueRef<'a>>, depth: usize) -> Attempt<Value> {
    let view = view.ok_or(Cause::OutOfBounds)?;
    match export_at(run, read_converted(run, view, false)?, depth)? {
        record @ Value::Branch(..) => Ok(record),
        other => named(run, view, other),
    }
}

/// An Avro record, enum or fixed keeps its name, so that a union does not take it for a look-alike.
fn named(run: &Run<'_>, origin: ValueRef<'_>, value: Value) -> Attempt<Value> {
    let Some(name) = origin.type_name().filter(|_| origin.format() == Format::Avro) else {
        return Ok(value);
    };
    run.pay_for_memory(size_of::<Value>() + ALLOCATION_OVERHEAD)?;
    Ok(Value::Branch(copy(run, name)?, Box::new(value)))
}

fn with_provenance(run: &Run<'_>, provenance: Provenance, value: Value) -> Attempt<Value> {
    run.pay_for_memory(size_of::<Value>() + ALLOCATION_OVERHEAD)?;
    Ok(Value::Moved(provenance, Box::new(value)))
}

fn reserve<T>(run: &Run<'_>, count: usize) -> Attempt<Vec<T>> {
    run.pay_for_memory(count.saturating_mul(size_of::<T>()) + ALLOCATION_OVERHEAD)?;
    Ok(Vec::with_capacity(count))
}

fn copy(run: &Run<'_>, text: &str) -> Attempt<String> {
    run.pay_for_memory(text.len() + ALLOCATION_OVERHEAD)?;
    Ok(text.to_owned())
}
