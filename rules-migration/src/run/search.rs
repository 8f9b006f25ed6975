//! `$contains`, `$split`, `$match` and `$replace`, which take a string, a regular expression or a
//! function that matches.

use std::{borrow::Cow, ops::Range};

use jsonata_core::functions::string::{RegexMatch, RegexMatches, substitute_capture_groups};

use super::{Answer, Failure, Item, Run, calls::Function, meter::List, numbers::Number};
use crate::program::Pattern;

struct Match<'a> {
    text: &'a str,
    bytes: Range<usize>,
    /// Where it is, in the UTF-16 units that JSONata counts.
    units: Range<usize>,
    groups: Item<'a>,
}

impl<'a> Run<'a> {
    pub(super) fn search(&self, name: &str, text: &'a str, rest: &[Item<'a>]) -> Answer<Item<'a>> {
        let limit =
            rest.last().and_then(|limit| limit.as_number()).map(Number::to_f64).transpose()?;
        let limit = match (name, limit.unwrap_or(f64::INFINITY)) {
            ("split", ..0.0) => return Failure::code("D3020"),
            ("match", ..0.0) => return Failure::code("D3040"),
            (_, ..0.0) => return Failure::code("D3011"),
            (_, limit) => limit as usize,
        };
        match rest.first() {
            Some(Item::Function(Function::Regex(pattern))) => self.pay_search(pattern, text)?,
            Some(Item::String(part, _)) => self.meter.read_text(text.len() + part.len())?,
            _ => {}
        }
        match (name, rest) {
            ("contains", [Item::Undefined]) => Ok(Item::Undefined),
            ("contains", [Item::String(part, _)]) => Ok(Item::Bool(text.contains(part))),
            ("contains", [Item::Function(Function::Regex(it))]) => {
                Ok(Item::Bool(it.regex.is_match(text)))
            }
            ("contains", [Item::Function(matcher)]) => {
                Ok(Item::Bool(!self.matches(*matcher, text, 1)?.is_empty()))
            }
            ("split", [Item::String("", _), _]) => {
                self.parts(text.split_inclusive(|_| true), limit)
            }
            ("split", [Item::String(separator, _), _]) => self.parts(text.split(separator), limit),
            ("split", [Item::Function(Function::Regex(it)), _]) => {
                self.parts(it.regex.split(text), limit)
            }
            ("split", [Item::Function(matcher), _]) => {
                self.parts(between(text, &self.matches(*matcher, text, limit)?), limit)
            }
            ("match", [Item::Function(matcher), _]) => {
                let objects = self
                    .matches(*matcher, text, limit)?
                    .into_iter()
                    .map(|found| self.match_object(&found, &[("index", found.units.start)]));
                self.collect(objects).map(Item::sequence)
            }
            ("replace", [Item::String("", _), ..]) => Failure::code("D3010"),
            ("replace", [Item::String(old, _), Item::String(new, _), _]) => {
                let parts = self.parts(text.splitn(limit.saturating_add(1), old), usize::MAX)?;
                self.join(parts.items(), new)
            }
            ("replace", [Item::Function(matcher), replacement, _]) => {
                let matches = self.matches(*matcher, text, limit)?;
                let mut parts = self.list(2 * matches.len() + 1)?;
                for (at, kept) in between(text, &matches).enumerate() {
                    parts.push(Item::text(kept));
                    parts.extend(
                        matches.get(at).map(|it| self.replacement(it, *replacement)).transpose()?,
                    );
                }
                self.join(&parts, "")
            }
            _ => Failure::code("T0410"),
        }
    }

    /// A regular expression, called as a function.
    pub(super) fn first_match(
        &self,
        pattern: &Pattern,
        text: Item<'a>,
        from: Item<'a>,
    ) -> Answer<Item<'a>> {
        let Some(text) = self.stringify(text, false)?.as_str() else { return Ok(Item::Undefined) };
        self.pay_search(pattern, text)?;
        let from = from.as_number().map_or(Ok(0.0), Number::to_f64)? as usize;
        let matches = RegexMatches::new(&pattern.regex, text).counting_utf16();
        let found = matches.starting_at(from, true).map(|mut matches| matches.next_match());
        let Some(found) = found.transpose()?.flatten() else { return Ok(Item::Undefined) };
        self.span_object(&self.regex_match(&found)?)
    }

    fn pay_search(&self, pattern: &Pattern, text: &str) -> Answer<()> {
        let steps = pattern.states.saturating_add(8).saturating_mul(text.len() as u64 + 16);
        self.meter.spend(steps / 32, 0)
    }

    fn matches(
        &self,
        matcher: Function<'a>,
        text: &'a str,
        limit: usize,
    ) -> Answer<Vec<Match<'a>>> {
        let mut all = Vec::new();
        if let Function::Regex(pattern) = matcher {
            let mut matches = RegexMatches::new(&pattern.regex, text).counting_utf16();
            while all.len() < limit
                && let Some(found) = matches.next_match()?
            {
                all.push(self.regex_match(&found)?);
            }
            return Ok(all);
        }
        // A function gives its first match, with a function for the next one.
        let mut found = self.apply(matcher, &[Item::text(text)])?;
        while all.len() < limit && self.truth(found, 0)? {
            let Item::Object(object) = found else { return Failure::code("T1010") };
            let unit = |name| match self.member(object, name)? {
                Item::Number(unit) => Ok(unit.to_f64()? as usize),
                _ => Failure::code("T1010"),
            };
            self.meter.spend(text.len() as u64 / 4, 2 * size_of::<Match<'_>>() as u64)?;
            let units = unit("start")?..unit("end")?;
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

    fn regex_match(&self, found: &RegexMatch<'a>) -> Answer<Match<'a>> {
        self.meter.make(2, size_of::<Match<'_>>())?;
        let groups = found.groups.iter().map(|it| Ok(it.map_or(Item::Undefined, Item::text)));
        let (groups, (start, end)) = (self.collect(groups)?, found.utf16_span.unwrap_or_default());
        let bytes = found.byte_start..found.byte_end;
        Ok(Match { text: found.text, bytes, units: start..end, groups: Item::array(groups) })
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
                return if let Item::String(..) = result {
                    Ok(result)
                } else {
                    Failure::code("D3012")
                };
            }
            _ => return Failure::code("T0410"),
        };
        // Each `$n` of the template can stand for the longest group.
        let groups = found.groups.items();
        let lengths = groups.iter().filter_map(|group| group.as_str()).map(str::len);
        self.meter.spend((groups.len() + template.len() / 8) as u64, 0)?;
        self.meter
            .make(template.matches('$').count(), lengths.fold(found.text.len(), usize::max))?;
        let mut text = String::new();
        substitute_capture_groups(&mut text, template, found.text, groups.len(), |at| {
            Answer::Ok(groups.get(at).and_then(|group| group.as_str()).map(Cow::Borrowed))
        })?;
        self.string(&text)
    }

    fn parts(&self, parts: impl Iterator<Item = &'a str>, limit: usize) -> Answer<Item<'a>> {
        let mut all: List<'a> = self.list(0)?;
        parts.take(limit).try_for_each(|part| self.push(&mut all, Item::text(part)))?;
        Ok(Item::array(all))
    }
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
