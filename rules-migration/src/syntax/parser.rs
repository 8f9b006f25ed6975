//! An operator-precedence parser.

use std::collections::HashSet;

use kafka_contracts_serdes::{Error, Result, internal::support::did_you_mean};

use super::{
    Parsed, invalid,
    lexer::{Lexer, Token},
    paths::{ParentSearch, as_path, without_idle_focus},
};
use crate::{
    digits::fits_a_double,
    program::{
        Binary, BinaryOp, Builtin, Call, Lambda, Node, Pair, Position, Program, Signature,
        compile_pattern,
    },
};

const DEEPEST: usize = 1000;
const MOST_REGEXES: usize = 128;

pub(super) fn parse<'s>(source: &'s str, variables: HashSet<&'s str>) -> Result<Parsed> {
    let mut lexer = Lexer::new(source);
    let (token, position) = lexer.next()?;
    let mut parser = Parser { lexer, token, position, variables, found: Found::default() };
    let program = Program { root: parser.expression(0)? };
    if parser.token != Token::End {
        return Err(invalid(parser.position, "S0201: the expression should have ended"));
    }
    let Parser { variables, found, .. } = parser;
    if let Some(error) = found.misplaced.or_else(|| found.searches.first().map(|it| it.failure())) {
        return Err(error);
    }
    let unknown = found.calls.iter().find(|(name, _)| !variables.contains(&**name));
    let unknown_function = unknown.map(|(name, position)| {
        let hint = did_you_mean(name, Builtin::names().chain(variables));
        invalid(*position, format!("T1006: there is no function `${name}`{hint}"))
    });
    Ok(Parsed { program, unknown_function })
}

pub(super) struct Parser<'s> {
    lexer: Lexer<'s>,
    /// The next token, and its position.
    token: Token<'s>,
    position: Position,
    /// Every variable that is bound anywhere.
    variables: HashSet<&'s str>,
    pub found: Found,
}

/// What the parser has met so far.
#[derive(Default)]
pub(super) struct Found {
    /// Each `%` whose step is not known yet, in the order of the source.
    pub searches: Vec<ParentSearch>,
    /// The first part that stands where it may not. A syntax error after it is reported instead.
    misplaced: Option<Error>,
    /// The calls of variables that are not built-in functions.
    calls: Vec<(String, Position)>,
    assignments: usize,
    regexes: usize,
    /// How many expressions are open, and the height of the tallest tree in the innermost.
    depth: usize,
    height: usize,
}

impl Found {
    pub fn refuse(&mut self, error: Error) {
        self.misplaced.get_or_insert(error);
    }
}

impl<'s> Parser<'s> {
    /// Parses up to the first operator that binds no tighter than `power`.
    pub fn expression(&mut self, power: u8) -> Result<Node> {
        let start = self.position;
        let too_deep = || invalid(start, format!("it nests more than {DEEPEST} levels deep"));
        self.found.depth += 1;
        if self.found.depth > DEEPEST {
            return Err(too_deep());
        }
        let outer_height = std::mem::take(&mut self.found.height);
        let mut left = self.operand()?;
        loop {
            self.found.height += 1;
            if self.found.height > DEEPEST {
                return Err(too_deep());
            }
            let (Token::Symbol(text) | Token::Word(text)) = self.token else { break };
            let Some((own_power, op)) = operator(text).filter(|it| it.0 > power) else { break };
            let position = self.advance()?.1;
            left = match (op, text) {
                (Some(op), _) => self.binary(op, left, own_power, position)?,
                (_, "(") => self.call(left, start)?,
                (_, "?") => {
                    let then = self.expression(0)?;
                    Node::Condition([left, then, self.optional(":")?].into())
                }
                (_, ":=") => self.assignment(left, own_power, position)?,
                (_, "!" | "~") => {
                    return Err(invalid(position, "S0204: there is no such operator"));
                }
                _ => self.path_operator(text, left, own_power, position)?,
            };
        }
        self.found.depth -= 1;
        self.found.height = self.found.height.max(outer_height);
        Ok(without_idle_focus(left))
    }

