//! Resolves what the parser gives as a call: operators, macros and functions.

use std::sync::Arc;

use cel::common::ast::{self, CallExpr, IdedExpr, LiteralValue, operators};
use kafka_contracts_serdes::{Result, internal::support::did_you_mean};

use super::{Expr, Loop, NODES_PER_STEP, Op, Quantifier, resolve::Resolver};
use crate::{
    functions::{self, Comparison, Function, Style},
    runtime::{
        Arena, Constant, Run,
        pattern::{self, Pattern},
    },
};

/// Each macro with the way it is written.
const MACROS: [(&str, &str); 8] = [
    ("has", "has(record.field)"),
    ("all", "list.all(item, condition)"),
    ("exists", "list.exists(item, condition)"),
    ("exists_one", "list.exists_one(item, condition)"),
    ("existsOne", "list.existsOne(item, condition)"),
    ("filter", "list.filter(item, condition)"),
    ("map", "list.map(item, result)"),
    ("cel.bind", "cel.bind(variable, value, result)"),
];

impl Resolver<'_> {
    pub fn call(&mut self, call: &CallExpr, offset: usize) -> Result<Expr> {
        let (mut name, mut receiver) = (call.func_name.clone(), call.target.as_deref());
        if let Some(expr) = self.operator(&name, &call.args, offset)? {
            return Ok(expr);
        }
        if let Some(IdedExpr { expr: ast::Expr::Ident(namespace), .. }) = receiver
            && functions::NAMESPACES.contains(&namespace.as_str())
            && !self.is_variable(namespace)
        {
            (name, receiver) = (format!("{namespace}.{name}"), None);
        }
        // The parser points at the opening bracket.
        let before = self.source.0.get(..offset).unwrap_or_default().trim_end();
        let offset = before.strip_suffix(&name).map_or(offset, str::len);
        if let Some(expr) = self.expand_macro(&name, receiver, &call.args, offset)? {
            return Ok(expr);
        }
        let added =
            functions::find_in_protovalidate(&name).filter(|_| self.request.has_protovalidate);
        let Some(function) = added.or(functions::find(&name)) else {
            return self.unknown(&name, offset);
        };
        let count = usize::from(receiver.is_some()) + call.args.len();
        if let Some(problem) = misuse(function, receiver.is_some(), count) {
            return Err(self.source.invalid(offset, format!("`{name}` {problem}")));
        }
        let mut operands = self.resolve_all(receiver.into_iter().chain(&call.args))?;
        let mut op = Op::Call(function);
        if let ("matches", Some(pattern)) = (function.name, call.args.last())
            && let Some(text) = string_literal(pattern)
        {
            op = Op::Matches(Arc::new(self.pattern(text, self.offset(pattern))?));
            operands.pop();
        }
        Ok(Expr::new(op, operands, self.site(offset, &name)))
    }

    fn operator(&mut self, name: &str, nodes: &[IdedExpr], offset: usize) -> Result<Option<Expr>> {
        if let (operators::INDEX, [operand, key]) = (name, nodes)
            && let Some(text) = string_literal(key)
        {
            return self.select(Op::Select, (operand, text), self.offset(key)).map(Some);
        }
        let (op, count) = match name {
            operators::LOGICAL_NOT => (Op::Not, 1),
            operators::LOGICAL_AND => (Op::Logic { decisive: false }, 2),
            operators::LOGICAL_OR => (Op::Logic { decisive: true }, 2),
            operators::CONDITIONAL => (Op::Choose, 3),
            operators::EQUALS => (Op::Compare(Comparison::Equal), 2),
            operators::NOT_EQUALS => (Op::Compare(Comparison::Unequal), 2),
            operators::LESS => (Op::Compare(Comparison::Less), 2),
            operators::LESS_EQUALS => (Op::Compare(Comparison::AtMost), 2),
            operators::GREATER => (Op::Compare(Comparison::Greater), 2),
            operators::GREATER_EQUALS => (Op::Compare(Comparison::AtLeast), 2),
            _ => match functions::find(name) {
                Some(function) if function.style == Style::Operator => {
                    (Op::Call(function), function.fewest)
                }
                _ => return Ok(None),
            },
        };
        if nodes.len() != count {
            return Err(self.source.invalid(offset, "syntax error"));
        }
        let mut operands = self.resolve_all(nodes)?;
        if let Op::Logic { decisive } = op {
            let terms = operands.into_iter().flat_map(|term| match term.op {
                Op::Logic { decisive: inner } if inner == decisive => term.operands,
                _ => vec![term],
            });
            operands = terms.collect();
        }
        Ok(Some(Expr::new(op, operands, self.site(offset, &name.replace(['_', '@'], "")))))
    }

    fn expand_macro(
        &mut self,
        name: &str,
        receiver: Option<&IdedExpr>,
        nodes: &[IdedExpr],
        offset: usize,
    ) -> Result<Option<Expr>> {
        let Some((_, usage)) = MACROS.iter().find(|(known, _)| *known == name) else {
            return Ok(None);
        };
        let (first, variable, rest) = match (name, receiver, nodes) {
            ("has", None, [node @ IdedExpr { expr: ast::Expr::Select(select), .. }]) => {
                let offset = self.offset(node) + 1;
                return self.select(Op::Has, (&select.operand, &select.field), offset).map(Some);
            }
            ("cel.bind", None, [variable, value, _]) => (value, variable, &nodes[2..]),
            ("map", Some(range), [variable, _, _]) => (range, variable, &nodes[1..]),
            (_, Some(range), [variable, _]) if name != "has" => (range, variable, &nodes[1..]),
            _ => return Err(self.source.invalid(offset, format!("`{name}` is written `{usage}`"))),
        };
        let mut operands = vec![self.resolve(first)?];
        operands.extend(self.resolve_with(variable, rest)?);
        let site = self.site(offset, name);
        let body_size: usize = operands[1..].iter().map(|operand| operand.size).sum();
        let each = Loop { site, steps: 1 + body_size / NODES_PER_STEP };
        match (name, operands.len()) {
            ("filter", _) => operands.push(Expr::new(Op::Variable(0), Vec::new(), site)),
            ("map", 2) => operands.insert(1, self.constant(Constant::Bool(true), site)),
            _ => {}
        }
        let op = match name {
            "cel.bind" => Op::Bind,
            "filter" | "map" => Op::Collect(each),
            "all" => Op::Quantify(Quantifier::All, each),
            "exists" => Op::Quantify(Quantifier::Some, each),
            _ => Op::Quantify(Quantifier::ExactlyOne, each),
        };
        Ok(Some(Expr::new(op, operands, site)))
    }

    fn pattern(&mut self, text: &str, offset: usize) -> Result<Pattern> {
        let arena = Arena::default();
        let run = Run::new(&self.request.options, &[], &arena).with_budget(self.pattern_steps_left);
        let mut pattern = pattern::compile(&run, text)
            .map_err(|why| self.source.invalid(offset, pattern::explain(why)))?;
        // Tabulating is optional, so it leaves enough for the rule's other patterns.
        if self.request.fast_paths && run.steps_left() >= 10_000_000 {
            pattern.tabulate(&run);
        }
        self.pattern_steps_left = run.steps_left();
        Ok(pattern)
    }

    fn unknown(&mut self, name: &str, offset: usize) -> Result<Expr> {
        if !self.request.checks_names {
            let site = self.site(offset, name);
            return Ok(Expr::new(Op::Call(&functions::UNKNOWN), Vec::new(), site));
        }
        let known = functions::names().chain(MACROS.map(|(name, _)| name));
        let advice = did_you_mean(name, known);
        Err(self.source.invalid(offset, format!("unknown function `{name}`{advice}")))
    }
}

/// What is wrong with calling `function` this way. `count` includes the receiver.
fn misuse(function: &Function, has_receiver: bool, count: usize) -> Option<String> {
    let name = function.name;
    match (function.style, has_receiver) {
        (Style::Method, false) => return Some(format!("is a method: write `x.{name}(...)`")),
        (Style::Global, true) => return Some(format!("is not a method: write `{name}(x)`")),
        _ if (function.fewest..=function.most).contains(&count) => return None,
        _ => {}
    }
    let [fewest, most] = [function.fewest, function.most].map(|n| n - usize::from(has_receiver));
    Some(match most {
        0 => "takes no arguments".to_owned(),
        1 if fewest == 1 => "takes 1 argument".to_owned(),
        usize::MAX => format!("takes {fewest} or more arguments"),
        _ if fewest == most => format!("takes {most} arguments"),
        _ => format!("takes {fewest} or {most} arguments"),
    })
}

fn string_literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        ast::Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}
