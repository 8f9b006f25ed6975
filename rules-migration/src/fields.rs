//! Finds fields that an expression is sure to read and its schema is sure to lack.

use std::collections::HashSet;

use kafka_contracts_serdes::{
    Format, Result,
    internal::{
        MessageType,
        shape::{Field, Kind, NodeId, Record},
        support::did_you_mean,
    },
};

use crate::{
    program::{Binary, BinaryOp, Node, Position, Stage, Step},
    syntax::invalid,
};

pub(crate) fn check(tree: &Node, message: MessageType<'_>) -> Result<()> {
    let mut reads = Reads { message, missing: Vec::new(), tested: HashSet::new() };
    reads.visit(tree, message.node, false);
    let is_unexpected = |missing: &&Missing<'_>| !reads.tested.contains(missing.name);
    let Some(&Missing { name, position, owner }) = reads.missing.iter().find(is_unexpected) else {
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
    Err(invalid(position, what))
}

/// The message's type, if its JSON form is an object of its fields.
pub(crate) fn json_object(message: MessageType<'_>) -> Option<&Record> {
    let record = message.shape.record(message.node)?;
    (!record.name.full.starts_with("google.protobuf.")).then_some(record)
}

pub(crate) fn json_name(field: &Field) -> &str {
    field.protobuf.as_ref().map_or(&field.name, |protobuf| &protobuf.json_name)
}

struct Reads<'a> {
    message: MessageType<'a>,
    missing: Vec<Missing<'a>>,
    /// Fields whose presence the expression asks about, so it expects to go without them.
    tested: HashSet<&'a str>,
}

struct Missing<'a> {
    name: &'a str,
    position: Position,
    owner: NodeId,
}

impl<'a> Reads<'a> {
    /// Visits only what runs whenever there is a value of type `context`.
    fn visit(&mut self, node: &'a Node, context: NodeId, as_test: bool) {
        match node {
            Node::Path(path) => self.path(&path.steps, context, as_test),
            Node::Filtered(value, stages, _) => {
                let items = self.step(value, context, as_test);
                self.filters(stages, items);
            }
            Node::Binary(binary) => {
                let Binary { op, left, right, .. } = &**binary;
                match op {
                    BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce | BinaryOp::Default => {
                        self.visit(left, context, true);
                    }
                    BinaryOp::ChainPipe => self.visit(left, context, is_test(right)),
                    _ => self.visit_all([left, right], context, false),
                }
            }
            // A variable may be tested later.
            Node::Bind(_, value) => self.visit(value, context, true),
            Node::Condition(parts) => self.visit(&parts[0], context, true),
            Node::Call(call) => self.visit_all(&call.arguments, context, is_test(&call.callee)),
            Node::Block(items, _) | Node::Array(items, _) => {
                self.visit_all(items, context, as_test)
            }
            Node::Object(None, pairs) => self.visit_all(pairs.as_flattened(), context, false),
            Node::Negate(input, _) | Node::Object(Some(input), _) => {
                self.visit(input, context, false)
            }
            _ => {}
        }
    }

    fn visit_all(
        &mut self,
        nodes: impl IntoIterator<Item = &'a Node>,
        context: NodeId,
        as_test: bool,
    ) {
        nodes.into_iter().for_each(|node| self.visit(node, context, as_test));
    }

    fn path(&mut self, steps: &'a [Step], mut context: NodeId, as_test: bool) {
        for step in steps {
            context = self.step(&step.node, context, as_test);
            self.filters(&step.stages, context);
            if step.focus.is_some() {
                context = NodeId::UNTYPED;
            }
        }
    }

    /// Visits the node of a step, and gives the type of its value if that is known.
    fn step(&mut self, node: &'a Node, context: NodeId, as_test: bool) -> NodeId {
        match node {
            Node::Name(name, position) => {
                self.tested.extend(as_test.then_some(name.as_str()));
                self.member(context, name, *position)
            }
            Node::Context => context,
            Node::Root => self.message.node,
            other => {
                self.visit(other, context, as_test);
                NodeId::UNTYPED
            }
        }
    }

    fn filters(&mut self, stages: &'a [Stage], context: NodeId) {
        for stage in stages {
            if let Stage::Filter(filter) = stage {
                self.visit(filter, context, true);
            }
        }
    }

    fn member(&mut self, mut owner: NodeId, name: &'a str, position: Position) -> NodeId {
        // A path looks through an array.
        if let Kind::Array(item) = self.message.shape[owner].kind {
            owner = item;
        }
        let Some(members) = self.members(owner) else { return NodeId::UNTYPED };
        let found = members.into_iter().find(|(member, _)| *member == name);
        let is_open = self.message.shape.record(owner).is_some_and(|it| it.others.is_some());
        if found.is_none() && !is_open {
            self.missing.push(Missing { name, position, owner });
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

/// Whether it is a function that may only ask if its argument is there. The expression's own
/// functions may.
fn is_test(function: &Node) -> bool {
    let Node::Variable(name, Some(_)) = function else { return true };
    matches!(name.as_str(), "exists" | "not" | "boolean" | "type")
}
