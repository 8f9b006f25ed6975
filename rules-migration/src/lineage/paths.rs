//! Traces paths, with their filters and bindings.

use kafka_contracts_serdes::internal::lineage::{Step, Trace, Untraceable};

use super::{Abstract, Known, Scope, Traced, Walk};
use crate::program::{Node, Path, Stage};

impl<'a> Walk<'a, '_> {
    pub(super) fn path(&mut self, path: &'a Path, scope: &Scope<'a>) -> Traced<'a> {
        let (mut scope, mut value) = (scope.clone(), (*scope.context).clone());
        for (at, step) in path.steps.iter().enumerate() {
            let input = value;
            for label in &step.ancestors {
                self.bind_in_path(&mut scope, label, input.trace.items().into())?;
            }
            value = self.nested(|walk| match &step.node {
                _ if !step.order.is_empty() => {
                    let each = scope.at(input.data()?.items());
                    step.order.iter().try_for_each(|(key, _)| walk.test(key, &each).map(drop))?;
                    Ok(input.trace.clone().into())
                }
                node if at == 0 => walk.trace(node, &scope),
                node => walk.step(node, input.data()?, &scope).map(Abstract::from),
            })?;
            if let Some(name) = &step.index {
                self.bind_in_path(&mut scope, name, Abstract::constant(Known::Number))?;
            }
            if let Some(name) = &step.focus {
                self.bind_in_path(&mut scope, name, value.data()?.items().into())?;
                value = input.trace.partly().into();
            }
            self.filter(&mut value, &step.stages, &mut scope)?;
        }
        if path.keeps_array { Ok(value.data()?.clone().into()) } else { Ok(value) }
    }

    /// Applies the stages of a step to its value.
    pub(super) fn filter(
        &mut self,
        value: &mut Abstract<'a>,
        stages: &'a [Stage],
        scope: &mut Scope<'a>,
    ) -> Result<(), Untraceable> {
        for stage in stages {
            let items = value.data()?;
            self.tracer.pay_for(items)?;
            *value = match stage {
                Stage::Filter(test) => {
                    self.test(test, &scope.at(items.items()))?;
                    items.partly().into()
                }

                Stage::Index(name) => {
                    self.bind_in_path(scope, name, Abstract::constant(Known::Number))?;
                    continue;
                }
            };
        }
        Ok(())
    }

    /// A step after the first, which is evaluated for each item of `input`.
    fn step(
        &mut self,
        node: &'a Node,
        input: &Trace,
        scope: &Scope<'a>,
    ) -> Result<Trace, Untraceable> {
        let each = match node {
            Node::Name(name, _) => return Ok(input.member(name)),
            Node::Wildcard => input.through_lists().children(),
            _ => self.trace(node, &scope.at(input.items()))?.data()?.clone(),
        };
        Ok(each.inside(&Step::Item))
    }

    /// Such a binding lasts into a grouping that follows the path. There it is not found,
    /// so it must not hide a variable that would be.
    fn bind_in_path(
        &self,
        scope: &mut Scope<'a>,
        name: &'a str,
        value: Abstract<'a>,
    ) -> Result<(), Untraceable> {
        if self.variable(name, scope).is_ok() { Err(Untraceable) } else { scope.bind(name, value) }
    }
}
