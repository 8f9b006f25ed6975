//! Simple CEL conditions as SQL that is true of exactly the rows whose records pass.
//!
//! An error in CEL is a null in SQL. The two then agree on `&&`, `||` and `!`.

use std::thread;

use cel::common::ast::{CallExpr, Expr, IdedExpr, LiteralValue, operators};
use kafka_contracts_serdes::rules::FieldType;

use super::{
    columns::{Column, Null, Table, Type},
    pattern::{self, Dialect},
    sql,
};

/// The parser recurses with large frames. Only the part that it uses takes memory.
const PARSER_STACK_BYTES: usize = 64 << 20;

/// The SQL of a part of a condition, or why it has none.
type Translated<T = String> = Result<T, String>;

/// A rule's expression.
pub(super) struct Condition {
    guard: Option<IdedExpr>,
    body: IdedExpr,
}

/// What the names in a condition stand for.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub table: &'a Table<'a>,
    /// The step at which the rule sees the record.
    pub step: usize,
    /// The column that a rule on a field runs on.
    pub value: Option<&'a Column<'a>>,
    pub is_inline: bool,
    pub has_java_patterns: bool,
}

struct Term {
    sql: String,
    value_type: Type,
    /// `Absent` wherever a null stands for an error.
    null: Null,
    /// Whether it is a number in the rule's text that a double holds.
    is_small_literal: bool,
}

impl Condition {
    /// `text` must have compiled, which bounds its length and depth.
    pub fn parse(text: &str, may_have_guard: bool) -> Translated<Self> {
        let (guard, body) = text.split_once(';').filter(|_| may_have_guard).unwrap_or(("", text));
        let part = |text: &str| {
            let parser = cel::Env::default().parser().enable_ident_escape_syntax(true);
            parser.max_recursion_depth(128).parse(text).ok()
        };
        let both = || {
            let guard = if guard.trim().is_empty() { None } else { Some(part(guard)?) };
            Some(Self { guard, body: part(body)? })
        };
        let parsed = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            parser.spawn_scoped(scope, both).ok()?.join().ok()?
        });
        parsed.ok_or_else(|| "it cannot be parsed".to_owned())
    }

    /// The SQL of those terms of its outermost `&&` that have any, and why another has none.
    pub fn translate(
        &self,
        scope: &Scope<'_>,
        needs_guard: bool,
    ) -> (Option<String>, Option<String>) {
        let guard = self.guard.as_ref().filter(|_| needs_guard);
        let guard = match guard.map(|guard| scope.condition(guard)).transpose() {
            Ok(guard) => guard,
            Err(why) => return (None, Some(why)),
        };
        let (mut rest, mut terms, mut lost) = (vec![&self.body], Vec::new(), None);
        while let Some(node) = rest.pop() {
            let term = match &node.expr {
                Expr::Call(call) if call.func_name == operators::LOGICAL_AND => {
                    rest.extend(call.args.iter().rev());
                    continue;
                }
                _ if std::ptr::eq(node, &self.body) => scope.verdict(node),
                _ => scope.condition(node),
            };
            match term {
                Ok(sql) => terms.push(sql),
                Err(why) => _ = lost.get_or_insert(why),
            }
        }
        let body = (!terms.is_empty()).then(|| terms.join(" AND "));
        (body.map(|body| guard.map_or(body.clone(), |it| choice(&it, &body, "TRUE"))), lost)
    }
}

