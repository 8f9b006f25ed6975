//! Recognises the expressions that only rename, drop and add top-level members.

use std::collections::HashSet;

use jsonata_core::ast::{AstNode, BinaryOp, UnaryOp};
use kafka_contracts_serdes::{
    Format, Value,
    rules::{MessageType, Reshape, Source},
};

use crate::{
    digits::{number_from_digits, number_from_double},
    fields::{is_root, json_name, json_object},
    syntax::{Syntax, is_bare},
};

/// The expression as a [`Reshape`], if that gives the same result for every object.
pub(crate) fn recognise(syntax: &Syntax, message: Option<MessageType<'_>>) -> Option<Reshape> {
    let idioms = Idioms(syntax);
    let tree = unbracketed(&syntax.tree);
    if let Some([AstNode::Array(parts)]) = arguments(tree, "merge").as_deref() {
        return idioms.merge(parts);
    }
    if let Some(dropped) = sift(tree) {
        // A `$sift` that keeps nothing is undefined, which fails the record.
        let keeps_a_member = always_present(message?).any(|name| !dropped.contains(&name.into()));
        return keeps_a_member.then(|| keeping(dropped));
    }
    match tree {
        AstNode::Object(_) => idioms.merge(std::slice::from_ref(tree)),
        AstNode::Binary { op: BinaryOp::ChainPipe, lhs, rhs } if is_root(unbracketed(lhs)) => {
            idioms.transform(unbracketed(rhs))
        }
        _ => None,
    }
}

struct Idioms<'a>(&'a Syntax);

impl Idioms<'_> {
    /// `$merge([first, {…}, …])`, where `first` is the message, a `$sift` of it, or `{…}`.
    fn merge(&self, parts: &[AstNode]) -> Option<Reshape> {
        let (first, others) = parts.split_first()?;
        let kept = if is_root(unbracketed(first)) { Some(Vec::new()) } else { sift(first) };
        let (mut reshape, objects) = match kept {
            Some(dropped) => (keeping(dropped), others),
            None => (Reshape { keep_others: false, ..keeping(Vec::new()) }, parts),
        };
        for object in objects {
            reshape.assigned.extend(self.assignments(object)?);
        }
        Some(reshape)
    }

    /// `|$|{…}, […]|`, which deletes after it updates.
    fn transform(&self, node: &AstNode) -> Option<Reshape> {
        let AstNode::Transform { location, update, delete } = node else { return None };
        if !matches!(unbracketed(location), AstNode::Variable(name) if name.is_empty()) {
            return None;
        }
        let dropped = delete.as_deref().map_or(Some(Vec::new()), strings)?;
        let mut assigned = self.assignments(update)?;
        assigned.retain(|(name, _)| !dropped.contains(name));
        Some(Reshape { assigned, ..keeping(dropped) })
    }

    fn assignments(&self, object: &AstNode) -> Option<Vec<(String, Source)>> {
        members(object, |value| match member(value) {
            Some(name) => Some(Source::Member(name.to_owned())),
            None => self.constant(value).map(Source::Constant),
        })
    }

    fn constant(&self, node: &AstNode) -> Option<Value> {
        Some(match node {
            AstNode::Null => Value::Null,
            AstNode::Boolean(flag) => Value::Bool(*flag),
            AstNode::String(text) => Value::String(text.clone()),
            AstNode::Number(number) => number_from_double(*number),
            AstNode::Variable(name) => number_from_digits(self.0.long_numbers.get(name)?),
            AstNode::Unary { op: UnaryOp::Negate, operand } => match **operand {
                AstNode::Number(number) => number_from_double(-number),
                _ => return None,
            },
            AstNode::Array(items) => {
                Value::List(items.iter().map(|item| self.constant(item)).collect::<Option<_>>()?)
            }
            AstNode::Object(_) => Value::Map(members(node, |value| self.constant(value))?),
            _ => return None,
        })
    }
}

fn keeping(dropped: Vec<String>) -> Reshape {
    Reshape { keep_others: true, dropped, assigned: Vec::new() }
}

