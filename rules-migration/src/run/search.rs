//! `$contains`, `$split`, `$match` and `$replace`, which take a string, a regular expression or a
//! function that matches.

use std::ops::Range;

use kafka_contracts_serdes::internal::support::pattern::Found;

use super::{Answer, Failure, Item, Run, calls::Function};
use crate::program::Finder;

struct Match<'a> {
    text: &'a str,
    bytes: Range<usize>,
    /// Where it is, in the UTF-16 units that JSONata counts.
    units: Range<usize>,
    groups: Item<'a>,
}

impl<'a> Run<'a> {
    pub fn search(&self, name: &str, text: &'a str, rest: &[Item<'a>]) -> Answer<Item<'a>> {
        let limit = rest.last().map_or(Ok(None), |limit| limit.to_f64())?;
        let limit = match (name, limit.unwrap_or(f64::INFINITY)) {
            ("split", ..0.0) => return Failure::code("D3020"),
            ("match", ..0.0) => return Failure::code("D3040"),
            (_, ..0.0) => return Failure::code("D3011"),
            (_, limit) => limit as usize,
        };
        match rest {
            [Item::String(part, _), rest @ ..] => {
                self.meter.read_text(text.len() + part.len())?;
                match (name, *part, rest) {
                    ("contains", ..) => Ok(Item::Bool(text.contains(part))),
                    ("split", "", _) => self.parts(text.split_inclusive(|_| true).take(limit)),
                    ("split", ..) => self.parts(text.split(part).take(limit)),
                    (_, "", _) => Failure::code("D3010"),
                    (.., [Item::String(new, _), _]) => {
                        let parts = self.parts(text.splitn(limit.saturating_add(1), part))?;
                        self.join(parts.items(), new)
                    }
                    _ => Failure::code("T0410"),
                }
            }
            [Item::Function(Function::Regex(pattern))] => {
                Ok(Item::Bool(pattern.is_match(&self.meter, text).map_err(|_| self.meter.spent())?))
            }
            [Item::Function(matcher), rest @ ..] => {
                let all =
                    self.matches(matcher, text, if name == "contains" { 1 } else { limit })?;
                let object = |it: &Match<'a>| self.match_object(it, &[("index", it.units.start)]);
                match (name, rest) {
                    ("contains", _) => Ok(Item::Bool(!all.is_empty())),
                    ("split", _) => self.parts(between(text, &all).take(limit)),
                    ("replace", [replacement, _]) => self.replace(text, &all, *replacement),
                    _ => self.collect(all.iter().map(object)).map(Item::sequence),
                }
            }
            _ if name == "contains" => Ok(Item::Undefined),
            _ => Failure::code("T0410"),
        }
    }

    fn replace(&self, text: &'a str, all: &[Match<'a>], replacement: Item<'a>) -> Answer<Item<'a>> {
        let mut parts = self.list(2 * all.len() + 1)?;
        for (at, kept) in between(text, all).enumerate() {
            parts.push(Item::text(kept));
            parts.extend(all.get(at).map(|it| self.replacement(it, replacement)).transpose()?);
        }
        self.join(&parts, "")
    }

    /// A regular expression, called as a function.
    pub fn first_match(&self, pattern: &Finder, text: Item<'a>, from: f64) -> Answer<Item<'a>> {
        let Some(text) = self.stringify(text, false)?.as_str() else { return Ok(Item::Undefined) };
        self.meter.read_text(text.len())?;
        let start = byte_offset(text, from as usize);
        let found =
            self.next_match(pattern, text, (start, text[..start].encode_utf16().count()))?;
        found.map_or(Ok(Item::Undefined), |found| self.span_object(&found))
    }

    fn matches(&self, finder: &Function<'a>, text: &'a str, most: usize) -> Answer<Vec<Match<'a>>> {
        let mut all = Vec::new();
        if let Function::Regex(pattern) = finder {
            let mut from = (0, 0);
            while all.len() < most
                && (all.is_empty() || from.0 < text.len())
                && let Some(found) = self.next_match(pattern, text, from)?
            {
                if found.text.is_empty() && !all.is_empty() {
                    return Failure::code("D1004");
                }
                from = (found.bytes.end, found.units.end);
                all.push(found);
            }
            return Ok(all);
        }
        // A function gives its first match, with a function for the next one.
        let mut found = self.apply(finder, &[Item::text(text)])?;
        while all.len() < most && self.truth(found, 0)? {
            let Item::Object(object) = found else { return Failure::code("T1010") };
            let unit = |it| self.member(object, it)?.to_f64()?.ok_or(Failure::Code("T1010"));
            self.meter.spend(text.len() as u64 / 4, 2 * size_of::<Match<'_>>() as u64)?;
            let units = unit("start")? as usize..unit("end")? as usize;
            all.push(Match {
                text: self.member(object, "match")?.as_str().unwrap_or_default(),
                bytes: byte_offset(text, units.start)..byte_offset(text, units.end),
                units,
                groups: self.member(object, "groups")?,
            });
            let Item::Function(next) = self.member(object, "next")? else { break };
            found = self.apply(next, &[])?;
        }
        Ok(all)
    }

    /// The first match from a place on, which is given in bytes and in UTF-16 units.
    fn next_match(
        &self,
        pattern: &Finder,
        text: &'a str,
        (byte, unit): (usize, usize),
    ) -> Answer<Option<Match<'a>>> {
        let found = pattern.find(&self.meter, text, byte).map_err(|_| self.meter.spent())?;
        let Some(Found { whole: bytes, groups }) = found else { return Ok(None) };
        self.meter.make(2, size_of::<Match<'_>>())?;
        let group =
            |it: Option<Range<_>>| Ok(it.map_or(Item::Undefined, |it| Item::text(&text[it])));
        let groups = Item::array(self.collect(groups.into_iter().map(group))?);
        let start = unit + text[byte..bytes.start].encode_utf16().count();
        let text = &text[bytes.clone()];
        Ok(Some(Match { text, bytes, units: start..start + text.encode_utf16().count(), groups }))
    }

    fn span_object(&self, found: &Match<'a>) -> Answer<Item<'a>> {
        self.match_object(found, &[("start", found.units.start), ("end", found.units.end)])
    }

    fn match_object(&self, found: &Match<'a>, places: &[(&'a str, usize)]) -> Answer<Item<'a>> {
        let mut members = self.list(2 + places.len())?;
        members.push(("match", Item::text(found.text)));
        members.extend(places.iter().map(|(name, place)| (*name, Item::count(*place))));
        members.extend(found.groups.is_defined().then_some(("groups", found.groups)));
        self.object(members)
    }

    fn replacement(&self, found: &Match<'a>, replacement: Item<'a>) -> Answer<Item<'a>> {
        let template = match replacement {
            Item::String(template, _) if template.contains('$') => template,
            Item::String(text, _) => return self.meter.read_text(text.len()).map(|()| replacement),
            Item::Function(function) => {
                let result = self.apply(function, &[self.span_object(found)?])?;
                return result.as_str().map_or(Failure::code("D3012"), |_| Ok(result));
            }
            _ => return Failure::code("T0410"),
        };
        // Each `$n` of the template can stand for the longest group.
        let groups = found.groups.items();
        let texts = groups.iter().filter_map(|group| group.as_str());
        let longest = texts.map(str::len).fold(found.text.len(), usize::max);
        self.meter.spend((groups.len() + template.len() / 8) as u64, 0)?;
        self.meter.make(template.matches('$').count(), longest)?;
        self.string(&substitute(template, found.text, groups))
    }

    fn parts(&self, mut parts: impl Iterator<Item = &'a str>) -> Answer<Item<'a>> {
        let mut all = self.list(0)?;
        parts.try_for_each(|part| self.push(&mut all, Item::text(part))).map(|()| Item::array(all))
    }
}

