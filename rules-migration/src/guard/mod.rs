//! Rewrites an expression so that its evaluation is metered and its numbers stay exact.
//!
//! Whatever the engine may run more than once (a function's body, a path step, a filter, a key)
//! calls back to pay for itself. Operators and built-in functions are calls back too. Every
//! function value becomes a plain lambda, so nothing is callable that does not pay.

mod calls;
mod functions;
mod hook;
mod nodes;
mod paths;

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
    mem,
    sync::Arc,
};

use jsonata_core::{
    ast::{AstNode, BinaryOp, UnaryOp},
    parser::Token,
};
use kafka_contracts_serdes::{Error, Result};

pub(crate) use functions::REGEX_PARAMETER;
pub(crate) use hook::{Cost, HOOK, Hook, Hop, Route, Site};
use nodes::{after, binary, bind, choose};

use crate::{
    run::Builtin,
    syntax::{Positions, Syntax, invalid, with_parser_stack},
};

const NODE_STEPS: u64 = 2;
const HOOK_STEPS: u64 = 6;

/// An expression that is ready to run, on any thread.
pub(crate) struct Program {
    pub tree: AstNode,
    pub sites: Arc<[Site]>,
    /// The variables that it binds or was given.
    pub variables: Arc<HashSet<String>>,
    /// The size of its largest function, in steps.
    pub largest_function: u64,
}

/// Where an expression runs.
#[derive(Default)]
pub(crate) struct Surroundings {
    pub variables: HashSet<String>,
    /// The number of its first site. Only the argument of `$eval` does not start at 0.
    pub first_site: usize,
}

impl Program {
    /// Call it inside [`with_parser_stack`].
    pub fn new(syntax: &Syntax, surroundings: &Surroundings) -> Result<Self> {
        let mut variables = bound_variables(syntax);
        variables.extend(surroundings.variables.iter().cloned());
        let mut guard = Guard {
            syntax,
            positions: Positions::new(&syntax.lexemes),
            // A variable may hide a built-in function in one place and not in another.
            as_values: variables.iter().filter_map(|name| Builtin::named(name)).collect(),
            variables,
            first_site: surroundings.first_site,
            sites: Vec::new(),
            cost: Cost::default(),
            temporaries: 0,
            functions: 0,
            regexes: 0,
            largest_function: 0,
            fault: None,
        };
        let body = guard.node(&syntax.tree);
        let mut prelude = Vec::new();
        for builtin in mem::take(&mut guard.as_values) {
            if !surroundings.variables.contains(builtin.name) {
                prelude.push(bind(&private_name(builtin.name), guard.builtin_as_value(builtin)));
            }
        }
        let payment = guard.pay(guard.cost);
        let tree = after([payment].into_iter().chain(prelude), body);
        let Guard { sites, variables, largest_function, fault, .. } = guard;
        let (sites, variables) = (sites.into(), Arc::new(variables));
        fault.map_or(Ok(Self { tree, sites, variables, largest_function }), Err)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let tree = mem::replace(&mut self.tree, AstNode::Null);
        with_parser_stack(|| drop(tree));
    }
}

/// The name that a variable has after the rewrite. The names of the engine's own functions are
/// never bound, and no expression can reach those functions unguarded.
pub(crate) fn private_name(name: &str) -> Cow<'_, str> {
    if Builtin::named(name).is_some() { format!("\0{name}").into() } else { name.into() }
}

struct Guard<'a> {
    syntax: &'a Syntax,
    positions: Positions,
    variables: HashSet<String>,
    /// The built-in functions that are needed as values.
    as_values: BTreeSet<&'static Builtin>,
    first_site: usize,
    sites: Vec<Site>,
    /// Of the code since the innermost place that pays.
    cost: Cost,
    temporaries: usize,
    functions: usize,
    regexes: usize,
    largest_function: u64,
    fault: Option<Error>,
}

