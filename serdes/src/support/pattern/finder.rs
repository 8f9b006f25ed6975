//! Where a pattern matches, and what its groups hold.

use std::ops::Range;

use regex_automata::{Anchored, Input, meta::Regex};
use regex_syntax::hir::{Hir, HirKind};

use super::{Budget, Extent, Paid, Refusal, automata::Lazy};

const LARGEST_COMPILED_BYTES: usize = 2 << 20;
/// Finding the groups takes at worst one step for this many of the pattern's states at each byte.
const STATES_PER_STEP: usize = 4;

/// A compiled pattern that finds matches in linear time.
pub struct Finder {
    ends: Lazy,
    starts: Lazy,
    /// It runs over the match alone, and only if the pattern has groups.
    groups: Option<Regex>,
    states: usize,
}

/// One match, in bytes.
pub struct Found {
    /// All of it.
    pub whole: Range<usize>,
    /// Each group that took part.
    pub groups: Vec<Option<Range<usize>>>,
}

impl Finder {
    /// A pattern in the syntax of `regex-syntax`.
    pub fn new(budget: &dyn Budget, text: &str) -> Result<Self, Refusal> {
        let tree = regex_syntax::parse(text)?;
        let config = Regex::config().nfa_size_limit(Some(LARGEST_COMPILED_BYTES)).dfa(false);
        let groups = (tree.properties().explicit_captures_len() > 0)
            .then(|| Regex::builder().configure(config.hybrid(false)).build_from_hir(&tree).ok())
            .map(|regex| regex.ok_or(Refusal::TooCostly))
            .transpose()?;
        let (starts, states) = (Lazy::backward(budget, &tree)?, states(&tree));
        Ok(Self { ends: Lazy::forward(budget, tree, Extent::Part)?, starts, groups, states })
    }

    /// Whether any part of `text` matches.
    pub fn is_match(&self, budget: &impl Budget, text: &str) -> Paid<bool> {
        budget.pay_to_scan(text.len())?;
        self.ends.is_match(budget, text)
    }

    /// The first match that starts at `from` or later.
    pub fn find(&self, budget: &dyn Budget, text: &str, from: usize) -> Paid<Option<Found>> {
        let bytes = text.as_bytes();
        let before = from.checked_sub(1).map(|at| bytes[at]);
        let ahead = bytes[from..].iter().copied();
        let Some(length) = self.ends.preferred(budget, before, ahead, None)? else {
            return Ok(None);
        };
        let end = from + length;
        let behind = bytes[from..end].iter().rev().copied();
        let length = self.starts.preferred(budget, bytes.get(end).copied(), behind, before)?;
        let whole = end - length.unwrap_or(0)..end;
        let Some(regex) = &self.groups else {
            return Ok(Some(Found { whole, groups: Vec::new() }));
        };

        let each_byte = self.states.saturating_mul(regex.captures_len().div_ceil(8));
        budget.pay(each_byte.saturating_mul(whole.len() + 1) / STATES_PER_STEP)?;
        let mut captures = regex.create_captures();
        let input = Input::new(text).range(whole.clone()).anchored(Anchored::Yes);
        regex.search_captures(&input, &mut captures);
        let groups = captures.iter().skip(1).map(|group| Some(group?.range())).collect();
        Ok(Some(Found { whole, groups }))
    }
}

/// How many characters a pattern could be in the middle of at once.
fn states(tree: &Hir) -> usize {
    let inner = tree.kind().subs().iter().map(states).fold(0, usize::saturating_add);
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeat) => {
            inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        _ => inner.max(1),
    }
}
