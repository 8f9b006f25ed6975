//! Finds fields that an expression is sure to read and its schema is sure to lack.

use std::collections::HashSet;

use jsonata_core::{
    ast::{AstNode, BinaryOp, PathStep, Stage},
    parser::Token,
};
use kafka_contracts_serdes::{
    Format, Result,
    rules::MessageType,
    shape::{Field, Kind, NodeId, Record},
    support::did_you_mean,
};

use crate::{
    program::Builtin,
    syntax::{Syntax, invalid},
};

pub(crate) fn check(syntax: &Syntax, message: MessageType<'_>) -> Result<()> {
    let mut reads = Reads { message, missing: Vec::new(), tested: HashSet::new() };
    reads.visit(&syntax.tree, message.node, false);
    let is_unexpected = |missing: &&Missing<'_>| !reads.tested.contains(missing.name);
    let Some(&Missing { name, after, owner }) = reads.missing.iter().find(is_unexpected) else {
        return Ok(());
    };
    let members = reads.members(owner).unwrap_or_default();
    let names = members.iter().map(|(name, _)| *name);
    let what = if matches!(message.shape[owner].kind, Kind::Union(_)) {
        let branches = names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ");
        format!("a union has no field `{name}`; its value is under {branches}")
    } else {
        let label = message.shape[owner].kind.label();
        let owner = if owner == message.node { "the message".into() } else { format!("`{label}`") };
        format!("{owner} has no field `{name}`{}", did_you_mean(name, names))
    };
    Err(invalid(position(syntax, name, after), what))
}

/// The message's type, if its JSON form is an object of its fields.
pub(crate) fn json_object(message: MessageType<'_>) -> Option<&Record> {
    let record = message.shape.record(message.node)?;
    (!record.name.full.starts_with("google.protobuf.")).then_some(record)
}

pub(crate) fn json_name(field: &Field) -> &str {
    field.protobuf.as_ref().map_or(&field.name, |protobuf| &protobuf.json_name)
}

/// Whether the node is `$` or `$$`, which are the same outside any path step.
pub(crate) fn is_root(node: &AstNode) -> bool {
    matches!(node, AstNode::Variable(name) | AstNode::ParentVariable(name) if name.is_empty())
}

struct Reads<'a> {
    message: MessageType<'a>,
    missing: Vec<Missing<'a>>,
    /// Fields whose presence the expression asks about, so it expects to go without them.
    tested: HashSet<&'a str>,
}

struct Missing<'a> {
    name: &'a str,
    /// The name before it in its path.
    after: Option<&'a str>,
    owner: NodeId,
}

impl<'a> Reads<'a> {
    /// Visits only what runs whenever there is a value of type `context`.
    fn visit(&mut self, node: &'a AstNode, context: NodeId, as_test: bool) {
        match node {
            AstNode::Path { steps } => self.path(steps, context, as_test),
            AstNode::Binary { op, lhs, rhs } => match op {
                BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce | BinaryOp::Default => {
                    self.visit(lhs, context, true);
                }
                BinaryOp::ChainPipe => self.visit(lhs, context, is_test(rhs)),
                // A variable may be tested later.
                BinaryOp::ColonEqual => self.visit(rhs, context, true),
                _ => self.visit_all([&**lhs, &**rhs], context, false),
            },
            AstNode::Conditional { condition, .. } => self.visit(condition, context, true),
            AstNode::Function { args, .. } => self.visit_all(args, context, is_test(node)),
            AstNode::FunctionApplication(inner) => self.visit(inner, context, as_test),
            AstNode::Block(items) | AstNode::Array(items) | AstNode::ArrayGroup(items) => {
                self.visit_all(items, context, as_test);
            }
            AstNode::Object(pairs) => {
                self.visit_all(pairs.iter().flat_map(|(key, value)| [key, value]), context, false);
            }
            AstNode::Unary { operand: input, .. }
            | AstNode::Sort { input, .. }
            | AstNode::ObjectTransform { input, .. } => self.visit(input, context, false),
            _ => {}
        }
    }

    fn visit_all(
        &mut self,
        nodes: impl IntoIterator<Item = &'a AstNode>,
        context: NodeId,
        as_test: bool,
    ) {
        nodes.into_iter().for_each(|node| self.visit(node, context, as_test));
    }

    fn path(&mut self, steps: &'a [PathStep], mut context: NodeId, as_test: bool) {
        let mut after = None;
        for step in steps {
            context = match &step.node {
                AstNode::Name(name) => {
                    self.tested.extend(as_test.then_some(name.as_str()));
                    self.member(context, name, after.replace(name.as_str()))
                }
                AstNode::Variable(name) if name.is_empty() => context,
                root if is_root(root) => self.message.node,
                other => {
                    self.visit(other, context, as_test);
                    NodeId::UNTYPED
                }
            };
            for stage in &step.stages {
                if let Stage::Filter(filter) = stage {
                    self.visit(filter, context, true);
                }
            }
            if step.focus.is_some() {
                context = NodeId::UNTYPED;
            }
        }
    }

    fn member(&mut self, mut owner: NodeId, name: &'a str, after: Option<&'a str>) -> NodeId {
        // A path looks through an array.
        if let Kind::Array(item) = self.message.shape[owner].kind {
            owner = item;
        }
        let Some(members) = self.members(owner) else { return NodeId::UNTYPED };
        let found = members.into_iter().find(|(member, _)| *member == name);
        let is_open = self.message.shape.record(owner).is_some_and(|it| it.others.is_some());
        if found.is_none() && !is_open {
            self.missing.push(Missing { name, after, owner });
        }
        found.map_or(NodeId::UNTYPED, |(_, node)| node)
    }

    /// The declared members of a type's JSON form, if that is an object.
    fn members(&self, node: NodeId) -> Option<Vec<(&'a str, NodeId)>> {
        let shape = self.message.shape;
        if let (Kind::Union(branches), Format::Avro) = (&shape[node].kind, shape.format) {
            let wrapped = branches.iter().filter(|&&it| !matches!(shape[it].kind, Kind::Null));
            return Some(wrapped.map(|&branch| (shape[branch].kind.label(), branch)).collect());
        }
        let record = json_object(MessageType { node, ..self.message })?;
        Some(record.fields.iter().map(|field| (json_name(field), field.node)).collect())
    }
}

/// Where `after.name` stands, else the first `name`.
fn position(syntax: &Syntax, name: &str, after: Option<&str>) -> Option<usize> {
    let is = |token: &Token, name: &str| matches!(token, Token::Identifier(word) if word == name);
    let lexemes = &syntax.lexemes;
    let mut in_its_path = lexemes.windows(3).filter_map(|three| {
        (is(&three[0].token, after?) && is(&three[2].token, name)).then_some(&three[2])
    });
    (in_its_path.next())
        .or_else(|| lexemes.iter().find(|lexeme| is(&lexeme.token, name)))
        .or_else(|| lexemes.iter().find(|lexeme| lexeme.token == Token::String(name.to_owned())))
        .map(|lexeme| lexeme.position)
}

/// Whether it is a function that may only ask if its argument is there. The expression's own
/// functions may.
fn is_test(function: &AstNode) -> bool {
    let (AstNode::Function { name, .. } | AstNode::Variable(name)) = function else { return true };
    matches!(name.as_str(), "exists" | "not" | "boolean" | "type") || Builtin::named(name).is_none()
}
