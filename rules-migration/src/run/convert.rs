//! Values on their way from the record and back to it.

use kafka_contracts_serdes::{
    Data, Value, ValueRef,
    internal::{Provenance, ValueRefExt},
};

use super::{Answer, Failure, Item, Run, item::Origin, meter::ITEM, numbers::Number};
use crate::digits::number_from_double;

impl<'a> Run<'a> {
    /// Each value of the record adds to the budget. Its text is borrowed.
    pub fn import(&self, value: ValueRef<'a>) -> Answer<Item<'a>> {
        let data = value.data();
        self.meter.allow_for(match data {
            Data::Str(text) | Data::Number(text) => text.len(),
            Data::Bytes(bytes) => 2 * bytes.len(),
            // The room for the children is taken before they add to the budget.
            Data::List | Data::Map => 4 * value.len(),
            _ => 0,
        });
        let origin = |was_bytes| self.alloc(Origin { was_bytes, provenance: value.provenance() });
        let member = |(key, value): (ValueRef<'a>, _)| {
            let key = key.as_str().unwrap_or_default();
            self.meter.allow_for(key.len());
            Ok((key, self.import(value)?))
        };
        Ok(match data {
            Data::Null => Item::Null,
            Data::Bool(flag) => Item::Bool(flag),
            Data::Str(text) if value.provenance().is_none() => Item::text(text),
            Data::Str(text) => Item::String(text, Some(origin(false)?)),
            Data::Bytes(bytes) => {
                let text: String = bytes.iter().map(|&byte| char::from(byte)).collect();
                Item::String(self.arena.alloc_str(&text), Some(origin(true)?))
            }
            Data::List => {
                Item::array(self.nested(|| self.collect(value.items().map(|it| self.import(it))))?)
            }
            Data::Map => self.object(self.nested(|| self.collect(value.entries().map(member)))?)?,
            // The JSON form has no records or enums, which leaves numbers.
            _ => Item::Number(self.keep(data, value.provenance())?),
        })
    }

    pub fn export(&self, value: Item<'a>, depth: usize) -> Answer<Value> {
        self.meter.make(2, ITEM)?;
        Ok(match value {
            Item::Null | Item::Undefined => Value::Null,
            Item::Bool(flag) => Value::Bool(flag),
            Item::Number(Number::Float(number)) if number.is_finite() => number_from_double(number),
            Item::Number(Number::Float(_)) => return Failure::code("D1001"),
            Item::Number(Number::Exact(exact)) => {
                let number = match exact.data {
                    Data::Int(number) => Value::Int(number),
                    Data::UInt(number) => Value::UInt(number),
                    Data::Double(number) => Value::Double(number),
                    Data::Number(digits) => {
                        self.meter.make_text(digits.len()).map(|()| Value::Number(digits.into()))?
                    }
                    _ => return Err(Failure::Crashed),
                };
                with_provenance(exact.provenance, number)
            }
            Item::String(text, origin) => {
                self.meter.make_text(text.len())?;
                let value = if origin.is_some_and(|origin| origin.was_bytes) {
                    Value::Bytes(text.chars().map(|byte| byte as u8).collect())
                } else {
                    Value::String(text.to_owned())
                };
                with_provenance(origin.and_then(|origin| origin.provenance), value)
            }
            Item::Array(items, _) => {
                let mut list = Vec::with_capacity(items.len());
                for item in items {
                    list.push(self.below(depth, |depth| self.export(*item, depth))?);
                }
                Value::List(list)
            }
            Item::Object(object) => {
                let mut members = Vec::with_capacity(object.members.len());
                for &(key, value) in object.members {
                    self.meter.make_text(key.len() + 2 * ITEM)?;
                    members.push((key.into(), self.below(depth, |it| self.export(value, it))?));
                }
                Value::Map(members)
            }
            Item::Function(_) => return Err(Failure::Other("the result holds a function")),
        })
    }
}

fn with_provenance(provenance: Option<Provenance>, value: Value) -> Value {
    match provenance {
        Some(provenance) => Value::Moved(provenance, Box::new(value)),
        None => value,
    }
}
