//! The validation rules inside a schema: `confluent:rules`.

use kafka_contracts_serdes::{
    Result, ValueRef,
    internal::{InlineCheck, InlineVerdict},
};

use crate::{
    eval::{Body, Fault, Program},
    runtime::{Arena, Cause, Run, Scope, Val},
};

pub(super) struct Inline {
    program: Program,
    body: Body,
}

impl Inline {
    pub fn new(program: Program) -> Self {
        Self { body: program.compile_body(), program }
    }

    fn judge<'a>(&self, run: &Run<'a>, this: ValueRef<'a>) -> Result<InlineVerdict, Fault> {
        let scope = Scope::root(self.program.read(run, this)?);
        Ok(match self.body.evaluate(run, &scope)? {
            Val::Bool(true) | Val::Str("") => InlineVerdict::Valid,
            Val::Bool(false) => InlineVerdict::Invalid,
            Val::Str(text) if self.program.spells_out(text) => {
                InlineVerdict::Explained(text.into())
            }
            Val::Str(text) => InlineVerdict::Computed(text.into()),
            other => return Err(self.program.fault(Cause::NotVerdict, &[other])),
        })
    }
}

impl InlineCheck for Inline {
    fn check(&self, this: ValueRef<'_>, steps_spent: &mut u64) -> Result<InlineVerdict> {
        let arena = Arena::default();
        self.program
            .share_budget(self.program.start(&arena), steps_spent, |run| self.judge(run, this))
    }
}
