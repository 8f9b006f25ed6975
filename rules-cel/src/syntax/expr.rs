//! The tree that the evaluators and the schema check work on.

use std::sync::Arc;

use super::source::Source;
use crate::{
    functions::{Comparison, Function},
    runtime::{Constant, FieldVariable, pattern::Pattern},
};

/// A turn of a loop costs a step, and one more for each this many nodes of its body.
pub(crate) const NODES_PER_STEP: usize = 8;

/// A rule's expression.
pub(crate) struct Tree {
    pub source: Source,
    pub guard: Option<Expr>,
    pub body: Expr,
    pub constants: Vec<Constant>,
    pub sites: Vec<Site>,
    /// Whether it has `null`, `null_type` or the type name `'NULL'`, and so expects to meet a null.
    pub mentions_null: bool,
}

impl Tree {
    pub fn reads(&self, variable: FieldVariable) -> bool {
        let mut parts = self.guard.iter().chain([&self.body]);
        parts.any(|part| part.inputs.contains(Inputs::field(variable)))
    }
}

/// A position in [`Tree::sites`].
pub(crate) type SiteId = u32;

/// A place in the source that an error can point at.
pub(crate) struct Site {
    pub offset: usize,
    pub label: Box<str>,
}

#[derive(Clone)]
pub(crate) struct Expr {
    pub op: Op,
    pub operands: Vec<Expr>,
    pub site: SiteId,
    /// What it reads besides variables.
    pub inputs: Inputs,
    /// How many scopes out its farthest variable lies, plus one; 0 if it has none but its own.
    reach: usize,
    /// How many nodes it has.
    pub size: usize,
}

#[derive(Clone)]
pub(crate) enum Op {
    Constant(usize),
    /// The variable that lies this many scopes out.
    Variable(usize),
    Field(FieldVariable),
    Now,
    /// `operand.name`; the name is a constant.
    Select(usize),
    Has(usize),
    Not,
    /// `||` over all operands if `decisive` is true, else `&&`.
    Logic {
        decisive: bool,
    },
    /// `condition ? a : b`.
    Choose,
    Compare(Comparison),
    /// A function or operator. The receiver of a method is its first operand.
    Call(&'static Function),
    /// `matches` with a literal pattern.
    Matches(Arc<Pattern>),
    List,
    /// Keys and values in turn.
    Map,
    /// A value, and an expression that has it as a variable.
    Bind,
    /// A range, and a test of each item.
    Quantify(Quantifier, Loop),
    /// A range, a test of each item, and what is made of those that pass.
    Collect(Loop),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quantifier {
    All,
    Some,
    ExactlyOne,
}

#[derive(Clone, Copy)]
pub(crate) struct Loop {
    pub site: SiteId,
    /// What one turn costs.
    pub steps: usize,
}

/// A set of field variables, and the clock.
#[derive(Clone, Copy)]
pub(crate) struct Inputs(u8);

impl Expr {
    pub fn new(op: Op, operands: Vec<Self>, site: SiteId) -> Self {
        let (mut inputs, mut reach, mut size) = (Inputs::NONE, 0, 1);
        match op {
            Op::Variable(distance) => reach = distance + 1,
            Op::Field(variable) => inputs = Inputs::field(variable),
            Op::Now => inputs = Inputs::CLOCK,
            _ => {}
        }
        let binds = matches!(op, Op::Bind | Op::Quantify(..) | Op::Collect(_));
        for (index, operand) in operands.iter().enumerate() {
            inputs = inputs.and(operand.inputs);
            reach = reach.max(operand.reach.saturating_sub(usize::from(binds && index > 0)));
            size += operand.size;
        }
        Self { op, operands, site, inputs, reach, size }
    }

    /// Whether it can be evaluated with nothing but `known`.
    pub fn needs_only(&self, known: Inputs) -> bool {
        self.reach == 0 && known.contains(self.inputs)
    }

    /// Its operands, if it is a call of the function called `name`.
    pub fn arguments_of(&self, name: &str) -> Option<&[Self]> {
        matches!(self.op, Op::Call(function) if function.name == name).then_some(&self.operands)
    }
}

impl Inputs {
    pub const NONE: Self = Self(0);
    const CLOCK: Self = Self(1 << 7);

    pub fn field(variable: FieldVariable) -> Self {
        Self(1 << variable as u8)
    }

    pub fn and(self, more: Self) -> Self {
        Self(self.0 | more.0)
    }

    pub fn contains(self, part: Self) -> bool {
        self.0 & part.0 == part.0
    }
}