    fn operand(&mut self) -> Result<Node> {
        if self.token == Token::Symbol("/") {
            return self.regex();
        }
        let (token, position) = self.advance()?;
        Ok(match token {
            Token::String(text) => Node::String(text, position),
            Token::Number(digits) => match digits.parse::<f64>() {
                Ok(number) if fits_a_double(digits) => Node::Number(number),
                Ok(number) if number.is_finite() => Node::LongNumber(digits.to_owned()),
                _ => return Err(invalid(position, "S0102: the number is too large")),
            },
            Token::Variable("") => Node::Context,
            Token::Variable("$") => Node::Root,
            Token::Variable(name) => {
                self.variables.extend((self.token == Token::Symbol(":=")).then_some(name));
                Node::Variable(name.to_owned(), Builtin::named(name))
            }
            Token::Word(flag @ ("true" | "false")) => Node::Bool(flag == "true"),
            Token::Word("null") => Node::Null,
            Token::Word("undefined") => Node::Undefined,
            Token::Word("function" | "λ") if self.eat("(")? => self.lambda()?,
            Token::Word(name) | Token::Quoted(name) => {
                Node::Path(as_path(Node::Name(name.to_owned(), position)))
            }
            Token::Symbol("-") => match self.expression(70)? {
                Node::Number(number) => Node::Number(-number),
                operand => Node::Negate(Box::new(operand), position),
            },
            Token::Symbol("*") => Node::Wildcard,
            Token::Symbol("**") => Node::Descendants,
            Token::Symbol("%") => self.parent(position),
            Token::Symbol("(") => self.block()?,
            Token::Symbol("[") => Node::Array(self.list("]", Self::element)?, false),
            Token::Symbol("{") => Node::Object(None, self.pairs()?),
            Token::Symbol("|") => {
                let parts = [self.until("|")?, self.expression(0)?, self.optional(",")?];
                self.expect("|")?;
                Node::Transform(parts.into())
            }
            Token::Symbol(symbol) => {
                return Err(invalid(
                    position,
                    format!("S0211: `{symbol}` needs a value before it"),
                ));
            }
            Token::End => return Err(invalid(position, "S0207: the expression ends too early")),
        })
    }

