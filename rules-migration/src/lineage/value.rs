//! What stands for a value, and for the variables in scope, while an expression is traced.

use std::{collections::BTreeSet, rc::Rc};

use kafka_contracts_serdes::internal::lineage::{Trace, Untraceable};

use super::Traced;
use crate::program::{Builtin, Node};

#[derive(Clone, Default)]
pub(super) struct Abstract<'a> {
    pub trace: Trace,
    pub known: Known<'a>,
    /// Whether it is sure not to be undefined.
    pub is_defined: bool,
}

/// What holds of a value in every record that defines it.
#[derive(Clone, Default)]
pub(super) enum Known<'a> {
    #[default]
    Nothing,
    Number,
    Text,
    Literal(&'a str),
    /// A member's name that differs from every literal which it is compared with.
    OtherName,
    Truth(bool),
    /// The elements of an array constructor.
    Array(Rc<[Abstract<'a>]>),
    /// The members that an object constructor names, and those of them that it is sure to have.
    Object(Rc<Members>),
    Function(Rc<Function<'a>>),
}

#[derive(Default)]
pub(super) struct Members {
    pub named: BTreeSet<String>,
    pub defined: BTreeSet<String>,
}

pub(super) enum Function<'a> {
    Builtin(&'static Builtin),
    Lambda { params: &'a [String], body: &'a Node, scope: Scope<'a> },
    Regex,
    Transform(&'a [Node; 3], Scope<'a>),
}

/// The context `$` and the variables.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub context: Rc<Abstract<'a>>,
    innermost: Option<Rc<Binding<'a>>>,
}

struct Binding<'a> {
    name: &'a str,
    value: Abstract<'a>,
    outer: Option<Rc<Binding<'a>>>,
    /// How many bindings there are, with this one.
    count: usize,
}

/// Finding and dropping a binding take time and stack in proportion to this.
const MOST_BINDINGS: usize = 512;

impl<'a> Abstract<'a> {
    pub fn constant(known: Known<'a>) -> Self {
        Self { trace: Trace::default(), known, is_defined: true }
    }

    pub fn function(function: Function<'a>) -> Self {
        Self::constant(Known::Function(Rc::new(function)))
    }

    /// Its trace, for a place that only data is followed through, such as a member or a branch.
    pub fn data(&self) -> Result<&Trace, Untraceable> {
        if matches!(self.known, Known::Function(_)) { Err(Untraceable) } else { Ok(&self.trace) }
    }

    /// This value in some records, and `other` in the rest.
    pub fn or(&self, other: &Self) -> Traced<'a> {
        let is_defined = self.is_defined && other.is_defined;
        Ok(Self { is_defined, ..self.data()?.or(other.data()?).into() })
    }

    pub fn truth(&self) -> Option<bool> {
        if let Known::Truth(truth) = self.known { Some(truth) } else { None }
    }

    /// The strings that it consists of, if it is a literal string or an array of them.
    pub fn literals(&self) -> Option<Vec<&'a str>> {
        let literal = |value: &Self| match value.known {
            Known::Literal(text) => Some(text),
            _ => None,
        };
        match &self.known {
            Known::Array(elements) => elements.iter().map(literal).collect(),
            _ => literal(self).map(|text| vec![text]),
        }
    }
}

impl From<Trace> for Abstract<'_> {
    fn from(trace: Trace) -> Self {
        Self { trace, ..Self::default() }
    }
}

impl<'a> Scope<'a> {
    pub fn root() -> Self {
        Self { context: Rc::new(Trace::message().into()), innermost: None }
    }

    pub fn at(&self, context: impl Into<Abstract<'a>>) -> Self {
        Self { context: Rc::new(context.into()), innermost: self.innermost.clone() }
    }

    pub fn bind(&mut self, name: &'a str, value: Abstract<'a>) -> Result<(), Untraceable> {
        let outer = self.innermost.take();
        let count = 1 + outer.as_ref().map_or(0, |outer| outer.count);
        self.innermost = Some(Rc::new(Binding { name, value, outer, count }));
        if count > MOST_BINDINGS { Err(Untraceable) } else { Ok(()) }
    }

    pub fn get(&self, name: &str) -> Option<&Abstract<'a>> {
        let mut bindings =
            std::iter::successors(self.innermost.as_deref(), |binding| binding.outer.as_deref());
        bindings.find(|binding| binding.name == name).map(|binding| &binding.value)
    }
}
