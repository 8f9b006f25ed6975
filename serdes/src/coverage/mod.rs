//! Which values a contract's rules cover.
//!
//! From a contract and its references this works out every [`Place`] that a value can stand in, the
//! tags there, and the rules that reach it. Write plans, read plans, dead letters, error paths and
//! the authoring tools all ask it, so they cannot disagree.
//!
//! | File | Answers |
//! | --- | --- |
//! | `rules` | which rules there are, which of them protect, and in what order they run |
//! | `place`, `typed`, `json` | what lies inside a place, and with which tags |
//! | `field_index`, `navigator` | which fields and subschemas can lead to a rule's values |
//! | `shield` | how well the value at a place is protected |
//! | `sealing` | which fields a sealing rule takes out, and what it leaves there |
//! | `slips`, `path_slips` | whether the contract has a mistake that would leave a value in clear |
//! | `flows`, `losses` | whether a transform or a new version takes protection from a value |
//! | `disclosure` | which names from a record an error may show |

mod disclosure;
mod field_index;
mod flows;
mod json;
mod losses;
mod navigator;
mod path_slips;
mod pattern;
mod place;
mod rules;
mod sealing;
mod shield;
mod slips;
mod tag_paths;
mod typed;

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

pub(crate) use disclosure::Disclosure;
pub(crate) use field_index::Candidates;
use field_index::FieldIndex;
pub(crate) use flows::Need;
pub use losses::{Loss, Route};
pub(crate) use navigator::{Navigator, Trail, Types};
pub use pattern::TagPatterns;
pub(crate) use pattern::sort_and_dedup;
pub(crate) use place::Position;
pub use place::{Identity, Place, Tags};
pub use rules::{CoveredRule, Executors};
pub(crate) use sealing::{Fate, Holder, Sealing};
pub use shield::{Mask, Shield};
pub use slips::{Slip, SlipKind};
use tag_paths::TagPaths;
pub(crate) use typed::field_type;

use crate::{Contract, Result, Subject, schema::Loaded, shape::Shape};

/// The coverage of one contract.
pub struct Coverage {
    loaded: Arc<Loaded>,
    /// The contract's own rules list by list, then the protecting rules of its references.
    rules: Vec<CoveredRule>,
    /// Every tag that one of the rules names.
    rule_tags: BTreeSet<String>,
    /// Whether a rule's expression looks at tags. If so, any tag may decide what it acts on.
    reads_tags: bool,
    pub(crate) paths: TagPaths,
    /// The references that cover their values otherwise than the contract does. Telling places apart
    /// by any other reference would multiply them for nothing.
    distinct_references: BTreeSet<usize>,
    /// Built when a place of a JSON Schema is first asked for, which most plans never do.
    json: OnceLock<Result<json::Branches>>,
    /// These two are what the walks of all field rules share, and are built for the first.
    field_index: OnceLock<FieldIndex>,
    navigator: OnceLock<Result<Navigator>>,
}

impl Coverage {
    /// Analyses a contract of `subject`. The executors say what each of its rules does.
    pub fn new(loaded: &Arc<Loaded>, subject: &Subject, executors: &Executors<'_>) -> Result<Self> {
        let (rules, paths) = (rules::of(loaded, subject, executors)?, TagPaths::new(loaded));
        let is_repeated = |it: &CoveredRule| {
            !it.rule.disabled && loaded.contract().rules(it.phase).contains(&it.rule)
        };
        let of_rules = rules.iter().filter_map(|it| it.reference.filter(|_| !is_repeated(it)));
        Ok(Self {
            loaded: Arc::clone(loaded),
            distinct_references: of_rules
                .chain(paths.all.iter().filter_map(|it| it.reference))
                .collect(),
            rule_tags: rules.iter().flat_map(|it| &it.rule.tags).cloned().collect(),
            reads_tags: rules.iter().flat_map(|it| &it.analysis).any(|it| it.reads_tags),
            rules,
            paths,
            json: OnceLock::new(),
            field_index: OnceLock::new(),
            navigator: OnceLock::new(),
        })
    }

    /// The contract that it is about.
    pub fn contract(&self) -> &Contract {
        self.loaded.contract()
    }

    /// The contract with its parsed schema.
    pub fn loaded(&self) -> &Arc<Loaded> {
        &self.loaded
    }

    /// The navigator of a JSON Schema, which seeks nothing yet.
    pub(crate) fn navigator(&self) -> Result<&Navigator> {
        self.navigator.get_or_init(|| Navigator::new(&self.loaded)).as_ref().map_err(Clone::clone)
    }

    fn shape(&self) -> &Shape {
        &self.loaded.schema.shape
    }
}
