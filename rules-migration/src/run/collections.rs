//! The built-in functions on arrays and objects.

use std::{collections::HashSet, fmt::Write};

use rand::seq::SliceRandom;

use super::{Answer, Failure, Item, Kind, Run, calls::Function, meter::ITEM};

impl<'a> Run<'a> {
    pub fn on_collection(&self, name: &str, args: &[Item<'a>]) -> Answer<Item<'a>> {
        match (name, args) {
            ("sort" | "reverse" | "shuffle", [all, rest @ ..]) => self.rearrange(name, *all, rest),
            ("reduce", &[all, Item::Function(function), start]) => {
                self.reduce(all, function, start)
            }
            ("lookup", &[owner, key]) => self.lookup(owner, key.as_str().unwrap_or("undefined"), 0),
            (_, &[owner, Item::Function(function)]) => self.visit(name, owner, function),
            ("single", [all, _]) => single(all.items()),
            ("keys", &[value]) => self.keys(value),
            ("merge", [objects]) => self.merge(objects.items()),
            ("spread", &[value @ (Item::Array(..) | Item::Object(_))]) => self.spread(value),
            ("distinct", &[all @ Item::Array([_, _, ..], _)]) => self.distinct(all),
            (_, &[unchanged]) => Ok(unchanged),
            _ => Failure::code("T0410"),
        }
    }

    fn rearrange(&self, name: &str, all: Item<'a>, rest: &[Item<'a>]) -> Answer<Item<'a>> {
        let mut items = self.copy(all.items())?;
        let are_all = |letter| all.items().iter().all(|item| item.type_names().0 == letter);
        match (name, rest) {
            ("reverse", _) => items.reverse(),
            ("shuffle", _) => items.shuffle(&mut rand::rng()),
            (_, [Item::Function(after)]) => {
                self.merge_sort(&mut items, |a, b| self.truth(self.apply(after, &[a, b])?, 0))?;
            }
            _ if items.len() > 1 && !are_all('n') && !are_all('s') => {
                return Failure::code("D3070");
            }
            _ => self.merge_sort(&mut items, |a, b| Ok(self.compare(a, b)?.is_gt()))?,
        }
        Ok(Item::array(items))
    }

    /// The functions that call `function` for each item or member.
    fn visit(&self, name: &str, owner: Item<'a>, function: &Function<'a>) -> Answer<Item<'a>> {
        let (items, members) = (owner.items(), owner.members());
        let of_members = matches!(name, "each" | "sift");
        let (mut found, mut kept) = (self.list(0)?, self.list(0)?);
        for at in 0..if of_members { members.len() } else { items.len() } {
            let value = if of_members { members[at].1 } else { items[at] };
            let key = if of_members { Item::text(members[at].0) } else { Item::count(at) };
            match (name, self.call_back(function, &[value, key, owner])?) {
                (_, Item::Undefined) => {}
                ("map" | "each", result) => self.push(&mut found, result)?,
                (_, verdict) if !self.truth(verdict, 0)? => {}
                ("sift", _) => self.push(&mut kept, members[at])?,
                _ => self.push(&mut found, value)?,
            }
        }
        match name {
            "single" => single(&found),
            "sift" if !kept.is_empty() => self.object(kept),
            _ => Ok(Item::sequence(found)),
        }
    }

    fn reduce(&self, all: Item<'a>, function: &Function<'a>, start: Item<'a>) -> Answer<Item<'a>> {
        if function.arity() < 2 {
            return Failure::code("D3050");
        }
        let mut items = all.items().iter().copied().enumerate();
        let start = if start.is_defined() { start } else { items.next().map_or(start, |it| it.1) };
        items.try_fold(start, |total, (at, item)| {
            self.call_back(function, &[total, item, Item::count(at), all])
        })
    }

    /// One array of the items of all `arrays`.
    pub fn concatenate(&self, arrays: &[Item<'a>]) -> Answer<Item<'a>> {
        let mut all = self.list(arrays.iter().map(|array| array.items().len()).sum())?;
        all.extend(arrays.iter().flat_map(Item::items));
        Ok(Item::array(all))
    }

    fn merge(&self, objects: &[Item<'a>]) -> Answer<Item<'a>> {
        let mut members = self.list(objects.iter().map(|object| object.members().len()).sum())?;
        members.extend(objects.iter().flat_map(|object| object.members()));
        self.object(members)
    }

    fn keys(&self, value: Item<'a>) -> Answer<Item<'a>> {
        let mut objects = self.list(0)?;
        self.flatten(value, false, &mut objects, 0)?;
        let members = self.merge(&objects)?.members();
        self.collect(members.iter().map(|(key, _)| Ok(Item::text(key)))).map(Item::sequence)
    }

    pub fn zip(&self, arrays: &[Item<'a>]) -> Answer<Item<'a>> {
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
                self.push(&mut parts, self.object(self.copy(&[*member])?)?)?;
            }
        }
        let stays_array = matches!(value, Item::Array([_, ..], _));
        Ok(if stays_array { Item::array(parts) } else { Item::sequence(parts) })
    }

    /// A stable sort whose comparison may fail, and need not be an order.
    pub fn merge_sort<T: Copy + 'a>(
        &self,
        items: &mut [T],
        comes_after: impl Fn(T, T) -> Answer<bool>,
    ) -> Answer<()> {
        let mut runs = self.copy(items)?;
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
        let (mut kept, mut seen) = (self.list(value.items().len())?, HashSet::new());
        for item in value.items() {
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
                let mut members = self.copy(object.members)?;
                members.sort_unstable_by_key(|(key, _)| *key);
                return self.below(depth, |depth| {
                    members.into_iter().try_for_each(|(key, member)| {
                        self.identify(Item::text(key), text, depth)?;
                        self.identify(member, text, depth)
                    })
                });
            }
            Item::Function(function) => write!(text, "{function:p},"),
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
