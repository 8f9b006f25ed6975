//! Shorthand for building trees.

use jsonata_core::ast::{AstNode, BinaryOp, PathStep, Stage};

pub(super) fn variable(name: &str) -> AstNode {
    AstNode::Variable(name.to_owned())
}

/// `$`
pub(super) fn context() -> AstNode {
    variable("")
}

pub(super) fn binary(op: BinaryOp, lhs: AstNode, rhs: AstNode) -> AstNode {
    AstNode::Binary { op, lhs: Box::new(lhs), rhs: Box::new(rhs) }
}

pub(super) fn bind(name: &str, value: AstNode) -> AstNode {
    binary(BinaryOp::ColonEqual, variable(name), value)
}

pub(super) fn choose(condition: AstNode, then: AstNode, otherwise: AstNode) -> AstNode {
    let (condition, then_branch) = (Box::new(condition), Box::new(then));
    AstNode::Conditional { condition, then_branch, else_branch: Some(Box::new(otherwise)) }
}

/// A call of the engine's own function `name`.
pub(super) fn native(name: &str, args: Vec<AstNode>) -> AstNode {
    AstNode::Function { name: name.to_owned(), args, is_builtin: true }
}

pub(super) fn call(procedure: AstNode, args: Vec<AstNode>) -> AstNode {
    AstNode::Call { procedure: Box::new(procedure), args }
}

/// `last`, after the statements `before`.
pub(super) fn after(before: impl IntoIterator<Item = AstNode>, last: AstNode) -> AstNode {
    let mut block: Vec<_> = before.into_iter().collect();
    if block.is_empty() {
        return last;
    }
    block.push(last);
    AstNode::Block(block)
}

/// `node[]`
pub(super) fn keep_array(node: AstNode) -> AstNode {
    AstNode::Path {
        steps: vec![PathStep { stages: vec![Stage::KeepArray], ..PathStep::new(node) }],
    }
}

/// `.(node)`
pub(super) fn for_each(node: AstNode) -> AstNode {
    AstNode::FunctionApplication(Box::new(node))
}
