//! The place in a record that an error is about.

use std::fmt::Write;

/// One step of an error's path.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Segment {
    /// The `$` that a JSON path begins with.
    Root,
    /// A name that the schema or the program's own type declares, which is safe to show.
    Field(String),
    /// The name of an object's member. It comes from the record, and is shown as `*`.
    Member(String),
    /// A map's key. It comes from the record, and is shown as `[*]`.
    Key(String),
    /// A map's key that the contract's coverage has found to be harmless.
    ShownKey(String),
    /// A position in a list.
    Item(usize),
}

/// Spells a path as in `items[0].sku`. Names that come from the record are left out.
pub(crate) fn spell(segments: &[Segment]) -> String {
    let mut text = String::new();
    for segment in segments {
        let dot = if text.is_empty() { "" } else { "." };
        // Writing to a string cannot fail.
        let _ = match segment {
            Segment::Root => write!(text, "$"),
            Segment::Field(name) => write!(text, "{dot}{name}"),
            Segment::Member(_) => write!(text, "{dot}*"),
            Segment::Key(_) => write!(text, "[*]"),
            Segment::ShownKey(key) => write!(text, "[{key:?}]"),
            Segment::Item(index) => write!(text, "[{index}]"),
        };
    }
    text
}

/// Spells a path as in `items[].sku`, in every format.
pub(super) fn spell_generally(segments: &[Segment]) -> String {
    let steps = segments.iter().flat_map(|segment| match segment {
        Segment::Root => ["", ""],
        Segment::Field(name) => [".", name],
        Segment::Member(_) => [".", "*"],
        Segment::Key(_) | Segment::ShownKey(_) | Segment::Item(_) => ["", "[]"],
    });
    steps.collect::<String>().trim_start_matches('.').to_owned()
}

impl Segment {
    /// The same step with its name shown.
    pub fn shown(self) -> Self {
        match self {
            Self::Member(name) => Self::Field(name),
            Self::Key(key) => Self::ShownKey(key),
            other => other,
        }
    }
}
