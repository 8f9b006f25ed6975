//! Recognises the expressions that only rename, drop and add top-level members.

use std::collections::HashSet;

use kafka_contracts_serdes::{
    Format, Value,
    internal::{MessageType, Reshape, Source},
};

use crate::{
    digits::{number_from_digits, number_from_double},
    fields::{json_name, json_object},
    program::{Binary, BinaryOp, Lambda, Node},
};

/// The expression as a [`Reshape`], if that gives the same result for every object.
pub(crate) fn recognise(tree: &Node, message: Option<MessageType<'_>>) -> Option<Reshape> {
    let tree = unbracketed(tree);
    if let Some([Node::Array(parts, _)]) = arguments(tree, "merge").as_deref() {
        return merge(parts);
    }
    if let Some(dropped) = sift(tree) {
        // A `$sift` that keeps nothing is undefined, which fails the record.
        let keeps_a_member = always_present(message?).any(|name| !dropped.contains(&name.into()));
        return keeps_a_member.then(|| keeping(dropped));
    }
    match tree {
        Node::Object(..) => merge(std::slice::from_ref(tree)),
        Node::Binary(it) if it.op == BinaryOp::ChainPipe && unbracketed(&it.left).is_root() => {
            transform(unbracketed(&it.right))
        }
        _ => None,
    }
}

/// `$merge([first, {…}, …])`, where `first` is the message, a `$sift` of it, or `{…}`.
fn merge(parts: &[Node]) -> Option<Reshape> {
    let (first, others) = parts.split_first()?;
    let kept = if unbracketed(first).is_root() { Some(Vec::new()) } else { sift(first) };
    let (mut reshape, objects) = match kept {
        Some(dropped) => (keeping(dropped), others),
        None => (Reshape { keep_others: false, ..keeping(Vec::new()) }, parts),
    };
    for object in objects {
        reshape.assigned.extend(assignments(object)?);
    }
    Some(reshape)
}

/// `|$|{…}, […]|`, which deletes after it updates.
fn transform(node: &Node) -> Option<Reshape> {
    let Node::Transform(parts) = node else { return None };
    let [Node::Context, update, delete] = parts.each_ref().map(unbracketed) else { return None };
    let dropped = if let Node::Undefined = delete { Vec::new() } else { strings(delete)? };
    let mut assigned = assignments(update)?;
    assigned.retain(|(name, _)| !dropped.contains(name));
    Some(Reshape { assigned, ..keeping(dropped) })
}

fn assignments(object: &Node) -> Option<Vec<(String, Source)>> {
    members(object, |value| match member(value) {
        Some(name) => Some(Source::Member(name.to_owned())),
        None => constant(value).map(Source::Constant),
    })
}

fn constant(node: &Node) -> Option<Value> {
    Some(match node {
        Node::Null => Value::Null,
        Node::Bool(flag) => Value::Bool(*flag),
        Node::String(text, _) => Value::String(text.clone()),
        Node::Number(number) => number_from_double(*number),
        Node::LongNumber(digits) => number_from_digits(digits),
        Node::Array(items, _) => Value::List(items.iter().map(constant).collect::<Option<_>>()?),
        Node::Object(..) => Value::Map(members(node, constant)?),
        _ => return None,
    })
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
fn sift(node: &Node) -> Option<Vec<String>> {
    let test = match *arguments(unbracketed(node), "sift")? {
        [test] => test,
        [object, test] if object.is_root() => test,
        _ => return None,
    };
    let Node::Lambda(lambda) = test else { return None };
    let Lambda { parameters: params, body, signature: None } = &**lambda else { return None };
    let [_, key, others @ ..] = params.as_slice() else { return None };
    let is_usable = !others.contains(key) && !params.contains(&"not".into());
    is_usable.then(|| names_where(false, body, key))?
}

/// The values of `$key` for which `test` is `outcome`, if it is the opposite for all others.
fn names_where(outcome: bool, test: &Node, key: &str) -> Option<Vec<String>> {
    let test = unbracketed(test);
    if let Some([negated]) = arguments(test, "not").as_deref() {
        return names_where(!outcome, negated, key);
    }
    let Node::Binary(binary) = test else { return None };
    let Binary { op, left: lhs, right: rhs, .. } = &**binary;
    let (lhs, rhs) = (unbracketed(lhs), unbracketed(rhs));
    let is_key = |node: &Node| matches!(node, Node::Variable(name, _) if name == key);
    match (op, outcome) {
        (BinaryOp::And, false) | (BinaryOp::Or, true) => {
            Some([names_where(outcome, lhs, key)?, names_where(outcome, rhs, key)?].concat())
        }
        (BinaryOp::NotEqual, false) | (BinaryOp::Equal, true) => match (lhs, rhs) {
            (Node::String(name, _), other) | (other, Node::String(name, _)) if is_key(other) => {
                Some(vec![name.clone()])
            }
            _ => None,
        },
        (BinaryOp::In, true) if is_key(lhs) => strings(rhs),
        _ => None,
    }
}

/// The arguments of `$function(…)` or of `first ~> $function(…)`.
fn arguments<'a>(node: &'a Node, function: &str) -> Option<Vec<&'a Node>> {
    let Node::Call(call) = node else { return None };
    let is_it = matches!(&call.callee, Node::Variable(name, _) if name == function);
    is_it.then(|| call.arguments.iter().map(unbracketed).collect())
}

/// The members of an object constructor whose keys are distinct literals.
fn members<T>(node: &Node, read: impl Fn(&Node) -> Option<T>) -> Option<Vec<(String, T)>> {
    let Node::Object(None, pairs) = unbracketed(node) else { return None };
    let mut seen = HashSet::new();
    (pairs.iter())
        .map(|[key, value]| match key {
            Node::String(key, _) if seen.insert(key) => Some((key.clone(), read(value)?)),
            _ => None,
        })
        .collect()
}

/// The name in `name`, `$.name` or `$$.name`.
fn member(node: &Node) -> Option<&str> {
    let Node::Path(path) = unbracketed(node) else { return None };
    let last = match &path.steps[..] {
        [last] => last,
        [root, last] if root.node.is_root() => last,
        _ => return None,
    };
    let Node::Name(name, _) = &last.node else { return None };
    path.is_bare().then_some(name)
}

/// A string literal, or an array of them.
fn strings(node: &Node) -> Option<Vec<String>> {
    let items = match unbracketed(node) {
        Node::Array(items, _) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    (items.iter())
        .map(|item| if let Node::String(text, _) = item { Some(text.clone()) } else { None })
        .collect()
}

fn unbracketed(node: &Node) -> &Node {
    match node {
        Node::Block(items, _) if items.len() == 1 => unbracketed(&items[0]),
        other => other,
    }
}
