//! A compiled expression: a tree with its paths laid out flat, its regular expressions and
//! signatures compiled, and a position wherever evaluation can fail.

mod builtins;
mod compile;
mod pattern;
mod signature;

use jsonata_core::ast::BinaryOp;

pub(crate) use builtins::{Builtin, Family};
pub(crate) use pattern::Pattern;
pub(crate) use signature::{Parameter, Signature};

use crate::syntax::with_parser_stack;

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

/// A place in the source, in characters from 1.
pub(crate) type Position = Option<usize>;

/// A key and its value.
pub(crate) type Pair = [Node; 2];

pub(crate) enum Node {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    /// The digits of a literal that `f64` would round.
    LongNumber(String),
    String(String),
    Regex(Box<Pattern>),
    /// `$`.
    Context,
    /// `$$`.
    Root,
    /// A variable, and the built-in function that it names where it is not bound.
    Variable(String, Option<&'static Builtin>),
    Name(String),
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

#[derive(Default)]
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
    /// The variable through which a later `%` reads this step's context.
    pub ancestor: Option<String>,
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
}
