//! What `&&`, `||` and the comprehensions mean, for both evaluators.

use super::Fault;
use crate::{
    runtime::{Attempt, Cause, List, Map, Run, Val},
    syntax::{Loop, Quantifier},
};

/// `||` if `decisive` is true, else `&&`. A decisive term wins over an error in any other.
#[inline(always)]
pub(super) fn decide<T>(
    decisive: bool,
    terms: impl Iterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, Fault>,
) -> Result<bool, Fault> {
    let mut first_fault = None;
    for term in terms {
        match test(term) {
            Ok(truth) if truth == decisive => return Ok(decisive),
            Ok(_) => {}
            Err(fault) if fault.is_fatal() => return Err(fault),
            Err(fault) => first_fault = first_fault.or(Some(fault)),
        }
    }
    first_fault.map_or(Ok(!decisive), Err)
}

/// `all`, `exists` and `exists_one`.
#[inline(always)]
pub(super) fn quantify<'a>(
    run: &Run<'a>,
    (quantifier, each): (Quantifier, Loop),
    range: Val<'a>,
    test: impl Fn(Val<'a>) -> Result<bool, Fault>,
) -> Result<bool, Fault> {
    let range = Range::of(range, each)?;
    if quantifier == Quantifier::ExactlyOne {
        let mut passed = 0;
        for index in 0..range.len() {
            passed += usize::from(test(range.get(run, index, each)?)?);
        }
        return Ok(passed == 1);
    }
    let decisive = quantifier == Quantifier::Some;
    decide(decisive, 0..range.len(), |index| test(range.get(run, index, each)?))
}

/// `map` and `filter`. `make` gives `None` for an item that is left out.
pub(super) fn collect<'a>(
    run: &Run<'a>,
    each: Loop,
    range: Val<'a>,
    make: impl Fn(Val<'a>) -> Result<Option<Val<'a>>, Fault>,
) -> Result<Val<'a>, Fault> {
    let range = Range::of(range, each)?;
    let mut items = run.buffer(range.len()).map_err(|cause| cause.at(each.site, &[]))?;
    for index in 0..range.len() {
        items.extend(make(range.get(run, index, each)?)?);
    }
    Ok(Val::List(List::Built(items.into_bump_slice())))
}

/// The items of a list or the keys of a map.
#[derive(Clone, Copy)]
enum Range<'a> {
    Items(List<'a>),
    Keys(Map<'a>),
}

impl<'a> Range<'a> {
    #[inline(always)]
    fn of(value: Val<'a>, each: Loop) -> Result<Self, Fault> {
        match value {
            Val::List(list) => Ok(Self::Items(list)),
            Val::Map(map) => Ok(Self::Keys(map)),
            _ => Err(Cause::Overload.at(each.site, &[value])),
        }
    }

    #[inline(always)]
    fn len(self) -> usize {
        match self {
            Self::Items(list) => list.len(),
            Self::Keys(map) => map.len(),
        }
    }

    #[inline(always)]
    fn get(self, run: &Run<'a>, index: usize, each: Loop) -> Result<Val<'a>, Fault> {
        let item: Attempt<_> = match (run.pay(each.steps), self) {
            (Err(cause), _) => Err(cause),
            (_, Self::Items(list)) => list.get(run, index),
            (_, Self::Keys(map)) => map.key_at(index).ok_or(Cause::BadKey),
        };
        item.map_err(|cause| cause.at(each.site, &[]))
    }
}
