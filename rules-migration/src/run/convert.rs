//! Values on their way into the engine and out of it.

use std::rc::Rc;

use jsonata_core::value::JValue;
use kafka_contracts_serdes::{Data, Provenance, Value, ValueRef};

use super::{Answer, Failure, Run, meter::ITEM, number_from_double};

/// The engine takes an object with this member for its own bookkeeping, so a record's is renamed.
const ENGINE_KEY: &str = "__tuple__";
const ESCAPED_KEY: &str = "\0__tuple__";

/// A string of the record that has a character for each byte.
pub(super) struct TextOfBytes {
    /// It keeps the address from being used again.
    _text: Rc<str>,
    was_text: bool,
    pub provenance: Option<Provenance>,
}

impl Run {
    /// Each value of the record adds to the budget.
    pub(super) fn import(&self, value: ValueRef<'_>) -> JValue {
        let data = value.data();
        self.meter.allow_for(match data {
            Data::Str(text) | Data::Number(text) => text.len(),
            Data::Bytes(bytes) => 2 * bytes.len(),
            _ => 0,
        });
        let member = |key: &str, value| {
            self.meter.allow_for(key.len());
            (if key == ENGINE_KEY { ESCAPED_KEY } else { key }.to_owned(), self.import(value))
        };
        match data {
            Data::Null => JValue::Null,
            Data::Bool(flag) => JValue::Bool(flag),
            Data::Str(text) if value.provenance().is_none() => JValue::string(text),
            Data::Str(text) => self.import_bytes(text.into(), value),
            Data::Bytes(bytes) => self.import_bytes(
                bytes.iter().map(|&byte| char::from(byte)).collect::<String>().into(),
                value,
            ),
            Data::List => JValue::array(value.items().map(|item| self.import(item)).collect()),
            Data::Map => JValue::object(
                (value.entries().map(|(k, v)| member(k.as_str().unwrap_or_default(), v))).collect(),
            ),
            // The JSON form has no records or enums, which leaves numbers.
            _ => self.numbers.keep(with_provenance(value.provenance(), value.to_value())),
        }
    }

    fn import_bytes(&self, text: Rc<str>, value: ValueRef<'_>) -> JValue {
        let (was_text, provenance) = (value.as_str().is_some(), value.provenance());
        let note = TextOfBytes { _text: text.clone(), was_text, provenance };
        self.bytes.borrow_mut().insert(text.as_ptr(), note);
        JValue::String(text)
    }

    pub(super) fn export(&self, value: &JValue, depth: usize) -> Answer<Value> {
        self.meter.make(2, ITEM)?;
        Ok(match value {
            JValue::Null | JValue::Undefined => Value::Null,
            JValue::Bool(flag) => Value::Bool(*flag),
            JValue::Number(number) => {
                self.meter.make_text(self.numbers.length(*number))?;
                match self.numbers.original(*number) {
                    Some(original) => original,
                    None if number.is_finite() => number_from_double(*number),
                    None => return Failure::code("D1001"),
                }
            }
            JValue::String(text) => {
                self.meter.make_text(text.len())?;
                let notes = self.bytes.borrow();
                let note = notes.get(&text.as_ptr());
                let value = match note {
                    Some(note) if !note.was_text => {
                        Value::Bytes(text.chars().map(|byte| byte as u8).collect())
                    }
                    _ => Value::String(text.to_string()),
                };
                with_provenance(note.and_then(|note| note.provenance), value)
            }
            JValue::Array(items) => Value::List(self.below(depth, |depth| {
                items.iter().map(|item| self.export(item, depth)).collect()
            })?),
            JValue::Object(members) => Value::Map(self.below(depth, |depth| {
                let member = |(key, value): (&String, _)| {
                    self.meter.make_text(key.len())?;
                    let key = if key == ESCAPED_KEY { ENGINE_KEY } else { key };
                    Ok((key.to_owned(), self.export(value, depth)?))
                };
                members.iter().map(member).collect()
            })?),
            _ => return Err(Failure::Other("the result holds a function")),
        })
    }

    /// A copy whose numbers the engine can read.
    pub(super) fn unboxed(&self, value: &JValue, depth: usize) -> Answer {
        self.meter.spend(4, 0)?;
        self.pay_copy(value)?;
        Ok(match value {
            JValue::Number(number) => JValue::Number(self.double(*number)?),
            JValue::String(text) => self.meter.read_text(2 * text.len()).map(|()| value.clone())?,
            JValue::Array(items) => {
                JValue::Array(items.with_items(self.below(depth, |depth| {
                    items.iter().map(|item| self.unboxed(item, depth)).collect()
                })?))
            }
            JValue::Object(members) => JValue::object(self.below(depth, |depth| {
                let member =
                    |(key, value): (&String, _)| Ok((key.clone(), self.unboxed(value, depth)?));
                members.iter().map(member).collect()
            })?),
            other => other.clone(),
        })
    }
}

fn with_provenance(provenance: Option<Provenance>, value: Value) -> Value {
    match provenance {
        Some(provenance) => Value::Moved(provenance, Box::new(value)),
        None => value,
    }
}
