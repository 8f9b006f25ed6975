//! Variables.

use std::{cell::Cell, iter::successors};

use super::{Answer, Item, Run};

/// The variables of a block, a call or one item of a path.
#[derive(Default)]
pub(super) struct Scope<'a> {
    parent: Option<&'a Scope<'a>>,
    bindings: Cell<Bindings<'a>>,
}

/// A list of variables, the newest first. Lists share their older parts.
#[derive(Clone, Copy, Default)]
pub(super) struct Bindings<'a>(Option<&'a (&'a str, Item<'a>, Bindings<'a>)>);

impl<'a> Bindings<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a str, Item<'a>)> {
        successors(self.0, |(_, _, older)| older.0).map(|&(name, value, _)| (name, value))
    }
}

impl<'a> Scope<'a> {
    /// The bindings of this scope and of each one around it.
    pub fn levels(&'a self) -> impl Iterator<Item = Bindings<'a>> {
        successors(Some(self), |scope| scope.parent).map(|scope| scope.bindings.get())
    }
}

impl<'a> Run<'a> {
    pub(super) fn scope(&self, parent: &'a Scope<'a>, own: Bindings<'a>) -> Answer<&'a Scope<'a>> {
        self.alloc(Scope { parent: Some(parent), bindings: own.into() })
    }

    pub(super) fn with_binding(
        &self,
        older: Bindings<'a>,
        name: &'a str,
        value: Item<'a>,
    ) -> Answer<Bindings<'a>> {
        Ok(Bindings(Some(self.alloc((name, value, older))?)))
    }

    pub(super) fn bind(&self, scope: &Scope<'a>, name: &'a str, value: Item<'a>) -> Answer<()> {
        scope.bindings.set(self.with_binding(scope.bindings.get(), name, value)?);
        Ok(())
    }

    pub(super) fn variable(&self, scope: &'a Scope<'a>, name: &str) -> Answer<Option<Item<'a>>> {
        let mut passed = 0;
        let found = scope.levels().find_map(|bindings| {
            passed += 1;
            bindings.iter().inspect(|_| passed += 1).find(|(bound, _)| *bound == name)
        });
        self.meter.spend(passed * (1 + name.len() as u64 / 64) / 4, 0)?;
        Ok(found.map(|(_, value)| value))
    }
}
