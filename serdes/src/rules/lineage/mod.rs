//! What a rule reads, and where the values of its result come from.
//!
//! An executor works this out from the rule's expression. The coverage analysis uses it to keep a
//! protected value from being copied to a place without protection, and to tell which encrypted
//! values a reader has to decrypt.

mod trace;
mod tracer;

pub use trace::Trace;
pub use tracer::{Tracer, Untraceable};

use super::FieldSite;

/// What can be told about a rule without running it.
pub struct Analysis {
    /// What it reads and copies.
    pub lineage: Lineage,
    /// For a field rule, whether its guard lets it act on a field. A rule on the whole message has
    /// none.
    pub selector: Option<Box<Selector>>,
    /// The string literals that a field rule's guard holds against a field's name, type or tags.
    pub guard_texts: Vec<String>,
    /// Whether a field rule looks at a field's tags, and so may select by one that no rule names.
    pub reads_tags: bool,
}

/// Tells whether a field rule acts on the values of a field that its tags select.
pub type Selector = dyn Fn(&FieldSite<'_>) -> Selects + Send + Sync;

/// How surely a rule acts on a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Selects {
    /// On no record.
    Never,
    /// It depends on the record.
    Sometimes,
    /// On every record.
    Always,
}

/// The flows of values through one rule. It may list more than happens, and never less.
///
/// Paths begin at the rule's `message`: the record, or for a field rule the record that holds the
/// field. They are spelt as the expression spells them, so they may hold the JSON name of a
/// Protobuf field or the wrapper of an Avro union. A path that goes on past a scalar means that
/// scalar.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lineage {
    /// How the result is made. A condition has none.
    pub flows: Vec<Flow>,
    /// The values whose content the rule looks at in any way, comparing and measuring included,
    /// with all that is inside them. A value that is only moved or tested for presence is not here.
    pub reads: Vec<Vec<Step>>,
    /// For a field rule, how much of the field's own value is left in the result.
    pub own_value: Kept,
}

/// How much of a value can be found in what a rule makes of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kept {
    /// Nothing but what comparing or measuring it tells.
    Nothing,
    /// A part of it, or all of it in some records only.
    Part,
    /// All of it in every record, perhaps trimmed, in another letter case, or inside a longer text.
    #[default]
    Whole,
}

/// A value of the input that reaches a place in the result.
#[derive(Debug, Clone, PartialEq)]
pub struct Flow {
    /// Where it is in the input.
    pub from: Vec<Step>,
    /// The members directly under `from` that do not go along.
    pub except: Vec<String>,
    /// Where it is in the result. A field rule's result is the field, so this is empty.
    pub to: Vec<Step>,
    /// Whether it keeps its structure, so that `from.a` arrives as `to.a`. If not, anything under
    /// `from` may arrive anywhere under `to`.
    pub keeps_structure: bool,
    /// How much of it arrives; never [`Kept::Nothing`].
    pub kept: Kept,
}

/// One step from a value to the values inside it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// The field, property or entry of this name. As in JSONata, it looks through lists.
    Member(String),
    /// Every member or item, where the expression does not tell which.
    Any,
    /// Every item of a list. A value that is no list is its own only item.
    Item,
    /// The keys of a map, or the names of an object's members.
    Key,
}

impl Flow {
    /// The whole input becomes the result, as when a guard is false.
    pub const UNCHANGED: Self = Self {
        from: Vec::new(),
        except: Vec::new(),
        to: Vec::new(),
        keeps_structure: true,
        kept: Kept::Whole,
    };
}