/// The members that the JSON form of every message of this type has.
fn always_present(message: MessageType<'_>) -> impl Iterator<Item = &str> {
    let record = json_object(message).filter(|_| message.shape.format != Format::Json);
    (record.into_iter().flat_map(|record| &record.fields))
        .filter(|field| !field.protobuf.as_ref().is_some_and(|protobuf| protobuf.has_presence))
        .map(json_name)
}

/// The names that `$sift($, function($v, $k) {…})` drops.
fn sift(node: &AstNode) -> Option<Vec<String>> {
    let test = match *arguments(unbracketed(node), "sift")? {
        [test] => test,
        [object, test] if is_root(object) => test,
        _ => return None,
    };
    let AstNode::Lambda { params, body, signature: None, .. } = test else { return None };
    let [_, key, others @ ..] = params.as_slice() else { return None };
    let is_usable = !key.is_empty() && !others.contains(key) && !params.contains(&"not".into());
    is_usable.then(|| names_where(false, body, key))?
}

/// The values of `$key` for which `test` is `outcome`, if it is the opposite for all others.
fn names_where(outcome: bool, test: &AstNode, key: &str) -> Option<Vec<String>> {
    let test = unbracketed(test);
    if let Some([negated]) = arguments(test, "not").as_deref() {
        return names_where(!outcome, negated, key);
    }
    let AstNode::Binary { op, lhs, rhs } = test else { return None };
    let (lhs, rhs) = (unbracketed(lhs), unbracketed(rhs));
    let is_key = |node: &AstNode| matches!(node, AstNode::Variable(name) if name == key);
    match (op, outcome) {
        (BinaryOp::And, false) | (BinaryOp::Or, true) => {
            Some([names_where(outcome, lhs, key)?, names_where(outcome, rhs, key)?].concat())
        }
        (BinaryOp::NotEqual, false) | (BinaryOp::Equal, true) => match (lhs, rhs) {
            (AstNode::String(name), other) | (other, AstNode::String(name)) if is_key(other) => {
                Some(vec![name.clone()])
            }
            _ => None,
        },
        (BinaryOp::In, true) if is_key(lhs) => strings(rhs),
        _ => None,
    }
}

/// The arguments of `$function(…)` or of `first ~> $function(…)`.
fn arguments<'a>(node: &'a AstNode, function: &str) -> Option<Vec<&'a AstNode>> {
    let (first, call) = match node {
        AstNode::Binary { op: BinaryOp::ChainPipe, lhs, rhs } => (Some(&**lhs), &**rhs),
        call => (None, call),
    };
    let AstNode::Function { name, args, is_builtin: true } = call else { return None };
    (name == function).then(|| first.into_iter().chain(args).map(unbracketed).collect())
}

/// The members of an object constructor whose keys are distinct literals.
fn members<T>(node: &AstNode, read: impl Fn(&AstNode) -> Option<T>) -> Option<Vec<(String, T)>> {
    let AstNode::Object(pairs) = unbracketed(node) else { return None };
    let mut seen = HashSet::new();
    (pairs.iter())
        .map(|(key, value)| match key {
            AstNode::String(key) if seen.insert(key) => Some((key.clone(), read(value)?)),
            _ => None,
        })
        .collect()
}

/// The name in `name`, `$.name` or `$$.name`.
fn member(node: &AstNode) -> Option<&str> {
    let AstNode::Path { steps } = unbracketed(node) else { return None };
    let last = match steps.as_slice() {
        [last] => last,
        [root, last] if is_root(&root.node) => last,
        _ => return None,
    };
    let AstNode::Name(name) = &last.node else { return None };
    steps.iter().all(is_bare).then_some(name)
}

/// A string literal, or an array of them.
fn strings(node: &AstNode) -> Option<Vec<String>> {
    let items = match unbracketed(node) {
        AstNode::Array(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    (items.iter())
        .map(|item| if let AstNode::String(text) = item { Some(text.clone()) } else { None })
        .collect()
}

fn unbracketed(node: &AstNode) -> &AstNode {
    match node {
        AstNode::Block(items) if items.len() == 1 => unbracketed(&items[0]),
        other => other,
    }
}
