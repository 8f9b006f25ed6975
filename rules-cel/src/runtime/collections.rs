//! Lists and maps, wherever they lie.

use std::cell::Cell;

use kafka_contracts_serdes::{
    Data, Format, ValueRef,
    internal::{FieldKey, ValueRefExt, shape::Kind},
};

use super::{Attempt, Cause, Constant, Run, Val, constant::ConstantMap, read};

/// A map of at most this many entries is searched from its start.
pub(crate) const SMALL_MAP: usize = 32;
/// How many keys a search from the start compares in one step.
const KEYS_PER_STEP: usize = 16;
/// A larger map gets an index after this many searches.
const SEARCHES_BEFORE_INDEXING: u8 = 8;
/// How many of the latest indexes are looked at.
const INDEXES_REMEMBERED: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum List<'a> {
    /// In the record.
    View(ValueRef<'a>),
    Built(&'a [Val<'a>]),
    Constant(&'a [Constant]),
    Tags(&'a [String]),
}

#[derive(Clone, Copy)]
pub(crate) enum Map<'a> {
    /// A map, an object, an Avro record or a Protobuf message.
    View(ValueRef<'a>),
    /// Keys and values in turn.
    Built(&'a [Val<'a>]),
    Constant(&'a ConstantMap),
}

/// What an evaluation remembers of a large map, so that `m.all(k, m[k] > 0)` is not quadratic.
pub(crate) struct MapIndex<'a> {
    map: Map<'a>,
    searches: Cell<u8>,
    by_key: Cell<Option<&'a [u32]>>,
    older: Option<&'a MapIndex<'a>>,
}

/// A map key. Numbers that are equal are the same key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Bool(bool),
    Int(i128),
    Str(&'a str),
}

