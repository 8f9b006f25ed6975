//! Turns the parser's tree into a [`Program`]. It walks in source order, as [`Positions`] needs.

use std::collections::HashSet;

use jsonata_core::{
    ast::{self, AstNode, BinaryOp, PathStep, UnaryOp},
    parser::Token,
};
use kafka_contracts_serdes::{Result, support::did_you_mean};

use super::{Binary, Builtin, Call, Lambda, Node, Path, Pattern, Program, Signature, Stage, Step};
use crate::syntax::{Positions, Syntax, invalid};

const MOST_REGEXES: usize = 128;

impl Program {
    /// `given` names the variables that are bound around the expression. Call it inside
    /// [`with_parser_stack`](crate::syntax::with_parser_stack).
    pub fn new<'a>(syntax: &'a Syntax, given: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut variables = bound_variables(syntax);
        variables.extend(given);
        let positions = Positions::new(&syntax.source, &syntax.lexemes);
        let mut compiler = Compiler { syntax, positions, variables, assignments: 0, regexes: 0 };
        Ok(Self { root: compiler.node(&syntax.tree)? })
    }
}

struct Compiler<'a> {
    syntax: &'a Syntax,
    positions: Positions,
    variables: HashSet<&'a str>,
    assignments: usize,
    regexes: usize,
}

