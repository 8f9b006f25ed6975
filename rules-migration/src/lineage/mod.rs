//! Tells what an expression reads and copies, by evaluating it over traces of the input.
//!
//! Recursion, `$eval`, partial application, functions that are kept in data, and assignments that
//! are not statements of a block are not followed: they make the whole expression untraceable.

mod calls;
mod objects;
mod operators;
mod paths;
mod value;

use kafka_contracts_serdes::{
    RuleKind,
    internal::lineage::{Kept, Lineage, Step, Trace, Tracer, Untraceable},
};

use crate::program::{Builtin, Lambda, Node};
use value::{Abstract, Function, Known, Scope};

/// How deep the nodes of the expression and of the functions that it calls may nest.
const DEEPEST: usize = 200;

type Traced<'a> = Result<Abstract<'a>, Untraceable>;

/// Call it inside [`with_parser_stack`](crate::program::with_parser_stack).
pub(crate) fn of_rule(tree: &Node, kind: RuleKind) -> Lineage {
    Tracer::run(kind, |tracer| {
        let scope = Scope::root();
        let mut walk = Walk { tracer, depth: 0, closures: 0, compared_names: Vec::new() };
        Ok(walk.block(std::slice::from_ref(tree), &scope)?.trace)
    })
}

struct Walk<'a, 't> {
    tracer: &'t mut Tracer,
    depth: usize,
    /// How many functions have captured a scope so far.
    closures: usize,
    /// The literals that a [`Known::OtherName`] has been compared with.
    compared_names: Vec<&'a str>,
}

impl<'a> Walk<'a, '_> {
    /// Counts `work` towards the depth, and pays for its result.
    fn nested(&mut self, work: impl FnOnce(&mut Self) -> Traced<'a>) -> Traced<'a> {
        if self.depth == DEEPEST {
            return Err(Untraceable);
        }
        self.depth += 1;
        let value = work(self)?;
        self.depth -= 1;
        self.tracer.pay_for(&value.trace).map(|()| value)
    }

    fn trace(&mut self, node: &'a Node, scope: &Scope<'a>) -> Traced<'a> {
        self.nested(|walk| walk.trace_unpaid(node, scope))
    }

    fn trace_unpaid(&mut self, node: &'a Node, scope: &Scope<'a>) -> Traced<'a> {
        let context = &scope.context.trace;
        Ok(match node {
            Node::String(text, _) => Abstract::constant(Known::Literal(text)),
            Node::Number(_) | Node::LongNumber(_) => Abstract::constant(Known::Number),
            Node::Bool(truth) => Abstract::constant(Known::Truth(*truth)),
            Node::Null => Abstract::constant(Known::Nothing),
            Node::Undefined => Abstract::default(),
            Node::Regex(_) => Abstract::function(Function::Regex),
            Node::Context => (*scope.context).clone(),
            Node::Root => Trace::message().into(),
            Node::Variable(name, _) => self.variable(name, scope)?,
            Node::Name(name, _) => self.member(context, name)?.into(),
            Node::Wildcard => context.children().and(context.through_lists().children()).into(),
            Node::Descendants => context.unstructured(Kept::Whole).into(),
            Node::Path(path) => self.path(path, scope)?,
            Node::Filtered(value, stages, _) => {
                let mut items = self.trace(value, scope)?.data()?.clone().into();
                self.filter(&mut items, stages, &mut scope.clone()).map(|()| items)?
            }
            Node::Binary(binary) => self.operator(binary.op, &binary.left, &binary.right, scope)?,
            Node::Negate(operand, _) => {
                let Abstract { trace, is_defined, .. } = self.trace(operand, scope)?;
                let trace = self.tracer.compute(&trace, Kept::Whole);
                Abstract { trace, known: Known::Number, is_defined }
            }
            Node::Condition(parts) => {
                let truth = self.test(&parts[0], scope)?;
                let (then, otherwise) =
                    (self.trace(&parts[1], scope)?, self.trace(&parts[2], scope)?);
                match truth {
                    Some(true) => then,
                    Some(false) => otherwise,
                    None => then.or(&otherwise)?,
                }
            }
            Node::Block(statements, _) => self.block(statements, scope)?,
            Node::Array(elements, _) => {
                let elements = self.trace_all(elements, scope)?;
                let mut items = Trace::default();
                for element in &elements {
                    items.add(element.data()?.items().inside(&Step::Item));
                }
                Abstract { trace: items, known: Known::Array(elements.into()), is_defined: true }
            }
            Node::Object(None, pairs) => self.object(pairs, scope)?,
            Node::Object(Some(input), pairs) => {
                let group = self.trace(input, scope)?.data()?.clone();
                self.object(pairs, &scope.at(group))?.trace.into()
            }
            Node::Lambda(lambda) => {
                let Lambda { parameters: params, signature, body } = &**lambda;
                // With `-` in its signature, a function may take the context of its call.
                if signature.iter().flat_map(|it| &it.parameters).any(|it| it.takes_context) {
                    return Err(Untraceable);
                }
                self.closure(Function::Lambda { params, body, scope: scope.clone() })
            }
            Node::Transform(parts) => self.closure(Function::Transform(parts, scope.clone())),
            Node::Call(call) => self.call(call, scope)?,
            Node::Placeholder | Node::Bind(..) => return Err(Untraceable),
        })
    }

    fn trace_all(
        &mut self,
        nodes: &'a [Node],
        scope: &Scope<'a>,
    ) -> Result<Vec<Abstract<'a>>, Untraceable> {
        nodes.iter().map(|node| self.trace(node, scope)).collect()
    }

    /// Reads the node's value, and gives its truth if that is the same in every record.
    fn test(&mut self, node: &'a Node, scope: &Scope<'a>) -> Result<Option<bool>, Untraceable> {
        let value = self.trace(node, scope)?;
        self.tracer.read(&value.trace);
        Ok(value.truth())
    }

    fn block(&mut self, statements: &'a [Node], scope: &Scope<'a>) -> Traced<'a> {
        let (mut scope, closures, mut last) = (scope.clone(), self.closures, Abstract::default());
        for statement in statements {
            let Node::Bind(name, value) = statement else {
                last = self.trace(statement, &scope)?;
                continue;
            };
            last = self.trace(value, &scope)?;
            // A function that was made earlier in this block would see the new value.
            if self.closures > closures && self.variable(name, &scope).is_ok() {
                return Err(Untraceable);
            }
            scope.bind(name, last.clone())?;
        }
        Ok(last)
    }

    /// A name that is not bound yet may be bound by the time that a function uses it.
    fn variable(&self, name: &str, scope: &Scope<'a>) -> Traced<'a> {
        let builtin = || Builtin::named(name).map(|it| Abstract::function(Function::Builtin(it)));
        scope.get(name).cloned().or_else(builtin).ok_or(Untraceable)
    }

    fn closure(&mut self, function: Function<'a>) -> Abstract<'a> {
        self.closures += 1;
        Abstract::function(function)
    }

    /// Finding a member takes a pass over its owner, which may be far larger than the member.
    fn member(&mut self, owner: &Trace, name: &str) -> Result<Trace, Untraceable> {
        self.tracer.pay_for(owner).map(|()| owner.member(name))
    }
}
