//! A compiled expression: a tree with its paths laid out flat, its regular expressions and
//! signatures compiled, and a position wherever evaluation can fail.

mod builtins;
mod javascript;
mod signature;

pub(crate) use builtins::{Builtin, Family};
pub(crate) use javascript::compile_pattern;
pub(crate) use kafka_contracts_serdes::internal::support::pattern::Finder;
pub(crate) use signature::{Parameter, Signature};

/// An expression that is ready to run, on any thread.
pub(crate) struct Program {
    pub root: Node,
}

impl Drop for Program {
    fn drop(&mut self) {
        let root = std::mem::replace(&mut self.root, Node::Null);
        with_parser_stack(|| drop(root));
    }
}

/// Runs `work` on a stack that holds any walk of a tree as deep as the parser allows.
pub(crate) fn with_parser_stack<T>(work: impl FnOnce() -> T) -> T {
    const SIZE: usize = if cfg!(debug_assertions) { 64 << 20 } else { 16 << 20 };
    stacker::grow(SIZE, work)
}

/// A place in the source, in characters from 1.
pub(crate) type Position = usize;

/// A key and its value.
pub(crate) type Pair = [Node; 2];

pub(crate) enum Node {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    /// The digits of a literal that `f64` would round.
    LongNumber(String),
    String(String, Position),
    Regex(Box<Finder>),
    /// `$`.
    Context,
    /// `$$`.
    Root,
    /// A variable, and the built-in function that it names where it is not bound.
    Variable(String, Option<&'static Builtin>),
    Name(String, Position),
    Wildcard,
    Descendants,
    Path(Path),
    /// Filters after something that is not a path, and whether `[]` is among them.
    Filtered(Box<Node>, Vec<Stage>, bool),
    Negate(Box<Node>, Position),
    Binary(Box<Binary>),
    Bind(String, Box<Node>),
    /// A test and its two branches.
    Condition(Box<[Node; 3]>),
    /// Statements, and whether they bind a variable.
    Block(Vec<Node>, bool),
    /// An array constructor, and whether it is a step of a path.
    Array(Vec<Node>, bool),
    /// An object constructor, which groups the items of its input, or else of its context.
    Object(Option<Box<Node>>, Vec<Pair>),
    Lambda(Box<Lambda>),
    /// The location, the update and the deletions of `|…|…|`.
    Transform(Box<[Node; 3]>),
    Call(Box<Call>),
    /// The `?` of a partial application.
    Placeholder,
}

/// Steps with dots between them. It has at least one.
pub(crate) struct Path {
    pub steps: Vec<Step>,
    /// Whether a step has `[]`, so that a result of one item stays an array.
    pub keeps_array: bool,
    /// The first step that binds a variable. Each item carries its bindings from there on.
    pub first_binding: Option<usize>,
}

pub(crate) struct Step {
    pub node: Node,
    /// If there are any, the step sorts by these keys, ascending or not, and has no node.
    pub order: Vec<(Node, bool)>,
    /// Whether the node ends in a path whose bindings a later `%` needs.
    pub keeps_bindings: bool,
    pub stages: Vec<Stage>,
    /// The variable of `@`.
    pub focus: Option<String>,
    /// The variable of `#`.
    pub index: Option<String>,
    /// The variables through which later `%` operators read this step's context.
    pub ancestors: Vec<String>,
}

pub(crate) enum Stage {
    Filter(Node),
    /// A `#` after a filter.
    Index(String),
}

pub(crate) struct Binary {
    pub op: BinaryOp,
    pub left: Node,
    pub right: Node,
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Equal,
    NotEqual,
    LessThan,
    LessThanOrEqual,
    GreaterThan,
    GreaterThanOrEqual,
    In,
    And,
    Or,
    Concatenate,
    Range,
    /// `??`.
    Coalesce,
    /// `?:`.
    Default,
    /// `~>`.
    ChainPipe,
}

pub(crate) struct Lambda {
    pub parameters: Vec<String>,
    pub signature: Option<Signature>,
    pub body: Node,
}

pub(crate) struct Call {
    pub callee: Node,
    pub arguments: Vec<Node>,
    pub is_partial: bool,
    pub position: Position,
}

impl Node {
    /// The node without the filters after it.
    pub fn unfiltered(&self) -> &Self {
        if let Self::Filtered(value, ..) = self { value } else { self }
    }

    pub fn unfiltered_mut(&mut self) -> &mut Self {
        if let Self::Filtered(value, ..) = self { value } else { self }
    }

    /// Whether it is `$` or `$$`, which are the same outside any path step.
    pub fn is_root(&self) -> bool {
        matches!(self, Self::Context | Self::Root)
    }
}

impl Path {
    /// Whether it only selects, with no filter, sort or binding.
    pub fn is_bare(&self) -> bool {
        let is_bare = |step: &Step| step.stages.is_empty() && step.order.is_empty();
        !self.keeps_array && self.first_binding.is_none() && self.steps.iter().all(is_bare)
    }

    pub fn only_name(&self) -> Option<&str> {
        match &self.steps[..] {
            [Step { node: Node::Name(name, _), .. }] if self.is_bare() => Some(name),
            _ => None,
        }
    }
}

impl Step {
    pub fn new(node: Node) -> Self {
        let (order, keeps_bindings, stages, focus, index, ancestors) = Default::default();
        Self { node, order, keeps_bindings, stages, focus, index, ancestors }
    }
}
