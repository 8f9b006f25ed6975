//! The outcome of publishing.

use crate::Unenforced;

/// What a service holds after a publication, or would hold after one that was only planned.
#[derive(Debug, Clone)]
pub struct Published {
    pub(crate) location: String,
    pub(crate) changed: bool,
    pub(crate) is_superseded: bool,
    pub(crate) unenforced: Vec<Unenforced>,
}

impl Published {
    /// Where it is, for people: an Iglu URI, a Glue schema and its version, or an event of a plan.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// False if the service had it already, so that nothing is sent.
    pub fn changed(&self) -> bool {
        self.changed
    }

    /// Whether it is an earlier version, so that producers go on using a later one.
    pub fn is_superseded(&self) -> bool {
        self.is_superseded
    }

    /// What the contract asks and the service will not check.
    pub fn unenforced(&self) -> &[Unenforced] {
        &self.unenforced
    }
}

/// Whether a publication is made, or only worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Run {
    Real,
    Dry,
}
