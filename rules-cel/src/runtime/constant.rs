//! Values that belong to the expression and outlive an evaluation.

use super::{Attempt, Cause, Decimal, List, Map, Run, Time, Val, collections::sorted_positions};

/// A literal, or the result of a part of the expression that does not depend on the record.
pub(crate) enum Constant {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Double(f64),
    Str(Box<str>),
    Bytes(Box<[u8]>),
    Timestamp(Time),
    Duration(Time),
    Decimal(Box<[u8]>, i32),
    List(Box<[Constant]>),
    Map(Box<ConstantMap>),
    Type(Box<str>),
}

pub(crate) struct ConstantMap {
    pub entries: Vec<[Constant; 2]>,
    /// Positions in `entries`, in the order of their keys.
    pub by_key: Vec<u32>,
}

impl Constant {
    /// Copies `value` out of its evaluation.
    pub fn keep<'a>(run: &Run<'a>, value: Val<'a>, depth: usize) -> Attempt<Self> {
        run.pay_for_memory(size_of::<Self>())?;
        let copy = |length: usize| run.pay_for_memory(length);
        let inner = |value| Self::keep(run, value, run.descend(depth)?);
        Ok(match value {
            Val::Null => Self::Null,
            Val::Bool(flag) => Self::Bool(flag),
            Val::Int(number) => Self::Int(number),
            Val::UInt(number) => Self::UInt(number),
            Val::Double(number, _) => Self::Double(number),
            Val::Str(text) => copy(text.len()).map(|()| Self::Str(text.into()))?,
            Val::Bytes(bytes, _) => copy(bytes.len()).map(|()| Self::Bytes(bytes.into()))?,
            Val::Timestamp(time) => Self::Timestamp(time),
            Val::Duration(time) => Self::Duration(time),
            Val::Decimal(Decimal { unscaled, scale }) => {
                copy(unscaled.len()).map(|()| Self::Decimal(unscaled.into(), scale))?
            }
            Val::List(list) => {
                Self::List(list.iter(run).map(|item| inner(item?)).collect::<Attempt<_>>()?)
            }
            Val::Map(map) => {
                let entries = map.iter(run).map(|entry| {
                    let (key, value) = entry?;
                    Ok([inner(key)?, inner(value)?])
                });
                let entries = entries.collect::<Attempt<_>>()?;
                let by_key = sorted_positions(run, map)?.to_vec();
                Self::Map(Box::new(ConstantMap { entries, by_key }))
            }
            // It borrows its bytes, so the part of the expression that makes it runs each time.
            Val::Variant(_) => return Err(Cause::Overload),
            Val::Type(name) => Self::Type(name.into()),
            Val::Moved(time) => Self::keep(run, time.plain, depth)?,
        })
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn view(&self) -> Val<'_> {
        match self {
            Self::Null => Val::Null,
            Self::Bool(flag) => Val::Bool(*flag),
            Self::Int(number) => Val::Int(*number),
            Self::UInt(number) => Val::UInt(*number),
            Self::Double(number) => Val::double(*number),
            Self::Str(text) => Val::Str(text),
            Self::Bytes(bytes) => Val::Bytes(bytes, None),
            Self::Timestamp(time) => Val::Timestamp(*time),
            Self::Duration(time) => Val::Duration(*time),
            Self::Decimal(unscaled, scale) => Val::Decimal(Decimal { unscaled, scale: *scale }),
            Self::List(items) => Val::List(List::Constant(items)),
            Self::Map(map) => Val::Map(Map::Constant(map)),
            Self::Type(name) => Val::Type(name),
        }
    }
}
