//! Traces what builds objects and what adds, replaces and drops their members.

use std::{collections::BTreeSet, rc::Rc};

use kafka_contracts_serdes::internal::lineage::{Kept, Step, Trace, Untraceable};

use super::{Abstract, Known, Scope, Traced, Walk, value::Members};
use crate::program::{Node, Pair, Step as PathStep};

/// The parts of `|location|update, delete|` that apply to each target.
#[derive(Clone, Copy)]
pub(super) struct Edit<'a> {
    pub update: &'a Node,
    pub delete: &'a Node,
}

/// What a transform's location selects.
#[derive(Clone, Copy)]
struct Targets {
    is_filtered: bool,
    /// It is the input itself, and not the items of a member.
    is_input: bool,
}

impl<'a> Walk<'a, '_> {
    pub(super) fn object(&mut self, pairs: &'a [Pair], scope: &Scope<'a>) -> Traced<'a> {
        let (mut trace, mut members, mut is_named) = (Trace::default(), Members::default(), true);
        for [key, value] in pairs {
            let (key, value) = (self.trace(key, scope)?, self.trace(value, scope)?);
            let member = if let Known::Literal(name) = key.known {
                self.tracer.pay(name.len() / 64)?;
                members.named.insert(name.to_owned());
                members.defined.extend(value.is_defined.then(|| name.to_owned()));
                value.data()?.inside(&Step::Member(name.to_owned()))
            } else {
                is_named = false;
                let key = self.tracer.compute(&key.trace, Kept::Part).inside(&Step::Key);
                value.data()?.partly().inside(&Step::Any).and(key)
            };
            self.tracer.pay_for(&member)?;
            trace.add(member);
        }
        let known = if is_named { Known::Object(Rc::new(members)) } else { Known::Nothing };
        Ok(Abstract { trace, known, is_defined: true })
    }

    /// `$merge(objects)`.
    pub(super) fn merge(&mut self, objects: &Abstract<'a>) -> Traced<'a> {
        let Known::Array(objects) = &objects.known else {
            return Ok(objects.trace.items().partly().into());
        };
        let mut merged = Trace::default();
        for object in objects.iter() {
            merged = self.overlay(&merged, object)?;
        }
        Ok(Abstract { is_defined: true, ..merged.into() })
    }

    /// `$sift(object, test)`. The test is tried on each name that it mentions, and on any other.
    pub(super) fn sift(&mut self, object: &Abstract<'a>, test: &Abstract<'a>) -> Traced<'a> {
        let (members, first) = (&object.trace, self.compared_names.len());
        let other = Abstract {
            trace: members.through_lists().keys(),
            ..Abstract::constant(Known::OtherName)
        };
        let value = members.through_lists().children().into();
        let others = self.passes(test, vec![value, other, object.clone()])?;
        let names: BTreeSet<_> = self.compared_names[first..].iter().copied().collect();
        let (mut sifted, mut set_apart) = (Trace::default(), BTreeSet::new());
        for name in names {
            let (member, key) =
                (self.member(members, name)?, Abstract::constant(Known::Literal(name)));
            let passes = self.passes(test, vec![member.clone().into(), key, object.clone()])?;
            if passes != others {
                set_apart.insert(name.to_owned());
                sifted.add(if_kept(member, passes).inside(&Step::Member(name.to_owned())));
            }
        }
        Ok(sifted.and(if_kept(self.without(members, &set_apart)?, others)).into())
    }

    /// `input ~> |location|update, delete|`.
    pub(super) fn transform(
        &mut self,
        input: &Trace,
        location: &'a Node,
        edit: Edit<'a>,
        scope: &Scope<'a>,
    ) -> Traced<'a> {
        let targets = self.trace(location, &scope.at(input.clone()))?.data()?.items();
        let steps = match location {
            Node::Context => Some(&[][..]),
            Node::Path(path)
                if path.first_binding.is_none() && path.steps.iter().all(is_member) =>
            {
                Some(&*path.steps)
            }
            _ => None,
        };
        if let Some(steps) = steps {
            let is_filtered = steps.iter().any(|step| !step.stages.is_empty());
            let is_input = !steps.iter().any(|step| matches!(step.node, Node::Name(..)));
            return self.edit_at(input, steps, Targets { is_filtered, is_input }, edit, scope);
        }
        let (update, _) = self.changes(edit, &scope.at(targets))?;
        Ok(input.partly().and(update.trace.unstructured(Kept::Part)).into())
    }

    fn edit_at(
        &mut self,
        value: &Trace,
        steps: &'a [PathStep],
        which: Targets,
        edit: Edit<'a>,
        scope: &Scope<'a>,
    ) -> Traced<'a> {
        self.nested(|walk| match steps {
            [] => {
                let (update, deleted) = walk.changes(edit, &scope.at(value.clone()))?;
                let updated = walk.overlay(value, &update)?;
                let edited = match deleted {
                    Some(names) => walk.without(&updated, &names)?,
                    None => updated.partly(),
                };
                // An object in a list inside a list is no target.
                let edited =
                    edited.and(value.under_lists(1 + usize::from(which.is_input)).partly());
                Ok(if which.is_filtered { edited.or(value) } else { edited }.into())
            }
            [PathStep { node: Node::Name(name, _), .. }, rest @ ..] => {
                let targets = walk.member(value, name)?.items();
                let edited = walk.edit_at(&targets, rest, which, edit, scope)?.trace;
                let edited = edited.inside(&Step::Item).inside(&Step::Member(name.clone()));
                Ok(walk.without(value, &BTreeSet::from([name.clone()]))?.and(edited).into())
            }
            [_, rest @ ..] => walk.edit_at(value, rest, which, edit, scope),
        })
    }

    /// The update of a target, and the names to delete from it if they are literals.
    fn changes(
        &mut self,
        edit: Edit<'a>,
        target: &Scope<'a>,
    ) -> Result<(Abstract<'a>, Option<BTreeSet<String>>), Untraceable> {
        let update = self.trace(edit.update, target)?;
        if let Node::Undefined = edit.delete {
            return Ok((update, Some(BTreeSet::new())));
        }
        let names = self.trace(edit.delete, target)?;
        self.tracer.read(&names.trace);
        Ok((update, names.literals().map(|names| names.into_iter().map(str::to_owned).collect())))
    }

    /// The members of `upper`, and those of `lower` that it lacks.
    fn overlay(&mut self, lower: &Trace, upper: &Abstract<'a>) -> Result<Trace, Untraceable> {
        let Known::Object(members) = &upper.known else {
            self.tracer.pay_for(lower)?;
            self.tracer.pay_for(&upper.trace)?;
            return Ok(lower.partly().and(upper.data()?.clone()));
        };
        let mut result = self.without(lower, &members.named)?;
        // A member whose new value is undefined keeps its old one.
        for name in members.named.difference(&members.defined) {
            result.add(self.member(lower, name)?.partly().inside(&Step::Member(name.clone())));
        }
        self.tracer.pay_for(&upper.trace)?;
        Ok(result.and(upper.trace.clone()))
    }

    fn without(&mut self, object: &Trace, names: &BTreeSet<String>) -> Result<Trace, Untraceable> {
        self.tracer.pay_to_drop(object, names).map(|()| object.without(names))
    }
}

/// Whether the step is a name or `$`, with filters at most.
fn is_member(step: &PathStep) -> bool {
    matches!(step.node, Node::Context | Node::Name(..))
}

fn if_kept(value: Trace, is_kept: Option<bool>) -> Trace {
    match is_kept {
        Some(true) => value,
        Some(false) => Trace::default(),
        None => value.partly(),
    }
}