    fn binary(&mut self, op: BinaryOp, left: Node, power: u8, position: Position) -> Result<Node> {
        let takes_the_rest = matches!(op, BinaryOp::Coalesce | BinaryOp::Default);
        let mut right = self.expression(if takes_the_rest { 0 } else { power })?;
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

    fn assignment(&mut self, left: Node, power: u8, position: Position) -> Result<Node> {
        let Node::Variable(name, _) = left else {
            return Err(invalid(position, "S0212: only a named variable can be assigned to"));
        };
        self.found.assignments += 1;
        Ok(Node::Bind(name, Box::new(self.expression(power - 1)?)))
    }

    fn call(&mut self, mut callee: Node, position: Position) -> Result<Node> {
        match &callee {
            // The parent is a value, so calling it fails in any record.
            Node::Variable(name, _) if name.starts_with('%') => drop(self.found.searches.pop()),
            Node::Variable(name, None) => self.found.calls.push((name.clone(), position)),
            Node::Path(path) if let Some(name) = path.only_name() => {
                callee = Node::Name(name.to_owned(), position);
            }
            _ => {}
        }
        let arguments = self.list(")", |parser| match parser.eat("?")? {
            true => Ok(Node::Placeholder),
            false => parser.expression(0),
        })?;
        let is_partial = arguments.iter().any(|it| matches!(it, Node::Placeholder));
        Ok(Node::Call(Box::new(Call { callee, arguments, is_partial, position })))
    }

    fn lambda(&mut self) -> Result<Node> {
        let parameters = self.list(")", |parser| parser.new_variable("S0208"))?;
        let mut signature = None;
        if self.token == Token::Symbol("<") {
            let parsed = self.lexer.signature().ok_or("S0203: a signature has no end");
            let parsed = parsed.and_then(Signature::parse);
            signature = Some(parsed.map_err(|why| invalid(self.position, why))?);
            self.advance()?;
        }
        self.expect("{")?;
        Ok(Node::Lambda(Box::new(Lambda { parameters, signature, body: self.until("}")? })))
    }

    fn block(&mut self) -> Result<Node> {
        let (mut statements, assignments) = (Vec::new(), self.found.assignments);
        while self.token != Token::Symbol(")") {
            statements.push(self.expression(0)?);
            if !self.eat(";")? {
                break;
            }
        }
        self.expect(")")?;
        Ok(Node::Block(statements, self.found.assignments > assignments))
    }

    fn element(&mut self) -> Result<Node> {
        let (left, position) = (self.expression(0)?, self.position);
        if self.eat("..")? { self.binary(BinaryOp::Range, left, 0, position) } else { Ok(left) }
    }

    fn regex(&mut self) -> Result<Node> {
        self.found.regexes += 1;
        let pattern = match self.lexer.regex() {
            _ if self.found.regexes > MOST_REGEXES => {
                Err(format!("it has more than {MOST_REGEXES} regular expressions"))
            }
            None => Err("S0302: a regular expression has no closing `/`".to_owned()),
            Some(("", _)) => Err("S0301: a regular expression is empty".to_owned()),
            Some((pattern, flags)) => compile_pattern(pattern, flags)
                .map_err(|why| format!("the regular expression cannot be used: {why}")),
        };
        let pattern = pattern.map_err(|why| invalid(self.position, why))?;
        self.advance()?;
        Ok(Node::Regex(Box::new(pattern)))
    }

    /// The members of an object constructor, after its `{`.
    pub fn pairs(&mut self) -> Result<Vec<Pair>> {
        self.list("}", |parser| Ok([parser.until(":")?, parser.expression(0)?]))
    }

    /// The name of a variable that is being bound. `code` is JSONata's for anything else there.
    pub fn new_variable(&mut self, code: &str) -> Result<String> {
        match self.advance()? {
            (Token::Variable(name), _) if !matches!(name, "" | "$") => {
                self.variables.insert(name);
                Ok(name.to_owned())
            }
            (_, position) => Err(invalid(position, format!("{code}: expected a variable's name"))),
        }
    }

    /// Items with commas between them, and then `end`.
    pub fn list<T>(&mut self, end: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let (mut items, mut has_more) = (Vec::new(), self.token != Token::Symbol(end));
        while has_more {
            items.push(item(self)?);
            has_more = self.eat(",")?;
        }
        self.expect(end).map(|()| items)
    }

    /// An expression, and then `end`.
    pub fn until(&mut self, end: &str) -> Result<Node> {
        let node = self.expression(0)?;
        self.expect(end).map(|()| node)
    }

    /// The expression after `start`, if that comes next.
    fn optional(&mut self, start: &str) -> Result<Node> {
        if self.eat(start)? { self.expression(0) } else { Ok(Node::Undefined) }
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        let code = if self.token == Token::End { "S0203" } else { "S0202" };
        let missing = |position| invalid(position, format!("{code}: expected `{symbol}`"));
        self.eat(symbol)?.then_some(()).ok_or_else(|| missing(self.position))
    }

    pub fn eat(&mut self, symbol: &str) -> Result<bool> {
        (self.token == Token::Symbol(symbol))
            .then(|| self.advance())
            .transpose()
            .map(|it| it.is_some())
    }

    fn advance(&mut self) -> Result<(Token<'s>, Position)> {
        let (token, position) = self.lexer.next()?;
        Ok((
            std::mem::replace(&mut self.token, token),
            std::mem::replace(&mut self.position, position),
        ))
    }
}

/// How tightly an operator binds, and what it does if it just takes two values.
fn operator(text: &str) -> Option<(u8, Option<BinaryOp>)> {
    use BinaryOp::*;
    Some(match text {
        "[" | "(" | "@" | "#" | "!" | "~" => (80, None),
        "." => (75, None),
        "{" => (70, None),
        "*" => (60, Some(Multiply)),
        "/" => (60, Some(Divide)),
        "%" => (60, Some(Modulo)),
        "+" => (50, Some(Add)),
        "-" => (50, Some(Subtract)),
        "&" => (50, Some(Concatenate)),
        "=" => (40, Some(Equal)),
        "!=" => (40, Some(NotEqual)),
        "<" => (40, Some(LessThan)),
        "<=" => (40, Some(LessThanOrEqual)),
        ">" => (40, Some(GreaterThan)),
        ">=" => (40, Some(GreaterThanOrEqual)),
        "in" => (40, Some(In)),
        "~>" => (40, Some(ChainPipe)),
        "?:" => (40, Some(Default)),
        "??" => (40, Some(Coalesce)),
        "^" => (40, None),
        "and" => (30, Some(And)),
        "or" => (25, Some(Or)),
        "?" => (20, None),
        ":=" => (10, None),
        _ => return None,
    })
}
