//! Turns the parser's tree into ours, resolving each name.

use cel::common::ast::{self, EntryExpr, IdedExpr, LiteralValue, SourceInfo};
use kafka_contracts_serdes::{
    Result,
    internal::{shape::Kind, support::did_you_mean},
};

use super::{
    Expr, Op, Request, RuleType, SiteId,
    expr::Site,
    parse::{DEEPEST_TREE, TOO_DEEP},
    source::Source,
};
use crate::{
    functions,
    runtime::{Constant, FieldVariable, Type},
};

/// What compiling all the literal patterns of one rule may cost.
const PATTERN_STEPS: u64 = 20_000_000;

const FIELD_VARIABLES: [(&str, FieldVariable); 4] = [
    ("name", FieldVariable::Name),
    ("fullName", FieldVariable::FullName),
    ("typeName", FieldVariable::TypeName),
    ("tags", FieldVariable::Tags),
];

pub(super) struct Resolver<'a> {
    pub request: &'a Request<'a>,
    pub source: &'a Source,
    pub constants: Vec<Constant>,
    pub pattern_steps_left: u64,
    sites: Vec<Site>,
    /// The variables in scope, outermost first.
    variables: Vec<String>,
    /// Where the nodes of the part being resolved lie, counted from `start`.
    positions: SourceInfo,
    start: usize,
    depth: u16,
}

impl<'a> Resolver<'a> {
    pub fn new(request: &'a Request<'a>, source: &'a Source) -> Self {
        let variables: &[&str] = match request.rule_type {
            RuleType::Message => &["message"],
            RuleType::Field => &["message", "value"],
            RuleType::Inline => &["this"],
        };
        Self {
            request,
            source,
            constants: Vec::new(),
            pattern_steps_left: PATTERN_STEPS,
            sites: Vec::new(),
            variables: variables.iter().map(|&name| name.to_owned()).collect(),
            positions: SourceInfo::default(),
            start: 0,
            depth: 0,
        }
    }

    pub fn resolve_part(
        &mut self,
        tree: &IdedExpr,
        positions: SourceInfo,
        start: usize,
    ) -> Result<Expr> {
        (self.positions, self.start) = (positions, start);
        self.resolve(tree)
    }

    pub fn finish(self) -> (Vec<Constant>, Vec<Site>) {
        (self.constants, self.sites)
    }

    pub fn resolve(&mut self, node: &IdedExpr) -> Result<Expr> {
        if self.depth >= DEEPEST_TREE {
            return Err(self.source.invalid(self.offset(node), TOO_DEEP));
        }
        self.depth += 1;
        let expr = self.resolve_node(node);
        self.depth -= 1;
        expr
    }

