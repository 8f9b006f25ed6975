//! Evaluates each kind of node.

use jsonata_core::ast::BinaryOp;

use super::{
    Answer, Failure, Item, Kind, Run, Scope,
    calls::{Closure, Function},
    scope::Bindings,
};
use crate::program::{Node, Position};

const NODE_STEPS: u64 = 2;

impl<'a> Run<'a> {
    pub(super) fn evaluate(
        &self,
        node: &'a Node,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        Ok(self.uncollapsed(node, context, scope)?.collapsed())
    }

    /// The node's value, in which a sequence is still an array whatever its length.
    pub(super) fn uncollapsed(
        &self,
        node: &'a Node,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        self.meter.spend(NODE_STEPS, 0)?;
        let closure = || self.alloc(Closure { context, scope });
        Ok(match node {
            Node::Undefined | Node::Placeholder => Item::Undefined,
            Node::Null => Item::Null,
            Node::Bool(flag) => Item::Bool(*flag),
            Node::Number(number) => Item::float(*number),
            Node::LongNumber(digits) => Item::Number(self.number(digits)?),
            Node::String(text) => Item::text(text),
            Node::Regex(pattern) => Item::Function(Function::Regex(pattern)),
            Node::Context => context.as_value(),
            Node::Root => self.root.get(),
            Node::Variable(name, builtin) => (self.variable(scope, name)?)
                .or(builtin.map(|builtin| Item::Function(Function::Builtin(builtin))))
                .unwrap_or(Item::Undefined),
            Node::Name(name) => self.lookup(context, name, 0)?,
            Node::Wildcard => self.children(context)?,
            Node::Descendants => self.descendants(context.as_value())?,
            Node::Lambda(lambda) => Item::Function(Function::Lambda(lambda, closure()?)),
            Node::Transform(parts) => Item::Function(Function::Transform(parts, closure()?)),
            Node::Path(path) => self.nested(|| self.path(path, context, scope))?,
            Node::Object(input, pairs) => {
                self.nested(|| self.construct_object(input, pairs, context, scope))?
            }
            Node::Array(elements, is_step) => {
                let array = self.nested(|| self.construct_array(elements, context, scope))?;
                array.with_kind(if *is_step { Kind::Constructed } else { Kind::Plain })
            }
            Node::Filtered(value, stages, keeps_array) => self.nested(|| {
                let value = self.filter(self.uncollapsed(value, context, scope)?, stages, scope)?;
                let is_kept = *keeps_array && value.is_sequence();
                Ok(if is_kept { value.with_kind(Kind::KeptSequence) } else { value })
            })?,
            Node::Negate(operand, position) => self.nested(|| {
                self.negate(self.evaluate(operand, context, scope)?).map_err(|it| it.at(*position))
            })?,
            Node::Binary(op, operands, position) => {
                self.nested(|| self.binary(*op, operands, *position, context, scope))?
            }
            Node::Bind(name, value) => {
                let value = self.nested(|| self.evaluate(value, context, scope))?;
                self.bind(scope, name, value).map(|()| value)?
            }
            Node::Condition(_) | Node::Block(..) => self.nested(|| {
                let (last, scope) = self.up_to_last(node, context, scope)?;
                self.evaluate(last, context, scope)
            })?,
            Node::Call(call) => self.nested(|| self.call_node(call, context, scope))?,
        })
    }

    /// Runs blocks and conditions up to the node that gives their value.
    pub(super) fn up_to_last(
        &self,
        mut node: &'a Node,
        context: Item<'a>,
        mut scope: &'a Scope<'a>,
    ) -> Answer<(&'a Node, &'a Scope<'a>)> {
        loop {
            node = match node {
                Node::Condition(parts) => {
                    let holds = self.truth(self.evaluate(&parts[0], context, scope)?, 0)?;
                    &parts[if holds { 1 } else { 2 }]
                }
                Node::Block(statements, binds) => {
                    let Some((last, others)) = statements.split_last() else {
                        return Ok((&Node::Undefined, scope));
                    };
                    if *binds {
                        scope = self.scope(scope, Bindings::default())?;
                    }
                    for statement in others {
                        self.evaluate(statement, context, scope)?;
                    }
                    last
                }
                _ => return Ok((node, scope)),
            };
            self.meter.spend(NODE_STEPS, 0)?;
        }
    }

    fn binary(
        &self,
        op: BinaryOp,
        [left, right]: &'a [Node; 2],
        position: Position,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        let left = self.evaluate(left, context, scope)?;
        let right = || self.evaluate(right, context, scope);
        Ok(match op {
            BinaryOp::And => Item::Bool(self.truth(left, 0)? && self.truth(right()?, 0)?),
            BinaryOp::Or => Item::Bool(self.truth(left, 0)? || self.truth(right()?, 0)?),
            BinaryOp::Coalesce if left.is_defined() => left,
            BinaryOp::Default if self.truth(left, 0)? => left,
            BinaryOp::Coalesce | BinaryOp::Default => right()?,
            BinaryOp::ChainPipe => match (left, right()?) {
                (Item::Function(first), Item::Function(second)) => {
                    Item::Function(Function::Chain(self.alloc([first, second])?))
                }
                (_, Item::Function(function)) => {
                    self.apply(function, &[left]).map_err(|it| it.at(position))?
                }
                _ => return Err(Failure::Code("T2006".into()).at(position)),
            },
            _ => self.operate(op, left, right()?).map_err(|it| it.at(position))?,
        })
    }

    /// An element that is an array adds its items, unless it is written as a constructor.
    fn construct_array(
        &self,
        elements: &'a [Node],
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        let mut items = self.list(elements.len())?;
        for element in elements {
            let is_constructor = matches!(element.unfiltered(), Node::Array(..));
            match self.evaluate(element, context, scope)? {
                array @ Item::Array(..) if is_constructor => self.push(&mut items, array)?,
                array @ Item::Array(..) if elements.len() == 1 => return Ok(array),
                value => self.extend(&mut items, value.items())?,
            }
        }
        Ok(Item::array(items))
    }
}
