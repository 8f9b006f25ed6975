//! The inputs of a closure. The usual ones are fetched in line, without a call.

use kafka_contracts_serdes::FieldKey;

use super::{Fault, Run, Scope, general};
use crate::{
    syntax::{FieldVariable, SiteId},
    value::{Val, read},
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
            Self::Path(distance, steps) => {
                let mut value = *scope.get(*distance);
                for step in steps {
                    value = step.take(run, value)?;
                }
                Ok(value)
            }
            Self::Constant(index) => Ok(run.constants[*index].view()),
            Self::Field(variable) => Ok(run.field_variable(*variable)),
            Self::Computed(compute) => compute(run, scope),
        }
    }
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
