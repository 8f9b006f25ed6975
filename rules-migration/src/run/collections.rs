//! The built-in functions on arrays and objects.

use std::{collections::HashSet, fmt::Write};

use rand::seq::SliceRandom;

use super::{
    Answer, Failure, Item, Kind, Run,
    calls::Function,
    meter::{ITEM, List},
};

impl<'a> Run<'a> {
    pub(super) fn collection_function(&self, name: &str, args: &[Item<'a>]) -> Answer<Item<'a>> {
        let [first, rest @ ..] = args else { return Failure::code("T0410") };
        let items = first.items();
        let rearranged = |rearrange: &dyn Fn(&mut [Item<'a>]) -> Answer<()>| {
            let mut copy = self.collect(items.iter().copied().map(Ok))?;
            rearrange(&mut copy).map(|()| Item::array(copy))
        };
        match (name, rest) {
            ("lookup", [key]) => self.lookup(*first, key.as_str().unwrap_or("undefined"), 0),
            ("append", [second]) => {
                let mut both = self.list(items.len() + second.items().len())?;
                both.extend(items.iter().chain(second.items()));
                Ok(Item::array(both))
            }
            ("merge", _) => {
                let mut members = self.list(items.iter().map(|it| it.members().len()).sum())?;
                members.extend(items.iter().flat_map(|object| object.members()));
                self.object(members)
            }
            ("keys", _) => {
                let (mut objects, mut keys) = (self.list(items.len())?, self.list(0)?);
                self.flatten(*first, false, &mut objects, 0)?;
                let mut seen = HashSet::new();
                for (key, _) in objects.iter().flat_map(|object| object.members()) {
                    self.meter.read_text(key.len())?;
                    if objects.len() == 1 || seen.insert(key) {
                        self.push(&mut keys, Item::text(key))?;
                    }
                }
                Ok(Item::sequence(keys))
            }
            ("spread", _) => self.spread(*first),
            ("distinct", _) => self.distinct(*first),
            ("single", _) => single(items),
            ("sort", _) if items.len() > 1 && !is_sortable(items) => Failure::code("D3070"),
            ("sort", _) => {
                rearranged(&|items| self.merge_sort(items, &|a, b| Ok(self.compare(a, b)?.is_gt())))
            }
            ("reverse" | "shuffle", _) => rearranged(&|items| {
                if name == "reverse" {
                    items.reverse()
                } else {
                    items.shuffle(&mut rand::rng())
                }
                Ok(())
            }),
            _ => Failure::code("T0410"),
        }
    }

    /// The functions whose second argument is a function.
    pub(super) fn higher_order(
        &self,
        name: &str,
        first: Item<'a>,
        function: Function<'a>,
        rest: &[Item<'a>],
    ) -> Answer<Item<'a>> {
        let items = first.items();
        let on_item = |at: usize| self.call_back(function, &[items[at], Item::count(at), first]);
        let on_member = |(key, value)| self.call_back(function, &[value, Item::text(key), first]);
        match name {
            "map" => self.defined((0..items.len()).map(on_item)),
            "each" => self.defined(first.members().iter().copied().map(on_member)),
            "filter" | "single" => {
                let kept = self.passing(items, on_item)?;
                if name == "single" { single(&kept) } else { Ok(Item::sequence(kept)) }
            }
            "sift" => {
                let kept = self.passing(first.members(), |at| on_member(first.members()[at]))?;
                if kept.is_empty() { Ok(Item::Undefined) } else { self.object(kept) }
            }
            "sort" => {
                let mut sorted = self.collect(items.iter().copied().map(Ok))?;
                self.merge_sort(&mut sorted, &|a, b| {
                    self.truth(self.apply(function, &[a, b])?, 0)
                })?;
                Ok(Item::array(sorted))
            }
            "reduce" if function.arity() < 2 => Failure::code("D3050"),
            "reduce" => {
                let mut items = items.iter().copied().enumerate();
                let start = rest.first().copied().filter(|start| start.is_defined());
                let start = start.or_else(|| Some(items.next()?.1)).unwrap_or(Item::Undefined);
                items.try_fold(start, |total, (at, item)| {
                    self.call_back(function, &[total, item, Item::count(at), first])
                })
            }
            _ => Failure::code("T0410"),
        }
    }

    fn defined(&self, values: impl ExactSizeIterator<Item = Answer<Item<'a>>>) -> Answer<Item<'a>> {
        let mut values = self.collect(values)?;
        values.retain(|value| value.is_defined());
        Ok(Item::sequence(values))
    }

    fn passing<T: Copy + 'a>(
        &self,
        all: &[T],
        test: impl Fn(usize) -> Answer<Item<'a>>,
    ) -> Answer<List<'a, T>> {
        let mut kept = self.list(0)?;
        for (at, candidate) in all.iter().enumerate() {
            if self.truth(test(at)?, 0)? {
                self.push(&mut kept, *candidate)?;
            }
        }
        Ok(kept)
    }

    pub(super) fn zip(&self, arrays: &[Item<'a>]) -> Answer<Item<'a>> {
        let length = arrays.iter().map(|array| array.items().len()).min().unwrap_or(0);
        let row = |at| self.collect(arrays.iter().map(|it| Ok(it.items()[at]))).map(Item::array);
        self.collect((0..length).map(row)).map(Item::array)
    }

    fn spread(&self, value: Item<'a>) -> Answer<Item<'a>> {
        let (mut flat, mut parts) = (self.list(0)?, self.list(0)?);
        self.flatten(value, false, &mut flat, 0)?;
        for item in flat {
            if !matches!(item, Item::Object(_)) {
                self.push(&mut parts, item)?;
            }
            for member in item.members() {
                self.push(&mut parts, self.object(self.collect([Ok(*member)].into_iter())?)?)?;
            }
        }
        let stays_array = matches!(value, Item::Array([_, ..], _));
        Ok(if stays_array { Item::array(parts) } else { Item::sequence(parts) })
    }

    /// A stable sort whose comparison may fail, and need not be an order.
    pub(super) fn merge_sort<T: Copy + 'a>(
        &self,
        items: &mut [T],
        comes_after: &dyn Fn(T, T) -> Answer<bool>,
    ) -> Answer<()> {
        let mut runs = self.collect(items.iter().copied().map(Ok))?;
        for width in (0..items.len().next_power_of_two().ilog2()).map(|pass| 1_usize << pass) {
            for (from, to) in runs.chunks(2 * width).zip(items.chunks_mut(2 * width)) {
                let (mut left, mut right) = from.split_at(width.min(from.len()));
                for place in to {
                    self.meter.spend(1, 0)?;
                    let from_right = match (left, right) {
                        ([a, ..], [b, ..]) => comes_after(*a, *b)?,
                        _ => left.is_empty(),
                    };
                    let side = if from_right { &mut right } else { &mut left };
                    (*place, *side) = (side[0], &side[1..]);
                }
            }
            runs.copy_from_slice(items);
        }
        Ok(())
    }

    fn distinct(&self, value: Item<'a>) -> Answer<Item<'a>> {
        let Item::Array(all @ [_, _, ..], _) = value else { return Ok(value) };
        let (mut kept, mut seen) = (self.list(all.len())?, HashSet::new());
        for item in all {
            let mut identity = String::new();
            self.identify(*item, &mut identity, 0)?;
            kept.extend(seen.insert(identity).then_some(item));
        }
        let kind = if value.is_sequence() { Kind::Sequence } else { Kind::Plain };
        Ok(Item::array(kept).with_kind(kind))
    }

    /// Appends a text that equal values share.
    fn identify(&self, value: Item<'a>, text: &mut String, depth: usize) -> Answer<()> {
        self.meter.make(3, ITEM)?;
        // Writing to a string cannot fail.
        _ = match value {
            Item::Number(number) => match number.double() {
                Some(double) => write!(text, "{:e},", double + 0.0),
                None => write!(text, "#{},", self.decimal(number)?.normalized()),
            },
            Item::String(string, _) => {
                self.meter.make_text(string.len())?;
                write!(text, "{}'{string}", string.len())
            }
            Item::Array(items, _) => {
                _ = write!(text, "{}[", items.len());
                return self.below(depth, |depth| {
                    items.iter().try_for_each(|item| self.identify(*item, text, depth))
                });
            }
            Item::Object(object) => {
                _ = write!(text, "{}{{", object.members.len());
                let mut members = self.collect(object.members.iter().map(Ok))?;
                members.sort_unstable_by_key(|(key, _)| *key);
                return self.below(depth, |depth| {
                    members.into_iter().try_for_each(|(key, member)| {
                        self.identify(Item::text(key), text, depth)?;
                        self.identify(*member, text, depth)
                    })
                });
            }
            Item::Function(function) => write!(text, "{:p},", function.address()),
            Item::Bool(flag) => write!(text, "{flag},"),
            Item::Null | Item::Undefined => write!(text, "null,"),
        };
        Ok(())
    }
}

fn single<'a>(items: &[Item<'a>]) -> Answer<Item<'a>> {
    match items {
        [only] => Ok(*only),
        [] => Failure::code("D3139"),
        _ => Failure::code("D3138"),
    }
}

fn is_sortable(items: &[Item<'_>]) -> bool {
    ['n', 's'].iter().any(|letter| items.iter().all(|item| item.type_names().0 == *letter))
}
