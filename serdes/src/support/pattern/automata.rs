//! Matching in linear time.

use std::panic::{RefUnwindSafe, UnwindSafe};

use regex_automata::{
    Anchored, MatchKind,
    dfa::{Automaton, StartKind, dense},
    hybrid::{
        LazyStateID,
        dfa::{Cache, DFA},
    },
    nfa::thompson::{self, WhichCaptures},
    util::{pool::Pool, primitives::StateID, start},
};
use regex_syntax::hir::{Hir, Look};

use super::{Budget, Extent, OverBudget, Paid, Refusal};

const LARGEST_NFA_BYTES: usize = 8 << 20;
const LARGEST_TABULATED_NFA_STATES: usize = 2_000;
const LARGEST_TABLE_BYTES: usize = 256 << 10;
const BYTES_SEARCHED_PER_STEP: usize = 8;
const STEPS_TO_TABULATE: usize = 100_000;
/// What one thread may remember of one lazy automaton.
const CACHE_BYTES: usize = 1 << 20;

type MakeCache = Box<dyn Fn() -> Cache + Send + Sync + UnwindSafe + RefUnwindSafe>;

/// An automaton that is built as texts need it.
pub struct Lazy {
    automaton: DFA,
    caches: Pool<Cache, MakeCache>,
    start: start::Config,
}

/// An automaton that is built in full.
pub struct Table {
    automaton: dense::DFA<Vec<u32>>,
    start: StateID,
}

impl Lazy {
    pub(super) fn forward(budget: &dyn Budget, tree: Hir, extent: Extent) -> Result<Self, Refusal> {
        let parts = match extent {
            Extent::Whole => vec![Hir::look(Look::Start), tree, Hir::look(Look::End)],
            // The automaton's own search goes by bytes, and `\B` holds inside a character.
            Extent::Part if tree.properties().look_set().contains(Look::WordAsciiNegate) => {
                let skipped = regex_syntax::parse("(?s:.)*?")?;
                return Self::new(budget, &Hir::concat(vec![skipped, tree]), false, true);
            }
            Extent::Part => vec![tree],
        };
        Self::new(budget, &Hir::concat(parts), false, false)
    }

    /// It reads from the end of a match to its start.
    pub(super) fn backward(budget: &dyn Budget, tree: &Hir) -> Result<Self, Refusal> {
        Self::new(budget, tree, true, true)
    }