impl Scope<'_> {
    /// An inline rule may also give a text, which is empty if the value is valid.
    fn verdict(&self, node: &IdedExpr) -> Translated {
        match &node.expr {
            Expr::Literal(LiteralValue::String(text)) if self.is_inline => {
                Ok(if text.inner().is_empty() { "TRUE" } else { "FALSE" }.to_owned())
            }
            Expr::Call(CallExpr { func_name, args, .. }) if func_name == operators::CONDITIONAL => {
                let [test, then, otherwise] = &args[..] else { return Err(inexact("`?`")) };
                Ok(choice(&self.condition(test)?, &self.verdict(then)?, &self.verdict(otherwise)?))
            }
            _ => self.condition(node),
        }
    }

    fn condition(&self, node: &IdedExpr) -> Translated {
        self.typed(node, Type::Bool)
    }

    fn typed(&self, node: &IdedExpr, wanted: Type) -> Translated {
        let term = self.term(node)?;
        if term.value_type == wanted { Ok(term.sql) } else { Err(mixed_types()) }
    }

    fn term(&self, node: &IdedExpr) -> Translated<Term> {
        if let Some(column) = self.column(node) {
            return self.read(column?, false);
        }
        match (&node.expr, self.value) {
            (Expr::Literal(literal), _) => Term::literal(literal),
            (Expr::Call(call), _) => self.call(call),
            (Expr::Ident(name), Some(column)) => match (name.as_str(), self.is_inline) {
                ("this", true) | ("value", false) => self.read(column, true),
                ("name", false) => {
                    Ok(Term::new(sql::text(column.name())?, Type::Text, Null::Never))
                }
                ("typeName", false) => type_name(column),
                _ => Err(inexact(&format!("`{name}`"))),
            },
            (Expr::Ident(name), None) => Err(inexact(&format!("`{name}`"))),
            (Expr::Select(select), _) => Err(format!("`{}` is no column of its own", select.field)),
            _ => Err(inexact("a list or a map")),
        }
    }

    /// The column that `node` names, if it is a field of the whole record.
    fn column(&self, node: &IdedExpr) -> Option<Translated<&Column<'_>>> {
        let (record, name) = match &node.expr {
            Expr::Select(select) => (&*select.operand, select.field.as_str()),
            Expr::Call(call) if call.func_name == operators::INDEX => {
                (call.args.first()?, text_literal(call.args.get(1)?)?)
            }
            _ => return None,
        };
        let is_record = matches!(&record.expr, Expr::Ident(variable) if match self.is_inline {
            true => variable == "this" && self.value.is_none(),
            false => variable == "message",
        });
        is_record.then(|| self.table.column(name))
    }

    /// With `skips_null`, the rule does not run on the rows where the column is null.
    fn read(&self, column: &Column<'_>, skips_null: bool) -> Translated<Term> {
        column.readable_at(self.step)?;
        let name = column.sql();
        let (sql, zero) = match column.value_type {
            Type::Bool => (name, "FALSE"),
            Type::Integer | Type::Number | Type::Double => (name, "0"),
            Type::Float => (format!("CAST(CAST({name} AS real) AS double precision)"), "0"),
            // The cast lets the column be one of PostgreSQL's enums.
            Type::Text => (format!("CAST({name} AS text)"), "''"),
            _ => {
                return Err(format!(
                    "a rule sees `{}` otherwise than a table has it",
                    column.name()
                ));
            }
        };
        let (sql, null) = match column.null {
            Null::Zero => (format!("COALESCE({sql}, {zero})"), Null::Never),
            _ if skips_null => (sql, Null::Never),
            Null::Unset => (format!("COALESCE({sql}, {zero})"), Null::Never),
            Null::Ambiguous if column.field.protobuf.is_some() => return Err(ambiguous()),
            null => (sql, null),
        };
        Ok(Term::new(sql, column.value_type, null))
    }

    fn call(&self, call: &CallExpr) -> Translated<Term> {
        let name = call.func_name.as_str();
        let operands: Vec<_> = call.target.as_deref().into_iter().chain(&call.args).collect();
        let literal = |node| text_literal(node).ok_or_else(|| inexact("a text that is no literal"));
        let sql = match (name, &operands[..]) {
            (operators::LOGICAL_NOT, [inner]) => format!("NOT {}", self.condition(inner)?),
            (operators::LOGICAL_AND, [left, right]) => {
                format!("{} AND {}", self.condition(left)?, self.condition(right)?)
            }
            (operators::LOGICAL_OR, [left, right]) => {
                format!("{} OR {}", self.condition(left)?, self.condition(right)?)
            }
            (operators::CONDITIONAL, [test, then, otherwise]) => {
                choice(&self.condition(test)?, &self.condition(then)?, &self.condition(otherwise)?)
            }
            (operators::EQUALS, [left, right]) => self.equal(left, right)?,
            (operators::NOT_EQUALS, [left, right]) => format!("NOT ({})", self.equal(left, right)?),
            (operators::LESS, [low, high]) | (operators::GREATER, [high, low]) => {
                self.order(low, "<", high)?
            }
            (operators::LESS_EQUALS, [low, high]) | (operators::GREATER_EQUALS, [high, low]) => {
                self.order(low, "<=", high)?
            }
            (operators::IN, [item, list]) => self.is_among(item, list)?,
            ("has", [field]) => self.has(field)?,
            ("size", [text]) => {
                let sql = format!("char_length({})", self.typed(text, Type::Text)?);
                return Ok(Term::new(sql, Type::Integer, Null::Absent));
            }
            ("startsWith" | "endsWith", [text, end]) => {
                let (text, end) = (self.typed(text, Type::Text)?, literal(end)?);
                let side = if name == "startsWith" { "left" } else { "right" };
                format!("{side}({text}, {}) = {}", end.chars().count(), sql::text(end)?)
            }
            ("contains", [text, part]) => {
                let (text, part) = (self.typed(text, Type::Text)?, self.typed(part, Type::Text)?);
                format!("strpos({text}, {part}) > 0")
            }
            ("matches", _) if self.has_java_patterns => return Err(inexact("a pattern of Java's")),
            ("matches", [text, pattern]) => {
                let text = self.typed(text, Type::Text)?;
                let pattern = pattern::translate(literal(pattern)?, Dialect::Re2)?;
                format!("{text} ~ {}", sql::text(&pattern)?)
            }
            _ => return Err(inexact(&format!("`{}`", name.trim_matches('_')))),
        };
        Ok(Term::new(format!("({sql})"), Type::Bool, Null::Absent))
    }

    fn has(&self, field: &IdedExpr) -> Translated {
        let column = self.column(field).ok_or_else(|| inexact("`has` inside a column"))??;
        column.readable_at(self.step)?;
        match column.null {
            Null::Never | Null::Value => Ok("TRUE".to_owned()),
            Null::Absent | Null::Unset => Ok(format!("{} IS NOT NULL", column.sql())),
            Null::Zero if column.value_type == Type::Text => {
                Ok(format!("{} <> ''", self.read(column, false)?.sql))
            }
            Null::Zero if column.value_type == Type::Integer => {
                Ok(format!("{} <> 0", self.read(column, false)?.sql))
            }
            Null::Zero | Null::Ambiguous => Err(ambiguous()),
        }
    }

    fn equal(&self, left: &IdedExpr, right: &IdedExpr) -> Translated {
        let is_null = |node: &IdedExpr| matches!(node.expr, Expr::Literal(LiteralValue::Null));
        if is_null(left) || is_null(right) {
            return self.is_null(if is_null(left) { right } else { left });
        }
        let (left, right) = (self.term(left)?, self.term(right)?);
        left.check_comparable(&right)?;
        let operator = match (left.null, right.null) {
            (Null::Never | Null::Absent, Null::Never | Null::Absent) => "=",
            (Null::Never | Null::Value, Null::Never | Null::Value) => "IS NOT DISTINCT FROM",
            _ => return Err(ambiguous()),
        };
        Ok(format!("{} {operator} {}", left.sql, right.sql))
    }

    fn is_null(&self, node: &IdedExpr) -> Translated {
        // A column of any type can be tested for null.
        let (sql, null) = match self.column(node).transpose()? {
            Some(column) => column.readable_at(self.step).map(|()| (column.sql(), column.null))?,
            None => self.term(node).map(|term| (term.sql, term.null))?,
        };
        match null {
            Null::Never | Null::Value => Ok(format!("{sql} IS NULL")),
            Null::Absent => Ok(format!("CASE WHEN {sql} IS NOT NULL THEN FALSE END")),
            _ => Err(ambiguous()),
        }
    }

    fn order(&self, low: &IdedExpr, operator: &str, high: &IdedExpr) -> Translated {
        let (low, high) = (self.term(low)?, self.term(high)?);
        low.check_comparable(&high)?;
        let sql = format!("{} {operator} {}", low.sql, high.sql);
        match high.value_type {
            // The order of texts depends on the column's collation.
            Type::Text | Type::Bool => Err(inexact("the order of anything but numbers")),
            // PostgreSQL puts NaN above every number, and CEL nowhere.
            Type::Float | Type::Double => {
                Ok(format!("{sql} AND {} <> CAST('NaN' AS double precision)", high.sql))
            }
            _ => Ok(sql),
        }
    }

    fn is_among(&self, item: &IdedExpr, list: &IdedExpr) -> Translated {
        let not_literals = || inexact("`in` without a list of literals");
        let (item, Expr::List(list)) = (self.term(item)?, &list.expr) else {
            return Err(not_literals());
        };
        let member = |node: &IdedExpr| {
            let Expr::Literal(literal) = &node.expr else { return Err(not_literals()) };
            let member = Term::literal(literal)?;
            item.check_comparable(&member).map(|()| member.sql)
        };
        let members = list.elements.iter().map(member).collect::<Translated<Vec<_>>>()?;
        let sql = format!("{} IN ({})", item.sql, members.join(", "));
        match item.null {
            _ if members.is_empty() => Err(not_literals()),
            Null::Never | Null::Absent => Ok(sql),
            Null::Value => Ok(format!("COALESCE({sql}, FALSE)")),
            _ => Err(ambiguous()),
        }
    }
}

