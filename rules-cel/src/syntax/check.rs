//! Finds the fields that an expression names and the schema lacks.

use std::{collections::BTreeSet, fmt, rc::Rc};

use kafka_contracts_serdes::{
    Format, Result,
    internal::{
        MessageType,
        shape::{Field, Kind, NodeId, Record},
        support::{did_you_mean, nearest},
    },
};

use super::{Expr, Op, RuleType, SiteId, Tree};
use crate::{
    functions,
    runtime::{WELL_KNOWN_PACKAGE, is_unwrapped},
};

/// After looking at this many types and names, the rest of the expression goes unchecked.
const MOST_WORK: usize = 2_000_000;

/// A property that an expression names and a JSON Schema allows without declaring it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UndeclaredName {
    /// The property.
    pub name: String,
    /// Its line in the expression, from 1.
    pub line: usize,
    /// Its column, from 1.
    pub column: usize,
    /// The declared property that it is closest to, if any is close.
    pub nearest: Option<String>,
}

impl fmt::Display for UndeclaredName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, line, column, nearest } = self;
        let advice = did_you_mean(name, nearest.as_deref());
        write!(f, "line {line}, column {column}: the schema does not declare `{name}`{advice}")
    }
}

/// Fails at the first field that cannot exist, and lists those that are merely undeclared.
pub(crate) fn check(
    tree: &Tree,
    rule_type: RuleType,
    message: MessageType<'_>,
) -> Result<Vec<UndeclaredName>> {
    let mut checker =
        Checker { tree, message, variables: Vec::new(), undeclared: Vec::new(), work: 0 };
    checker.variables = match rule_type {
        RuleType::Field => vec![checker.any_parent(), Guess::Unknown],
        RuleType::Message | RuleType::Inline => vec![checker.one_of([message.node])],
    };
    for part in tree.guard.iter().chain([&tree.body]) {
        checker.guess(part)?;
    }
    Ok(checker.undeclared)
}

/// What is known of the type of a value.
#[derive(Clone)]
enum Guess {
    Unknown,
    /// One of these types of the schema, none of which is a union.
    OneOf(Rc<[NodeId]>),
    /// A list that the expression made.
    ListOf(Rc<Guess>),
}

struct Checker<'a> {
    tree: &'a Tree,
    message: MessageType<'a>,
    variables: Vec<Guess>,
    undeclared: Vec<UndeclaredName>,
    work: usize,
}

impl<'a> Checker<'a> {
    fn guess(&mut self, expr: &Expr) -> Result<Guess> {
        let binds = matches!(expr.op, Op::Bind | Op::Quantify(..) | Op::Collect(_));
        let mut operands = Vec::with_capacity(expr.operands.len());
        for operand in &expr.operands {
            let guess = self.guess(operand)?;
            if binds && operands.is_empty() {
                let is_loop = !matches!(expr.op, Op::Bind);
                let variable = if is_loop { self.inside(&guess, false) } else { guess.clone() };
                self.variables.push(variable);
            }
            operands.push(guess);
        }
        if binds {
            self.variables.pop();
        }
        Ok(match (&expr.op, &operands[..]) {
            (Op::Variable(distance), _) => {
                self.variables[self.variables.len() - 1 - distance].clone()
            }
            (Op::Select(name), [from]) => self.select(from, *name, expr.site)?,
            // A migration may ask whether a field of another version is there.
            (Op::Has(name), [from]) if !self.message.json_form => {
                self.select(from, *name, expr.site).map(|_| Guess::Unknown)?
            }
            (Op::Bind, [_, result]) => result.clone(),
            (Op::Collect(_), [_, _, made]) => Guess::ListOf(Rc::new(made.clone())),
            (Op::Choose, [_, Guess::OneOf(left), Guess::OneOf(right)]) => {
                self.one_of(left.iter().chain(&**right).copied())
            }
            (Op::Call(function), [from, _]) if function.name == functions::INDEX => {
                self.inside(from, true)
            }
            _ => Guess::Unknown,
        })
    }

