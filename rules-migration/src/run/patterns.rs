//! Regular expressions, compiled once, and the functions that search text.

use std::{borrow::Cow, sync::Arc};

use jsonata_core::{
    functions::string::{RegexMatch, RegexMatches, replace_regex, substitute_capture_groups},
    value::JValue,
};
use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::{
    Answer, Failure, Run, items,
    meter::{ITEM, MEMBER},
};
use crate::guard::{Hook, REGEX_PARAMETER};

const LARGEST_COMPILED: usize = 2 << 20;

/// A regular expression of the source.
pub(crate) struct Pattern {
    regex: Arc<Regex>,
    /// How many characters it could be in the middle of at once. A search takes at worst this
    /// long for each byte.
    states: u64,
}

impl Pattern {
    pub fn new(pattern: &str, flags: &str) -> Result<Self, String> {
        let flags: String = "ims".chars().filter(|flag| flags.contains(*flag)).collect();
        let pattern =
            if flags.is_empty() { pattern.into() } else { format!("(?{flags}){pattern}") };
        let regex = RegexBuilder::new(&pattern).size_limit(LARGEST_COMPILED).build();
        let regex = regex.map_err(|error| {
            let text = error.to_string();
            let why = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the regular expression cannot be used: {why}")
        })?;
        let states = regex_syntax::parse(&pattern).map_or(u64::MAX, |tree| states(&tree));
        Ok(Self { regex: Arc::new(regex), states })
    }
}

fn states(tree: &Hir) -> u64 {
    let inner = tree.kind().subs().iter().map(states).fold(0, u64::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Repetition(repeat) => {
            inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1).into())
        }
        _ => inner.max(1),
    }
}

