//! Matching in linear time.

use std::panic::{RefUnwindSafe, UnwindSafe};

use regex_automata::{
    Anchored,
    dfa::{Automaton, StartKind, dense},
    hybrid::dfa::{Cache, DFA},
    nfa::thompson::{self, WhichCaptures},
    util::{pool::Pool, primitives::StateID, start},
};
use regex_syntax::hir::{Hir, Look};

use super::Refusal;
use crate::runtime::{Attempt, Cause, Run};

const LARGEST_NFA_BYTES: usize = 8 << 20;
const LARGEST_TABULATED_NFA_STATES: usize = 2_000;
const LARGEST_TABLE_BYTES: usize = 256 << 10;
const STEPS_TO_TABULATE: usize = 100_000;
/// Tabulating is optional, so it leaves this much for the rule's other patterns.
const STEPS_RESERVED: u64 = 10_000_000;
/// What one thread may remember of one lazy automaton.
const CACHE_BYTES: usize = 1 << 20;

type MakeCache = Box<dyn Fn() -> Cache + Send + Sync + UnwindSafe + RefUnwindSafe>;

pub(crate) struct Lazy {
    automaton: DFA,
    caches: Pool<Cache, MakeCache>,
    start: start::Config,
}

pub(crate) struct Table {
    automaton: dense::DFA<Vec<u32>>,
    start: StateID,
}

impl Lazy {
    pub fn new(run: &Run<'_>, mut tree: Hir, whole_text: bool) -> Result<Self, Refusal> {
        if whole_text {
            tree = Hir::concat(vec![Hir::look(Look::Start), tree, Hir::look(Look::End)]);
        }
        let config = (thompson::Config::new().which_captures(WhichCaptures::None))
            .nfa_size_limit(Some(LARGEST_NFA_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&tree);
        let nfa = nfa.map_err(|_| Refusal::TooCostly)?;
        run.pay(nfa.memory_usage() / 2)?;
        let is_anchored = nfa.is_always_start_anchored();
        let config = DFA::config().cache_capacity(CACHE_BYTES).skip_cache_capacity_check(true);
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

    pub fn tabulate(&self, run: &Run<'_>) -> Option<Table> {
        let nfa = self.automaton.get_nfa();
        if nfa.states().len() > LARGEST_TABULATED_NFA_STATES || run.steps_left() < STEPS_RESERVED {
            return None;
        }
        run.pay(STEPS_TO_TABULATE).ok()?;
        let is_anchored = self.start.get_anchored().is_anchored();
        let config = (dense::Config::new().accelerate(false))
            .start_kind(if is_anchored { StartKind::Anchored } else { StartKind::Unanchored })
            .dfa_size_limit(Some(LARGEST_TABLE_BYTES))
            .determinize_size_limit(Some(LARGEST_TABLE_BYTES));
        let automaton = dense::Builder::new().configure(config).build_from_nfa(nfa).ok()?;
        let start = automaton.start_state(&self.start).ok()?;
        Some(Table { automaton, start })
    }

    /// A transition that is not known yet costs as much as the largest state so far.
    pub fn is_match(&self, run: &Run<'_>, text: &str) -> Attempt<bool> {
        let (automaton, mut cache) = (&self.automaton, self.caches.get());
        let mut price = 16 + automaton.get_nfa().states().len() / 256;
        let mut state = automaton.start_state(&mut cache, &self.start).map_err(gave_up)?;
        for &byte in text.as_bytes() {
            if state.is_match() || state.is_dead() {
                return Ok(state.is_match());
            }
            if !state.is_tagged() {
                let known = automaton.next_state_untagged(&cache, state, byte);
                if !known.is_unknown() {
                    state = known;
                    continue;
                }
            }
            let before = cache.memory_usage();
            state = automaton.next_state(&mut cache, state, byte).map_err(gave_up)?;
            price = price.max(cache.memory_usage().saturating_sub(before) / 4);
            run.pay(price)?;
        }
        Ok(state.is_match()
            || automaton.next_eoi_state(&mut cache, state).map_err(gave_up)?.is_match())
    }
}

impl Table {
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

fn gave_up<E>(_: E) -> Cause {
    Cause::OverBudget
}
