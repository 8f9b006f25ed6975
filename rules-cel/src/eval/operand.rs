//! The inputs of a closure. The usual ones are fetched in line, without a call.

use kafka_contracts_serdes::{
    ValueRef,
    internal::{FieldKey, ValueRefExt},
};

use super::{Fault, general};
use crate::{
    runtime::{FieldVariable, Map, Run, Scope, Val, read},
    syntax::SiteId,
};

pub(super) type Compute =
    Box<dyn for<'a> Fn(&Run<'a>, &Scope<'_, 'a>) -> Result<Val<'a>, Fault> + Send + Sync>;

pub(crate) enum Operand {
    /// A variable, this many scopes out, and the fields that are selected from it in turn.
    Path(usize, Vec<Step>),
    Constant(usize),
    Field(FieldVariable),
    Computed(Compute),
}

/// The selection of one field.
pub(crate) struct Step {
    pub key: FieldKey,
    /// Where the name lies among the constants.
    pub name: usize,
    pub site: SiteId,
}

impl Operand {
    pub(super) fn computed(
        compute: impl for<'a> Fn(&Run<'a>, &Scope<'_, 'a>) -> Result<Val<'a>, Fault>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self::Computed(Box::new(compute))
    }

    // Inlined into every closure, a debug build's frames would be huge.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get<'a>(&self, run: &Run<'a>, scope: &Scope<'_, 'a>) -> Result<Val<'a>, Fault> {
        match self {
            Self::Path(distance, steps) => match (steps.last(), self.view(scope)) {
                (None, _) => Ok(*scope.get(*distance)),
                (Some(last), Some(view)) => read(run, view).map_err(|it| it.at(last.site, &[])),
                _ => follow(steps, run, scope.get(*distance)),
            },
            Self::Constant(index) => Ok(run.constants[*index].view()),
            Self::Field(variable) => Ok(run.field_variable(*variable)),
            Self::Computed(compute) => compute(run, scope),
        }
    }

    /// The part of the record that it names, if each field is where it was the first time.
    #[inline(always)]
    pub fn view<'a>(&self, scope: &Scope<'_, 'a>) -> Option<ValueRef<'a>> {
        let Self::Path(distance, steps) = self else { return None };
        let Val::Map(Map::View(from)) = scope.get(*distance) else { return None };
        let mut view = *from;
        for step in steps {
            view = view.remembered_field(&step.key)?;
        }
        Some(view)
    }
}

#[inline(never)]
fn follow<'a>(steps: &[Step], run: &Run<'a>, from: &Val<'a>) -> Result<Val<'a>, Fault> {
    steps.iter().try_fold(*from, |value, step| step.take(run, value))
}

impl Step {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn take<'a>(&self, run: &Run<'a>, from: Val<'a>) -> Result<Val<'a>, Fault> {
        if let Val::Map(map) = from
            && let Some(field) = map.quick_field(&self.key)
        {
            return read(run, field).map_err(|cause| cause.at(self.site, &[]));
        }
        general::select(run, self.site, from, self.name)
    }
}