    fn new(
        budget: &dyn Budget,
        tree: &Hir,
        is_backward: bool,
        is_anchored: bool,
    ) -> Result<Self, Refusal> {
        let config = (thompson::Config::new().which_captures(WhichCaptures::None))
            .reverse(is_backward)
            .nfa_size_limit(Some(LARGEST_NFA_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(tree);
        budget.pay(nfa.as_ref().map_or(LARGEST_NFA_BYTES, |it| it.memory_usage()) / 2)?;
        let nfa = nfa.map_err(|_| Refusal::TooCostly)?;
        let is_anchored = is_anchored || nfa.is_always_start_anchored();
        let config = (DFA::config().cache_capacity(CACHE_BYTES).skip_cache_capacity_check(true))
            .match_kind(if is_backward { MatchKind::All } else { MatchKind::LeftmostFirst });
        let automaton = DFA::builder().configure(config).build_from_nfa(nfa);
        let automaton = automaton.map_err(|error| Refusal::Invalid(error.to_string()))?;
        let copy = automaton.clone();
        let anchored = if is_anchored { Anchored::Yes } else { Anchored::No };
        Ok(Self {
            automaton,
            caches: Pool::new(Box::new(move || copy.create_cache())),
            start: start::Config::new().anchored(anchored),
        })
    }

    pub(super) fn tabulate(&self, budget: &dyn Budget) -> Option<Table> {
        let nfa = self.automaton.get_nfa();
        if nfa.states().len() > LARGEST_TABULATED_NFA_STATES {
            return None;
        }
        budget.pay(STEPS_TO_TABULATE).ok()?;
        let is_anchored = self.start.get_anchored().is_anchored();
        let config = (dense::Config::new().accelerate(false))
            .start_kind(if is_anchored { StartKind::Anchored } else { StartKind::Unanchored })
            .dfa_size_limit(Some(LARGEST_TABLE_BYTES))
            .determinize_size_limit(Some(LARGEST_TABLE_BYTES));
        let automaton = dense::Builder::new().configure(config).build_from_nfa(nfa).ok()?;
        let start = automaton.start_state(&self.start).ok()?;
        Some(Table { automaton, start })
    }

    pub(super) fn is_match(&self, budget: &dyn Budget, text: &str) -> Paid<bool> {
        let mut cache = self.caches.get();
        let (mut scan, mut state) = self.scan(budget, &mut cache, None)?;
        for &byte in text.as_bytes() {
            if state.is_match() || state.is_dead() {
                return Ok(state.is_match());
            }
            state = scan.next(state, byte)?;
        }
        Ok(state.is_match() || scan.end(state, None)?.is_match())
    }

    /// How many of `bytes` lead to the end of the match that the pattern prefers. `before` and
    /// `after` are the bytes around them. It may read far past that end, and pays for it.
    pub(super) fn preferred(
        &self,
        budget: &dyn Budget,
        before: Option<u8>,
        bytes: impl Iterator<Item = u8>,
        after: Option<u8>,
    ) -> Paid<Option<usize>> {
        let mut cache = self.caches.get();
        let (mut scan, mut state) = self.scan(budget, &mut cache, before)?;
        let (mut found, mut read) = (None, 0);
        for byte in bytes {
            // An automaton tells of a match one byte late.
            state = scan.next(state, byte)?;
            if state.is_match() {
                found = Some(read);
            } else if state.is_dead() {
                break;
            }
            read += 1;
        }
        budget.pay(read / BYTES_SEARCHED_PER_STEP)?;
        Ok(if !state.is_dead() && scan.end(state, after)?.is_match() { Some(read) } else { found })
    }

    #[inline]
    fn scan<'s>(
        &'s self,
        budget: &'s dyn Budget,
        cache: &'s mut Cache,
        before: Option<u8>,
    ) -> Paid<(Scan<'s>, LazyStateID)> {
        let (automaton, start) = (&self.automaton, self.start.clone().look_behind(before));
        let state = automaton.start_state(cache, &start).map_err(gave_up)?;
        let price = 16 + automaton.get_nfa().states().len() / 256;
        Ok((Scan { automaton, cache, budget, price }, state))
    }
}

struct Scan<'s> {
    automaton: &'s DFA,
    cache: &'s mut Cache,
    budget: &'s dyn Budget,
    /// A transition that is not known yet costs as much as the largest state so far.
    price: usize,
}

impl Scan<'_> {
    #[inline(always)]
    fn next(&mut self, state: LazyStateID, byte: u8) -> Paid<LazyStateID> {
        if !state.is_tagged() {
            let known = self.automaton.next_state_untagged(self.cache, state, byte);
            if !known.is_unknown() {
                return Ok(known);
            }
        }
        let before = self.cache.memory_usage();
        let next = self.automaton.next_state(self.cache, state, byte).map_err(gave_up)?;
        let after = self.cache.memory_usage();
        self.price = self.price.max(after.saturating_sub(before) / 4);
        // The transitions of a matching state cannot be looked up, so it shows only by the memory.
        self.budget.pay(if state.is_tagged() && after == before { 1 } else { self.price })?;
        Ok(next)
    }

    fn end(&mut self, state: LazyStateID, after: Option<u8>) -> Paid<LazyStateID> {
        match after {
            Some(byte) => self.next(state, byte),
            None => self.automaton.next_eoi_state(self.cache, state).map_err(gave_up),
        }
    }
}

impl Table {
    /// Whether `text` matches. It takes one look-up for each byte.
    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        let (automaton, mut state) = (&self.automaton, self.start);
        for &byte in text.as_bytes() {
            state = automaton.next_state(state, byte);
            if automaton.is_special_state(state) {
                // Start and accelerated states are not special here, and no byte makes it quit.
                return automaton.is_match_state(state);
            }
        }
        automaton.is_match_state(automaton.next_eoi_state(state))
    }
}

fn gave_up<E>(_: E) -> OverBudget {
    OverBudget
}
