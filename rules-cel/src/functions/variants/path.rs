//! Paths into a variant: `$`, then any of `.name`, `[0]`, `["key"]` and `['key']`.

use std::borrow::Cow;

use super::{field, item};
use crate::runtime::{Attempt, Cause, Run, Variant};

/// `None` if a step finds nothing. A fault of the path is an error even after such a step.
pub(super) fn follow<'a>(
    run: &Run<'a>,
    variant: Variant<'a>,
    path: &str,
) -> Attempt<Option<Variant<'a>>> {
    let (mut rest, mut found) = (path.strip_prefix('$').ok_or(Cause::BadPath)?, Some(variant));
    while !rest.is_empty() {
        let step;
        (step, rest) = next_step(rest).ok_or(Cause::BadPath)?;
        found = match (found, step) {
            (Some(parent), Step::Key(key)) => field(run, parent, &key)?,
            (Some(parent), Step::Index(index)) => item(run, parent, index.into())?,
            (None, _) => None,
        };
    }
    Ok(found)
}

enum Step<'p> {
    Key(Cow<'p, str>),
    Index(i32),
}

fn next_step(path: &str) -> Option<(Step<'_>, &str)> {
    if let Some(rest) = path.strip_prefix('.') {
        let (name, rest) = rest.split_at(
            rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()),
        );
        return name
            .starts_with(|it: char| !it.is_numeric())
            .then_some((Step::Key(name.into()), rest));
    }
    let inside = path.strip_prefix('[')?;
    let mut letters = inside.chars();
    let Some(quote) = letters.next().filter(|it| matches!(it, '"' | '\'')) else {
        let (digits, rest) =
            inside.split_once(']').filter(|(it, _)| it.bytes().all(|it| it.is_ascii_digit()))?;
        return Some((Step::Index(digits.parse().ok()?), rest));
    };
    let mut key = String::new();
    loop {
        match letters.next()? {
            '\\' => key.push(letters.next().filter(|it| *it == '\\' || *it == quote)?),
            letter if letter == quote => {
                return Some((Step::Key(key.into()), letters.as_str().strip_prefix(']')?));
            }
            letter => key.push(letter),
        }
    }
}