impl Guard<'_> {
    fn node(&mut self, node: &AstNode) -> AstNode {
        self.cost.steps += NODE_STEPS;
        match node {
            AstNode::String(text) => {
                self.cost += Cost { steps: text.len() as u64 / 64, bytes: text.len() as u64 };
                node.clone()
            }
            AstNode::Variable(name) => self.variable(name),
            AstNode::Binary { op, lhs, rhs } => self.operator(*op, lhs, rhs),
            AstNode::Unary { op: UnaryOp::Negate, operand } => {
                let position = self.positions.negation();
                match self.node(operand) {
                    AstNode::Number(number) => AstNode::Number(-number),
                    operand => self.hook_at(position, Hook::Negate, [operand]),
                }
            }
            AstNode::Unary { op, operand } => {
                AstNode::Unary { op: *op, operand: Box::new(self.condition(operand)) }
            }
            AstNode::Conditional { condition, then_branch, else_branch } => {
                let (condition, then) = (self.condition(condition), self.node(then_branch));
                let otherwise = else_branch.as_ref().map(|branch| self.node(branch));
                choose(condition, then, otherwise.unwrap_or(AstNode::Undefined))
            }
            AstNode::Block(items) => AstNode::Block(items.iter().map(|i| self.node(i)).collect()),
            AstNode::Array(items) => AstNode::Array(self.elements(items, &Route::default())),
            AstNode::ArrayGroup(items) => {
                AstNode::ArrayGroup(self.elements(items, &Route::default()))
            }
            AstNode::Object(pairs) => AstNode::Object(self.members(pairs, false)),
            AstNode::FunctionApplication(inner) => nodes::for_each(self.node(inner)),
            AstNode::Function { .. } | AstNode::Call { .. } => self.call(None, node, false),
            AstNode::Lambda { .. } => self.lambda(node),
            AstNode::Regex { .. } => self.regex_as_value(node),
            AstNode::Transform { location, update, delete } => {
                self.transform(location, update, delete.as_deref())
            }
            AstNode::Name(_)
            | AstNode::Wildcard
            | AstNode::Descendant
            | AstNode::Path { .. }
            | AstNode::Sort { .. }
            | AstNode::ObjectTransform { .. } => {
                let mut payments = Vec::new();
                let selection = self.selection(node, &Route::default(), &mut payments);
                after(payments, selection)
            }
            AstNode::Number(_)
            | AstNode::Boolean(_)
            | AstNode::Null
            | AstNode::Undefined
            | AstNode::Placeholder
            | AstNode::ParentVariable(_)
            | AstNode::Parent(_) => node.clone(),
        }
    }

    fn variable(&mut self, name: &str) -> AstNode {
        if let Some(digits) = self.syntax.long_numbers.get(name) {
            return self.hook(Hook::LongNumber(digits.clone()), []);
        }
        self.as_values.extend(Builtin::named(name));
        nodes::variable(&private_name(name))
    }

    fn operator(&mut self, op: BinaryOp, lhs: &AstNode, rhs: &AstNode) -> AstNode {
        match op {
            BinaryOp::And | BinaryOp::Or => binary(op, self.condition(lhs), self.condition(rhs)),
            BinaryOp::ColonEqual => {
                // The engine takes the context from this variable where it is bound.
                if *lhs == nodes::context() {
                    self.refuse(None, "`$` cannot be assigned to");
                }
                binary(op, self.node(lhs), self.node(rhs))
            }
            BinaryOp::Coalesce | BinaryOp::FocusBind | BinaryOp::IndexBind => {
                binary(op, self.node(lhs), self.node(rhs))
            }
            BinaryOp::Default => {
                let (mut before, lhs) = (Vec::new(), self.node(lhs));
                let value = self.hold(lhs, &mut before);
                let truth = self.hook(Hook::Truth, [value.clone()]);
                after(before, choose(truth, value, self.node(rhs)))
            }
            BinaryOp::ChainPipe => self.pipe(lhs, rhs),
            _ => {
                let lhs = self.node(lhs);
                let (position, rhs) = (self.positions.operator(op), self.node(rhs));
                self.hook_at(position, Hook::Operator(op), [lhs, rhs])
            }
        }
    }

    /// The node, for a place that only asks for its truth.
    fn condition(&mut self, node: &AstNode) -> AstNode {
        use BinaryOp::*;
        let guarded = self.node(node);
        match node {
            AstNode::Binary { op: And | Or | In | Equal | NotEqual, .. } => guarded,
            _ => self.hook(Hook::Truth, [guarded]),
        }
    }

    /// What `build` makes, and the cost of running that once.
    fn priced<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (T, Cost) {
        let outer = mem::replace(&mut self.cost, Cost { steps: HOOK_STEPS, bytes: 0 });
        let built = build(self);
        (built, mem::replace(&mut self.cost, outer))
    }

    /// A statement that pays `cost`.
    fn pay(&mut self, cost: Cost) -> AstNode {
        self.hook(Hook::Flow(cost, Route::default()), [])
    }

    /// Evaluates `value` once, in `before`, and gives what stands for it from then on.
    fn hold(&mut self, value: AstNode, before: &mut Vec<AstNode>) -> AstNode {
        let name = self.temporary();
        before.push(bind(&name, value));
        AstNode::Variable(name)
    }

    fn temporary(&mut self) -> String {
        self.cost.steps += 2 * NODE_STEPS;
        self.temporaries += 1;
        format!("\0{}.{}", self.first_site, self.temporaries)
    }

    fn hook(&mut self, hook: Hook, args: impl IntoIterator<Item = AstNode>) -> AstNode {
        self.hook_at(None, hook, args)
    }

    fn hook_at(
        &mut self,
        position: Option<usize>,
        hook: Hook,
        args: impl IntoIterator<Item = AstNode>,
    ) -> AstNode {
        let site = self.site(position, hook);
        self.call_site(site, args)
    }

    fn site(&mut self, position: Option<usize>, hook: Hook) -> usize {
        self.sites.push(Site { hook, position });
        self.first_site + self.sites.len() - 1
    }

    fn call_site(&mut self, site: usize, args: impl IntoIterator<Item = AstNode>) -> AstNode {
        self.cost.steps += HOOK_STEPS;
        nodes::native(HOOK, [AstNode::Number(site as f64)].into_iter().chain(args).collect())
    }

    fn refuse(&mut self, position: Option<usize>, what: impl std::fmt::Display) {
        self.fault.get_or_insert_with(|| invalid(position, what));
    }
}

/// The names in `$name :=`, `@$name`, `#$name` and parameter lists.
fn bound_variables(syntax: &Syntax) -> HashSet<String> {
    let mut names = HashSet::new();
    let mut in_parameters = false;
    for pair in syntax.lexemes.windows(2) {
        match (&pair[0].token, &pair[1].token) {
            (Token::Function(_), Token::LeftParen) => in_parameters = true,
            (Token::RightParen, _) => in_parameters = false,
            (Token::Variable(name), Token::ColonEqual)
            | (Token::At | Token::Hash, Token::Variable(name)) => _ = names.insert(name.clone()),
            (Token::Variable(name), _) if in_parameters => _ = names.insert(name.clone()),
            _ => {}
        }
    }
    names
}
