//! Decides a comparison whose parts may depend on one another in cycles.
//!
//! A format says what one pair of types demands of other pairs. Each pair is examined once, and
//! holds unless a failure reaches it. Nothing recurses, so no schema can exhaust the stack.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
};

const MOST_PAIRS: usize = 500_000;
const MOST_WORK: usize = 20_000_000;
const MOST_PROBLEMS: usize = 100;
const LONGEST_PATH: usize = 1_000;

/// What must hold for one reader's type to read one writer's type.
pub(super) struct Demands<P> {
    list: Vec<Demand<P>>,
    work: usize,
}

/// A `step` is what the demand adds to the path, such as `.name` or `[]`.
enum Demand<P> {
    Broken { step: String, reason: String },
    Pair { step: String, pair: P },
    Either { pairs: Vec<P>, reason: &'static str },
}

impl<P> Demands<P> {
    pub fn fail(&mut self, step: impl Into<String>, reason: impl Into<String>) {
        self.list.push(Demand::Broken { step: step.into(), reason: reason.into() });
    }

    pub fn require(&mut self, step: impl Into<String>, pair: P) {
        self.list.push(Demand::Pair { step: step.into(), pair });
    }

    /// One of `pairs` must hold. A single one explains its own failure.
    pub fn require_either(&mut self, mut pairs: Vec<P>, reason: &'static str) {
        match pairs.len() {
            0 => self.fail("", reason),
            1 => self.require("", pairs.remove(0)),
            _ => self.list.push(Demand::Either { pairs, reason }),
        }
    }

    /// Counts work that leaves no demand behind, and tells whether there may be more.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        self.work <= MOST_WORK
    }
}

/// The reasons why `root` does not hold. Paths begin with `origin`.
pub(super) fn solve<P: Clone + Eq + Hash>(
    origin: &str,
    root: P,
    examine: impl Fn(&P, &mut Demands<P>),
) -> Vec<String> {
    match explore(root, examine) {
        Some(graph) => explain(origin, &graph, &failures(&graph)),
        None => vec!["the schemas are too intricate to compare".to_owned()],
    }
}

/// The demands of each pair that can be reached. The root is the first, and they link by position.
type Graph = Vec<Vec<Demand<usize>>>;

fn explore<P: Clone + Eq + Hash>(root: P, examine: impl Fn(&P, &mut Demands<P>)) -> Option<Graph> {
    let mut positions = HashMap::from([(root.clone(), 0)]);
    let mut queue = VecDeque::from([root]);
    let mut demands = Demands { list: Vec::new(), work: 0 };
    let mut graph = Graph::new();
    while let Some(pair) = queue.pop_front() {
        examine(&pair, &mut demands);
        let mut position = |pair: P| {
            let next = positions.len();
            *positions.entry(pair).or_insert_with_key(|pair| {
                queue.push_back(pair.clone());
                next
            })
        };
        let mut work = 0;
        let linked = demands.list.drain(..).map(|demand| {
            work += demand.weight();
            match demand {
                Demand::Broken { step, reason } => Demand::Broken { step, reason },
                Demand::Pair { step, pair } => Demand::Pair { step, pair: position(pair) },
                Demand::Either { pairs, reason } => {
                    Demand::Either { pairs: pairs.into_iter().map(&mut position).collect(), reason }
                }
            }
        });
        graph.push(linked.collect());
        if !demands.spend(work) || positions.len() > MOST_PAIRS {
            return None;
        }
    }
    Some(graph)
}

impl<P> Demand<P> {
    /// The pairs of which one must hold.
    fn options(&self) -> &[P] {
        match self {
            Self::Broken { .. } => &[],
            Self::Pair { pair, .. } => std::slice::from_ref(pair),
            Self::Either { pairs, .. } => pairs,
        }
    }

    /// Roughly the words of memory that it takes.
    fn weight(&self) -> usize {
        10 + match self {
            Self::Broken { step, reason } => (step.len() + reason.len()) / 8,
            Self::Pair { step, .. } => step.len() / 8,
            Self::Either { pairs, .. } => 2 * pairs.len(),
        }
    }
}

/// Which pairs fail: those with a demand that has no option left.
fn failures(graph: &Graph) -> Vec<bool> {
    let mut options_left = Vec::new();
    let mut dependants = vec![Vec::new(); graph.len()];
    let mut failing = Vec::new();
    for (owner, demands) in graph.iter().enumerate() {
        for options in demands.iter().map(Demand::options) {
            options.iter().for_each(|&option| dependants[option].push(options_left.len()));
            options_left.push((owner, options.len()));
            failing.extend(options.is_empty().then_some(owner));
        }
    }
    let mut failed = vec![false; graph.len()];
    while let Some(pair) = failing.pop() {
        if !std::mem::replace(&mut failed[pair], true) {
            for &demand in &dependants[pair] {
                let (owner, left) = &mut options_left[demand];
                *left -= 1;
                failing.extend((*left == 0).then_some(*owner));
            }
        }
    }
    failed
}

/// Follows the failures from the root. What lies inside a shared type is told at its first use.
fn explain(origin: &str, graph: &Graph, failed: &[bool]) -> Vec<String> {
    let mut problems = Vec::new();
    let mut entered = vec![false; graph.len()];
    let mut queue = VecDeque::from([(0, origin.to_owned())]);
    while let Some((pair, path)) = queue.pop_front() {
        let is_first_use = !std::mem::replace(&mut entered[pair], true);
        let is_leaf = |demands: &[Demand<usize>]| matches!(demands, [Demand::Broken { step, .. }] if step.is_empty());
        if !is_first_use && !is_leaf(&graph[pair]) {
            continue;
        }
        for demand in graph[pair].iter().filter(|it| it.options().iter().all(|&at| failed[at])) {
            let (place, reason) = match demand {
                Demand::Pair { step, pair } => {
                    queue.push_back((*pair, extended(&path, step)));
                    continue;
                }
                Demand::Broken { step, reason } => (extended(&path, step), reason.as_str()),
                Demand::Either { reason, .. } => (path.clone(), *reason),
            };
            let problem = match place.trim_start_matches('.') {
                "" => reason.to_owned(),
                place => format!("at `{place}`: {reason}"),
            };
            if problems.len() == MOST_PROBLEMS {
                problems.push("and more".to_owned());
                return problems;
            }
            if !problems.contains(&problem) {
                problems.push(problem);
            }
        }
    }
    problems
}

fn extended(path: &str, step: &str) -> String {
    let path = format!("{path}{step}");
    match path.len().checked_sub(LONGEST_PATH) {
        Some(excess) => format!("…{}", &path[path.ceil_char_boundary(excess + 4)..]),
        None => path,
    }
}
