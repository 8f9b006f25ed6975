//! String methods. Positions count code points.

use super::{Function, Style, format, global, method};
use crate::runtime::{Attempt, Cause, List, Run, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    method("contains", 2, |run, arguments| {
        let (text, part) = two_strings(run, arguments)?;
        Ok(Val::Bool(text.contains(part)))
    }),
    method("startsWith", 2, |run, arguments| has_end(run, arguments, |a, b| a.starts_with(b))),
    method("endsWith", 2, |run, arguments| has_end(run, arguments, |a, b| a.ends_with(b))),
    Function::new(Style::Either, "matches", 2, |run, arguments| match *arguments {
        [Val::Str(text), Val::Str(pattern)] => run.matches(text, pattern).map(Val::Bool),
        _ => Err(Cause::Overload),
    }),
    method("charAt", 2, char_at),
    method("indexOf", 2, index_of).or_up_to(3),
    method("lastIndexOf", 2, last_index_of).or_up_to(3),
    method("substring", 2, substring).or_up_to(3),
    method("lowerAscii", 1, |run, arguments| recase(run, arguments, str::make_ascii_lowercase)),
    method("upperAscii", 1, |run, arguments| recase(run, arguments, str::make_ascii_uppercase)),
    method("trim", 1, |run, arguments| Ok(Val::Str(receiver(run, arguments)?.trim()))),
    method("replace", 3, replace).or_up_to(4),
    method("split", 2, split).or_up_to(3),
    method("join", 1, join).or_up_to(2),
    method("reverse", 1, reverse),
    method("format", 2, format::format),
    global("strings.quote", 1, quote),
];

/// The first argument, with one pass over it paid for.
pub(super) fn receiver<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<&'a str> {
    let Val::Str(text) = arguments[0] else { return Err(Cause::Overload) };
    run.pay_to_scan(text.len()).map(|()| text)
}

fn two_strings<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<(&'a str, &'a str)> {
    Ok((receiver(run, arguments)?, receiver(run, &arguments[1..])?))
}

fn optional_int(arguments: &[Val<'_>], index: usize) -> Attempt<Option<i64>> {
    match arguments.get(index) {
        None => Ok(None),
        Some(Val::Int(number)) => Ok(Some(*number)),
        Some(_) => Err(Cause::Overload),
    }
}

/// The optional argument that limits a count. A negative one does not.
fn limit(arguments: &[Val<'_>], index: usize) -> Attempt<usize> {
    Ok(optional_int(arguments, index)?.and_then(|n| n.try_into().ok()).unwrap_or(usize::MAX))
}

/// The byte at which the code point at the optional argument `index` starts.
fn offset(text: &str, arguments: &[Val<'_>], index: usize) -> Attempt<Option<usize>> {
    let Some(position) = optional_int(arguments, index)? else { return Ok(None) };
    let mut rest = text.chars();
    match usize::try_from(position) {
        Ok(position) if position == 0 || rest.nth(position - 1).is_some() => {
            Ok(Some(text.len() - rest.as_str().len()))
        }
        _ => Err(Cause::OutOfBounds),
    }
}

fn position<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    Val::Int(offset.map_or(-1, |offset| text[..offset].chars().count() as i64))
}

fn has_end<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    test: fn(&str, &str) -> bool,
) -> Attempt<Val<'a>> {
    let [Val::Str(text), Val::Str(end)] = *arguments else { return Err(Cause::Overload) };
    run.pay_to_scan(end.len()).map(|()| Val::Bool(test(text, end)))
}

fn char_at<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let text = receiver(run, arguments)?;
    let rest = &text[offset(text, arguments, 1)?.unwrap_or(0)..];
    Ok(Val::Str(&rest[..rest.ceil_char_boundary(1)]))
}

fn index_of<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let (text, part) = two_strings(run, arguments)?;
    let start = offset(text, arguments, 2)?.unwrap_or(0);
    Ok(position(text, text[start..].find(part).map(|found| start + found)))
}

fn last_index_of<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let (text, part) = two_strings(run, arguments)?;
    let latest = offset(text, arguments, 2)?.unwrap_or(text.len());
    Ok(position(text, text[..text.floor_char_boundary(latest + part.len())].rfind(part)))
}

fn substring<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let text = receiver(run, arguments)?;
    let start = offset(text, arguments, 1)?.unwrap_or(0);
    let end = offset(text, arguments, 2)?.unwrap_or(text.len());
    text.get(start..end).map(Val::Str).ok_or(Cause::OutOfBounds)
}

fn recase<'a>(run: &Run<'a>, arguments: &[Val<'a>], change: fn(&mut str)) -> Attempt<Val<'a>> {
    let [Val::Str(original)] = *arguments else { return Err(Cause::Overload) };
    let mut text = run.text(original.len())?;
    text.push(original)?;
    change(text.as_mut_str());
    Ok(Val::Str(text.finish()))
}

fn replace<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let (original, old) = two_strings(run, arguments)?;
    let Val::Str(new) = arguments[2] else { return Err(Cause::Overload) };
    let found = original.match_indices(old).take(limit(arguments, 3)?);
    let count = found.clone().count();
    run.pay(count / 2)?;
    let length = count.saturating_mul(new.len()).saturating_add(original.len() - count * old.len());
    let (mut text, mut copied) = (run.text(length)?, 0);
    for (start, _) in found {
        text.push(&original[copied..start])?;
        text.push(new)?;
        copied = start + old.len();
    }
    text.push(&original[copied..])?;
    Ok(Val::Str(text.finish()))
}

fn split<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let ((text, separator), most) = (two_strings(run, arguments)?, limit(arguments, 2)?);
    // An empty separator lies between the code points, and not before or after them.
    let ends = (text.match_indices(separator).map(|(start, _)| start))
        .filter(|&start| !separator.is_empty() || (start > 0 && start < text.len()))
        .take(most.saturating_sub(1))
        .chain((most > 0 && !(text.is_empty() && separator.is_empty())).then_some(text.len()));
    let (mut parts, mut start) = (run.buffer(ends.clone().count())?, 0);
    for end in ends {
        parts.push(Val::Str(&text[start..end]));
        start = end + separator.len();
    }
    Ok(Val::List(List::Built(parts.into_bump_slice())))
}

fn join<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let (list, separator) = match *arguments {
        [Val::List(list)] => (list, ""),
        [Val::List(list), Val::Str(separator)] => (list, separator),
        _ => return Err(Cause::Overload),
    };
    let mut text = run.text(0)?;
    for (index, item) in list.iter(run).enumerate() {
        let Val::Str(item) = item? else { return Err(Cause::Overload) };
        text.push(if index == 0 { "" } else { separator })?;
        text.push(item)?;
    }
    Ok(Val::Str(text.finish()))
}

fn reverse<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let original = receiver(run, arguments)?;
    let mut text = run.text(original.len())?;
    original.chars().rev().try_for_each(|letter| text.push_char(letter))?;
    Ok(Val::Str(text.finish()))
}

fn quote<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let original = receiver(run, arguments)?;
    let mut text = run.text(original.len() + 2)?;
    text.push("\"")?;
    for letter in original.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(letter) {
            Some(at) => text.print(format_args!("\\{}", &"abfnrtv\\\""[at..=at]))?,
            None => text.push_char(letter)?,
        }
    }
    text.push("\"")?;
    Ok(Val::Str(text.finish()))
}
