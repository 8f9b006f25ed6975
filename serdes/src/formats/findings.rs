//! What pairing a writer's types with a reader's finds out, in the same terms for every format.

use std::fmt;

/// Something that keeps a reader from getting every value of a writer's as it was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    place: String,
    reason: String,
    verdict: Verdict,
}

/// What a registry makes of a [`Problem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Incompatible,
    /// Confluent's registry accepts it, though some records fail or other clients misread them.
    Tolerated,
}

/// The findings about one pair of schemas. Pairs of types are numbered as they are first met, and
/// the root is 0.
#[derive(Default)]
pub(crate) struct Findings {
    pub problems: Vec<Problem>,
    /// The first field of the writer's that the reader drops.
    pub dropped: Option<String>,
    /// The first field of the reader's that gets nothing from the writer.
    pub unfilled: Option<String>,
    /// The format cannot carry some field over, though its name might.
    pub has_mismatch: bool,
    /// Some value would change or be lost if it went by name through the JSON form.
    pub needs_decoder: bool,
    /// For each pair, the one that it was first met in and the step that leads from there.
    links: Vec<(usize, String)>,
    counts: [usize; 2],
}

impl Problem {
    /// Whether Confluent's registry refuses the reader for it.
    pub fn is_incompatible(&self) -> bool {
        self.verdict == Verdict::Incompatible
    }

    pub(crate) fn incompatible(reason: impl Into<String>) -> Self {
        Self { place: String::new(), reason: reason.into(), verdict: Verdict::Incompatible }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place.as_str() {
            "" => f.write_str(&self.reason),
            place => write!(f, "at `{place}`: {}", self.reason),
        }
    }
}

impl Findings {
    /// Numbers the next pair. `step` is what it adds to its parent's path, such as `.name` or `[]`.
    pub fn meet(&mut self, parent: usize, step: String) {
        self.links.push((parent, step));
    }

    pub fn report(&mut self, (pair, step): (usize, &str), verdict: Verdict, reason: &str) {
        const MOST_PROBLEMS: usize = 100;
        let count = &mut self.counts[verdict as usize];
        *count += 1;
        if *count <= MOST_PROBLEMS {
            let problem = Problem { place: self.place(pair, step), reason: reason.into(), verdict };
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
    }

    pub fn note_dropped(&mut self, pair: usize, name: &str) {
        if self.dropped.is_none() {
            self.dropped = Some(self.place(pair, &format!(".{name}")));
        }
    }

    pub fn note_unfilled(&mut self, pair: usize, name: &str) {
        if self.unfilled.is_none() {
            self.unfilled = Some(self.place(pair, &format!(".{name}")));
        }
    }

    fn place(&self, mut pair: usize, last: &str) -> String {
        const LONGEST_PATH: usize = 1_000;
        let mut path = last.to_owned();
        while let Some((parent, step)) = self.links.get(pair).filter(|_| pair > 0) {
            if path.len() + step.len() > LONGEST_PATH {
                return format!("…{path}");
            }
            path.insert_str(0, step);
            pair = *parent;
        }
        path.trim_start_matches('.').to_owned()
    }
}

/// Bounds the work of pairing, which can grow with the product of the schemas' sizes.
#[derive(Default)]
pub(crate) struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, work: usize) -> crate::Result<()> {
        const MOST_WORK: usize = 20_000_000;
        self.0 = self.0.saturating_add(work + 10);
        if self.0 > MOST_WORK {
            return Err(crate::error::invalid("the schemas are too intricate to compare"));
        }
        Ok(())
    }
}