impl Run {
    /// `$contains`, `$split`, `$match` or `$replace`; `None` if the arguments are not the usual.
    pub(super) fn search(&self, name: &str, args: &[JValue]) -> Answer<Option<JValue>> {
        let [JValue::String(text), pattern, rest @ ..] = args else { return Ok(None) };
        let (template, rest) = match (name, rest) {
            ("replace", [JValue::String(template), rest @ ..]) => (&**template, rest),
            ("replace", [] | [JValue::Undefined, ..]) => return Ok(None),
            ("replace", _) => return Failure::code("T0410"),
            _ => ("", rest),
        };
        let limit = match rest {
            [] | [JValue::Undefined] => usize::MAX,
            [JValue::Number(limit)] if self.double(*limit)? >= 0.0 => self.double(*limit)? as usize,
            _ => return Ok(None),
        };
        let result = match (name, pattern, self.pattern(pattern, text.len())?) {
            ("contains", _, Some(regex)) => JValue::Bool(regex.is_match(text)),
            ("split", _, Some(regex)) => self.parts(regex.split(text).take(limit))?,
            ("match", _, Some(regex)) => self.matches(&regex, text, limit)?,
            ("replace", _, Some(regex)) => {
                self.meter.make_text(2 * text.len())?;
                let expand = |found: &RegexMatch<'_>, out: &mut String| {
                    self.expand(out, template, found.text, &found.groups)
                };
                JValue::string(replace_regex(RegexMatches::new(&regex, text), Some(limit), expand)?)
            }
            ("split", JValue::String(separator), _) if separator.is_empty() => {
                self.parts(text.split_inclusive(|_| true).take(limit))?
            }
            ("split", JValue::String(separator), _) => {
                self.meter.read_text(text.len() + separator.len())?;
                self.parts(text.split(&**separator).take(limit))?
            }
            ("replace", JValue::String(old), _) if !old.is_empty() => {
                self.meter.read_text(text.len() + old.len())?;
                let count = text.matches(&**old).take(limit).count();
                self.meter.make(count, template.len() as u64 + 8)?;
                self.meter.make_text(text.len())?;
                JValue::string(text.replacen(&**old, template, limit))
            }
            _ => return Ok(None),
        };
        Ok(Some(result))
    }

    /// A regular expression, called as a function.
    pub(super) fn first_match(&self, pattern: &Pattern, text: &JValue, from: &JValue) -> Answer {
        let JValue::String(text) = self.stringify(text, false)? else {
            return Ok(JValue::Undefined);
        };
        self.pay_search(pattern, text.len())?;
        let from = if let JValue::Number(from) = from { self.double(*from)? as usize } else { 0 };
        let matches = RegexMatches::new(&pattern.regex, &text).counting_utf16();
        let found = matches.starting_at(from, true).map(|mut matches| matches.next_match());
        let Some(found) = found.transpose()?.flatten() else { return Ok(JValue::Undefined) };
        self.pay_match(&found).map(|()| found.to_object())
    }

    pub(super) fn calls_back(&self, pattern: &JValue, replacement: &JValue) -> bool {
        replacement.is_function() || (pattern.is_lambda() && regex_site(pattern).is_none())
    }

    pub(super) fn matcher(&self, text: &JValue, pattern: &JValue) -> Answer {
        let length = text.as_str().map_or(0, str::len);
        self.meter.make_text(4 * length)?;
        let Some(regex) = self.pattern(pattern, length)? else { return Ok(pattern.clone()) };
        // The engine compiles it again.
        self.meter.spend(200 + 100 * regex.as_str().len() as u64, 0)?;
        Ok(JValue::regex(regex.as_str(), ""))
    }

    pub(super) fn replacement(&self, args: [&JValue; 5]) -> Answer {
        let [text, pattern, found, replacement, returned] = args;
        if regex_site(pattern).is_none() {
            // A matcher of the expression's own can make the engine copy the text for each match.
            self.meter.make_text(2 * text.as_str().map_or(0, str::len))?;
        }
        let member = |name| found.get(name).unwrap_or(&JValue::Undefined);
        let groups: Vec<_> = items(member("groups")).iter().map(JValue::as_str).collect();
        self.meter.read_text(groups.iter().map(|group| 16 + group.map_or(0, str::len)).sum())?;
        match (replacement, returned) {
            (JValue::String(template), _) => {
                let (mut out, whole) =
                    (String::new(), member("match").as_str().unwrap_or_default());
                self.expand(&mut out, template, whole, &groups).map(|()| JValue::string(out))
            }
            (JValue::Lambda(_), JValue::String(text)) => {
                self.meter.make_text(2 * text.len()).map(|()| returned.clone())
            }
            (JValue::Lambda(_), _) => Failure::code("D3012"),
            _ => Failure::code("T0410"),
        }
    }

    /// The regular expression that `value` is, with a search of `length` bytes paid for.
    fn pattern(&self, value: &JValue, length: usize) -> Answer<Option<Arc<Regex>>> {
        let Some(site) = regex_site(value) else { return Ok(None) };
        let (sites, at) = self.site(site)?;
        let Hook::Regex(pattern) = &sites[at].hook else { return Err(Failure::Crashed) };
        self.pay_search(pattern, length).map(|()| Some(pattern.regex.clone()))
    }

    fn pay_search(&self, pattern: &Pattern, length: usize) -> Answer<()> {
        self.meter
            .spend(pattern.states.saturating_add(8).saturating_mul(length as u64 + 16) / 32, 0)
    }

    fn pay_match(&self, found: &RegexMatch<'_>) -> Answer<()> {
        self.meter.make(found.groups.len() + 5, MEMBER)?;
        self.meter
            .make_text(found.groups.iter().flatten().chain([&found.text]).map(|t| t.len()).sum())
    }

    fn parts<'a>(&self, parts: impl Iterator<Item = &'a str>) -> Answer {
        let part = |part: &str| {
            self.meter.make_text(part.len() + ITEM as usize).map(|()| JValue::string(part))
        };
        parts.map(part).collect::<Answer<_>>().map(JValue::array)
    }

    fn matches(&self, regex: &Regex, text: &str, limit: usize) -> Answer {
        let (mut matches, mut results) =
            (RegexMatches::new(regex, text).counting_utf16(), Vec::new());
        while results.len() < limit
            && let Some(found) = matches.next_match()?
        {
            self.pay_match(&found)?;
            let object = found.to_object();
            let members = [("match", "match"), ("index", "start"), ("groups", "groups")];
            let member =
                |(name, from): (&str, _)| Some((name.to_owned(), object.get(from)?.clone()));
            results.push(JValue::object(members.into_iter().filter_map(member).collect()));
        }
        Ok(JValue::sequence(results))
    }

    /// Appends `template`, in which each `$n` can stand for the whole text.
    fn expand(
        &self,
        out: &mut String,
        template: &str,
        whole: &str,
        groups: &[Option<&str>],
    ) -> Answer<()> {
        let longest =
            groups.iter().flatten().map(|group| group.len()).fold(whole.len(), usize::max);
        self.meter.spend(4 + groups.len() as u64, 0)?;
        self.meter.make(template.matches('$').count(), longest as u64)?;
        self.meter.spend(template.len() as u64 / 8, 2 * template.len() as u64)?;
        substitute_capture_groups(out, template, whole, groups.len(), |at| {
            Ok(groups.get(at).copied().flatten().map(Cow::Borrowed))
        })
    }
}

/// The guards leave the number of a regular expression's site in place of the expression.
fn regex_site(value: &JValue) -> Option<usize> {
    match value {
        JValue::Regex { pattern, .. } => pattern.parse().ok(),
        JValue::Lambda(function) => {
            function.params.first()?.strip_prefix(REGEX_PARAMETER)?.parse().ok()
        }
        _ => None,
    }
}
