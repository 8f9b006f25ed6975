//! Evaluates each kind of node.

use crate::program::BinaryOp;

use super::{Answer, Env, Failure, Item, Kind, Run, calls::Function, scope::Bindings};
use crate::program::{Binary, Node};

const NODE_STEPS: u64 = 2;

impl<'a> Run<'a> {
    pub fn evaluate(&self, node: &'a Node, env: Env<'a>) -> Answer<Item<'a>> {
        Ok(self.uncollapsed(node, env)?.collapsed())
    }

    /// The node's value, in which a sequence is still an array whatever its length.
    pub fn uncollapsed(&self, node: &'a Node, env: Env<'a>) -> Answer<Item<'a>> {
        self.meter.spend(NODE_STEPS, 0)?;
        let Env { context, scope } = env;
        Ok(match node {
            Node::Undefined | Node::Placeholder => Item::Undefined,
            Node::Null => Item::Null,
            Node::Bool(flag) => Item::Bool(*flag),
            Node::Number(number) => Item::float(*number),
            Node::LongNumber(digits) => Item::Number(self.number(digits)?),
            Node::String(text, _) => Item::text(text),
            Node::Regex(pattern) => self.function(Function::Regex(pattern))?,
            Node::Context => context.as_value(),
            Node::Root => self.root.get(),
            Node::Variable(name, builtin) => match (self.variable(scope, name)?, builtin) {
                (None, Some(builtin)) => self.function(Function::Builtin(builtin))?,
                (bound, _) => bound.unwrap_or(Item::Undefined),
            },
            Node::Name(name, _) => self.lookup(context, name, 0)?,
            Node::Wildcard => self.children(context)?,
            Node::Descendants => self.descendants(context.as_value())?,
            Node::Lambda(lambda) => self.function(Function::Lambda((lambda, env)))?,
            Node::Transform(parts) => self.function(Function::Transform(parts, scope))?,
            Node::Path(path) => self.nested(|| self.path(path, env))?,
            Node::Object(input, pairs) => {
                self.nested(|| self.group(self.to_group(input, env)?, pairs, scope))?
            }
            Node::Array(elements, is_step) => {
                let array = self.nested(|| self.construct_array(elements, env))?;
                array.with_kind(if *is_step { Kind::Constructed } else { Kind::Plain })
            }
            Node::Filtered(value, stages, keeps_array) => self.nested(|| {
                let value = self.filter(self.uncollapsed(value, env)?, stages, scope)?;
                let is_kept = *keeps_array && value.is_sequence();
                Ok(if is_kept { value.with_kind(Kind::KeptSequence) } else { value })
            })?,
            Node::Negate(operand, position) => self.nested(|| {
                self.negate(self.evaluate(operand, env)?).map_err(|it| it.at(*position))
            })?,
            Node::Binary(binary) => self.nested(|| self.binary(binary, env))?,
            Node::Bind(name, value) => {
                let value = self.nested(|| self.evaluate(value, env))?;
                self.bind(scope, name, value).map(|()| value)?
            }
            Node::Condition(_) | Node::Block(..) => self.nested(|| {
                let (last, env) = self.up_to_last(node, env)?;
                self.evaluate(last, env)
            })?,
            Node::Call(call) => self.nested(|| self.call_node(call, env))?,
        })
    }

    /// Runs blocks and conditions up to the node that gives their value.
    pub fn up_to_last(&self, mut node: &'a Node, mut env: Env<'a>) -> Answer<(&'a Node, Env<'a>)> {
        loop {
            node = match node {
                Node::Condition(parts) if self.truth(self.evaluate(&parts[0], env)?, 0)? => {
                    &parts[1]
                }
                Node::Condition(parts) => &parts[2],
                Node::Block(statements, binds) if let [others @ .., last] = &**statements => {
                    if *binds {
                        env.scope = self.scope(env.scope, Bindings::default())?;
                    }
                    for statement in others {
                        self.evaluate(statement, env)?;
                    }
                    last
                }
                Node::Block(..) => &Node::Undefined,
                _ => return Ok((node, env)),
            };
            self.meter.spend(NODE_STEPS, 0)?;
        }
    }

    fn binary(&self, binary: &'a Binary, env: Env<'a>) -> Answer<Item<'a>> {
        let &Binary { op, ref left, ref right, position } = binary;
        let left = self.evaluate(left, env)?;
        let right = || self.evaluate(right, env);
        Ok(match op {
            BinaryOp::And => Item::Bool(self.truth(left, 0)? && self.truth(right()?, 0)?),
            BinaryOp::Or => Item::Bool(self.truth(left, 0)? || self.truth(right()?, 0)?),
            BinaryOp::Coalesce if left.is_defined() => left,
            BinaryOp::Default if self.truth(left, 0)? => left,
            BinaryOp::Coalesce | BinaryOp::Default => right()?,
            BinaryOp::ChainPipe => match (left, right()?) {
                (Item::Function(a), Item::Function(b)) => self.function(Function::Chain(a, b))?,
                (_, Item::Function(f)) => self.apply(f, &[left]).map_err(|it| it.at(position))?,
                _ => return Err(Failure::Code("T2006").at(position)),
            },
            _ => self.operate(op, left, right()?).map_err(|it| it.at(position))?,
        })
    }

    /// An element that is an array adds its items, unless it is written as a constructor.
    fn construct_array(&self, elements: &'a [Node], env: Env<'a>) -> Answer<Item<'a>> {
        let mut items = self.list(elements.len())?;
        for element in elements {
            let is_constructor = matches!(element.unfiltered(), Node::Array(..));
            match self.evaluate(element, env)? {
                array @ Item::Array(..) if is_constructor => self.push(&mut items, array)?,
                array @ Item::Array(..) if elements.len() == 1 => return Ok(array),
                value => self.extend(&mut items, value.items())?,
            }
        }
        Ok(Item::array(items))
    }
}