    pub fn resolve_all<'n>(
        &mut self,
        nodes: impl IntoIterator<Item = &'n IdedExpr>,
    ) -> Result<Vec<Expr>> {
        nodes.into_iter().map(|node| self.resolve(node)).collect()
    }

    /// Resolves `nodes` with one more variable, which `variable` names.
    pub fn resolve_with(&mut self, variable: &IdedExpr, nodes: &[IdedExpr]) -> Result<Vec<Expr>> {
        let ast::Expr::Ident(name) = &variable.expr else {
            return Err(self.source.invalid(self.offset(variable), "expected a variable's name"));
        };
        self.variables.push(name.clone());
        let resolved = self.resolve_all(nodes);
        self.variables.pop();
        resolved
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.variable(name).is_some()
    }

    pub fn offset(&self, node: &IdedExpr) -> usize {
        self.start + self.positions.offset_for(node.id).map_or(0, |(start, _)| start as usize)
    }

    pub fn site(&mut self, offset: usize, label: &str) -> SiteId {
        self.sites.push(Site { offset, label: label.into() });
        self.sites.len() as SiteId - 1
    }

    pub fn constant(&mut self, constant: Constant, site: SiteId) -> Expr {
        self.constants.push(constant);
        Expr::new(Op::Constant(self.constants.len() - 1), Vec::new(), site)
    }

    /// `operand.name`, or `has` of it, as `op` says.
    pub fn select(
        &mut self,
        op: fn(usize) -> Op,
        (operand, name): (&IdedExpr, &str),
        offset: usize,
    ) -> Result<Expr> {
        let (operand, site) = (self.resolve(operand)?, self.site(offset, name));
        self.constants.push(Constant::Str(name.into()));
        Ok(Expr::new(op(self.constants.len() - 1), vec![operand], site))
    }

    fn resolve_node(&mut self, node: &IdedExpr) -> Result<Expr> {
        let offset = self.offset(node);
        match &node.expr {
            ast::Expr::Literal(literal) => {
                let site = self.site(offset, "the literal");
                Ok(self.constant(constant_of(literal), site))
            }
            ast::Expr::Ident(name) => self.identifier(name, offset),
            ast::Expr::Select(select) => match self.qualified_constant(node) {
                Some((name, constant)) => {
                    let site = self.site(offset, &name);
                    Ok(self.constant(constant, site))
                }
                None => self.select(Op::Select, (&select.operand, &select.field), offset + 1),
            },
            ast::Expr::Call(call) => self.call(call, offset),
            ast::Expr::List(list) => {
                let items = self.resolve_all(&list.elements)?;
                Ok(Expr::new(Op::List, items, self.site(offset, "[...]")))
            }
            ast::Expr::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                let keys_and_values = self.resolve_all(entries.flatten())?;
                Ok(Expr::new(Op::Map, keys_and_values, self.site(offset, "{...}")))
            }
            ast::Expr::Struct(_) => Err(self.source.invalid(
                offset,
                "building a message by its type name is not supported; write it as a map",
            )),
            ast::Expr::Comprehension(_) | ast::Expr::Unspecified => {
                Err(self.source.invalid(offset, "syntax error"))
            }
        }
    }

    fn identifier(&mut self, name: &str, offset: usize) -> Result<Expr> {
        let site = self.site(offset, name);
        if let Some(op) = self.variable(name) {
            return Ok(Expr::new(op, Vec::new(), site));
        }
        if let Some(constant) = self.named_constant(name) {
            return Ok(self.constant(constant, site));
        }
        if !self.request.checks_names {
            return Ok(Expr::new(Op::Call(&functions::UNKNOWN), Vec::new(), site));
        }
        let mut known: Vec<&str> = self.variables.iter().map(String::as_str).collect();
        known.extend(self.field_variables().iter().map(|(name, _)| *name).chain(["now"]));
        let mut advice = did_you_mean(name, known.iter().copied());
        if advice.is_empty() {
            advice = format!("; the variables here are `{}`", known.join("`, `"));
        }
        Err(self.source.invalid(offset, format!("unknown variable `{name}`{advice}")))
    }

    fn variable(&self, name: &str) -> Option<Op> {
        let field = || self.field_variables().iter().find(|(known, _)| *known == name);
        (self.variables.iter().rev().position(|known| known == name).map(Op::Variable))
            .or_else(|| field().map(|(_, variable)| Op::Field(*variable)))
            .or_else(|| (name == "now").then_some(Op::Now))
    }

    fn field_variables(&self) -> &'static [(&'static str, FieldVariable)] {
        if self.request.rule_type == RuleType::Field { &FIELD_VARIABLES } else { &[] }
    }

    /// The type or enum value that a dotted name stands for, unless it starts at a variable.
    fn qualified_constant(&self, mut node: &IdedExpr) -> Option<(String, Constant)> {
        let mut parts = Vec::new();
        while let ast::Expr::Select(select) = &node.expr {
            parts.push(select.field.as_str());
            node = &select.operand;
        }
        match &node.expr {
            ast::Expr::Ident(root) if !self.is_variable(root) => parts.push(root),
            _ => return None,
        }
        parts.reverse();
        let name = parts.join(".");
        self.named_constant(&name).map(|constant| (name, constant))
    }

    fn named_constant(&self, name: &str) -> Option<Constant> {
        let name = name.trim_start_matches('.');
        if Type::ALL.iter().any(|kind| kind.name() == name) {
            return Some(Constant::Type(name.into()));
        }
        let (owner, symbol) = name.rsplit_once('.').unwrap_or_default();
        self.request.protobuf?.nodes.iter().find_map(|node| match &node.kind {
            Kind::Record(record) if record.name.full == name => Some(Constant::Type(name.into())),
            Kind::Enum(values) if values.name.full == owner => {
                values.number(symbol).map(|number| Constant::Int(number.into()))
            }
            _ => None,
        })
    }
}

fn constant_of(literal: &LiteralValue) -> Constant {
    match literal {
        LiteralValue::Null => Constant::Null,
        LiteralValue::Boolean(flag) => Constant::Bool(*flag.inner()),
        LiteralValue::Int(number) => Constant::Int(*number.inner()),
        LiteralValue::UInt(number) => Constant::UInt(*number.inner()),
        LiteralValue::Double(number) => Constant::Double(*number.inner()),
        LiteralValue::String(text) => Constant::Str(text.inner().into()),
        LiteralValue::Bytes(bytes) => Constant::Bytes(bytes.inner().into()),
    }
}
