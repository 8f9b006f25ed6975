//! Marks the members that `Debug` must hide.
//!
//! A type may stand in several places, and cannot know which. So a member that is protected in one
//! of them is hidden in all.

use std::collections::HashSet;

use kafka_contracts_serdes::{
    Format, Result,
    internal::{
        coverage::{Coverage, Identity, Place},
        shape::NodeId,
    },
};

use super::model::{Body, Definition, Member, Model, Role, Type};

pub(super) fn mark(
    model: &mut Model,
    coverage: &Coverage,
    roots: &[(usize, NodeId)],
) -> Result<()> {
    let mut walk = Walk { coverage, pending: Vec::new(), seen: HashSet::new() };
    for &(position, node) in roots {
        let is_enum = matches!(model.types[position].body, Body::Symbols(_));
        model.types[position].is_secret |= is_enum && walk.holds_secrets(coverage.roots(node)?)?;
        walk.enter(position, coverage.roots(node)?);
    }
    while let Some((position, places)) = walk.pending.pop() {
        let is_any =
            model.types[position].names.last().is_some_and(|it| it == "google protobuf Any");
        for at in 0..model.types[position].body.members().len() {
            let member = &model.types[position].body.members()[at];
            let inner = match member.role {
                Role::Field(_) | Role::OptionalProperty => {
                    coverage.inside(&places, |it| coverage.member(it, &member.name))?
                }
                Role::OtherProperties | Role::Oneof | Role::Branch(None) => places.clone(),
                Role::Branch(Some(_)) => {
                    places.iter().filter(|it| walk.is_branch(it, &member.name)).cloned().collect()
                }
            };
            let is_secret = match member.role {
                // They may be declared, with tags, in a branch that has no field of its own.
                Role::OtherProperties => walk.holds_secrets(inner)?,
                _ if is_any => walk.holds_secrets(places.clone())?,
                _ => walk.shows_secrets(model, &member.kind, inner)?,
            };
            model.types[position].body.members_mut()[at].is_secret |= is_secret;
        }
    }
    for position in 0..model.types.len() {
        model.types[position].is_secret |= has_secret_discriminator(model, position);
    }
    Ok(())
}

/// The variant of a JSON choice tells the constant that its branch has.
fn has_secret_discriminator(model: &Model, position: usize) -> bool {
    let body = |member: &Member| member.kind.held_inline().map(|it| &model.types[it].body);
    let is_secret_symbol = |it: &Member| it.is_secret && matches!(body(it), Some(Body::Symbols(_)));
    let Definition { format: Format::Json, body: Body::Choice(branches), .. } =
        &model.types[position]
    else {
        return false;
    };
    branches.iter().any(|it| {
        is_secret_symbol(it) || body(it).is_some_and(|it| it.members().iter().any(is_secret_symbol))
    })
}

struct Walk<'a> {
    coverage: &'a Coverage,
    pending: Vec<(usize, Vec<Place>)>,
    seen: HashSet<(usize, Identity)>,
}

impl Walk<'_> {
    fn enter(&mut self, position: usize, mut places: Vec<Place>) {
        places.retain(|place| self.seen.insert((position, self.coverage.identity(place))));
        if !places.is_empty() {
            self.pending.push((position, places));
        }
    }

    /// It goes by the label, since a type that contracts share has other positions in each.
    fn is_branch(&self, place: &Place, label: &str) -> bool {
        place
            .node()
            .is_some_and(|node| self.coverage.loaded().schema.shape[node].kind.label() == label)
    }

    /// Whether the `Debug` output of a value has a secret that no generated type inside it hides.
    fn shows_secrets(&mut self, model: &Model, kind: &Type, places: Vec<Place>) -> Result<bool> {
        let coverage = self.coverage;
        match kind {
            Type::Named(position) if !matches!(model.types[*position].body, Body::Symbols(_)) => {
                self.enter(*position, places);
                Ok(false)
            }
            Type::Named(_) | Type::Scalar(_) => self.holds_secrets(places),
            Type::Optional(inner) => self.shows_secrets(model, inner, places),
            Type::List(item) => {
                self.shows_secrets(model, item, coverage.inside(&places, |it| coverage.items(it))?)
            }
            Type::Map(_, value) => {
                let hides_keys = |it: &Place| {
                    coverage.hides_keys(it) || self.goes_by_tags() && !it.tags.is_empty()
                };
                // In JSON, a tag path or a branch may single out a member of what the type takes for a map.
                let is_hidden = coverage.hides_everything()
                    || places.iter().any(hides_keys)
                    || places.iter().any(|it| it.node().is_none())
                        && self.holds_secrets(places.clone())?;
                let values = coverage.inside(&places, |it| coverage.other_members(it))?;
                Ok(self.shows_secrets(model, value, values)? || is_hidden)
            }
        }
    }

    fn holds_secrets(&self, places: Vec<Place>) -> Result<bool> {
        match self.goes_by_tags() {
            true => self.coverage.search(places, |place| Ok(!place.tags.is_empty())),
            false => Ok(self.coverage.hides_everything() || self.coverage.holds_secrets(places)?),
        }
    }

    /// A contract that protects nothing itself may get its rules from the registry, so any tag counts.
    fn goes_by_tags(&self) -> bool {
        !self.coverage.protects_anything()
    }
}
