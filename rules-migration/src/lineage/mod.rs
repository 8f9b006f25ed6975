//! Tells what an expression reads and copies, by evaluating it over traces of the input.
//!
//! Recursion, `$eval`, partial application, functions that are kept in data, and assignments that
//! are not statements of a block are not followed: they make the whole expression untraceable.

mod calls;
mod objects;
mod operators;
mod paths;
mod value;

use jsonata_core::ast::{AstNode, BinaryOp, UnaryOp};
use kafka_contracts_serdes::{
    RuleKind,
    rules::lineage::{Kept, Lineage, Step, Trace, Tracer, Untraceable},
};

use crate::{program::Builtin, syntax::Syntax};
use value::{Abstract, Function, Known, Scope};

/// How deep the nodes of the expression and of the functions that it calls may nest.
const DEEPEST: usize = 200;

type Traced<'a> = Result<Abstract<'a>, Untraceable>;

/// Call it inside [`with_parser_stack`](crate::syntax::with_parser_stack).
pub(crate) fn of_rule(syntax: &Syntax, kind: RuleKind) -> Lineage {
    Tracer::run(kind, |tracer| {
        let scope = Scope::root();
        let mut walk = Walk { syntax, tracer, depth: 0, closures: 0, compared_names: Vec::new() };
        Ok(walk.block(std::slice::from_ref(&syntax.tree), &scope)?.trace)
    })
}

struct Walk<'a, 't> {
    syntax: &'a Syntax,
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

    fn trace(&mut self, node: &'a AstNode, scope: &Scope<'a>) -> Traced<'a> {
        self.nested(|walk| walk.trace_unpaid(node, scope))
    }

    fn trace_unpaid(&mut self, node: &'a AstNode, scope: &Scope<'a>) -> Traced<'a> {
        let context = &scope.context.trace;
        Ok(match node {
            AstNode::String(text) => Abstract::constant(Known::Literal(text)),
            AstNode::Number(_) => Abstract::constant(Known::Number),
            AstNode::Boolean(truth) => Abstract::constant(Known::Truth(*truth)),
            AstNode::Null => Abstract::constant(Known::Nothing),
            AstNode::Undefined => Abstract::default(),
            AstNode::Regex { .. } => Abstract::function(Function::Regex),
            AstNode::Variable(name) if name.is_empty() => (*scope.context).clone(),
            AstNode::ParentVariable(name) if name.is_empty() => Trace::message().into(),
            AstNode::Variable(name) | AstNode::Parent(name) => self.variable(name, scope)?,
            AstNode::Name(name) => self.member(context, name)?.into(),
            AstNode::Wildcard => context.children().and(context.through_lists().children()).into(),
            AstNode::Descendant => context.unstructured(Kept::Whole).into(),
            AstNode::Path { steps } => self.path(steps, scope)?,
            AstNode::FunctionApplication(inner) => self.trace(inner, scope)?,
            AstNode::Sort { input, terms } => {
                let input = self.trace(input, scope)?.data()?.clone();
                let each = scope.at(input.items());
                terms.iter().try_for_each(|(term, _)| self.test(term, &each).map(drop))?;
                input.into()
            }
            AstNode::Binary { op, lhs, rhs } => self.operator(*op, lhs, rhs, scope)?,
            AstNode::Unary { op: UnaryOp::Not, operand } => {
                operators::boolean(self.test(operand, scope)?.map(|truth| !truth))
            }
            AstNode::Unary { op: UnaryOp::Negate, operand } => {
                let Abstract { trace, is_defined, .. } = self.trace(operand, scope)?;
                let trace = self.tracer.compute(&trace, Kept::Whole);
                Abstract { trace, known: Known::Number, is_defined }
            }
            AstNode::Conditional { condition, then_branch, else_branch } => {
                let truth = self.test(condition, scope)?;
                let then = self.trace(then_branch, scope)?;
                let otherwise = else_branch.as_ref().map(|branch| self.trace(branch, scope));
                let otherwise = otherwise.transpose()?.unwrap_or_default();
                match truth {
                    Some(true) => then,
                    Some(false) => otherwise,
                    None => then.or(&otherwise)?,
                }
            }
            AstNode::Block(statements) => self.block(statements, scope)?,
            AstNode::Array(elements) | AstNode::ArrayGroup(elements) => {
                let elements = self.trace_all(elements, scope)?;
                let mut items = Trace::default();
                for element in &elements {
                    items.add(element.data()?.items().inside(&Step::Item));
                }
                Abstract { trace: items, known: Known::Array(elements.into()), is_defined: true }
            }
            AstNode::Object(pairs) => self.object(pairs, scope)?,
            AstNode::ObjectTransform { input, pattern } => {
                let group = self.trace(input, scope)?.data()?.clone();
                self.object(pattern, &scope.at(group))?.trace.into()
            }
            AstNode::Lambda { params, body, signature, .. } => {
                // With `-` in its signature, a function may take the context of its call.
                if signature.as_ref().is_some_and(|signature| signature.contains('-')) {
                    return Err(Untraceable);
                }
                self.closure(Function::Lambda { params, body, scope: scope.clone() })
            }
            AstNode::Transform { location, update, delete } => {
                let (delete, scope) = (delete.as_deref(), scope.clone());
                self.closure(Function::Transform { location, update, delete, scope })
            }
            AstNode::Function { .. } | AstNode::Call { .. } => self.call(None, node, scope)?,
            AstNode::Placeholder | AstNode::ParentVariable(_) => return Err(Untraceable),
        })
    }

    fn trace_all(
        &mut self,
        nodes: &'a [AstNode],
        scope: &Scope<'a>,
    ) -> Result<Vec<Abstract<'a>>, Untraceable> {
        nodes.iter().map(|node| self.trace(node, scope)).collect()
    }

    /// Reads the node's value, and gives its truth if that is the same in every record.
    fn test(&mut self, node: &'a AstNode, scope: &Scope<'a>) -> Result<Option<bool>, Untraceable> {
        let value = self.trace(node, scope)?;
        self.tracer.read(&value.trace);
        Ok(value.truth())
    }

    fn block(&mut self, statements: &'a [AstNode], scope: &Scope<'a>) -> Traced<'a> {
        let (mut scope, closures, mut last) = (scope.clone(), self.closures, Abstract::default());
        for statement in statements {
            let AstNode::Binary { op: BinaryOp::ColonEqual, lhs, rhs } = statement else {
                last = self.trace(statement, &scope)?;
                continue;
            };
            let AstNode::Variable(name) = &**lhs else { return Err(Untraceable) };
            last = self.trace(rhs, &scope)?;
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
        if self.syntax.long_numbers.contains_key(name) {
            return Ok(Abstract::constant(Known::Number));
        }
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