    fn select(&mut self, from: &Guess, name: usize, site: SiteId) -> Result<Guess> {
        let (Guess::OneOf(nodes), Some(name)) = (from, self.tree.constants[name].as_str()) else {
            return Ok(Guess::Unknown);
        };
        if !self.afford(nodes.len()) {
            return Ok(Guess::Unknown);
        }
        let (mut found, mut records, mut is_open) = (Vec::new(), Vec::new(), false);
        for &node in nodes.iter() {
            match &self.message.shape[node].kind {
                Kind::Record(record) if self.is_scalar(record) => {}
                Kind::Record(record) => match self.field(record, name) {
                    Some(field) => found.push(field.node),
                    None => {
                        records.push(record);
                        is_open |= record.others.is_some();
                    }
                },
                Kind::Map { value, .. } => found.push(*value),
                _ => {}
            }
        }
        if !found.is_empty() {
            return Ok(if is_open { Guess::Unknown } else { self.one_of(found) });
        }
        let fields = records.iter().flat_map(|record| &record.fields);
        let known: Vec<&str> = fields.map(|field| self.spelling(field)).collect();
        let offset = self.tree.sites[site as usize].offset;
        if is_open {
            // An object that declares nothing is meant to hold anything.
            if !known.is_empty() && self.afford(100 * known.len() + offset / 8) {
                let (line, column) = self.tree.source.position(offset);
                let nearest = nearest(name, known).map(str::to_owned);
                self.undeclared.push(UndeclaredName { name: name.into(), line, column, nearest });
            }
            return Ok(Guess::Unknown);
        }
        let problem = match records[..] {
            [] => format!("cannot read `{name}` of a value that has no fields"),
            [record] if !record.name.full.is_empty() => {
                format!("`{}` has no field `{name}`", record.name.full)
            }
            _ => format!("the schema has no field `{name}` here"),
        };
        Err(self.tree.source.invalid(offset, problem + &did_you_mean(name, known)))
    }

    /// The items of a list. Of a map, the values if `is_index`; its keys are not followed.
    fn inside(&mut self, container: &Guess, is_index: bool) -> Guess {
        let nodes = match container {
            Guess::ListOf(item) => return (**item).clone(),
            Guess::OneOf(nodes) if self.afford(nodes.len()) => nodes,
            _ => return Guess::Unknown,
        };
        let mut inner = Vec::new();
        for &node in nodes.iter() {
            match self.message.shape[node].kind {
                Kind::Array(item) => inner.push(item),
                Kind::Map { value, .. } if is_index => inner.push(value),
                Kind::Map { .. } | Kind::Record(_) => return Guess::Unknown,
                _ => {}
            }
        }
        self.one_of(inner)
    }

    /// The `message` of a field rule: whatever can hold a field.
    fn any_parent(&mut self) -> Guess {
        let shape = self.message.shape;
        let parents = shape.nodes.iter().enumerate().filter(|(_, node)| match node.kind {
            Kind::Record(_) => true,
            Kind::Map { .. } => shape.format == Format::Json,
            _ => false,
        });
        let parents: Rc<[_]> = parents.map(|(index, _)| NodeId(index as u32)).collect();
        if parents.is_empty() { Guess::Unknown } else { Guess::OneOf(parents) }
    }

    fn one_of(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> Guess {
        let MessageType { shape, json_form, .. } = self.message;
        let (mut pending, mut seen) = (Vec::from_iter(nodes), BTreeSet::new());
        let mut types = Vec::new();
        while let Some(node) = pending.pop() {
            if !self.afford(1) {
                return Guess::Unknown;
            }
            match &shape[node].kind {
                _ if !seen.insert(node) => {}
                Kind::Any => return Guess::Unknown,
                Kind::Enum(_) if shape.format == Format::Json => return Guess::Unknown,
                // Its value may or may not be wrapped in the name of its branch.
                Kind::Union(_) if json_form && shape.format == Format::Avro => {
                    return Guess::Unknown;
                }
                Kind::Union(branches) => pending.extend(branches),
                Kind::Record(record) if self.is_free_form(record) => return Guess::Unknown,
                _ => types.push(node),
            }
        }
        if types.is_empty() { Guess::Unknown } else { Guess::OneOf(types.into()) }
    }

    fn field(&mut self, record: &'a Record, name: &str) -> Option<&'a Field> {
        if !self.message.json_form {
            return record.field(name);
        }
        self.work += record.fields.len();
        record.fields.iter().find(|field| self.spelling(field) == name)
    }

    fn spelling(&self, field: &'a Field) -> &'a str {
        let protobuf = field.protobuf.as_ref().filter(|_| self.message.json_form);
        protobuf.map_or(&field.name, |protobuf| &protobuf.json_name)
    }

    fn is_free_form(&self, record: &Record) -> bool {
        let name = record.name.full.strip_prefix(WELL_KNOWN_PACKAGE);
        self.message.shape.format == Format::Protobuf
            && name.is_some_and(|name| {
                self.message.json_form || matches!(name, "Struct" | "Value" | "ListValue")
            })
    }

    fn is_scalar(&self, record: &Record) -> bool {
        self.message.shape.format == Format::Protobuf && is_unwrapped(&record.name.full)
    }

    fn afford(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        self.work <= MOST_WORK
    }
}