impl<'a> List<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::View(view) => view.len(),
            Self::Built(items) => items.len(),
            Self::Constant(items) => items.len(),
            Self::Tags(tags) => tags.len(),
        }
    }

    #[inline(always)]
    pub fn get(self, run: &Run<'a>, index: usize) -> Attempt<Val<'a>> {
        let item = match self {
            Self::View(view) => return read(run, view.item(index).ok_or(Cause::OutOfBounds)?),
            Self::Built(items) => items.get(index).copied(),
            Self::Constant(items) => items.get(index).map(Constant::view),
            Self::Tags(tags) => tags.get(index).map(|tag| Val::Str(tag)),
        };
        item.ok_or(Cause::OutOfBounds)
    }

    /// The items, at one step each.
    pub fn iter(self, run: &Run<'a>) -> impl Iterator<Item = Attempt<Val<'a>>> {
        (0..self.len()).map(move |index| run.pay(1).and_then(|()| self.get(run, index)))
    }
}

impl<'a> Map<'a> {
    /// Checks the keys of a map that an expression writes out.
    pub fn build(run: &Run<'a>, keys_and_values: &'a [Val<'a>]) -> Attempt<Self> {
        for key in keys_and_values.iter().step_by(2) {
            if !matches!(key.plain(), Val::Bool(_) | Val::Int(_) | Val::UInt(_) | Val::Str(_)) {
                return Err(Cause::BadKey);
            }
        }
        let map = Self::Built(keys_and_values);
        let key = |position: u32| map.key(position as usize);
        if sorted_positions(run, map)?.windows(2).any(|pair| key(pair[0]) == key(pair[1])) {
            return Err(Cause::RepeatedKey);
        }
        Ok(map)
    }

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::View(view) => view.len(),
            Self::Built(keys_and_values) => keys_and_values.len() / 2,
            Self::Constant(map) => map.entries.len(),
        }
    }

    /// The Protobuf message that this is.
    pub fn as_message(self) -> Option<ValueRef<'a>> {
        let Self::View(view) = self else { return None };
        (view.format() == Format::Protobuf && matches!(view.data(), Data::Record)).then_some(view)
    }

    /// The key of the entry at `position`.
    pub fn key_at(self, position: usize) -> Option<Val<'a>> {
        match self {
            Self::View(view) => match &view.node().kind {
                Kind::Record(record) if matches!(view.data(), Data::Record) => {
                    Some(Val::Str(&record.fields.get(position)?.name))
                }
                _ => match view.entry(position)?.0.data() {
                    Data::Str(text) => Some(Val::Str(text)),
                    Data::Int(number) => Some(Val::Int(number)),
                    Data::UInt(number) => Some(Val::UInt(number)),
                    Data::Bool(flag) => Some(Val::Bool(flag)),
                    _ => None,
                },
            },
            Self::Built(keys_and_values) => keys_and_values.get(2 * position).copied(),
            Self::Constant(map) => Some(map.entries.get(position)?[0].view()),
        }
    }

    /// The keys and values, at one step each.
    pub fn iter(self, run: &Run<'a>) -> impl Iterator<Item = Attempt<(Val<'a>, Val<'a>)>> {
        (0..self.len()).map(move |position| {
            run.pay(1)?;
            Ok((self.key_at(position).ok_or(Cause::BadKey)?, self.value_at(run, position)?))
        })
    }

    pub fn get(self, run: &Run<'a>, key: Val<'a>) -> Attempt<Option<Val<'a>>> {
        self.position(run, key)?.map(|position| self.value_at(run, position)).transpose()
    }

    /// Whether it has the key. A Protobuf message has the fields that are set.
    pub fn has(self, run: &Run<'a>, key: Val<'a>) -> Attempt<bool> {
        match (self.as_message(), key) {
            (Some(message), Val::Str(name)) => Ok(message.get(name).is_some_and(ValueRef::is_set)),
            _ => Ok(self.position(run, key)?.is_some()),
        }
    }

    /// The field, if this lies in the record and finding it there is too cheap to pay for.
    #[inline(always)]
    pub fn quick_field(self, key: &FieldKey) -> Option<ValueRef<'a>> {
        let Self::View(view) = self else { return None };
        let is_large_map = matches!(view.data(), Data::Map) && view.len() > SMALL_MAP;
        if is_large_map { None } else { view.field(key) }
    }

    fn value_at(self, run: &Run<'a>, position: usize) -> Attempt<Val<'a>> {
        match self {
            Self::View(view) => {
                let value = view.entry(position).map(|(_, value)| value).or_else(|| {
                    let Val::Str(name) = self.key_at(position)? else { return None };
                    view.get(name)
                });
                read(run, value.ok_or(Cause::NoSuchKey)?)
            }
            Self::Built(keys_and_values) => Ok(keys_and_values[2 * position + 1]),
            Self::Constant(map) => Ok(map.entries[position][1].view()),
        }
    }

    fn key(self, position: usize) -> Option<Key<'a>> {
        Key::of(self.key_at(position)?)
    }

    fn position(self, run: &Run<'a>, key: Val<'a>) -> Attempt<Option<usize>> {
        let Some(key) = Key::of(key) else { return Ok(None) };
        if let (Self::View(view), Key::Str(name)) = (self, key)
            && let (Data::Record, Kind::Record(record)) = (view.data(), &view.node().kind)
        {
            return Ok(record.position(name));
        }
        let by_key = match self {
            Self::Constant(map) => Some(&map.by_key[..]),
            _ if self.len() > SMALL_MAP => self.index(run)?,
            _ => None,
        };
        let Some(by_key) = by_key else {
            run.pay(self.len() / KEYS_PER_STEP)?;
            run.pay_to_scan(key.size().saturating_mul(self.len()) / KEYS_PER_STEP)?;
            return Ok((0..self.len()).find(|&position| self.key(position) == Some(key)));
        };
        run.pay_to_scan(key.size())?;
        let first = by_key.partition_point(|&position| self.key(position as usize) < Some(key));
        let found = by_key.get(first).map(|&position| position as usize);
        Ok(found.filter(|&position| self.key(position) == Some(key)))
    }

    /// Counts a search, and gives the index once it is worth having.
    fn index(self, run: &Run<'a>) -> Attempt<Option<&'a [u32]>> {
        let newest = run.map_indexes.get();
        let known = std::iter::successors(newest, |index| index.older)
            .take(INDEXES_REMEMBERED)
            .find(|index| index.map.is_same(self));
        let Some(index) = known else {
            let (searches, by_key) = (Cell::new(1), Cell::new(None));
            let index = run.store(MapIndex { map: self, searches, by_key, older: newest })?;
            run.map_indexes.set(Some(index));
            return Ok(None);
        };
        if index.searches.get() < SEARCHES_BEFORE_INDEXING {
            index.searches.update(|searches| searches + 1);
        } else if index.by_key.get().is_none() {
            index.by_key.set(Some(sorted_positions(run, self)?));
        }
        Ok(index.by_key.get())
    }

    fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::View(left), Self::View(right)) => left.is_same(right),
            (Self::Built(left), Self::Built(right)) => std::ptr::eq(left, right),
            _ => false,
        }
    }
}

/// The positions of a map's entries, in the order of their keys.
pub(super) fn sorted_positions<'a>(run: &Run<'a>, map: Map<'a>) -> Attempt<&'a [u32]> {
    let mut positions = run.buffer::<u32>(map.len())?;
    for position in 0..map.len() {
        run.pay(2)?;
        run.pay_to_scan(map.key(position).map_or(0, Key::size))?;
        positions.push(position as u32);
    }
    positions.sort_unstable_by_key(|&position| (map.key(position as usize), position));
    Ok(positions.into_bump_slice())
}

impl<'a> Key<'a> {
    fn of(value: Val<'a>) -> Option<Self> {
        match value.plain() {
            Val::Bool(flag) => Some(Self::Bool(flag)),
            Val::Int(number) => Some(Self::Int(number.into())),
            Val::UInt(number) => Some(Self::Int(number.into())),
            Val::Double(number, _) if number.fract() == 0.0 => Some(Self::Int(number as i128)),
            Val::Str(text) => Some(Self::Str(text)),
            _ => None,
        }
    }

    fn size(self) -> usize {
        if let Self::Str(text) = self { text.len() } else { 0 }
    }
}
