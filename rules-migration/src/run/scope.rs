//! Variables.

use std::{cell::Cell, iter::successors};

use super::{Answer, Item, Run};

/// Where a node is evaluated.
#[derive(Clone, Copy)]
pub(super) struct Env<'a> {
    /// The value of `$`.
    pub context: Item<'a>,
    pub scope: Scope<'a>,
}

pub(super) type Scope<'a> = &'a Frame<'a>;

/// The variables of a block, a call or one item of a path.
#[derive(Default)]
pub(super) struct Frame<'a> {
    parent: Option<Scope<'a>>,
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

impl<'a> Frame<'a> {
    pub fn at(&'a self, context: Item<'a>) -> Env<'a> {
        Env { context, scope: self }
    }

    /// The bindings of this scope and of each one around it.
    pub fn levels(&'a self) -> impl Iterator<Item = Bindings<'a>> {
        successors(Some(self), |scope| scope.parent).map(|scope| scope.bindings.get())
    }
}

impl<'a> Run<'a> {
    pub fn scope(&self, parent: Scope<'a>, own: Bindings<'a>) -> Answer<Scope<'a>> {
        self.alloc(Frame { parent: Some(parent), bindings: own.into() })
    }

    pub fn add(&self, list: &mut Bindings<'a>, name: &'a str, value: Item<'a>) -> Answer<()> {
        self.alloc((name, value, *list)).map(|newest| *list = Bindings(Some(newest)))
    }

    pub fn bind(&self, scope: Scope<'a>, name: &'a str, value: Item<'a>) -> Answer<()> {
        let mut list = scope.bindings.get();
        self.add(&mut list, name, value).map(|()| scope.bindings.set(list))
    }

    pub fn variable(&self, scope: Scope<'a>, name: &str) -> Answer<Option<Item<'a>>> {
        let mut passed = 0;
        let found = scope.levels().find_map(|bindings| {
            passed += 1;
            bindings.iter().inspect(|_| passed += 1).find(|(bound, _)| *bound == name)
        });
        self.meter.spend(passed * (1 + name.len() as u64 / 64) / 4, 0)?;
        Ok(found.map(|(_, value)| value))
    }
}
