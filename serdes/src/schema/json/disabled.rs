//! Stands in for the validator, in a build without the `json-schema` feature.

use std::sync::Arc;

use crate::{
    Contract, Format, Limits, Result,
    record::{Cell, Tape},
    schema::Schema,
};

/// No schema is ever compiled.
pub(crate) enum Test {}

impl Test {
    pub fn passes(&self, _: &Tape<'_>, _: &Cell<'_>) -> Result<bool> {
        match *self {}
    }

    pub fn passes_but_for_strings(&self, _: &Tape<'_>, _: &Cell<'_>) -> Result<bool> {
        match *self {}
    }

    pub fn check(&self, _: &Tape<'_>, _: &Cell<'_>) -> Result<()> {
        match *self {}
    }
}

impl super::JsonSchema {
    pub fn parse(_: &str, _: &[(String, Contract)], _: &Limits) -> Result<Schema> {
        Err(Format::Json.disabled())
    }

    pub fn branch_test(&self, _: usize) -> Result<Arc<Test>> {
        match self.test {}
    }

    pub fn pattern_test(&self, _: &str) -> Result<Test> {
        match self.test {}
    }
}
