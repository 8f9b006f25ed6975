//! Decides which of the names that an error's path takes from a record may be shown.

use std::sync::Arc;

use super::{Coverage, Place};
use crate::{
    Error, Result,
    error::{Segment, spell},
    shape::NodeId,
    support::is_near_miss,
};

/// The contracts that a record passes through, each with the record's type in it.
pub(crate) struct Disclosure(pub Vec<(Arc<Coverage>, NodeId)>);

impl Disclosure {
    /// Shows the harmless names in the path of `error`.
    #[cold]
    pub fn apply(&self, error: Error) -> Error {
        let path = self.path(error.segments());
        error.at(path)
    }

    /// The text of a path, with its harmless names shown.
    pub fn spell(&self, path: &[Segment]) -> String {
        spell(&self.path(path))
    }

    /// Whether a record is safe to show in clear.
    pub fn hides_nothing(&self) -> bool {
        let is_open = |(it, root): &(Arc<Coverage>, NodeId)| {
            !it.hides_everything()
                && it.roots(*root).and_then(|roots| it.holds_secrets(roots)).is_ok_and(|it| !it)
        };
        self.0.iter().all(is_open)
    }

    fn path(&self, path: &[Segment]) -> Vec<Segment> {
        let is_from_record = |it: &Segment| matches!(it, Segment::Member(_) | Segment::Key(_));
        if !path.iter().any(is_from_record) {
            return path.to_vec();
        }
        let mut shown = vec![self.0.iter().all(|(it, _)| !it.protects_anything()); path.len()];
        // A migration can make a key of any value, so between versions only the schemas' names count.
        let trusts_keys = self.0.len() == 1;
        for (coverage, root) in self.0.iter().filter(|_| shown.contains(&false)).collect::<Vec<_>>()
        {
            // Where the coverage cannot tell, the names stay hidden.
            let _ = coverage.mark_harmless(*root, path, trusts_keys, &mut shown);
        }
        path.iter()
            .zip(shown)
            .map(|(it, is_shown)| if is_shown { it.clone().shown() } else { it.clone() })
            .collect()
    }
}

impl Coverage {
    /// Whether a member's name is one that the schema declares at `places`, or a slip for one.
    pub(crate) fn is_schemas_name(&self, places: &[Place], name: &str) -> bool {
        places.iter().any(|place| {
            self.declares(place, name)
                || !self.hides_keys(place)
                    && self.declared_names(place).iter().any(|it| is_near_miss(it, name))
        })
    }

    fn mark_harmless(
        &self,
        root: NodeId,
        path: &[Segment],
        trusts_keys: bool,
        shown: &mut [bool],
    ) -> Result<()> {
        let mut places = self.roots(root)?;
        for (segment, is_shown) in path.iter().zip(shown) {
            places = match segment {
                Segment::Root => places,
                Segment::Item(index) => self.inside(&places, |it| match self.kind(it) {
                    // A decoder knows a map's entry by its position.
                    Some(crate::shape::Kind::Map { .. }) => self.other_members(it),
                    _ => self.item(it, *index),
                })?,
                Segment::Field(name) | Segment::ShownKey(name) => {
                    self.inside(&places, |it| self.member(it, name))?
                }
                Segment::Member(name) | Segment::Key(name) => {
                    let inside = self.inside(&places, |it| self.member(it, name))?;
                    let is_plain_key = || -> Result<bool> {
                        let is_map = inside.iter().any(Place::is_described);
                        let is_secret =
                            self.hides_everything() || places.iter().any(|it| self.hides_keys(it));
                        Ok(trusts_keys
                            && is_map
                            && !is_secret
                            && !self.holds_secrets(inside.clone())?)
                    };
                    *is_shown |= self.is_schemas_name(&places, name) || is_plain_key()?;
                    inside
                }
            };
        }
        Ok(())
    }
}