/// Replaces `$0` with the whole match, `$1` with the first group, and `$$` with a dollar sign.
fn substitute(mut template: &str, whole: &str, groups: &[Item<'_>]) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = template.split_once('$') {
        // The number is the longest that names a group, and has at least one digit.
        let digits = rest.bytes().take(5).take_while(u8::is_ascii_digit).count();
        let mut numbers =
            (1..=digits).rev().filter_map(|it| Some((rest[..it].parse::<usize>().ok()?, it)));
        let (piece, length) = match numbers.find(|&(number, it)| number <= groups.len() || it == 1)
        {
            None => ("$", usize::from(rest.starts_with('$'))),
            Some(_) if rest.starts_with('0') => (whole, 1),
            Some((number, length)) => {
                (groups.get(number - 1).and_then(|it| it.as_str()).unwrap_or_default(), length)
            }
        };
        text.extend([before, piece]);
        template = &rest[length..];
    }
    text + template
}

/// The text before each match, and after the last.
fn between<'a>(text: &'a str, matches: &[Match<'a>]) -> impl Iterator<Item = &'a str> {
    let starts = [0].into_iter().chain(matches.iter().map(|found| found.bytes.end));
    let ends = matches.iter().map(|found| found.bytes.start).chain([text.len()]);
    starts.zip(ends).map(|(start, end)| text.get(start..end).unwrap_or_default())
}

fn byte_offset(text: &str, units: usize) -> usize {
    let mut passed = 0;
    let is_beyond = |(_, letter): &(usize, char)| {
        passed += letter.len_utf16();
        passed > units
    };
    text.char_indices().find(is_beyond).map_or(text.len(), |(offset, _)| offset)
}