impl Compiler<'_> {
    fn node(&mut self, node: &AstNode) -> Result<Node> {
        Ok(match node {
            AstNode::Undefined => Node::Undefined,
            AstNode::Null => Node::Null,
            AstNode::Boolean(flag) => Node::Bool(*flag),
            AstNode::Number(number) => Node::Number(*number),
            AstNode::String(text) => Node::String(text.clone()),
            AstNode::Regex { pattern, flags } => self.regex(pattern, flags)?,
            AstNode::Variable(name) | AstNode::Parent(name) => self.variable(name),
            AstNode::ParentVariable(_) => Node::Root,
            AstNode::Name(name) => Node::Name(name.clone()),
            AstNode::Wildcard => Node::Wildcard,
            AstNode::Descendant => Node::Descendants,
            AstNode::Placeholder => Node::Placeholder,
            AstNode::Path { steps }
                if let [step] = &**steps
                    && is_filtered_value(step) =>
            {
                Node::Filtered(self.node(&step.node)?.into(), self.stages(step)?, keeps_array(step))
            }
            AstNode::Path { .. } | AstNode::Sort { .. } => {
                let mut path = Path::default();
                self.extend_path(&mut path, node)?;
                Node::Path(path)
            }
            AstNode::Unary { op: UnaryOp::Negate, operand } => {
                let position = self.positions.take("-");
                match self.node(operand)? {
                    Node::Number(number) => Node::Number(-number),
                    operand => Node::Negate(Box::new(operand), position),
                }
            }
            AstNode::Unary { op: UnaryOp::Not, operand } => {
                Node::Condition([self.node(operand)?, Node::Bool(false), Node::Bool(true)].into())
            }
            AstNode::Binary { op, lhs, rhs } => self.binary(*op, lhs, rhs)?,
            AstNode::Conditional { condition, then_branch, else_branch } => {
                Node::Condition(self.three(condition, then_branch, else_branch.as_deref())?)
            }
            AstNode::Transform { location, update, delete } => {
                Node::Transform(self.three(location, update, delete.as_deref())?)
            }
            AstNode::Block(statements) => {
                let before = self.assignments;
                Node::Block(self.nodes(statements)?, self.assignments > before)
            }
            AstNode::FunctionApplication(inner) => self.node(inner)?,
            AstNode::Array(elements) => Node::Array(self.nodes(elements)?, false),
            AstNode::ArrayGroup(elements) => Node::Array(self.nodes(elements)?, true),
            AstNode::Object(pairs) => Node::Object(None, self.pairs(pairs)?),
            AstNode::ObjectTransform { input, pattern } => {
                Node::Object(Some(self.node(input)?.into()), self.pairs(pattern)?)
            }
            AstNode::Lambda { params, body, signature, .. } => {
                if params.iter().any(String::is_empty) {
                    return Err(invalid(None, "`$` cannot be a parameter"));
                }
                let signature = signature.as_deref().map(Signature::parse).transpose();
                let signature = signature.map_err(|why| invalid(None, why))?;
                let body = self.node(body)?;
                Node::Lambda(Box::new(Lambda { parameters: params.clone(), signature, body }))
            }
            AstNode::Function { name, args, is_builtin: true } => {
                let position = self.positions.take(&format!("${name}"));
                let callee = self.variable(name);
                if matches!(callee, Node::Variable(_, None)) && !self.variables.contains(&**name) {
                    let known = Builtin::names().chain(self.variables.iter().copied());
                    let hint = did_you_mean(name, known);
                    let why = format!("T1006: there is no function `${name}`{hint}");
                    return Err(invalid(position, why));
                }
                self.call(callee, args, position)?
            }
            AstNode::Function { name, args, .. } => {
                self.call(Node::Name(name.clone()), args, None)?
            }
            AstNode::Call { procedure, args } => {
                let callee = self.node(procedure)?;
                self.call(callee, args, None)?
            }
        })
    }

    fn nodes(&mut self, nodes: &[AstNode]) -> Result<Vec<Node>> {
        nodes.iter().map(|node| self.node(node)).collect()
    }

    fn pairs(&mut self, pairs: &[(AstNode, AstNode)]) -> Result<Vec<[Node; 2]>> {
        pairs.iter().map(|(key, value)| Ok([self.node(key)?, self.node(value)?])).collect()
    }

    fn three(&mut self, a: &AstNode, b: &AstNode, c: Option<&AstNode>) -> Result<Box<[Node; 3]>> {
        Ok(Box::new([self.node(a)?, self.node(b)?, self.node(c.unwrap_or(&AstNode::Undefined))?]))
    }

    fn variable(&self, name: &str) -> Node {
        match self.syntax.long_numbers.get(name) {
            Some(digits) => Node::LongNumber(digits.clone()),
            None if name.is_empty() => Node::Context,
            None => Node::Variable(name.to_owned(), Builtin::named(name)),
        }
    }

    fn regex(&mut self, pattern: &str, flags: &str) -> Result<Node> {
        let position = self.positions.take("/");
        self.regexes += 1;
        if self.regexes > MOST_REGEXES {
            let why = format!("it has more than {MOST_REGEXES} regular expressions");
            return Err(invalid(position, why));
        }
        let refuse =
            |why| invalid(position, format!("the regular expression cannot be used: {why}"));
        Ok(Node::Regex(Box::new(Pattern::new(pattern, flags).map_err(refuse)?)))
    }

    fn call(&mut self, callee: Node, args: &[AstNode], position: Option<usize>) -> Result<Node> {
        let (arguments, is_partial) = (self.nodes(args)?, args.contains(&AstNode::Placeholder));
        Ok(Node::Call(Box::new(Call { callee, arguments, is_partial, position })))
    }

    fn binary(&mut self, op: BinaryOp, lhs: &AstNode, rhs: &AstNode) -> Result<Node> {
        let left = self.node(lhs)?;
        let (position, mut right) = (self.positions.take(&format!("{op:?}")), self.node(rhs)?);
        if op == BinaryOp::ColonEqual {
            self.assignments += 1;
            let Node::Variable(name, _) = left else {
                return Err(invalid(None, "S0212: only a named variable can be assigned to"));
            };
            return Ok(Node::Bind(name, Box::new(right)));
        }
        let target = if let Node::Filtered(value, ..) = &mut right { value } else { &mut right };
        match target {
            // `a ~> $f(b)` is `$f(a, b)`.
            Node::Call(call) if op == BinaryOp::ChainPipe && !call.is_partial => {
                call.arguments.insert(0, left);
                Ok(right)
            }
            _ => Ok(Node::Binary(Box::new(Binary { op, left, right, position }))),
        }
    }

    fn stages(&mut self, step: &PathStep) -> Result<Vec<Stage>> {
        let stages = step.stages.iter().filter_map(|stage| match stage {
            ast::Stage::Filter(filter) => Some(self.node(filter).map(Stage::Filter)),
            ast::Stage::Index(name) => Some(Ok(Stage::Index(name.clone()))),
            ast::Stage::KeepArray => None,
        });
        stages.collect()
    }

    fn extend_path(&mut self, path: &mut Path, node: &AstNode) -> Result<()> {
        match node {
            AstNode::Path { steps } => {
                steps.iter().try_for_each(|it| self.step(path, &it.node, it))
            }
            other => self.step(path, other, &PathStep::new(AstNode::Null)),
        }
    }

    /// Adds `node` as a step, with the filters and bindings of `step`.
    fn step(&mut self, path: &mut Path, node: &AstNode, step: &PathStep) -> Result<()> {
        let binds = step.is_tuple || step.focus.is_some() || step.index_var.is_some();
        let (mut node, order) = match node {
            // The parser nests what comes before a sort inside it.
            AstNode::Sort { input, terms } => {
                self.extend_path(path, input)?;
                let keys = terms.iter().map(|(key, ascends)| Ok((self.node(key)?, *ascends)));
                (Node::Undefined, keys.collect::<Result<_>>()?)
            }
            _ => (self.node(node)?, Vec::new()),
        };
        let mut stages = self.stages(step)?;
        // The filters of a first step that is not a name belong to its value.
        if path.steps.is_empty() && !binds && !stages.is_empty() && !matches!(node, Node::Name(_)) {
            node = Node::Filtered(Box::new(node), std::mem::take(&mut stages), keeps_array(step));
        }
        path.keeps_array |= keeps_array(step);
        path.first_binding = path.first_binding.or(binds.then_some(path.steps.len()));
        let (focus, index) = (step.focus.clone(), step.index_var.clone());
        let (ancestor, keeps_bindings) = (step.ancestor_label.clone(), step.inner_tuple);
        path.steps.push(Step { node, order, keeps_bindings, stages, focus, index, ancestor });
        Ok(())
    }
}

/// The parser also makes a path of `$list[0]` and `(…)[]`, which do not map over their context.
fn is_filtered_value(step: &PathStep) -> bool {
    !step.is_tuple && !matches!(step.node, AstNode::Name(_) | AstNode::Sort { .. })
}

fn keeps_array(step: &PathStep) -> bool {
    step.stages.contains(&ast::Stage::KeepArray)
}

/// The names in `$name :=`, `@$name`, `#$name` and parameter lists.
fn bound_variables(syntax: &Syntax) -> HashSet<&str> {
    let mut names = HashSet::new();
    let mut in_parameters = false;
    for pair in syntax.lexemes.windows(2) {
        match (&pair[0].token, &pair[1].token) {
            (Token::Function(_), Token::LeftParen) => in_parameters = true,
            (Token::RightParen, _) => in_parameters = false,
            (Token::Variable(name), Token::ColonEqual)
            | (Token::At | Token::Hash, Token::Variable(name)) => _ = names.insert(&**name),
            (Token::Variable(name), _) if in_parameters => _ = names.insert(&**name),
            _ => {}
        }
    }
    names
}