impl Term {
    fn new(sql: String, value_type: Type, null: Null) -> Self {
        Self { sql, value_type, null, is_small_literal: false }
    }

    fn literal(literal: &LiteralValue) -> Translated<Self> {
        let is_small = |number: f64| number.abs() < sql::LARGEST_EXACT;
        let (sql, value_type, is_small_literal) = match literal {
            LiteralValue::Boolean(it) => (it.inner().to_string(), Type::Bool, false),
            LiteralValue::String(it) => (sql::text(it.inner())?, Type::Text, false),
            LiteralValue::Int(it) => {
                (it.inner().to_string(), Type::Integer, is_small(*it.inner() as f64))
            }
            LiteralValue::UInt(it) => {
                (it.inner().to_string(), Type::Integer, is_small(*it.inner() as f64))
            }
            LiteralValue::Double(it) if is_small(*it.inner()) => {
                (it.inner().to_string(), Type::Number, true)
            }
            _ => return Err(inexact("one of its literals")),
        };
        Ok(Self { sql, value_type, null: Null::Never, is_small_literal })
    }

    /// CEL compares any two values for equality, where PostgreSQL converts, rounds or fails.
    fn check_comparable(&self, other: &Self) -> Translated<()> {
        let is_exact = match (self.value_type, other.value_type) {
            (Type::Float | Type::Double, _) => other.is_small_literal,
            (_, Type::Float | Type::Double) => self.is_small_literal,
            (Type::Integer | Type::Number, Type::Integer | Type::Number) => true,
            (own, others) => own == others,
        };
        if is_exact { Ok(()) } else { Err(mixed_types()) }
    }
}

/// A JSON number is an `INT` in some records and a `DOUBLE` in others.
fn type_name(column: &Column<'_>) -> Translated<Term> {
    let mut types = column.listed.values.iter().map(|it| it.1).filter(|it| *it != FieldType::Null);
    let only = types.next().filter(|first| types.all(|other| other == *first));
    let name = only.ok_or_else(|| inexact("`typeName`"))?.as_str();
    Ok(Term::new(sql::text(name)?, Type::Text, Null::Never))
}

fn text_literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// It has no `ELSE`, so that an error in the test stays one.
fn choice(test: &str, then: &str, otherwise: &str) -> String {
    format!("CASE {test} WHEN TRUE THEN {then} WHEN FALSE THEN {otherwise} END")
}

fn inexact(what: &str) -> String {
    format!("{what} has no exact form in SQL")
}

fn mixed_types() -> String {
    inexact("an operation on values of these types")
}

fn ambiguous() -> String {
    "a null in the table does not tell what the record had there".to_owned()
}
