//! A regular expression of the source, compiled once.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

const LARGEST_COMPILED: usize = 2 << 20;

pub(crate) struct Pattern {
    pub regex: Regex,
    /// How many characters it could be in the middle of at once. A search takes at worst this
    /// long for each byte.
    pub states: u64,
}

impl Pattern {
    pub fn new(pattern: &str, flags: &str) -> Result<Self, String> {
        let pattern = super::javascript::translate(pattern, flags)?;
        let tree = regex_syntax::parse(&pattern).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            _ => "its syntax is unknown".to_owned(),
        })?;
        let regex = RegexBuilder::new(&pattern).size_limit(LARGEST_COMPILED).build();
        Ok(Self { regex: regex.or(Err("it is too large"))?, states: states(&tree) })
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
